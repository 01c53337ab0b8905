/* A large int32_data, in which some converters store half-precision and 8-bit weights: one varint for each element.
 *
 * The bytes are taken in pieces that fit the cache. A varint belongs to the piece in which it starts, so once each
 * piece has been counted, they can be decoded in any order. */
#include "proto/reader.h"

#include "src/base/checked.h"
#include "src/base/parallel.h"

#include <stdatomic.h>
#include <string.h>

enum {
    PIECE = 1 << 16,
    PIECES_PER_THREAD = 8,
    RUN = 64,  /* bytes that are taken together: the fixed number lets the compiler use vectors */
    AHEAD = 2, /* the low 16 bits of a varint lie in its first three bytes */
};

typedef struct Buffers {
    uint8_t bytes[1 + PIECE + AHEAD];
    uint16_t elements[PIECE];
} Buffers;

typedef struct Pieces {
    const Source *source;
    int64_t offset, size;
    int64_t *firsts;  /* the index of each piece's first element, and then the count of all */
    Tensor *decoded;  /* NULL while counting */
    Buffers *buffers; /* for each thread */
    atomic_int error;
} Pieces;

/* A bit for each byte that follows the last of a varint. */
static inline uint64_t starts_in(const uint8_t *run)
{
    uint64_t mask = 0;
#pragma GCC unroll 8
    for (int i = 0; i < RUN; i += 8) {
        uint64_t before;
        memcpy(&before, run + i - 1, sizeof before);
        mask |= (~before & 0x8080808080808080) * 0x0002040810204081 >> 56 << i;
    }
    return mask;
}

static int64_t count_piece(const uint8_t *bytes, int64_t size)
{
    int64_t count = 0;
    for (const uint8_t *run = bytes; run < bytes + size; run += RUN) {
        uint8_t starts = 0;
        for (int i = 0; i < RUN; i++)
            starts += run[i - 1] < 0x80;
        count += starts;
    }
    return count;
}

/* Decodes as if a varint started at every byte, and then picks: a branch on the length could not be predicted. */
static int64_t decode_piece(const uint8_t *bytes, int64_t size, uint16_t *elements)
{
    int64_t count = 0;
    for (const uint8_t *run = bytes; run < bytes + size; run += RUN) {
        uint16_t candidates[RUN];
        for (int i = 0; i < RUN; i++) {
            uint8_t second = run[i + 1] & -(run[i] >= 0x80);
            uint8_t third = run[i + 2] & -(second >= 0x80);
            candidates[i] = (uint16_t)((run[i] & 0x7f) | (second & 0x7f) << 7 | third << 14);
        }
        for (uint64_t mask = starts_in(run); mask; mask &= mask - 1)
            elements[count++] = candidates[(unsigned)__builtin_ctzll(mask)];
    }
    return count;
}

/* With the byte before it and those after. The last piece is padded with bytes that end nothing. */
static int read_piece(const Pieces *pieces, int64_t from, uint8_t *bytes)
{
    int64_t before = min_int(from, 1);
    int64_t size = min_int(PIECE + AHEAD, pieces->size - from);
    bytes[-1] = 0;
    memset(bytes + size, 0x80, (size_t)(PIECE + AHEAD - size));
    return source_try_read(pieces->source, (uint64_t)(pieces->offset + from - before), (size_t)(before + size),
                           bytes - before);
}

static void store_elements(Tensor *tensor, int64_t first, int64_t count, const uint16_t *elements)
{
    if (element_width(tensor->type) == sizeof *elements)
        memcpy(tensor_at(tensor, first), elements, (size_t)count * sizeof *elements);
    else
        for (int64_t i = 0; i < count; i++)
            ((uint8_t *)tensor->data)[first + i] = (uint8_t)elements[i];
}

static int visit_piece(const Pieces *pieces, int64_t index, Buffers *buffers)
{
    uint8_t *bytes = buffers->bytes + 1;
    int64_t size = min_int(PIECE, pieces->size - index * PIECE);
    int error = read_piece(pieces, index * PIECE, bytes);
    if (error)
        return error;
    int64_t past_the_end = size % RUN && bytes[size - 1] < 0x80;
    if (!pieces->decoded) {
        pieces->firsts[index + 1] = count_piece(bytes, size) - past_the_end;
        return 0;
    }
    int64_t count = decode_piece(bytes, size, buffers->elements) - past_the_end;
    if (count != pieces->firsts[index + 1] - pieces->firsts[index])
        return SOURCE_CHANGED;
    store_elements(pieces->decoded, pieces->firsts[index], count, buffers->elements);
    return 0;
}

static void visit_pieces(void *data, int64_t from, int64_t to, int worker)
{
    Pieces *pieces = data;
    for (int64_t i = from; i < to && !pieces->error; i++) {
        int error = visit_piece(pieces, i, &pieces->buffers[worker]);
        if (error)
            pieces->error = error;
    }
}

static void for_all_pieces(Env *env, Pieces *pieces)
{
    int64_t count = ceil_div(pieces->size, PIECE);
    pieces->buffers = env_alloc(env, (size_t)min_int(env->threads, count) * sizeof *pieces->buffers);
    parallel_for(env, count, PIECES_PER_THREAD, visit_pieces, pieces);
    env_release(env, pieces->buffers);
    source_check(env, pieces->source, pieces->error);
}

/* Inputs: the bytes, which are in the file; the pieces' `firsts`; and the type. */
static Tensor *decode(Arena *arena, const Deferred *deferred)
{
    const Tensor *encoded = deferred->inputs[0];
    const Tensor *firsts = deferred->inputs[1];
    Pieces pieces = {encoded->buffer->source, (int64_t)encoded->buffer->offset, encoded->count, firsts->data};
    pieces.decoded =
        tensor_new(arena, (ElementType)tensor_int(deferred->inputs[2], 0), INTS(tensor_int(firsts, firsts->count - 1)));
    for_all_pieces(arena->env, &pieces);
    return pieces.decoded;
}

const Deferred *deferred_varints(Arena *arena, ElementType type, Extent extent, int64_t *count)
{
    int64_t size = (int64_t)extent.size;
    uint8_t last;
    source_read(arena->env, extent.source, extent.offset + extent.size - 1, 1, &last);
    if (last >= 0x80)
        env_fail(arena->env, STATUS_BAD_MODEL, "a tensor's int32_data ends in the middle of a value");
    Tensor *firsts = tensor_zeros(arena, TYPE_INT64, INTS(ceil_div(size, PIECE) + 1));
    Pieces pieces = {extent.source, (int64_t)extent.offset, size, firsts->data};
    for_all_pieces(arena->env, &pieces);
    for (int64_t i = 1; i < firsts->count; i++)
        pieces.firsts[i] += pieces.firsts[i - 1];
    *count = pieces.firsts[firsts->count - 1];
    Tensor *inputs[] = {tensor_in_source(arena, TYPE_UINT8, INTS(size), extent.source, extent.offset), firsts,
                        tensor_of_ints(arena, TYPE_INT64, NO_INTS, INTS(type).at)};
    Deferred deferred = {
        decode, NULL, sizeof deferred, 0, COUNT_OF(inputs), COPY(arena, Tensor *, inputs, COUNT_OF(inputs))};
    return COPY(arena, Deferred, &deferred, 1);
}
