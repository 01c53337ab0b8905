/* Contexts, their callbacks, and the running of steps. */
#include "config.h"
#include "src/api/handles.h"
#include "src/base/parallel.h"
#include "src/options/options.h"

#include <stdio.h>
#include <stdlib.h>

_Static_assert((int)ONNXFOLD_DECLINED == (int)STATUS_DECLINED, "the two lists of statuses must match");

const char *onnxfold_version(void)
{
    return PACKAGE_VERSION;
}

onnxfold_context *onnxfold_context_new(void)
{
    onnxfold_context *context = calloc(1, sizeof *context);
    if (!context || !(context->env = env_new())) {
        free(context);
        return NULL;
    }
    onnxfold_reset_options(context);
    return context;
}

void onnxfold_context_free(onnxfold_context *context)
{
    if (context) {
        destroy_registrations(context);
        if (context->settings_arena)
            arena_free(context->settings_arena); /* it may hold a target file's JSON */
        env_free(context->env);
    }
    free(context);
}

const char *onnxfold_error(const onnxfold_context *context)
{
    return context ? context->error : "there is no context";
}

onnxfold_status context_fail(onnxfold_context *context, onnxfold_status status, const char *message)
{
    if (context)
        copy_printable(context->error, sizeof context->error, message);
    return status;
}

onnxfold_status null_argument(onnxfold_context *context, const char *function)
{
    if (context)
        snprintf(context->error, sizeof context->error, "an argument of %s is NULL", function);
    return ONNXFOLD_BAD_ARGUMENT;
}

void onnxfold_on_log(onnxfold_context *context, onnxfold_log_callback *callback, void *data)
{
    if (context)
        context->log = (Log){callback, data};
}

void onnxfold_on_progress(onnxfold_context *context, onnxfold_progress_callback *callback, void *data)
{
    if (context) {
        context->progress = callback;
        context->progress_data = data;
    }
}

void onnxfold_on_cancel(onnxfold_context *context, onnxfold_cancel_callback *callback, void *data)
{
    if (context) {
        context->cancelled = callback;
        context->cancelled_data = data;
    }
}

bool is_cancelled(void *data)
{
    const onnxfold_context *context = data;
    return context->cancelled && context->cancelled(context->cancelled_data);
}

int threads_of(const onnxfold_context *context)
{
    return context->settings.threads ? (int)context->settings.threads : default_threads();
}

Job job_on(onnxfold_model *model, Arena *arena)
{
    const onnxfold_context *context = model->context;
    return (Job){model->model, &model->history, &context->settings, &context->settings.options, &context->log, arena};
}

typedef struct Attempt {
    onnxfold_context *context;
    onnxfold_model *model;
    ContextStep *context_step;
    ModelStep *model_step;
    void *data;
    Env *env;
    Arena *scratch;
} Attempt;

static void run_step(void *data)
{
    Attempt *attempt = data;
    attempt->scratch = arena_new(attempt->env);
    if (attempt->model)
        attempt->model_step(attempt->model, attempt->scratch, attempt->data);
    else
        attempt->context_step(attempt->context, attempt->scratch, attempt->data);
}

static onnxfold_status run_attempt(Attempt *attempt)
{
    Env *env = attempt->env;
    env->threads = threads_of(attempt->context);
    env->progress = -1;
    bool done = env_try(env, run_step, attempt);
    if (attempt->scratch)
        arena_free(attempt->scratch);
    return done ? ONNXFOLD_OK : context_fail(attempt->context, (onnxfold_status)env->status, env->message);
}

onnxfold_status context_attempt(onnxfold_context *context, ContextStep *step, void *data)
{
    if (!context)
        return ONNXFOLD_BAD_ARGUMENT;
    return run_attempt(&(Attempt){context, .context_step = step, .data = data, .env = context->env});
}

onnxfold_status model_attempt(onnxfold_model *model, ModelStep *step, void *data)
{
    if (!model)
        return ONNXFOLD_BAD_ARGUMENT;
    if (model->failure)
        return context_fail(model->context, model->failure, model->failure_message);
    return run_attempt(&(Attempt){model->context, model, .model_step = step, .data = data, .env = model->env});
}

static void set_option(onnxfold_context *context, Arena *scratch, void *data)
{
    (void)scratch;
    const char *const *pair = data;
    if (!context->settings_arena)
        context->settings_arena = arena_new(context->env);
    Settings changed = context->settings; /* so that a failure changes nothing */
    settings_set(context->settings_arena, &changed, pair[0], pair[1]);
    context->settings = changed;
}

onnxfold_status onnxfold_set_option(onnxfold_context *context, const char *key, const char *value)
{
    return key ? context_attempt(context, set_option, (const char *[]){key, value}) : NULL_ARGUMENT(context);
}

void onnxfold_reset_options(onnxfold_context *context)
{
    if (!context)
        return;
    if (context->settings_arena)
        arena_free(context->settings_arena);
    context->settings_arena = NULL;
    context->settings = default_settings();
    context->settings.options.extensions = extensions_of(context);
}
