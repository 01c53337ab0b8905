/* Reads and builds Slices with constant arguments. */
#ifndef ONNXFOLD_PASSES_MATCH_SLICING_H
#define ONNXFOLD_PASSES_MATCH_SLICING_H

#include "passes/match/match.h"

/* What a Slice is told of one axis, before any clamping. */
typedef struct SliceBounds {
    int64_t start, end, step;
} SliceBounds;

bool takes_all(SliceBounds bounds);
/* An entry for every axis. */
bool slice_bounds(Rewriter *rw, const Node *slice, int rank, SliceBounds **bounds);
/* `data` itself if all is taken. */
Value *emit_slice(Rewriter *rw, Value *data, const SliceBounds *bounds);

/* Consecutive elements along one axis, and all of the others. */
typedef struct Run {
    int axis;
    Dim start, length;
} Run;

/* False for any node but a Slice that takes one run. */
bool run_of(Rewriter *rw, const Node *slice, Run *run);
/* Takes the run from where its elements came from, past Slices and Concats of that axis. NULL unless constant bounds
 * are proved to give it. */
Value *emit_run(Rewriter *rw, Value *data, Run run);
/* The same for a fixed run of a Concat along its axis, which it never reads. */
Value *emit_run_of_inputs(Rewriter *rw, const Node *concat, Run run);

#endif
