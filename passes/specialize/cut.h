/* Cuts the main graph at named values, and keeps others under their names. */
#ifndef ONNXFOLD_PASSES_SPECIALIZE_CUT_H
#define ONNXFOLD_PASSES_SPECIALIZE_CUT_H

#include "src/job/job.h"

void cut_inputs(Job *job);
void cut_outputs(const Job *job);
void keep_values(const Job *job);

#endif
