#include "src/tensor/parts.h"

#include "src/base/checked.h"

#include <math.h>
#include <string.h>

/* One read of a file takes about as long as copying this many bytes, so a shorter gap is read and dropped. */
enum { READ_TOLL = 2048 };

Part whole_part(Arena *arena, Ints dims)
{
    return (Part){dims.count, NEW(arena, int64_t, dims.count), COPY(arena, int64_t, dims.at, dims.count)};
}

Part part_copy(Arena *arena, Part part)
{
    return (Part){part.rank, COPY(arena, int64_t, part.starts, part.rank), COPY(arena, int64_t, part.dims, part.rank)};
}

Runs runs_of(Ints dims, Part part)
{
    int axis = part.rank;
    while (axis > 0 && part.dims[axis - 1] == dims.at[axis - 1])
        axis--;
    axis = axis ? axis - 1 : 0;
    return (Runs){dims, part, axis, ints_product(ints_slice(part_dims(part), 0, axis)),
                  ints_product(ints_slice(part_dims(part), axis, part.rank))};
}

int64_t run_start(const Runs *runs, int64_t run)
{
    int64_t start = 0, stride = 1;
    for (int axis = runs->part.rank; axis-- > 0; stride *= runs->dims.at[axis]) {
        bool is_outer = axis < runs->outer_rank;
        start += stride * (runs->part.starts[axis] + (is_outer ? run % runs->part.dims[axis] : 0));
        run /= is_outer ? runs->part.dims[axis] : 1;
    }
    return start;
}

/* Of a tensor in memory. */
static Tensor *copy_part(Arena *arena, const Tensor *tensor, Part part)
{
    if (ints_equal(part_dims(part), tensor_dims(tensor)))
        return (Tensor *)tensor;
    Tensor *copy = tensor_new(arena, tensor->type, part_dims(part));
    Runs runs = runs_of(tensor_dims(tensor), part);
    for (int64_t run = 0; run < runs.count; run++)
        memcpy(tensor_at(copy, run * runs.length), tensor_at(tensor, run_start(&runs, run)),
               (size_t)(runs.length * element_width(tensor->type)));
    return copy;
}

/* `held` has the elements of `wide`, which contains the part. */
static Tensor *crop(Arena *arena, const Tensor *held, Part wide, Part part)
{
    Part within = part_copy(arena, part);
    for (int axis = 0; axis < part.rank; axis++)
        within.starts[axis] -= wide.starts[axis];
    return copy_part(arena, held, within);
}

/* ---- In a file ---- */

static Part without_short_gaps(Arena *arena, const Tensor *tensor, Part part)
{
    Part wide = part_copy(arena, part);
    for (int axis = part.rank - 1; axis > 0; axis--) {
        int64_t gap = (tensor->dims[axis] - part.dims[axis]) * tensor_span(tensor, axis + 1, tensor->rank);
        if (packed_size(tensor->type, gap) > READ_TOLL)
            break;
        wide.starts[axis] = 0;
        wide.dims[axis] = tensor->dims[axis];
    }
    return wide;
}

typedef struct FileRuns {
    const Tensor *tensor;
    Runs runs;
} FileRuns;

static uint64_t offset_of_run(const void *data, int64_t run)
{
    const FileRuns *file = data;
    return file->tensor->buffer->offset + (uint64_t)(run_start(&file->runs, run) * element_width(file->tensor->type));
}

/* Eight elements of any type are whole bytes. */
static void read_packed_run(Arena *arena, const Tensor *tensor, int64_t first, int64_t count, void *into)
{
    ArenaMark mark = arena_mark(arena);
    int64_t skipped = first % 8, size = packed_size(tensor->type, skipped + count);
    uint8_t *packed = tensor_new(arena, TYPE_UINT8, INTS(size))->data;
    uint8_t *elements = tensor_new(arena, TYPE_UINT8, INTS(skipped + count))->data;
    source_read(arena->env, tensor->buffer->source,
                tensor->buffer->offset + (uint64_t)packed_size(tensor->type, first - skipped), (size_t)size, packed);
    unpack_elements(tensor->type, packed, skipped + count, elements);
    memcpy(into, elements + skipped, (size_t)count);
    arena_rewind(arena, mark);
}

static Tensor *read_from_file(Arena *arena, const Tensor *tensor, Part part)
{
    Part wide = without_short_gaps(arena, tensor, part);
    FileRuns file = {tensor, runs_of(tensor_dims(tensor), wide)};
    Tensor *read = tensor_new(arena, tensor->type, part_dims(wide));
    bool packed = element_info(tensor->type)->bits < 8;
    for (int64_t run = 0; packed && run < file.runs.count; run++)
        read_packed_run(arena, tensor, run_start(&file.runs, run), file.runs.length,
                        tensor_at(read, run * file.runs.length));
    if (!packed)
        source_read_runs(arena->env, tensor->buffer->source,
                         &(SourceRuns){file.runs.count, (size_t)(file.runs.length * element_width(tensor->type)),
                                       offset_of_run, &file},
                         read->data);
    return crop(arena, read, wide, part);
}

