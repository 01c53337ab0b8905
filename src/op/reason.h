/* Why a node was not computed, or its result not stored. */
#ifndef ONNXFOLD_OP_REASON_H
#define ONNXFOLD_OP_REASON_H

#include <stddef.h>

typedef enum ReasonKind {
    REASON_NONE,
    REASON_OTHER, /* only its text tells more */
    REASON_DISPUTED,
    REASON_NO_KERNEL,
    REASON_RESULT_BUDGET,
    REASON_WORK_BUDGET,
    REASON_SIZE_THRESHOLD,
    REASON_LARGE_TENSOR,
    REASON_WIDENS,
    REASON_GROWS,
    REASON_QUANTIZED,
    REASON_FOLDING_OFF,
    REASON_CARRIES_NAME,
} ReasonKind;

/* Code decides by the kind. The text is for people, and may add details to the kind's own. */
typedef struct Reason {
    ReasonKind kind;
    const char *text;
} Reason;

#define NO_REASON ((Reason){REASON_NONE, NULL})

Reason reason_of_kind(ReasonKind kind);
/* NO_REASON for NULL. */
Reason reason_of_text(const char *text);

#endif
