/* Four kernels that programs may call by names that are not ONNX's, each by way of the ONNX operator that it is. */
#ifndef ONNXFOLD_HOST_KERNELS_NAMED_KERNELS_H
#define ONNXFOLD_HOST_KERNELS_NAMED_KERNELS_H

#include "host_kernels/evaluator.h"

/* Evaluates a call whose attributes are all still tensors. */
typedef Outcome Runner(Evaluator *evaluator, Arena *arena, Call *call);
/* Takes such a call without a signature. One that is invalid from the start is left without `out`. */
typedef Outcome NamedKernel(Runner *run, Evaluator *evaluator, Arena *arena, Call *call);

/* Case and underscores do not matter. NULL for any other name. */
NamedKernel *named_kernel(const char *name);

#endif
