/* Nodes that stand between a reader and what a runtime must not see it read. Each answers a quirk of
 * src/target/quirks.h. */
#ifndef ONNXFOLD_PASSES_SHIELDS_H
#define ONNXFOLD_PASSES_SHIELDS_H

#include "passes/optimizer.h"

/* The rules would remove them, so this comes after the last. */
void add_shields(Optimizer *optimizer);

/* Call it before any rule. OpenCV does not take a model that meets one of its quirks already, so a shield against that
 * quirk would be wasted, unless the target asks for it. */
void waive_shields(Optimizer *optimizer);

#endif
