/* Finds the int64 values that int32 can stand in for. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_INT32_H
#define ONNXFOLD_PASSES_ANALYSIS_INT32_H

#include "src/base/side_table.h"
#include "src/ir/ir.h"

typedef struct Int32Analysis {
    Arena *arena;
    SideTable intervals, demands;
    bool rests_on_dimensions; /* something fits only if arithmetic on open dimensions does */
} Int32Analysis;

/* The model's int64 inputs are taken to fit, since they are about to be int32. */
Int32Analysis *analyse_int32(Arena *arena, const Graph *graph);

/* A value that was made since the analysis has the interval of the one that it replaced. */
void inherit_interval(Int32Analysis *analysis, const Value *value, const Value *replaced);
bool fits_int32(const Int32Analysis *analysis, const Value *value);
/* Whether the operands and results that share this type variable can all be int32, with the same effect. */
bool works_in_int32(const Int32Analysis *analysis, const Node *node, int variable);

#endif
