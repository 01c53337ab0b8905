/* Common subexpressions and equal constants. */
#ifndef ONNXFOLD_PASSES_MERGE_H
#define ONNXFOLD_PASSES_MERGE_H

#include "passes/journal.h"

/* An entry in these tables may be out of date, so each is checked when it is found. */
typedef struct Merger {
    Journal *journal;
    bool updates_statistics; /* some node does */
    Table nodes, constants, crowded_constants;
} Merger;

/* Whether it is an output that no Identity could name, were it to give way to another value. */
bool needs_own_producer(const Value *value);
/* A BatchNormalization in training. */
bool updates_statistics(const Node *node);
/* Replaces an inferred node by an earlier one that computes the same. */
bool merge_node(Merger *merger, Node *node);
/* A stored constant equal to the tensor, or NULL. */
Value *find_constant(Merger *merger, const Tensor *tensor);
/* Replaces the constant by an equal one, if there is one, and returns the survivor. */
Value *merge_constant(Merger *merger, Value *constant);

#endif
