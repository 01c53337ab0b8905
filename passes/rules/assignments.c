/* Assignments to a slice or under a mask, as exporters write them. Measure: the scatters and NonZeros. */
#include "passes/match/selection.h"
#include "passes/match/slicing.h"

enum { MAX_GATHERED_AXIS = 1 << 12, MAX_MASKED_STEPS = 6 };

typedef struct Assignment {
    Rewriter *rw;
    Selection *selections;
    int count;
    Value *updates; /* with the rank of the data */
} Assignment;

static bool overwrites(const Node *scatter)
{
    return attr_choice(scatter->attributes, "reduction", CHOICES("none")) == 0;
}

static Value *assign(const Assignment *assignment, Value *data, int axis);

/* Concat(what comes before, the assigned part, what comes after) */
static Value *assign_run(const Assignment *assignment, Value *data, int axis)
{
    Rewriter *rw = assignment->rw;
    Selection run = assignment->selections[axis];
    Dim end = dim_add(run.start, run.length), rest = dim_sub(data->fact.dims[axis], end);
    Value *parts[3];
    int count = 0;
    if (!dim_is(run.start, 0))
        parts[count++] = emit_run(rw, data, (Run){axis, dim_of(0), run.start});
    parts[count++] = assign(assignment, emit_run(rw, data, (Run){axis, run.start, run.length}), axis + 1);
    if (dim_equal(rest, dim_of(0)) != ANSWER_YES)
        parts[count++] = emit_run(rw, data, (Run){axis, end, rest});
    return emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", axis)), count, parts);
}

/* Gather(Concat(the data, the assigned part)) */
static Value *assign_list(const Assignment *assignment, Value *data, int axis)
{
    Rewriter *rw = assignment->rw;
    Selection selection = assignment->selections[axis];
    Dim length = data->fact.dims[axis];
    if (!dim_is_constant(length) || length.offset > MAX_GATHERED_AXIS || selection.length.offset > length.offset ||
        !affords(rw, packed_size(TYPE_INT64, length.offset)))
        return NULL;
    Ints list = {selection.list, (int)selection.length.offset};
    int64_t *sources = COPY(rw->arena, int64_t, ints_range(rw->arena, 0, (int)length.offset).at, length.offset);
    for (int i = 0; i < list.count; i++) {
        if (sources[list.at[i]] >= length.offset) /* named twice */
            return NULL;
        sources[list.at[i]] = length.offset + i;
    }
    Attributes along = ATTRIBUTES(int_attribute("axis", axis));
    Value *part = assign(assignment, EMIT(rw, OP_GATHER, along, data, emit_ints(rw, list)), axis + 1);
    return EMIT(rw, OP_GATHER, along, EMIT(rw, OP_CONCAT, along, data, part),
                emit_ints(rw, (Ints){sources, (int)length.offset}));
}

/* The axes before `axis` are cut to their selections already. */
static Value *assign(const Assignment *assignment, Value *data, int axis)
{
    while (data && axis < assignment->count && selects_all(assignment->selections[axis], data->fact.dims[axis]))
        axis++;
    if (!data || axis == assignment->count)
        return data ? assignment->updates : NULL;
    return assignment->selections[axis].list ? assign_list(assignment, data, axis) : assign_run(assignment, data, axis);
}

/* x[..., a:b] = y => Concat(x[..., :a], y, x[..., b:]) */
static bool assign_slices(Rewriter *rw, Node *node)
{
    Value *data = node_input(node, 0);
    Assignment assignment = {rw};
    if (!overwrites(node) || node->state == NODE_KNOWN ||
        !selections_of(rw, node, &assignment.selections, &assignment.count))
        return false;
    Dim *shape = COPY(rw->arena, Dim, data->fact.dims, data->fact.rank);
    for (int axis = 0; axis < assignment.count; axis++)
        shape[axis] = assignment.selections[axis].length;
    assignment.updates = emit_any_view(rw, node_input(node, 2), (Dims){shape, data->fact.rank});
    Value *assigned = assign(&assignment, data, 0);
    return same_shape(assigned, data) && rewrite_to(rw, node, assigned);
}

