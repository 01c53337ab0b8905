#include "src/tensor/source.h"

#include <errno.h>
#include <fcntl.h>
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

static int open_file(Env *env, const char *path)
{
    /* Without O_NONBLOCK, opening a named pipe would wait for a writer. */
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        env_fail_errno(env, errno, "cannot open %s", path);
    return descriptor;
}

Source *source_open(Env *env, const char *path, bool keep_open)
{
    Source *source = source_of_bytes(env, path, NULL, 0);
    arena_defer(env->lasting, close_source, source);
    source->descriptor = open_file(env, path);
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

void source_read(Env *env, const Source *source, uint64_t offset, size_t size, void *into)
{
    if (size == 0)
        return;
    if (source->bytes) {
        memcpy(into, source->bytes + offset, size);
        return;
    }
    int descriptor = source->descriptor >= 0 ? source->descriptor : open_file(env, source->path);
    size_t done = 0;
    ssize_t got = 1;
    while (done < size && (got > 0 || (got < 0 && errno == EINTR))) {
        got = pread(descriptor, (char *)into + done, size - done, (off_t)(offset + done));
        done += got > 0 ? (size_t)got : 0;
    }
    int error = errno;
    if (source->descriptor < 0)
        close(descriptor);
    if (got < 0)
        env_fail_errno(env, error, "cannot read %s", source->path);
    if (done < size)
        env_fail(env, STATUS_IO, "%s became shorter while it was being read", source->path);
}
