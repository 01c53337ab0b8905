/* Operators that can work on their axes in any order, given other attributes and lists. */
#ifndef ONNXFOLD_PASSES_MATCH_FRAME_H
#define ONNXFOLD_PASSES_MATCH_FRAME_H

#include "passes/rewriter.h"

/* The axes that a node works in: those of its operands or of its results, whichever have more. */
typedef struct Frame {
    int rank;
    int operands; /* the first inputs; the rest are arguments */
    Ints operands_lack, results_lack;
    Ints axes; /* that it names, if any */
} Frame;

/* False for a node that is tied to its layout. */
bool frame_of(Rewriter *rw, const Node *node, Frame *frame);
/* Whether another order of axes can change the last bits of its results. */
bool rounds_by_layout(const Node *node);
/* Whether runtimes can be counted on for the node when its frame is transposed by `order`. */
bool suits_order(const Node *node, Ints order);

/* The order that is left of a frame's for a tensor that lacks these axes. */
Ints order_without(Arena *arena, Ints order, Ints lacking);
/* The reverse: an order for the frame that leaves those axes in their places. */
Ints order_with(Arena *arena, Ints order, Ints lacking);

/* The node with its frame transposed by `order`. Among `inputs`, the operands are transposed already. */
Node *emit_in_order(Rewriter *rw, const Node *node, const Frame *frame, Ints order, Value **inputs);

#endif
