/* Operators that give the same elements another shape. */
#include "host_kernels/evaluator.h"

#include <inttypes.h>

static bool infer_identity(Call *call)
{
    call->out[0] = *call->in[0];
    return true;
}

static bool is_a_dimension_of(const Fact *fact, Dim dim)
{
    for (int i = 0; i < fact->rank; i++)
        if (dim_same(fact->dims[i], dim))
            return true;
    return false;
}

static bool empty_when_zero(const Fact *data, Dim entry)
{
    for (int i = 0; i < data->rank; i++)
        if (dim_zero_implies_zero(entry, data->dims[i]))
            return true;
    return dim_zero_implies_zero(entry, fact_count(data));
}

static bool others_are_positive(Dims target, int axis)
{
    for (int i = 0; i < target.count; i++)
        if (i != axis && !dim_at_most(dim_of(1), target.at[i]))
            return false;
    return true;
}

/* A computed entry of a Reshape's target could turn out to be -1, or a 0 that copies the input's dimension. It is
 * taken at face value only if it is not negative, and its being 0 would make the tensor empty anyway. To be exact, the
 * length that it would copy must then be 0 as well: provably, or because no other can be. */
static bool means_what_it_says(const Call *call, Dims target, int axis, bool zero_copies)
{
    const Fact *data = call->in[0];
    Dim entry = target.at[axis];
    if (!is_a_dimension_of(data, entry) && !dim_at_most(dim_of(0), entry))
        return false;
    if (!zero_copies || dim_zero_implies_zero(entry, fact_dim(data, axis)) ||
        (fact_has_rank(data) && axis >= data->rank))
        return true;
    return empty_when_zero(data, entry) && (!call->evaluator->computed_zeros_copy || others_are_positive(target, axis));
}

/* Cancels equal dimensions first, which keeps the quotient simple even where the products would not be. */
static Dim remaining_length(Call *call, const Fact *data, Dims target, int open)
{
    if (!fact_has_rank(data))
        return dim_unknown();
    Dim *left = COPY(call->arena, Dim, data->dims, data->rank);
    Dim divisor = dim_of(1);
    for (int i = 0; i < target.count; i++) {
        int match = 0;
        while (match < data->rank && (dim_is_constant(target.at[i]) || !dim_same(left[match], target.at[i])))
            match++;
        if (i != open && match < data->rank)
            left[match] = dim_of(1);
        else if (i != open)
            divisor = dim_mul(divisor, target.at[i]);
    }
    return dim_floor_div(dims_product((Dims){left, data->rank}), divisor);
}

/* The one length that is unknown, if the others are not 0 and so determine it; or -1. */
static int sole_unknown(Dims shape)
{
    int found = -1;
    for (int i = 0; i < shape.count; i++) {
        if (dim_is_unknown(shape.at[i]) ? found >= 0 : dim_equal(shape.at[i], dim_of(0)) != ANSWER_NO)
            return -1;
        found = dim_is_unknown(shape.at[i]) ? i : found;
    }
    return found;
}

static bool reshape_target(Call *call, Dims *target)
{
    if (call->version >= 5)
        return input_dims(call, 1, target);
    *target = attribute_dims(call, "shape");
    return true;
}

