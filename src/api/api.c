#include "onnxfold.h"

#include "config.h"
#include "passes/optimize.h"
#include "proto/model_io.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct onnxfold_context {
    Options options;
    WriteOptions write;
    int threads;
    int (*cancelled)(void *data);
    void *cancelled_data;
    char error[ENV_MESSAGE_SIZE];
};

struct onnxfold_model {
    onnxfold_context *context;
    Env *env;
    Model *model;
    const char *path; /* of the step under way */
    const char *text;
    Report report;
    int64_t nodes_before, size_after;
};

const char *onnxfold_version(void)
{
    return PACKAGE_VERSION;
}

onnxfold_context *onnxfold_context_new(void)
{
    onnxfold_context *context = calloc(1, sizeof *context);
    if (context)
        context->options.level = LEVEL_DEFAULT;
    return context;
}

void onnxfold_context_free(onnxfold_context *context)
{
    free(context);
}

const char *onnxfold_error(const onnxfold_context *context)
{
    return context->error;
}

onnxfold_status onnxfold_set_option(onnxfold_context *context, const char *key, const char *value)
{
    Options *options = &context->options;
    if (strcmp(key, "exact") == 0)
        options->level = LEVEL_EXACT;
    else if (strcmp(key, "aggressive") == 0)
        options->level = LEVEL_AGGRESSIVE;
    else if (strcmp(key, "fold_all") == 0)
        options->fold_all = true;
    else if (strcmp(key, "verify_ir") == 0 || strcmp(key, "verbose") == 0)
        options->verify = true;
    else if (strcmp(key, "save_as_external_data") == 0)
        context->write.external_data = true;
    else if (strcmp(key, "threads") == 0 && value)
        context->threads = (int)strtol(value, NULL, 10);
    else if (strcmp(key, "stop_after") == 0 && value)
        options->stop_after = strtol(value, NULL, 10);
    else if (strcmp(key, "skip_optimization") == 0 && value && rule_named(value) >= 0)
        options->skipped[rule_named(value)] = true;
    else {
        snprintf(context->error, sizeof context->error, "there is no option %s %s", key, value ? value : "");
        return ONNXFOLD_BAD_ARGUMENT;
    }
    return ONNXFOLD_OK;
}

void onnxfold_on_cancel(onnxfold_context *context, int (*cancelled)(void *data), void *data)
{
    context->cancelled = cancelled;
    context->cancelled_data = data;
}

static bool ask_cancelled(void *data)
{
    const onnxfold_context *context = data;
    return context->cancelled && context->cancelled(context->cancelled_data);
}

static onnxfold_status attempt(onnxfold_model *model, void (*step)(void *model))
{
    if (env_try(model->env, step, model))
        return ONNXFOLD_OK;
    memcpy(model->context->error, model->env->message, sizeof model->context->error);
    return (onnxfold_status)model->env->status;
}

static void read_file(void *data)
{
    onnxfold_model *model = data;
    model->model = read_model(model->env, source_open(model->env, model->path, true), model->path);
    model->nodes_before = count_nodes(model->model->graph);
}

static void load(void *data)
{
    onnxfold_model *model = data;
    if (!env_try(model->env, read_file, model))
        env_fail(model->env, model->env->status, "%s: %s", model->path, model->env->message);
}

onnxfold_status onnxfold_load_file(onnxfold_context *context, const char *path, onnxfold_model **model)
{
    onnxfold_model *loaded = calloc(1, sizeof *loaded);
    *model = NULL;
    if (!loaded || !(loaded->env = env_new())) {
        free(loaded);
        snprintf(context->error, sizeof context->error, "out of memory");
        return ONNXFOLD_NO_MEMORY;
    }
    loaded->context = context;
    loaded->path = path;
    loaded->env->threads = context->threads > 0 ? context->threads : loaded->env->threads;
    loaded->env->cancelled = ask_cancelled;
    loaded->env->cancelled_data = context;
    onnxfold_status status = attempt(loaded, load);
    if (status == ONNXFOLD_OK)
        *model = loaded;
    else
        onnxfold_model_free(loaded);
    return status;
}

static void run(void *data)
{
    onnxfold_model *model = data;
    optimize(model->model, &model->context->options, &model->report);
}

onnxfold_status onnxfold_optimize(onnxfold_model *model)
{
    return attempt(model, run);
}

static void save(void *data)
{
    onnxfold_model *model = data;
    WriteOptions options = model->context->write;
    options.size_limit = model->report.size_limit;
    model->size_after = write_model_file(model->model, model->path, &options);
}

onnxfold_status onnxfold_save_file(onnxfold_model *model, const char *path)
{
    model->path = path;
    return attempt(model, save);
}

static void summarize(void *data)
{
    onnxfold_model *model = data;
    model->text = arena_format(model->env->lasting, "nodes %" PRId64 " -> %" PRId64 "\n", model->nodes_before,
                               count_nodes(model->model->graph));
    for (int i = 0; rule_at(i); i++)
        if (model->report.fired[i])
            model->text = arena_format(model->env->lasting, "%s%s %" PRId64 "\n", model->text, rule_at(i)->name,
                                       model->report.fired[i]);
}

onnxfold_status onnxfold_summary(onnxfold_model *model, const char **text)
{
    onnxfold_status status = attempt(model, summarize);
    *text = model->text;
    return status;
}

void onnxfold_model_free(onnxfold_model *model)
{
    if (model)
        env_free(model->env);
    free(model);
}
