/* A file, or a caller's bytes, that tensors are read from when they are needed. */
#ifndef ONNXFOLD_TENSOR_SOURCE_H
#define ONNXFOLD_TENSOR_SOURCE_H

#include "src/base/arena.h"
#include "src/os/file.h"

/* External data that the program around the library reads for it, on the calling thread alone. Each returns 0, or an
 * onnxfold_status. */
typedef struct HostFiles HostFiles;
struct HostFiles {
    int (*size)(const HostFiles *files, const char *location, uint64_t *size);
    int (*read)(const HostFiles *files, const char *location, uint64_t offset, size_t size, void *into);
};

typedef struct Source {
    const char *path;            /* for messages */
    const char *location;        /* of an external data file, as the model names it; else NULL */
    bool may_lack_data;          /* of a model in memory: its external tensors are left unread, and not refused */
    const HostFiles *host_files; /* of a model: where its external data is; NULL if beside it */
    const HostFiles *host;       /* if not NULL, it reads this source, whose path is a location */
    uint64_t size;
    const uint8_t *bytes; /* when it is in memory */
    File file;            /* otherwise; NO_FILE if it is opened anew for each read */
    FileStatus status;    /* when it was first opened */
} Source;

/* Opens a regular file. Unless `keep_open`, it holds no descriptor: a model may have a file for each tensor. */
Source *source_open(Env *env, const char *path, bool keep_open);
Source *source_of_host(Env *env, const HostFiles *host, const char *location);
/* Borrows the bytes. */
Source *source_of_bytes(Env *env, const char *label, const void *bytes, size_t size);

/* Fails unless its path still leads to the file as it was first opened. */
void source_require_current(Env *env, const Source *source);

/* Fails if the range cannot be read, or the file has been written to since it was first opened. */
void source_read(Env *env, const Source *source, uint64_t offset, size_t size, void *into);

/* Ranges of one size, which are read one after the other into the same place. */
typedef struct SourceRuns {
    int64_t count;
    size_t size;
    uint64_t (*offset_of)(const void *data, int64_t run); /* called on any thread */
    const void *data;
} SourceRuns;

void source_read_runs(Env *env, const Source *source, const SourceRuns *runs, void *into);

/* source_read in two steps, for worker threads, which cannot fail. The first returns 0, an errno or SOURCE_CHANGED. */
enum { SOURCE_CHANGED = FILE_ENDED };
int source_try_read(const Source *source, uint64_t offset, size_t size, void *into);
void source_check(Env *env, const Source *source, int error);

#endif
