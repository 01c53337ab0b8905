#include "passes/fold.h"
#include "passes/hazards.h"
#include "src/ir/edit.h"
#include "src/tensor/compare.h"

enum {
    STEP_GROWTH = 1 << 20, /* bytes that one fold may add beyond what it frees */
    NODE_BYTES = 64,       /* about what a node takes itself */
    SMALL_BYTES = 1024,    /* a result that is not worth weighing */
    MAX_CONE = 256,        /* nodes that are followed to see what one fold frees */
};

typedef VEC(Node *) Nodes;

typedef struct Output {
    Node *node;
    int index;
} Output;

typedef struct Balance {
    int64_t added, freed, largest;
    bool widens;
    const char *obstacle;
} Balance;

bool affords_growth(const Folder *folder, int64_t bytes)
{
    return folder->journal->options->fold_all || bytes <= NODE_BYTES ||
           (bytes <= STEP_GROWTH && folder->journal->model->constant_bytes + bytes <= folder->constant_bytes_limit);
}

/* Whether anything needs the value once the marked nodes are gone. */
static bool outlives_marked(const Value *value)
{
    FOR_EACH_USE (use, value)
        if (!use->user->marked)
            return true;
    return false;
}

static void weigh_result(Folder *folder, const Value *value, Balance *balance)
{
    const Tensor *tensor = value->fact.constant;
    const char *obstacle = tensor ? hazard_of(folder->scratch, &folder->journal->options->target, value)
                                  : "a file cannot store a sequence or an optional";
    balance->obstacle = obstacle ? obstacle : balance->obstacle;
    int64_t size = tensor ? tensor_file_size(tensor) : 0;
    if (!tensor || (size > NODE_BYTES && find_constant(folder->merger, tensor)))
        return;
    balance->added = saturating_add(balance->added, size);
    balance->largest = max_int(balance->largest, size);
    balance->widens |= value->narrowest_source && value->narrowest_source <= 16 && size > SMALL_BYTES &&
                       element_info(tensor->type)->bits > value->narrowest_source;
}

static void weigh_inputs(const Node *node, Balance *balance)
{
    for (int i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        if (input && input->kind == VALUE_CONSTANT && !input->weighed && input->use_count <= MAX_CONE &&
            !outlives_marked(input)) {
            input->weighed = true;
            balance->freed += input->stored_size;
        }
    }
}

static void unmark(Nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        nodes.at[i]->marked = false;
        for (int j = 0; j < nodes.at[i]->input_count; j++)
            if (node_input(nodes.at[i], j))
                node_input(nodes.at[i], j)->weighed = false;
    }
}

static Reason verdict(const Folder *folder, const Balance *balance)
{
    const Options *options = folder->journal->options;
    int64_t growth = balance->added - balance->freed;
    if (balance->obstacle)
        return reason_of_text(balance->obstacle);
    if (options->largest_result && balance->largest > options->largest_result)
        return reason_of_kind(REASON_SIZE_THRESHOLD);
    if (options->largest_growing && growth > 0 && balance->largest > options->largest_growing)
        return reason_of_kind(REASON_LARGE_TENSOR);
    if (balance->widens && growth > 0 && !options->fold_all)
        return reason_of_kind(REASON_WIDENS);
    return reason_of_kind(affords_growth(folder, growth) ? REASON_NONE : REASON_GROWS);
}

/* Stores what outlives the nodes, which are marked, if that is worth it. Otherwise returns why not. */
static Reason fold_together(Folder *folder, Nodes nodes, int64_t most_growth)
{
    Balance balance = {0};
    VEC(Output) results = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        weigh_inputs(nodes.at[i], &balance);
        for (int j = 0; j < nodes.at[i]->output_count; j++) {
            Value *result = nodes.at[i]->outputs[j];
            if (outlives_marked(result)) {
                VEC_PUSH(folder->scratch, &results, ((Output){nodes.at[i], j}));
                weigh_result(folder, result, &balance);
            }
        }
    }
    unmark(nodes);
    Reason refusal =
        balance.added - balance.freed > most_growth ? reason_of_kind(REASON_GROWS) : verdict(folder, &balance);
    for (size_t i = 0; !refusal.kind && i < results.count; i++) {
        const char *label = rewrite_label(folder->journal, results.at[i].node);
        merge_constant(folder->merger, node_store_output(results.at[i].node, results.at[i].index));
        record_rewrite(folder->journal, PASS_FOLD, label);
    }
    return refusal;
}

static void mark(Folder *folder, Nodes *nodes, Node *node)
{
    node->marked = true;
    VEC_PUSH(folder->scratch, nodes, node);
}

