#include "passes/phases/phases.h"

#include "passes/phases/steps.h"
#include "passes/rule.h"
#include "passes/specialize/rename.h"
#include "passes/specialize/specialize.h"
#include "src/check/check.h"
#include "src/job/given.h"

static void specialize_phase(Job *job, Optimizer *optimizer)
{
    (void)optimizer;
    specialize(job);
    read_renames(job); /* a mistake is told before the work */
    end_step(job->model, "specialize");
}

static void (*const phases[])(Job *job, Optimizer *optimizer) = {
    specialize_phase, /* pins and cuts */
    prepare_phase,    /* inlines */
    batch_phase,      /* changes the batch size */
    raise_phase,      /* converts to a newer opset, so that the rules can use its operators */
    widen_phase,      /* converts half precision to float32, unless it is asked for */
    simplify_phase,   /* folds, and runs the rules */
    fit_phase,        /* does without the types and ranks that the target lacks */
    legalize_phase,   /* converts to an older opset, and lowers what the target lacks */
    tidy_phase,       /* runs the exact rules on what was made since */
    retry_phase,      /* lowers what could not be lowered before that */
    narrow_phase,     /* converts to half precision what can bear it */
    respell_phase,    /* rewrites what the target would misread */
    finalize_phase,   /* settles names */
    verify_phase,     /* fails if anything is left that the target lacks */
};

static void log_rewrite(void *job, const char *rule, const char *node)
{
    log_line(job, ONNXFOLD_LOG_REWRITE, "%s: %s", rule, node);
}

static void adopt_target(const Job *job, Options *options)
{
    const Target *target = &options->target;
    options->target = given_target(job);
    for (size_t i = 0; i < target->skipped_rules.count; i++)
        options->skipped[rule_named(target->skipped_rules.at[i])] = true;
    for (size_t i = 0; i < target->files.count; i++)
        note_dependency(job, target->files.at[i]);
}

void run_phases(Job *job)
{
    const Settings *settings = job->settings;
    Options *options = COPY(job->arena, Options, job->options, 1);
    options->on_rewrite = settings->verbose ? log_rewrite : NULL;
    options->data = job;
    adopt_target(job, options);
    job->options = options;
    job->history->optimized = true;
    job->model->names_settled = false;
    begin_steps(job->model);

    Optimizer *optimizer = optimizer_new(job->model, options, &job->history->report);
    for (int i = 0; i < COUNT_OF(phases); i++)
        phases[i](job, optimizer);
    optimizer_free(optimizer);

    job->history->activity = "checking";
    if (settings->check_runs)
        check_model(job);
    else if (settings->check_inputs.count || (settings->samples.count && !settings->dtype))
        log_line(job, ONNXFOLD_LOG_NOTICE, "inputs for the check were given, but no --check");
    rename_ports(job, read_renames(job));
}
