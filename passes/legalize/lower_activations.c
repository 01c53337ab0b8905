/* Activations. Each is written so that no step overflows where the result does not. */
#include "passes/legalize/lowering.h"

/* Before opset 13, `axis` cut the input into rows. On the last axis, that is the same. */
#define ON_LAST_AXIS "move(Self(move(input, axis, -1), axis=-1), -1, axis)"
#define ON_ROWS "Reshape(Self(Flatten(input, axis=axis), axis=1), Shape(input), allowzero=1)"

/* clang-format off */
const Lowering activation_lowerings[] = {
    {OP_RELU, "Max(X, 0)"},
    {OP_RELU, "Clip(X, 0, real(X) ? INF : NONE)"},
    {OP_LEAKY_RELU, "Where(X < 0, X * alpha, X)"},
    {OP_LEAKY_RELU, "PRelu(X, alpha)"},
    {OP_PRELU, "Where(X < 0, X * slope, X)"},
    {OP_PRELU, "require(!known(slope) | slope * 0 == 0, 'its slope is not finite'); Relu(X) + Min(X, 0) * slope"},
    {OP_THRESHOLDED_RELU, "Where(X > alpha, X, 0)", IN_FLOAT},
    {OP_SHRINK, "x = real(input) ? input : cast(input, DOUBLE); Where(x < -lambd, x + bias, Where(x > lambd, x - bias, 0))",
     IN_FLOAT},
    {OP_ELU, "Max(X, 0) + (Exp(Min(X, 0)) - 1) * alpha", IN_FLOAT},
    {OP_SELU, "Elu(X, alpha=alpha) * gamma", IN_FLOAT},
    {OP_CELU, "require(alpha > 0, 'its alpha is not positive'); Elu(X / alpha) * alpha", IN_FLOAT},
    {OP_CELU, "Max(X, 0) + Min((Exp(X / alpha) - 1) * alpha, 0)", IN_FLOAT},
    {OP_SIGMOID, "1 / (1 + Exp(-X))", IN_FLOAT},
    {OP_TANH, "Sigmoid(input * 2) * 2 - 1", IN_FLOAT},
    {OP_HARD_SIGMOID, "Clip(X * alpha + beta, 0, 1)"},
    {OP_HARD_SWISH, "X * HardSigmoid(X, alpha=1.0 / 6, beta=0.5)"},
    {OP_SOFTPLUS, "Max(X, 0) + Log1p(Exp(-Abs(X)))", IN_FLOAT},
    {OP_SOFTSIGN, "input / (Abs(input) + 1)"},
    {OP_MISH, "X * Tanh(Softplus(X))"},
    {OP_SWISH, "X * Sigmoid(X * alpha)"},
    {OP_GELU, "X * 0.5 * (1 + (approximate == 'tanh' ? Tanh(X * (X * X * (0.044715 * root(2 / PI)) + root(2 / PI)))"
              "                                      : Erf(X / root(2))))", IN_FLOAT},
    {OP_SWIGLU, "Swish(A, ...) * B"},
    {OP_GEGLU, "Gelu(A, ...) * B"},

    {OP_SOFTMAX, ON_LAST_AXIS},
    {OP_SOFTMAX, ON_ROWS, .until = 12},
    {OP_SOFTMAX, "e = Exp(input - ReduceMax(input, [axis])); e / ReduceSum(e, [axis])", IN_FLOAT},
    {OP_LOG_SOFTMAX, ON_LAST_AXIS},
    {OP_LOG_SOFTMAX, ON_ROWS, .until = 12},
    {OP_LOG_SOFTMAX, "x = input - ReduceMax(input, [axis]); x - Log(ReduceSum(Exp(x), [axis]))", IN_FLOAT},
    {OP_HARDMAX, ON_LAST_AXIS},
    {OP_HARDMAX, ON_ROWS, .until = 12},
    /* An empty axis has no ArgMax. The first of equals wins, so one more -INF changes no other. */
    {OP_HARDMAX, "x = surely(dim(input, axis) > 0) ? input : Pad(input, [0, 1], -INF, [axis]);"
                 "ArgMax(x, axis=axis) == along(range(0, dim(input, axis)), axis, rank(input))"},

    {OP_DROPOUT, "require(!given(training_mode) | !training_mode, 'it may be in training mode');"
                 "mask = Expand(cast(1, BOOL), Shape(data)); data"},
    {0},
};
/* clang-format on */
