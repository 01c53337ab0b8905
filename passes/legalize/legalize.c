#include "passes/legalize/legalize.h"

#include "passes/legalize/adapter.h"
#include "passes/legalize/search.h"
#include "src/ir/edit.h"
#include "src/target/kernels.h"

#include <string.h>

/* For the search at one node, trials included. */
enum { NODES_PER_SEARCH = 1 << 14, NODES_PER_OPERAND = 1 << 6 };

typedef struct Legalizer {
    Optimizer *optimizer;
    const Target *target;
    int64_t opset;
    const Adapter *const *adapters;
    Arena *arena;
    Obstacles obstacles;
} Legalizer;

bool asks_for_conversion(const Target *target)
{
    bool asks = target->opset || target->lacks_types || target->max_rank || target->lacks_scalars;
    for (int kind = 0; kind < OP_COUNT; kind++)
        asks |= target->lacks[kind] != 0;
    return asks;
}

/* What ONNX Runtime can run is preferred to what is merely valid. */
static Value **search_at(const Legalizer *legalizer, Search *search, Node *node, bool trial, const char **why)
{
    *search = (Search){rewriter_at(legalizer->optimizer, node), legalizer->target, legalizer->opset,
                       legalizer->adapters, .trial = trial};
    Value **outputs = NULL;
    for (int pass = 0; !outputs && pass < 2; pass++) {
        search->needs_kernels = pass == 0;
        search->nodes_left = NODES_PER_SEARCH + NODES_PER_OPERAND * ((int64_t)node->input_count + node->output_count);
        outputs = legal_outputs(search, node, why);
    }
    return outputs;
}

static void replace_outputs(Rewriter *rw, Node *node, Value **outputs)
{
    for (int i = 0; i < node->output_count; i++)
        if (outputs[i] && node->outputs[i]->uses && !rewrite_value(rw, node->outputs[i], outputs[i]))
            value_replace(node->outputs[i], outputs[i]); /* what a rule would rather not do, here has to be done */
}

static void legalize_node(const Legalizer *legalizer, Node *node)
{
    Journal *journal = &legalizer->optimizer->journal;
    const Signature *wanted = node->kind ? signature_at(node->kind, legalizer->opset) : NULL;
    /* These two are no optimizations, so no limit on rewrites holds them back. */
    Pass pass = wanted && !wanted->nonstandard && target_lack(legalizer->target, node) ? PASS_LOWER : PASS_CONVERT;
    const char *label = rewrite_label(journal, node), *why;
    Search search;
    Value **outputs = search_at(legalizer, &search, node, false, &why);
    if (outputs && outputs != node->outputs) {
        pass = PASS_LOWER;
        label = label ? arena_format(search.rw.arena, "%s (%s)", label, search.lowered_by) : NULL;
        replace_outputs(&search.rw, node, outputs);
    }
    end_rewrite(&search.rw, node, outputs);
    if (outputs)
        record_rewrite(journal, pass, label);
}

static void legalize_graph(const Legalizer *legalizer, const Graph *graph)
{
    Optimizer *optimizer = legalizer->optimizer;
    FOR_EACH_NODE (node, graph) {
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            legalize_graph(legalizer, inner);
        bool loses_kernel = had_ort_kernel(node) && !has_ort_kernel(node, legalizer->opset);
        if (is_legal(legalizer->target, legalizer->opset, node) && !loses_kernel)
            continue;
        ArenaMark mark = arena_mark(optimizer->scratch);
        legalize_node(legalizer, node);
        arena_rewind(optimizer->scratch, mark);
    }
}

void legalize(Optimizer *optimizer, const Target *target, int64_t opset)
{
    Model *model = optimizer->model;
    Legalizer legalizer = {optimizer, target, opset, index_adapters(optimizer->arena)};
    legalize_graph(&legalizer, model->graph);
    if (opset != model->opsets.onnx)
        set_onnx_opset(model->arena, &model->opsets, opset);
}

/* ---- What is left ---- */

/* NULL if the node could be made legal at this opset. */
static const char *why_stuck(const Legalizer *legalizer, Node *node, int64_t opset)
{
    Target target = *legalizer->target;
    target.opset = target.opset ? opset : 0;
    Legalizer elsewhere = {legalizer->optimizer, &target, opset, legalizer->adapters};
    if (is_legal(&target, opset, node))
        return NULL;
    Search search;
    const char *why = NULL;
    ArenaMark mark = arena_mark(legalizer->optimizer->scratch);
    why = search_at(&elsewhere, &search, node, true, &why) ? NULL : arena_format(legalizer->arena, "%s", why);
    end_rewrite(&search.rw, node, false);
    arena_rewind(legalizer->optimizer->scratch, mark);
    return why;
}

static Obstacle *obstacle_like(Legalizer *legalizer, const Node *node, const char *why)
{
    Obstacles *obstacles = &legalizer->obstacles;
    for (size_t i = 0; i < obstacles->count; i++)
        if (strcmp(obstacles->at[i].node->op_type, node->op_type) == 0 && strcmp(obstacles->at[i].why, why) == 0)
            return &obstacles->at[i];
    if (obstacles->count == MAX_OBSTACLES)
        return NULL;
    VEC_PUSH(legalizer->arena, obstacles, ((Obstacle){node, why, .lowest_opset = legalizer->opset}));
    return &obstacles->at[obstacles->count - 1];
}

static void note_obstacle(Node *node, void *data)
{
    Legalizer *legalizer = data;
    if (is_legal(legalizer->target, legalizer->opset, node))
        return;
    const char *why = why_stuck(legalizer, node, legalizer->opset);
    Obstacle *obstacle = obstacle_like(legalizer, node, why ? why : "it is needed to name an output, or was kept");
    if (!obstacle)
        return;
    VEC_PUSH(legalizer->arena, &obstacle->nodes, node);
    int64_t *opset = &obstacle->lowest_opset;
    *opset = why && legalizer->target->opset ? *opset : 0;
    while (*opset && why_stuck(legalizer, node, *opset))
        *opset = *opset < domain_infos[DOMAIN_ONNX].newest_opset ? *opset + 1 : 0;
}

Obstacles find_obstacles(Optimizer *optimizer, Arena *arena, const Target *target)
{
    Legalizer legalizer = {optimizer, target, optimizer->model->opsets.onnx, index_adapters(arena), arena};
    for_all_nodes(optimizer->model->graph, note_obstacle, &legalizer);
    return legalizer.obstacles;
}
