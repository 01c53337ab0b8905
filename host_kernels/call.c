/* The helpers of operator.h that read a call's inputs and describe its outputs. */
#include "host_kernels/evaluator.h"

#include <inttypes.h>

/* The longest list that is read as a shape, axes or the like. */
enum { MAX_LIST = 1 << 20, MAX_UNKNOWN_LIST = 1 << 10 };

bool invalid(Call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    call->reason = reason_of_text(arena_vformat(call->arena, format, arguments));
    va_end(arguments);
    call->is_invalid = true;
    return false;
}

bool decline(Call *call, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    call->reason = reason_of_text(arena_vformat(call->arena, format, arguments));
    va_end(arguments);
    return false;
}

bool decline_for(Call *call, ReasonKind kind, const char *details)
{
    call->reason = (Reason){kind, arena_format(call->arena, "%s%s", reason_of_kind(kind).text, details)};
    return false;
}

bool disputed(Call *call, const char *what)
{
    return !call->evaluator->follow_specification &&
           !decline_for(call, REASON_DISPUTED, arena_format(call->arena, " on %s", what));
}

const Fact *input_fact(const Call *call, int index)
{
    return index < call->input_count ? call->in[index] : NULL;
}

const Tensor *input_tensor(const Call *call, int index)
{
    return index < call->input_count ? call->x[index] : NULL;
}

Tensor *output_tensor(const Call *call, int index)
{
    return index < call->output_count ? call->y[index] : NULL;
}

bool output_wanted(const Call *call, int index)
{
    return index < call->output_count && (!call->wanted || call->wanted[index]);
}

static const Tensor *known_number(const Call *call, int index, int64_t most)
{
    const Fact *fact = input_fact(call, index);
    const Tensor *tensor = fact ? fact->constant : NULL;
    bool numeric = tensor && (is_real(tensor->type) || is_integer(tensor->type) || tensor->type == TYPE_BOOL);
    return numeric && tensor->count <= most ? tensor : NULL;
}

static bool input_ints(Call *call, int index, Ints *ints)
{
    const Tensor *tensor = known_number(call, index, MAX_LIST);
    if (tensor)
        *ints = (Ints){tensor_ints(call->arena, tensor), (int)tensor->count};
    return tensor != NULL;
}

bool input_dims(Call *call, int index, Dims *dims)
{
    const Fact *fact = input_fact(call, index);
    return fact && fact_elements(call->arena, fact, fact->constant ? MAX_LIST : MAX_UNKNOWN_LIST, dims);
}

Dim input_dim(Call *call, int index)
{
    Dims elements;
    return input_dims(call, index, &elements) && elements.count == 1 ? elements.at[0] : dim_unknown();
}

bool input_int(Call *call, int index, int64_t *integer)
{
    const Tensor *tensor = known_number(call, index, 1);
    if (!tensor || tensor->count != 1)
        return false;
    *integer = tensor_ints(call->arena, tensor)[0];
    return true;
}

bool input_real(Call *call, int index, double *real)
{
    const Tensor *tensor = known_number(call, index, 1);
    if (!tensor || tensor->count != 1)
        return false;
    *real = tensor_reals(call->arena, tensor)[0];
    return true;
}

Given ints_argument(Call *call, const char *attribute, int input, Ints *ints)
{
    *ints = attr_ints(call->attributes, attribute);
    if (attr_find(call->attributes, attribute))
        return GIVEN_KNOWN;
    if (!input_fact(call, input))
        return GIVEN_NOT;
    return input_ints(call, input, ints) ? GIVEN_KNOWN : GIVEN_UNKNOWN;
}

Dims attribute_dims(Call *call, const char *name)
{
    Ints ints = attr_ints(call->attributes, name);
    Dim *dims = NEW(call->arena, Dim, ints.count);
    for (int i = 0; i < ints.count; i++)
        dims[i] = dim_of(ints.at[i]);
    return (Dims){dims, ints.count};
}

int attribute_axis(const Call *call, int64_t fallback, int rank)
{
    int axis = 0;
    normalize_axis(attr_int(call->attributes, "axis", fallback), rank, &axis);
    return axis;
}

