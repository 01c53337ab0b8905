#include "src/tensor/compare.h"

#include "src/base/checked.h"
#include "src/base/table.h"
#include "src/tensor/blocks.h"

#include <math.h>
#include <string.h>

enum { PIECE = 8192, PREFIX = 256 }; /* elements; multiples of 8, so that pieces of packed types start on a byte */

typedef struct Piece {
    unsigned char packed[PIECE];
    _Alignas(max_align_t) unsigned char elements[PIECE * sizeof(double[2])];
} Piece;

/* Elements [from, from + count) of a tensor in memory or in a file. */
static const void *read_piece(const Tensor *tensor, int64_t from, int64_t count, Piece *piece)
{
    if (tensor->data)
        return tensor_at(tensor, from);
    const Buffer *buffer = tensor->buffer;
    bool packed = element_info(tensor->type)->bits < 8;
    source_read(buffer->env, buffer->source, buffer->offset + (uint64_t)packed_size(tensor->type, from),
                (size_t)packed_size(tensor->type, count), packed ? piece->packed : piece->elements);
    if (packed)
        unpack_elements(tensor->type, piece->packed, count, piece->elements);
    return piece->elements;
}

static Piece *piece_for(const Tensor *tensor)
{
    return tensor->data ? NULL : env_alloc(tensor->buffer->env, sizeof(Piece));
}

static bool elements_equal(ElementType type, const void *a, const void *b, int64_t count)
{
    if (type != TYPE_STRING)
        return memcmp(a, b, (size_t)(count * element_width(type))) == 0;
    for (int64_t i = 0; i < count; i++)
        if (!string_equal(((const String *)a)[i], ((const String *)b)[i]))
            return false;
    return true;
}

static uint64_t hash_elements(const Tensor *tensor, int64_t count)
{
    uint64_t hash = 1;
    if (tensor->type == TYPE_STRING) {
        for (const String *item = tensor->data; count > 0; count--, item++)
            hash = hash_bytes(item->data, item->size, hash + 1);
        return hash;
    }
    Piece *piece = piece_for(tensor);
    for (int64_t from = 0; from < count; from += PIECE) {
        int64_t length = min_int(PIECE, count - from);
        hash =
            hash_bytes(read_piece(tensor, from, length, piece), (size_t)(length * element_width(tensor->type)), hash);
    }
    env_release(tensor->buffer->env, piece);
    return hash;
}

static uint64_t hash_deferred(const Deferred *deferred, uint64_t (*hash_input)(const Tensor *))
{
    uint64_t hash = deferred->step_hash;
    for (int i = 0; i < deferred->input_count; i++)
        hash = hash_mix(hash, deferred->inputs[i] ? hash_input(deferred->inputs[i]) : 0);
    return hash;
}

static uint64_t with_type_and_shape(const Tensor *tensor, uint64_t hash)
{
    return hash_bytes(tensor->dims, (size_t)tensor->rank * sizeof(int64_t), hash_mix(hash, tensor->type));
}

uint64_t tensor_quick_hash(const Tensor *tensor)
{
    const Deferred *deferred = tensor->buffer->deferred;
    return with_type_and_shape(tensor, deferred ? hash_deferred(deferred, tensor_quick_hash)
                                                : hash_elements(tensor, min_int(tensor->count, PREFIX)));
}

uint64_t tensor_full_hash(const Tensor *tensor)
{
    Buffer *buffer = tensor->buffer;
    if (!buffer->hash)
        buffer->hash =
            buffer->deferred ? hash_deferred(buffer->deferred, tensor_full_hash) : hash_elements(tensor, tensor->count);
    return with_type_and_shape(tensor, buffer->hash);
}

