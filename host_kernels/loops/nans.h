#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_NANS_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_NANS_H

#include "src/tensor/tensor.h"

/* Makes each NaN the positive quiet one. CPUs differ in the sign of a NaN that they make, and in which they pass on. */
void standardize_nans(Tensor *tensor);

#endif
