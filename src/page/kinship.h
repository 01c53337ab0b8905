/* Follows lineages to their ends: from a loaded node to one of the result, and back. */
#ifndef ONNXFOLD_PAGE_KINSHIP_H
#define ONNXFOLD_PAGE_KINSHIP_H

#include "src/base/side_table.h"
#include "src/ir/ir.h"

/* What became of a node. */
typedef struct Fate {
    const Node *heir; /* in the result, and itself if it is still there; may be NULL */
    bool absorbed;    /* by that heir */
    uint32_t step;    /* that absorbed it first, or else that did away with its work; 0 if it is still there */
} Fate;

/* `memo` starts empty, and makes the cost of all calls together linear. */
Fate fate_of(SideTable *memo, const Node *node);
/* The loaded node that it is or was made for, or NULL. It takes a memo of its own. */
const Node *ancestor_of(SideTable *memo, const Node *node);

#endif
