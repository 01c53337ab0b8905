/* Dimensions as expressions that the embedder can print, evaluate and compare. */
#include "src/api/call.h"

#include <string.h>

struct onnxfold_length {
    Scope *scope;
    Dim dim;
    const char *text;
};

static void list_lengths(void *data)
{
    onnxfold_value *value = data;
    const Fact *fact = value->fact;
    onnxfold_length *lengths = NEW(value->scope->arena, onnxfold_length, fact->rank + 1);
    for (int axis = 0; axis <= fact->rank; axis++) {
        Dim dim = axis < fact->rank ? fact->dims[axis] : fact_count(fact);
        lengths[axis] = (onnxfold_length){value->scope, dim, dim_text(value->scope->arena, dim)};
    }
    value->lengths = lengths;
}

static const onnxfold_length *length_at(const onnxfold_value *value, int index)
{
    if (!value->lengths && guarded(value->scope, list_lengths, (void *)value))
        return NULL;
    return dim_is_unknown(value->lengths[index].dim) ? NULL : &value->lengths[index];
}

const onnxfold_length *onnxfold_value_length(const onnxfold_value *value, int axis)
{
    int rank = onnxfold_value_rank(value);
    return rank > 0 && normalize_axis(axis, rank, &axis) ? length_at(value, axis) : NULL;
}

const onnxfold_length *onnxfold_value_size(const onnxfold_value *value)
{
    int rank = onnxfold_value_rank(value);
    return rank >= 0 ? length_at(value, rank) : NULL;
}

static bool is_known(const onnxfold_length *length)
{
    return length && !length->scope->expired;
}

const char *onnxfold_length_text(const onnxfold_length *length)
{
    return is_known(length) ? length->text : "?";
}

typedef struct Sizes {
    size_t count;
    const char *const *names;
    const int64_t *sizes;
} Sizes;

static bool size_of(void *data, const char *name, int64_t *size)
{
    const Sizes *given = data;
    for (size_t i = 0; i < given->count; i++) {
        if (strcmp(given->names[i], name) == 0) {
            *size = given->sizes[i];
            return true;
        }
    }
    return false;
}

onnxfold_status onnxfold_length_evaluate(const onnxfold_length *length, size_t count, const char *const *names,
                                         const int64_t *sizes, int64_t *result)
{
    onnxfold_context *context = length ? length->scope->context : NULL;
    if (!result || (count && (!names || !sizes)))
        return NULL_ARGUMENT(context);
    *result = ONNXFOLD_UNKNOWN;
    for (size_t i = 0; i < count; i++)
        if (!names[i] || sizes[i] < 0 || sizes[i] > MAX_OPEN_DIM)
            return context_fail(context, ONNXFOLD_BAD_ARGUMENT, "each dimension needs a name, and a size below 2^31");
    int64_t value;
    if (!is_known(length) || !dim_evaluate(length->dim, size_of, &(Sizes){count, names, sizes}, &value) || value < 0)
        return context_fail(context, ONNXFOLD_DECLINED, "these sizes do not give the length");
    *result = value;
    return ONNXFOLD_OK;
}

typedef struct Comparison {
    Dim a, b;
    onnxfold_order order;
} Comparison;

static void compare(void *data)
{
    Comparison *comparison = data;
    comparison->order = (onnxfold_order)((dim_at_most(comparison->a, comparison->b) ? ONNXFOLD_AT_MOST : 0) |
                                         (dim_at_most(comparison->b, comparison->a) ? ONNXFOLD_AT_LEAST : 0));
}

onnxfold_order onnxfold_length_compare(const onnxfold_length *a, const onnxfold_length *b)
{
    if (!is_known(a) || !is_known(b))
        return ONNXFOLD_UNORDERED;
    Comparison comparison = {a->dim, b->dim, ONNXFOLD_UNORDERED};
    /* Two models share no symbols. */
    if (a->scope->arena->env == b->scope->arena->env || dim_is_constant(a->dim) || dim_is_constant(b->dim))
        guarded(dim_is_constant(a->dim) ? b->scope : a->scope, compare, &comparison);
    return comparison.order;
}
