/* What Loop, Scan and SequenceMap share: a body that is run again and again. Private to passes/. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_LOOPS_H
#define ONNXFOLD_PASSES_ANALYSIS_LOOPS_H

#include "passes/analysis/interpret.h"

/* Each trip, the body's inputs [carried_at, carried_at + carried) take its first `carried` outputs. */
typedef struct Body {
    NodeCall *owner;
    const Graph *graph;
    Fact *inputs;
    int carried_at, carried;
} Body;

/* Its inputs are left to be filled. False after `invalid`. */
bool body_of(Call *call, int input_count, int output_count, int carried_at, int carried, Body *body);

/* Widens the carried inputs until they hold on every trip, and returns what then holds of the outputs. */
const Fact *body_assume(Body *body);

/* Runs one trip and carries its outputs over. NULL if one is not known, or the budget is spent. */
const Fact *body_run(Body *body);

typedef VEC(const Tensor *) Slices;
/* The slices, which must be alike and at least one, along a new first axis. NULL after declining. */
Tensor *stack_slices(Call *call, Slices slices);
/* The fact with one more dimension. */
Fact with_new_axis(Arena *arena, const Fact *slice, int axis, Dim length);

bool infer_scan(Call *call);
bool infer_sequence_map(Call *call);

#endif
