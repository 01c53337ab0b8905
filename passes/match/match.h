/* Shapes of graph that several families of rules look for. */
#ifndef ONNXFOLD_PASSES_MATCH_MATCH_H
#define ONNXFOLD_PASSES_MATCH_MATCH_H

#include "host_kernels/ops/slice.h"
#include "passes/rewriter.h"

/* Rules leave alone a node with more inputs or outputs than this, or a value with more readers, where trying each
 * against the others would be slow. */
enum { MAX_SIBLINGS = 32 };

/* For a node with numpy's broadcasting: the operand beside `one`, if that is an operand. */
Value *other_operand(const Node *node, const Value *one);
/* `value` is x op c, or c op x where op commutes, for a constant c. Returns x. */
Value *beside_constant(const Node *node, Value **constant);
/* The same where all of c is this number, and the node has no other reader. */
Value *beside_number(Rewriter *rw, const Value *value, OpKind kind, double number);

/* `value` is x * c or x / c, for one positive number c, and has no other reader. Gives x, and multiplies `scale`. */
Value *beside_scale(Rewriter *rw, const Value *value, double *scale);

/* The least magnitude other than 0 in a short constant. For a long one, where some are tiny by chance, the largest. */
double least_magnitude(Rewriter *rw, const Value *constant);
/* A constant that a sum of reals may meet earlier or later than it did. Adding a large number and taking it away again
 * is how people round. */
bool is_modest_addend(Rewriter *rw, const Value *constant);
/* Whether `second` still counts in first + second, as it does in (x + first) + second where x cancels the first. */
bool survives_in_sum(Rewriter *rw, const Value *first, const Value *second);
/* Whether (x + first) + second may be x + (first + second). */
bool addends_may_gather(Rewriter *rw, const Value *first, const Value *second);
/* A product of constants that has neither overflowed nor come near underflow, as x times each in turn need not. */
bool is_in_range(Rewriter *rw, const Value *product);
/* Whether no element of their product underflows, which the product itself would show only as a 0. */
bool factors_may_gather(Rewriter *rw, const Value *first, const Value *second);

/* The order of a Transpose, or of any other node none. */
bool transpose_order(Rewriter *rw, const Node *node, Ints *order);
/* Whether a Transpose by this order would leave the elements as they lie. */
bool moves_only_ones(const Fact *fact, Ints order);
Ints inverse_order(Arena *arena, Ints order);
/* list[order[0]], list[order[1]], ... */
Ints permute_ints(Arena *arena, Ints list, Ints order);
Dims permute_dims(Arena *arena, Dims list, Ints order);

/* The `axis` attribute, counted from the front of input 0. */
bool axis_of(const Node *node, int64_t fallback, int *axis);
/* ReduceSum and its kin, without ArgMax and ArgMin. */
bool is_reduction(const Node *node);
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
