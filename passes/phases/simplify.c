/* The two phases that run the rules. */
#include "passes/phases/steps.h"

#include "passes/driver.h"
#include "passes/specialize/specialize.h"

/* Inside a branch, a node that cannot run may never be reached. */
static void refuse_invalid_nodes(const Job *job)
{
    const char *remedy = "";
    if (job->declared_batch && !job->settings->batch)
        remedy = arena_format(job->arena, "; for another batch size, use --batch %s instead", job->declared_batch);
    FOR_EACH_NODE (node, job->model->graph) {
        Names operands = {0};
        for (int i = 0; node->state == NODE_INVALID && i < node->input_count; i++)
            if (node_input(node, i))
                VEC_PUSH(job->arena, &operands, shape_text(job->arena, &node_input(node, i)->fact));
        if (node->state == NODE_INVALID)
            job_refuse(job, "the graph cannot take these inputs: the %s node %s gets %s: %s%s", node->op_type,
                       node_label(node), join_names(job->arena, operands, 4), node->reason.text, remedy);
    }
}

static void run_stages(Optimizer *optimizer, Level level)
{
    Driver *driver = driver_new(optimizer, level);
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        run_stage(driver, stage);
    settle_afresh(driver);
}

void simplify_phase(Job *job, Optimizer *optimizer)
{
    run_stages(optimizer, job->options->level);
    if (job->model->shapes_changed || job->model->shapes_narrowed)
        refuse_invalid_nodes(job);
    job->simplified_at = optimizer->journal.rewrites;
}

void tidy_phase(Job *job, Optimizer *optimizer)
{
    if (optimizer->journal.rewrites != job->simplified_at)
        run_stages(optimizer, LEVEL_EXACT);
}
