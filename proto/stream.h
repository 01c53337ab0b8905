/* Buffered output that takes tensors from wherever they are. Private to proto/. */
#ifndef ONNXFOLD_PROTO_STREAM_H
#define ONNXFOLD_PROTO_STREAM_H

#include "proto/model_io.h"

typedef struct Stream Stream;

/* A sink takes bytes in order. A regular file takes them in any, so a transposed weight can go out in tiles. */
typedef struct Outlet {
    ByteSink *sink; /* NULL for a regular file */
    void *data;
    File file;
} Outlet;

/* `label` names the destination in messages, and `size` is how much will come.
 * Freeing the arena waits for a write that is under way. */
Stream *stream_open(Arena *arena, const char *label, Outlet outlet, int64_t size);
void stream_write(Stream *stream, const void *bytes, size_t size);
/* As raw_data. One in a file is copied in pieces. Of a deferred one, each block is computed while the one before it
 * is written. */
void stream_write_tensor(Stream *stream, const Tensor *tensor);
/* Writes zeros up to the offset. */
void stream_pad_to(Stream *stream, int64_t offset);
/* Returns the bytes written in all. */
int64_t stream_finish(Stream *stream);

#endif
