#include "proto/staged_file.h"

#include "proto/paths.h"

#include <errno.h>

static void discard(void *data)
{
    StagedFile *staged = data;
    file_close(&staged->file);
    if (staged->temporary)
        file_delete(staged->temporary);
}

static StagedFile *staged_new(Arena *arena, const char *path)
{
    StagedFile *staged = NEW(arena, StagedFile, 1);
    *staged = (StagedFile){arena->env, path, NULL, NO_FILE};
    arena_defer(arena, discard, staged);
    return staged;
}

static const char *temporary_name(Arena *arena, const char *path, int attempt)
{
    return arena_format(arena, "%s.onnxfold-%ld-%d", path_folder(arena, path), process_id(), attempt);
}

static void require(const StagedFile *staged, int error)
{
    if (error)
        env_fail_errno(staged->env, error, "cannot write %s", staged->path);
}

StagedFile *staged_open(Arena *arena, const char *path)
{
    StagedFile *staged = staged_new(arena, path);
    if (path_is_special(path)) {
        require(staged, file_open_to_write(path, &staged->file));
        return staged;
    }
    FileStatus old;
    bool exists = path_status(path, &old) == 0;
    for (int attempt = 0;; attempt++) {
        const char *name = temporary_name(arena, path, attempt);
        int error = file_create(name, exists ? &old : NULL, &staged->file);
        if (error != EEXIST) {
            require(staged, error);
            staged->temporary = name;
            return staged;
        }
    }
}

static int staged_write(void *staged, const void *bytes, size_t size)
{
    return file_write(((const StagedFile *)staged)->file, bytes, size);
}

Outlet staged_outlet(StagedFile *staged)
{
    return (Outlet){staged->temporary ? NULL : staged_write, staged, staged->file};
}

void staged_close(StagedFile *staged, bool durable)
{
    if (durable && staged->temporary)
        require(staged, file_sync(staged->file));
    require(staged, file_close(&staged->file));
}

void staged_publish(StagedFile *staged)
{
    if (staged->temporary)
        require(staged, file_rename(staged->temporary, staged->path));
    staged->temporary = NULL;
}

StagedFile *staged_link(Arena *arena, const StagedFile *staged)
{
    StagedFile *twin = staged_new(arena, staged->path);
    for (int attempt = 0; staged->temporary; attempt++) {
        const char *name = temporary_name(arena, staged->path, attempt);
        int error = file_add_name(staged->temporary, name);
        if (error != EEXIST) {
            twin->temporary = error ? NULL : name;
            break;
        }
    }
    return twin->temporary ? twin : NULL;
}

typedef struct Lock {
    const char *path;
    File file;
} Lock;

static void unlock(void *data)
{
    Lock *lock = data;
    file_unlock(lock->path, &lock->file);
}

void lock_folder(Arena *arena, const char *path)
{
    Lock *lock = NEW(arena, Lock, 1);
    *lock = (Lock){path_beside(arena, path, ".onnxfold-lock"), NO_FILE};
    arena_defer(arena, unlock, lock);
    int error;
    while ((error = file_try_lock(lock->path, &lock->file)) == EAGAIN)
        env_poll(arena->env);
    if (error)
        env_fail_errno(arena->env, error, "cannot lock %s", lock->path);
}
