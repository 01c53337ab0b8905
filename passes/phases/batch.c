/* Gives a model that was exported at one batch size another. */
#include "passes/phases/steps.h"

#include "passes/batch/batch.h"
#include "passes/driver.h"
#include "passes/specialize/batch_inputs.h"

#include <inttypes.h>

static void follow_node(const Job *job, Batch *batch, Optimizer *optimizer, Node *node)
{
    Rewriter rw = rewriter_at(optimizer, node);
    const char *obstacle = follow_items(batch, &rw, node);
    if (obstacle)
        job_fall_short(
            job, "--batch cannot pass the %s node %s: %s; cut before it with --outputs, or export the model again",
            operator_label(job->arena, node), node_label(node), obstacle);
    end_rewrite(&rw, node, true);
}

static OutputItems items_of_output(const Job *job, const Batch *batch, int index)
{
    const Graph *graph = job->model->graph;
    const Items *items = items_of(batch, graph_output(graph, index));
    if (items && !dim_is_constant(items->outer))
        job_fall_short(job, "--batch would interleave the items in the output %s", graph->ports.at[index].name);
    return items ? (OutputItems){items->axis, items->outer.offset} : (OutputItems){-1};
}

void batch_phase(Job *job, Optimizer *optimizer)
{
    if (!job->settings->batch)
        return;
    Graph *graph = job->model->graph;
    Batch batch = {exported_batch(job), wanted_batch(job), .items = {job->arena}};
    if (dim_is(batch.size, batch.exported))
        return;
    /* This makes constants of the arithmetic on the old size. Later stages would drop axes of length 1. */
    run_stage(driver_new(optimizer, job->options->level), STAGE_CLEAN);

    for (size_t i = 0; i < graph->inputs.count; i++) {
        Value *input = graph->inputs.at[i];
        if (holds_batch(input, dim_of(batch.exported))) {
            declare_batch(job, input, batch.size);
            note_items(&batch, input, (Items){0, dim_of(1), dim_of(1)});
        } else if (!input->has_default) {
            log_line(job, ONNXFOLD_LOG_NOTICE, "all items share the input %s, whose first dimension is not %" PRId64,
                     input->name, batch.exported);
        }
    }
    job->model->shapes_changed = true;
    FOR_EACH_NODE (node, graph) {
        ArenaMark mark = arena_mark(optimizer->scratch);
        follow_node(job, &batch, optimizer, node);
        arena_rewind(optimizer->scratch, mark);
    }
    OutputItems *outputs = NEW(job->arena, OutputItems, graph->output_count);
    for (int i = 0; i < graph->output_count; i++)
        outputs[i] = items_of_output(job, &batch, i);
    job->output_items = outputs;
    end_step(job->model, "batch");
    infer_afresh(&optimizer->inferrer, graph);
}
