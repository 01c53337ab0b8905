/* Runs a main graph from its inputs, holding no result for longer than it is needed. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_RUN_GRAPH_H
#define ONNXFOLD_PASSES_ANALYSIS_RUN_GRAPH_H

#include "passes/analysis/interpret.h"

typedef struct Run {
    Interpreter interpreter;
    void (*on_result)(void *data, const Value *value, const Fact *fact); /* may be NULL */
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

/* One fact for each input: the one that `feed` maps its name to, or else its default. */
Fact *fed_inputs(Arena *arena, const Graph *graph, const Table *feed);
/* "the Conv node c1: ...", after a run that left an output unknown. */
const char *why_stopped(Arena *arena, const Run *run);
/* A known fact with its float32, float16 and bfloat16 elements rounded to one of those types. */
Fact fact_converted(Arena *arena, const Fact *fact, ElementType type);

/* Takes one fact for each input, and returns one for each output. */
const Fact *run_graph(Run *run, Arena *arena, const Graph *graph, const Fact *inputs);

#endif
