/* Tells the user what was asked about, and fails if the result is not what was required. */
#include "passes/phases/steps.h"

#include "passes/legalize/legalize.h"
#include "src/report/report.h"
#include "src/target/misreadings.h"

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
    Target target = job->options->target;
    target.minds_spelling = true;
    if (target.name && (asks_for_conversion(&target) || may_misread(&target)))
        give_verdict(job, find_obstacles(optimizer, job->arena, &target));
    if (target.opset && !has_quirk(&target, QUIRK_REGISTERED_KERNELS))
        warn_of_missing_kernels(job);
}
