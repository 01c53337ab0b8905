/* Sweeps the graph until nothing changes. It knows no operator: rules do. */
#ifndef ONNXFOLD_PASSES_DRIVER_H
#define ONNXFOLD_PASSES_DRIVER_H

#include "passes/optimizer.h"

/* Each phase has its own, and so its own rules. */
typedef struct Driver Driver;

/* It starts with no rules: it removes what is dead, infers, folds and merges. */
Driver *driver_new(Optimizer *optimizer, Level level);
/* Adds the stage's rules to those in force, and settles. */
void run_stage(Driver *driver, Stage stage);
/* Sweeps until nothing changes. */
void settle(Driver *driver);
/* Facts outlive the nodes that they came from, and a second run would not have them. This infers them from the graph
 * as it now is, and settles again. */
void settle_afresh(Driver *driver);

#endif
