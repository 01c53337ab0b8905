/* The kernels of ONNX Runtime's own operators, whose shapes and rows are in microsoft.c. */
#ifndef ONNXFOLD_HOST_KERNELS_OPS_MICROSOFT_H
#define ONNXFOLD_HOST_KERNELS_OPS_MICROSOFT_H

#include "host_kernels/operator.h"

/* microsoft.c */
/* How a FusedMatMul turns an operand of rank 2 or more, by the two attributes that are named. */
Ints fused_permutation(Call *call, int rank, const char *turns, const char *turns_batch);
/* Those of a FusedConv that a Conv has too. */
Attributes convolution_attributes(Call *call);

/* microsoft_fused.c */
bool eval_bias_gelu(Call *call);
bool eval_fast_gelu(Call *call);
bool eval_quick_gelu(Call *call);
bool eval_fused_matmul(Call *call);
bool eval_fused_gemm(Call *call);
bool eval_fused_conv(Call *call);
bool eval_skip_normalization(Call *call);
bool eval_embedding(Call *call);

/* microsoft_quantized.c */
typedef struct Quantized {
    const Tensor *codes, *scale, *zero; /* `zero` may be NULL */
} Quantized;

/* Only the check and --fold-all do. False after declining. */
bool computes_quantized(Call *call);
Quantized quantized_input(const Call *call, int codes, int scale, int zero);
/* In float. The scale and the zero point broadcast. */
const Tensor *step_dequantize(Call *call, const Tensor *x, const Tensor *scale, const Tensor *zero);
/* The matrix product, summed in integers and then scaled. */
const Tensor *scaled_product(Call *call, Quantized a, Quantized b, const Tensor *integer_bias);
bool eval_linear_quantization(Call *call);
bool eval_quantized_binary(Call *call);
bool eval_quantized_activation(Call *call);
bool eval_quantized_softmax(Call *call);
bool eval_quantized_global_pool(Call *call);
bool eval_quantized_concat(Call *call);
bool eval_integer_to_float(Call *call);
bool eval_dynamic_matmul(Call *call);
bool eval_quantized_gemm(Call *call);
bool eval_matmul_nbits(Call *call);
bool eval_quantized_gather(Call *call);

/* microsoft_attention.c */
/* [batch, length], each row counting up from `first`. NULL after declining. */
Tensor *consecutive_positions(Call *call, int64_t batch, int64_t length, int64_t first);
bool eval_runtime_rotary(Call *call);
bool eval_projecting_attention(Call *call);
bool eval_quantized_attention(Call *call);
bool eval_multi_head_attention(Call *call);
bool eval_group_query_attention(Call *call);

#endif
