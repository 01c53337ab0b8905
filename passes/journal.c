#include "passes/journal.h"

bool may_apply(const Journal *journal, int rule)
{
    return !journal->options->skipped[rule] && journal->rewrites < journal->cap;
}

const char *rewrite_label(const Journal *journal, const Node *node)
{
    return journal->options->on_rewrite ? node_label(node) : NULL;
}

void record_rewrite(Journal *journal, int rule, const char *label)
{
    const Options *options = journal->options;
    journal->rewrites++;
    journal->report->fired[rule]++;
    /* Constants are merged in the middle of other rewrites. */
    if (rule != PASS_MERGE_CONSTANTS)
        end_step(journal->model, rule_at(rule)->name);
    if (options->on_rewrite)
        options->on_rewrite(options->data, rule_at(rule)->name, label);
    if (options->verify)
        verify_model(journal->model);
}
