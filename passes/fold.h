/* The fold policy: which known results are worth storing in the file. */
#ifndef ONNXFOLD_PASSES_FOLD_H
#define ONNXFOLD_PASSES_FOLD_H

#include "passes/merge.h"

typedef struct Folder {
    Journal *journal;
    Merger *merger;
    Arena *scratch;
    int64_t constant_bytes_limit;
} Folder;

/* Stores a known node's results if that plainly costs nothing. */
bool fold_if_cheap(Folder *folder, Node *node);
/* Weighs all known results that are not stored yet, and stores those that the limits allow. Returns whether it newly
 * left a node unfolded, which rules may now simplify. */
bool fold_remaining(Folder *folder);
/* Whether constants may grow by this much in one step. */
bool affords_growth(const Folder *folder, int64_t bytes);

#endif
