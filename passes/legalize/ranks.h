/* Keeps tensors within the ranks that a target has, by computing on other views of the same elements. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_RANKS_H
#define ONNXFOLD_PASSES_LEGALIZE_RANKS_H

#include "passes/optimizer.h"

/* It may use any operator. The views of too high a rank that it leaves have no readers, unless a node could not be
 * rewritten. Returns the inputs and outputs that were scalars, and now have one axis. */
Names fit_ranks(Optimizer *optimizer, const Target *target);

#endif
