#include "src/tensor/source.h"

#include "src/base/parallel.h"

#include <errno.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static void close_source(void *data)
{
    Source *source = data;
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
}

/* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
static int open_file(const char *path)
{
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

Source *source_open(Env *env, const char *path, bool keep_open)
{
    Source *source = source_of_bytes(env, path, NULL, 0);
    arena_defer(env->lasting, close_source, source);
    source->descriptor = open_file(path);
    if (source->descriptor < 0)
        env_fail_errno(env, errno, "cannot open %s", path);
    struct stat status;
    if (fstat(source->descriptor, &status) != 0)
        env_fail_errno(env, errno, "cannot read %s", path);
    if (!S_ISREG(status.st_mode))
        env_fail(env, STATUS_IO, "%s is %s", path, S_ISDIR(status.st_mode) ? "a directory" : "not a regular file");
    source->size = (uint64_t)status.st_size;
    if (!keep_open)
        close_source(source);
    return source;
}

Source *source_of_bytes(Env *env, const char *label, const void *bytes, size_t size)
{
    Source *source = NEW(env->lasting, Source, 1);
    *source = (Source){.path = arena_format(env->lasting, "%s", label), .size = size, .bytes = bytes, .descriptor = -1};
    return source;
}

static int read_fully(int descriptor, uint64_t offset, size_t size, char *into)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = pread(descriptor, into + done, size - done, (off_t)(offset + done));
        if (got == 0 || (got < 0 && errno != EINTR))
            return got ? errno : SOURCE_CHANGED;
        done += got > 0 ? (size_t)got : 0;
    }
    return 0;
}

int source_try_read(const Source *source, uint64_t offset, size_t size, void *into)
{
    if (size == 0)
        return 0;
    if (source->bytes) {
        memcpy(into, source->bytes + offset, size);
        return 0;
    }
    int descriptor = source->descriptor >= 0 ? source->descriptor : open_file(source->path);
    if (descriptor < 0)
        return errno;
    int error = read_fully(descriptor, offset, size, into);
    if (source->descriptor < 0)
        close(descriptor);
    return error;
}

void source_check(Env *env, const Source *source, int error)
{
    if (error == SOURCE_CHANGED)
        env_fail(env, STATUS_IO, "%s changed while it was being read", source->path);
    if (error)
        env_fail_errno(env, error, "cannot read %s", source->path);
}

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
    enum { BYTES_PER_THREAD = 1 << 20 };
    Reading reading = {source, offset, into};
    parallel_for(env, (int64_t)size, BYTES_PER_THREAD, read_share, &reading);
    source_check(env, source, reading.error);
}
