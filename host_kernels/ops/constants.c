/* Operators whose result is written in the node, or in their input's shape. */
#include "host_kernels/ops/constants.h"

#include "host_kernels/operator.h"

#include <string.h>

Tensor *tensor_of_attribute(Arena *arena, const Attribute *attribute)
{
    Tensor *tensor;
    switch (attribute->type) {
    case ATTRIBUTE_INT:
        return tensor_of_ints(arena, TYPE_INT64, NO_INTS, &attribute->i);
    case ATTRIBUTE_INTS:
        return tensor_of_ints(arena, TYPE_INT64, INTS(attribute->ints.count), attribute->ints.at);
    case ATTRIBUTE_FLOAT:
        tensor = tensor_new(arena, TYPE_FLOAT, NO_INTS);
        memcpy(tensor->data, &attribute->f, sizeof(float));
        return tensor;
    case ATTRIBUTE_FLOATS:
        tensor = tensor_new(arena, TYPE_FLOAT, INTS(attribute->floats.count));
        for (int i = 0; i < attribute->floats.count; i++)
            memcpy(tensor_at(tensor, i), &attribute->floats.at[i], sizeof(float));
        return tensor;
    case ATTRIBUTE_STRING:
        tensor = tensor_new(arena, TYPE_STRING, NO_INTS);
        *(String *)tensor->data = attribute->s;
        return tensor;
    case ATTRIBUTE_STRINGS:
        tensor = tensor_new(arena, TYPE_STRING, INTS(attribute->strings.count));
        for (int i = 0; i < attribute->strings.count; i++)
            ((String *)tensor->data)[i] = attribute->strings.at[i];
        return tensor;
    default:
        return attribute->tensor;
    }
}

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
        output_contents(call, 0, (Dims){data->dims + start, end - start});
    return true;
}

static bool infer_size(Call *call)
{
    output_rank(call, 0, 0);
    output_contents(call, 0, DIMS(fact_count(call->in[0])));
    return true;
}

const Operator constant_operators[] = {
    {OP_CONSTANT, 1, 0, infer_constant},
    {OP_SHAPE, 1, 0, infer_shape},
    {OP_SIZE, 1, 0, infer_size},
    {0},
};
