#include "proto/paths.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

const char *path_file_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

const char *path_folder(Arena *arena, const char *path)
{
    return arena_text(arena, path, (size_t)(path_file_name(path) - path));
}

const char *path_resolve(Arena *arena, const char *path)
{
    char resolved[PATH_MAX];
    return realpath(*path ? path : ".", resolved) ? arena_text(arena, resolved, strlen(resolved)) : NULL;
}

bool path_is_special(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

bool paths_same_file(const char *a, const char *b)
{
    struct stat first;
    struct stat second;
    return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
           first.st_ino == second.st_ino;
}
