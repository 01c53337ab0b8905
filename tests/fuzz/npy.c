/* Reads a .npy file. It is refused as a bad argument, or gives a tensor with no more elements than it has bytes. */
#include "tests/fuzz/fuzz.h"

#include "src/tensor/npy.h"
#include "tests/fuzz/file.h"

static void read_input(void *data)
{
    const FileTrial *trial = data;
    if (read_npy(trial->arena, source_open(trial->arena->env, trial->path, false))->count > (int64_t)trial->size)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return try_as_file(data, size, read_input);
}
