/* Reading a tensor by parts, wherever it is, so that memory does not depend on its size. */
#ifndef ONNXFOLD_TENSOR_PARTS_H
#define ONNXFOLD_TENSOR_PARTS_H

#include "src/tensor/tensor.h"

Part whole_part(Arena *arena, Ints dims);
Part part_copy(Arena *arena, Part part);

static inline Ints part_dims(Part part)
{
    return (Ints){part.dims, part.rank};
}

/* In memory, for as long as the arena. */
Tensor *tensor_part(Arena *arena, const Tensor *tensor, Part part);

/* Copies elements, from the row-major index `first` on. */
void tensor_read_range(Arena *arena, const Tensor *tensor, int64_t first, int64_t count, void *into);

/* A part lies in its tensor as runs of consecutive elements, all of one length. */
typedef struct Runs {
    Ints dims; /* of the tensor */
    Part part;
    int outer_rank; /* the axes that tell runs apart */
    int64_t count, length;
} Runs;

Runs runs_of(Ints dims, Part part);
/* The place of a run's first element in the tensor. */
int64_t run_start(const Runs *runs, int64_t run);

/* ---- For blocks.c ---- */

/* What reading a part takes. Time is in bytes that could be copied meanwhile. */
typedef struct Toll {
    double time, largest_bytes;
} Toll;

/* It remembers the steps that can only be computed whole, for as long as the arena. */
typedef struct PartReader PartReader;

PartReader *part_reader_new(Arena *arena);
Tensor *read_part(PartReader *reader, Arena *arena, const Tensor *tensor, Part part);
Toll toll_of_part(Arena *arena, const Tensor *tensor, Part part);

#endif
