/* Whether tensors are the same, bit for bit, and summaries of their elements. Deferred tensors compare by how they are
 * computed. */
#ifndef ONNXFOLD_TENSOR_COMPARE_H
#define ONNXFOLD_TENSOR_COMPARE_H

#include "src/tensor/tensor.h"

/* Of the type, the shape and the first elements: cheap even for a weight in a file. */
uint64_t tensor_quick_hash(const Tensor *tensor);
uint64_t tensor_full_hash(const Tensor *tensor);
bool tensor_equal(const Tensor *a, const Tensor *b);

/* A scalar holding the one value that all elements have, or NULL. NULL too for a tensor that is empty or deferred. */
Tensor *tensor_uniform_element(Arena *arena, const Tensor *tensor);
/* Of a numeric tensor; infinity if it holds a NaN. Only this and those below compute a deferred tensor. */
double tensor_largest_magnitude(Arena *arena, const Tensor *tensor);
/* The magnitudes of a real tensor's elements, but for zeros, infinities and NaNs. */
typedef struct Magnitudes {
    double largest, smallest; /* 0 and infinity if there are none */
} Magnitudes;
Magnitudes tensor_magnitudes(Arena *arena, const Tensor *tensor);
#define SMALLEST_MASK 8192.0 /* added to this in half precision, a score loses its digits */
/* The largest finite magnitude, but for a mask: elements that are that negative, and far from all the others. */
double unmasked_magnitude(const double *values, int64_t count);
/* Of an integer tensor. */
bool tensor_holds_zero(Arena *arena, const Tensor *tensor);

#endif
