/* Where a change in the last bit of a result could become a large one. Only exact rules may run there. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_SENSITIVITY_H
#define ONNXFOLD_PASSES_ANALYSIS_SENSITIVITY_H

#include "src/ir/ir.h"

/* What a node's results reach, across inner graphs and around loops. */
typedef enum Sensitivity {
    FEEDS_QUANTIZER = 1 << 0,
    FEEDS_ROUNDING = 1 << 1,   /* to a whole number, a length or an index */
    FEEDS_COMPARISON = 1 << 2, /* with a finite number */
    FEEDS_POLE = 1 << 3,       /* a root, a logarithm or a divisor, which tell 0 from nearly 0 */
    SCALES_LENGTH = 1 << 4,    /* it is itself a real made of lengths, which whoever runs the model may round */
} Sensitivity;

/* What the operator itself makes of a small change in this input. */
unsigned own_sensitivity(Arena *arena, const Node *node, int input);
/* Sets each node's `sensitivity`. Returns whether any node lost some. */
bool find_sensitivity(Arena *scratch, const Model *model);

#endif
