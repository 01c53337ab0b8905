/* Chains of Slice, Gather and Concat. Measure: the number of nodes, then the length of chains. */
#include "passes/match/match.h"

/* A Slice's arguments, with an entry for every axis. */
typedef struct Bounds {
    int64_t start, end, step;
} Bounds;

static bool is_whole(Bounds bounds)
{
    return bounds.start == 0 && bounds.end == INT64_MAX && bounds.step == 1;
}

static bool bounds_of(Rewriter *rw, const Node *slice, int rank, Bounds **bounds)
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
    *bounds = NEW(rw->arena, Bounds, rank);
    for (int axis = 0; axis < rank; axis++)
        (*bounds)[axis] = (Bounds){0, INT64_MAX, 1};
    for (int i = 0; i < axes.count; i++)
        (*bounds)[axes.at[i]] = (Bounds){starts.at[i], ends.at[i], i < steps.count ? steps.at[i] : 1};
    return true;
}

static Value *emit_slice(Rewriter *rw, Value *data, const Bounds *bounds)
{
    int rank = data->fact.rank;
    int64_t *lists = NEW(rw->arena, int64_t, 4 * rank);
    int count = 0;
    bool strided = false;
    for (int axis = 0; axis < rank; axis++) {
        const int64_t entries[] = {bounds[axis].start, bounds[axis].end, axis, bounds[axis].step};
        for (int list = 0; list < 4 && !is_whole(bounds[axis]); list++)
            lists[list * rank + count] = entries[list];
        count += !is_whole(bounds[axis]);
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

/* Counts from the front where the length is fixed. False unless it then runs forwards from there. */
static bool from_the_front(Bounds *bounds, Dim length)
{
    if (dim_is_constant(length)) {
        bounds->start = bounds->start < 0 ? max_int(bounds->start + length.offset, 0) : bounds->start;
        bounds->end = bounds->end < 0 ? max_int(bounds->end + length.offset, 0) : bounds->end;
    }
    return bounds->start >= 0 && bounds->end >= 0 && bounds->step > 0 && bounds->step <= INT32_MAX;
}

/* Whether it takes off so many elements at the front and so many at the back, whatever the length. */
static bool is_trim(Bounds bounds)
{
    return bounds.step == 1 && bounds.start >= 0 && (bounds.end < 0 || bounds.end >= MAX_OPEN_DIM);
}

static Bounds both_trims(Bounds a, Bounds b)
{
    int64_t end = saturating_add(min_int(a.end, 0), min_int(b.end, 0));
    return (Bounds){saturating_add(a.start, b.start), end < 0 ? end : INT64_MAX, 1};
}

/* Slice(Slice(x)) => Slice(x) */
static bool merge_slices(Rewriter *rw, Node *outer)
{
    const Node *inner = sole_producer(node_input(outer, 0), OP_SLICE);
    Value *data = inner ? node_input(inner, 0) : NULL;
    Bounds *first;
    Bounds *second;
    if (!data || data->fact.rank < 1 || !bounds_of(rw, inner, data->fact.rank, &first) ||
        !bounds_of(rw, outer, data->fact.rank, &second))
        return false;
    for (int axis = 0; axis < data->fact.rank; axis++) {
        Bounds a = first[axis];
        Bounds b = second[axis];
        if (is_whole(a) || is_whole(b))
            first[axis] = is_whole(a) ? b : a;
        else if (!dim_is_constant(data->fact.dims[axis]) && is_trim(a) && is_trim(b))
            first[axis] = both_trims(a, b);
        else if (from_the_front(&a, data->fact.dims[axis]) &&
                 from_the_front(&b, fact_dim(&inner->outputs[0]->fact, axis)))
            first[axis] =
                (Bounds){saturating_add(a.start, saturating_mul(b.start, a.step)),
                         min_int(a.end, saturating_add(a.start, saturating_mul(b.end, a.step))), a.step * b.step};
        else
            return false;
    }
    return rewrite_to(rw, outer, emit_slice(rw, data, first));
}

/* Concat(Concat(a, b), c) => Concat(a, b, c) */
static bool merge_concats(Rewriter *rw, Node *node)
{
    VEC(Value *) inputs = {0};
    bool any = false;
    int axis;
    int inner_axis;
    for (int i = 0; i < node->input_count && axis_of(node, 1, &axis); i++) {
        const Node *inner = sole_producer(node_input(node, i), OP_CONCAT);
        bool opens = inner && inner->state == NODE_INFERRED && inner->input_count <= MAX_SYMBOLIC_ELEMENTS &&
                     axis_of(inner, 1, &inner_axis) && inner_axis == axis;
        for (int j = 0; j < (opens ? inner->input_count : 1); j++)
            VEC_PUSH(rw->arena, &inputs, opens ? node_input(inner, j) : node_input(node, i));
        any |= opens;
    }
    return any && rewrite_to(rw, node, emit(rw, OP_CONCAT, node->attributes, (int)inputs.count, inputs.at));
}

/* The input of a Concat that starts here along its axis and has this shape. */
static Value *concat_part(const Node *concat, int axis, Dim start, const Value *shaped)
{
    Dim at = dim_of(0);
    for (int i = 0; i < concat->input_count && i < MAX_SYMBOLIC_ELEMENTS; i++) {
        Value *part = node_input(concat, i);
        if (dim_same(at, start) && same_shape(part, shaped))
            return part;
        at = dim_add(at, fact_dim(&part->fact, axis));
    }
    return NULL;
}

/* A Slice or Split that takes back what a Concat joined => that input */
static bool take_concat_input(Rewriter *rw, Node *node)
{
    const Node *concat = producer_of(node_input(node, 0), OP_CONCAT);
    SliceRange *ranges;
    int axis;
    int split_axis;
    if (!concat || !axis_of(concat, 1, &axis))
        return false;
    if (ranges_of(rw, node, &ranges)) {
        for (int i = 0; i < node_input(node, 0)->fact.rank; i++)
            if (ranges[i].step != 1 || (i != axis && !dim_is(ranges[i].start, 0)))
                return false;
        return rewrite_to(rw, node, concat_part(concat, axis, ranges[axis].start, node->outputs[0]));
    }
    bool changed = false;
    Dim start = dim_of(0);
    for (int i = 0;
         node->kind == OP_SPLIT && axis_of(node, 0, &split_axis) && split_axis == axis && i < node->output_count; i++) {
        changed |= rewrite_value(rw, node->outputs[i], concat_part(concat, axis, start, node->outputs[i]));
        start = dim_add(start, fact_dim(&node->outputs[i]->fact, axis));
    }
    return changed;
}

/* Unsqueeze(Gather(x, i)) => Gather(x, [i]), and so for any view that regroups only the axes of constant indices */
static bool reshape_indices(Rewriter *rw, Node *view)
{
    const Node *gather = sole_producer(node_input(view, 0), OP_GATHER);
    const Fact *result = &view->outputs[0]->fact;
    int axis;
    if (!gather || !can_remake(rw, node_input(gather, 1)) || !axis_of(gather, 0, &axis))
        return false;
    int rank = result->rank - (node_input(gather, 0)->fact.rank - 1);
    if (!fact_has_rank(result) || rank < 0)
        return false;
    Dims shape = dims_between(result, axis, axis + rank);
    if (!dim_same(dims_product(shape), fact_count(&node_input(gather, 1)->fact)))
        return false;
    Value *direct =
        EMIT(rw, OP_GATHER, gather->attributes, node_input(gather, 0), emit_view(rw, node_input(gather, 1), shape));
    return same_shape(direct, view->outputs[0]) && rewrite_to(rw, view, direct);
}

static Value *emit_element(Rewriter *rw, Value *data, int axis, int64_t index)
{
    return EMIT(rw, OP_GATHER, ATTRIBUTES(int_attribute("axis", axis)), data,
                emit_constant(rw, tensor_of_ints(rw->arena, TYPE_INT64, NO_INTS, &index)));
}

/* On an axis of open length the Slice may be empty, but then a Squeeze of that axis fails as the Gather does. */
static Value *squeezed_element(Rewriter *rw, const Node *squeeze, const Node *slice)
{
    Value *data = node_input(slice, 0);
    Bounds *bounds;
    Ints axes;
    int cut;
    if (squeeze->kind != OP_SQUEEZE || ints_argument(call_of(rw, squeeze), "axes", 1, &axes) != GIVEN_KNOWN ||
        axes.count != 1 || data->fact.rank < 1 || !normalize_axis(axes.at[0], data->fact.rank, &cut) ||
        dim_is_constant(data->fact.dims[cut]) || !bounds_of(rw, slice, data->fact.rank, &bounds))
        return NULL;
    for (int axis = 0; axis < data->fact.rank; axis++)
        if (bounds[axis].step != 1 ||
            (axis != cut && !dim_same(data->fact.dims[axis], fact_dim(&slice->outputs[0]->fact, axis))))
            return NULL;
    Bounds one = bounds[cut];
    bool is_one = one.start == -1 ? one.end >= MAX_OPEN_DIM : one.end == saturating_add(one.start, 1);
    return is_one ? emit_element(rw, data, cut, one.start) : NULL;
}

/* Squeeze(Slice(x, i, i + 1)) => Gather(x, i) */
static bool gather_one_slice(Rewriter *rw, Node *view)
{
    const Node *slice = sole_producer(node_input(view, 0), OP_SLICE);
    SliceRange *ranges;
    if (!slice)
        return false;
    if (rewrite_to(rw, view, squeezed_element(rw, view, slice)))
        return true;
    if (!ranges_of(rw, slice, &ranges))
        return false;
    Value *data = node_input(slice, 0);
    int cut = -1;
    for (int axis = 0; axis < data->fact.rank; axis++) {
        if (ranges[axis].step == 1 && dim_same(ranges[axis].length, data->fact.dims[axis]))
            continue;
        if (cut >= 0 || !dim_is(ranges[axis].length, 1) || !dim_is_constant(ranges[axis].start))
            return false;
        cut = axis;
    }
    Value *direct = cut < 0 ? NULL : emit_element(rw, data, cut, ranges[cut].start.offset);
    return same_shape(direct, view->outputs[0]) && rewrite_to(rw, view, direct);
}

const Rule slice_rules[] = {
    {"merge-slices", LEVEL_EXACT, STAGE_FUSE, ON(OP_SLICE), merge_slices, "A Slice of a Slice becomes one."},
    {"merge-concats", LEVEL_EXACT, STAGE_FUSE, ON(OP_CONCAT), merge_concats,
     "A Concat of a Concat on the same axis becomes one."},
    {"take-concat-input", LEVEL_EXACT, STAGE_FUSE, ON(OP_SLICE, OP_SPLIT), take_concat_input,
     "A Slice or Split that takes back an input of a Concat becomes that input."},
    {"reshape-indices", LEVEL_EXACT, STAGE_FUSE, VIEWS, reshape_indices,
     "A view of a Gather goes into its constant indices."},
    {"gather-one-slice", LEVEL_EXACT, STAGE_FUSE, VIEWS, gather_one_slice,
     "Squeeze(Slice(x, i, i + 1)) => Gather(x, i)"},
    {0},
};
