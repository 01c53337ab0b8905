/* Operators that pick elements by index or by mask. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/targets.h"

/* Looks only at indices that are in memory, so that inference reads no file and computes no deferred tensor. */
static bool surely_in_range(const Tensor *indices, int64_t length)
{
    if (!indices || !indices->data)
        return false;
    for (int64_t i = 0; i < indices->count; i++) {
        int64_t index = tensor_int(indices, i);
        if (index < -length || index >= length)
            return false;
    }
    return true;
}

static bool infer_gather(Call *call)
{
    const Fact *data = call->in[0];
    const Fact *indices = call->in[1];
    int axis;
    if (!fact_has_rank(data))
        return true;
    if (!checked_axis(call, attr_int(call->attributes, "axis", 0), data->rank, &axis))
        return false;
    if (!fact_has_rank(indices))
        return true;
    Dim *dims = output_rank(call, 0, data->rank - 1 + indices->rank);
    for (int i = 0; i < axis; i++)
        *dims++ = data->dims[i];
    for (int i = 0; i < indices->rank; i++)
        *dims++ = indices->dims[i];
    for (int i = axis + 1; i < data->rank; i++)
        *dims++ = data->dims[i];
    call->may_decline = !data->constant || !surely_in_range(indices->constant, data->dims[axis].offset);
    if (call->may_decline || indices->constant->count != 1 || tensor_span(data->constant, 0, axis) != 1)
        return true;
    int64_t index = tensor_int(indices->constant, 0);
    index += index < 0 ? data->dims[axis].offset : 0;
    return output_is_run(call, 0, index * tensor_span(data->constant, axis + 1, data->rank));
}

static bool eval_gather(Call *call)
{
    const Tensor *data = call->x[0];
    const Tensor *indices = call->x[1];
    int axis = attribute_axis(call, 0, data->rank);
    int64_t *picks = allocate_scratch(call, indices->count, sizeof *picks);
    if (!picks)
        return false;
    load_ints(indices->type, indices->data, 1, indices->count, picks);
    for (int64_t i = 0; i < indices->count; i++)
        if (!checked_index(call, picks[i], data->dims[axis], &picks[i]))
            return false;
    pick_slices(call->arena->env, call->y[0], data, data->dims[axis], tensor_span(data, axis + 1, data->rank), picks,
                indices->count);
    return true;
}

static bool infer_gather_elements(Call *call)
{
    Fact indices = *call->in[1];
    if (!check_element_indices(call, &indices))
        return false;
    output_shape_like(call, 0, &indices);
    return true;
}

static bool infer_gather_nd(Call *call)
{
    Fact selected;
    if (!selected_by_tuples(call, &selected))
        return false;
    output_shape_like(call, 0, &selected);
    return true;
}

static bool eval_gather_targets(Call *call)
{
    Targets targets;
    if (!(call->op->kind == OP_GATHER_ND ? tuple_targets : element_targets)(call, &targets))
        return false;
    pick_slices(call->arena->env, call->y[0], call->x[0], 0, targets.size, targets.slices, targets.count);
    return true;
}

static int64_t count_true(const Tensor *condition)
{
    int64_t count = 0;
    for (int64_t i = 0; i < condition->count; i++)
        count += ((const uint8_t *)condition->data)[i] != 0;
    return count;
}

/* Without an axis, Compress works on the flattened data. */
static bool compress_axis(Call *call, Fact *shape, int *axis)
{
    const Fact *data = call->in[0];
    *axis = 0;
    if (!attr_find(call->attributes, "axis")) {
        *shape = fact_of_shape(call->arena, data->type, DIMS(fact_count(data)));
        return true;
    }
    *shape = fact_without_values(call->arena, data);
    return !fact_has_rank(data) || checked_axis(call, attr_int(call->attributes, "axis", 0), data->rank, axis);
}

static bool infer_compress(Call *call)
{
    const Tensor *condition = call->in[1]->constant;
    Fact shape;
    int axis;
    if (!compress_axis(call, &shape, &axis))
        return false;
    if (!fact_has_rank(&shape))
        return true;
    /* ONNX Runtime ignores what a condition holds past the end of the axis. */
    bool counted = condition && condition->data && dim_at_most(dim_of(condition->count), shape.dims[axis]);
    shape.dims[axis] = counted ? dim_of(count_true(condition)) : dim_unknown();
    output_shape_like(call, 0, &shape);
    return true;
}

static bool eval_compress(Call *call)
{
    const Tensor *condition = call->x[1];
    Fact shape;
    int axis;
    Ints dims = NO_INTS;
    compress_axis(call, &shape, &axis);
    int64_t length = shape.dims[axis].offset;
    int64_t *picks = allocate_scratch(call, count_true(condition), sizeof *picks);
    if (!picks)
        return false;
    int64_t count = 0;
    for (int64_t i = 0; i < condition->count; i++)
        if (((const uint8_t *)condition->data)[i] && !checked_index(call, i, length, &picks[count++]))
            return false;
    shape.dims[axis] = dim_of(count);
    fact_static_dims(call->arena, &shape, &dims);
    Tensor *y = call->y[0] ? call->y[0] : allocate_output(call, 0, dims);
    if (y)
        pick_slices(call->arena->env, y, call->x[0], length, tensor_span(y, axis + 1, y->rank), picks, count);
    return y != NULL;
}

const Operator gather_operators[] = {
    {OP_GATHER, 1, MOVES_DATA | DEFERRABLE, infer_gather, eval_gather},
    {OP_GATHER_ELEMENTS, 11, MOVES_DATA, infer_gather_elements, eval_gather_targets},
    {OP_GATHER_ND, 11, MOVES_DATA, infer_gather_nd, eval_gather_targets},
    {OP_COMPRESS, 9, MOVES_DATA, infer_compress, eval_compress},
    {0},
};
