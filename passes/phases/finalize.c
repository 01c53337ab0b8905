/* Makes the graph what a file will hold. */
#include "passes/phases/steps.h"

#include "passes/functions.h"
#include "passes/rewriter.h"
#include "passes/shields.h"
#include "passes/specialize/specialize.h"
#include "src/base/side_table.h"
#include "src/ir/edit.h"
#include "src/ir/names.h"

#include <string.h>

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

/* An Identity that gives an output its name becomes another operator that changes nothing, if the target lacks it. */
static void replace_identity(Node *node, void *unused)
{
    (void)unused;
    Model *model = node->graph->model;
    const Fact *fact = node->kind == OP_IDENTITY ? &node->outputs[0]->fact : NULL;
    if (!fact || fact->kind != FACT_TENSOR || !fact->type || !target_lack(model->target, node))
        return;
    const struct {
        OpKind kind;
        bool fits;
        Attributes attributes;
    } stand_ins[] = {
        {OP_CAST, true, ATTRIBUTES(int_attribute("to", fact->type))},
        {OP_CONCAT, fact->rank > 0, ATTRIBUTES(int_attribute("axis", 0))},
        {OP_TRANSPOSE, fact->rank == 0, NO_ATTRIBUTES},
    };
    for (int i = 0; i < COUNT_OF(stand_ins); i++) {
        const Signature *signature = signature_at(stand_ins[i].kind, model->opsets.onnx);
        if (stand_ins[i].fits && signature && parameter_accepts(signature_input(signature, 0), fact->type) &&
            target_has_operator(model->target, signature->kind, fact->type) && !is_storage_type(fact->type)) {
            node_set_operator(node, signature, stand_ins[i].attributes);
            return;
        }
    }
}

/* An output that is also an input or another output gets its name from an Identity, which takes no sequence before
 * opset 14. Such a sequence, which a conversion can leave, is copied by adding an item and erasing it. */
static void copy_shared_sequences(Optimizer *optimizer, const Graph *graph)
{
    SideTable names = {optimizer->scratch};
    for (int i = 0; i < graph->sink->input_count; i++) {
        Value *list = graph_output(graph, i);
        const char *name = graph->ports.at[i].name;
        const char *taken = list->kind == VALUE_INPUT ? list->name : side_get(&names, list->id);
        if (!taken)
            side_set(&names, list->id, name);
        bool shared = list->graph != graph || (taken && strcmp(taken, name) != 0);
        if (!shared || list->fact.kind != FACT_SEQUENCE || !list->fact.element->type)
            continue;
        Rewriter rw = rewriter_at(optimizer, graph->sink);
        Value *longer =
            EMIT(&rw, OP_SEQUENCE_INSERT, NO_ATTRIBUTES, list, emit_scalar(&rw, list->fact.element->type, 0));
        end_rewrite(&rw, graph->sink,
                    rewrite_input(graph->sink, i, EMIT(&rw, OP_SEQUENCE_ERASE, NO_ATTRIBUTES, longer)));
    }
}

static void copy_inner_sequences(Node *node, void *optimizer)
{
    const Graph *inner;
    for (int i = 0; (inner = node_subgraph(node, i)); i++)
        copy_shared_sequences(optimizer, inner);
}

void finalize_phase(Job *job, Optimizer *optimizer)
{
    add_shields(optimizer);
    if (job->model->opsets.onnx < 14) {
        copy_shared_sequences(optimizer, job->model->graph);
        for_all_nodes(job->model->graph, copy_inner_sequences, optimizer);
    }
    drop_unused_functions(&optimizer->journal);
    settle_inputs(job);
    suit_inputs(optimizer);
    if (has_quirk(&job->options->target, QUIRK_CHECKS_DEAD_BRANCHES))
        for_all_nodes(job->model->graph, note_misfit_branch, NULL);
    settle_names(job->model);
    if (job->options->target.lacks[OP_IDENTITY])
        for_all_nodes(job->model->graph, replace_identity, NULL);
    end_step(job->model, "finalize");
}
