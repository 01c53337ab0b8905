/* Each element is summed in one order: DEPTH_BLOCK products from first to last, then those sums from first to last.
 * Vectors lie across columns and threads across blocks of the result, so neither changes that order. */
#include "host_kernels/loops/product.h"

#include "src/base/checked.h"
#include "src/base/parallel.h"
#include "src/tensor/walk.h"

#include <string.h>

#if defined(__x86_64__)
#include <immintrin.h>
#endif

/* A tile of the result fills twelve 256-bit registers; a block of `b`, 256 KiB, stays in the second-level cache. */
enum {
    TILE_ROWS = 6,
    TILE_BYTES = 64,
    DEPTH_BLOCK = 256,
    ROW_BLOCK = 64 * TILE_ROWS,
    COLUMN_BLOCK_BYTES = MAX_ROW_RUN * 4,
    WORK_FOR_A_THREAD = 1 << 20,
};

typedef struct Tile {
    const char *a[TILE_ROWS]; /* past the last row, the last row again */
    int64_t a_step;           /* in bytes, as are all below */
    const char *panel;        /* `depth` rows of TILE_BYTES */
    int64_t depth;
    char *y;
    int64_t y_step;
    bool adds; /* to what `y` holds */
} Tile;

typedef void TileLoop(const Tile *tile);

/* CPUs differ in which NaN they pass on, and in the sign of one that they make. So each becomes all ones. */
#define WITH_ONE_NAN(vector) ((__typeof__((vector) != 0))(vector) | ((vector) != (vector)))

#define UNROLLED _Pragma("GCC unroll 6")

