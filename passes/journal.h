/* Counts the rewrites of a run, tells whoever listens, and says when to stop. */
#ifndef ONNXFOLD_PASSES_JOURNAL_H
#define ONNXFOLD_PASSES_JOURNAL_H

#include "passes/rule.h"

typedef struct Journal {
    Model *model;
    const Options *options;
    Report *report;
    int64_t rewrites, cap;
} Journal;

/* Whether the pass or rule may make one more change. */
bool may_apply(const Journal *journal, int rule);
/* The node's label, if anyone listens. It must be taken before the node is changed. */
const char *rewrite_label(const Journal *journal, const Node *node);
void record_rewrite(Journal *journal, int rule, const char *label);

#endif
