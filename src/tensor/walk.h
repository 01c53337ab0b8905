/* Strided loops: several operands walked together over one shape, a row at a time.
 *
 *     Walk *walk = walk_broadcast(arena, tensor_dims(y), 2, (const Tensor *[]){a, b});
 *     for (Row row = walk_rows(walk, 0, y->count, 0); walk_next(&row);)
 *         for (int64_t i = 0; i < row.length; i++)
 *             y[row.position + i] = a[row.offsets[0] + i * row.steps[0]] + b[row.offsets[1] + i * row.steps[1]];
 */
#ifndef ONNXFOLD_TENSOR_WALK_H
#define ONNXFOLD_TENSOR_WALK_H

#include "src/tensor/tensor.h"

/* Axes that every operand crosses evenly are merged, so rows are as long as they can be. Strides count elements. */
typedef struct Walk {
    int rank; /* at least 1 */
    int operands;
    int64_t *dims;
    int64_t *strides; /* [axis * operands + operand] */
    int64_t *cursors; /* for each worker: its indices, then its offsets */
} Walk;

typedef struct Row {
    int64_t position; /* of its first element, counting through the shape in row-major order */
    int64_t length;
    int64_t *offsets;     /* of its first element, in each operand */
    const int64_t *steps; /* between its elements, in each operand */

    const Walk *walk;
    int64_t *indices;
    int64_t end;
} Row;

/* Row-major strides. */
int64_t *dense_strides(Arena *arena, Ints dims);
/* The strides with which a dense tensor of shape `from` is read as one of rank `rank` that it broadcasts to. */
int64_t *broadcast_strides(Arena *arena, Ints from, int rank);

/* `strides[operand]` has one stride for each of `dims`. They may be zero or negative. */
Walk *walk_new(Arena *arena, Ints dims, int operands, const int64_t *const *strides);
/* Each tensor must broadcast to `dims`. */
Walk *walk_broadcast(Arena *arena, Ints dims, int operands, const Tensor *const *tensors);

/* The rows that cover positions [from, to). It does not allocate: each `worker` of a parallel_for may hold one. */
Row walk_rows(const Walk *walk, int64_t from, int64_t to, int worker);
bool walk_next(Row *row);

#endif
