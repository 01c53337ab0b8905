/* The masks that are added to the scores of attention. */
#ifndef ONNXFOLD_PASSES_MATCH_MASKS_H
#define ONNXFOLD_PASSES_MATCH_MASKS_H

#include "passes/rewriter.h"

/* A float that any score below 1e30 is lost in, so that adding it hides a key just as replacing the score does. */
#define HIDING_MASK (-1e38)

/* Whether it is 0 up to the diagonal of [queries, keys] and hides all after it, for every batch and head. */
bool is_causal_mask(Rewriter *rw, const Value *mask, Dim queries, Dim keys);

/* A mask under which Attention gives what Softmax(scores + mask) does, also in a row that hides every key. `guarded`
 * says that the NaN of such a row was turned into 0. */
Value *emit_faithful_mask(Rewriter *rw, Value *mask, bool guarded);

#endif
