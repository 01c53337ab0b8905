/* The types and shapes of a model's values, found without changing it. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_SURVEY_H
#define ONNXFOLD_PASSES_ANALYSIS_SURVEY_H

#include "src/job/job.h"

/* Maps the name of each result of the main graph to its Fact, inferred from the inputs as they are declared. */
Table survey_values(const Job *job);

#endif
