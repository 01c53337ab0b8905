/* A tile is transposed into a buffer, and copied out a row at a time. Going straight from matrix to matrix would keep
 * many rows of both in the cache at once, and where their pitch is a power of two they all compete for one set. */
#include "host_kernels/loops/transpose.h"

#include "host_kernels/loops/copy.h"
#include "src/base/checked.h"
#include "src/base/parallel.h"

#include <string.h>

enum {
    TILE_COLUMNS = 128,
    TILE_WRITE_BYTES = 512, /* of each row that is written */
    CACHE_LINE = 64,
    BUFFER_PITCH = TILE_WRITE_BYTES + CACHE_LINE,
    VECTOR_BYTES = 16,
    SHORTEST_SIDE = 8,
    FEWEST_ELEMENTS = 1024,
};

#if defined(__SSE2__)
#include <emmintrin.h>

#define HAVE_VECTORS
typedef __m128i Vector;

static inline Vector interleave_low(int width, Vector a, Vector b)
{
    return width == 1   ? _mm_unpacklo_epi8(a, b)
           : width == 2 ? _mm_unpacklo_epi16(a, b)
           : width == 4 ? _mm_unpacklo_epi32(a, b)
                        : _mm_unpacklo_epi64(a, b);
}

static inline Vector interleave_high(int width, Vector a, Vector b)
{
    return width == 1   ? _mm_unpackhi_epi8(a, b)
           : width == 2 ? _mm_unpackhi_epi16(a, b)
           : width == 4 ? _mm_unpackhi_epi32(a, b)
                        : _mm_unpackhi_epi64(a, b);
}
#elif defined(__aarch64__)
#include <arm_neon.h>

#define HAVE_VECTORS
typedef uint8x16_t Vector;

static inline Vector interleave_low(int width, Vector a, Vector b)
{
    return width == 1   ? vzip1q_u8(a, b)
           : width == 2 ? (Vector)vzip1q_u16((uint16x8_t)a, (uint16x8_t)b)
           : width == 4 ? (Vector)vzip1q_u32((uint32x4_t)a, (uint32x4_t)b)
                        : (Vector)vzip1q_u64((uint64x2_t)a, (uint64x2_t)b);
}

static inline Vector interleave_high(int width, Vector a, Vector b)
{
    return width == 1   ? vzip2q_u8(a, b)
           : width == 2 ? (Vector)vzip2q_u16((uint16x8_t)a, (uint16x8_t)b)
           : width == 4 ? (Vector)vzip2q_u32((uint32x4_t)a, (uint32x4_t)b)
                        : (Vector)vzip2q_u64((uint64x2_t)a, (uint64x2_t)b);
}
#endif

#ifdef HAVE_VECTORS
/* A square one vector wide. Interleaving its upper rows with its lower ones log2(side) times transposes it. */
__attribute__((always_inline)) static inline void transpose_square(int width, char *to, const char *from, int64_t pitch)
{
    const int side = VECTOR_BYTES / width;
    Vector rows[VECTOR_BYTES];
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        memcpy(&rows[i], from + i * pitch, VECTOR_BYTES);
#pragma GCC unroll 4
    for (int round = 0; round < __builtin_ctz((unsigned)side); round++) {
        Vector mixed[VECTOR_BYTES];
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            mixed[i] = i % 2 ? interleave_high(width, rows[i / 2], rows[(side + i) / 2])
                             : interleave_low(width, rows[i / 2], rows[(side + i) / 2]);
#pragma GCC unroll 16
        for (int i = 0; i < side; i++)
            rows[i] = mixed[i];
    }
#pragma GCC unroll 16
    for (int i = 0; i < side; i++)
        memcpy(to + i * BUFFER_PITCH, &rows[i], VECTOR_BYTES);
}
#else
static inline void transpose_square(int width, char *to, const char *from, int64_t pitch)
{
    for (int i = 0; i < VECTOR_BYTES / width; i++)
        for (int j = 0; j < VECTOR_BYTES / width; j++)
            memcpy(to + j * BUFFER_PITCH + i * width, from + i * pitch + j * width, (size_t)width);
}
#endif

/* Rows and columns are those of the matrix that is read. */
typedef struct Tile {
    const char *from;
    int64_t rows, columns, pitch;
} Tile;

__attribute__((always_inline)) static inline void transpose_tile(int width, char *buffer, Tile tile)
{
    const int side = VECTOR_BYTES / width;
    int64_t whole_rows = tile.rows - tile.rows % side;
    int64_t whole_columns = tile.columns - tile.columns % side;
    for (int64_t i = 0; i < whole_rows; i += side) {
        /* A tile's rows are too short for the processor to see them coming. */
        for (int64_t ahead = i + 2 * side; ahead < min_int(i + 3 * side, tile.rows); ahead++)
            for (int64_t byte = 0; byte < tile.columns * width; byte += CACHE_LINE)
                __builtin_prefetch(tile.from + ahead * tile.pitch + byte, 0, 2);
        for (int64_t j = 0; j < whole_columns; j += side)
            transpose_square(width, buffer + j * BUFFER_PITCH + i * width, tile.from + i * tile.pitch + j * width,
                             tile.pitch);
    }
    for (int64_t i = whole_columns < tile.columns ? 0 : whole_rows; i < tile.rows; i++)
        for (int64_t j = i < whole_rows ? whole_columns : 0; j < tile.columns; j++)
            memcpy(buffer + j * BUFFER_PITCH + i * width, tile.from + i * tile.pitch + j * width, (size_t)width);
}

