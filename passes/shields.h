/* Nodes that stand between a reader and what a runtime must not see it read. Each answers a quirk of
 * src/target/quirks.h. */
#ifndef ONNXFOLD_PASSES_SHIELDS_H
#define ONNXFOLD_PASSES_SHIELDS_H

#include "passes/optimizer.h"

/* The rules would remove them, so this comes after the last. */
void add_shields(Optimizer *optimizer);

#endif
