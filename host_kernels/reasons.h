/* The reasons for declining that other code tells apart. A reason begins with one of these, and may add details. */
#ifndef ONNXFOLD_HOST_KERNELS_REASONS_H
#define ONNXFOLD_HOST_KERNELS_REASONS_H

#include <stdbool.h>
#include <string.h>

#define REASON_DISPUTED "the specification and ONNX Runtime disagree"
#define REASON_NO_KERNEL "there is no kernel"
#define REASON_RESULT_BUDGET "it is over the budget for one result"
#define REASON_WORK_BUDGET "it is over the budget for work"

static inline bool reason_is(const char *reason, const char *kind)
{
    return strncmp(reason, kind, strlen(kind)) == 0;
}

#endif
