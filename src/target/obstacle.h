/* Nodes of one operator that a target does not take, for one cause. */
#ifndef ONNXFOLD_TARGET_OBSTACLE_H
#define ONNXFOLD_TARGET_OBSTACLE_H

#include "src/ir/ir.h"

enum { MAX_OBSTACLES = 100 };

typedef struct Obstacle {
    const Node *node; /* the first of `nodes` */
    const char *why;
    VEC(const Node *) nodes;
    int64_t lowest_opset; /* above the target's, at which they would all be taken; 0 if there is none */
} Obstacle;

typedef VEC(Obstacle) Obstacles;

#endif
