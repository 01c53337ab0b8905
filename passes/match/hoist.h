/* Hoists the constant operand of a sum or a product up through the nodes that only move elements. */
#ifndef ONNXFOLD_PASSES_MATCH_HOIST_H
#define ONNXFOLD_PASSES_MATCH_HOIST_H

#include "passes/rewriter.h"

Value *without_leading_ones(Rewriter *rw, Value *operand);
/* Each element of its outputs is one of its first input. */
bool is_data_movement(const Node *node);
/* What to apply to the input of the move that gives `moved`, in place of `operand` after it; or NULL. The other parts
 * of a Split get `neutral`. */
Value *hoist_operand(Rewriter *rw, const Value *moved, Value *operand, double neutral);

#endif
