/* The batch size as the model's inputs have it. */
#ifndef ONNXFOLD_PASSES_SPECIALIZE_BATCH_INPUTS_H
#define ONNXFOLD_PASSES_SPECIALIZE_BATCH_INPUTS_H

#include "src/job/job.h"

/* The first dimension of the first input that has two or more, or else one. Fails unless it is fixed. */
int64_t exported_batch(const Job *job);
/* What --batch asks for. */
Dim wanted_batch(const Job *job);
/* Whether the input's first dimension is that batch. The others are shared by all items. */
bool holds_batch(const Value *input, Dim batch);
void declare_batch(const Job *job, Value *input, Dim batch);

#endif
