/* A model's local functions. */
#ifndef ONNXFOLD_PASSES_FUNCTIONS_H
#define ONNXFOLD_PASSES_FUNCTIONS_H

#include "passes/journal.h"

/* Inlines their calls, under a budget. */
void inline_functions(Journal *journal);
/* The same outside a run of the optimizer, for those who look at the graph before it. `report` may be NULL. */
void inline_all_functions(Model *model, const Options *options, Report *report);
void drop_unused_functions(const Journal *journal);

#endif
