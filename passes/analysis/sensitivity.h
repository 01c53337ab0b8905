/* Where a change in the last bit could become a whole step. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_SENSITIVITY_H
#define ONNXFOLD_PASSES_ANALYSIS_SENSITIVITY_H

#include "src/ir/ir.h"

bool is_quantizer(const Node *node);
void mark_quantizer_feeders(const Graph *graph);
/* Whether only exact rules may run on it. Relies on those marks. */
bool is_rounding_sensitive(const Node *node);

#endif