/* ---- Under a view ---- */

/* A part of a view, as the least part of the tensor beneath that holds it.
 *
 * The two shapes fall into groups of axes with equal products. In each group the part spans one range of elements, and
 * that range lies in a box beneath, which has one index of its first axes, some of the next, and all of the rest. */
typedef struct Cover {
    Part beneath;
    int64_t first;    /* where the part starts among the elements of `beneath` */
    int64_t *strides; /* there, of each axis of the view */
} Cover;

/* Returns the place in the group at which the box starts. */
static int64_t cover_range(Part *beneath, Ints dims, int from, int to, int64_t first, int64_t last)
{
    int64_t start = 0;
    for (int axis = from; axis < to; axis++) {
        int64_t stride = ints_product(ints_slice(dims, axis + 1, to));
        beneath->starts[axis] = first / stride;
        beneath->dims[axis] = last / stride - first / stride + 1;
        start += first / stride * stride;
        if (beneath->dims[axis] > 1)
            break;
        first %= stride;
        last %= stride;
    }
    return start;
}

static Cover cover_of(Arena *arena, Ints view, Part part, Ints dims)
{
    Cover cover = {whole_part(arena, dims), 0, NEW(arena, int64_t, view.count)};
    int64_t inner = 1; /* elements of the cover in the groups that are done */
    for (int above = view.count, below = dims.count; above > 0;) {
        int group_end = below;
        int64_t size = 1, size_below = 1, first = 0, last = 0;
        do {
            if (size <= size_below) {
                above--;
                cover.strides[above] = size * inner;
                first += size * part.starts[above];
                last += size * (part.starts[above] + part.dims[above] - 1);
                size *= view.at[above];
            } else {
                size_below *= dims.at[--below];
            }
        } while (size != size_below);
        cover.first += inner * (first - cover_range(&cover.beneath, dims, below, group_end, first, last));
        inner *= ints_product(ints_slice(part_dims(cover.beneath), below, group_end));
    }
    return cover;
}

static Tensor *uncover(Arena *arena, const Tensor *held, const Cover *cover, Part part)
{
    if (held->count == ints_product(part_dims(part)))
        return tensor_view(arena, held, part_dims(part));
    Tensor *picked = tensor_new(arena, held->type, part_dims(part));
    int last = part.rank - 1;
    int64_t length = last >= 0 && cover->strides[last] == 1 ? part.dims[last] : 1;
    for (int64_t done = 0; done < picked->count; done += length) {
        int64_t place = cover->first, index = done;
        for (int axis = last; axis >= 0; index /= part.dims[axis--])
            place += index % part.dims[axis] * cover->strides[axis];
        memcpy(tensor_at(picked, done), tensor_at(held, place), (size_t)(length * element_width(held->type)));
    }
    return picked;
}

/* ---- Deferred ---- */

/* What one step must do for a part. */
typedef struct Demand {
    Cover cover;
    Part computed; /* contains the cover */
    Part *inputs;
} Demand;

static Demand demand_of(Arena *arena, const Tensor *tensor, Part part)
{
    const Deferred *deferred = tensor->buffer->deferred;
    Demand demand = {cover_of(arena, tensor_dims(tensor), part, deferred->dims),
                     .inputs = NEW(arena, Part, deferred->input_count)};
    demand.computed = part_copy(arena, demand.cover.beneath);
    for (int i = 0; i < deferred->input_count; i++)
        if (deferred->inputs[i])
            demand.inputs[i] = whole_part(arena, tensor_dims(deferred->inputs[i]));
    deferred->streaming->select(arena, deferred, &demand.computed, demand.inputs);
    return demand;
}

static Tensor *compute_part(PartReader *reader, Arena *arena, const Tensor *tensor, Part part)
{
    const Deferred *deferred = tensor->buffer->deferred;
    Demand demand = demand_of(arena, tensor, part);
    Tensor **inputs = NEW(arena, Tensor *, deferred->input_count);
    for (int i = 0; i < deferred->input_count; i++)
        if (deferred->inputs[i])
            inputs[i] = read_part(reader, arena, deferred->inputs[i], demand.inputs[i]);
    Tensor *computed = deferred->streaming->compute(arena, deferred, demand.computed, inputs);
    return uncover(arena, crop(arena, computed, demand.computed, demand.cover.beneath), &demand.cover, part);
}

typedef struct Held {
    const Buffer *buffer;
    Tensor *loaded;
} Held;

struct PartReader {
    Arena *arena; /* its own, since the caller's is rewound after each step */
    VEC(Held) held;
};

static void free_arena(void *arena)
{
    arena_free(arena);
}

PartReader *part_reader_new(Arena *arena)
{
    PartReader *reader = NEW(arena, PartReader, 1);
    reader->arena = arena_new(arena->env);
    arena_defer(arena, free_arena, reader->arena);
    return reader;
}

