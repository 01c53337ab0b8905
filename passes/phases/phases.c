#include "passes/phases/phases.h"

#include "passes/optimize.h"
#include "passes/specialize/specialize.h"
#include "src/check/check.h"
#include "src/report/report.h"

#include <inttypes.h>

static void log_rewrite(void *job, const char *rule, const char *node)
{
    log_line(job, ONNXFOLD_LOG_REWRITE, "%s: %s", rule, node);
}

static void refuse_other_opset(const Job *job)
{
    int64_t wanted = job->settings->target_opset, present = opset_version(&job->model->opsets, "");
    if (wanted && wanted != present)
        job_refuse(job,
                   "the model has opset %" PRId64 ", and converting it to --target-opset %" PRId64 " is not offered",
                   present, wanted);
}

/* Small constants do not count: Resize takes its scales as float whatever the model's precision. */
static void refuse_other_precision(Node *node, void *data)
{
    enum { MOST_ARGUMENT_ELEMENTS = 16 };
    const Job *job = data;
    for (int i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        if (!value || !is_real(value->fact.type) || value->fact.type == job->settings->dtype ||
            (value->fact.constant && value->fact.constant->count <= MOST_ARGUMENT_ELEMENTS && !is_sink(node)))
            continue;
        job_refuse(job, "the value %s is %s, and converting the model to --dtype %s is not offered",
                   value->name ? value->name : node_label(node), element_name(value->fact.type),
                   job->settings->dtype == TYPE_FLOAT ? "fp32" : "fp16");
    }
}

/* Inside a branch, a node that cannot run may never be reached. */
static void refuse_invalid_nodes(const Job *job)
{
    FOR_EACH_NODE (node, job->model->graph) {
        Names operands = {0};
        for (int i = 0; node->state == NODE_INVALID && i < node->input_count; i++)
            if (node_input(node, i))
                VEC_PUSH(job->arena, &operands, shape_text(job->arena, &node_input(node, i)->fact));
        if (node->state == NODE_INVALID)
            job_refuse(job, "the graph cannot take these inputs: the %s node %s gets %s: %s", node->op_type,
                       node_label(node), join_names(job->arena, operands, 4), node->reason);
    }
}

static void log_report(const Job *job, void (*write)(Text *, const Job *))
{
    Text text = {job->arena};
    write(&text, job);
    log_text(job, ONNXFOLD_LOG_REPORT, &text);
}

void run_phases(Job *job)
{
    const Settings *settings = job->settings;
    History *history = job->history;
    Options *options = COPY(job->arena, Options, job->options, 1);
    options->on_rewrite = settings->verbose ? log_rewrite : NULL;
    options->data = job;
    job->options = options;
    history->optimized = true;
    history->added_identities = -1;

    refuse_other_opset(job);
    specialize(job);
    optimize(job->model, options, &history->report);
    if (job->model->shapes_changed || job->model->shapes_narrowed)
        refuse_invalid_nodes(job);
    settle_inputs(job);
    if (settings->dtype) {
        for_all_nodes(job->model->graph, refuse_other_precision, job);
        refuse_other_precision(job->model->graph->sink, job);
    }

    if (history->report.initializers_unlisted)
        log_line(job, ONNXFOLD_LOG_NOTICE, "%s with a default became constant; --mutable-initializer prevents that",
                 counted(job->arena, history->report.initializers_unlisted, "input"));
    if (settings->graph_diff)
        log_report(job, write_graph_diff);
    if (settings->explain)
        log_report(job, write_explanation);
    enforce_requirements(job);
    history->activity = "checking";
    if (settings->check_runs)
        check_model(job);
    else if (settings->check_inputs.count)
        log_line(job, ONNXFOLD_LOG_NOTICE, "inputs for the check were given, but no --check");
}
