/* An adapter is the step between one version of an operator and the one before it.
 *
 * Every step drops an attribute that the other version lacks if it has its default value, writes out one whose default
 * changes, and fails on anything else that has no place. Element types are looked at after the last step. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_ADAPTER_H
#define ONNXFOLD_PASSES_LEGALIZE_ADAPTER_H

#include "passes/legalize/form.h"

typedef struct Adapter {
    int since;             /* of the newer version */
    const char *operators; /* separated by spaces */
    /* Formulas, both in terms of the newer version. Assigning to an input or attribute changes it. */
    const char *down, *up;
    const char *moved;               /* the attributes that became inputs, in the order of those */
    bool (*before_down)(Form *form); /* for what a formula cannot say */
} Adapter;

/* By signature; NULL where no step leads up to it. */
const Adapter *const *index_adapters(Arena *arena);
/* Takes the form to that version of its operator. */
bool adapt(Form *form, const Signature *wanted);
bool takes_types(Form *form);

#endif
