/* Tensors of indices that count along their axes, as Range and broadcasting make them. */
#ifndef ONNXFOLD_PASSES_MATCH_AFFINE_H
#define ONNXFOLD_PASSES_MATCH_AFFINE_H

#include "passes/rewriter.h"

/* The element at (i, j, ...) is offset + steps[0] * i + steps[1] * j + ... An axis of length 1 has the step 0. */
typedef struct Affine {
    Dim offset;
    Dim *steps;
} Affine;

/* For an int64 tensor of known rank. */
bool affine_of(Rewriter *rw, const Value *value, Affine *affine);

#endif
