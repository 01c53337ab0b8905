/* The pipeline: what it can be told, and what it reports. */
#ifndef ONNXFOLD_PASSES_OPTIMIZE_H
#define ONNXFOLD_PASSES_OPTIMIZE_H

#include "passes/interpret.h"

typedef enum Level {
    LEVEL_EXACT, /* nothing that reorders or re-rounds run-time arithmetic */
    LEVEL_DEFAULT,
    LEVEL_AGGRESSIVE, /* restructures too */
} Level;

/* A stage runs its rules with those of all earlier ones, until nothing changes. */
typedef enum Stage {
    STAGE_CLEAN,       /* folding, and rules that only remove */
    STAGE_FUSE,        /* rules that need to see every reader and every shape */
    STAGE_RESTRUCTURE, /* rules whose results would hide the patterns of earlier ones */
    STAGE_FINISH,
    STAGE_COUNT,
} Stage;

typedef struct Rewriter Rewriter;

/* A family is an array of rules that ends in `{0}`. */
typedef struct Rule {
    const char *name; /* stable: users skip rules by it */
    Level level;
    Stage stage;
    const OpKind *kinds; /* that it starts from; NULL for all */
    /* True if it changed the graph, which must lower a measure that no other rule raises. NULL for a built-in pass. */
    bool (*apply)(Rewriter *rw, Node *node);
    const char *summary;
} Rule;

#define ON(...) ((const OpKind[]){__VA_ARGS__, OP_UNKNOWN})

/* The first rules by number are the passes built into the driver. */
typedef enum Pass {
    PASS_INLINE_FUNCTIONS,
    PASS_INLINE_BRANCH,
    PASS_FOLD,
    PASS_DEAD_CODE,
    PASS_MERGE_NODES,
    PASS_MERGE_CONSTANTS,
} Pass;

enum { MAX_RULES = 192 };

/* NULL past the last. */
const Rule *rule_at(int number);
/* -1 if there is none. */
int rule_named(const char *name);

/* All zero but for `level` is the default. */
typedef struct Options {
    Level level;
    bool skipped[MAX_RULES];
    bool fold_all;             /* no limit on growth; quantized weights and disputed results fold too */
    bool ignore_shapes;        /* fold nothing from inferred shapes */
    bool mutable_initializers; /* one that is listed as an input stays overridable */
    bool opaque_initializers;  /* none is a constant */
    bool distinct_dims;        /* equal names do not mean equal sizes */
    bool verify;               /* run the verifier after every rewrite */
    int64_t largest_result;    /* bytes that a fold may store; 0 for no cap */
    int64_t largest_growing;   /* the same, for one that is larger than what it frees */
    int64_t stop_after;        /* rewrites; negative for none at all, 0 for no cap */
    Extensions extensions;
    int64_t budget_divisor; /* shrinks every budget, so that a fuzzer reaches them quickly */
    void (*on_rewrite)(void *data, const Rule *rule, const char *node);
    void *data;
} Options;

typedef struct Report {
    int64_t fired[MAX_RULES];
    int64_t initializers_unlisted; /* inputs with defaults that became constants */
    int64_t size_limit;            /* that the written model should keep to; 0 for none */
} Report;

/* The first pass alone, for those who look at the graph before optimizing it. `report` may be NULL. */
void inline_all_functions(Model *model, const Options *options, Report *report);

void optimize(Model *model, const Options *options, Report *report);

#endif
