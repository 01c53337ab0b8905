/* The fold policy: which known results are worth storing in the file. */
#include "passes/analysis/reasons.h"
#include "passes/optimizer.h"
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

bool affords_growth(const Optimizer *optimizer, int64_t bytes)
{
    return optimizer->options->fold_all || bytes <= NODE_BYTES ||
           (bytes <= STEP_GROWTH && optimizer->model->constant_bytes + bytes <= optimizer->constant_bytes_limit);
}

static bool is_zero_divisor(Arena *arena, const Use *use)
{
    const Fact *fact = &use->value->fact;
    return (use->user->kind == OP_DIV || use->user->kind == OP_MOD) && use_index(use) == 1 && is_integer(fact->type) &&
           tensor_holds_zero(arena, fact->constant);
}

void shield_zero_divisor(Optimizer *optimizer, Node *node)
{
    Value *divisor = node->graph->owner && node->input_count == 2 ? node_input(node, 1) : NULL;
    if (!divisor || divisor->kind != VALUE_CONSTANT || !is_zero_divisor(optimizer->scratch, &node->inputs[1]))
        return;
    Node *shield = node_new(node->graph, signature_at(OP_IDENTITY, optimizer->opset), 1, 1);
    node_insert_before(shield, node);
    node_set_input(shield, 0, divisor);
    node_set_input(node, 1, shield->outputs[0]);
    infer_node(optimizer, shield);
}

/* Axes, lengths or the like, which a runtime checks at load if it can see them. */
static bool is_inner_argument(const Use *use)
{
    const Tensor *tensor = use->value->fact.constant;
    return use->user->graph->owner && use->user->signature && use_index(use) > 0 && tensor &&
           tensor->count <= MAX_SYMBOLIC_ELEMENTS;
}

/* A node that would fail may sit in a branch that never runs. Given constants, a runtime rejects it at load. */
static const char *hazard_of(Arena *arena, const Value *value)
{
    FOR_EACH_USE (use, value) {
        const Node *reader = use->user;
        if (is_zero_divisor(arena, use))
            return "ONNX Runtime refuses to load a division by a stored zero";
        if (reader->state == NODE_INVALID && reader->graph->owner)
            return "its reader is invalid, and a runtime would refuse to load that with a constant";
        if (reader->state == NODE_OPAQUE && reader->reason && is_inner_argument(use))
            return "its reader may be invalid, and a runtime would refuse to load that with a constant";
    }
    return NULL;
}

bool guards_hazard(Optimizer *optimizer, const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->fact.constant && hazard_of(optimizer->scratch, node->outputs[i]))
            return true;
    return false;
}

static bool is_marked(const Node *node)
{
    return node->scratch != NULL;
}

/* Whether anything needs the value once the marked nodes are gone. */
static bool outlives_marked(const Value *value)
{
    FOR_EACH_USE (use, value)
        if (!is_marked(use->user))
            return true;
    return false;
}

static void weigh_result(Optimizer *optimizer, const Value *value, Balance *balance)
{
    const Tensor *tensor = value->fact.constant;
    const char *obstacle =
        tensor ? hazard_of(optimizer->scratch, value) : "a file cannot store a sequence or an optional";
    balance->obstacle = obstacle ? obstacle : balance->obstacle;
    int64_t size = tensor ? tensor_file_size(tensor) : 0;
    if (!tensor || (size > NODE_BYTES && find_constant(optimizer, tensor)))
        return;
    balance->added = saturating_add(balance->added, size);
    balance->largest = max_int(balance->largest, size);
    balance->widens |= value->narrowest_source && value->narrowest_source <= 16 && size > SMALL_BYTES &&
                       element_info(tensor->type)->bits > value->narrowest_source;
}

/* The scratch of a constant that has been counted is set, and cleared by the caller. */
static void weigh_inputs(const Node *node, Balance *balance)
{
    for (int i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        if (input && input->kind == VALUE_CONSTANT && !input->scratch && input->use_count <= MAX_CONE &&
            !outlives_marked(input)) {
            input->scratch = input;
            balance->freed += input->stored_size;
        }
    }
}

static void unmark(Nodes nodes)
{
    for (size_t i = 0; i < nodes.count; i++) {
        nodes.at[i]->scratch = NULL;
        for (int j = 0; j < nodes.at[i]->input_count; j++)
            if (node_input(nodes.at[i], j))
                node_input(nodes.at[i], j)->scratch = NULL;
    }
}

static const char *verdict(const Optimizer *optimizer, const Balance *balance)
{
    const Options *options = optimizer->options;
    int64_t growth = balance->added - balance->freed;
    if (balance->obstacle)
        return balance->obstacle;
    if (options->largest_result && balance->largest > options->largest_result)
        return REASON_SIZE_THRESHOLD;
    if (options->largest_growing && growth > 0 && balance->largest > options->largest_growing)
        return REASON_LARGE_TENSOR;
    if (balance->widens && growth > 0 && !options->fold_all)
        return REASON_WIDENS;
    return affords_growth(optimizer, growth) ? NULL : REASON_GROWS;
}

