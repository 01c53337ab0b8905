/* Valid nodes that a runtime refuses or computes wrongly, though it has their operator. These tests err on the side of
 * suspicion, so such a node is respelled if it can be, and otherwise only warned of. */
#ifndef ONNXFOLD_TARGET_MISREADINGS_H
#define ONNXFOLD_TARGET_MISREADINGS_H

#include "src/target/target.h"

#define NO_QUIRK QUIRK_COUNT

/* Whether the target has any quirk of this kind. */
bool may_misread(const Target *target);
/* The first of the target's quirks that the node meets, or NO_QUIRK. */
Quirk misreading_of(const Target *target, const Node *node);

#endif
