/* Makes every node one that the target takes: see search.h for how. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_LEGALIZE_H
#define ONNXFOLD_PASSES_LEGALIZE_LEGALIZE_H

#include "passes/optimizer.h"
#include "src/target/obstacle.h"

/* Whether anything is asked of the model's nodes at all. */
bool asks_for_conversion(const Target *target);

/* Takes the model to this opset, and as many of its nodes as possible to what the target takes there. */
void legalize(Optimizer *optimizer, const Target *target, int64_t opset);

/* The nodes that the target does not take, by operator and cause. */
Obstacles find_obstacles(Optimizer *optimizer, Arena *arena, const Target *target);

#endif
