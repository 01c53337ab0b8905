/* The four types in which products are summed, and the way into and out of them. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_WORKING_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_WORKING_H

#include "host_kernels/operator.h"

/* Float, double, int32 or int64. A wrapping sum has the same low bits in any wider integer, signed or not. */
ElementType working_type(ElementType type);

/* The tensor in its working type: itself, or a copy. NULL for NULL. */
const Tensor *working_input(Arena *arena, const Tensor *x);
/* Where to compute `y`: itself, or scratch for convert_into. */
Tensor *working_output(Arena *arena, Tensor *y);
/* Between two reals or two integers of one count. Does nothing if they are one tensor. */
void convert_into(Tensor *to, const Tensor *from);

/* y = alpha * y + beta * addend, where `addend` broadcasts to `y` or is NULL. For integers, both factors are whole and
 * the result wraps. */
void scale_and_add(Arena *arena, double alpha, Tensor *y, double beta, const Tensor *addend);

/* A scalar or list, shaped to broadcast along the axis that has `later_axes` after it. NULL for NULL. */
const Tensor *along_axis(Arena *arena, const Tensor *list, int later_axes);

/* An uninitialised step of a size that the model controls. NULL after declining, if it is over budget. */
Tensor *scratch_tensor(Call *call, ElementType type, Ints dims);

/* Declines on an infinity or NaN, where a weight of 0 or the order of work decides how far it spreads. */
bool require_finite(Call *call, const double *reals, int64_t count);

#endif
