/* Groups of nodes that a rule replaces as one. */
#ifndef ONNXFOLD_PASSES_MATCH_REGION_H
#define ONNXFOLD_PASSES_MATCH_REGION_H

#include "passes/rewriter.h"

enum { MAX_REGION = 32 };

/* Nodes that serve only the first of them: every use of any other's outputs is by a member. From last to first. */
typedef struct Region {
    Node *nodes[MAX_REGION];
    int count;
} Region;

/* -1 if it is not a member. */
int region_index(const Region *region, const Node *node);
/* Adds the latest node that can join and that `admits` accepts. False if there is none. */
bool region_grow(Region *region, bool (*admits)(const Node *node));
/* Whether only members read it. */
bool region_owns(const Region *region, const Value *value);

#endif
