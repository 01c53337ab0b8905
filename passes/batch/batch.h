/* Follows the items of a batch from the inputs through the graph, and repairs what has the old size baked in.
 *
 * A value that holds no items is what the original computes, and all items share it. That goes for shapes too: the
 * graph keeps reading those of the old size. Nodes are taken in order, so at each the inputs have their new shapes, and
 * the outputs still have their old ones. */
#ifndef ONNXFOLD_PASSES_BATCH_BATCH_H
#define ONNXFOLD_PASSES_BATCH_BATCH_H

#include "passes/rewriter.h"

/* The axis that holds the items has the length outer * batch * inner, and they are merged in that order. */
typedef struct Items {
    int axis;
    Dim outer, inner;
} Items;

typedef struct Batch {
    int64_t exported;
    Dim size;
    Table items; /* of each value that holds any */
} Batch;

/* NULL for a value that all items share. */
const Items *items_of(const Batch *batch, const Value *value);
void note_items(Batch *batch, const Value *value, Items items);
/* Gives the node's outputs their items and their new shapes. Returns why it cannot, or NULL. */
const char *follow_items(Batch *batch, Rewriter *rw, Node *node);

#endif
