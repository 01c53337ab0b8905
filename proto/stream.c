#include "proto/stream.h"

#include "src/base/checked.h"
#include "src/os/thread.h"
#include "src/tensor/blocks.h"

#include <string.h>

/* Measured: pieces that fit the cache copy faster than copy_file_range, or than writing from a mapping or a
 * whole tensor at once. */
enum { PIECE_SIZE = 1 << 18, BACKGROUND_FROM = 1 << 20, RESERVE_FROM = 1 << 22 };

struct Stream {
    Env *env;
    const char *label;
    Outlet outlet;
    int64_t position;
    int error;
    uint8_t *buffer;
    size_t buffered;
    Arena *scratch;
    Tensor *in_flight; /* being written by `thread` */
    Runs runs;         /* where it belongs in its tensor */
    int64_t runs_from; /* where that starts in the output */
    Arena *runs_arena;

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
    arena_free(stream->runs_arena);
}

Stream *stream_open(Arena *arena, const char *label, Outlet outlet, int64_t size)
{
    Stream *stream = NEW(arena, Stream, 1);
    *stream = (Stream){arena->env,
                       label,
                       outlet,
                       .buffer = NEW(arena, uint8_t, PIECE_SIZE),
                       .scratch = arena_new(arena->env),
                       .runs_arena = arena_new(arena->env)};
    arena_defer(arena, close_stream, stream);
    if (!outlet.sink && size >= RESERVE_FROM)
        file_reserve(outlet.file, (uint64_t)size);
    return stream;
}

static void send_in_pieces(Stream *stream, int64_t offset, const uint8_t *bytes, size_t size)
{
    const Outlet *outlet = &stream->outlet;
    for (size_t done = 0, piece; done < size && !stream->error; done += piece) {
        piece = size - done < PIECE_SIZE ? size - done : PIECE_SIZE;
        stream->error = outlet->sink ? outlet->sink(outlet->data, bytes + done, piece)
                                     : file_write_at(outlet->file, (uint64_t)offset + done, bytes + done, piece);
    }
}

static void flush(Stream *stream)
{
    join(stream);
    send_in_pieces(stream, stream->position - (int64_t)stream->buffered, stream->buffer, stream->buffered);
    stream->buffered = 0;
    if (stream->error)
        env_fail_errno(stream->env, stream->error, "cannot write %s", stream->label);
    env_poll(stream->env);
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
    const Runs *runs = &stream->runs;
    int width = element_width(stream->in_flight->type);
    for (int64_t run = 0; run < runs->count; run++)
        send_in_pieces(stream, stream->runs_from + run_start(runs, run) * width,
                       tensor_at(stream->in_flight, run * runs->length), (size_t)(runs->length * width));
}

/* The stream's position stays at the start of the tensor until all its blocks are under way. */
static void write_block(void *data, const Tensor *block, const Runs *runs)
{
    Stream *stream = data;
    flush(stream);
    arena_rewind(stream->runs_arena, (ArenaMark){0});
    stream->runs = *runs;
    stream->runs.part = part_copy(stream->runs_arena, runs->part);
    stream->runs.dims.at = COPY(stream->runs_arena, int64_t, runs->dims.at, runs->dims.count);
    stream->runs_from = stream->position;
    stream->in_flight = tensor_retain(block);
    if (stream->env->threads > 1 && thread_start(&stream->thread, write_in_flight, stream))
        return;
    write_in_flight(stream);
    tensor_release(stream->in_flight);
    stream->in_flight = NULL;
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
    if (element_info(tensor->type)->bits < 8) {
        Tensor *packed = tensor_new(stream->scratch, TYPE_UINT8, INTS(size));
        pack_elements(tensor->type, tensor_load(stream->scratch, tensor)->data, tensor->count, packed->data);
        tensor = packed;
    }
    if (size < min_int(BACKGROUND_FROM, stream->env->block_bytes)) {
        stream_write(stream, tensor_load(stream->scratch, tensor)->data, (size_t)size);
    } else {
        for_each_block(stream->scratch, tensor, stream->outlet.sink ? BLOCKS_IN_ORDER : BLOCKS_PLACED, write_block,
                       stream);
        stream->position += size;
    }
    arena_rewind(stream->scratch, mark);
}

int64_t stream_finish(Stream *stream)
{
    flush(stream);
    return stream->position;
}