static const Tensor *held_whole(PartReader *reader, const Tensor *tensor)
{
    for (size_t i = 0; i < reader->held.count; i++)
        if (reader->held.at[i].buffer == tensor->buffer)
            return reader->held.at[i].loaded;
    Held held = {tensor->buffer, tensor_load(reader->arena, tensor)};
    VEC_PUSH(reader->arena, &reader->held, held);
    return held.loaded;
}

static Tensor *fetch(PartReader *reader, Arena *arena, const Tensor *tensor, Part part)
{
    const Deferred *deferred = tensor->buffer->deferred;
    if (ints_contain(part_dims(part), 0))
        return tensor_new(arena, tensor->type, part_dims(part));
    if (deferred && deferred->streaming)
        return compute_part(reader, arena, tensor, part);
    if (deferred)
        return copy_part(arena, tensor_view(arena, held_whole(reader, tensor), tensor_dims(tensor)), part);
    return tensor->data ? copy_part(arena, tensor, part) : read_from_file(arena, tensor, part);
}

Tensor *read_part(PartReader *reader, Arena *arena, const Tensor *tensor, Part part)
{
    /* What it is made from is freed at once. */
    ArenaMark mark = arena_mark(arena);
    Tensor *fetched = tensor_retain(fetch(reader, arena, tensor, part));
    arena_rewind(arena, mark);
    Tensor *held = tensor_view(arena, fetched, part_dims(part));
    tensor_release(fetched);
    return held;
}

Tensor *tensor_part(Arena *arena, const Tensor *tensor, Part part)
{
    ArenaMark mark = arena_mark(arena);
    Tensor *read = tensor_retain(read_part(part_reader_new(arena), arena, tensor, part));
    arena_rewind(arena, mark);
    Tensor *held = tensor_view(arena, read, part_dims(part));
    tensor_release(read);
    return held;
}

/* The largest part that is one run, starts at `first`, and has at most `most` elements. */
static Part run_from(Arena *arena, Ints dims, int64_t first, int64_t most)
{
    Part part = whole_part(arena, dims);
    bool is_whole = true; /* in the axes that are done */
    for (int axis = dims.count; axis-- > 0;) {
        part.starts[axis] = first % dims.at[axis];
        part.dims[axis] = is_whole ? min_int(dims.at[axis] - part.starts[axis], most) : 1;
        is_whole &= part.dims[axis] == dims.at[axis];
        first /= dims.at[axis];
        most /= part.dims[axis];
    }
    return part;
}

void tensor_read_range(Arena *arena, const Tensor *tensor, int64_t first, int64_t count, void *into)
{
    ArenaMark mark = arena_mark(arena);
    const Deferred *deferred = tensor->buffer->deferred;
    tensor = deferred ? tensor_view(arena, tensor, deferred->dims) : tensor;
    PartReader *reader = part_reader_new(arena);
    int width = element_width(tensor->type);
    for (int64_t done = 0; done < count;) {
        ArenaMark before = arena_mark(arena);
        int64_t most = min_int(count - done, ceil_div(arena->env->block_bytes / 2, width));
        const Tensor *run = read_part(reader, arena, tensor, run_from(arena, tensor_dims(tensor), first + done, most));
        memcpy((char *)into + done * width, run->data, (size_t)(run->count * width));
        done += run->count;
        arena_rewind(arena, before);
    }
    arena_rewind(arena, mark);
}

static double bytes_of(const Tensor *tensor, Part part)
{
    return (double)ints_product(part_dims(part)) * element_width(tensor->type);
}

Toll toll_of_part(Arena *arena, const Tensor *tensor, Part part)
{
    const Deferred *deferred = tensor->buffer->deferred;
    if (ints_contain(part_dims(part), 0))
        return (Toll){0};
    if (tensor->buffer->kind == BUFFER_FILE) {
        Part wide = without_short_gaps(arena, tensor, part);
        double bytes = bytes_of(tensor, wide);
        return (Toll){bytes + READ_TOLL * (double)runs_of(tensor_dims(tensor), wide).count, bytes};
    }
    if (!deferred || !deferred->streaming)
        return (Toll){bytes_of(tensor, part), bytes_of(tensor, part)};
    Demand demand = demand_of(arena, tensor, part);
    Toll toll = {bytes_of(tensor, demand.computed), bytes_of(tensor, demand.computed)};
    double operand_bytes = 0;
    for (int i = 0; i < deferred->input_count; i++) {
        Toll operand = deferred->inputs[i] ? toll_of_part(arena, deferred->inputs[i], demand.inputs[i]) : (Toll){0};
        toll.time += operand.time;
        toll.largest_bytes = fmax(toll.largest_bytes, operand.largest_bytes + operand_bytes);
        operand_bytes += deferred->inputs[i] ? bytes_of(deferred->inputs[i], demand.inputs[i]) : 0;
    }
    return toll;
}
