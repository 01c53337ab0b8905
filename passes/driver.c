/* Visits each node in order, and then those that its edits affected: drops it if dead, infers, folds, merges, and
 * tries its rules. */
#include "passes/driver.h"

#include "passes/analysis/sensitivity.h"
#include "passes/hazards.h"
#include "passes/rewriter.h"
#include "passes/workarounds.h"
#include "src/ir/edit.h"

enum { MAX_SWEEPS = 64 };

typedef struct NumberedRule {
    const Rule *rule;
    int number;
} NumberedRule;

struct Driver {
    Optimizer *optimizer;
    Level level;
    Stage stage;
    VEC(NumberedRule) rules[OP_COUNT]; /* those in force, by the kind that they start from */
    int64_t settled_at; /* the count of rewrites when a sweep last changed nothing; -1 if facts have changed since */
    int64_t marked_at;  /* the same, when sensitivity was last marked */
    bool left_known;    /* this sweep has passed a known node without folding it */
};

Driver *driver_new(Optimizer *optimizer, Level level)
{
    Driver *driver = NEW(optimizer->arena, Driver, 1);
    driver->optimizer = optimizer;
    driver->level = level;
    driver->settled_at = driver->marked_at = -1;
    return driver;
}

static bool is_returned_twice(const Graph *branch, const Value *value)
{
    int count = 0;
    FOR_EACH_USE (use, value)
        count += use->user == branch->sink;
    return count > 1;
}

static bool can_stand_in_for(const Graph *branch, const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (needs_own_producer(node->outputs[i]) && is_returned_twice(branch, graph_output(branch, i)))
            return false;
    return true;
}

static bool inline_chosen_branch(Optimizer *optimizer, Node *node)
{
    const Value *condition = node_input(node, 0);
    Graph *branch =
        node->kind == OP_IF && condition ? chosen_branch(node->attributes, &condition->fact, node->output_count) : NULL;
    if (!branch || !may_apply(&optimizer->journal, PASS_INLINE_BRANCH) || !can_stand_in_for(branch, node))
        return false;
    const char *label = rewrite_label(&optimizer->journal, node);
    inline_subgraph(node, branch);
    record_rewrite(&optimizer->journal, PASS_INLINE_BRANCH, label);
    return true;
}

static void merge_constant_inputs(Optimizer *optimizer, const Node *node)
{
    for (int i = 0; i < node->input_count; i++)
        if (node_input(node, i) && node_input(node, i)->kind == VALUE_CONSTANT)
            merge_constant(&optimizer->merger, node_input(node, i));
}

/* Not an If or a Loop: a part of one that cannot fit must go, or the model may not load. */
static bool must_stay_whole(const Node *node)
{
    for (int i = 0; i < node->output_count && !node_subgraph(node, 0); i++)
        if (node->outputs[i]->pinned)
            return true;
    return false;
}

/* Those in force, of the stage `from` and later ones. */
static void try_rules(const Driver *driver, Node *node, Stage from)
{
    Optimizer *optimizer = driver->optimizer;
    if (optimizer->journal.rewrites >= optimizer->journal.cap || must_stay_whole(node) ||
        (node->unfolded && guards_hazard(optimizer->scratch, &optimizer->options->target, node)))
        return;
    const char *label = rewrite_label(&optimizer->journal, node);
    Rewriter rw = rewriter_at(optimizer, node);
    for (size_t i = 0; i < driver->rules[node->kind].count; i++) {
        NumberedRule entry = driver->rules[node->kind].at[i];
        if (entry.rule->stage < from ||
            (entry.rule->level > LEVEL_EXACT && node->sensitivity && !entry.rule->minds_sensitivity))
            continue;
        if (end_rewrite(&rw, node, entry.rule->apply(&rw, node))) {
            record_rewrite(&optimizer->journal, entry.number, label);
            return;
        }
    }
}

static void simplify(Driver *driver, Node *node)
{
    Optimizer *optimizer = driver->optimizer;
    if (node_is_dead(node)) {
        remove_with_feeders(optimizer->scratch, node);
        return;
    }
    /* One that the sweep has not reached was queued only in case it had died. */
    if (node->sweep != optimizer->model->sweep || inline_chosen_branch(optimizer, node))
        return;
    if (node->stale) {
        merge_constant_inputs(optimizer, node);
        infer_node(&optimizer->inferrer, node);
        settle_disputed_length(optimizer, node);
    }
    /* Until a rule of a new stage fires, nothing else can. Inner graphs share entries in the tables, so they are swept
     * in full. */
    bool settled = optimizer->journal.rewrites == driver->settled_at && !node->graph->owner;
    if (node->state < NODE_INFERRED || (node->state == NODE_KNOWN && fold_if_cheap(&optimizer->folder, node)))
        return;
    driver->left_known |= node->state == NODE_KNOWN;
    if ((settled || !merge_node(&optimizer->merger, node)) && (node->state == NODE_INFERRED || node->unfolded))
        try_rules(driver, node, settled ? driver->stage : STAGE_CLEAN);
}

