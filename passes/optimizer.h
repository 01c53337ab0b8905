/* The state of one run, and the passes that the driver calls. Private to passes/. */
#ifndef ONNXFOLD_PASSES_OPTIMIZER_H
#define ONNXFOLD_PASSES_OPTIMIZER_H

#include "passes/analysis/interpret.h"
#include "passes/analysis/sensitivity.h"
#include "passes/optimize.h"
#include "src/base/table.h"
#include "src/ir/edit.h"

typedef struct Optimizer {
    Model *model;
    const Options *options;
    Report *report;
    Arena *arena;   /* lasts for the run */
    Arena *scratch; /* lasts for one visit */
    Interpreter interpreter;
    VEC(int) rules[OP_COUNT]; /* the numbers of those in force */
    const Rule *rule_table[MAX_RULES];
    int64_t opset;
    Stage stage;
    int64_t rewrites, rewrite_cap;
    int64_t settled_at;      /* `rewrites`, when a sweep last changed nothing; -1 if facts have changed since */
    bool has_quantizer;      /* rules make none */
    bool updates_statistics; /* some node does */
    bool left_known;         /* this sweep has passed a known node without folding it */
    int64_t constant_bytes_limit;
    int64_t large_facts; /* their size in all */
    Table nodes, constants, crowded_constants, symbolic;
} Optimizer;

/* Whether the pass or rule may make one more change. */
bool may_apply(const Optimizer *optimizer, int rule);
/* The node's label, if anyone listens. It must be taken before the node is changed. */
const char *rewrite_label(const Optimizer *optimizer, const Node *node);
void record_rewrite(Optimizer *optimizer, int rule, const char *label);

/* Sweeps until nothing changes, with the rules of this stage and those before it. */
void run_stage(Optimizer *optimizer, Stage stage);
/* Facts outlive the nodes that they came from, and a second run would not have them. This infers them from the graph
 * as it now is, and sweeps again. */
void settle_afresh(Optimizer *optimizer);
/* Infers the node's outputs, and computes them if its inputs are known. */
void infer_node(Optimizer *optimizer, Node *node);
/* Infers every node that is not known as if nothing were. Clears `settled_at` if that changes anything. */
void infer_afresh(Optimizer *optimizer, const Graph *graph);
/* Removes the node if it is dead, and those that die with it. */
void remove_with_feeders(Optimizer *optimizer, Node *node);
/* Those in force, of the stage `from` and later ones. */
bool try_rules(Optimizer *optimizer, Node *node, Stage from);

void inline_functions(Optimizer *optimizer);
void drop_unused_functions(Optimizer *optimizer);

/* Stores a known node's results if that plainly costs nothing. */
bool fold_if_cheap(Optimizer *optimizer, Node *node);
/* Weighs all known results that are not stored yet, and stores those that the limits allow. Returns whether it newly
 * kept a node, which rules may now simplify. */
bool fold_remaining(Optimizer *optimizer);
/* Whether a known node must stay just as it is, to keep a constant from a reader. */
bool guards_hazard(Optimizer *optimizer, const Node *node);
/* Puts an Identity between a stored zero and a division in an inner graph, which a rewrite may have brought together.
 */
void shield_zero_divisor(Optimizer *optimizer, Node *node);
/* Whether constants may grow by this much in one step. */
bool affords_growth(const Optimizer *optimizer, int64_t bytes);

/* An output that gives way to another value is written as an Identity, which does not take every type. */
bool needs_own_producer(const Optimizer *optimizer, const Value *value);
/* A BatchNormalization in training. */
bool updates_statistics(const Node *node);
/* Replaces an inferred node by an earlier one that computes the same. */
bool merge_node(Optimizer *optimizer, Node *node);
/* A stored constant equal to the tensor, or NULL. */
Value *find_constant(Optimizer *optimizer, const Tensor *tensor);
/* Replaces the constant by an equal one, if there is one, and returns the survivor. */
Value *merge_constant(Optimizer *optimizer, Value *constant);

#endif
