/* The steps of a conversion, each in the file that is named. precision.c takes them in order. */
#ifndef ONNXFOLD_PASSES_PRECISION_STEPS_H
#define ONNXFOLD_PASSES_PRECISION_STEPS_H

#include "passes/optimizer.h"
#include "passes/precision/plan.h"
#include "src/job/job.h"

/* exactness.c: keeps what needs more digits than half precision has. */
void keep_for_exactness(Plan *plan);
/* ranges.c: keeps what may leave its range, as far as the graph and its constants tell. */
void keep_for_range(Plan *plan);
/* samples.c: keeps what the samples show to need it. */
void keep_for_samples(Plan *plan, const Job *job);

/* regions.c: moves the edges so that no Cast is spent on nothing. */
void smooth_regions(Plan *plan);
/* regions.c: what stays, and why, for the report. */
KeptRegions list_kept_regions(const Plan *plan);

/* retype.c: carries the plan out. */
void retype(Optimizer *optimizer, const Plan *plan);

#endif
