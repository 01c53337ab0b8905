/* A file that is written under another name, and takes its own only when it is whole. Private to proto/. */
#ifndef ONNXFOLD_PROTO_STAGED_FILE_H
#define ONNXFOLD_PROTO_STAGED_FILE_H

#include "proto/stream.h"
#include "src/base/arena.h"
#include "src/os/file.h"

typedef struct StagedFile {
    Env *env;
    const char *path;
    const char *temporary; /* NULL once it is no longer ours to delete, and for a device or pipe, written directly */
    File file;
} StagedFile;

/* Freeing the arena deletes it, unless it was published. */
StagedFile *staged_open(Arena *arena, const char *path);
Outlet staged_outlet(StagedFile *staged);
/* With `durable`, waits until the bytes are on the disk. */
void staged_close(StagedFile *staged, bool durable);
void staged_publish(StagedFile *staged);

/* Gives a closed file a second temporary name. NULL if the file system has no hard links. */
StagedFile *staged_link(Arena *arena, const StagedFile *staged);

/* Waits for any other run that is publishing in the folder of `path`, and keeps others out until the arena is freed. */
void lock_folder(Arena *arena, const char *path);

#endif