static bool deferred_equal(const Deferred *a, const Deferred *b)
{
    if (!a || !b || a->compute != b->compute || a->input_count != b->input_count ||
        (a->same_step && !a->same_step(a, b)))
        return false;
    for (int i = 0; i < a->input_count; i++)
        if (a->inputs[i] != b->inputs[i] &&
            (!a->inputs[i] || !b->inputs[i] || !tensor_equal(a->inputs[i], b->inputs[i])))
            return false;
    return true;
}

bool tensor_equal(const Tensor *a, const Tensor *b)
{
    if (a->type != b->type || !ints_equal(tensor_dims(a), tensor_dims(b)))
        return false;
    if (a->buffer == b->buffer)
        return true;
    if (a->buffer->deferred || b->buffer->deferred)
        return deferred_equal(a->buffer->deferred, b->buffer->deferred);
    Piece *left = piece_for(a);
    Piece *right = piece_for(b);
    bool equal = true;
    for (int64_t from = 0; equal && from < a->count; from += PIECE) {
        int64_t length = min_int(PIECE, a->count - from);
        equal = elements_equal(a->type, read_piece(a, from, length, left), read_piece(b, from, length, right), length);
    }
    env_release(a->buffer->env, left);
    env_release(a->buffer->env, right);
    return equal;
}

static bool is_uniform(const Tensor *tensor, const void *first)
{
    size_t width = (size_t)element_width(tensor->type);
    Piece *piece = piece_for(tensor);
    bool uniform = true;
    for (int64_t from = 0; uniform && from < tensor->count; from += PIECE) {
        int64_t length = min_int(PIECE, tensor->count - from);
        const char *elements = read_piece(tensor, from, length, piece);
        uniform = elements_equal(tensor->type, elements, first, 1) &&
                  elements_equal(tensor->type, elements, elements + width, length - 1);
    }
    env_release(tensor->buffer->env, piece);
    return uniform;
}

Tensor *tensor_uniform_element(Arena *arena, const Tensor *tensor)
{
    Buffer *buffer = tensor->buffer;
    if (tensor->count == 0 || buffer->deferred || buffer->uniformity == VARIED)
        return NULL;
    Tensor *first = tensor_new(arena, tensor->type, NO_INTS);
    Piece *piece = piece_for(tensor);
    memcpy(first->data, read_piece(tensor, 0, 1, piece), (size_t)element_width(tensor->type));
    env_release(arena->env, piece);
    if (buffer->uniformity == UNIFORMITY_UNKNOWN)
        buffer->uniformity = is_uniform(tensor, first->data) ? UNIFORM : VARIED;
    return buffer->uniformity == UNIFORM ? first : NULL;
}

/* Without their signs, 16-bit reals are ordered as their bits are. The fixed run is for the vectoriser. */
static uint16_t largest_half_bits(const uint16_t *halves, int64_t count)
{
    enum { RUN = 64, MAGNITUDE = 0x7fff };
    int16_t largest[RUN] = {0};
    int64_t at = 0;
    for (; at + RUN <= count; at += RUN)
        for (int i = 0; i < RUN; i++)
            largest[i] =
                (int16_t)(halves[at + i] & MAGNITUDE) > largest[i] ? (int16_t)(halves[at + i] & MAGNITUDE) : largest[i];
    int64_t overall = 0;
    for (int i = 0; i < RUN; i++)
        overall = max_int(max_int(overall, largest[i]), at + i < count ? halves[at + i] & MAGNITUDE : 0);
    return (uint16_t)overall;
}

static double largest_in(ElementType type, const void *elements, int64_t count)
{
    enum { RUN = 256 };
    double largest = 0;
    if (is_real(type) && element_width(type) == sizeof(uint16_t)) {
        uint16_t bits = largest_half_bits(elements, count);
        load_reals(type, &bits, 1, 1, &largest);
        return isnan(largest) ? INFINITY : largest;
    }
    for (int64_t from = 0; from < count; from += RUN) {
        double reals[RUN];
        int64_t length = min_int(RUN, count - from);
        load_reals(type, (const char *)elements + from * element_width(type), 1, length, reals);
        for (int i = 0; i < length; i++)
            largest = isnan(reals[i]) ? INFINITY : fabs(reals[i]) > largest ? fabs(reals[i]) : largest;
    }
    return largest;
}

