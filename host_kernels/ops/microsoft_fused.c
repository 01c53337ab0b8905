/* What ONNX Runtime's optimizers fuse, computed as the operators that it was fused from. */
#include "host_kernels/loops/steps.h"
#include "host_kernels/ops/microsoft.h"

bool eval_bias_gelu(Call *call)
{
    return deliver(call, 0, STEP(call, OP_GELU, step_add(call, real_input(call, 0), real_input(call, 1))));
}

bool eval_fast_gelu(Call *call)
{
    const Tensor *x = step_add(call, real_input(call, 0), real_input(call, 1));
    return deliver(call, 0, APPLY(call, OP_GELU, ATTRIBUTES(text_attribute("approximate", "tanh")), x));
}

bool eval_quick_gelu(Call *call)
{
    const Tensor *x = real_input(call, 0);
    const Tensor *gate = STEP(call, OP_SIGMOID, step_scale(call, x, attr_float(call->attributes, "alpha", 1.702F)));
    return deliver(call, 0, STEP(call, OP_MUL, x, gate));
}

static const Tensor *turned_operand(Call *call, int input, const char *turns, const char *turns_batch)
{
    const Tensor *x = real_input(call, input);
    return x->rank < 2 ? x : step_transpose(call, x, fused_permutation(call, x->rank, turns, turns_batch));
}

bool eval_fused_matmul(Call *call)
{
    const Tensor *a = turned_operand(call, 0, "transA", "transBatchA");
    const Tensor *b = turned_operand(call, 1, "transB", "transBatchB");
    return deliver(call, 0, step_scale(call, STEP(call, OP_MATMUL, a, b), attr_float(call->attributes, "alpha", 1)));
}

static const Tensor *activate(Call *call, const Tensor *x, Floats parameters)
{
    static const char *const names[] = {"", "Relu", "Tanh", "Sigmoid", "LeakyRelu", "HardSigmoid", "Clip", NULL};
    static const struct {
        OpKind kind;
        int parameters;
    } activations[] = {{OP_IDENTITY},        {OP_RELU},   {OP_TANH}, {OP_SIGMOID}, {OP_LEAKY_RELU, 1},
                       {OP_HARD_SIGMOID, 2}, {OP_CLIP, 2}};
    int choice = attr_choice(call->attributes, "activation", names);
    if (!x)
        return NULL;
    if (choice < 0 || parameters.count < activations[choice].parameters) {
        decline_for(call, REASON_NO_KERNEL, " for its activation");
        return NULL;
    }
    double first = parameters.count > 0 ? parameters.at[0] : 0, second = parameters.count > 1 ? parameters.at[1] : 0;
    if (activations[choice].kind == OP_CLIP)
        return STEP(call, OP_CLIP, x, tensor_of_reals(call->arena, x->type, NO_INTS, &first),
                    tensor_of_reals(call->arena, x->type, NO_INTS, &second));
    const Attribute both[] = {float_attribute("alpha", (float)first), float_attribute("beta", (float)second)};
    return APPLY(call, activations[choice].kind, ((Attributes){both, activations[choice].parameters}), x);
}

bool eval_fused_gemm(Call *call)
{
    Attributes given = call->attributes;
    Attributes plain = ATTRIBUTES(
        float_attribute("alpha", attr_float(given, "alpha", 1)), float_attribute("beta", attr_float(given, "beta", 1)),
        int_attribute("transA", attr_int(given, "transA", 0)), int_attribute("transB", attr_int(given, "transB", 0)));
    const float parameters[] = {attr_float(given, "activation_alpha", 0), attr_float(given, "activation_beta", 0)};
    int count = !attr_find(given, "activation_alpha") ? 0 : attr_find(given, "activation_beta") ? 2 : 1;
    const Tensor *y = APPLY(call, OP_GEMM, plain, real_input(call, 0), real_input(call, 1), real_input(call, 2));
    return deliver(call, 0, activate(call, y, (Floats){parameters, count}));
}

