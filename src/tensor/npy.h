/* NumPy's .npy and .npz files. */
#ifndef ONNXFOLD_TENSOR_NPY_H
#define ONNXFOLD_TENSOR_NPY_H

#include "src/base/text.h"
#include "src/tensor/tensor.h"

/* Booleans, integers, reals and strings, in either byte order and either order of axes. Fails on anything else. */
Tensor *read_npy(Arena *arena, const Source *source);

/* An archive that is open until the arena is rewound. Its arrays may be compressed. */
typedef struct Npz Npz;

Npz *open_npz(Arena *arena, const char *path);
Names npz_names(const Npz *npz);
/* One that npz_names lists. */
Tensor *read_npz_array(Npz *npz, const char *name);

#endif
