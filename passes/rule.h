/* A rule's row, and the list of all rules. */
#ifndef ONNXFOLD_PASSES_RULE_H
#define ONNXFOLD_PASSES_RULE_H

#include "src/job/options.h"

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
    /* True if it changed the graph. No other rule may undo the change, or the two would never settle. NULL for a
     * built-in pass. */
    bool (*apply)(Rewriter *rw, Node *node);
    const char *summary;
    /* Above LEVEL_EXACT, and yet called where the last bit matters: it asks the node's `sensitivity` itself. */
    bool minds_sensitivity;
} Rule;

#define ON(...) ((const OpKind[]){__VA_ARGS__, OP_UNKNOWN})

/* NULL past the last. */
const Rule *rule_at(int number);
/* -1 if there is none. */
int rule_named(const char *name);

#endif
