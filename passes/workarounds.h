/* Other spellings for nodes that a runtime would get wrong, once the simpler graph lets it see more. Each answers a
 * quirk of src/target/quirks.h. They are not rules: they apply at every level, and cannot be skipped. */
#ifndef ONNXFOLD_PASSES_WORKAROUNDS_H
#define ONNXFOLD_PASSES_WORKAROUNDS_H

#include "passes/optimizer.h"

/* Respells a node whose length ONNX's inference and ONNX Runtime's kernel would disagree on. It must be inferred. */
void settle_disputed_length(Optimizer *optimizer, Node *node);

#endif
