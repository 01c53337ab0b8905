/* What the passes can be told, and what they report. */
#ifndef ONNXFOLD_JOB_OPTIONS_H
#define ONNXFOLD_JOB_OPTIONS_H

#include "host_kernels/operator.h"
#include "src/ir/ir.h"
#include "src/target/target.h"

typedef enum Level {
    LEVEL_EXACT, /* nothing that reorders or re-rounds run-time arithmetic */
    LEVEL_DEFAULT,
    LEVEL_AGGRESSIVE, /* restructures too */
} Level;

/* The first rules by number are the passes built into the driver. */
typedef enum Pass {
    PASS_INLINE_FUNCTIONS,
    PASS_INLINE_BRANCH,
    PASS_FOLD,
    PASS_DEAD_CODE,
    PASS_MERGE_NODES,
    PASS_MERGE_CONSTANTS,
    PASS_CONVERT,
    PASS_LOWER,
    PASS_PRECISION,
} Pass;

enum { MAX_RULES = 192 };

/* What a program that embeds the library adds. */
typedef struct Extensions {
    /* Its own row for a node that has no signature, or NULL. The row lasts as long as the arena. */
    const Operator *(*operator_of)(void *data, Arena *arena, const Node *node);
    /* Whether a node whose results are known must stay. Either function may be NULL. */
    bool (*vetoes)(void *data, const Node *node, Call *call);
    void *data;
} Extensions;

/* All zero but for `level` is the default. */
typedef struct Options {
    Level level;
    Target target;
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
    void (*on_rewrite)(void *data, const char *rule, const char *node);
    void *data;
} Options;

typedef struct Report {
    int64_t fired[MAX_RULES];
    int64_t initializers_unlisted; /* inputs with defaults that became constants */
    int64_t size_limit;            /* that the written model should keep to; 0 for none */
} Report;

#endif
