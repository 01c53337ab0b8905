/* Visits each node in order, and then those that its edits affected: drops it if dead, infers, folds, merges, and
 * tries its rules. */
#include "passes/optimizer.h"

enum { MAX_SWEEPS = 64 };

bool may_apply(const Optimizer *optimizer, int rule)
{
    return !optimizer->options->skipped[rule] && optimizer->rewrites < optimizer->rewrite_cap;
}

const char *rewrite_label(const Optimizer *optimizer, const Node *node)
{
    return optimizer->options->on_rewrite ? node_label(node) : NULL;
}

void record_rewrite(Optimizer *optimizer, int rule, const char *label)
{
    const Options *options = optimizer->options;
    optimizer->rewrites++;
    optimizer->report->fired[rule]++;
    if (options->on_rewrite)
        options->on_rewrite(options->data, optimizer->rule_table[rule]->name, label);
    if (options->verify)
        verify_model(optimizer->model);
}

void remove_with_feeders(Optimizer *optimizer, Node *node)
{
    VEC(Node *) doomed = {0};
    VEC_PUSH(optimizer->scratch, &doomed, node);
    while (doomed.count) {
        node = doomed.at[--doomed.count];
        if (node->removed || !node_is_dead(node))
            continue;
        for (int i = 0; i < node->input_count; i++)
            if (node_input(node, i) && node_input(node, i)->producer)
                VEC_PUSH(optimizer->scratch, &doomed, node_input(node, i)->producer);
        node_remove(node);
    }
}

static bool is_returned_twice(const Graph *branch, const Value *value)
{
    int count = 0;
    FOR_EACH_USE (use, value)
        count += use->user == branch->sink;
    return count > 1;
}

static bool can_stand_in_for(const Optimizer *optimizer, const Graph *branch, const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (needs_own_producer(optimizer, node->outputs[i]) && is_returned_twice(branch, graph_output(branch, i)))
            return false;
    return true;
}

static bool inline_chosen_branch(Optimizer *optimizer, Node *node)
{
    const Value *condition = node_input(node, 0);
    Graph *branch =
        node->kind == OP_IF && condition ? chosen_branch(node->attributes, &condition->fact, node->output_count) : NULL;
    if (!branch || !may_apply(optimizer, PASS_INLINE_BRANCH) || !can_stand_in_for(optimizer, branch, node))
        return false;
    const char *label = rewrite_label(optimizer, node);
    inline_subgraph(node, branch);
    record_rewrite(optimizer, PASS_INLINE_BRANCH, label);
    return true;
}

static void merge_constant_inputs(Optimizer *optimizer, const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node_input(node, i) && node_input(node, i)->kind == VALUE_CONSTANT)
            merge_constant(optimizer, node_input(node, i));
}

static void simplify(Optimizer *optimizer, Node *node)
{
    if (node_is_dead(node)) {
        remove_with_feeders(optimizer, node);
        return;
    }
    /* One that the sweep has not reached was queued only in case it had died. */
    if (node->sweep != optimizer->model->sweep || inline_chosen_branch(optimizer, node))
        return;
    if (node->stale) {
        merge_constant_inputs(optimizer, node);
        infer_node(optimizer, node);
    }
    shield_zero_divisor(optimizer, node);
    /* Until a rule of a new stage fires, nothing else can. Inner graphs share entries in the tables, so they are swept
     * in full. */
    bool settled = optimizer->rewrites == optimizer->settled_at && !node->graph->owner;
    if (node->state < NODE_INFERRED || (node->state == NODE_KNOWN && fold_if_cheap(optimizer, node)))
        return;
    optimizer->left_known |= node->state == NODE_KNOWN;
    if ((settled || !merge_node(optimizer, node)) && (node->state == NODE_INFERRED || node->unfolded))
        try_rules(optimizer, node, settled ? optimizer->stage : STAGE_CLEAN);
}

static void visit(Optimizer *optimizer, Node *node)
{
    ArenaMark mark = arena_mark(optimizer->scratch);
    if (!node->removed)
        simplify(optimizer, node);
    arena_rewind(optimizer->scratch, mark);
}

static void drain_worklist(Optimizer *optimizer)
{
    Model *model = optimizer->model;
    for (size_t i = 0; i < model->pending.count; i++) {
        Node *node = model->pending.at[i];
        node->queued = false;
        visit(optimizer, node);
    }
    model->pending.count = 0;
    release_orphans(model);
    env_poll(model->env);
}

/* The graphs of an operator that is not understood are left as they are. */
static void sweep_graph(Optimizer *optimizer, const Graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        node->sweep = optimizer->model->sweep;
        visit(optimizer, node);
        drain_worklist(optimizer);
        const Graph *inner;
        for (int i = 0; !node->removed && node->state >= NODE_INFERRED && (inner = node_subgraph(node, i)); i++)
            sweep_graph(optimizer, inner);
        if (node->stale) {
            visit(optimizer, node);
            drain_worklist(optimizer);
        }
    }
}

/* Returns whether the stage brings any of its own. */
static bool enlist_rules(Optimizer *optimizer, Stage stage)
{
    bool any = false;
    for (int number = 0; number < MAX_RULES; number++) {
        const Rule *rule = optimizer->rule_table[number];
        if (!rule || !rule->apply || rule->stage != stage || rule->level > optimizer->options->level ||
            !may_apply(optimizer, number))
            continue;
        any = true;
        for (const OpKind *kind = rule->kinds; kind && *kind; kind++)
            VEC_PUSH(optimizer->arena, &optimizer->rules[*kind], number);
        for (int kind = 1; !rule->kinds && kind < OP_COUNT; kind++)
            VEC_PUSH(optimizer->arena, &optimizer->rules[kind], number);
    }
    return any;
}

static void settle(Optimizer *optimizer)
{
    if (optimizer->has_quantizer) {
        mark_quantizer_feeders(optimizer->model->graph);
        optimizer->settled_at = -1;
    }
    for (int sweeps = 0; sweeps < MAX_SWEEPS; sweeps++) {
        int64_t before = optimizer->rewrites;
        optimizer->model->sweep++;
        optimizer->left_known = false;
        sweep_graph(optimizer, optimizer->model->graph);
        bool newly_unfolded = optimizer->left_known && fold_remaining(optimizer);
        drain_worklist(optimizer);
        optimizer->settled_at = optimizer->rewrites == before && !newly_unfolded ? before : -1;
        if (optimizer->settled_at >= 0)
            return;
    }
    if (optimizer->options->verify)
        env_fail(optimizer->model->env, STATUS_INTERNAL, "internal error: the rules do not settle");
}

void run_stage(Optimizer *optimizer, Stage stage)
{
    optimizer->stage = stage;
    if (enlist_rules(optimizer, stage) || stage == STAGE_CLEAN)
        settle(optimizer);
}

void settle_afresh(Optimizer *optimizer)
{
    enum { MAX_ROUNDS = 4 };
    int64_t before = 0;
    for (int round = 0; round < MAX_ROUNDS && optimizer->rewrites != before; round++) {
        before = optimizer->rewrites;
        optimizer->model->sweep++;
        infer_afresh(optimizer, optimizer->model->graph);
        if (optimizer->settled_at < 0 || optimizer->has_quantizer)
            settle(optimizer);
    }
}