/* Stores what outlives the nodes, which are marked, if that is worth it. Otherwise returns why not. */
static const char *fold_together(Optimizer *optimizer, Nodes nodes, int64_t most_growth)
{
    Balance balance = {0};
    VEC(Output) results = {0};
    for (size_t i = 0; i < nodes.count; i++) {
        weigh_inputs(nodes.at[i], &balance);
        for (int j = 0; j < nodes.at[i]->output_count; j++) {
            Value *result = nodes.at[i]->outputs[j];
            if (outlives_marked(result)) {
                VEC_PUSH(optimizer->scratch, &results, ((Output){nodes.at[i], j}));
                weigh_result(optimizer, result, &balance);
            }
        }
    }
    unmark(nodes);
    const char *refusal = balance.added - balance.freed > most_growth ? "not yet" : verdict(optimizer, &balance);
    for (size_t i = 0; !refusal && i < results.count; i++) {
        const char *label = rewrite_label(optimizer, results.at[i].node);
        merge_constant(optimizer, node_store_output(results.at[i].node, results.at[i].index));
        record_rewrite(optimizer, PASS_FOLD, label);
    }
    return refusal;
}

static void mark(Optimizer *optimizer, Nodes *nodes, Node *node)
{
    node->scratch = node;
    VEC_PUSH(optimizer->scratch, nodes, node);
}

/* When folding is off, what a rule has made of constants is stored all the same. */
static bool may_fold(const Optimizer *optimizer, const Node *node)
{
    bool ours = !node->record;
    for (int i = 0; ours && i < node->input_count; i++)
        ours = !node_input(node, i) || node_input(node, i)->kind == VALUE_CONSTANT;
    return node->state == NODE_KNOWN && !node->removed && (ours || may_apply(optimizer, PASS_FOLD));
}

/* A Constant node is an initializer by another name, unless it is sparse. */
static bool store_literal(Optimizer *optimizer, Node *node)
{
    if (node->kind != OP_CONSTANT || node->attributes.at[0].type == ATTRIBUTE_SPARSE_TENSOR)
        return false;
    Value *value = node_store_output(node, 0);
    optimizer->constant_bytes_limit += value->stored_size;
    merge_constant(optimizer, value);
    return true;
}

static bool gives_inner_argument(const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        FOR_EACH_USE (use, node->outputs[i])
            if (is_inner_argument(use))
                return true;
    return false;
}

bool fold_if_cheap(Optimizer *optimizer, Node *node)
{
    if (store_literal(optimizer, node))
        return true;
    /* Readers in an inner graph must be looked at first: see hazard_of. */
    if (node->graph->owner || node->unfolded || !may_fold(optimizer, node) || gives_inner_argument(node))
        return false;
    Nodes alone = {0};
    mark(optimizer, &alone, node);
    return !fold_together(optimizer, alone, node->record ? SMALL_BYTES : INT64_MAX); /* a rule has asked first */
}

static bool dies_with_marked(const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->use_count > MAX_CONE || outlives_marked(node->outputs[i]))
            return false;
    return true;
}

/* The node, and the known nodes that only it needs. */
static Nodes cone_of(Optimizer *optimizer, Node *node)
{
    Nodes cone = {0};
    mark(optimizer, &cone, node);
    for (size_t i = 0; i < cone.count && cone.count < MAX_CONE; i++) {
        for (int j = 0; j < cone.at[i]->input_count; j++) {
            Node *producer = node_input(cone.at[i], j) ? node_input(cone.at[i], j)->producer : NULL;
            if (producer && !is_marked(producer) && producer->state == NODE_KNOWN && dies_with_marked(producer))
                mark(optimizer, &cone, producer);
        }
    }
    return cone;
}

static void mark_known_readers(Optimizer *optimizer, Nodes *cluster, const Value *value)
{
    FOR_EACH_USE (use, value)
        if (!is_marked(use->user) && use->user->state == NODE_KNOWN)
            mark(optimizer, cluster, use->user);
}

/* The known nodes that share results or weights with this one: three slices of a weight free it only together. */
static Nodes cluster_of(Optimizer *optimizer, Node *node)
{
    Nodes cluster = {0};
    mark(optimizer, &cluster, node);
    for (size_t i = 0; i < cluster.count && cluster.count < MAX_CONE; i++) {
        const Node *member = cluster.at[i];
        for (int j = 0; j < member->input_count; j++) {
            const Value *input = node_input(member, j);
            if (input && input->producer && !is_marked(input->producer) && input->producer->state == NODE_KNOWN)
                mark(optimizer, &cluster, input->producer);
            else if (input && input->kind == VALUE_CONSTANT && input->stored_size > SMALL_BYTES &&
                     input->use_count <= MAX_CONE)
                mark_known_readers(optimizer, &cluster, input);
        }
        for (int j = 0; j < member->output_count; j++)
            mark_known_readers(optimizer, &cluster, member->outputs[j]);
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
static bool fold_graph(Optimizer *optimizer, const Graph *graph)
{
    bool newly_unfolded = false;
    for (Node *node = graph->sink->previous; node; node = node->previous) {
        const Graph *inner;
        if (node->state == NODE_KNOWN && is_needed_at_run_time(node)) {
            ArenaMark before = arena_mark(optimizer->scratch);
            node->reason = may_fold(optimizer, node) ? fold_together(optimizer, cone_of(optimizer, node), INT64_MAX)
                                                     : REASON_FOLDING_OFF;
            if (node->reason && may_apply(optimizer, PASS_FOLD) &&
                !fold_together(optimizer, cluster_of(optimizer, node), INT64_MAX))
                node->reason = NULL;
            newly_unfolded |= node->reason && !node->unfolded;
            node->unfolded = node->reason != NULL;
            arena_rewind(optimizer->scratch, before);
        }
        for (int i = 0; (node->state == NODE_INFERRED || node->unfolded) && (inner = node_subgraph(node, i)); i++)
            newly_unfolded |= fold_graph(optimizer, inner);
    }
    return newly_unfolded;
}

bool fold_remaining(Optimizer *optimizer)
{
    return fold_graph(optimizer, optimizer->model->graph);
}
