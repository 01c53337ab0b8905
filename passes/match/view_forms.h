/* Chooses the node and the target that give a tensor a shape. The care is all for lengths that may be 0. */
#ifndef ONNXFOLD_PASSES_MATCH_VIEW_FORMS_H
#define ONNXFOLD_PASSES_MATCH_VIEW_FORMS_H

#include "passes/rewriter.h"

/* Not proved to be other than 0. */
bool may_be_zero(Dim dim);
/* The axes of `longer` that are 1, and that `shorter` is without. */
bool differs_by_ones(Arena *arena, Dims longer, Dims shorter, Ints *axes);
/* A target of lengths, 0 for a dimension that stays in its place, and one -1 where no other can be 0. `open` is the
 * axis where a -1 stood already, which shows the same of the others; or -1. */
bool constant_target(Arena *arena, const Fact *data, Dims shape, int open, Ints *target);
/* emit_view, given `open` as for constant_target. */
Value *emit_view_where_open(Rewriter *rw, Value *data, Dims shape, int open);
/* Whether a target that gave `shape` gives it from `data` too: no entry may be a 0 that copies something else. */
bool target_suits(const Fact *data, Dims target, Dims shape, bool has_open_axis);
/* A Reshape to a computed list of the result's own dimensions: `list`, or one from emit_dims if that is NULL. */
Value *emit_computed_reshape(Rewriter *rw, Value *data, Dims shape, Value *list);

#endif
