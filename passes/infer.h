/* Puts what the interpreter finds for a node into the graph: its state, and the facts of its outputs. */
#ifndef ONNXFOLD_PASSES_INFER_H
#define ONNXFOLD_PASSES_INFER_H

#include "passes/analysis/interpret.h"

typedef struct Inferrer {
    Interpreter interpreter;
    Arena *scratch;
    bool ignore_shapes;
    int64_t large_facts; /* their size in all */
} Inferrer;

/* Infers the node's outputs, and computes them if its inputs are known. */
void infer_node(Inferrer *inferrer, Node *node);
/* Infers every node that is not known as if nothing were. Returns whether that changed anything. */
bool infer_afresh(Inferrer *inferrer, const Graph *graph);

#endif
