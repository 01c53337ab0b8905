#include "passes/functions.h"

#include "src/base/checked.h"
#include "src/ir/clone.h"

/* Deeper graphs would pass the 100 nested messages that readers accept. */
enum { MAX_GRAPH_DEPTH = 28, FREE_NODES = 1 << 16, NODES_PER_NODE = 4 };

typedef struct Inliner {
    Journal *journal;
    Arena *scratch;
    int64_t nodes_left;
    const Function *callee;
    bool fits;
} Inliner;

/* A node of the body must mean under the model's opsets what it means under the function's. */
static bool will_be_converted(const Inliner *inliner, const Node *node)
{
    return inliner->journal->options->target.opset && op_infos[node->kind].domain == DOMAIN_ONNX;
}

static void check_opset(Node *node, void *data)
{
    Inliner *inliner = data;
    int64_t own = opset_version(&inliner->callee->opsets, node->domain);
    int64_t models = opset_version(&inliner->journal->model->opsets, node->domain);
    if (models && own != models && !node->callee)
        inliner->fits &= node->signature &&
                         (node->signature == signature_at(node->kind, models) || will_be_converted(inliner, node));
}

static void import_domain(Node *node, void *data)
{
    const Inliner *inliner = data;
    Model *model = inliner->journal->model;
    int64_t own = opset_version(&inliner->callee->opsets, node->domain);
    if (own && !node->callee && !opset_version(&model->opsets, node->domain))
        import_opset(model->arena, &model->opsets, node->domain, own);
}

static bool holds_graphs(const Attribute *attribute)
{
    return attribute->type == ATTRIBUTE_GRAPH || attribute->type == ATTRIBUTE_GRAPHS;
}

static bool has_graph(Attributes attributes)
{
    for (int i = 0; i < attributes.count; i++)
        if (holds_graphs(&attributes.at[i]))
            return true;
    return false;
}

static bool returns_omitted_input(const Node *call)
{
    const Graph *body = call->callee->body;
    for (size_t i = 0; i < body->inputs.count; i++)
        FOR_EACH_USE (use, body->inputs.at[i])
            if (is_sink(use->user) && !node_input(call, (int)i))
                return true;
    return false;
}

static int64_t largest_attribute(Attributes attributes)
{
    int64_t largest = 0;
    for (int i = 0; i < attributes.count; i++)
        largest = max_int(largest, attributes.at[i].stored_size);
    return largest;
}

/* At most how much the file grows. The last call takes the function with it. */
static int64_t added_bytes(const Node *call)
{
    const Function *callee = call->callee;
    int64_t given = largest_attribute(call->attributes);
    int64_t referred = saturating_mul(callee->references, max_int(given, largest_attribute(callee->defaults)));
    return saturating_add(max_int(referred - given, 0), callee->calls > 1 ? callee->copy_bytes : 0);
}

static void count_call(Node *node, void *unused)
{
    (void)unused;
    if (node->callee)
        node->callee->calls++;
}

static void charge(Model *model, const Node *call)
{
    model->inlined_bytes = saturating_add(model->inlined_bytes, added_bytes(call));
    if (--call->callee->calls)
        for_all_nodes(call->callee->body, count_call, NULL);
}

static const char *obstacle(Inliner *inliner, const Node *call)
{
    const Function *callee = inliner->callee = call->callee;
    if (callee->kept)
        return "--keep-function names it";
    if (callee->expanded_nodes > inliner->nodes_left || graph_depth(call->graph) + callee->nesting > MAX_GRAPH_DEPTH)
        return "inlining the function is over budget";
    const Model *model = inliner->journal->model;
    const Options *options = inliner->journal->options;
    bool must_convert = options->target.opset && options->target.opset != callee->opsets.onnx;
    if (!options->fold_all && !must_convert && added_bytes(call) > allowed_growth(model) - model->inlined_bytes)
        return "inlining the function would grow the file too much";
    if ((size_t)call->input_count > callee->body->inputs.count || call->output_count > callee->body->output_count ||
        returns_omitted_input(call))
        return "the call does not match the function";
    if (has_graph(call->attributes) || has_graph(callee->defaults))
        return "the function takes a graph";
    inliner->fits = true;
    for_all_nodes(callee->body, check_opset, inliner);
    return inliner->fits ? NULL : "the function is of another opset";
}

static void inline_graph(Inliner *inliner, const Graph *graph)
{
    Journal *journal = inliner->journal;
    for (Node *node = graph->first; node->next;) {
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            inline_graph(inliner, inner);
        if (!node->callee || !may_apply(journal, PASS_INLINE_FUNCTIONS) ||
            (node->reason = reason_of_text(obstacle(inliner, node))).kind) {
            /* A call that stays may have come out of a body. */
            if (node->callee && !opset_version(&journal->model->opsets, node->domain))
                import_opset(journal->model->arena, &journal->model->opsets, node->domain, 1);
            node = node->next;
            continue;
        }
        Node *before = node->previous;
        const char *label = node_label(node);
        ArenaMark mark = arena_mark(inliner->scratch);
        for_all_nodes(node->callee->body, import_domain, inliner);
        inliner->nodes_left -= 1 + count_nodes(node->callee->body);
        charge(journal->model, node);
        inline_call(inliner->scratch, node);
        arena_rewind(inliner->scratch, mark);
        record_rewrite(journal, PASS_INLINE_FUNCTIONS, label);
        node = before ? before->next : graph->first;
    }
}

void inline_functions(Journal *journal)
{
    const Model *model = journal->model;
    if (!model->functions.count)
        return;
    int64_t nodes = count_nodes(model->graph);
    for (size_t i = 0; i < model->functions.count; i++)
        nodes += count_nodes(model->functions.at[i]->body);
    Arena *scratch = arena_new(model->env);
    inline_graph(&(Inliner){journal, scratch, FREE_NODES + NODES_PER_NODE * nodes}, model->graph);
    arena_free(scratch);
}

void inline_all_functions(Model *model, const Options *options, Report *report)
{
    inline_functions(&(Journal){model, options, report ? report : &(Report){.size_limit = 0}, .cap = INT64_MAX});
}

static void keep_callee(Node *node, void *unused);

/* The default of an attribute may be a graph with calls of its own. */
static void keep_function(Function *function)
{
    function->dropped = false;
    for_all_nodes(function->body, keep_callee, NULL);
    for (int i = 0; i < function->defaults.count; i++) {
        const Attribute *attribute = &function->defaults.at[i];
        for (int j = 0; holds_graphs(attribute) && j < attribute->graphs.count; j++)
            for_all_nodes(attribute->graphs.at[j], keep_callee, NULL);
    }
}

static void keep_callee(Node *node, void *unused)
{
    (void)unused;
    if (node->callee && node->callee->dropped)
        keep_function(node->callee);
}

void drop_unused_functions(const Journal *journal)
{
    const Model *model = journal->model;
    if (model->has_training || journal->options->skipped[PASS_INLINE_FUNCTIONS])
        return;
    for (size_t i = 0; i < model->functions.count; i++)
        model->functions.at[i]->dropped = !model->functions.at[i]->shadowed;
    for_all_nodes(model->graph, keep_callee, NULL);
    for (size_t i = 0; i < model->functions.count; i++)
        if (model->functions.at[i]->shadowed)
            keep_function(model->functions.at[i]);
}
