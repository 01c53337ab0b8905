/* A lowering writes one operator in terms of others. An operator may have several: the one that needs the fewest nodes
 * for the target is used. To add one, put a row into the lower_*.c file of its family. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_LOWERING_H
#define ONNXFOLD_PASSES_LEGALIZE_LOWERING_H

#include "passes/legalize/formula.h"

typedef enum LoweringFlag {
    REALS_ONLY = 1,
    INTEGERS_ONLY = 2,
    IN_FLOAT = 4, /* half-precision inputs are cast to float, since the steps in between could overflow or cancel */
} LoweringFlag;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads best in this order. */
typedef struct Lowering {
    OpKind kind;
    /* It sees the node in its operator's newest version. The last expression is the first output; the others are
     * assigned under the specification's names. Each is cast to the output's type. */
    const char *formula;
    unsigned flags;
    /* For what a formula cannot say. It runs first, and binds names or fills the results. */
    bool (*prepare)(Form *form);
    int until; /* if not 0, it is for the versions up to this opset instead, and sees them as they are */
} Lowering;

/* The operator's lowerings by number; NULL past the last. */
const Lowering *lowering_of(OpKind kind, int index);
/* Fills the form's results. */
bool lower(Form *form, const Lowering *lowering);

/* For a `prepare`: runs a formula for its assignments, and gives up if it fails. */
bool run_steps(Form *form, const char *formula);

#endif
