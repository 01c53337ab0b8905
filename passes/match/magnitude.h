/* Bounds the elements of a value by the few nodes that compute it. */
#ifndef ONNXFOLD_PASSES_MATCH_MAGNITUDE_H
#define ONNXFOLD_PASSES_MATCH_MAGNITUDE_H

#include "passes/rewriter.h"

typedef struct Magnitude {
    double finite; /* no finite element is larger */
    bool infinite; /* an element may be */
} Magnitude;

Magnitude magnitude_of(Rewriter *rw, const Value *value);

#endif
