/* What onnxfold_optimize does to a model. */
#ifndef ONNXFOLD_PASSES_PHASES_PHASES_H
#define ONNXFOLD_PASSES_PHASES_PHASES_H

#include "src/job/job.h"

void run_phases(Job *job);

#endif
