/* Chains of Slice, Gather and Concat. Measure: the number of nodes, then the length of chains. */
#include "passes/match/slicing.h"

/* Counts from the front where the length is fixed. False unless it then runs forwards from there. */
static bool from_the_front(SliceBounds *bounds, Dim length)
{
    if (dim_is_constant(length)) {
        bounds->start = bounds->start < 0 ? max_int(bounds->start + length.offset, 0) : bounds->start;
        bounds->end = bounds->end < 0 ? max_int(bounds->end + length.offset, 0) : bounds->end;
    }
    return bounds->start >= 0 && bounds->end >= 0 && bounds->step > 0 && bounds->step <= INT32_MAX;
}

/* Whether it takes off so many elements at the front and so many at the back, whatever the length. */
static bool is_trim(SliceBounds bounds)
{
    return bounds.step == 1 && bounds.start >= 0 && (bounds.end < 0 || bounds.end >= MAX_OPEN_DIM);
}

static SliceBounds both_trims(SliceBounds a, SliceBounds b)
{
    int64_t end = saturating_add(min_int(a.end, 0), min_int(b.end, 0));
    return (SliceBounds){saturating_add(a.start, b.start), end < 0 ? end : INT64_MAX, 1};
}

/* Other Slices of one tensor are left for a Split. */
static bool is_only_read_by_strides(Rewriter *rw, const Value *value)
{
    if (value->use_count > MAX_SIBLINGS || value->fact.rank < 1)
        return false;
    FOR_EACH_USE (use, value) {
        SliceBounds *bounds;
        bool strides = false;
        if (use->user->kind != OP_SLICE || use->user->state != NODE_INFERRED ||
            !slice_bounds(rw, use->user, value->fact.rank, &bounds))
            return false;
        for (int axis = 0; axis < value->fact.rank; axis++)
            strides |= bounds[axis].step > 1;
        if (!strides)
            return false;
    }
    return true;
}

/* Slice(Slice(x)) => Slice(x) */
static bool merge_slices(Rewriter *rw, Node *outer)
{
    const Value *between = node_input(outer, 0);
    const Node *inner =
        sole_reader(between) || is_only_read_by_strides(rw, between) ? producer_of(between, OP_SLICE) : NULL;
    Value *data = inner ? node_input(inner, 0) : NULL;
    SliceBounds *first;
    SliceBounds *second;
    if (!data || data->fact.rank < 1 || !slice_bounds(rw, inner, data->fact.rank, &first) ||
        !slice_bounds(rw, outer, data->fact.rank, &second))
        return false;
    for (int axis = 0; axis < data->fact.rank; axis++) {
        SliceBounds a = first[axis];
        SliceBounds b = second[axis];
        if (takes_all(a) || takes_all(b))
            first[axis] = takes_all(a) ? b : a;
        else if (!dim_is_constant(data->fact.dims[axis]) && is_trim(a) && is_trim(b))
            first[axis] = both_trims(a, b);
        else if (from_the_front(&a, data->fact.dims[axis]) &&
                 from_the_front(&b, fact_dim(&inner->outputs[0]->fact, axis)))
            first[axis] =
                (SliceBounds){saturating_add(a.start, saturating_mul(b.start, a.step)),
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

static bool lies_in_one_input(Rewriter *rw, const Node *concat, const Node *slice, Run *run)
{
    int axis;
    if (!run_of(rw, slice, run) || !axis_of(concat, 1, &axis) || axis != run->axis || !dim_is_constant(run->start) ||
        !dim_is_constant(run->length) || run->length.offset == 0)
        return false;
    int64_t end = 0;
    for (int i = 0; i < concat->input_count && end <= run->start.offset; i++) {
        Dim length = fact_dim(&node_input(concat, i)->fact, axis);
        if (!dim_is_constant(length))
            return false;
        end += length.offset;
    }
    return run->start.offset + run->length.offset <= end;
}

/* Slice(Concat(a, b)) => Slice(b), where that leaves no reader that needs the Concat */
static bool slice_concat_input(Rewriter *rw, Node *node)
{
    Value *joined = node_input(node, 0);
    const Node *concat = producer_of(joined, OP_CONCAT);
    Run run;
    if (!concat || joined->fact.symbolic || concat->input_count > MAX_SIBLINGS || joined->use_count > MAX_SIBLINGS ||
        reads_dequantized(concat))
        return false;
    FOR_EACH_USE (use, joined)
        if (!lies_in_one_input(rw, concat, use->user, &run))
            return false;
    return lies_in_one_input(rw, concat, node, &run) && rewrite_to(rw, node, emit_run_of_inputs(rw, concat, run));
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
    SliceBounds *bounds;
    Ints axes;
    int cut;
    if (squeeze->kind != OP_SQUEEZE || ints_argument(call_of(rw, squeeze), "axes", 1, &axes) != GIVEN_KNOWN ||
        axes.count != 1 || data->fact.rank < 1 || !normalize_axis(axes.at[0], data->fact.rank, &cut) ||
        dim_is_constant(data->fact.dims[cut]) || !slice_bounds(rw, slice, data->fact.rank, &bounds))
        return NULL;
    for (int axis = 0; axis < data->fact.rank; axis++)
        if (bounds[axis].step != 1 ||
            (axis != cut && !dim_same(data->fact.dims[axis], fact_dim(&slice->outputs[0]->fact, axis))))
            return NULL;
    SliceBounds one = bounds[cut];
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
    {"slice-concat-input", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SLICE), slice_concat_input,
     "Slices that each lie within one input of a Concat read those inputs."},
    {"reshape-indices", LEVEL_EXACT, STAGE_FUSE, VIEWS, reshape_indices,
     "A view of a Gather goes into its constant indices."},
    {"gather-one-slice", LEVEL_EXACT, STAGE_FUSE, VIEWS, gather_one_slice,
     "Squeeze(Slice(x, i, i + 1)) => Gather(x, i)"},
    {0},
};
