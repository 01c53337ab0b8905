/* Tells the user what was asked about, and fails if the result is not what was required. */
#include "passes/phases/steps.h"

#include "passes/legalize/legalize.h"
#include "src/report/report.h"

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

static void log_report(const Job *job, void (*write)(Text *, const Job *))
{
    Text text = {job->arena};
    write(&text, job);
    log_text(job, ONNXFOLD_LOG_REPORT, &text);
}

void verify_phase(Job *job, Optimizer *optimizer)
{
    const Settings *settings = job->settings;
    int64_t unlisted = job->history->report.initializers_unlisted;
    if (job->options->verify && !job->options->stop_after && optimizer->journal.rewrites >= optimizer->journal.cap)
        env_fail(job->model->env, STATUS_INTERNAL, "internal error: the rules do not settle");
    verify_model(job->model);
    if (settings->dtype) {
        for_all_nodes(job->model->graph, refuse_other_precision, job);
        refuse_other_precision(job->model->graph->sink, job);
    }
    if (unlisted)
        log_line(job, ONNXFOLD_LOG_NOTICE, "%s with a default became constant; --mutable-initializer prevents that",
                 counted(job->arena, unlisted, "input"));
    if (settings->graph_diff)
        log_report(job, write_graph_diff);
    if (settings->explain)
        log_report(job, write_explanation);
    enforce_requirements(job);
    if (asks_for_conversion(&job->options->target))
        refuse_obstacles(job, optimizer, &job->options->target);
    if (job->options->target.opset)
        warn_of_missing_kernels(job);
}
