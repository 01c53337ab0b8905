/* The optimizer, as the phases see it. */
#ifndef ONNXFOLD_PASSES_OPTIMIZE_H
#define ONNXFOLD_PASSES_OPTIMIZE_H

#include "passes/rule.h"

/* The first pass alone, for those who look at the graph before optimizing it. `report` may be NULL. */
void inline_all_functions(Model *model, const Options *options, Report *report);

void optimize(Model *model, const Options *options, Report *report);

#endif
