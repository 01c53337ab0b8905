/* The matrix product: blocked, vectorised and threaded, with the same bits on every CPU and thread count. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_PRODUCT_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_PRODUCT_H

#include "host_kernels/loops/working.h"

/* A batch of matrices. Steps count elements. */
typedef struct Factor {
    const void *data;
    int64_t row_step, column_step;
    const int64_t *batch_steps; /* one for each axis of the batch */
} Factor;

enum { MAX_ROW_RUN = 256 };

/* Writes up to MAX_ROW_RUN elements of one row of a matrix that is not stored as one. It runs in many threads. */
typedef void RowReader(const void *context, const void *matrix, int64_t row, int64_t column, int64_t count, void *run);

/* y[batches..., rows, columns] = a[batches..., rows, depth] b[batches..., depth, columns] */
typedef struct Product {
    ElementType type; /* a working type */
    Ints batches;
    int64_t rows, depth, columns;
    Factor a, b;
    void *y;
    RowReader *read_b; /* if set, in place of b's row and column steps */
    const void *context;
} Product;

void multiply(Arena *arena, const Product *product);

typedef enum Transposed { TRANSPOSED_NEITHER = 0, TRANSPOSED_A = 1, TRANSPOSED_B = 2 } Transposed;

/* As numpy's matmul, on tensors of one working type whose shapes fit. Of `y`, only the count must. */
void multiply_tensors(Arena *arena, const Tensor *a, const Tensor *b, unsigned transposed, Tensor *y);

/* What the budget is charged: one step for each vector of multiplications. */
int64_t product_work(int64_t batches, int64_t rows, int64_t depth, int64_t columns);

#endif
