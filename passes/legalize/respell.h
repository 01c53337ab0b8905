/* Other spellings of what a runtime would misread: see src/target/misreadings.h. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_RESPELL_H
#define ONNXFOLD_PASSES_LEGALIZE_RESPELL_H

#include "passes/legalize/lowering.h"

/* For the quirk that the node meets. NULL if it meets none, or if its operator's lowerings are all there is. */
const Lowering *respelling_of(const Target *target, const Node *node);

#endif
