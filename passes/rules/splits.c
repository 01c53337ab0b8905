/* Parts of one tensor: taken by one Split, after the work that they have in common. Measure: the number of nodes. */
#include "passes/match/slicing.h"

/* A run [start, start + length) of an axis, and the value that holds it. */
typedef struct Piece {
    Value *value;
    int axis;
    int64_t start, length;
    bool squeezed; /* one element, without the axis */
} Piece;

typedef VEC(Piece) Parts;

static bool sliced_part(Rewriter *rw, const Node *slice, Piece *part)
{
    Run run;
    if (!run_of(rw, slice, &run) || !dim_is_constant(run.start) || !dim_is_constant(run.length))
        return false;
    *part = (Piece){slice->outputs[0], run.axis, run.start.offset, run.length.offset};
    return true;
}

static bool gathered_part(Rewriter *rw, const Node *gather, Piece *part)
{
    Ints indices;
    int rank = node_input(gather, 1)->fact.rank;
    *part = (Piece){gather->outputs[0], .squeezed = rank == 0};
    if (rank > 1 || !known_ints(rw, node_input(gather, 1), &indices) || indices.count == 0 ||
        !axis_of(gather, 0, &part->axis))
        return false;
    Dim length = fact_dim(&node_input(gather, 0)->fact, part->axis);
    part->start = indices.at[0] < 0 && dim_is_constant(length) ? indices.at[0] + length.offset : indices.at[0];
    part->length = indices.count;
    for (int i = 0; i < indices.count; i++)
        if (indices.at[i] != saturating_add(indices.at[0], i) || (indices.at[i] < 0) != (indices.at[0] < 0))
            return false;
    return true;
}

static bool part_of(Rewriter *rw, const Node *node, Piece *part)
{
    return node->state == NODE_INFERRED && !node->outputs[0]->fact.symbolic &&
           (node->kind == OP_SLICE ? sliced_part(rw, node, part)
                                   : node->kind == OP_GATHER && gathered_part(rw, node, part));
}

/* The node and its siblings, in order, if it takes the first part of a fixed axis and they take all the rest alike.
 * Nodes are then emitted before the earliest. */
static bool tiling_from(Rewriter *rw, Node *node, Parts *tiles)
{
    const Value *data = node_input(node, 0);
    Piece first;
    Parts siblings = {0};
    if (data->use_count < 2 || data->use_count > MAX_SYMBOLIC_ELEMENTS || !part_of(rw, node, &first) ||
        first.start != 0 || reads_dequantized(node))
        return false;
    FOR_EACH_USE (use, data) {
        Piece part;
        if (use_index(use) == 0 && use->user->graph == node->graph && part_of(rw, use->user, &part) &&
            part.axis == first.axis && part.squeezed == first.squeezed && part.length > 0)
            VEC_PUSH(rw->arena, &siblings, part);
    }
    *tiles = (Parts){0};
    int64_t end = 0;
    for (const Piece *next = first.length > 0 ? &first : NULL; next;) {
        VEC_PUSH(rw->arena, tiles, *next);
        end += next->length;
        rw->before = next->value->producer->order < rw->before->order ? next->value->producer : rw->before;
        next = NULL;
        for (size_t i = 0; i < siblings.count; i++)
            if (siblings.at[i].start == end &&
                (!next || siblings.at[i].value->producer->order < next->value->producer->order))
                next = &siblings.at[i];
    }
    return tiles->count > 1 && dim_is(fact_dim(&data->fact, first.axis), end);
}

/* Splits `whole`, and gives each part its share: `unit` of the new axis for each of its own length. */
static bool split_among(Rewriter *rw, Value *whole, int axis, Parts parts, int64_t unit)
{
    int64_t *sizes = NEW(rw->arena, int64_t, parts.count);
    for (size_t i = 0; i < parts.count; i++)
        sizes[i] = saturating_mul(parts.at[i].length, unit);
    const Node *split = emit_split(rw, whole, axis, (Ints){sizes, (int)parts.count});
    for (size_t i = 0; split && i < parts.count; i++)
        rewrite_value(rw, parts.at[i].value, split->outputs[i]);
    return split != NULL;
}

/* Slices or Gathers that tile an axis => Split */
static bool slices_to_split(Rewriter *rw, Node *node)
{
    Parts tiles;
    return tiling_from(rw, node, &tiles) && !tiles.at[0].squeezed &&
           split_among(rw, node_input(node, 0), tiles.at[0].axis, tiles, 1);
}

