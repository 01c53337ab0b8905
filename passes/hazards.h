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
/* Whether it is a known integer divisor that holds a zero, for the quirk stored-zero-divisor. */
bool is_zero_divisor(Arena *arena, const Target *target, const Use *use);
/* Whether it is Div(x, Div(y, x)) or the same with Mod, which is how a zero is hidden from a runtime. */
bool is_hidden_divisor(const Node *division);

#endif