typedef struct Tiling {
    const StridedCopy *copy;
    const Walk *tiles; /* operands: the two of the copy, then the tile's first row and first column */
    int64_t rows, columns;
    int64_t tile_rows, tile_columns;
    int64_t from_pitch, to_pitch; /* bytes */
    char *buffers;
} Tiling;

enum { FIRST_ROW = 2, FIRST_COLUMN, TILING_OPERANDS };

static void copy_tile(const Tiling *job, const int64_t *at, char *buffer)
{
    int width = job->copy->width;
    Tile tile = {job->copy->from + at[COPY_FROM] * width, min_int(job->tile_rows, job->rows - at[FIRST_ROW]),
                 min_int(job->tile_columns, job->columns - at[FIRST_COLUMN]), job->from_pitch};
    if (width == 1)
        transpose_tile(1, buffer, tile);
    else if (width == 2)
        transpose_tile(2, buffer, tile);
    else if (width == 4)
        transpose_tile(4, buffer, tile);
    else
        transpose_tile(8, buffer, tile);
    char *to = job->copy->to + at[COPY_TO] * width;
    for (int64_t j = 0; j < tile.columns; j++)
        memcpy(to + j * job->to_pitch, buffer + j * BUFFER_PITCH, (size_t)(tile.rows * width));
}

static void copy_tiles(void *data, int64_t from, int64_t to, int worker)
{
    const Tiling *job = data;
    for (Row row = walk_rows(job->tiles, from, to, worker); walk_next(&row);) {
        for (int64_t i = 0; i < row.length; i++) {
            int64_t at[TILING_OPERANDS];
            for (int k = 0; k < TILING_OPERANDS; k++)
                at[k] = row.offsets[k] + i * row.steps[k];
            copy_tile(job, at, job->buffers + worker * job->tile_columns * BUFFER_PITCH);
        }
    }
}

static int64_t stride_of(const Walk *walk, int axis, int operand)
{
    return walk->strides[axis * walk->operands + operand];
}

/* The copy's own walk, with its two contiguous axes crossed a tile at a time. */
static Walk *walk_tiles(Arena *arena, const Tiling *job, int read_axis)
{
    const Walk *walk = job->copy->walk;
    int write_axis = walk->rank - 1;
    int64_t *dims = NEW(arena, int64_t, walk->rank);
    int64_t *strides[TILING_OPERANDS];
    for (int k = 0; k < TILING_OPERANDS; k++)
        strides[k] = NEW(arena, int64_t, walk->rank);
    for (int axis = 0; axis < walk->rank; axis++) {
        int64_t step = axis == read_axis ? job->tile_columns : axis == write_axis ? job->tile_rows : 1;
        dims[axis] = ceil_div(walk->dims[axis], step);
        strides[COPY_TO][axis] = step * stride_of(walk, axis, COPY_TO);
        strides[COPY_FROM][axis] = step * stride_of(walk, axis, COPY_FROM);
    }
    strides[FIRST_ROW][write_axis] = job->tile_rows;
    strides[FIRST_COLUMN][read_axis] = job->tile_columns;
    return walk_new(arena, (Ints){dims, walk->rank}, TILING_OPERANDS, (const int64_t *const *)strides);
}

bool copy_by_tiles(Arena *arena, const StridedCopy *copy)
{
    const Walk *walk = copy->walk;
    int width = copy->width;
    int write_axis = walk->rank - 1;
    int read_axis = write_axis;
    while (read_axis >= 0 && stride_of(walk, read_axis, COPY_FROM) != 1)
        read_axis--;
    if (read_axis < 0 || read_axis == write_axis || width >= VECTOR_BYTES ||
        stride_of(walk, write_axis, COPY_TO) != 1 || stride_of(walk, write_axis, COPY_FROM) == 0)
        return false;
    Tiling job = {.copy = copy, .rows = walk->dims[write_axis], .columns = walk->dims[read_axis]};
    if (min_int(job.rows, job.columns) < SHORTEST_SIDE || job.rows * job.columns < FEWEST_ELEMENTS)
        return false;
    job.tile_rows = min_int(TILE_WRITE_BYTES / width, job.rows);
    job.tile_columns = min_int(TILE_COLUMNS, job.columns);
    job.from_pitch = stride_of(walk, write_axis, COPY_FROM) * width;
    job.to_pitch = stride_of(walk, read_axis, COPY_TO) * width;
    job.tiles = walk_tiles(arena, &job, read_axis);

    int64_t count = ints_product((Ints){job.tiles->dims, job.tiles->rank});
    int64_t grain = ceil_div(COPY_GRAIN_BYTES, job.tile_rows * job.tile_columns * width);
    int64_t workers = min_int(arena->env->threads, ceil_div(count, grain));
    job.buffers = NEW(arena, char, workers *job.tile_columns *BUFFER_PITCH);
    parallel_for(arena->env, count, grain, copy_tiles, &job);
    return true;
}
