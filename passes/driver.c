/* Visits each node in order, and then those that its edits affected: drops it if dead, infers, folds, merges, and
 * tries its rules. */
#include "passes/optimizer.h"

enum { MAX_SWEEPS = 64, WEIGHT_ELEMENTS = 1024 };

bool may_apply(const Optimizer *optimizer, int rule)
{
    return !optimizer->options->skipped[rule] && optimizer->rewrites < optimizer->rewrite_cap;
}

void record_rewrite(Optimizer *optimizer, int rule, const char *label)
{
    const Options *options = optimizer->options;
    optimizer->rewrites++;
    optimizer->report->fired[rule]++;
    if (options->on_rewrite)
        options->on_rewrite(options->data, optimizer->rule_table[rule], label);
    if (options->verify)
        verify_model(optimizer->model);
}

static int narrowest_source(const Node *node)
{
    int narrowest = 0;
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        const Tensor *tensor = input ? input->fact.constant : NULL;
        if (!tensor || tensor->count <= WEIGHT_ELEMENTS || tensor->type == TYPE_BOOL)
            continue;
        int bits = input->kind == VALUE_CONSTANT ? element_info(tensor->type)->bits : input->narrowest_source;
        narrowest = bits && (!narrowest || bits < narrowest) ? bits : narrowest;
    }
    return narrowest;
}

static void learn(const Optimizer *optimizer, Value *value, const Fact *fact)
{
    Fact typed = fact->kind == FACT_TENSOR ? fact_of_type(fact->type) : fact_unknown();
    value_learn(optimizer->scratch, value, optimizer->options->ignore_shapes && !fact_is_known(fact) ? &typed : fact);
}

static bool read_outputs_known(const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->uses && !fact_is_known(&node->outputs[i]->fact))
            return false;
    return true;
}

void infer_node(Optimizer *optimizer, Node *node)
{
    if (node->state == NODE_KNOWN && read_outputs_known(node)) {
        node->stale = false;
        return;
    }
    NodeCall result;
    Outcome outcome = interpret_node(&optimizer->interpreter, optimizer->scratch, node, &result);
    const Call *call = &result.call;
    static const NodeState states[] = {[OUTCOME_INVALID] = NODE_INVALID,
                                       [OUTCOME_PARTIAL] = NODE_SOUND,
                                       [OUTCOME_DECLINED] = NODE_OPAQUE,
                                       [OUTCOME_KNOWN] = NODE_KNOWN};
    node->state = states[outcome];
    node->traits = call->op ? call->op->traits : 0;
    if (node->signature || call->op)
        node->reason = call->reason ? arena_format(optimizer->model->arena, "%s", call->reason) : NULL;
    const Graph *body = result.body_inputs ? node_subgraph(node, 0) : NULL;
    for (size_t i = 0; body && i < body->inputs.count; i++)
        learn(optimizer, body->inputs.at[i], &result.body_inputs[i]);
    for (int i = 0; i < node->output_count; i++) {
        learn(optimizer, node->outputs[i], &call->out[i]);
        node->outputs[i]->narrowest_source = outcome == OUTCOME_KNOWN ? narrowest_source(node) : 0;
    }
    node->stale = false;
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

static bool inline_chosen_branch(Optimizer *optimizer, Node *node)
{
    const Value *condition = node_input(node, 0);
    Graph *branch =
        node->kind == OP_IF && condition ? chosen_branch(node->attributes, &condition->fact, node->output_count) : NULL;
    if (!branch || !may_apply(optimizer, PASS_INLINE_BRANCH))
        return false;
    const char *label = node_label(node);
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
    if (node->state < NODE_SOUND || (node->state == NODE_KNOWN && fold_if_cheap(optimizer, node)) ||
        merge_node(optimizer, node))
        return;
    if (node->state == NODE_SOUND || node->kept)
        try_rules(optimizer, node);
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
        for (int i = 0; !node->removed && node->state >= NODE_SOUND && (inner = node_subgraph(node, i)); i++)
            sweep_graph(optimizer, inner);
        if (node->stale) {
            visit(optimizer, node);
            drain_worklist(optimizer);
        }
    }
}

static bool is_quantizer(const Node *node)
{
    return node->kind == OP_QUANTIZE_LINEAR || node->kind == OP_DYNAMIC_QUANTIZE_LINEAR ||
           node->kind == OP_MS_QUANTIZE_LINEAR || node->kind == OP_MS_DYNAMIC_QUANTIZE_MATMUL;
}

static void mark_quantizer_feeders(const Graph *graph)
{
    graph->sink->feeds_quantizer = graph->owner && graph->owner->feeds_quantizer;
    for (Node *node = graph->sink->previous; node; node = node->previous) {
        node->feeds_quantizer = false;
        for (int i = 0; i < node->output_count; i++)
            FOR_EACH_USE (use, node->outputs[i])
                node->feeds_quantizer |= use->user->feeds_quantizer || is_quantizer(use->user);
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            mark_quantizer_feeders(inner);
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
    mark_quantizer_feeders(optimizer->model->graph);
    int64_t before = -1;
    for (int sweeps = 0; optimizer->rewrites != before; sweeps++) {
        if (sweeps == MAX_SWEEPS && optimizer->options->verify)
            env_fail(optimizer->model->env, STATUS_INTERNAL, "internal error: the rules do not settle");
        if (sweeps == MAX_SWEEPS)
            return;
        before = optimizer->rewrites;
        optimizer->model->sweep++;
        sweep_graph(optimizer, optimizer->model->graph);
        before -= fold_remaining(optimizer);
        drain_worklist(optimizer);
    }
}

void run_stage(Optimizer *optimizer, Stage stage)
{
    if (enlist_rules(optimizer, stage) || stage == STAGE_CLEAN)
        settle(optimizer);
}

static void forget_facts(Optimizer *optimizer, const Graph *graph)
{
    Fact unknown = fact_unknown();
    for (size_t i = 0; graph->owner && i < graph->inputs.count; i++)
        value_declare(optimizer->scratch, graph->inputs.at[i], &unknown);
    FOR_EACH_NODE (node, graph) {
        if (node->state == NODE_KNOWN)
            continue;
        for (int i = 0; i < node->output_count; i++)
            value_declare(optimizer->scratch, node->outputs[i], &unknown);
        const Graph *inner;
        for (int i = 0; node->state == NODE_SOUND && (inner = node_subgraph(node, i)); i++)
            forget_facts(optimizer, inner);
    }
}

static void infer_graph(Optimizer *optimizer, const Graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        ArenaMark mark = arena_mark(optimizer->scratch);
        if (node->state != NODE_KNOWN)
            infer_node(optimizer, node);
        arena_rewind(optimizer->scratch, mark);
        const Graph *inner;
        for (int i = 0; node->state == NODE_SOUND && (inner = node_subgraph(node, i)); i++)
            infer_graph(optimizer, inner);
    }
}

void settle_afresh(Optimizer *optimizer)
{
    enum { MAX_ROUNDS = 4 };
    int64_t before = 0;
    for (int round = 0; round < MAX_ROUNDS && optimizer->rewrites != before; round++) {
        before = optimizer->rewrites;
        optimizer->model->sweep++;
        forget_facts(optimizer, optimizer->model->graph);
        infer_graph(optimizer, optimizer->model->graph);
        settle(optimizer);
    }
}
