/* Copies of graphs. */
#ifndef ONNXFOLD_IR_CLONE_H
#define ONNXFOLD_IR_CLONE_H

#include "src/ir/ir.h"

/* Puts a copy of the callee's body, with its attribute references bound, in place of a call. */
void inline_call(Arena *scratch, Node *call);
/* Puts a copy of the node's own graph before it, which reads `inputs`. Returns the copy's outputs. */
Value **copy_subgraph(Arena *scratch, Node *owner, const Graph *graph, Value *const *inputs);

#endif