static bool infer_reshape(Call *call)
{
    const Fact *data = call->in[0];
    Dims target;
    if (!require_rank(call, 1, 1, 1))
        return false;
    if (!reshape_target(call, &target))
        return true;
    bool zero_copies = attr_int(call->attributes, "allowzero", 0) == 0;
    Dim *dims = output_rank(call, 0, target.count);
    int open = -1;
    for (int i = 0; i < target.count; i++) {
        Dim entry = target.at[i];
        if (dim_is(entry, -1) && open < 0)
            open = i;
        else if (dim_is_constant(entry) && entry.offset < 0)
            return invalid(call, "the target cannot hold %s", entry.offset == -1 ? "-1 twice" : "a length below -1");
        else if (dim_is(entry, 0) && zero_copies && fact_has_rank(data) && i >= data->rank)
            return invalid(call, "there is no dimension %d to copy", i);
        else if (dim_is(entry, 0) && zero_copies)
            dims[i] = fact_dim(data, i);
        else if (means_what_it_says(call, target, i, zero_copies))
            dims[i] = entry;
    }
    Dims shape = {dims, target.count};
    for (int i = 0; open >= 0 && i < target.count; i++)
        if (dim_is(dims[i], 0))
            return decline(call, "-1 is ambiguous beside a length of 0");
    open = open >= 0 ? open : sole_unknown(shape);
    if (open >= 0)
        dims[open] = remaining_length(call, data, shape, open);
    if (dim_equal(dims_product(shape), fact_count(data)) == ANSWER_NO)
        return invalid(call, "%s does not fit %s", fact_text(call->arena, data), fact_text(call->arena, &call->out[0]));
    return true;
}

static bool infer_flatten(Call *call)
{
    const Fact *data = call->in[0];
    Dim *dims = output_rank(call, 0, 2);
    if (!fact_has_rank(data))
        return true;
    int64_t given = attr_int(call->attributes, "axis", 1);
    int axis = data->rank;
    if (given != data->rank && !checked_axis(call, given, data->rank, &axis))
        return false;
    dims[0] = dims_product((Dims){data->dims, axis});
    dims[1] = axis < data->rank ? dims_product((Dims){data->dims + axis, data->rank - axis}) : dim_of(1);
    return true;
}

static bool infer_squeeze(Call *call)
{
    const Fact *data = call->in[0];
    Ints axes;
    Given given = ints_argument(call, "axes", 1, &axes);
    if (given == GIVEN_UNKNOWN || !fact_has_rank(data))
        return true;
    if (!checked_axes(call, axes, data->rank, &axes))
        return false;
    if (given == GIVEN_KNOWN && axes.count == 0 && disputed(call, "Squeeze with an empty list of axes"))
        return false;
    Dim *dims = NEW(call->arena, Dim, data->rank);
    int rank = 0;
    for (int i = 0; i < data->rank; i++) {
        Answer is_one = dim_equal(data->dims[i], dim_of(1));
        if (given == GIVEN_NOT && is_one == ANSWER_UNKNOWN)
            return true;
        bool dropped = given == GIVEN_NOT ? is_one == ANSWER_YES : ints_contain(axes, i);
        if (dropped && is_one == ANSWER_NO)
            return invalid(call, "axis %d has length %s, not 1", i, dim_text(call->arena, data->dims[i]));
        if (!dropped)
            dims[rank++] = data->dims[i];
    }
    output_shape(call, 0, (Dims){dims, rank});
    return true;
}

static bool infer_unsqueeze(Call *call)
{
    const Fact *data = call->in[0];
    Ints axes;
    if (ints_argument(call, "axes", 1, &axes) != GIVEN_KNOWN || !fact_has_rank(data))
        return true;
    int rank = data->rank + axes.count;
    if (!checked_axes(call, axes, rank, &axes))
        return false;
    Dim *dims = output_rank(call, 0, rank);
    for (int i = 0; i < axes.count; i++)
        dims[axes.at[i]] = dim_of(1);
    for (int i = 0, next = 0; i < rank; i++)
        if (dim_is_unknown(dims[i]))
            dims[i] = data->dims[next++];
    return true;
}

const Operator view_operators[] = {
    {OP_IDENTITY, 1, VIEW, infer_identity},   {OP_RESHAPE, 1, VIEW, infer_reshape},
    {OP_FLATTEN, 1, VIEW, infer_flatten},     {OP_SQUEEZE, 1, VIEW, infer_squeeze},
    {OP_UNSQUEEZE, 1, VIEW, infer_unsqueeze}, {0},
};
