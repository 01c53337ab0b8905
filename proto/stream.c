#include "proto/stream.h"

#include "src/base/checked.h"
#include "src/os/thread.h"

#include <string.h>

/* Measured: pieces that fit the cache copy faster than copy_file_range, or than writing from a mapping or a
 * whole tensor at once. */
enum { PIECE_SIZE = 1 << 18, BACKGROUND_FROM = 1 << 20 };

struct Stream {
    Env *env;
    const char *label;
    ByteSink *sink;
    void *data;
    int64_t position;
    int error;
    uint8_t *buffer;
    size_t buffered;
    Arena *scratch;
    Tensor *in_flight; /* being written by `thread` */
    size_t in_flight_size;
    Thread thread;
};

static void join(Stream *stream)
{
    if (!stream->in_flight)
        return;
    thread_join(&stream->thread);
    tensor_release(stream->in_flight);
    stream->in_flight = NULL;
}

static void close_stream(void *data)
{
    Stream *stream = data;
    join(stream);
    arena_free(stream->scratch);
}

Stream *stream_open(Arena *arena, const char *label, ByteSink *sink, void *data)
{
    Stream *stream = NEW(arena, Stream, 1);
    *stream = (Stream){
        arena->env, label, sink, data, .buffer = NEW(arena, uint8_t, PIECE_SIZE), .scratch = arena_new(arena->env)};
    arena_defer(arena, close_stream, stream);
    return stream;
}

static void send_in_pieces(Stream *stream, const uint8_t *bytes, size_t size)
{
    for (size_t done = 0; done < size && !stream->error; done += PIECE_SIZE)
        stream->error = stream->sink(stream->data, bytes + done, size - done < PIECE_SIZE ? size - done : PIECE_SIZE);
}

static void send(Stream *stream, const void *bytes, size_t size)
{
    join(stream);
    send_in_pieces(stream, bytes, size);
    if (stream->error)
        env_fail_errno(stream->env, stream->error, "cannot write %s", stream->label);
    env_poll(stream->env);
}

static void flush(Stream *stream)
{
    send(stream, stream->buffer, stream->buffered);
    stream->buffered = 0;
}

/* Room for up to `wanted` bytes, counted as written. */
static uint8_t *claim(Stream *stream, int64_t wanted, size_t *size)
{
    if (stream->buffered == PIECE_SIZE)
        flush(stream);
    *size = (size_t)min_int(wanted, PIECE_SIZE - (int64_t)stream->buffered);
    stream->buffered += *size;
    stream->position += (int64_t)*size;
    return stream->buffer + stream->buffered - *size;
}

void stream_write(Stream *stream, const void *bytes, size_t size)
{
    for (size_t done = 0, piece; done < size; done += piece) {
        uint8_t *room = claim(stream, (int64_t)(size - done), &piece);
        memcpy(room, (const uint8_t *)bytes + done, piece);
    }
}

void stream_pad_to(Stream *stream, int64_t offset)
{
    for (size_t piece; stream->position < offset;) {
        uint8_t *room = claim(stream, offset - stream->position, &piece);
        memset(room, 0, piece);
    }
}

static void write_in_flight(void *data)
{
    Stream *stream = data;
    send_in_pieces(stream, stream->in_flight->data, stream->in_flight_size);
}

static void write_resident(Stream *stream, const Tensor *tensor, size_t size)
{
    if (size < BACKGROUND_FROM) {
        stream_write(stream, tensor->data, size);
        return;
    }
    flush(stream);
    stream->position += (int64_t)size;
    stream->in_flight = tensor_retain(tensor);
    stream->in_flight_size = size;
    if (stream->env->threads > 1 && thread_start(&stream->thread, write_in_flight, stream))
        return;
    tensor_release(stream->in_flight);
    stream->in_flight = NULL;
    send(stream, tensor->data, size);
}

void stream_write_tensor(Stream *stream, const Tensor *tensor)
{
    const Buffer *buffer = tensor->buffer;
    int64_t size = tensor_file_size(tensor);
    if (buffer->kind == BUFFER_FILE) {
        for (size_t done = 0, piece; done < (size_t)size; done += piece) {
            uint8_t *room = claim(stream, size - (int64_t)done, &piece);
            source_read(stream->env, buffer->source, buffer->offset + done, piece, room);
        }
        return;
    }
    ArenaMark mark = arena_mark(stream->scratch);
    tensor = tensor_load(stream->scratch, tensor);
    if (element_info(tensor->type)->bits < 8) {
        Tensor *packed = tensor_new(stream->scratch, TYPE_UINT8, INTS(size));
        pack_elements(tensor->type, tensor->data, tensor->count, packed->data);
        tensor = packed;
    }
    write_resident(stream, tensor, (size_t)size);
    arena_rewind(stream->scratch, mark);
}

int64_t stream_finish(Stream *stream)
{
    flush(stream);
    return stream->position;
}