/* When folding is off, what a rule has made of constants is stored all the same. */
static bool may_fold(const Folder *folder, const Node *node)
{
    bool ours = !node->from_file;
    for (int i = 0; ours && i < node->input_count; i++)
        ours = !node_input(node, i) || node_input(node, i)->kind == VALUE_CONSTANT;
    return node->state == NODE_KNOWN && !node->removed && (ours || may_apply(folder->journal, PASS_FOLD));
}

/* A Constant node is an initializer by another name, unless it is sparse. */
static bool store_literal(Folder *folder, Node *node)
{
    if (node->kind != OP_CONSTANT || node->attributes.at[0].type == ATTRIBUTE_SPARSE_TENSOR)
        return false;
    Value *value = node_store_output(node, 0);
    folder->constant_bytes_limit += value->stored_size;
    merge_constant(folder->merger, value);
    return true;
}

bool fold_if_cheap(Folder *folder, Node *node)
{
    if (store_literal(folder, node))
        return true;
    /* Readers in an inner graph must be looked at first: see hazard_of. */
    if (node->graph->owner || node->unfolded || !may_fold(folder, node) || gives_inner_argument(node))
        return false;
    Nodes alone = {0};
    mark(folder, &alone, node);
    /* A rule checks the growth before it emits a node, so only one from the file must wait to be weighed. */
    return !fold_together(folder, alone, node->from_file ? SMALL_BYTES : INT64_MAX).kind;
}

static bool dies_with_marked(const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->use_count > MAX_CONE || outlives_marked(node->outputs[i]))
            return false;
    return true;
}

/* The node, and the known nodes that only it needs. */
static Nodes cone_of(Folder *folder, Node *node)
{
    Nodes cone = {0};
    mark(folder, &cone, node);
    for (size_t i = 0; i < cone.count && cone.count < MAX_CONE; i++) {
        for (int j = 0; j < cone.at[i]->input_count; j++) {
            Node *producer = node_input(cone.at[i], j) ? node_input(cone.at[i], j)->producer : NULL;
            if (producer && !producer->marked && producer->state == NODE_KNOWN && dies_with_marked(producer))
                mark(folder, &cone, producer);
        }
    }
    return cone;
}

static void mark_known_readers(Folder *folder, Nodes *cluster, const Value *value)
{
    FOR_EACH_USE (use, value)
        if (!use->user->marked && use->user->state == NODE_KNOWN)
            mark(folder, cluster, use->user);
}

/* The known nodes that share results or weights with this one: three slices of a weight free it only together. */
static Nodes cluster_of(Folder *folder, Node *node)
{
    Nodes cluster = {0};
    mark(folder, &cluster, node);
    for (size_t i = 0; i < cluster.count && cluster.count < MAX_CONE; i++) {
        const Node *member = cluster.at[i];
        for (int j = 0; j < member->input_count; j++) {
            const Value *input = node_input(member, j);
            if (input && input->producer && !input->producer->marked && input->producer->state == NODE_KNOWN)
                mark(folder, &cluster, input->producer);
            else if (input && input->kind == VALUE_CONSTANT && input->stored_size > SMALL_BYTES &&
                     input->use_count <= MAX_CONE)
                mark_known_readers(folder, &cluster, input);
        }
        for (int j = 0; j < member->output_count; j++)
            mark_known_readers(folder, &cluster, member->outputs[j]);
    }
    return cluster;
}

static bool is_needed_at_run_time(const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        FOR_EACH_USE (use, node->outputs[i])
            if (use->user->state != NODE_KNOWN || use->user->unfolded)
                return true;
    return false;
}

/* From the last node back, so that a large middle result is never stored for the sake of a small final one. */
static bool fold_graph(Folder *folder, const Graph *graph)
{
    bool newly_unfolded = false;
    for (Node *node = graph->sink->previous; node; node = node->previous) {
        const Graph *inner;
        if (node->state == NODE_KNOWN && is_needed_at_run_time(node)) {
            ArenaMark before = arena_mark(folder->scratch);
            node->reason = may_fold(folder, node) ? fold_together(folder, cone_of(folder, node), INT64_MAX)
                                                  : reason_of_kind(REASON_FOLDING_OFF);
            if (node->reason.kind && may_apply(folder->journal, PASS_FOLD) &&
                !fold_together(folder, cluster_of(folder, node), INT64_MAX).kind)
                node->reason = NO_REASON;
            newly_unfolded |= node->reason.kind && !node->unfolded;
            node->unfolded = node->reason.kind != REASON_NONE;
            arena_rewind(folder->scratch, before);
        }
        for (int i = 0; (node->state == NODE_INFERRED || node->unfolded) && (inner = node_subgraph(node, i)); i++)
            newly_unfolded |= fold_graph(folder, inner);
    }
    return newly_unfolded;
}

bool fold_remaining(Folder *folder)
{
    return fold_graph(folder, folder->journal->model->graph);
}