/* The outputs of the nodes that alone read a Split's parts, where `accepts` takes each. */
static bool readers_of_parts(Rewriter *rw, const Node *split, bool (*accepts)(const Node *), Parts *parts)
{
    int axis;
    *parts = (Parts){0};
    for (int i = 0; i < split->output_count && axis_of(split, 0, &axis); i++) {
        const Node *reader = sole_reader(split->outputs[i]);
        Dim length = fact_dim(&split->outputs[i]->fact, axis);
        if (!reader || !accepts(reader) || node_input(reader, 0) != split->outputs[i] || !dim_is_constant(length) ||
            length.offset == 0 || !fact_has_rank(&reader->outputs[0]->fact))
            return false;
        VEC_PUSH(rw->arena, parts, ((Piece){reader->outputs[0], axis, 0, length.offset}));
    }
    return parts->count > 1;
}

/* Split, then a view of each part that regroups its axes from the split one on => one view, then Split */
static bool view_before_split(Rewriter *rw, Node *split)
{
    Parts parts;
    if (!readers_of_parts(rw, split, is_view, &parts) || parts.at[0].axis >= parts.at[0].value->fact.rank)
        return false;
    int axis = parts.at[0].axis;
    const Fact *whole = &node_input(split, 0)->fact;
    Fact shape = fact_copy(rw->arena, &parts.at[0].value->fact);
    shape.dims[axis] = dim_of(0);
    for (size_t i = 0; i < parts.count; i++) {
        const Fact *part = &parts.at[i].value->fact;
        if (part->rank != shape.rank || !dim_is_constant(part->dims[axis]) ||
            !dims_same(dims_between(part, 0, axis), dims_between(whole, 0, axis)) ||
            !dims_same(dims_between(part, axis + 1, part->rank), dims_between(&shape, axis + 1, shape.rank)) ||
            !dim_same(dims_product(dims_between(part, axis, part->rank)),
                      dims_product(dims_between(&split->outputs[i]->fact, axis, whole->rank))))
            return false;
        parts.at[i].length = part->dims[axis].offset;
        shape.dims[axis] = dim_add(shape.dims[axis], part->dims[axis]);
    }
    return split_among(rw, emit_view(rw, node_input(split, 0), fact_dims(&shape)), axis, parts, 1);
}

/* Transposes the whole as most parts are, if no more than `others` are otherwise. */
static bool transpose_whole(Rewriter *rw, Node *split, int others)
{
    Parts parts;
    if (split->output_count > MAX_SIBLINGS || !readers_of_parts(rw, split, is_transpose, &parts))
        return false;
    int count = (int)parts.count;
    Ints *orders = NEW(rw->arena, Ints, count);
    int64_t *sizes = NEW(rw->arena, int64_t, count);
    for (int i = 0; i < count; i++) {
        sizes[i] = parts.at[i].length;
        if (!transpose_order(rw, parts.at[i].value->producer, &orders[i]))
            return false;
    }
    for (int chosen = 0; chosen < count; chosen++) {
        int alike = 0;
        for (int i = 0; i < count; i++)
            alike += ints_equal(orders[i], orders[chosen]);
        if (alike < 2 || count - alike > others)
            continue;
        Ints back = inverse_order(rw->arena, orders[chosen]);
        const Node *late = emit_split(rw, emit_transpose(rw, node_input(split, 0), orders[chosen]),
                                      (int)back.at[parts.at[0].axis], (Ints){sizes, count});
        for (int i = 0; late && i < count; i++)
            rewrite_value(rw, parts.at[i].value,
                          emit_transpose(rw, late->outputs[i], permute_ints(rw->arena, back, orders[i])));
        return late != NULL;
    }
    return false;
}

/* Split, then the same Transpose of each part => one Transpose, then Split */
static bool transpose_before_split(Rewriter *rw, Node *split)
{
    return transpose_whole(rw, split, 0);
}

/* The same where one part, such as attention's key, then needs a Transpose of its own */
static bool transpose_most_before_split(Rewriter *rw, Node *split)
{
    return transpose_whole(rw, split, 1);
}

/* Parts that are each one element of an axis, without that axis. */
static bool unbound_parts(Rewriter *rw, Node *node, Parts *parts)
{
    if (node->kind == OP_GATHER)
        return tiling_from(rw, node, parts) && parts->at[0].squeezed;
    const Fact *whole = &node_input(node, 0)->fact;
    if (!readers_of_parts(rw, node, is_view, parts))
        return false;
    for (size_t i = 0; i < parts->count; i++) {
        const Fact *part = &parts->at[i].value->fact;
        int axis = parts->at[i].axis;
        if (parts->at[i].length != 1 || part->rank != whole->rank - 1 ||
            !dims_same(dims_between(part, 0, axis), dims_between(whole, 0, axis)) ||
            !dims_same(dims_between(part, axis, part->rank), dims_between(whole, axis + 1, whole->rank)))
            return false;
    }
    return true;
}

