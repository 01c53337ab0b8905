/* One operator of a recipe. Private to deferred.c and streaming.c. */
#ifndef ONNXFOLD_HOST_KERNELS_STEP_H
#define ONNXFOLD_HOST_KERNELS_STEP_H

#include "host_kernels/stages.h"

typedef struct Step {
    Deferred deferred;
    const Evaluator *evaluator;
    const Signature *signature;
    const Operator *op;
    Attributes attributes;
    int output_count, output;
} Step;

/* Runs its kernel on these inputs, in place of its own. */
Tensor *run_step(Arena *arena, const Step *step, Tensor *const *inputs);
/* The call that `infer` makes of it. */
Call infer_step(Arena *arena, const Step *step);

#endif
