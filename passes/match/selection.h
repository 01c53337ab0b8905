/* Finds the slices that the indices of a ScatterND, GatherND or ScatterElements spell out. */
#ifndef ONNXFOLD_PASSES_MATCH_SELECTION_H
#define ONNXFOLD_PASSES_MATCH_SELECTION_H

#include "passes/rewriter.h"

/* The positions that are taken of one axis. */
typedef struct Selection {
    Dim start, length;
    const int64_t *list; /* NULL if they run on from `start` by ones */
} Selection;

bool selects_all(Selection selection, Dim length);
/* One for each axis that the indices address, if they name every combination of these once, in row-major order. */
bool selections_of(Rewriter *rw, const Node *node, Selection **selections, int *count);

#endif