/* The m of Transpose(NonZero(m)). For a list, a view does the same. */
static Value *mask_of(Rewriter *rw, const Value *indices)
{
    const Node *move = producer_of(indices, OP_UNKNOWN);
    const Node *search = is_view(move) || is_transpose(move) ? producer_of(node_input(move, 0), OP_NON_ZERO) : NULL;
    if (!search || indices->fact.rank != 2)
        return NULL;
    Ints order;
    bool transposes = transpose_order(rw, move, &order)
                          ? ints_equal(order, INTS(1, 0))
                          : node_input(search, 0)->fact.rank == 1 && dim_is(indices->fact.dims[1], 1);
    return transposes ? node_input(search, 0) : NULL;
}

/* What the updates would be if the mask were true throughout. Integers are not computed so: they may divide by 0. */
static Value *unmasked(Rewriter *rw, const Node *scatter, Value *updates, int steps)
{
    const Tensor *fill = fact_fill(rw->arena, &updates->fact);
    if (fill)
        return emit_constant(rw, fill);
    if (updates->fact.rank == 0)
        return updates;
    const Node *node = producer_of(updates, OP_UNKNOWN);
    if (!node || steps == 0)
        return NULL;
    if (node->kind == OP_EXPAND)
        return unmasked(rw, scatter, node_input(node, 0), steps - 1);
    if (node->kind == OP_GATHER_ND)
        return node_input(node, 1) == node_input(scatter, 1) && !attr_int(node->attributes, "batch_dims", 0) &&
                       same_shape(node_input(node, 0), node_input(scatter, 0))
                   ? node_input(node, 0)
                   : NULL;
    if (!is_pointwise(node) || !is_real(updates->fact.type) || node->input_count > 3)
        return NULL;
    Value **inputs = inputs_of(rw, node);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = inputs[i] == OMITTED ? OMITTED : unmasked(rw, scatter, inputs[i], steps - 1);
    return emit(rw, node->kind, node->attributes, node->input_count, inputs);
}

/* x[m] = y[m] => Where(m, y, x) */
static bool assign_under_mask(Rewriter *rw, Node *node)
{
    Value *data = node_input(node, 0), *mask = mask_of(rw, node_input(node, 1));
    if (!overwrites(node) || !mask || mask->fact.rank < 1 || mask->fact.rank > data->fact.rank ||
        mask->fact.type == TYPE_STRING ||
        !dims_same(fact_dims(&mask->fact), dims_between(&data->fact, 0, mask->fact.rank)))
        return false;
    Value *updates = unmasked(rw, node, node_input(node, 2), MAX_MASKED_STEPS);
    Value *condition =
        emit_unsqueeze(rw, emit_cast(rw, mask, TYPE_BOOL), ints_range(rw->arena, mask->fact.rank, data->fact.rank));
    Value *chosen = if_runnable(rw, EMIT(rw, OP_WHERE, NO_ATTRIBUTES, condition, updates, data));
    return same_shape(chosen, data) && rewrite_to(rw, node, chosen);
}

/* NonZero(a list of n ones) => [Range(0, n)] */
static bool count_by_range(Rewriter *rw, Node *node)
{
    const Value *ones = node_input(node, 0);
    double fill;
    if (ones->fact.rank != 1 || node->state == NODE_KNOWN || !known_fill(rw, ones, &fill) || fill == 0)
        return false;
    Value *length = emit_squeeze(rw, emit_dims(rw, fact_dims(&ones->fact)), INTS(0));
    Value *range =
        EMIT(rw, OP_RANGE, NO_ATTRIBUTES, emit_scalar(rw, TYPE_INT64, 0), length, emit_scalar(rw, TYPE_INT64, 1));
    return rewrite_to(rw, node, emit_unsqueeze(rw, range, INTS(0)));
}

const Rule assignment_rules[] = {
    {"assign-slices", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SCATTER_ND, OP_SCATTER_ELEMENTS), assign_slices,
     "A ScatterND or ScatterElements from x[..., a:b] = y becomes Slice and Concat; with a step, Concat and Gather."},
    {"assign-under-mask", LEVEL_DEFAULT, STAGE_CLEAN, ON(OP_SCATTER_ND), assign_under_mask,
     "NonZero and ScatterND from x[m] = y[m] become Where(m, y, x)."},
    {"count-by-range", LEVEL_EXACT, STAGE_CLEAN, ON(OP_NON_ZERO), count_by_range,
     "A NonZero of a list of ones becomes a Range (opset 11)."},
    {0},
};
