/* Pins shapes and inputs, and cuts the graph. */
#ifndef ONNXFOLD_PASSES_SPECIALIZE_SPECIALIZE_H
#define ONNXFOLD_PASSES_SPECIALIZE_SPECIALIZE_H

#include "src/job/job.h"

void specialize(Job *job);
/* After optimizing: drops unread inputs if that was asked for, and fails if a cut left an unlisted one in use. */
void settle_inputs(const Job *job);

#endif
