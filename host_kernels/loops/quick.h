/* Float32 loops for the operators that a check of a large model spends its time in. Folding computes these in double,
 * an element at a time. Each returns false, having done nothing, unless the run is quick and the tensor large. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_QUICK_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_QUICK_H

#include "src/tensor/tensor.h"

/* Of each run of `length` elements. */
bool quick_softmax(const Env *env, const Tensor *x, int64_t length, Tensor *y);
/* Of each run as long as `scale`. `bias` is as long, or NULL. */
bool quick_layer_norm(const Env *env, const Tensor *x, const Tensor *scale, const Tensor *bias, float epsilon,
                      Tensor *y);
bool quick_gelu(const Env *env, const Tensor *x, Tensor *y);

#endif
