/* Runs the model as it was and as it is on the host kernels, and compares their outputs. */
#ifndef ONNXFOLD_CHECK_CHECK_H
#define ONNXFOLD_CHECK_CHECK_H

#include "src/job/job.h"

/* Fails with STATUS_CHECK_FAILED unless the model computes what its source does. */
void check_model(const Job *job);

#endif
