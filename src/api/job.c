/* What onnxfold_optimize does, in order. */
#include "src/api/handles.h"

static void log_rewrite(void *model, const Rule *rule, const char *node)
{
    log_line(model, ONNXFOLD_LOG_REWRITE, "%s: %s", rule->name, node);
}

void run_job(onnxfold_model *model, Arena *scratch, void *unused)
{
    (void)unused;
    (void)scratch;
    const Settings *settings = &model->context->settings;
    Options options = settings->options;
    options.on_rewrite = settings->verbose ? log_rewrite : NULL;
    options.data = model;
    model->optimized = true;
    optimize(model->model, &options, &model->report);
}
