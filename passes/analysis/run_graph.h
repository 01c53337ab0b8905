/* Runs a main graph from its inputs, holding no result for longer than it is needed. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_RUN_GRAPH_H
#define ONNXFOLD_PASSES_ANALYSIS_RUN_GRAPH_H

#include "passes/analysis/interpret.h"

typedef struct Run {
    Interpreter interpreter;
    void (*on_result)(void *data, const Value *value, const Fact *fact);
    void *data;

    /* The first node that had known inputs and gave no result. */
    const Node *stopped;
    const char *reason;
    bool hopeless; /* it would not run on other inputs either */
} Run;

/* One that computes everything at once, without budgets. */
Run run_in_full(Arena *arena, const Extensions *extensions);
/* One that infers, and leaves large constants uncomputed. */
Run run_for_shapes(Arena *arena, const Extensions *extensions);

/* Takes one fact for each input, and returns one for each output. */
const Fact *run_graph(Run *run, Arena *arena, const Graph *graph, const Fact *inputs);

#endif
