/* Tells the user of an optimized model why nodes stayed and dimensions are open, and which flag would help. */
#ifndef ONNXFOLD_REPORT_EXPLAIN_H
#define ONNXFOLD_REPORT_EXPLAIN_H

#include "passes/analysis/causes.h"
#include "src/base/text.h"
#include "src/job/options.h"

/* Of the nodes that answer to the subjects; with none, of all that do not simply compute on run-time data. */
void explain_nodes(Text *text, const Model *model, const Options *options, Names subjects);
/* Returns the number of values whose shape is open. */
int64_t explain_open_shapes(Text *text, const Model *model, const Options *options);

/* The flags that would remove the causes that have a count, each after a space. */
const char *remedy_for_causes(Arena *arena, const Causes *causes, const int64_t *counts);
/* The input that decides an If, if one alone does and it is small enough to be typed. */
const Value *deciding_input(const Causes *causes, const Node *node);

#endif
