/* What ONNX Runtime's optimizers fuse, in standard operators. */
#include "passes/legalize/lowering.h"

/* The fourth output is the sum itself. */
#define SKIP_SUM "input_skip_bias_sum = input + skip + bias;"

/* clang-format off */
const Lowering microsoft_lowerings[] = {
    {OP_MS_GELU, "Gelu($1)"},
    {OP_MS_BIAS_GELU, "Gelu($1 + $2)"},
    {OP_MS_FAST_GELU, "Gelu($1 + $2, approximate='tanh')"},
    {OP_MS_QUICK_GELU, "Swish($1, alpha=alpha)"},
    {OP_MS_SKIP_LAYER_NORMALIZATION, SKIP_SUM "LayerNormalization(input_skip_bias_sum, gamma, beta, epsilon=epsilon)", IN_FLOAT},
    {OP_MS_SKIP_SIMPLIFIED_LAYER_NORMALIZATION, SKIP_SUM "RMSNormalization(input_skip_bias_sum, gamma, epsilon=epsilon)", IN_FLOAT},
    {OP_MS_FUSED_MATMUL,
     "a = transBatchA ? move($1, 0, -2) : $1; b = transBatchB ? move($2, 0, -2) : $2;"
     "MatMul(transA & rank(a) > 1 ? move(a, -1, -2) : a, transB & rank(b) > 1 ? move(b, -1, -2) : b) * alpha"},
    {OP_MS_MATMUL_INTEGER_TO_FLOAT, "like(MatMulInteger($1, $2, $5, $6), $3) * ($3 * $4) + $7", IN_FLOAT},
    {OP_MS_DYNAMIC_QUANTIZE_MATMUL,
     "a, scale, zero = DynamicQuantizeLinear($1); like(MatMulInteger(a, $2, zero, $4), $3) * (scale * $3) + $5"},
    {OP_MS_QUANTIZE_LINEAR, "QuantizeLinear($1, $2, $3, ...)"},
    {OP_MS_DEQUANTIZE_LINEAR, "DequantizeLinear($1, $2, $3, ...)"},
    {0},
};
/* clang-format on */
