/* Parts of paths. Private to proto/. */
#ifndef ONNXFOLD_PROTO_PATHS_H
#define ONNXFOLD_PROTO_PATHS_H

#include "src/base/arena.h"

const char *path_file_name(const char *path);
/* Empty, or ending in a slash, so that a name can be appended. */
const char *path_folder(Arena *arena, const char *path);
/* Absolute, with links followed. NULL, with errno set, if there is no such file. */
const char *path_resolve(Arena *arena, const char *path);
/* Whether it exists, and is not a regular file. */
bool path_is_special(const char *path);
/* Whether both name the same existing file. */
bool paths_same_file(const char *a, const char *b);

#endif
