/* The closure problem: of items that gain or cost, and that require one another, choose those that gain most. */
#ifndef ONNXFOLD_BASE_CLOSURE_H
#define ONNXFOLD_BASE_CLOSURE_H

#include "src/base/arena.h"

typedef struct ClosureItem ClosureItem;

/* `(Closure){arena}` is an empty one. */
typedef struct Closure {
    Arena *arena;
    VEC(ClosureItem *) items;
    size_t searches;
} Closure;

/* A negative gain is a cost. The sum of all magnitudes must fit. */
ClosureItem *closure_add(Closure *closure, int64_t gain);
void closure_require(Closure *closure, ClosureItem *item, ClosureItem *required);
/* Makes the smallest of the best choices, and returns its gain. */
int64_t closure_solve(Closure *closure);
bool is_chosen(const ClosureItem *item);

#endif
