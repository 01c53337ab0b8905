/* Runs nodes and whole graphs on facts, without changing them. On constants, that is running them. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_INTERPRET_H
#define ONNXFOLD_PASSES_ANALYSIS_INTERPRET_H

#include "host_kernels/evaluator.h"
#include "src/base/side_table.h"
#include "src/job/options.h"

/* Sees each node that runs on known operands, in inner graphs too, and may replace what it sees. */
typedef struct Watcher {
    void (*before)(void *data, Arena *arena, const Node *node, const Fact **in); /* may be NULL */
    void (*after)(void *data, const Node *node, Call *call);
    void *data;
} Watcher;

typedef struct Interpreter {
    Evaluator *evaluator;
    Extensions extensions;
    SideTable bound;         /* the facts of the values in the graphs that are being run */
    bool dequantize;         /* compute quantized weights too */
    int64_t steps_left;      /* nodes to run inside the loops that are run trip by trip */
    int loops_assumed;       /* how many loops around the present node are being inferred */
    const Node *stopped;     /* the first node, since this was cleared, that had known inputs and gave no result */
    SideTable *branches_run; /* if not NULL, it gets each branch that an If takes, by the id of its sink */
    const Watcher *watcher;  /* may be NULL */
} Interpreter;

/* A call, with what the operators that hold graphs need besides. */
typedef struct NodeCall {
    Call call;
    Interpreter *interpreter;
    const Fact *body_inputs; /* what holds of a loop's inputs on every trip; NULL if nothing is known */
} NodeCall;

Interpreter interpreter_new(Arena *arena);
/* The value stands for this fact, which is borrowed, until it is bound to NULL. */
void bind_fact(Interpreter *interpreter, const Value *value, const Fact *fact);
/* What it is bound to, or else its own fact. NULL for NULL. */
const Fact *bound_fact(const Interpreter *interpreter, const Value *value);

Outcome interpret_node(Interpreter *interpreter, Arena *arena, const Node *node, NodeCall *result);
/* Returns one fact for each output. Outer values are taken as their own facts say. */
const Fact *interpret_graph(Interpreter *interpreter, Arena *arena, const Graph *graph, const Fact *inputs);

/* The row for If, Loop, Scan or SequenceMap; NULL for any other. */
const Operator *control_operator(OpKind kind);
/* The graph that an If runs, if its condition is known and it is well formed. */
Graph *chosen_branch(Attributes attributes, const Fact *condition, int output_count);

#endif
