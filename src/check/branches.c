#include "src/check/branches.h"

/* Each try runs both models. */
enum { MOST_TRIES = 8, MOST_TRACED_VALUES = 32, MOST_BRANCHES_LISTED = 4 };

typedef struct Missed {
    const Node *node;
    const char *branch; /* "then" or "else" */
} Missed;

typedef struct Search {
    const Coverage *coverage;
    VEC(Missed) missed;
} Search;

static bool has_run(const Coverage *coverage, const Graph *branch)
{
    return !branch || side_get(&coverage->run, branch->sink->id);
}

/* An If inside a branch that has not run is that branch's business. */
static void note_missed(Node *node, void *data)
{
    Search *search = data;
    const Coverage *coverage = search->coverage;
    if (node->kind != OP_IF)
        return;
    for (const Graph *around = node->graph; around->owner; around = around->owner->graph)
        if (around->owner->kind == OP_IF && !has_run(coverage, around))
            return;
    if (!has_run(coverage, attr_graph(node->attributes, "then_branch")))
        VEC_PUSH(coverage->job->arena, &search->missed, ((Missed){node, "then"}));
    if (!has_run(coverage, attr_graph(node->attributes, "else_branch")))
        VEC_PUSH(coverage->job->arena, &search->missed, ((Missed){node, "else"}));
}

static Search find_missed(const Coverage *coverage)
{
    Search search = {coverage};
    for_all_nodes(coverage->graph, note_missed, &search);
    return search;
}

/* The values that a condition is computed from, nearest first. */
typedef struct Trace {
    const Value *values[MOST_TRACED_VALUES];
    int count;
} Trace;

static Trace trace_condition(const Node *node)
{
    Trace trace = {{node->input_count ? node_input(node, 0) : NULL}};
    trace.count = trace.values[0] != NULL;
    for (int i = 0; i < trace.count; i++) {
        const Node *producer = trace.values[i]->producer;
        if (!producer || producer->kind == OP_SHAPE || producer->kind == OP_SIZE)
            continue;
        for (int j = 0; j < producer->input_count && trace.count < MOST_TRACED_VALUES; j++)
            if (node_input(producer, j))
                trace.values[trace.count++] = node_input(producer, j);
    }
    return trace;
}

static bool is_one_number(const Tensor *tensor)
{
    return tensor && tensor->count == 1 &&
           (is_real(tensor->type) || is_integer(tensor->type) || tensor->type == TYPE_BOOL);
}

static bool propose(Coverage *coverage, const char *input, const Tensor *fed, double number, Steer *steer)
{
    Arena *arena = coverage->job->arena;
    const Tensor *value = tensor_of_reals(arena, fed->type, tensor_dims(fed), &number);
    if (tensor_real(value, 0) == tensor_real(fed, 0))
        return false;
    *steer = (Steer){input, value, arena_format(arena, "%s=%.9g", input, tensor_real(value, 0))};
    void **slot = names_slot(&coverage->tried, steer->text);
    bool fresh = !*slot;
    *slot = coverage;
    return fresh;
}

/* A condition most often compares an input with a constant, or is the input itself. */
static bool steer_input(Coverage *coverage, const Trace *trace, const char *input, const Tensor *fed, Steer *steer)
{
    static const double nudges[] = {0, 1, -1};
    for (int nudge = 0; nudge < COUNT_OF(nudges); nudge++) {
        for (int i = 0; i < trace->count; i++) {
            const Tensor *constant = trace->values[i]->fact.constant;
            if (is_one_number(constant) &&
                propose(coverage, input, fed, *tensor_reals(coverage->job->arena, constant) + nudges[nudge], steer))
                return true;
        }
    }
    return propose(coverage, input, fed, 0, steer) || propose(coverage, input, fed, 1, steer);
}

bool next_steer(Coverage *coverage, const Table *feed, Steer *steer)
{
    Search search = find_missed(coverage);
    for (size_t i = 0; i < search.missed.count && coverage->tried.count < MOST_TRIES; i++) {
        Trace trace = trace_condition(search.missed.at[i].node);
        for (int j = 0; j < trace.count; j++) {
            const Value *value = trace.values[j];
            const Fact *fed = value->kind == VALUE_INPUT && !value->graph->owner ? names_get(feed, value->name) : NULL;
            if (fed && is_one_number(fed->constant) && steer_input(coverage, &trace, value->name, fed->constant, steer))
                return true;
        }
    }
    return false;
}

void report_missed_branches(const Coverage *coverage)
{
    Arena *arena = coverage->job->arena;
    Search search = find_missed(coverage);
    Names names = {0};
    for (size_t i = 0; i < search.missed.count; i++)
        VEC_PUSH(arena, &names,
                 arena_format(arena, "the %s branch of %s", search.missed.at[i].branch,
                              node_label(search.missed.at[i].node)));
    if (names.count)
        log_line(coverage->job, ONNXFOLD_LOG_NOTICE,
                 "the check never ran %s; give other inputs with --input-data-path or --test-input-shape",
                 join_names(arena, names, MOST_BRANCHES_LISTED));
}
