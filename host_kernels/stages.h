/* The stages of `evaluate`. Private to the evaluator. */
#ifndef ONNXFOLD_HOST_KERNELS_STAGES_H
#define ONNXFOLD_HOST_KERNELS_STAGES_H

#include "host_kernels/evaluator.h"

/* Every family of operators; ends in NULL. */
extern const Operator *const operator_families[];

/* Checks the call against its signature, and gives each output the type that this implies. */
bool validate_call(Call *call);

/* Where not every input is known: passes symbolic values, fills and signs to the outputs. */
void propagate_values(Call *call);

/* As tensor_load, by way of the cache of inputs. */
Tensor *load_input(const Evaluator *evaluator, Arena *arena, const Tensor *input);
/* How the results of a call on constants can be computed by parts; NULL if they cannot, or are too small to gain. */
const Streaming *streaming_of(const Call *call);
/* A deferred tensor for an output of a call that `infer` has passed. */
Tensor *defer_output(Call *call, int index, Ints dims);

/* The call again on other inputs, computed at once if they are known. */
Outcome evaluate_again(const Call *call, const Fact *const *inputs, Call *again);

#endif
