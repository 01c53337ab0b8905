#include "host_kernels/loops/copy.h"

#include "host_kernels/loops/transpose.h"
#include "src/base/checked.h"
#include "src/base/parallel.h"

#include <string.h>

static inline void copy_each(size_t width, char *to, int64_t to_step, const char *from, int64_t from_step,
                             int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * to_step * (int64_t)width, from + i * from_step * (int64_t)width, width);
}

/* Doubles what is written, up to a block that stays in the cache. */
static void repeat_element(int width, char *to, const void *element, int64_t count)
{
    enum { BLOCK = 1024 };
    memcpy(to, element, (size_t)width);
    for (int64_t done = 1, next; done < count; done += next) {
        next = min_int(min_int(done, BLOCK), count - done);
        memcpy(to + done * width, to, (size_t)(next * width));
    }
}

void copy_elements(int width, void *to, int64_t to_step, const void *from, int64_t from_step, int64_t count)
{
    enum { SHORT_RUN = 32 };
    if (count > 1 && to_step == 1 && from_step == 1)
        memcpy(to, from, (size_t)(count * width));
    else if (count > SHORT_RUN && to_step == 1 && from_step == 0)
        repeat_element(width, to, from, count);
    else if (width == 1) /* with a constant width, each copy is one move */
        copy_each(1, to, to_step, from, from_step, count);
    else if (width == 2)
        copy_each(2, to, to_step, from, from_step, count);
    else if (width == 4)
        copy_each(4, to, to_step, from, from_step, count);
    else if (width == 8)
        copy_each(8, to, to_step, from, from_step, count);
    else
        copy_each((size_t)width, to, to_step, from, from_step, count);
}

void fill_elements(Tensor *tensor, int64_t first, int64_t count, const void *element)
{
    static const String empty = {"", 0};
    int width = element_width(tensor->type);
    if (element || tensor->type == TYPE_STRING)
        copy_elements(width, tensor_at(tensor, first), 1, element ? element : &empty, 0, count);
    else
        memset(tensor_at(tensor, first), 0, (size_t)(count * width));
}

static void copy_rows(void *data, int64_t from, int64_t to, int worker)
{
    const StridedCopy *copy = data;
    for (Row row = walk_rows(copy->walk, from, to, worker); walk_next(&row);)
        copy_elements(copy->width, copy->to + row.offsets[COPY_TO] * copy->width, row.steps[COPY_TO],
                      copy->from + row.offsets[COPY_FROM] * copy->width, row.steps[COPY_FROM], row.length);
}

Box whole_box(Arena *arena, const Tensor *tensor)
{
    return (Box){tensor, 0, dense_strides(arena, tensor_dims(tensor))};
}

void copy_box(Arena *arena, Ints dims, Box to, Box from)
{
    int64_t count = ints_product(dims);
    if (count == 0)
        return;
    ArenaMark mark = arena_mark(arena);
    StridedCopy copy = {walk_new(arena, dims, 2, (const int64_t *[]){to.strides, from.strides}),
                        element_width(to.tensor->type), tensor_at(to.tensor, to.first),
                        tensor_at(from.tensor, from.first)};
    if (!copy_by_tiles(arena, &copy))
        parallel_for(arena->env, count, COPY_GRAIN_BYTES / copy.width, copy_rows, &copy);
    arena_rewind(arena, mark);
}

void copy_from_box(Arena *arena, Tensor *to, Ints dims, Box from)
{
    copy_box(arena, dims, (Box){to, 0, dense_strides(arena, dims)}, from);
}

void copy_transposed(Arena *arena, Tensor *to, const Tensor *from, Ints dims, Ints order)
{
    const int64_t *dense = dense_strides(arena, dims);
    int64_t *lengths = NEW(arena, int64_t, order.count);
    int64_t *strides = NEW(arena, int64_t, order.count);
    for (int i = 0; i < order.count; i++) {
        lengths[i] = dims.at[order.at[i]];
        strides[i] = dense[order.at[i]];
    }
    copy_from_box(arena, to, (Ints){lengths, order.count}, (Box){from, 0, strides});
}

typedef struct Picking {
    char *to;
    const char *from;
    int width;
    int64_t length, inner, count;
    const int64_t *picks;
} Picking;

static void pick_range(void *data, int64_t from, int64_t to, int worker)
{
    (void)worker;
    const Picking *job = data;
    int64_t size = job->inner * job->width;
    int64_t base = from / job->count * job->length;
    for (int64_t slice = from, i = from % job->count; slice < to; slice++) {
        copy_elements(job->width, job->to + slice * size, 1, job->from + (base + job->picks[i]) * size, 1, job->inner);
        if (++i == job->count) {
            i = 0;
            base += job->length;
        }
    }
}

void pick_slices(const Env *env, Tensor *to, const Tensor *from, int64_t length, int64_t inner, const int64_t *picks,
                 int64_t count)
{
    Picking job = {to->data, from->data, element_width(to->type), length, inner, count, picks};
    if (to->count > 0)
        parallel_for(env, to->count / inner, COPY_GRAIN_BYTES / (inner * job.width), pick_range, &job);
}
