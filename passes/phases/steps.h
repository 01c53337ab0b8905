/* The phases, each in the file of its name. phases.c lists them. */
#ifndef ONNXFOLD_PASSES_PHASES_STEPS_H
#define ONNXFOLD_PASSES_PHASES_STEPS_H

#include "passes/optimizer.h"
#include "src/job/job.h"

void prepare_phase(Job *job, Optimizer *optimizer);
void batch_phase(Job *job, Optimizer *optimizer);
void raise_phase(Job *job, Optimizer *optimizer);
void widen_phase(Job *job, Optimizer *optimizer);
void simplify_phase(Job *job, Optimizer *optimizer);
void fit_phase(Job *job, Optimizer *optimizer);
void legalize_phase(Job *job, Optimizer *optimizer);
void tidy_phase(Job *job, Optimizer *optimizer);
void retry_phase(Job *job, Optimizer *optimizer);
void narrow_phase(Job *job, Optimizer *optimizer);
void respell_phase(Job *job, Optimizer *optimizer);
void finalize_phase(Job *job, Optimizer *optimizer);
void verify_phase(Job *job, Optimizer *optimizer);

/* What legalize_phase does, for another target. */
void legalize_for(Job *job, Optimizer *optimizer, const Target *target);
/* Of input_quirks.c. It comes after all that removes dead nodes. */
void suit_inputs(Optimizer *optimizer);
/* Fails, naming each obstacle, if the target does not take the model. */
void refuse_obstacles(Job *job, Optimizer *optimizer, const Target *target);

#endif
