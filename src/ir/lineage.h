/* Where each node came from, and what became of it. Edits keep it up to date; only reports read it.
 *
 * A run is a row of steps, numbered from 1. Most are one rewrite each. */
#ifndef ONNXFOLD_IR_LINEAGE_H
#define ONNXFOLD_IR_LINEAGE_H

#include "src/base/text.h"

typedef struct Node Node;
typedef struct Value Value;
typedef struct Model Model;

typedef struct Lineage {
    /* Steps, or 0 for none. A node ends when it loses its last reader, which may be long before it is removed. */
    uint32_t made_in, changed_in, ended_in;
    bool absorbed;      /* its heir does its work, which is otherwise not done at run time any more */
    const Node *origin; /* that it was made for; may be NULL */
    const Node *heir;   /* that gives its result now, or else was the last to read it; may be NULL */
} Lineage;

/* 0 until the first step has begun, as while the model is read. */
uint32_t current_step(const Model *model);
void begin_steps(Model *model);
/* Puts the edits since the last step down to this rule or phase. */
void end_step(Model *model, const char *name);
/* NULL for step 0. */
const char *step_name(const Model *model, uint32_t step);

/* `reader` was the last to read any result of the value's producer. */
void note_last_reader(const Value *value, const Node *reader);
/* The value's readers have been given `with`. */
void note_replacement(const Value *value, const Value *with);

#endif
