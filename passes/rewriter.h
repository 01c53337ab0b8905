/* What a rule's author works with: matching, building, and committing.
 *
 * A rule is called on an inferred node, whose inputs and attributes fit its operator, though a rank or type may be
 * unknown. It matches, emits nodes, and commits with rewrite_to. Emitted nodes go before the node and are inferred at
 * once; those with constant inputs are folded afterwards, by the host kernels. Every `emit` gives NULL if an operand is
 * NULL, or if the opset, the types or the target do not allow the node, and committing NULL fails; so rules have no
 * error paths. What a rule emits and does not commit is removed. */
#ifndef ONNXFOLD_PASSES_REWRITER_H
#define ONNXFOLD_PASSES_REWRITER_H

#include "host_kernels/operator.h"
#include "passes/analysis/sensitivity.h"
#include "passes/rule.h"

typedef struct Optimizer Optimizer;

struct Rewriter {
    Optimizer *optimizer;
    Model *model;
    const Target *target;
    Arena *arena; /* scratch */
    int64_t opset;
    Level level;
    Node *before; /* where nodes are emitted; a rule may move it, as long as operands still come first */
    const Node *origin;
    VEC(Node *) emitted;
    VEC(Node *) bypassed; /* whose outputs have lost readers */
};

/* For whoever calls a rule. The second removes what was emitted and not committed, and returns `changed`. */
Rewriter rewriter_at(Optimizer *optimizer, Node *node);
bool end_rewrite(Rewriter *rw, Node *node, bool changed);
/* For a pass whose nodes are made legal afterwards. */
Rewriter rewriter_for_any_target(Optimizer *optimizer, Node *node);

/* ---- Matching. Each accepts NULL, and gives NULL or false where there is no match. ---- */

/* The inferred node of this kind that has the value as its first output. OP_UNKNOWN matches any kind. */
Node *producer_of(const Value *value, OpKind kind);
/* The inferred node in the value's own graph that is its only use. */
Node *sole_reader(const Value *value);
/* producer_of, if that has a sole_reader: the node goes when its reader does. */
Node *sole_producer(const Value *value, OpKind kind);

/* A stored constant, a changed copy of which may be stored: it takes the old one's place, or there is room for both. */
bool can_remake(const Rewriter *rw, const Value *value);
/* Whether constants may grow by this much. */
bool affords(const Rewriter *rw, int64_t bytes);
/* A constant of at most a few thousand elements. */
bool known_ints(Rewriter *rw, const Value *value, Ints *ints);
/* The one number that all its elements are known to be. */
bool known_fill(Rewriter *rw, const Value *value, double *number);
bool is_filled_with(Rewriter *rw, const Value *value, double number);
/* The largest magnitude in a constant; infinity if it holds a NaN, or is not known. */
double largest_magnitude(Rewriter *rw, const Value *value);
/* Whether an input comes from a DequantizeLinear: such a node stays as it is, for the quirk quantized-patterns. */
bool reads_dequantized(const Node *node);
bool same_shape(const Value *a, const Value *b);

/* The node as its operator's `infer` sees it, for the helpers of operator.h such as ints_argument. */
Call *call_of(Rewriter *rw, const Node *node);

/* ---- Building ---- */

/* Stands for an omitted input. */
extern const Value omitted_input;
#define OMITTED ((Value *)&omitted_input)

/* Whether the opset and the target have the operator as a standard one, for this type as its first input. */
bool has_operator(const Rewriter *rw, OpKind kind, ElementType type);
/* The same for one that many runtimes lack at any opset. Only naming an opset asks for it. */
bool wants_operator(const Rewriter *rw, OpKind kind, ElementType type);

Node *emit_node(Rewriter *rw, OpKind kind, Attributes attributes, int input_count, Value *const *inputs,
                int output_count);
/* Of any version, whatever the target has. The node may be invalid. */
Node *emit_version(Rewriter *rw, const Signature *signature, Attributes attributes, int input_count,
                   Value *const *inputs, int output_count);
Value *emit(Rewriter *rw, OpKind kind, Attributes attributes, int input_count, Value *const *inputs);
#define EMIT(rw, kind, attributes, ...) \
    emit(rw, kind, attributes, COUNT_OF(((Value *[]){__VA_ARGS__})), (Value *[]){__VA_ARGS__})
/* How many of the nodes emitted so far will run. */
int count_emitted(const Rewriter *rw);
/* The value, or NULL if runtimes lack a kernel for its node. For an operator that the original did not have. */
Value *if_runnable(const Rewriter *rw, Value *value);
/* The node's inputs, with OMITTED for those that are, in an array of the caller's own. */
Value **inputs_of(Rewriter *rw, const Node *node);

Value *emit_constant(Rewriter *rw, const Tensor *tensor);
/* A list of int64. */
Value *emit_ints(Rewriter *rw, Ints ints);
Value *emit_scalar(Rewriter *rw, ElementType type, double number);
/* The trip's number or condition for this input of a Loop's body, in the rank that the body gives it. */
Value *emit_loop_counter(Rewriter *rw, const Value *input, ElementType type, int64_t number);

/* Each in the form that the model's opset wants. */
Value *emit_reshape(Rewriter *rw, Value *data, Ints target);
Value *emit_squeeze(Rewriter *rw, Value *data, Ints axes);
Value *emit_unsqueeze(Rewriter *rw, Value *data, Ints axes);
Value *emit_cast(Rewriter *rw, Value *data, ElementType type);
/* `data` itself if no axis moves. */
Value *emit_transpose(Rewriter *rw, Value *data, Ints order);
Value *emit_reduction(Rewriter *rw, OpKind kind, Value *data, Ints axes, bool keepdims);
Node *emit_split(Rewriter *rw, Value *data, int axis, Ints sizes);

/* These three are in match/view_forms.c and match/dim_lists.c. */

/* One node with constant arguments that gives `data` this shape; `data` itself if it has it. */
Value *emit_view(Rewriter *rw, Value *data, Dims shape);
/* The same, or else a Reshape to a list from emit_dims. */
Value *emit_any_view(Rewriter *rw, Value *data, Dims shape);
/* A list of int64 with these elements, made of constants, inputs' shapes and what the graph has computed by now. */
Value *emit_dims(Rewriter *rw, Dims dims);

/* ---- Committing. Each returns whether it did. ---- */

typedef struct Replacement {
    Value *value, *with;
} Replacement;

typedef VEC(Replacement) Replacements;

/* Every reader of `value` reads `with` instead, which must equal it on every valid run and come before them. */
bool rewrite_value(Rewriter *rw, Value *value, Value *with);
/* The same for each pair. */
bool rewrite_values(Rewriter *rw, Replacements replacements);
/* The same for the node's first output. */
bool rewrite_to(Rewriter *rw, Node *node, Value *with);
/* If that changes what the node computes, the rule must make up for it in all its readers, and call value_forget. */
bool rewrite_input(Node *node, int index, Value *with);

#endif
