/* Finds a pixel unshuffle: the phases of an image, side by side along the channels. */
#ifndef ONNXFOLD_PASSES_MATCH_PHASES_H
#define ONNXFOLD_PASSES_MATCH_PHASES_H

#include "passes/rewriter.h"

/* Every `step`-th element of two axes, from a first row and column. */
typedef struct Phase {
    int row, column;
} Phase;

typedef struct Phases {
    Value *image;
    int axes[2]; /* of the rows and the columns, in ascending order */
    int steps[2];
    Phase *parts; /* one for each input of the Concat, and so each phase once */
} Phases;

/* Concat(x[::2, ::2], x[1::2, ::2], ...), along a third axis. The parts must be of one shape, so the steps divide the
 * lengths. */
bool phases_of(Rewriter *rw, const Node *concat, Phases *phases);

#endif
