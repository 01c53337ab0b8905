/* Operators that draw random numbers, of which only types and shapes are known; and Dropout, which may. */
#include "host_kernels/operator.h"

static bool set_drawn_type(Call *call, ElementType fallback)
{
    call->out[0].type = element_type_of(attr_int(call->attributes, "dtype", fallback));
    return true;
}

static bool infer_drawn(Call *call)
{
    output_shape(call, 0, attribute_dims(call, "shape"));
    return set_drawn_type(call, TYPE_FLOAT);
}

static bool infer_drawn_like(Call *call)
{
    return set_drawn_type(call, call->in[0]->type) && infer_same_shape(call);
}

static bool infer_multinomial(Call *call)
{
    output_shape(call, 0, DIMS(fact_dim(call->in[0], 0), dim_of(attr_int(call->attributes, "sample_size", 1))));
    return set_drawn_type(call, TYPE_INT32) && require_rank(call, 0, 2, 2);
}

static bool drops_nothing(Call *call)
{
    int64_t training = 1;
    double ratio = 1;
    if (call->version < 7)
        return attr_int(call->attributes, "is_test", 0) != 0;
    return !input_fact(call, 2) || (input_int(call, 2, &training) && !training) ||
           (input_real(call, 1, &ratio) && ratio == 0);
}

static bool infer_dropout(Call *call)
{
    call->random = !drops_nothing(call);
    call->out[0] = *call->in[0];
    call->out[0].kind = FACT_TENSOR;
    output_shape_like(call, 1, call->in[0]);
    if (call->random || !output_wanted(call, 1))
        return true;
    if (call->version < 12 && disputed(call, "the mask of Dropout before opset 12"))
        return false;
    if (call->out[1].type)
        call->out[1].fill = tensor_of_ints(call->arena, call->out[1].type, NO_INTS, &(int64_t){1});
    return true;
}

static bool eval_dropout(Call *call)
{
    Tensor *mask = output_tensor(call, 1);
    call->y[0] = tensor_hold(call->arena, call->x[0]);
    for (int64_t i = 0; mask && i < mask->count; i++)
        tensor_set_int(mask, i, 1);
    return true;
}

const Operator random_operators[] = {
    {OP_RANDOM_NORMAL, 1, RANDOM, infer_drawn},           {OP_RANDOM_UNIFORM, 1, RANDOM, infer_drawn},
    {OP_RANDOM_NORMAL_LIKE, 1, RANDOM, infer_drawn_like}, {OP_RANDOM_UNIFORM_LIKE, 1, RANDOM, infer_drawn_like},
    {OP_BERNOULLI, 1, RANDOM, infer_drawn_like},          {OP_MULTINOMIAL, 1, RANDOM, infer_multinomial},
    {OP_DROPOUT, 1, 0, infer_dropout, eval_dropout},      {0},
};
