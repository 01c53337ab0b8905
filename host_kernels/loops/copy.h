/* Moving elements without reading them: all that matters of their type is its width. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_COPY_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_COPY_H

#include "src/tensor/walk.h"

/* The fewest bytes whose copying is worth a thread. */
enum { COPY_GRAIN_BYTES = 1 << 20 };

/* Some of a tensor's elements: the first, and a stride for each axis, which may be zero or negative. */
typedef struct Box {
    const Tensor *tensor;
    int64_t first;
    const int64_t *strides;
} Box;

/* The whole tensor. Moving `first` and copying fewer elements gives any box within it. */
Box whole_box(Arena *arena, const Tensor *tensor);
void copy_box(Arena *arena, Ints dims, Box to, Box from);
/* Fills `to`, in order, with `from` read under the shape `dims`. */
void copy_from_box(Arena *arena, Tensor *to, Ints dims, Box from);
/* Fills `to`, in order, with `from` seen as of shape `dims` and then transposed. */
void copy_transposed(Arena *arena, Tensor *to, const Tensor *from, Ints dims, Ints order);

/* Steps count elements. */
void copy_elements(int width, void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count);
/* `element` is NULL for zero, false or the empty string. */
void fill_elements(Tensor *tensor, int64_t first, int64_t count, const void *element);

/* to[o, i, :] = from[o, picks[i], :], where `from` is seen as [any, length, inner] and `to` as [any, count, inner]. */
void pick_slices(const Env *env, Tensor *to, const Tensor *from, int64_t length, int64_t inner, const int64_t *picks,
                 int64_t count);

#endif
