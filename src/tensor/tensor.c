#include "src/tensor/tensor.h"

#include "src/base/checked.h"
#include "src/tensor/parts.h"

#include <string.h>

#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__
#error "ONNX stores little-endian elements, and onnxfold uses them as they are"
#endif

#define MAX_ELEMENTS (INT64_MAX / 256)
enum { MAX_STEPS = 1 << 20 };

bool shape_count(Ints dims, int64_t *count)
{
    int64_t extent = 1;
    for (int i = 0; i < dims.count; i++)
        if (dims.at[i] < 0 || !checked_mul(extent, max_int(dims.at[i], 1), &extent) || extent > MAX_ELEMENTS)
            return false;
    *count = ints_contain(dims, 0) ? 0 : extent;
    return true;
}

static int64_t checked_count(Env *env, Ints dims)
{
    int64_t count;
    if (!shape_count(dims, &count))
        env_fail(env, STATUS_NO_MEMORY, "out of memory: a tensor is too large");
    return count;
}

static Buffer *buffer_new(Env *env, BufferKind kind, size_t extra)
{
    Buffer *buffer = env_alloc(env, sizeof *buffer + extra);
    *buffer = (Buffer){.env = env, .kind = kind};
    return buffer;
}

static void buffer_release(Buffer *buffer)
{
    if (--buffer->references)
        return;
    for (int i = 0; buffer->deferred && i < buffer->deferred->input_count; i++)
        tensor_release(buffer->deferred->inputs[i]);
    buffer->env->tensor_bytes -= buffer->size;
    env_release(buffer->env, buffer);
}

static Tensor *tensor_over(Arena *arena, ElementType type, Ints dims, Buffer *buffer)
{
    Tensor *tensor = env_alloc(arena->env, sizeof *tensor + (size_t)dims.count * sizeof *dims.at);
    *tensor = (Tensor){.type = type, .rank = dims.count, .count = checked_count(arena->env, dims), .buffer = buffer};
    tensor->data = buffer->kind == BUFFER_MEMORY ? buffer->elements : NULL;
    for (int i = 0; i < dims.count; i++)
        tensor->dims[i] = dims.at[i];
    buffer->references++;
    return tensor_hold(arena, tensor);
}

Tensor *tensor_new(Arena *arena, ElementType type, Ints dims)
{
    size_t size = (size_t)checked_count(arena->env, dims) * (size_t)element_width(type);
    Buffer *buffer = buffer_new(arena->env, BUFFER_MEMORY, size);
    buffer->size = size;
    arena->env->tensor_bytes += size;
    return tensor_over(arena, type, dims, buffer);
}

Tensor *tensor_zeros(Arena *arena, ElementType type, Ints dims)
{
    Tensor *tensor = tensor_new(arena, type, dims);
    memset(tensor->buffer->elements, 0, tensor->buffer->size);
    return tensor;
}

Tensor *tensor_of_ints(Arena *arena, ElementType type, Ints dims, const int64_t *ints)
{
    Tensor *tensor = tensor_new(arena, type, dims);
    store_ints(type, tensor->data, 1, tensor->count, ints);
    return tensor;
}

Tensor *tensor_of_reals(Arena *arena, ElementType type, Ints dims, const double *reals)
{
    Tensor *tensor = tensor_new(arena, type, dims);
    store_reals(type, tensor->data, 1, tensor->count, reals);
    return tensor;
}

static Tensor *read_tensor(Arena *arena, ElementType type, Ints dims, const Source *source, uint64_t offset)
{
    Tensor *tensor = tensor_new(arena, type, dims);
    size_t size = (size_t)packed_size(type, tensor->count);
    if (element_info(type)->bits >= 8) {
        source_read(arena->env, source, offset, size, tensor->data);
        return tensor;
    }
    uint8_t *packed = env_alloc(arena->env, size);
    source_read(arena->env, source, offset, size, packed);
    unpack_elements(type, packed, tensor->count, tensor->data);
    env_release(arena->env, packed);
    return tensor;
}

Tensor *tensor_in_source(Arena *arena, ElementType type, Ints dims, const Source *source, uint64_t offset)
{
    if (packed_size(type, checked_count(arena->env, dims)) <= SMALL_TENSOR_BYTES)
        return read_tensor(arena, type, dims, source, offset);
    Buffer *buffer = buffer_new(arena->env, BUFFER_FILE, 0);
    buffer->source = source;
    buffer->offset = offset;
    return tensor_over(arena, type, dims, buffer);
}