bool eval_fused_conv(Call *call)
{
    const Tensor *y = APPLY(call, OP_CONV, convolution_attributes(call), real_input(call, 0), real_input(call, 1),
                            real_input(call, 2));
    return deliver(
        call, 0,
        activate(call, step_add(call, y, real_input(call, 3)), attr_floats(call->attributes, "activation_params")));
}

static Attributes normalization_attributes(Call *call)
{
    return attributes_copy(call->arena,
                           ATTRIBUTES(float_attribute("epsilon", attr_float(call->attributes, "epsilon", 1e-12F))));
}

bool eval_skip_normalization(Call *call)
{
    bool simplified = call->op->kind == OP_MS_SKIP_SIMPLIFIED_LAYER_NORMALIZATION;
    const Tensor *sum = step_add(call, real_input(call, 0), real_input(call, 1));
    sum = step_add(call, sum, real_input(call, simplified ? 3 : 4));
    Attributes attributes = normalization_attributes(call);
    const Tensor *y =
        simplified ? APPLY(call, OP_RMS_NORMALIZATION, attributes, sum, real_input(call, 2))
                   : APPLY(call, OP_LAYER_NORMALIZATION, attributes, sum, real_input(call, 2), real_input(call, 3));
    return deliver(call, 0, y) && deliver(call, 1, NULL) && deliver(call, 2, NULL) && deliver(call, 3, sum);
}

enum {
    IN_WORDS,
    IN_SEGMENTS,
    IN_WORD_TABLE,
    IN_POSITION_TABLE,
    IN_SEGMENT_TABLE,
    IN_GAMMA,
    IN_BETA,
    IN_MASK,
    IN_POSITIONS
};

/* In the quantized form, the five weights' scales follow the mask, and then their zero points. */
static const Tensor *embedding_weight(Call *call, int input, const Tensor *rows)
{
    enum { TO_SCALE = IN_MASK + 1 - IN_WORD_TABLE, TO_ZERO = TO_SCALE + 5 };
    const Tensor *weight = rows ? STEP(call, OP_GATHER, input_tensor(call, input), rows) : input_tensor(call, input);
    if (call->op->kind == OP_MS_EMBED_LAYER_NORMALIZATION)
        return step_cast(call, weight, TYPE_FLOAT);
    return step_dequantize(call, weight, input_tensor(call, input + TO_SCALE), input_tensor(call, input + TO_ZERO));
}

/* How many tokens of each row are not masked; 0 without a mask. */
static const Tensor *mask_lengths(Call *call)
{
    const Tensor *mask = input_tensor(call, IN_MASK);
    Tensor *lengths = tensor_zeros(call->arena, TYPE_INT32, INTS(call->x[IN_WORDS]->dims[0]));
    for (int64_t i = 0; mask && i < mask->count; i++)
        ((int32_t *)lengths->data)[i / mask->dims[1]] += tensor_int(mask, i) == 1;
    return lengths;
}

bool eval_embedding(Call *call)
{
    bool quantized = call->op->kind == OP_MS_Q_EMBED_LAYER_NORMALIZATION;
    const Tensor *words = call->x[IN_WORDS], *mask = input_tensor(call, IN_MASK);
    if (quantized && !computes_quantized(call))
        return false;
    if (mask && !ints_equal(tensor_dims(mask), tensor_dims(words)))
        return decline(call, "the mask has the wrong shape");
    const Tensor *positions = quantized ? NULL : input_tensor(call, IN_POSITIONS);
    positions = positions ? positions : consecutive_positions(call, 1, words->dims[1], 0);
    const Tensor *sum = STEP(call, OP_ADD, embedding_weight(call, IN_WORD_TABLE, words),
                             embedding_weight(call, IN_POSITION_TABLE, positions));
    if (input_tensor(call, IN_SEGMENTS))
        sum = step_add(call, sum, embedding_weight(call, IN_SEGMENT_TABLE, call->x[IN_SEGMENTS]));
    const Tensor *y = APPLY(call, OP_LAYER_NORMALIZATION, normalization_attributes(call), sum,
                            embedding_weight(call, IN_GAMMA, NULL), embedding_weight(call, IN_BETA, NULL));
    return deliver(call, 0, y) && deliver(call, 1, mask_lengths(call)) && deliver(call, 2, sum);
}
