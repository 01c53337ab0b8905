#include "proto/staged_file.h"

#include "proto/paths.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void discard(void *data)
{
    const StagedFile *file = data;
    if (file->descriptor >= 0)
        close(file->descriptor);
    if (file->temporary)
        unlink(file->temporary);
}

static StagedFile *staged_new(Arena *arena, const char *path)
{
    StagedFile *file = NEW(arena, StagedFile, 1);
    *file = (StagedFile){arena->env, path, NULL, -1};
    arena_defer(arena, discard, file);
    return file;
}

static const char *temporary_name(Arena *arena, const char *path, int attempt)
{
    return arena_format(arena, "%s.onnxfold-%ld-%d", path_folder(arena, path), (long)getpid(), attempt);
}

static _Noreturn void fail(const StagedFile *file)
{
    env_fail_errno(file->env, errno, "cannot write %s", file->path);
}

StagedFile *staged_open(Arena *arena, const char *path)
{
    StagedFile *file = staged_new(arena, path);
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (exists && !S_ISREG(old.st_mode)) {
        file->descriptor = open(path, O_WRONLY | O_CLOEXEC);
        if (file->descriptor < 0)
            fail(file);
        return file;
    }
    for (int attempt = 0; !file->temporary; attempt++) {
        const char *name = temporary_name(arena, path, attempt);
        file->descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, exists ? old.st_mode & 0777 : 0666);
        if (file->descriptor < 0 && errno != EEXIST)
            fail(file);
        file->temporary = file->descriptor >= 0 ? name : NULL;
    }
    if (exists)
        fchmod(file->descriptor, old.st_mode & 0777); /* past the umask; not every file system has modes */
    return file;
}

int staged_write(void *data, const void *bytes, size_t size)
{
    const StagedFile *file = data;
    for (size_t done = 0; done < size;) {
        ssize_t written = write(file->descriptor, (const char *)bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            return errno;
        done += written > 0 ? (size_t)written : 0;
    }
    return 0;
}

void staged_close(StagedFile *file, bool durable)
{
    if (durable && file->temporary && fsync(file->descriptor) != 0)
        fail(file);
    int descriptor = file->descriptor;
    file->descriptor = -1;
    if (close(descriptor) != 0)
        fail(file);
}

void staged_publish(StagedFile *file)
{
    if (file->temporary && rename(file->temporary, file->path) != 0)
        fail(file);
    file->temporary = NULL;
}

StagedFile *staged_link(Arena *arena, const StagedFile *file)
{
    StagedFile *twin = staged_new(arena, file->path);
    for (int attempt = 0; file->temporary; attempt++) {
        const char *name = temporary_name(arena, file->path, attempt);
        if (link(file->temporary, name) == 0) {
            twin->temporary = name;
            return twin;
        }
        if (errno != EEXIST)
            break;
    }
    return NULL;
}
