/* The path of copy_box for copies that read along one axis and write along another. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_TRANSPOSE_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_TRANSPOSE_H

#include "src/tensor/walk.h"

enum { COPY_TO, COPY_FROM };

typedef struct StridedCopy {
    const Walk *walk; /* of two operands, in the order above */
    int width;
    char *to;
    const char *from;
} StridedCopy;

/* False, with nothing done, if the copy is of another form or too small to gain. */
bool copy_by_tiles(Arena *arena, const StridedCopy *copy);

#endif
