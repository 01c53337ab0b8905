/* Outputs of If and Loop that need not pass through them. Measure: the number of their outputs that are read. */
#include "passes/rewriter.h"

#include "src/ir/edit.h"

/* If(c, x, x) => x */
static bool bypass_branches(Rewriter *rw, Node *node)
{
    bool changed = false;
    for (int i = 0; i < node->output_count; i++) {
        Value *first = graph_output(node_subgraph(node, 0), i);
        if (first == graph_output(node_subgraph(node, 1), i))
            changed |= rewrite_value(rw, node->outputs[i], first);
    }
    return changed;
}

/* An If's output, or a Loop's scanned output, that nothing reads => nothing */
static bool drop_unread_outputs(Rewriter *rw, Node *node)
{
    (void)rw;
    bool loops = node->kind == OP_LOOP;
    bool changed = false;
    for (int i = node->output_count - 1; i >= (loops ? node->input_count - 2 : 0); i--) {
        if (node->outputs[i]->uses)
            continue;
        Graph *inner;
        for (int j = 0; (inner = node_subgraph(node, j)); j++)
            graph_remove_output(inner, i + loops);
        node_remove_output(node, i);
        changed = true;
    }
    return changed;
}

/* A carried value that the body hands on unchanged, or that of a Loop with no trip => its first value */
static bool bypass_loop(Rewriter *rw, Node *node)
{
    const Graph *body = node_subgraph(node, 0);
    double trips;
    bool idle =
        (known_fill(rw, node_input(node, 0), &trips) && trips <= 0) || is_filled_with(rw, node_input(node, 1), 0);
    bool changed = false;
    for (int i = 2; i < node->input_count; i++) {
        Value *first = node_input(node, i);
        if (first->fact.kind == FACT_TENSOR && (idle || graph_output(body, i - 1) == body->inputs.at[i]))
            changed |= rewrite_value(rw, node->outputs[i - 2], first);
    }
    return changed;
}

const Rule control_rules[] = {
    {"bypass-branches", LEVEL_EXACT, STAGE_CLEAN, ON(OP_IF), bypass_branches,
     "An output that both branches take from the same outer value becomes that value."},
    {"bypass-loop", LEVEL_EXACT, STAGE_CLEAN, ON(OP_LOOP), bypass_loop,
     "A carried value that no trip changes becomes its first value."},
    {"drop-unread-outputs", LEVEL_EXACT, STAGE_CLEAN, ON(OP_IF, OP_LOOP), drop_unread_outputs,
     "An If loses its unread outputs, and a Loop its unread scanned ones."},
    {0},
};
