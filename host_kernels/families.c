#include "host_kernels/stages.h"

/* clang-format off */
#define FAMILIES(X) \
    X(constant_operators) \
    X(view_operators) \
    /* end */
/* clang-format on */

#define DECLARE(family) extern const Operator family[];
#define LIST(family) family,

FAMILIES(DECLARE)

const Operator *const operator_families[] = {FAMILIES(LIST) NULL};
