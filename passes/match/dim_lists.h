/* Finds and builds the small integer tensors that hold dimensions. */
#ifndef ONNXFOLD_PASSES_MATCH_DIM_LISTS_H
#define ONNXFOLD_PASSES_MATCH_DIM_LISTS_H

#include "passes/rewriter.h"

/* The elements of a small integer tensor that is not constant, if each is known as a Dim. */
bool symbolic_value_of(const Value *value, Dims *symbolic);

/* A value with these symbolic elements that has been computed by the point where nodes are emitted. */
Value *find_computed(const Rewriter *rw, ElementType type, Dims shape, Dims symbolic);
/* Lets find_computed give this value. */
void remember_computed(const Rewriter *rw, Value *value, Dims symbolic);
/* Where each of `wanted` is among `held`. */
bool positions_in(Arena *arena, Dims held, Dims wanted, Ints *positions);

/* The first input of the model that has all these dimensions. */
Value *input_with(const Rewriter *rw, Dims wanted);
/* Shape(tensor), or an equal list that is computed already. */
Value *emit_shape(Rewriter *rw, Value *tensor);
/* Picks `wanted`, in this shape, out of a list that holds them. */
Value *emit_pick(Rewriter *rw, Value *list, Dims wanted, Ints shape);
/* Where to note a tensor of this shape. What is there may be gone by now, or be of another shape. */
Value **shape_source_slot(const Rewriter *rw, Dims shape);

#endif
