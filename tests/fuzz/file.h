/* For the targets that read a file which a flag names. */
#ifndef ONNXFOLD_TESTS_FUZZ_FILE_H
#define ONNXFOLD_TESTS_FUZZ_FILE_H

#include "src/base/arena.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct FileTrial {
    Arena *arena;
    const char *path;
    size_t size;
} FileTrial;

/* `read` takes a FileTrial. It may fail only as on a bad argument. */
static inline int try_as_file(const uint8_t *data, size_t size, void (*read)(void *trial))
{
    static FILE *file;
    file = file ? file : tmpfile();
    if (pwrite(fileno(file), data, size, 0) != (ssize_t)size || ftruncate(fileno(file), (off_t)size) != 0)
        abort();
    Env *env = env_new();
    FileTrial trial = {env->lasting, arena_format(env->lasting, "/dev/fd/%d", fileno(file)), size};
    if (!env_try(env, read, &trial) && env->status != STATUS_BAD_ARGUMENT) {
        fprintf(stderr, "%s\n", env->message);
        abort();
    }
    env_free(env);
    return 0;
}

#endif
