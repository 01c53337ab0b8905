#include "src/job/job.h"

#include <stdio.h>

void log_line(const Job *job, onnxfold_log_level level, const char *format, ...)
{
    char raw[ENV_MESSAGE_SIZE], line[ENV_MESSAGE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(raw, sizeof raw, format, arguments);
    va_end(arguments);
    copy_printable(line, sizeof line, raw);
    if (job->log && job->log->callback)
        job->log->callback(job->log->data, level, line);
}

void log_text(const Job *job, onnxfold_log_level level, Text *text)
{
    if (job->log && job->log->callback && text->bytes.count)
        job->log->callback(job->log->data, level, arena_text(text->arena, text->bytes.at, text->bytes.count - 1));
}

void job_refuse(const Job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(job->arena, format, arguments);
    va_end(arguments);
    env_fail(job->model->env, STATUS_BAD_ARGUMENT, "%s", message);
}

void job_fall_short(const Job *job, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(job->arena, format, arguments);
    va_end(arguments);
    env_fail(job->model->env, STATUS_CHECK_FAILED, "%s", message);
}

void job_refuse_name(const Job *job, const char *what, const char *name, Names candidates)
{
    const char *hint = suggest_names(job->arena, name, candidates);
    if (!*hint && candidates.count)
        hint = arena_format(job->arena, "; it has %s", join_names(job->arena, candidates, MOST_NAMES_LISTED));
    job_refuse(job, "the model has no %s \"%s\"%s", what, name, hint);
}

void note_dependency(const Job *job, const char *path)
{
    Arena *lasting = job->model->env->lasting;
    if (!names_contain(job->history->files, path))
        VEC_PUSH(lasting, &job->history->files, arena_format(lasting, "%s", path));
}
