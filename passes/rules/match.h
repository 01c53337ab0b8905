/* Shapes of graph that several families of rules look for. */
#ifndef ONNXFOLD_PASSES_RULES_MATCH_H
#define ONNXFOLD_PASSES_RULES_MATCH_H

#include "host_kernels/ops/slice.h"
#include "passes/rewriter.h"

enum { MAX_REGION = 32, MAX_FACTORS = 4 };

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

/* coefficient * factors[0] * ..., from a tree of Mul, and of Div by a number, that nothing else reads. */
typedef struct Product {
    double coefficient;
    Value *factors[MAX_FACTORS];
    int count;
} Product;

bool product_of(Rewriter *rw, Value *value, Product *product);
/* Takes one such factor out, if it is there. */
bool product_remove(Product *product, const Value *factor);
/* Equal, as far as exporters write the digits of a constant of this type. */
bool is_about(double number, double wanted, ElementType type);

/* For a node with numpy's broadcasting: the operand beside `one`, if that is an operand. */
Value *other_operand(const Node *node, const Value *one);
/* `value` is x op c, or c op x where op commutes, for a constant c. Returns x. */
Value *beside_constant(const Node *node, Value **constant);
/* The same where all of c is this number, and the node has no other reader. */
Value *beside_number(Rewriter *rw, const Value *value, OpKind kind, double number);

/* The order of a Transpose, or of any other node none. */
bool transpose_order(Rewriter *rw, const Node *node, Ints *order);
Ints inverse_order(Arena *arena, Ints order);
/* list[order[0]], list[order[1]], ... */
Ints permute_ints(Arena *arena, Ints list, Ints order);
Dims permute_dims(Arena *arena, Dims list, Ints order);

/* The `axis` attribute, counted from the front of input 0. */
bool axis_of(const Node *node, int64_t fallback, int *axis);
/* The axes that a reduction folds, counted from the front. */
bool reduced_axes(Rewriter *rw, const Node *node, Ints *axes);
bool ranges_of(Rewriter *rw, const Node *slice, SliceRange **ranges);
#define VIEWS ON(OP_RESHAPE, OP_FLATTEN, OP_SQUEEZE, OP_UNSQUEEZE)
bool is_view(const Node *node);
bool is_transpose(const Node *node);
/* Elementwise, and free to work in any layout. */
bool is_pointwise(const Node *node);

/* Proved to broadcast to exactly that shape. */
bool broadcasts_to(const Fact *from, const Fact *to);
/* Dimensions [from, to). */
Dims dims_between(const Fact *fact, int from, int to);

#endif
