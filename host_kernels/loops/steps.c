#include "host_kernels/loops/steps.h"

#include "host_kernels/loops/working.h"

static const Tensor *list_of(Call *call, Ints ints)
{
    return tensor_of_ints(call->arena, TYPE_INT64, INTS(ints.count), ints.at);
}

const Tensor *step_cast(Call *call, const Tensor *x, ElementType type)
{
    return !x || x->type == type ? x : APPLY(call, OP_CAST, ATTRIBUTES(int_attribute("to", type)), x);
}

const Tensor *real_input(Call *call, int index)
{
    return working_input(call->arena, input_tensor(call, index));
}

const Tensor *step_reshape(Call *call, const Tensor *x, Ints dims)
{
    return STEP(call, OP_RESHAPE, x, list_of(call, dims));
}

const Tensor *step_transpose(Call *call, const Tensor *x, Ints permutation)
{
    return APPLY(call, OP_TRANSPOSE, ATTRIBUTES(ints_attribute("perm", permutation)), x);
}

const Tensor *step_slice(Call *call, const Tensor *x, int64_t axis, int64_t start, int64_t end)
{
    return STEP(call, OP_SLICE, x, list_of(call, INTS(start)), list_of(call, INTS(end)), list_of(call, INTS(axis)));
}

const Tensor *step_add(Call *call, const Tensor *x, const Tensor *addend)
{
    return addend ? STEP(call, OP_ADD, x, addend) : x;
}

const Tensor *step_scale(Call *call, const Tensor *x, double factor)
{
    return x && factor != 1 ? STEP(call, OP_MUL, x, tensor_of_reals(call->arena, x->type, NO_INTS, &factor)) : x;
}

bool deliver(Call *call, int index, const Tensor *result)
{
    if (call->reason.kind)
        return false;
    if (index >= call->output_count || (index > 0 && !output_wanted(call, index)))
        return true;
    if (!result)
        return decline(call, "output %d is not computed", index);
    Tensor *y = call->y[index] ? call->y[index] : allocate_output(call, index, tensor_dims(result));
    result = step_cast(call, result, call->out[index].type);
    if (!y || !result)
        return false;
    if (!ints_equal(tensor_dims(y), tensor_dims(result)))
        return decline(call, "the shapes of the inputs do not go together");
    convert_into(y, result);
    return true;
}