Dim *output_rank(Call *call, int index, int rank)
{
    Fact shaped = fact_of_rank(call->arena, TYPE_UNKNOWN, rank);
    if (index < call->output_count) {
        call->out[index].rank = rank;
        call->out[index].dims = shaped.dims;
    }
    return shaped.dims;
}

void output_shape(Call *call, int index, Dims dims)
{
    Dim *own = output_rank(call, index, dims.count);
    for (int i = 0; i < dims.count; i++)
        own[i] = dims.at[i];
}

void output_shape_like(Call *call, int index, const Fact *fact)
{
    if (fact_has_rank(fact))
        output_shape(call, index, fact_dims(fact));
}

bool checked_axis(Call *call, int64_t axis, int rank, int *normal)
{
    if (normalize_axis(axis, rank, normal))
        return true;
    invalid(call, "axis %" PRId64 " is out of range for rank %d", axis, rank);
    return false;
}

bool checked_axes(Call *call, Ints axes, int rank, Ints *normal)
{
    if (normalize_axes(call->arena, axes, rank, normal))
        return true;
    invalid(call, "an axis repeats, or is out of range for rank %d", rank);
    return false;
}

bool require_rank(Call *call, int input, int low, int high)
{
    const Fact *fact = input_fact(call, input);
    return !fact || !fact_has_rank(fact) || (fact->rank >= low && fact->rank <= high) ||
           invalid(call, "input %d cannot have rank %d", input, fact->rank);
}

bool unify(Call *call, Dim *dim, Dim other)
{
    if (dim_equal(*dim, other) == ANSWER_NO)
        return invalid(call, "dimensions %s and %s must be equal", dim_text(call->arena, *dim),
                       dim_text(call->arena, other));
    *dim = dim_sharper(*dim, other);
    return true;
}

static bool stretches_to(Dim from, Dim to)
{
    return dim_equal(from, to) != ANSWER_NO || dim_equal(from, dim_of(1)) != ANSWER_NO;
}

bool broadcast_with(Call *call, Fact *shape, const Fact *other)
{
    if (!fact_has_rank(shape) || !fact_has_rank(other)) {
        shape->rank = UNKNOWN_RANK;
        return true;
    }
    int rank = (int)max_int(shape->rank, other->rank);
    Dim *dims = NEW(call->arena, Dim, rank);
    for (int back = 1; back <= rank; back++) {
        Dim a = back <= shape->rank ? shape->dims[shape->rank - back] : dim_of(1);
        Dim b = back <= other->rank ? other->dims[other->rank - back] : dim_of(1);
        if (!stretches_to(a, b) && !stretches_to(b, a))
            return invalid(call, "dimensions %s and %s do not broadcast", dim_text(call->arena, a),
                           dim_text(call->arena, b));
        dims[rank - back] = dim_broadcast(a, b);
    }
    shape->rank = rank;
    shape->dims = dims;
    return true;
}

bool require_broadcasts_to(Call *call, const Fact *from, const Fact *to)
{
    if (!fact_has_rank(from) || !fact_has_rank(to))
        return true;
    bool fits = from->rank <= to->rank;
    for (int back = 1; fits && back <= from->rank; back++)
        fits = stretches_to(fact_dim(from, -back), fact_dim(to, -back));
    return fits ||
           invalid(call, "%s does not broadcast to %s", fact_text(call->arena, from), fact_text(call->arena, to));
}

bool require_count(Call *call, int input, int64_t count)
{
    const Fact *fact = input_fact(call, input);
    return !fact || unify(call, &(Dim){count, NULL}, fact_count(fact));
}

bool infer_same_shape(Call *call)
{
    output_shape_like(call, 0, call->in[0]);
    return true;
}

bool infer_broadcast(Call *call)
{
    output_shape_like(call, 0, call->in[0]);
    for (int i = 1; i < call->input_count; i++)
        if (call->in[i] && !broadcast_with(call, &call->out[0], call->in[i]))
            return false;
    return true;
}
