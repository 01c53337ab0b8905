/* Reads a .npz file. It is refused as a bad argument, or gives a typed array for each name that it lists. */
#include "tests/fuzz/fuzz.h"

#include "src/tensor/npy.h"
#include "tests/fuzz/file.h"

static void read_input(void *data)
{
    const FileTrial *trial = data;
    Npz *npz = open_npz(trial->arena, trial->path);
    for (size_t i = 0; i < npz_names(npz).count; i++)
        if (read_npz_array(npz, npz_names(npz).at[i])->type == TYPE_UNKNOWN)
            abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    return try_as_file(data, size, read_input);
}