static void visit(Driver *driver, Node *node)
{
    ArenaMark mark = arena_mark(driver->optimizer->scratch);
    if (!node->removed)
        simplify(driver, node);
    arena_rewind(driver->optimizer->scratch, mark);
}

static void drain_worklist(Driver *driver)
{
    Model *model = driver->optimizer->model;
    for (size_t i = 0; i < model->pending.count; i++) {
        Node *node = model->pending.at[i];
        node->queued = false;
        visit(driver, node);
    }
    model->pending.count = 0;
    release_orphans(model);
    env_poll(model->env);
}

/* The graphs of an operator that is not understood are left as they are. */
static void sweep_graph(Driver *driver, const Graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        node->sweep = driver->optimizer->model->sweep;
        visit(driver, node);
        drain_worklist(driver);
        const Graph *inner;
        for (int i = 0; !node->removed && node->state >= NODE_INFERRED && (inner = node_subgraph(node, i)); i++)
            sweep_graph(driver, inner);
        if (node->stale) {
            visit(driver, node);
            drain_worklist(driver);
        }
    }
}

static void mark_sensitivity(Driver *driver)
{
    /* Before the first sweep no type is known, and the marks are wider than they need be. */
    driver->marked_at = driver->optimizer->model->sweep ? driver->optimizer->journal.rewrites : -1;
    if (find_sensitivity(driver->optimizer->scratch, driver->optimizer->model))
        driver->settled_at = -1;
}

void settle(Driver *driver)
{
    Optimizer *optimizer = driver->optimizer;
    for (int sweeps = 0; sweeps < MAX_SWEEPS; sweeps++) {
        int64_t before = optimizer->journal.rewrites;
        if (driver->level > LEVEL_EXACT && driver->marked_at != before)
            mark_sensitivity(driver);
        optimizer->model->sweep++;
        driver->left_known = false;
        sweep_graph(driver, optimizer->model->graph);
        bool newly_unfolded = driver->left_known && fold_remaining(&optimizer->folder);
        drain_worklist(driver);
        driver->settled_at = optimizer->journal.rewrites == before && !newly_unfolded ? before : -1;
        if (driver->settled_at >= 0)
            return;
    }
    if (optimizer->options->verify)
        env_fail(optimizer->model->env, STATUS_INTERNAL, "internal error: the rules do not settle");
}

/* Returns whether the stage brings any of its own. */
static bool enlist_rules(Driver *driver, Stage stage)
{
    Arena *arena = driver->optimizer->arena;
    bool any = false;
    const Rule *rule;
    for (int number = 0; (rule = rule_at(number)); number++) {
        if (!rule->apply || rule->stage != stage || rule->level > driver->level ||
            !may_apply(&driver->optimizer->journal, number))
            continue;
        any = true;
        NumberedRule entry = {rule, number};
        for (const OpKind *kind = rule->kinds; kind && *kind; kind++)
            VEC_PUSH(arena, &driver->rules[*kind], entry);
        for (int kind = 1; !rule->kinds && kind < OP_COUNT; kind++)
            VEC_PUSH(arena, &driver->rules[kind], entry);
    }
    return any;
}

void run_stage(Driver *driver, Stage stage)
{
    driver->stage = stage;
    if (enlist_rules(driver, stage) || stage == STAGE_CLEAN)
        settle(driver);
}

void settle_afresh(Driver *driver)
{
    enum { MAX_ROUNDS = 4 };
    Optimizer *optimizer = driver->optimizer;
    int64_t before = 0;
    for (int round = 0; round < MAX_ROUNDS && optimizer->journal.rewrites != before; round++) {
        before = optimizer->journal.rewrites;
        optimizer->model->sweep++;
        if (infer_afresh(&optimizer->inferrer, optimizer->model->graph))
            driver->settled_at = -1;
        if (driver->settled_at < 0)
            settle(driver);
    }
}
