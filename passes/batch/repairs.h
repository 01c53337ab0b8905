/* What following the items through a node may take. */
#ifndef ONNXFOLD_PASSES_BATCH_REPAIRS_H
#define ONNXFOLD_PASSES_BATCH_REPAIRS_H

#include "passes/batch/batch.h"

typedef struct Step {
    Batch *batch;
    Rewriter *rw;
    Node *node;
} Step;

/* Those of an input, or NULL. */
const Items *input_items(const Step *step, int index);
/* Of their axis, in the original. */
Dim old_length(const Step *step, Items items);
/* The value's shape in the original. */
Dims old_shape(const Step *step, const Value *value);
Dims new_shape(const Step *step, Dims old, Items items);
/* Where the items are after a view from one old shape to another. False if no one axis holds them. */
bool items_after_view(const Step *step, Dims from, Dims to, Items *items);

/* Notes the items of a result of the node, and gives it its new shape. False unless its old one fits them. */
bool pass_items(const Step *step, int output, Items items);
/* The same for a value that takes the place of the first result. */
bool replace_result(const Step *step, Value *with, Items items);

/* Makes an input hold the items as given, for a rank that it may reach by broadcasting. A shared one is repeated for
 * each item, unless broadcasting does that. */
bool align_input(const Step *step, int index, Items items, int rank, bool broadcasts);

/* A list of one length. It may be read from the node's inputs. */
Value *emit_length(const Step *step, Dim length);
Value *emit_new_view(const Step *step, Value *data, Dims shape);
/* A list with `entry`, a list of one, in the place of one element. */
Value *emit_with_entry(const Step *step, Value *list, int index, Value *entry);

#endif