/* NOLINTBEGIN(bugprone-macro-parentheses): types and attributes cannot be bracketed. */
#define TILE_LOOP(name, Scalar, vector_bytes, attributes)                                        \
    attributes static void name(const Tile *tile)                                                \
    {                                                                                            \
        typedef Scalar Vector __attribute__((vector_size(vector_bytes), aligned(1), may_alias)); \
        for (int pair = 0; pair < TILE_BYTES; pair += 2 * (vector_bytes)) {                      \
            Vector sums[TILE_ROWS][2] = {0};                                                     \
            for (int64_t k = 0; k < tile->depth; k++) {                                          \
                const Vector *b = (const Vector *)(tile->panel + k * TILE_BYTES + pair);         \
                UNROLLED for (int row = 0; row < TILE_ROWS; row++)                               \
                {                                                                                \
                    Scalar a = *(const Scalar *)(tile->a[row] + k * tile->a_step);               \
                    sums[row][0] += a * b[0];                                                    \
                    sums[row][1] += a * b[1];                                                    \
                }                                                                                \
            }                                                                                    \
            UNROLLED for (int row = 0; row < TILE_ROWS; row++)                                   \
            {                                                                                    \
                Vector *y = (Vector *)(tile->y + row * tile->y_step + pair);                     \
                if (tile->adds) {                                                                \
                    sums[row][0] += y[0];                                                        \
                    sums[row][1] += y[1];                                                        \
                }                                                                                \
                y[0] = (Vector)WITH_ONE_NAN(sums[row][0]);                                       \
                y[1] = (Vector)WITH_ONE_NAN(sums[row][1]);                                       \
            }                                                                                    \
        }                                                                                        \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

TILE_LOOP(float_tile, float, 16, )
TILE_LOOP(double_tile, double, 16, )
TILE_LOOP(int32_tile, uint32_t, 16, )
TILE_LOOP(int64_tile, uint64_t, 16, )
#if defined(__x86_64__)
TILE_LOOP(float_tile_avx2, float, 32, __attribute__((target("avx2"))))
TILE_LOOP(int32_tile_avx2, uint32_t, 32, __attribute__((target("avx2"))))
#endif

/* Fused multiply-adds round less often, so only a quick run may use them. */
enum { FUSED_FROM_WORK = 1 << 18 };

#if defined(__x86_64__)
/* NOLINTBEGIN(bugprone-macro-parentheses) */
#define FUSED_TILE_LOOP(name, Vector, multiply_add, broadcast, second, features)         \
    __attribute__((target(features))) static void name(const Tile *tile)                 \
    {                                                                                    \
        Vector sums[TILE_ROWS][2] = {0};                                                 \
        for (int64_t k = 0; k < tile->depth; k++) {                                      \
            const char *b = tile->panel + k * TILE_BYTES;                                \
            Vector left = *(const Vector *)b, right = *(const Vector *)(b + (second));   \
            UNROLLED for (int row = 0; row < TILE_ROWS; row++)                           \
            {                                                                            \
                Vector a = broadcast(*(const float *)(tile->a[row] + k * tile->a_step)); \
                sums[row][0] = multiply_add(a, left, sums[row][0]);                      \
                sums[row][1] = multiply_add(a, right, sums[row][1]);                     \
            }                                                                            \
        }                                                                                \
        UNROLLED for (int row = 0; row < TILE_ROWS; row++)                               \
        {                                                                                \
            Vector *y = (Vector *)(tile->y + row * tile->y_step);                        \
            if (tile->adds) {                                                            \
                sums[row][0] += y[0];                                                    \
                sums[row][1] += y[1];                                                    \
            }                                                                            \
            y[0] = sums[row][0];                                                         \
            y[1] = sums[row][1];                                                         \
        }                                                                                \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

FUSED_TILE_LOOP(fused_tile, __m256_u, _mm256_fmadd_ps, _mm256_set1_ps, TILE_BYTES / 2, "avx2,fma")
FUSED_TILE_LOOP(two_fused_tiles, __m512_u, _mm512_fmadd_ps, _mm512_set1_ps, TILE_BYTES * tile->depth, "avx512f")
#endif

static TileLoop *tile_loop(const Env *env, ElementType type)
{
    if (element_width(type) == 8)
        return type == TYPE_DOUBLE ? double_tile : int64_tile;
#if defined(__x86_64__)
    if (env->cpu >= CPU_AVX2)
        return type == TYPE_FLOAT ? float_tile_avx2 : int32_tile_avx2;
#endif
    (void)env;
    return type == TYPE_FLOAT ? float_tile : int32_tile;
}

typedef struct Job {
    const Product *product;
    TileLoop *loop;
    TileLoop *pair_loop; /* of two tiles side by side; may be NULL */
    int64_t width;       /* of an element */
    int64_t row_blocks, column_blocks;
    char *panels; /* `panel_bytes` for each worker */
    int64_t panel_bytes;
} Job;

/* A part of one product of the batch, for one range of its depth. */
typedef struct Share {
    const char *a, *b;
    char *y;
    int64_t row, rows, column, columns, level, depth;
} Share;

static void read_row(const Job *job, const Share *part, int64_t k, char *run)
{
    const Product *product = job->product;
    if (product->read_b) {
        product->read_b(product->context, part->b, k, part->column, part->columns, run);
        return;
    }
    int64_t step = product->b.column_step * job->width;
    const char *from = part->b + k * product->b.row_step * job->width + part->column * step;
    if (step == job->width) {
        memcpy(run, from, (size_t)(part->columns * step));
    } else if (job->width == 4) {
        for (int64_t i = 0; i < part->columns; i++)
            memcpy(run + i * 4, from + i * step, 4);
    } else {
        for (int64_t i = 0; i < part->columns; i++)
            memcpy(run + i * 8, from + i * step, 8);
    }
}

/* Lays the part of `b` out as panels one tile wide, so that a tile reads it in order. */
static void pack_panels(const Job *job, const Share *part, char *panels)
{
    _Alignas(TILE_BYTES) char run[COLUMN_BLOCK_BYTES] = {0};
    for (int64_t k = 0; k < part->depth; k++) {
        read_row(job, part, part->level + k, run);
        for (int64_t at = 0; at < part->columns * job->width; at += TILE_BYTES)
            memcpy(panels + at * part->depth + k * TILE_BYTES, run + at, TILE_BYTES);
    }
}

/* A tile that hangs over the edge of the result works on a copy. */
static void run_edge_tile(const Job *job, Tile tile, int64_t rows, size_t bytes)
{
    char copy[TILE_ROWS][TILE_BYTES] = {0};
    char *y = tile.y;
    int64_t y_step = tile.y_step;
    for (int64_t row = 0; tile.adds && row < rows; row++)
        memcpy(copy[row], y + row * y_step, bytes);
    tile.y = (char *)copy;
    tile.y_step = TILE_BYTES;
    job->loop(&tile);
    for (int64_t row = 0; row < rows; row++)
        memcpy(y + row * y_step, copy[row], bytes);
}

static void run_tiles(const Job *job, const Share *part, const char *panels)
{
    const Product *product = job->product;
    Tile tile = {.a_step = product->a.column_step * job->width,
                 .depth = part->depth,
                 .y_step = product->columns * job->width,
                 .adds = part->level > 0};
    int64_t end = part->row + part->rows;
    int64_t bytes = part->columns * job->width;
    for (int64_t row = part->row; row < end; row += TILE_ROWS) {
        for (int i = 0; i < TILE_ROWS; i++)
            tile.a[i] =
                part->a + min_int(row + i, end - 1) * product->a.row_step * job->width + part->level * tile.a_step;
        for (int64_t at = 0; at < bytes; at += TILE_BYTES) {
            tile.panel = panels + at * part->depth;
            tile.y = part->y + row * tile.y_step + part->column * job->width + at;
            if (job->pair_loop && row + TILE_ROWS <= end && at + TILE_BYTES + TILE_BYTES <= bytes) {
                job->pair_loop(&tile);
                at += TILE_BYTES;
            } else if (row + TILE_ROWS <= end && at + TILE_BYTES <= bytes) {
                job->loop(&tile);
            } else {
                run_edge_tile(job, tile, min_int(TILE_ROWS, end - row), (size_t)min_int(TILE_BYTES, bytes - at));
            }
        }
    }
}

static Share locate_block(const Job *job, int64_t block)
{
    const Product *product = job->product;
    int64_t block_columns = COLUMN_BLOCK_BYTES / job->width;
    int64_t batch = block / job->column_blocks / job->row_blocks;
    Share part = {.a = product->a.data,
                  .b = product->b.data,
                  .y = (char *)product->y + batch * product->rows * product->columns * job->width,
                  .row = block % job->row_blocks * ROW_BLOCK,
                  .column = block / job->row_blocks % job->column_blocks * block_columns};
    part.rows = min_int(ROW_BLOCK, product->rows - part.row);
    part.columns = min_int(block_columns, product->columns - part.column);
    for (int axis = product->batches.count - 1; axis >= 0 && batch > 0; axis--) {
        int64_t index = batch % product->batches.at[axis];
        part.a += index * product->a.batch_steps[axis] * job->width;
        part.b += index * product->b.batch_steps[axis] * job->width;
        batch /= product->batches.at[axis];
    }
    return part;
}

static void run_blocks(void *data, int64_t from, int64_t to, int worker)
{
    const Job *job = data;
    char *panels = job->panels + worker * job->panel_bytes;
    for (int64_t block = from; block < to; block++) {
        Share part = locate_block(job, block);
        for (part.level = 0; part.level < job->product->depth; part.level += DEPTH_BLOCK) {
            part.depth = min_int(DEPTH_BLOCK, job->product->depth - part.level);
            pack_panels(job, &part, panels);
            run_tiles(job, &part, panels);
        }
    }
}

int64_t product_work(int64_t batches, int64_t rows, int64_t depth, int64_t columns)
{
    return ints_product(INTS(batches, ceil_div(rows, TILE_ROWS), depth, ceil_div(columns, 16), 2 * TILE_ROWS));
}

void multiply(Arena *arena, const Product *product)
{
    int64_t width = element_width(product->type);
    int64_t batches = ints_product(product->batches);
    int64_t count = ints_product(INTS(batches, product->rows, product->columns));
    if (count == 0)
        return;
    if (product->depth == 0) {
        memset(product->y, 0, (size_t)(count * width));
        return;
    }
    int64_t panel_count = ceil_div(min_int(product->columns * width, COLUMN_BLOCK_BYTES), TILE_BYTES);
    Job job = {.product = product,
               .loop = tile_loop(arena->env, product->type),
               .width = width,
               .row_blocks = ceil_div(product->rows, ROW_BLOCK),
               .column_blocks = ceil_div(product->columns * width, COLUMN_BLOCK_BYTES),
               .panel_bytes = panel_count * TILE_BYTES * min_int(product->depth, DEPTH_BLOCK)};
    int64_t blocks = batches * job.row_blocks * job.column_blocks;
    int64_t work = product_work(batches, product->rows, product->depth, product->columns);
#if defined(__x86_64__)
    if (arena->env->quick && arena->env->cpu >= CPU_AVX2 && product->type == TYPE_FLOAT && work >= FUSED_FROM_WORK) {
        job.loop = fused_tile;
        job.pair_loop = arena->env->cpu >= CPU_AVX512 ? two_fused_tiles : NULL;
    }
#endif
    int64_t grain = ceil_div(WORK_FOR_A_THREAD, work / blocks);
    int64_t workers = max_int(1, min_int(arena->env->threads, blocks / grain));
    char *memory = env_alloc(arena->env, (size_t)(workers * job.panel_bytes + TILE_BYTES));
    job.panels = memory + -(uintptr_t)memory % TILE_BYTES;
    parallel_for(arena->env, blocks, grain, run_blocks, &job);
    env_release(arena->env, memory);
}

/* A vector is one row of `a`, or one column of `b`. */
static Factor factor_of(Arena *arena, const Tensor *tensor, bool transposed, int batch_rank)
{
    int64_t *steps = broadcast_strides(arena, tensor_dims(tensor), batch_rank + 2);
    int64_t across = tensor->rank == 1 ? 1 : tensor->dims[tensor->rank - 1];
    return (Factor){tensor->data, transposed ? 1 : across, transposed ? across : 1, steps};
}

static int64_t dim_from_end(const Tensor *tensor, int back)
{
    return back <= tensor->rank ? tensor->dims[tensor->rank - back] : 1;
}

void multiply_tensors(Arena *arena, const Tensor *a, const Tensor *b, unsigned transposed, Tensor *y)
{
    ArenaMark mark = arena_mark(arena);
    bool turn_a = transposed & TRANSPOSED_A && a->rank > 1;
    bool turn_b = transposed & TRANSPOSED_B || b->rank == 1;
    int rank = (int)max_int(max_int(a->rank, b->rank) - 2, 0);
    int64_t *batches = NEW(arena, int64_t, rank);
    for (int back = 3; back <= rank + 2; back++)
        batches[rank + 2 - back] = dim_from_end(a, back) == 1 ? dim_from_end(b, back) : dim_from_end(a, back);
    Product product = {.type = y->type,
                       .batches = {batches, rank},
                       .rows = dim_from_end(a, turn_a ? 1 : 2),
                       .depth = dim_from_end(a, turn_a ? 2 : 1),
                       .columns = dim_from_end(b, turn_b ? 2 : 1),
                       .a = factor_of(arena, a, turn_a, rank),
                       .b = factor_of(arena, b, turn_b, rank),
                       .y = y->data};
    if (b->rank <= 2 && !turn_a) {
        product.rows = tensor_span(a, 0, a->rank - 1);
        product.batches = NO_INTS;
    }
    multiply(arena, &product);
    arena_rewind(arena, mark);
}
