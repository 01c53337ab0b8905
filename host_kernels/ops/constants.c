/* Operators whose result is written in the node, or in their input's shape. */
#include "host_kernels/loops/lookup.h"

static bool infer_constant(Call *call)
{
    if (call->attributes.count != 1)
        return invalid(call, "it needs exactly one value");
    const Tensor *value = tensor_of_attribute(call->arena, &call->attributes.at[0]);
    if (!value)
        return decline(call, "its element type is not known");
    call->out[0] = fact_of_tensor(call->arena, value);
    return true;
}

static int clamp_to_rank(int64_t axis, int rank)
{
    return (int)(axis < 0 ? max_int(axis + rank, 0) : min_int(axis, rank));
}

static bool infer_shape(Call *call)
{
    const Fact *data = call->in[0];
    Dim *length = output_rank(call, 0, 1);
    call->out[0].nonnegative = true;
    if (!fact_has_rank(data))
        return true;
    int start = clamp_to_rank(attr_int(call->attributes, "start", 0), data->rank);
    int end = clamp_to_rank(attr_int(call->attributes, "end", data->rank), data->rank);
    *length = dim_of(max_int(end - start, 0));
    if (start < end)
        output_symbolic_value(call, 0, (Dims){data->dims + start, end - start});
    return true;
}

static bool infer_size(Call *call)
{
    output_rank(call, 0, 0);
    output_symbolic_value(call, 0, DIMS(fact_count(call->in[0])));
    return true;
}

const Operator constant_operators[] = {
    {OP_CONSTANT, 1, 0, infer_constant},
    {OP_SHAPE, 1, 0, infer_shape},
    {OP_SIZE, 1, 0, infer_size},
    {0},
};
