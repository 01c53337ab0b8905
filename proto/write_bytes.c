/* Writes a model to memory. */
#include "proto/model_io.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

/* A ByteSink, so it may not use the Env. */
static int append_bytes(void *data, const void *more, size_t size)
{
    Bytes *bytes = data;
    if (size > bytes->capacity - bytes->size) {
        size_t capacity = bytes->size + size + bytes->size / 2;
        char *moved = realloc(bytes->at, capacity);
        if (!moved)
            return ENOMEM;
        bytes->at = moved;
        bytes->capacity = capacity;
    }
    if (size)
        memcpy(bytes->at + bytes->size, more, size);
    bytes->size += size;
    return 0;
}

static void free_bytes(void *bytes)
{
    free(((Bytes *)bytes)->at);
}

Bytes *model_bytes(Arena *arena, Model *model, const WriteOptions *options)
{
    Bytes *bytes = NEW(arena, Bytes, 1);
    arena_defer(arena, free_bytes, bytes);
    write_model_stream(model, append_bytes, bytes, options);
    return bytes;
}
