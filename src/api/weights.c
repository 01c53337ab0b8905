/* Weights that are too large to hand out whole: by range, by their place in a file, and from the host's own files. */
#include "src/api/call.h"

#include "src/tensor/parts.h"

typedef struct Range {
    const onnxfold_value *value;
    int64_t first, count;
    void *into;
} Range;

static const Tensor *known_tensor(const onnxfold_value *value)
{
    return is_live(value) && value->fact->kind == FACT_TENSOR ? value->fact->constant : NULL;
}

/* A host reads a weight range after range, so the last one that had to be computed whole is kept. */
static const Tensor *readable_by_parts(Scope *scope, const Tensor *tensor)
{
    const Deferred *deferred = tensor->buffer->deferred;
    if (!deferred || deferred->streaming)
        return tensor;
    if (scope->last_read != tensor) {
        tensor_release(scope->last_loaded);
        scope->last_read = scope->last_loaded = NULL;
        scope->last_loaded = tensor_retain(tensor_load(scope->arena, tensor));
        scope->last_read = tensor;
    }
    return scope->last_loaded;
}

static void read_range(void *data)
{
    const Range *range = data;
    Scope *scope = range->value->scope;
    tensor_read_range(scope->arena, readable_by_parts(scope, known_tensor(range->value)), range->first, range->count,
                      range->into);
}

onnxfold_status onnxfold_value_read(const onnxfold_value *value, onnxfold_type type, int64_t first, int64_t count,
                                    void *into)
{
    onnxfold_context *context = value ? value->scope->context : NULL;
    const Tensor *tensor = known_tensor(value);
    if (!value || (!into && count))
        return NULL_ARGUMENT(context);
    if (!tensor)
        return context_fail(context, ONNXFOLD_DECLINED, "the elements of the value are not known");
    if (type != (onnxfold_type)tensor->type)
        return context_fail(context, ONNXFOLD_BAD_ARGUMENT, "the value is of another type");
    if (first < 0 || count < 0 || first > tensor->count - count)
        return context_fail(context, ONNXFOLD_BAD_ARGUMENT, "the range does not lie within the value");
    ArenaMark mark = arena_mark(value->scope->arena);
    onnxfold_status status = guarded(value->scope, read_range, &(Range){value, first, count, into});
    arena_rewind(value->scope->arena, mark);
    return status;
}

onnxfold_status onnxfold_value_location(const onnxfold_value *value, const char **path, uint64_t *offset)
{
    onnxfold_context *context = value ? value->scope->context : NULL;
    if (!value || !path || !offset)
        return NULL_ARGUMENT(context);
    const Buffer *buffer = known_tensor(value) ? known_tensor(value)->buffer : NULL;
    bool in_file = buffer && buffer->kind == BUFFER_FILE && !buffer->source->bytes;
    *path = in_file ? buffer->source->path : NULL;
    *offset = in_file ? buffer->offset : 0;
    return in_file ? ONNXFOLD_OK : context_fail(context, ONNXFOLD_DECLINED, "the value does not lie in a file");
}

/* ---- The host's own files ---- */

typedef struct Host {
    HostFiles files;
    struct HostCallbacks callbacks;
} Host;

static int size_of_file(const HostFiles *files, const char *location, uint64_t *size)
{
    const struct HostCallbacks *host = &((const Host *)files)->callbacks;
    return (int)host->size(host->data, location, size);
}

static int read_file(const HostFiles *files, const char *location, uint64_t offset, size_t size, void *into)
{
    const struct HostCallbacks *host = &((const Host *)files)->callbacks;
    return (int)host->read(host->data, location, offset, size, into);
}

const HostFiles *host_files_of(const onnxfold_context *context, Arena *arena)
{
    Host host = {{size_of_file, read_file}, context->host};
    return context->host.size && context->host.read ? &(COPY(arena, Host, &host, 1))->files : NULL;
}

void onnxfold_on_external_data(onnxfold_context *context, onnxfold_size_callback *size, onnxfold_read_callback *read,
                               void *data)
{
    if (context)
        context->host = (struct HostCallbacks){size, read, data};
}
