/* Before and after a product of quantized tensors. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_QUANTIZED_PRODUCT_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_QUANTIZED_PRODUCT_H

#include "host_kernels/operator.h"

/* x - zero, in the working type. `zero` may be NULL. NULL after declining, if it does not broadcast to `x`. */
const Tensor *without_zero_point(Call *call, const Tensor *x, const Tensor *zero);

typedef struct Requantization {
    const Tensor *a_scale, *b_scale, *y_scale, *y_zero;
} Requantization;

/* y = saturate(round(sums * a_scale * b_scale / y_scale) + y_zero) */
bool requantize(Call *call, const Tensor *sums, Requantization by, Tensor *y);

#endif
