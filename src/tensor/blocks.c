/* The shape of a block is found by halving: again and again, along the axis that makes the whole job cheapest. So a
 * Cast goes in runs, and a Transpose in tiles, without a word here about either. */
#include "src/tensor/blocks.h"

#include "src/base/checked.h"

#include <math.h>

enum {
    WRITE_TOLL = 8192,  /* one write takes about as long as copying this many bytes */
    MOST_SLOWDOWN = 32, /* past this, memory is the lesser evil */
};

typedef struct Tiling {
    Part tile;
    Toll toll; /* the time is for all tiles */
} Tiling;

/* Where a Concat is cut, the first tile and the last may come from quite different steps. */
static Tiling weigh(Arena *arena, const Tensor *tensor, Part tile, BlockOrder order)
{
    ArenaMark mark = arena_mark(arena);
    Part last = part_copy(arena, tile);
    double tiles = 1;
    for (int axis = 0; axis < tile.rank; axis++) {
        last.starts[axis] = tensor->dims[axis] - tile.dims[axis];
        tiles *= (double)ceil_div(tensor->dims[axis], tile.dims[axis]);
    }
    Toll a = toll_of_part(arena, tensor, tile), b = toll_of_part(arena, tensor, last);
    double writes = order == BLOCKS_PLACED ? (double)runs_of(tensor_dims(tensor), tile).count : 0;
    arena_rewind(arena, mark);
    return (Tiling){tile,
                    {tiles * ((a.time + b.time) / 2 + WRITE_TOLL * writes), fmax(a.largest_bytes, b.largest_bytes)}};
}

static Tiling best_halving(Arena *arena, const Tensor *tensor, Part tile, BlockOrder order)
{
    Tiling best = {.toll = {INFINITY}};
    for (int axis = 0; axis < tile.rank && (order != BLOCKS_IN_ORDER || !best.tile.rank); axis++) {
        if (tile.dims[axis] == 1)
            continue;
        Part half = part_copy(arena, tile);
        half.dims[axis] = ceil_div(half.dims[axis], 2);
        Tiling tiling = weigh(arena, tensor, half, order);
        best = tiling.toll.time < best.toll.time ? tiling : best;
    }
    return best;
}

/* Blocks must not pass the Env's size. Far smaller ones stay in the cache, and are taken if they cost no more. */
static Part choose_tile(Arena *arena, const Tensor *tensor, BlockOrder order)
{
    double most = (double)arena->env->block_bytes, cached = most / 16 * arena->env->threads;
    Part whole = whole_part(arena, tensor_dims(tensor));
    Tiling tiling = weigh(arena, tensor, whole, order);
    double time_of_whole = tiling.toll.time;
    while (tiling.toll.largest_bytes > fmin(cached, most)) {
        Tiling half = best_halving(arena, tensor, tiling.tile, order);
        bool must = tiling.toll.largest_bytes > most;
        if (half.toll.time > (must ? MOST_SLOWDOWN * time_of_whole : 1.05 * tiling.toll.time))
            break;
        tiling = half;
    }
    return tiling.tile;
}

static bool next_tile(const Tensor *tensor, Part tile, Part *part)
{
    for (int axis = tile.rank; axis-- > 0;) {
        part->starts[axis] += tile.dims[axis];
        bool wraps = part->starts[axis] >= tensor->dims[axis];
        part->starts[axis] = wraps ? 0 : part->starts[axis];
        part->dims[axis] = min_int(tile.dims[axis], tensor->dims[axis] - part->starts[axis]);
        if (!wraps)
            return true;
    }
    return false;
}

void for_each_block(Arena *arena, const Tensor *tensor, BlockOrder order, BlockVisitor *visit, void *data)
{
    if (!tensor->count)
        return;
    ArenaMark mark = arena_mark(arena);
    const Deferred *deferred = tensor->buffer->deferred;
    if (deferred && !deferred->streaming)
        tensor = tensor_load(arena, tensor);
    else if (deferred && order == BLOCKS_ANYHOW)
        tensor = tensor_view(arena, tensor, deferred->dims);
    Part tile = tensor->data ? whole_part(arena, tensor_dims(tensor)) : choose_tile(arena, tensor, order);
    Part part = part_copy(arena, tile);
    PartReader *reader = tensor->data ? NULL : part_reader_new(arena);
    do {
        ArenaMark before = arena_mark(arena);
        Runs runs = runs_of(tensor_dims(tensor), part);
        visit(data, reader ? read_part(reader, arena, tensor, part) : tensor, &runs);
        arena_rewind(arena, before);
        env_poll(arena->env);
    } while (next_tile(tensor, tile, &part));
    arena_rewind(arena, mark);
}
