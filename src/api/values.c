/* Values as the embedder reads them, and tensors as it describes them. */
#include "src/api/call.h"

#include <inttypes.h>
#include <string.h>

_Static_assert(sizeof(onnxfold_string) == sizeof(String) && offsetof(onnxfold_string, size) == offsetof(String, size),
               "string elements are handed out as they are");

onnxfold_status guarded(Scope *scope, void (*body)(void *data), void *data)
{
    Env *env = scope->arena->env;
    if (env_try(env, body, data))
        return ONNXFOLD_OK;
    if (!scope->failure) {
        scope->failure = (onnxfold_status)env->status;
        memcpy(scope->message, env->message, sizeof scope->message);
    }
    return context_fail(scope->context, (onnxfold_status)env->status, env->message);
}

onnxfold_value *value_handle(Scope *scope, const Fact *fact)
{
    onnxfold_value value = {scope, fact, .item = fact->element ? value_handle(scope, fact->element) : NULL};
    return COPY(scope->arena, onnxfold_value, &value, 1);
}

static const Fact *tensor_fact(const onnxfold_value *value)
{
    return is_live(value) && value->fact->kind == FACT_TENSOR ? value->fact : NULL;
}

static int64_t fixed_length(Dim dim)
{
    return dim_is_constant(dim) ? dim.offset : ONNXFOLD_UNKNOWN;
}

onnxfold_kind onnxfold_value_kind(const onnxfold_value *value)
{
    static const onnxfold_kind kinds[] = {[FACT_TENSOR] = ONNXFOLD_KIND_TENSOR,
                                          [FACT_SEQUENCE] = ONNXFOLD_KIND_SEQUENCE,
                                          [FACT_OPTIONAL] = ONNXFOLD_KIND_OPTIONAL,
                                          [FACT_OTHER] = ONNXFOLD_KIND_OTHER};
    return is_live(value) ? kinds[value->fact->kind] : ONNXFOLD_KIND_UNKNOWN;
}

const onnxfold_value *onnxfold_value_item(const onnxfold_value *value)
{
    return is_live(value) ? value->item : NULL;
}

onnxfold_type onnxfold_value_type(const onnxfold_value *value)
{
    return tensor_fact(value) ? (onnxfold_type)value->fact->type : ONNXFOLD_UNDEFINED;
}

int onnxfold_value_rank(const onnxfold_value *value)
{
    return tensor_fact(value) ? value->fact->rank : ONNXFOLD_UNKNOWN;
}

int64_t onnxfold_value_dim(const onnxfold_value *value, int axis)
{
    return tensor_fact(value) ? fixed_length(fact_dim(value->fact, axis)) : ONNXFOLD_UNKNOWN;
}

int64_t onnxfold_value_count(const onnxfold_value *value)
{
    return tensor_fact(value) ? fixed_length(fact_count(value->fact)) : ONNXFOLD_UNKNOWN;
}

static void name_dims(void *data)
{
    onnxfold_value *value = data;
    const char **names = NEW(value->scope->arena, const char *, value->fact->rank);
    for (int axis = 0; axis < value->fact->rank; axis++)
        names[axis] = dim_name(value->scope->arena, value->fact->dims[axis]);
    value->dim_names = names;
}

const char *onnxfold_value_dim_name(const onnxfold_value *value, int axis)
{
    if (onnxfold_value_rank(value) <= 0 || !normalize_axis(axis, value->fact->rank, &axis))
        return NULL;
    if (!value->dim_names && guarded(value->scope, name_dims, (void *)value))
        return NULL;
    return value->dim_names[axis];
}

static void load_elements(void *data)
{
    onnxfold_value *value = data;
    value->loaded = tensor_load(value->scope->arena, value->fact->constant);
}

const void *onnxfold_value_data(const onnxfold_value *value, onnxfold_type type)
{
    if (!tensor_fact(value) || !value->fact->constant || onnxfold_value_type(value) != type)
        return NULL;
    if (!value->loaded && guarded(value->scope, load_elements, (void *)value))
        return NULL;
    return value->loaded->data;
}

Fact described_shape(Arena *arena, Described described)
{
    ElementType type = element_type_of(described.type);
    if (described.type && !type)
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "there is no element type %" PRId32, described.type);
    if (described.rank < ONNXFOLD_UNKNOWN)
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "a rank cannot be %d", described.rank);
    if (described.rank == ONNXFOLD_UNKNOWN)
        return fact_of_type(type);
    Fact fact = fact_of_rank(arena, type, described.rank);
    for (int axis = 0; described.dims && axis < described.rank; axis++) {
        if (described.dims[axis] < ONNXFOLD_UNKNOWN)
            env_fail(arena->env, STATUS_BAD_ARGUMENT, "a dimension cannot be %" PRId64, described.dims[axis]);
        if (described.dims[axis] != ONNXFOLD_UNKNOWN)
            fact.dims[axis] = dim_of(described.dims[axis]);
    }
    return fact;
}

Fact described_fact(Arena *arena, Described described)
{
    Fact shape = described_shape(arena, described);
    Ints dims;
    int64_t count;
    if (!shape.type || !fact_static_dims(arena, &shape, &dims)) {
        if (described.data)
            env_fail(arena->env, STATUS_BAD_ARGUMENT, "a tensor with elements needs a type and a fixed shape");
        return shape;
    }
    if (!shape_count(dims, &count))
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "a tensor cannot be as large as %s", fact_text(arena, &shape));
    if (!described.data && count > 0)
        return shape;
    Tensor *tensor = tensor_new(arena, shape.type, dims);
    if (count > 0)
        memcpy(tensor->data, described.data, (size_t)count * (size_t)element_width(shape.type));
    adopt_elements(arena->env, tensor);
    return fact_of_tensor(arena, tensor);
}

void adopt_elements(Env *env, Tensor *tensor)
{
    int bits = element_info(tensor->type)->bits;
    String *strings = tensor->data;
    uint8_t *bytes = tensor->data;
    if (tensor->type == TYPE_STRING) {
        for (int64_t i = 0; i < tensor->count; i++) {
            if (!strings[i].data && strings[i].size)
                env_fail(env, STATUS_BAD_ARGUMENT, "string %" PRId64 " has a size but no bytes", i);
            strings[i] = tensor_string(env, strings[i].data ? strings[i].data : "", strings[i].size);
        }
    } else if (tensor->type == TYPE_BOOL || bits < 8) {
        for (int64_t i = 0; i < tensor->count; i++)
            bytes[i] = tensor->type == TYPE_BOOL ? bytes[i] != 0 : bytes[i] & ((1U << bits) - 1);
    }
}
