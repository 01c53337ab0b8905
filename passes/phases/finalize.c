/* Makes the graph what a file will hold. */
#include "passes/phases/steps.h"

#include "passes/functions.h"
#include "passes/shields.h"
#include "passes/specialize/specialize.h"
#include "src/ir/names.h"

/* Before opset 11 both must give one shape, but a runtime runs those that it cannot see to differ. */
static bool branches_disagree(const Node *node)
{
    bool old_if = node->kind == OP_IF && node->signature->since < 11 && node->state == NODE_INFERRED;
    for (int i = 0; old_if && i < node->output_count; i++)
        if (facts_contradict(&graph_output(node_subgraph(node, 0), i)->fact,
                             &graph_output(node_subgraph(node, 1), i)->fact))
            return true;
    return false;
}

static void note_misfit_branch(Node *node, void *unused)
{
    (void)unused;
    node->graph->model->has_misfit_branch |=
        (node->state == NODE_INVALID && node->graph->owner) || branches_disagree(node);
}

void finalize_phase(Job *job, Optimizer *optimizer)
{
    add_shields(optimizer);
    drop_unused_functions(&optimizer->journal);
    settle_inputs(job);
    if (has_quirk(&job->options->target, QUIRK_CHECKS_DEAD_BRANCHES))
        for_all_nodes(job->model->graph, note_misfit_branch, NULL);
    settle_names(job->model);
}
