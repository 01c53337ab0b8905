/* The nodes that stayed: explains those that were asked about, and fails for those that were forbidden. */
#include "src/report/report.h"

#include "src/job/given.h"
#include "src/report/explain.h"

#include <inttypes.h>
#include <string.h>

void write_explanation(Text *text, const Job *job)
{
    if (!job->history->optimized)
        job_refuse(job, "there is nothing to explain before onnxfold_optimize");
    Names subjects = resolve_subjects(job, job->settings->explained, SUBJECT_ANY);
    for (size_t i = 0; i < subjects.count; i++)
        if (!count_answering(job, subjects.at[i], SUBJECT_ANY))
            text_line(text, "No %s is left.", subjects.at[i]);
    explain_nodes(text, job->model, job->options, subjects);
    explain_precision(text, job, subjects);
}

void enforce_requirements(const Job *job)
{
    Names forbidden = resolve_subjects(job, job->settings->forbidden_ops, SUBJECT_OPERATOR);
    Names present = {0}, counts = {0};
    for (size_t i = 0; i < forbidden.count; i++) {
        int64_t count = count_answering(job, forbidden.at[i], SUBJECT_OPERATOR);
        if (count) {
            VEC_PUSH(job->arena, &present, forbidden.at[i]);
            VEC_PUSH(job->arena, &counts, arena_format(job->arena, "%" PRId64 " %s", count, forbidden.at[i]));
        }
    }
    Text trace = {job->arena};
    bool needs_fixed = job->settings->require_static || job->options->target.needs_fixed_shapes;
    int64_t open = needs_fixed ? explain_open_shapes(&trace, job->model, job->options) : 0;
    if (present.count)
        explain_nodes(&trace, job->model, job->options, present);
    log_text(job, ONNXFOLD_LOG_ERROR, &trace);
    if (open)
        env_fail(job->model->env, STATUS_CHECK_FAILED, "%s: %s of open shape",
                 job->settings->require_static ? "--require-static failed" : "the target needs fixed shapes",
                 counted(job->arena, open, "value"));
    if (present.count)
        env_fail(job->model->env, STATUS_CHECK_FAILED, "--forbid-op failed: %s stayed",
                 join_names(job->arena, counts, MOST_NAMES_LISTED));
}
