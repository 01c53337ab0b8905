#include "src/tensor/walk.h"

#include "src/base/checked.h"

enum { CACHE_LINE_WORDS = 8 };

int64_t *dense_strides(Arena *arena, Ints dims)
{
    int64_t *strides = NEW(arena, int64_t, dims.count);
    int64_t stride = 1;
    for (int axis = dims.count - 1; axis >= 0; axis--) {
        strides[axis] = stride;
        stride = saturating_mul(stride, dims.at[axis]);
    }
    return strides;
}

int64_t *broadcast_strides(Arena *arena, Ints from, int rank)
{
    const int64_t *dense = dense_strides(arena, from);
    int64_t *strides = NEW(arena, int64_t, rank);
    for (int back = 1; back <= from.count && back <= rank; back++)
        strides[rank - back] = from.at[from.count - back] == 1 ? 0 : dense[from.count - back];
    return strides;
}

static size_t cursor_words(const Walk *walk)
{
    return (size_t)walk->rank + (size_t)walk->operands + CACHE_LINE_WORDS;
}

static int64_t *strides_of(const Walk *walk, int axis)
{
    return walk->strides + (size_t)axis * (size_t)walk->operands;
}

static bool continues_last_axis(const Walk *walk, int64_t dim, int axis, const int64_t *const *strides)
{
    for (int k = 0; k < walk->operands; k++)
        if (strides_of(walk, walk->rank - 1)[k] != saturating_mul(strides[k][axis], dim))
            return false;
    return true;
}

Walk *walk_new(Arena *arena, Ints dims, int operands, const int64_t *const *strides)
{
    Walk *walk = NEW(arena, Walk, 1);
    walk->operands = operands;
    walk->dims = NEW(arena, int64_t, dims.count + 1);
    walk->strides = NEW(arena, int64_t, (int64_t)(dims.count + 1) * operands);
    for (int axis = 0; axis < dims.count; axis++) {
        int64_t dim = dims.at[axis];
        if (dim == 1)
            continue;
        if (walk->rank > 0 && continues_last_axis(walk, dim, axis, strides))
            dim = saturating_mul(dim, walk->dims[walk->rank - 1]);
        else
            walk->rank++;
        walk->dims[walk->rank - 1] = dim;
        for (int k = 0; k < operands; k++)
            strides_of(walk, walk->rank - 1)[k] = strides[k][axis];
    }
    if (walk->rank == 0)
        walk->dims[walk->rank++] = 1;
    walk->cursors = NEW(arena, int64_t, cursor_words(walk) * (size_t)arena->env->threads);
    return walk;
}

Walk *walk_broadcast(Arena *arena, Ints dims, int operands, const Tensor *const *tensors)
{
    const int64_t **strides = NEW(arena, const int64_t *, operands);
    for (int k = 0; k < operands; k++)
        strides[k] = broadcast_strides(arena, tensor_dims(tensors[k]), dims.count);
    return walk_new(arena, dims, operands, strides);
}

static void move_along(Row *row, int axis, int64_t distance)
{
    const int64_t *strides = strides_of(row->walk, axis);
    row->indices[axis] += distance;
    for (int k = 0; k < row->walk->operands; k++)
        row->offsets[k] += distance * strides[k];
}

Row walk_rows(const Walk *walk, int64_t from, int64_t to, int worker)
{
    int64_t *cursor = walk->cursors + cursor_words(walk) * (size_t)worker;
    Row row = {from, 0, cursor + walk->rank, strides_of(walk, walk->rank - 1), walk, cursor, to};
    for (int i = 0; i < walk->rank + walk->operands; i++)
        cursor[i] = 0;
    for (int axis = walk->rank - 1; axis >= 0 && from > 0 && row.position < to; axis--) {
        move_along(&row, axis, from % walk->dims[axis]);
        from /= walk->dims[axis];
    }
    return row;
}

bool walk_next(Row *row)
{
    const Walk *walk = row->walk;
    int last = walk->rank - 1;
    row->position += row->length;
    if (row->position >= row->end)
        return false;
    for (int axis = last; row->length > 0 && axis >= 0; axis--) {
        if (axis < last && row->indices[axis] + 1 < walk->dims[axis]) {
            move_along(row, axis, 1);
            break;
        }
        move_along(row, axis, -row->indices[axis]);
    }
    row->length = min_int(walk->dims[last] - row->indices[last], row->end - row->position);
    return true;
}
