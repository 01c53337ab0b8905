/* Buffered output that takes tensors from wherever they are. Private to proto/. */
#ifndef ONNXFOLD_PROTO_STREAM_H
#define ONNXFOLD_PROTO_STREAM_H

#include "proto/model_io.h"

typedef struct Stream Stream;

/* `label` names the destination in messages. Freeing the arena waits for a write that is under way. */
Stream *stream_open(Arena *arena, const char *label, ByteSink *sink, void *data);
void stream_write(Stream *stream, const void *bytes, size_t size);
/* As raw_data. One in a file is copied in pieces; a deferred one is computed while the one before it is written. */
void stream_write_tensor(Stream *stream, const Tensor *tensor);
/* Writes zeros up to the offset. */
void stream_pad_to(Stream *stream, int64_t offset);
/* Returns the bytes written in all. */
int64_t stream_finish(Stream *stream);

#endif
