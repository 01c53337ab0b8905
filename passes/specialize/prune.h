/* Removes what a cut has left behind. */
#ifndef ONNXFOLD_PASSES_SPECIALIZE_PRUNE_H
#define ONNXFOLD_PASSES_SPECIALIZE_PRUNE_H

#include "src/job/job.h"

/* A value that the file annotates goes too, with its annotation, unless the outputs need it or it is `kept`. */
void prune(const Job *job, const Table *kept);

#endif
