/* Joining tensors along an axis, and cutting them apart. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/operator.h"
#include "src/tensor/compare.h"

static int64_t given_axis(const Call *call)
{
    return attr_int(call->attributes, "axis", call->op->kind == OP_CONCAT ? 1 : 0);
}

static bool join_shape(Call *call, Fact *joined, const Fact *part, int axis)
{
    if (!fact_has_rank(part)) {
        joined->dims[axis] = dim_unknown();
        return true;
    }
    if (part->rank != joined->rank)
        return invalid(call, "the inputs have ranks %d and %d", joined->rank, part->rank);
    for (int i = 0; i < part->rank; i++)
        if (i != axis && !unify(call, &joined->dims[i], part->dims[i]))
            return false;
    joined->dims[axis] = dim_add(joined->dims[axis], part->dims[axis]);
    return true;
}

/* ONNX Runtime passes over an empty input whatever its shape, so a misfit is sure to fail only if none is empty. */
static bool excuse_empty_inputs(Call *call)
{
    for (int i = 0; i < call->input_count; i++)
        if (dim_is(fact_count(call->in[i]), 0))
            call->is_invalid = false;
    return false;
}

static void join_values(Call *call)
{
    Fact *out = &call->out[0];
    out->fill = call->in[0]->fill;
    out->nonnegative = true;
    for (int i = 0; i < call->input_count; i++) {
        const Fact *part = call->in[i];
        out->nonnegative &= part->nonnegative;
        if (out->fill && !(part->fill && tensor_equal(out->fill, part->fill)))
            out->fill = NULL;
    }
}

static bool infer_concat(Call *call)
{
    int rank = UNKNOWN_RANK;
    for (int i = 0; i < call->input_count; i++)
        rank = (int)max_int(rank, call->in[i]->rank);
    int axis;
    if (rank == UNKNOWN_RANK)
        return true;
    if (!checked_axis(call, given_axis(call), rank, &axis))
        return false;
    Fact joined = fact_of_rank(call->arena, TYPE_UNKNOWN, rank);
    joined.dims[axis] = dim_of(0);
    for (int i = 0; i < call->input_count; i++)
        if (!join_shape(call, &joined, call->in[i], axis))
            return excuse_empty_inputs(call);
    output_shape_like(call, 0, &joined);
    join_values(call);
    return true;
}

static bool eval_concat(Call *call)
{
    if (!call->y[0])
        return decline(call, "a result would be too large");
    int axis = attribute_axis(call, given_axis(call), call->y[0]->rank);
    Box to = whole_box(call->arena, call->y[0]);
    for (int i = 0; i < call->input_count; i++) {
        const Tensor *part = call->x[i];
        copy_box(call->arena, tensor_dims(part), to, whole_box(call->arena, part));
        to.first += part->dims[axis] * to.strides[axis];
    }
    return true;
}

static bool split_evenly(Call *call, Dim length, Dim *sizes)
{
    int count = call->output_count;
    if (attr_int(call->attributes, "num_outputs", count) != count)
        return invalid(call, "num_outputs is not the number of outputs");
    bool last_may_be_short = attr_find(call->attributes, "num_outputs");
    Dim size = last_may_be_short ? dim_ceil_div(length, dim_of(count)) : dim_floor_div(length, dim_of(count));
    for (int i = 0; i < count; i++)
        sizes[i] = size;
    if (last_may_be_short)
        sizes[count - 1] = dim_sub(length, dim_mul(size, dim_of(count - 1)));
    return true;
}

/* Leaves unknown what it cannot tell. */
static bool split_sizes(Call *call, Dim length, Dim *sizes)
{
    Ints fixed;
    Dims symbolic = {0};
    Given given = ints_argument(call, "split", 1, &fixed);
    if (given == GIVEN_UNKNOWN && !input_dims(call, 1, &symbolic))
        return true;
    int count = fixed.count + symbolic.count;
    if (count == 0)
        return split_evenly(call, length, sizes);
    if (count != call->output_count)
        return invalid(call, "there must be one size for each output");
    for (int i = 0; i < count; i++)
        sizes[i] = i < symbolic.count ? symbolic.at[i] : dim_of(fixed.at[i]);
    return true;
}

static bool split_into_runs(Call *call, int axis, const Dim *sizes)
{
    const Tensor *data = call->in[0]->constant;
    int64_t first = 0;
    for (int i = 0; i < call->output_count && tensor_span(data, 0, axis) == 1; i++) {
        if (!output_is_run(call, i, first))
            return false;
        first += sizes[i].offset * tensor_span(data, axis + 1, data->rank);
    }
    return true;
}

static bool infer_split(Call *call)
{
    const Fact *data = call->in[0];
    int axis;
    if (!fact_has_rank(data))
        return true;
    Dim *sizes = fact_of_rank(call->arena, TYPE_UNKNOWN, call->output_count).dims;
    if (!checked_axis(call, given_axis(call), data->rank, &axis) || !split_sizes(call, data->dims[axis], sizes))
        return false;
    Dim total = dim_of(0);
    bool all_constant = true, any_negative = false;
    for (int i = 0; i < call->output_count; i++) {
        output_shape_like(call, i, data);
        call->out[i].dims[axis] = sizes[i];
        total = dim_add(total, sizes[i]);
        all_constant &= dim_is_constant(sizes[i]);
        any_negative |= sizes[i].offset < 0;
    }
    if (dim_equal(total, data->dims[axis]) == ANSWER_NO || (all_constant && dim_is_unknown(total)))
        return invalid(call, "the sizes do not add up to %s", dim_text(call->arena, data->dims[axis]));
    return !data->constant || !all_constant || any_negative || split_into_runs(call, axis, sizes);
}

static bool eval_split(Call *call)
{
    int axis = attribute_axis(call, given_axis(call), call->x[0]->rank);
    Box from = whole_box(call->arena, call->x[0]);
    for (int i = 0; i < call->output_count; i++) {
        if (!fact_is_static(&call->out[i]))
            return decline(call, "there are too many sizes");
        if (call->y[i] && output_wanted(call, i))
            copy_from_box(call->arena, call->y[i], tensor_dims(call->y[i]), from);
        else
            call->y[i] = NULL;
        from.first += call->out[i].dims[axis].offset * from.strides[axis];
    }
    return true;
}

const Operator concat_operators[] = {
    {OP_CONCAT, 1, MOVES_ALL_DATA | DEFERRABLE, infer_concat, eval_concat},
    {OP_SPLIT, 1, MOVES_DATA | DEFERRABLE, infer_split, eval_split},
    {0},
};
