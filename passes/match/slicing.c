#include "passes/match/slicing.h"

enum { MAX_DEPTH = 4 };

static SliceBounds *whole_bounds(Arena *arena, int rank)
{
    SliceBounds *bounds = NEW(arena, SliceBounds, rank);
    for (int axis = 0; axis < rank; axis++)
        bounds[axis] = (SliceBounds){0, INT64_MAX, 1};
    return bounds;
}

bool takes_all(SliceBounds bounds)
{
    return bounds.start == 0 && bounds.end == INT64_MAX && bounds.step == 1;
}

bool slice_bounds(Rewriter *rw, const Node *slice, int rank, SliceBounds **bounds)
{
    Call *call = call_of(rw, slice);
    Ints starts;
    Ints ends;
    Ints axes;
    Ints steps;
    Given has_axes = ints_argument(call, "axes", 3, &axes);
    if (ints_argument(call, "starts", 1, &starts) != GIVEN_KNOWN ||
        ints_argument(call, "ends", 2, &ends) != GIVEN_KNOWN || has_axes == GIVEN_UNKNOWN ||
        ints_argument(call, "steps", 4, &steps) == GIVEN_UNKNOWN ||
        !normalize_axes(rw->arena, has_axes ? axes : ints_range(rw->arena, 0, starts.count), rank, &axes) ||
        starts.count != axes.count || ends.count != axes.count)
        return false;
    *bounds = whole_bounds(rw->arena, rank);
    for (int i = 0; i < axes.count; i++)
        (*bounds)[axes.at[i]] = (SliceBounds){starts.at[i], ends.at[i], i < steps.count ? steps.at[i] : 1};
    return true;
}

Value *emit_slice(Rewriter *rw, Value *data, const SliceBounds *bounds)
{
    int rank = data->fact.rank;
    int64_t *lists = NEW(rw->arena, int64_t, 4 * rank);
    int count = 0;
    bool strided = false;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t entries[] = {bounds[axis].start, bounds[axis].end, axis, bounds[axis].step};
        for (int list = 0; list < 4 && !takes_all(bounds[axis]); list++)
            lists[list * rank + count] = entries[list];
        count += !takes_all(bounds[axis]);
        strided |= bounds[axis].step != 1;
    }
    Ints starts = {lists, count};
    Ints ends = {lists + rank, count};
    Ints axes = {lists + 2 * rank, count};
    if (count == 0)
        return data;
    if (rw->opset < 10)
        return EMIT(
            rw, OP_SLICE,
            ATTRIBUTES(ints_attribute("starts", starts), ints_attribute("ends", ends), ints_attribute("axes", axes)),
            data);
    Value *inputs[] = {data, emit_ints(rw, starts), NULL, NULL, OMITTED};
    inputs[2] = emit_ints(rw, ends);
    inputs[3] = emit_ints(rw, axes);
    if (strided)
        inputs[4] = emit_ints(rw, (Ints){lists + 3 * rank, count});
    return emit(rw, OP_SLICE, NO_ATTRIBUTES, COUNT_OF(inputs), inputs);
}

bool run_of(Rewriter *rw, const Node *slice, Run *run)
{
    SliceRange *ranges;
    if (!ranges_of(rw, slice, &ranges))
        return false;
    const Fact *data = &node_input(slice, 0)->fact;
    int cuts = 0;
    for (int axis = 0; axis < data->rank; axis++) {
        if (ranges[axis].step != 1)
            return false;
        if (dim_same(ranges[axis].length, data->dims[axis]))
            continue;
        *run = (Run){axis, ranges[axis].start, ranges[axis].length};
        cuts++;
    }
    return cuts == 1;
}

/* The least number that is proved to be no smaller, or MAX_OPEN_DIM. */
static int64_t upper_bound(Dim dim)
{
    int64_t low = 0, high = MAX_OPEN_DIM;
    while (low < high) {
        int64_t middle = (low + high) / 2;
        if (dim_at_most(dim, dim_of(middle)))
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* The only bound that a Slice could clamp to this position: c for min(c, length), and -c for max(length - c, 0). */
static int64_t likely_bound(Dim position, Dim length)
{
    if (dim_is_constant(position))
        return position.offset;
    if (dim_same(position, length))
        return INT64_MAX;
    int64_t from_front = upper_bound(position), from_back = upper_bound(dim_sub(length, position));
    return from_front <= from_back ? from_front : -from_back;
}

static Value *emit_plain_run(Rewriter *rw, Value *data, Run run)
{
    Dim length = data->fact.dims[run.axis];
    SliceBounds *bounds = whole_bounds(rw->arena, data->fact.rank);
    bounds[run.axis].start = likely_bound(run.start, length);
    bounds[run.axis].end = likely_bound(dim_add(run.start, run.length), length);
    Value *part = emit_slice(rw, data, bounds);
    Run taken;
    return part != data && run_of(rw, producer_of(part, OP_SLICE), &taken) &&
                   dim_equal(taken.start, run.start) == ANSWER_YES && dim_equal(taken.length, run.length) == ANSWER_YES
               ? part
               : NULL;
}

static bool is_fixed(Run run)
{
    return dim_is_constant(run.start) && dim_is_constant(run.length);
}

static Value *emit_run_within(Rewriter *rw, Value *data, Run run, int depth);

static Value *emit_run_of_parts(Rewriter *rw, const Node *concat, Run run, int depth)
{
    VEC(Value *) pieces = {0};
    int64_t from = run.start.offset, to = from + run.length.offset;
    for (int i = 0; i < concat->input_count && to > 0; i++) {
        Value *part = node_input(concat, i);
        Dim length = fact_dim(&part->fact, run.axis);
        if (!dim_is_constant(length))
            return NULL;
        int64_t start = max_int(from, 0), end = min_int(to, length.offset);
        if (start < end)
            VEC_PUSH(rw->arena, &pieces,
                     emit_run_within(rw, part, (Run){run.axis, dim_of(start), dim_of(end - start)}, depth));
        from -= length.offset;
        to -= length.offset;
    }
    return pieces.count == 1 ? pieces.at[0] : emit(rw, OP_CONCAT, concat->attributes, (int)pieces.count, pieces.at);
}

static Value *emit_run_within(Rewriter *rw, Value *data, Run run, int depth)
{
    if (dim_is(run.start, 0) && dim_same(run.length, data->fact.dims[run.axis]))
        return data;
    const Node *producer = depth > 0 && is_fixed(run) ? producer_of(data, OP_UNKNOWN) : NULL;
    Value *part = NULL;
    Run outer;
    if (producer && run_of(rw, producer, &outer) && outer.axis == run.axis && is_fixed(outer))
        part = emit_run_within(rw, node_input(producer, 0),
                               (Run){run.axis, dim_add(outer.start, run.start), run.length}, depth - 1);
    else if (producer && producer->kind == OP_CONCAT && producer->input_count <= MAX_SIBLINGS &&
             axis_of(producer, 1, &outer.axis) && outer.axis == run.axis)
        part = emit_run_of_parts(rw, producer, run, depth - 1);
    return part ? part : emit_plain_run(rw, data, run);
}

Value *emit_run(Rewriter *rw, Value *data, Run run)
{
    return data && run.axis < data->fact.rank ? emit_run_within(rw, data, run, MAX_DEPTH) : NULL;
}

Value *emit_run_of_inputs(Rewriter *rw, const Node *concat, Run run)
{
    return emit_run_of_parts(rw, concat, run, MAX_DEPTH);
}
