/* A .npz file is a zip archive of .npy files. */
#include "src/tensor/npy.h"

#include <string.h>
#include <unzip.h>

enum { MOST_NAME_BYTES = 1 << 16, MOST_ARRAY_BYTES = 1 << 30, BEST_COMPRESSION = 1032 /* of deflate */ };

struct Npz {
    Arena *arena;
    const Source *source;
    unzFile zip;
    Names names;
    VEC(unz64_file_pos) places;
};

static _Noreturn void refuse(const Npz *npz, const char *why)
{
    env_fail(npz->arena->env, STATUS_BAD_ARGUMENT, "%s %s", npz->source->path, why);
}

static void close_zip(void *data)
{
    const Npz *npz = data;
    if (npz->zip)
        unzClose(npz->zip);
}

/* minizip's own takes no UTF-8 on Windows. */
static void *open_stream(void *unused, const void *path, int mode)
{
    (void)unused, (void)mode;
    File file;
    FILE *stream;
    return file_open_to_read(path, &file) || file_stream(&file, "rb", &stream) ? NULL : stream;
}

Npz *open_npz(Arena *arena, const char *path)
{
    Npz *npz = COPY(arena, Npz, (&(Npz){arena, source_open(arena->env, path, false)}), 1);
    arena_defer(arena, close_zip, npz);
    zlib_filefunc64_def functions;
    fill_fopen64_filefunc(&functions);
    functions.zopen64_file = open_stream;
    npz->zip = unzOpen2_64(path, &functions);
    if (!npz->zip)
        refuse(npz, "is not a .npz file, as numpy.savez writes them");
    char *name = NEW(arena, char, MOST_NAME_BYTES);
    for (int status = unzGoToFirstFile(npz->zip); status != UNZ_END_OF_LIST_OF_FILE;
         status = unzGoToNextFile(npz->zip)) {
        unz64_file_pos place;
        if (status != UNZ_OK || unzGetCurrentFileInfo64(npz->zip, NULL, name, MOST_NAME_BYTES, NULL, 0, NULL, 0) ||
            unzGetFilePos64(npz->zip, &place))
            refuse(npz, "is damaged");
        const char *extension = strrchr(name, '.');
        if (extension && strcmp(extension, ".npy") == 0) {
            VEC_PUSH(arena, &npz->names, arena_text(arena, name, (size_t)(extension - name)));
            VEC_PUSH(arena, &npz->places, place);
        }
    }
    return npz;
}

Names npz_names(const Npz *npz)
{
    return npz->names;
}

Tensor *read_npz_array(Npz *npz, const char *name)
{
    Env *env = npz->arena->env;
    size_t index = 0;
    while (strcmp(npz->names.at[index], name) != 0)
        index++;
    unz_file_info64 info;
    if (unzGoToFilePos64(npz->zip, &npz->places.at[index]) ||
        unzGetCurrentFileInfo64(npz->zip, &info, NULL, 0, NULL, 0, NULL, 0) ||
        info.uncompressed_size / BEST_COMPRESSION > npz->source->size || unzOpenCurrentFile(npz->zip))
        refuse(npz, "is damaged");
    if (info.uncompressed_size > MOST_ARRAY_BYTES)
        refuse(npz, "holds an array of more than 1 GiB");
    int size = (int)info.uncompressed_size;
    void *bytes = env_alloc(env, (size_t)size);
    if (unzReadCurrentFile(npz->zip, bytes, (unsigned)size) != size || unzCloseCurrentFile(npz->zip))
        refuse(npz, "is damaged");
    const char *label = arena_format(env->lasting, "%s in %s", name, npz->source->path);
    Tensor *tensor = read_npy(npz->arena, source_of_bytes(env, label, bytes, (size_t)size));
    env_release(env, bytes);
    return tensor;
}
