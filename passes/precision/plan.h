/* Which values change from one real type to another.
 *
 * The plan decides by units. A unit is whatever must have one type: a node with its results, a value that a loop
 * carries, a sequence with all that touches it, an input or an output. Every unit converts unless it is kept. */
#ifndef ONNXFOLD_PASSES_PRECISION_PLAN_H
#define ONNXFOLD_PASSES_PRECISION_PLAN_H

#include "src/target/target.h"

typedef struct Unit Unit;
struct Unit {
    Unit *parent;    /* NULL for the one that stands for all that are tied to it */
    const char *why; /* it is kept; NULL if it converts */
};

typedef struct Plan {
    Arena *arena;
    Model *model;
    const Target *target;
    ElementType from, to;
    VEC(Node *) nodes; /* of all graphs, in the order in which they run: an owner's graphs and their sinks, then it */
    Unit *units;       /* of values, nodes and the model's outputs; the last is for what has no choice */
    size_t unit_count, first_node_unit, first_output_unit;
} Plan;

/* Keeps only what the signatures and the target leave no choice about. */
Plan *plan_new(Arena *arena, Model *model, const Target *target, ElementType from, ElementType to);

/* Whether it is a tensor of the type that is converted, or holds such tensors. */
bool is_planned(const Plan *plan, const Value *value);
/* NULL for one that is not planned, and for a constant, which each reader gets in its own type. */
Unit *unit_of_value(const Plan *plan, const Value *value);
/* The unit in whose type the value is read. NULL if it is not planned, or if the reader takes either type. */
Unit *unit_of_use(const Plan *plan, const Use *use);
/* NULL if it has no planned operand or result of its own, as a sink or a Loop. */
Unit *unit_of_node(const Plan *plan, const Node *node);

/* The first reason stands. Both accept NULL. */
void keep(Unit *unit, const char *why);
bool converts(const Unit *unit);

/* The values that stand for this operand of an owner or an inner sink, in its graphs or outside. Returns how many. */
int destinations_of(const Use *use, Value *destinations[2]);
/* The attribute that sets the type of the node's results; NULL if they follow its operands. */
const char *type_attribute_of(const Node *node);

/* A node that multiplies matrices, which is where half precision pays. */
bool is_product(const Node *node);

#endif