static void raise_largest(void *data, const Tensor *block, const Runs *runs)
{
    (void)runs;
    *(double *)data = fmax(*(double *)data, largest_in(block->type, block->data, block->count));
}

double tensor_largest_magnitude(Arena *arena, const Tensor *tensor)
{
    Buffer *buffer = tensor->buffer;
    if (!buffer->has_largest) {
        buffer->largest = 0;
        for_each_block(arena, tensor, BLOCKS_ANYHOW, raise_largest, &buffer->largest);
        buffer->has_largest = true;
    }
    return buffer->largest;
}

static void look_for_zero(void *data, const Tensor *block, const Runs *runs)
{
    (void)runs;
    enum { RUN = 256 };
    bool *found = data;
    for (int64_t from = 0; from < block->count && !*found; from += RUN) {
        int64_t ints[RUN];
        int length = (int)min_int(RUN, block->count - from);
        load_ints(block->type, tensor_at(block, from), 1, length, ints);
        *found = ints_contain((Ints){ints, length}, 0);
    }
}

bool tensor_holds_zero(Arena *arena, const Tensor *tensor)
{
    Buffer *buffer = tensor->buffer;
    bool found = false;
    if (buffer->zeros == ZEROS_UNKNOWN) {
        for_each_block(arena, tensor, BLOCKS_ANYHOW, look_for_zero, &found);
        buffer->zeros = found ? SOME_ZERO : NO_ZERO;
    }
    return buffer->zeros == SOME_ZERO;
}

static void extend(Magnitudes *found, double largest, double smallest)
{
    found->largest = largest > found->largest && largest < INFINITY ? largest : found->largest;
    found->smallest = smallest < found->smallest && smallest > 0 ? smallest : found->smallest;
}

/* Returns how many it took. The fixed run is for the vectoriser. */
static int64_t extend_by_floats(Magnitudes *found, const float *floats, int64_t count)
{
    enum { RUN = 16 };
    float largest[RUN] = {0}, smallest[RUN];
    for (int i = 0; i < RUN; i++)
        smallest[i] = INFINITY;
    int64_t at = 0;
    for (; at + RUN <= count; at += RUN) {
        for (int i = 0; i < RUN; i++) {
            float magnitude = fabsf(floats[at + i]);
            float finite = magnitude == INFINITY ? 0 : magnitude, positive = magnitude == 0 ? INFINITY : magnitude;
            largest[i] = finite > largest[i] ? finite : largest[i];
            smallest[i] = positive < smallest[i] ? positive : smallest[i];
        }
    }
    for (int i = 0; i < RUN; i++)
        extend(found, largest[i], smallest[i]);
    return at;
}

static void extend_by_block(void *found, const Tensor *block, const Runs *runs)
{
    (void)runs;
    for (int64_t at = block->type == TYPE_FLOAT ? extend_by_floats(found, block->data, block->count) : 0;
         at < block->count; at++)
        extend(found, fabs(tensor_real(block, at)), fabs(tensor_real(block, at)));
}

double unmasked_magnitude(const double *values, int64_t count)
{
    enum { GAP = 16 };
    Magnitudes masked = {0, INFINITY}, others = {0, INFINITY};
    for (int64_t i = 0; i < count; i++)
        extend(values[i] <= -SMALLEST_MASK ? &masked : &others, fabs(values[i]), fabs(values[i]));
    return masked.smallest >= GAP * others.largest ? others.largest : fmax(masked.largest, others.largest);
}

Magnitudes tensor_magnitudes(Arena *arena, const Tensor *tensor)
{
    Magnitudes found = {0, INFINITY};
    for_each_block(arena, tensor, BLOCKS_ANYHOW, extend_by_block, &found);
    return found;
}
