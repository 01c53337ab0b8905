/* Relu and Clip, as the bounds that they keep a number within. */
#ifndef ONNXFOLD_PASSES_RULES_CLIPS_H
#define ONNXFOLD_PASSES_RULES_CLIPS_H

#include "passes/rewriter.h"

typedef struct Bounds {
    double low, high;
} Bounds;

/* False for any other node, and where the bounds are not known or cross. */
bool clip_bounds(Rewriter *rw, const Node *node, Bounds *bounds);

#endif
