/* Parts of paths, and where they lead. Private to proto/. */
#ifndef ONNXFOLD_PROTO_PATHS_H
#define ONNXFOLD_PROTO_PATHS_H

#include "src/base/arena.h"
#include "src/os/file.h"
#include "src/os/path.h"

/* Empty, or ending in a slash, so that a name can be appended. */
const char *path_folder(Arena *arena, const char *path);
/* `name`, taken as relative to the folder of `path`. */
const char *path_beside(Arena *arena, const char *path, const char *name);
/* Absolute, with links followed. NULL if there is no such file. */
const char *path_resolve(Arena *arena, const char *path);
/* The path itself, or the end of its chain of symbolic links, which need not exist. */
const char *path_follow(Arena *arena, const char *path);

bool path_exists(const char *path);
/* Whether it exists, but no rename could replace it: a device, a pipe, or an open file that has no name. */
bool path_is_special(const char *path);
bool paths_same_folder(Arena *arena, const char *a, const char *b);
/* Whether a new file at `entry` would be what `path` leads to. That is not so for another hard link. */
bool path_leads_through(Arena *arena, const char *path, const char *entry);

#endif
