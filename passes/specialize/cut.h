/* Cuts the main graph at named values, and keeps others under their names. */
#ifndef ONNXFOLD_PASSES_SPECIALIZE_CUT_H
#define ONNXFOLD_PASSES_SPECIALIZE_CUT_H

#include "src/job/job.h"

void cut_inputs(Job *job);
void cut_outputs(const Job *job);
/* Returns them by name. */
Table keep_values(const Job *job);
/* Of the new inputs and outputs, once inference has done what it can. */
void warn_of_unknown_ranks(const Job *job);

#endif