/* x[0], x[1], x[2] => Split of x with that axis merged into the next; before x's Transpose, if it comes from one */
static bool unbind_to_split(Rewriter *rw, Node *node)
{
    Parts parts;
    if (!unbound_parts(rw, node, &parts))
        return false;
    Value *whole = node_input(node, 0);
    int rank = whole->fact.rank;
    Ints order = ints_range(rw->arena, 0, rank);
    bool all_readers =
        whole->use_count == (node->kind == OP_GATHER ? (int)parts.count : 1) && whole->graph == node->graph;
    if (all_readers && transpose_order(rw, producer_of(whole, OP_TRANSPOSE), &order))
        whole = node_input(whole->producer, 0);
    int merged = (int)order.at[parts.at[0].axis];
    Dim next = merged + 1 < whole->fact.rank ? whole->fact.dims[merged + 1] : dim_unknown();
    bool saves = parts.count > 2 || node->kind == OP_SPLIT || is_view(whole->producer);
    if (!dim_is_constant(next) || next.offset == 0 || !saves)
        return false;
    Dim *shape = NEW(rw->arena, Dim, rank - 1);
    int64_t *new_order = NEW(rw->arena, int64_t, rank - 1);
    for (int i = 0; i < rank - 1; i++) {
        int64_t source = order.at[i + (i >= parts.at[0].axis)];
        shape[i] = i == merged ? dim_mul(whole->fact.dims[i], next) : whole->fact.dims[i + (i > merged)];
        new_order[i] = source - (source > merged);
    }
    Ints moved = {new_order, rank - 1};
    whole = emit_transpose(rw, emit_view(rw, whole, (Dims){shape, rank - 1}), moved);
    return split_among(rw, whole, (int)inverse_order(rw->arena, moved).at[merged], parts, next.offset);
}

/* Concat(Split(x)) => x */
static bool rejoin_split(Rewriter *rw, Node *node)
{
    const Node *split = producer_of(node_input(node, 0), OP_SPLIT);
    int axis;
    int split_axis;
    if (!split || split->output_count != node->input_count || !axis_of(node, 1, &axis) ||
        !axis_of(split, 0, &split_axis) || axis != split_axis)
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (node_input(node, i) != split->outputs[i])
            return false;
    return rewrite_to(rw, node, node_input(split, 0));
}

/* Split(one part of Split(x)) => Split(x), along one axis */
static bool merge_splits(Rewriter *rw, Node *node)
{
    const Value *between = node_input(node, 0);
    Node *first = sole_reader(between) ? between->producer : NULL;
    int axis, first_axis;
    if (!first || first->kind != OP_SPLIT || first->state != NODE_INFERRED || reads_dequantized(first) ||
        first->output_count + node->output_count > MAX_SIBLINGS || !axis_of(node, 0, &axis) ||
        !axis_of(first, 0, &first_axis) || axis != first_axis)
        return false;
    Parts parts = {0};
    for (int i = 0; i < first->output_count; i++) {
        bool opens = first->outputs[i] == between;
        for (int j = 0; j < (opens ? node->output_count : 1); j++) {
            Value *part = opens ? node->outputs[j] : first->outputs[i];
            Dim length = fact_dim(&part->fact, axis);
            if (!dim_is_constant(length) || part->pinned)
                return false;
            VEC_PUSH(rw->arena, &parts, ((Piece){part, axis, .length = length.offset}));
        }
    }
    rw->before = first;
    return split_among(rw, node_input(first, 0), axis, parts, 1);
}

const Rule split_rules[] = {
    {"slices-to-split", LEVEL_EXACT, STAGE_FUSE, ON(OP_SLICE, OP_GATHER), slices_to_split,
     "Slices or Gathers that tile a fixed axis become one Split."},
    {"unbind-to-split", LEVEL_EXACT, STAGE_FUSE, ON(OP_GATHER, OP_SPLIT), unbind_to_split,
     "Taking each element of an axis apart becomes one Split, with that axis merged into the next."},
    {"view-before-split", LEVEL_EXACT, STAGE_FUSE, ON(OP_SPLIT), view_before_split,
     "A view of each part of a Split becomes one view before it."},
    {"transpose-before-split", LEVEL_EXACT, STAGE_FUSE, ON(OP_SPLIT), transpose_before_split,
     "The same Transpose of each part of a Split becomes one before it."},
    {"transpose-most-before-split", LEVEL_AGGRESSIVE, STAGE_RESTRUCTURE, ON(OP_SPLIT), transpose_most_before_split,
     "The same, where one part keeps a Transpose of its own."},
    {"merge-splits", LEVEL_EXACT, STAGE_FUSE, ON(OP_SPLIT), merge_splits,
     "A Split of a Split on the same axis becomes one."},
    {"rejoin-split", LEVEL_EXACT, STAGE_FUSE, ON(OP_CONCAT), rejoin_split, "Concat(Split(x)) => x"},
    {0},
};
