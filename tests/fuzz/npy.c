/* Reads a .npy file. It is refused as a bad argument, or gives a tensor with no more elements than it has bytes. */
#include "tests/fuzz/fuzz.h"

#include "src/tensor/npy.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

typedef struct Trial {
    Env *env;
    int descriptor;
    const Tensor *tensor;
} Trial;

static void read_input(void *data)
{
    Trial *trial = data;
    Arena *arena = trial->env->lasting;
    trial->tensor =
        read_npy(arena, source_open(arena->env, arena_format(arena, "/dev/fd/%d", trial->descriptor), false));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static FILE *file;
    file = file ? file : tmpfile();
    Trial trial = {env_new(), fileno(file)};
    if (pwrite(trial.descriptor, data, size, 0) != (ssize_t)size || ftruncate(trial.descriptor, (off_t)size) != 0)
        abort();
    bool failed = env_try(trial.env, read_input, &trial) ? trial.tensor->count > (int64_t)size
                                                         : trial.env->status != STATUS_BAD_ARGUMENT;
    if (failed) {
        fprintf(stderr, "%s\n", trial.env->message);
        abort();
    }
    env_free(trial.env);
    return 0;
}
