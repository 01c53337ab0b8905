/* What a Slice takes from each axis, for its kernel and for the rules that rewrite it. */
#ifndef ONNXFOLD_HOST_KERNELS_OPS_SLICE_H
#define ONNXFOLD_HOST_KERNELS_OPS_SLICE_H

#include "src/op/attribute.h"

/* Elements start, start + step, and so on, `length` of them. `start` and `length` may be unknown. */
typedef struct SliceRange {
    Dim start; /* counted from the front, and clamped */
    Dim length;
    int64_t step;
} SliceRange;

/* One range for each axis of `in[0]`, whole for those that are not sliced. The node may be of any version; `in` has
 * NULL for an omitted input. False if the rank, the axes or the steps are not known, or the node is invalid or
 * disputed. */
bool slice_ranges(Arena *arena, Attributes attributes, int input_count, const Fact *const *in, SliceRange **ranges);

#endif