Tensor *tensor_deferred(Arena *arena, ElementType type, Ints dims, const Deferred *deferred)
{
    size_t dims_size = (size_t)dims.count * sizeof *dims.at, inputs_at = deferred->size + dims_size;
    Buffer *buffer =
        buffer_new(arena->env, BUFFER_DEFERRED, inputs_at + (size_t)deferred->input_count * sizeof(Tensor *));
    buffer->deferred = memcpy(buffer->elements, deferred, deferred->size);
    buffer->deferred->inputs = (Tensor **)(buffer->elements + inputs_at);
    int64_t *own_dims = (int64_t *)(buffer->elements + deferred->size);
    for (int i = 0; i < dims.count; i++)
        own_dims[i] = dims.at[i];
    buffer->deferred->dims = (Ints){own_dims, dims.count};
    buffer->steps = 1;
    for (int i = 0; i < deferred->input_count; i++) {
        const Tensor *input = buffer->deferred->inputs[i] = tensor_retain(deferred->inputs[i]);
        buffer->steps = (int)min_int(buffer->steps + (input ? input->buffer->steps : 0), MAX_STEPS);
    }
    return tensor_over(arena, type, dims, buffer);
}

Tensor *tensor_file_part(Arena *arena, const Tensor *tensor, int64_t first, Ints dims)
{
    const Buffer *buffer = tensor->buffer;
    if (buffer->kind != BUFFER_FILE || element_info(tensor->type)->bits < 8)
        return NULL;
    uint64_t offset = buffer->offset + (uint64_t)packed_size(tensor->type, first);
    return tensor_in_source(arena, tensor->type, dims, buffer->source, offset);
}

Tensor *tensor_view(Arena *arena, const Tensor *tensor, Ints dims)
{
    return tensor_over(arena, tensor->type, dims, tensor->buffer);
}

Tensor *tensor_load(Arena *arena, const Tensor *tensor)
{
    const Buffer *buffer = tensor->buffer;
    if (buffer->kind == BUFFER_MEMORY)
        return (Tensor *)tensor;
    if (buffer->kind == BUFFER_FILE)
        return read_tensor(arena, tensor->type, tensor_dims(tensor), buffer->source, buffer->offset);
    if (buffer->deferred->streaming)
        return tensor_part(arena, tensor, whole_part(arena, tensor_dims(tensor)));
    /* Its inputs are freed as soon as it is computed. */
    ArenaMark mark = arena_mark(arena);
    Tensor *computed = tensor_retain(buffer->deferred->compute(arena, buffer->deferred));
    arena_rewind(arena, mark);
    Tensor *loaded = tensor_view(arena, computed, tensor_dims(tensor));
    tensor_release(computed);
    return loaded;
}

Tensor *tensor_retain(const Tensor *tensor)
{
    Tensor *shared = (Tensor *)tensor;
    if (shared)
        shared->references++;
    return shared;
}

void tensor_release(Tensor *tensor)
{
    if (!tensor || --tensor->references)
        return;
    Env *env = tensor->buffer->env;
    buffer_release(tensor->buffer);
    env_release(env, tensor);
}

static void release_held(void *tensor)
{
    tensor_release(tensor);
}

Tensor *tensor_hold(Arena *arena, const Tensor *tensor)
{
    if (tensor)
        arena_defer(arena, release_held, (void *)tensor);
    return tensor_retain(tensor);
}

String tensor_string(Env *env, const char *bytes, size_t size)
{
    env->tensor_bytes += size;
    return (String){arena_text(env->lasting, bytes, size), size};
}

int64_t packed_size(ElementType type, int64_t count)
{
    return ceil_div(saturating_mul(count, element_info(type)->bits), 8);
}

int64_t tensor_file_size(const Tensor *tensor)
{
    if (tensor->type != TYPE_STRING || !tensor->data)
        return packed_size(tensor->type, tensor->count);
    int64_t size = 0;
    for (int64_t i = 0; i < tensor->count; i++)
        size = saturating_add(size, (int64_t)((const String *)tensor->data)[i].size + 2);
    return size;
}

void *tensor_at(const Tensor *tensor, int64_t index)
{
    return (char *)tensor->data + index * element_width(tensor->type);
}

double tensor_real(const Tensor *tensor, int64_t index)
{
    double real;
    load_reals(tensor->type, tensor_at(tensor, index), 1, 1, &real);
    return real;
}

int64_t tensor_int(const Tensor *tensor, int64_t index)
{
    int64_t integer;
    load_ints(tensor->type, tensor_at(tensor, index), 1, 1, &integer);
    return integer;
}

void tensor_set_real(Tensor *tensor, int64_t index, double real)
{
    store_reals(tensor->type, tensor_at(tensor, index), 1, 1, &real);
}

void tensor_set_int(Tensor *tensor, int64_t index, int64_t integer)
{
    store_ints(tensor->type, tensor_at(tensor, index), 1, 1, &integer);
}

const double *tensor_reals(Arena *arena, const Tensor *tensor)
{
    tensor = tensor_load(arena, tensor);
    if (tensor->type == TYPE_DOUBLE)
        return tensor->data;
    double *reals = NEW(arena, double, tensor->count);
    load_reals(tensor->type, tensor->data, 1, tensor->count, reals);
    return reals;
}

const int64_t *tensor_ints(Arena *arena, const Tensor *tensor)
{
    tensor = tensor_load(arena, tensor);
    if (tensor->type == TYPE_INT64)
        return tensor->data;
    int64_t *ints = NEW(arena, int64_t, tensor->count);
    load_ints(tensor->type, tensor->data, 1, tensor->count, ints);
    return ints;
}
