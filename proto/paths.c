#include "proto/paths.h"

#include <string.h>

enum { MAX_LINKS = 40 };

const char *path_folder(Arena *arena, const char *path)
{
    return arena_text(arena, path, (size_t)(path_file_name(path) - path));
}

const char *path_beside(Arena *arena, const char *path, const char *name)
{
    return arena_format(arena, "%s%s", path_is_absolute(name) ? "" : path_folder(arena, path), name);
}

const char *path_resolve(Arena *arena, const char *path)
{
    char resolved[MAX_PATH_SIZE];
    return real_path(*path ? path : ".", resolved) == 0 ? arena_text(arena, resolved, strlen(resolved)) : NULL;
}

/* NULL if it is no symbolic link. */
static const char *next_in_chain(Arena *arena, const char *path)
{
    char target[MAX_PATH_SIZE];
    return link_target(path, target) == 0 ? path_beside(arena, path, target) : NULL;
}

const char *path_follow(Arena *arena, const char *path)
{
    const char *next;
    for (int links = 0; links < MAX_LINKS && (next = next_in_chain(arena, path)); links++)
        path = next;
    return path;
}

bool path_exists(const char *path)
{
    return path_status(path, &(FileStatus){0}) == 0;
}

bool path_is_special(const char *path)
{
    FileStatus status;
    return path_status(path, &status) == 0 && (status.kind != FILE_REGULAR || status.names == 0);
}

bool paths_same_folder(Arena *arena, const char *a, const char *b)
{
    return paths_same_file(path_beside(arena, a, "."), path_beside(arena, b, "."));
}

/* Where a file system ignores case, a file's only name has several spellings. */
static bool same_entry(Arena *arena, const char *a, const char *b)
{
    FileStatus first, second;
    if (strcmp(path_file_name(a), path_file_name(b)) == 0)
        return paths_same_folder(arena, a, b);
    return entry_status(a, &first) == 0 && entry_status(b, &second) == 0 && same_file(&first, &second) &&
           first.names == 1;
}

bool path_leads_through(Arena *arena, const char *path, const char *entry)
{
    for (int links = 0; path && links <= MAX_LINKS; links++, path = next_in_chain(arena, path))
        if (same_entry(arena, path, entry))
            return true;
    return false;
}
