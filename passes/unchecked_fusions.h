/* The quirk unchecked-fusions. OpenCV matches a pattern by its operators alone, and takes each constant from a fixed
 * place. An Identity inside the pattern keeps it from matching. */
#ifndef ONNXFOLD_PASSES_UNCHECKED_FUSIONS_H
#define ONNXFOLD_PASSES_UNCHECKED_FUSIONS_H

#include "src/ir/ir.h"

/* A bit for each pattern that ends in this node, and that OpenCV would get wrong. The graph need not be inferred. */
unsigned harmful_patterns(const Node *node);
/* The input that needs an Identity for a pattern that is not waived, or -1. */
int input_fused_wrongly(const Node *node, unsigned waived);

#endif
