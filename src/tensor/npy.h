/* NumPy's .npy files. */
#ifndef ONNXFOLD_TENSOR_NPY_H
#define ONNXFOLD_TENSOR_NPY_H

#include "src/tensor/tensor.h"

/* Booleans, integers, reals and strings, in either byte order and either order of axes. Fails on anything else. */
Tensor *read_npy(Arena *arena, const char *path);

#endif
