/* --dtype: converts a model between float32 and the two types of half precision. */
#ifndef ONNXFOLD_PASSES_PRECISION_PRECISION_H
#define ONNXFOLD_PASSES_PRECISION_PRECISION_H

#include "passes/optimizer.h"
#include "src/job/job.h"

/* Takes every value of this half type to float32. */
void widen_precision(Job *job, Optimizer *optimizer, ElementType half);
/* Takes to this half type every float32 value that can bear it. */
void narrow_precision(Job *job, Optimizer *optimizer, ElementType half);

Shares measure_shares(const Job *job);

#endif
