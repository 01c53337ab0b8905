#include "src/tensor/source.h"

#include "src/base/checked.h"
#include "src/base/parallel.h"

#include <errno.h>
#include <stdatomic.h>
#include <string.h>

static void close_source(void *source)
{
    file_close(&((Source *)source)->file);
}

Source *source_open(Env *env, const char *path, bool keep_open)
{
    Source *source = source_of_bytes(env, path, NULL, 0);
    arena_defer(env->lasting, close_source, source);
    int error = file_open_to_read(path, &source->file);
    if (error)
        env_fail_errno(env, error, "cannot open %s", path);
    source_check(env, source, file_status(source->file, &source->status));
    if (source->status.kind != FILE_REGULAR)
        env_fail(env, STATUS_IO, "%s is %s", path,
                 source->status.kind == FILE_FOLDER ? "a directory" : "not a regular file");
    source->size = source->status.size;
    if (!keep_open)
        close_source(source);
    return source;
}

static void require_host(Env *env, int status, const char *location)
{
    if (status)
        env_fail(env, status == STATUS_NO_MEMORY || status == STATUS_CANCELLED ? (Status)status : STATUS_IO,
                 "the callback cannot read the external data %s", location);
}

Source *source_of_host(Env *env, const HostFiles *host, const char *location)
{
    Source source = {arena_format(env->lasting, "%s", location), .host = host, .file = NO_FILE};
    require_host(env, host->size(host, location, &source.size), location);
    if (source.size > INT64_MAX / 4)
        env_fail(env, STATUS_LIMIT, "the external data %s is too large", location);
    return COPY(env->lasting, Source, &source, 1);
}

Source *source_of_bytes(Env *env, const char *label, const void *bytes, size_t size)
{
    Source *source = NEW(env->lasting, Source, 1);
    *source = (Source){.path = arena_format(env->lasting, "%s", label), .size = size, .bytes = bytes, .file = NO_FILE};
    return source;
}

void source_require_current(Env *env, const Source *source)
{
    FileStatus now;
    if (!source->bytes && (path_status(source->path, &now) != 0 || !same_version(&now, &source->status)))
        source_check(env, source, SOURCE_CHANGED);
}

/* A write changes the file's time before its bytes, so the time is looked at last. */
static int read_unchanged(const Source *source, File file, uint64_t offset, size_t size, void *into)
{
    FileStatus now;
    int error = file_read_at(file, offset, size, into);
    error = error ? error : file_status(file, &now);
    return error ? error : same_version(&now, &source->status) ? 0 : SOURCE_CHANGED;
}

int source_try_read(const Source *source, uint64_t offset, size_t size, void *into)
{
    if (size == 0)
        return 0;
    if (source->bytes) {
        memcpy(into, source->bytes + offset, size);
        return 0;
    }
    if (source->file != NO_FILE)
        return read_unchanged(source, source->file, offset, size, into);
    File file;
    int error = file_open_to_read(source->path, &file);
    error = error ? error : read_unchanged(source, file, offset, size, into);
    file_close(&file);
    return error;
}

void source_check(Env *env, const Source *source, int error)
{
    if (error == SOURCE_CHANGED)
        env_fail(env, STATUS_IO, "%s changed while it was being read", source->path);
    if (error)
        env_fail_errno(env, error, "cannot read %s", source->path);
}

enum { BYTES_PER_THREAD = 1 << 20 };

typedef struct Reading {
    const Source *source;
    uint64_t offset;
    char *into;
    atomic_int error;
} Reading;

static void read_share(void *data, int64_t from, int64_t to, int worker)
{
    (void)worker;
    Reading *reading = data;
    int error =
        source_try_read(reading->source, reading->offset + (uint64_t)from, (size_t)(to - from), reading->into + from);
    if (error)
        reading->error = error;
}

void source_read(Env *env, const Source *source, uint64_t offset, size_t size, void *into)
{
    if (source->host) {
        require_host(env, size ? source->host->read(source->host, source->path, offset, size, into) : 0, source->path);
        return;
    }
    Reading reading = {source, offset, into};
    parallel_for(env, (int64_t)size, BYTES_PER_THREAD, read_share, &reading);
    source_check(env, source, reading.error);
}

typedef struct RunReading {
    Reading reading;
    const SourceRuns *runs;
} RunReading;

/* Only the last read asks whether the file has changed, which would otherwise take as long as the short reads do. */
static void read_runs_share(void *data, int64_t from, int64_t to, int worker)
{
    (void)worker;
    RunReading *job = data;
    const Source *source = job->reading.source;
    size_t size = job->runs->size;
    int error = 0;
    for (int64_t run = from; run < to && !error; run++) {
        uint64_t offset = job->runs->offset_of(job->runs->data, run);
        char *into = job->reading.into + (size_t)run * size;
        error = !source->bytes && source->file != NO_FILE && run < to - 1
                    ? file_read_at(source->file, offset, size, into)
                    : source_try_read(source, offset, size, into);
    }
    if (error)
        job->reading.error = error;
}

void source_read_runs(Env *env, const Source *source, const SourceRuns *runs, void *into)
{
    if (runs->count == 1 || source->host) {
        for (int64_t run = 0; run < runs->count; run++)
            source_read(env, source, runs->offset_of(runs->data, run), runs->size,
                        (char *)into + (size_t)run * runs->size);
        return;
    }
    RunReading job = {{source, 0, into}, runs};
    parallel_for(env, runs->count, ceil_div(BYTES_PER_THREAD, (int64_t)runs->size), read_runs_share, &job);
    source_check(env, source, job.reading.error);
}
