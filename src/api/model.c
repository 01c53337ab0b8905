/* The steps on a model: load, optimize, save. */
#include "src/api/call.h"

#include "passes/phases/phases.h"
#include "src/os/path.h"
#include "src/os/system.h"

#include <stdlib.h>
#include <string.h>

static onnxfold_status timed(onnxfold_model *model, const char *activity, ModelStep *step, void *data)
{
    if (!model)
        return ONNXFOLD_BAD_ARGUMENT;
    double start = clock_seconds();
    model->history.activity = activity;
    onnxfold_status status = model_attempt(model, step, data);
    model->history.activity = NULL;
    model->history.seconds += clock_seconds() - start;
    return status;
}

static bool poll_caller(void *data)
{
    const onnxfold_model *model = data;
    const onnxfold_context *context = model->context;
    if (context->progress && model->history.activity)
        context->progress(context->progress_data, model->history.activity, model->env->progress);
    return is_cancelled(model->context);
}

typedef struct Origin {
    const char *path;
    const void *bytes;
    size_t size;
} Origin;

static void read_source(void *data)
{
    onnxfold_model *model = data;
    model->model = read_model(model->env, model->history.source, model->history.path);
}

static void list_files(onnxfold_model *model)
{
    Arena *arena = model->env->lasting;
    int folder_length = (int)(path_file_name(model->history.path) - model->history.path);
    VEC_PUSH(arena, &model->history.files, model->history.path);
    const Source *data;
    for (size_t i = 0; (data = model_data_file(model->model, i)); i++)
        VEC_PUSH(arena, &model->history.files,
                 arena_format(arena, "%.*s%s", folder_length, model->history.path, data->location));
}

static void load(onnxfold_model *model, Arena *scratch, void *data)
{
    (void)scratch;
    const Origin *origin = data;
    Env *env = model->env;
    Source *source = origin->path ? source_open(env, origin->path, true)
                                  : source_of_bytes(env, "the model", origin->bytes, origin->size);
    source->host_files = host_files_of(model->context, env->lasting);
    source->may_lack_data = !origin->path && !source->host_files && model->context->settings.allow_missing_data;
    model->history.source = source;
    model->history.path = origin->path ? model->history.source->path : NULL;
    if (!env_try(env, read_source, model)) {
        if (model->history.path && env->status != STATUS_CANCELLED)
            env_fail(env, env->status, "%s: %s", model->history.path, env->message);
        env_fail_again(env);
    }
    if (model->history.path)
        list_files(model);
    record_loaded_nodes(&model->history, model->model);
}

static onnxfold_status load_from(onnxfold_context *context, Origin origin, onnxfold_model **model)
{
    if (model)
        *model = NULL;
    if (!context || !model || (!origin.path && !origin.bytes))
        return context_fail(context, ONNXFOLD_BAD_ARGUMENT, "the model to load, or the place for it, is NULL");
    onnxfold_model *loaded = calloc(1, sizeof *loaded);
    if (!loaded || !(loaded->env = env_new())) {
        free(loaded);
        return context_fail(context, ONNXFOLD_NO_MEMORY, "out of memory");
    }
    loaded->context = context;
    loaded->history.saved_bytes = -1;
    loaded->env->cancelled = poll_caller;
    loaded->env->cancelled_data = loaded;
    onnxfold_status status = timed(loaded, "reading", load, &origin);
    if (status == ONNXFOLD_OK)
        *model = loaded;
    else
        onnxfold_model_free(loaded);
    return status;
}

onnxfold_status onnxfold_load_file(onnxfold_context *context, const char *path, onnxfold_model **model)
{
    return load_from(context, (Origin){path}, model);
}

onnxfold_status onnxfold_load_bytes(onnxfold_context *context, const void *bytes, size_t size, onnxfold_model **model)
{
    return load_from(context, (Origin){NULL, bytes, size}, model);
}

const char *onnxfold_model_dependency(const onnxfold_model *model, size_t index)
{
    return model && index < model->history.files.count ? model->history.files.at[index] : NULL;
}

static void run_job(onnxfold_model *model, Arena *scratch, void *unused)
{
    (void)unused;
    if (model->view)
        model->view->scope.expired = true;
    model->view = NULL;
    Job job = job_on(model, scratch);
    run_phases(&job);
}

onnxfold_status onnxfold_optimize(onnxfold_model *model)
{
    if (model && model->history.optimized && !model->failure)
        return context_fail(model->context, ONNXFOLD_BAD_ARGUMENT, "the model has been optimized already");
    onnxfold_status status = timed(model, "optimizing", run_job, NULL);
    if (model && (model->failure = status))
        memcpy(model->failure_message, model->context->error, sizeof model->failure_message);
    return status;
}

static WriteOptions write_options(onnxfold_model *model)
{
    const Settings *settings = &model->context->settings;
    WriteOptions options = settings->write;
    options.recording = settings->recording ? settings->recording : settings->options.target.recording;
    options.one_file = has_quirk(&settings->options.target, QUIRK_NO_EXTERNAL_DATA) && !options.reuse_external_data;
    options.size_limit = model->history.report.size_limit;
    return options;
}

static void save_file(onnxfold_model *model, Arena *scratch, void *path)
{
    (void)scratch;
    WriteOptions options = write_options(model);
    model->history.saved_bytes = write_model_file(model->model, path, &options);
}

onnxfold_status onnxfold_save_file(onnxfold_model *model, const char *path)
{
    return path ? timed(model, "writing", save_file, (void *)path) : NULL_ARGUMENT(model ? model->context : NULL);
}

static void save_bytes(onnxfold_model *model, Arena *scratch, void *result)
{
    WriteOptions options = write_options(model);
    if (options.external_data || options.reuse_external_data)
        env_fail(model->env, STATUS_BAD_ARGUMENT, "%s needs the output to be a file",
                 options.external_data ? "--save-as-external-data" : "--reuse-external-data");
    Bytes *bytes = model_bytes(scratch, model->model, &options);
    model->history.saved_bytes = (int64_t)bytes->size;
    *(Bytes *)result = *bytes;
    bytes->at = NULL;
}

onnxfold_status onnxfold_save_bytes(onnxfold_model *model, void **bytes, size_t *size)
{
    if (!bytes || !size)
        return NULL_ARGUMENT(model ? model->context : NULL);
    Bytes result = {0};
    onnxfold_status status = timed(model, "writing", save_bytes, &result);
    *bytes = result.at;
    *size = result.size;
    return status;
}

void onnxfold_model_free(onnxfold_model *model)
{
    if (model)
        env_free(model->env);
    free(model);
}

void onnxfold_free(void *bytes)
{
    free(bytes);
}

onnxfold_status onnxfold_simplify_file(onnxfold_context *context, const char *input, const char *output)
{
    if (!output)
        return NULL_ARGUMENT(context);
    onnxfold_model *model;
    onnxfold_status status = onnxfold_load_file(context, input, &model);
    status = status ? status : onnxfold_optimize(model);
    status = status ? status : onnxfold_save_file(model, output);
    onnxfold_model_free(model);
    return status;
}

onnxfold_status onnxfold_simplify_bytes(onnxfold_context *context, const void *input, size_t input_size, void **output,
                                        size_t *output_size)
{
    if (!output || !output_size)
        return NULL_ARGUMENT(context);
    *output = NULL;
    *output_size = 0;
    onnxfold_model *model;
    onnxfold_status status = onnxfold_load_bytes(context, input, input_size, &model);
    status = status ? status : onnxfold_optimize(model);
    status = status ? status : onnxfold_save_bytes(model, output, output_size);
    onnxfold_model_free(model);
    return status;
}
