#include "src/check/items.h"

#include <string.h>

static Tensor *with_length(Arena *arena, const Tensor *like, int axis, int64_t length)
{
    int64_t *dims = COPY(arena, int64_t, like->dims, like->rank);
    dims[axis] = length;
    return tensor_zeros(arena, like->type, (Ints){dims, like->rank});
}

static void copy_elements(Env *env, Tensor *to, int64_t at, const Tensor *from, int64_t first, int64_t count)
{
    for (int64_t i = 0; i < count && to->type == TYPE_STRING; i++) {
        const String *text = tensor_at(from, first + i);
        *(String *)tensor_at(to, at + i) = tensor_string(env, text->data, text->size);
    }
    if (count && to->type != TYPE_STRING)
        memcpy(tensor_at(to, at), tensor_at(from, first), (size_t)(count * element_width(to->type)));
}

Fact take_items(Arena *arena, const Fact *input, int64_t first, int64_t count)
{
    const Tensor *all = tensor_load(arena, input->constant);
    Tensor *some = with_length(arena, all, 0, count);
    int64_t size = tensor_span(all, 1, all->rank);
    for (int64_t item = 0; item < count; item++)
        copy_elements(arena->env, some, item * size, all, (first + item) % all->dims[0] * size, size);
    return fact_of_tensor(arena, some);
}

Fact join_items(Arena *arena, const Fact *parts, OutputItems where, int64_t each, int64_t count)
{
    const Tensor *like = parts[0].constant;
    if (where.axis < 0 || !like)
        return parts[0];
    Tensor *all = with_length(arena, like, where.axis, like->dims[where.axis] / each * count);
    int64_t runs = tensor_span(like, 0, where.axis) * where.runs, size = runs ? like->count / runs / each : 0;
    for (int64_t item = 0; item < count; item++) {
        const Tensor *part = tensor_load(arena, parts[item / each].constant);
        for (int64_t run = 0; run < runs; run++)
            copy_elements(arena->env, all, (run * count + item) * size, part, (run * each + item % each) * size, size);
    }
    return fact_of_tensor(arena, all);
}
