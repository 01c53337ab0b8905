/* Steps for a kernel that is a chain of standard operators. As with `apply`, each gives NULL once the call has
 * declined, so only the last result needs a test. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_STEPS_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_STEPS_H

#include "host_kernels/operator.h"

#define STEP(call, kind, ...) APPLY(call, kind, NO_ATTRIBUTES, __VA_ARGS__)

const Tensor *step_cast(Call *call, const Tensor *x, ElementType type);
/* A real input, as float if it is narrower. NULL if it is omitted. */
const Tensor *real_input(Call *call, int index);
/* As in Reshape, 0 copies a length and -1 takes what is left. */
const Tensor *step_reshape(Call *call, const Tensor *x, Ints dims);
const Tensor *step_transpose(Call *call, const Tensor *x, Ints permutation);
const Tensor *step_slice(Call *call, const Tensor *x, int64_t axis, int64_t start, int64_t end);
/* `x` itself if `addend` is NULL. */
const Tensor *step_add(Call *call, const Tensor *x, const Tensor *addend);
const Tensor *step_scale(Call *call, const Tensor *x, double factor);

/* Makes it an output, in that output's type, if anything reads that. False after declining. */
bool deliver(Call *call, int index, const Tensor *result);

#endif
