/* For the check of --batch: the original runs on a few items at a time, and its outputs are put together. */
#ifndef ONNXFOLD_CHECK_ITEMS_H
#define ONNXFOLD_CHECK_ITEMS_H

#include "src/job/job.h"

/* Items [first, first + count) of an input, starting over where it has no more. */
Fact take_items(Arena *arena, const Fact *input, int64_t first, int64_t count);
/* The first `count` items of the parts, each of which has `each`. */
Fact join_items(Arena *arena, const Fact *parts, OutputItems where, int64_t each, int64_t count);

#endif
