/* Constants that a runtime must not see. It checks at load what it can, even in a branch that never runs. */
#ifndef ONNXFOLD_PASSES_HAZARDS_H
#define ONNXFOLD_PASSES_HAZARDS_H

#include "passes/infer.h"

/* Why the known value must not be stored; NULL if it may be. */
const char *hazard_of(Arena *arena, const Target *target, const Value *value);
/* Whether a known node must stay just as it is, to keep a constant from a reader. */
bool guards_hazard(Arena *arena, const Target *target, const Node *node);
/* Whether a node in an inner graph takes one of the outputs as an argument, and so may turn out to be a hazard. */
bool gives_inner_argument(const Node *node);
/* Puts an Identity between a stored zero and a division in an inner graph, which a rewrite may have brought together.
 */
void shield_zero_divisor(Inferrer *inferrer, const Target *target, Node *node);

#endif
