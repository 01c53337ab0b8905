/* Computed arguments that a constant or a default can stand for. Measure: the number of computed arguments. */
#include "passes/rewriter.h"

static bool computed_list(Rewriter *rw, const Node *node, int index, Dims *list)
{
    const Value *value = node_input(node, index);
    return value && !value->fact.constant && value->fact.rank == 1 && input_dims(call_of(rw, node), index, list);
}

/* Expand(x, [n, 4]) => Expand(x, [1, 4]), where x has that n itself */
static bool make_expansion_constant(Rewriter *rw, Node *node)
{
    const Fact *data = &node_input(node, 0)->fact;
    const Fact *result = &node->outputs[0]->fact;
    Dims target;
    if (!computed_list(rw, node, 1, &target) || !fact_has_rank(result))
        return false;
    int64_t *entries = NEW(rw->arena, int64_t, target.count);
    for (int back = 1; back <= target.count; back++) {
        Dim length = fact_dim(result, -back);
        if (!dim_is_constant(length) && !dim_same(length, fact_dim(data, -back)))
            return false;
        entries[target.count - back] = dim_is_constant(length) ? length.offset : 1;
    }
    return rewrite_input(node, 1, emit_ints(rw, (Ints){entries, target.count}));
}

/* A constant that a forward Slice clamps to the same place as `bound`, on an axis of this length. */
static bool constant_bound(Dim bound, Dim length, int64_t end, int64_t *constant)
{
    Dim from_end = dim_sub(bound, length);
    if (dim_is_constant(bound))
        *constant = bound.offset;
    else if (dim_at_most(length, bound))
        *constant = end;
    else if (dim_is_constant(from_end) && dim_at_most(dim_of(0), bound))
        *constant = from_end.offset;
    else if (dim_is(from_end, -1)) /* on an empty axis, n - 1 is -1 too */
        *constant = -1;
    else
        return false;
    return true;
}

static bool make_bounds_constant(Rewriter *rw, Node *node, int index)
{
    Dims bounds;
    if (!computed_list(rw, node, index, &bounds))
        return false;
    Ints axes = ints_range(rw->arena, 0, bounds.count);
    Ints steps = NO_INTS;
    if ((node_input(node, 3) && !known_ints(rw, node_input(node, 3), &axes)) || axes.count != bounds.count ||
        (node_input(node, 4) && !known_ints(rw, node_input(node, 4), &steps)))
        return false;
    ElementType type = node_input(node, index)->fact.type;
    int64_t *entries = NEW(rw->arena, int64_t, bounds.count);
    for (int i = 0; i < bounds.count; i++) {
        Dim length = fact_dim(&node_input(node, 0)->fact, axes.at[i]);
        if ((i < steps.count && steps.at[i] < 0) ||
            !constant_bound(bounds.at[i], length, (int64_t)integer_max(type), &entries[i]))
            return false;
    }
    return rewrite_input(node, index, emit_constant(rw, tensor_of_ints(rw->arena, type, INTS(bounds.count), entries)));
}

/* Slice(x, 1, n) => Slice(x, 1, end), where the axis is n long */
static bool make_slice_constant(Rewriter *rw, Node *node)
{
    return make_bounds_constant(rw, node, 1) || make_bounds_constant(rw, node, 2);
}

static bool needs_state(const Rewriter *rw, const Node *layer)
{
    Dim batch = fact_dim(&node_input(layer, 0)->fact, attr_int(layer->attributes, "layout", 0) ? 0 : 1);
    return (has_quirk(rw->target, QUIRK_OPEN_BATCH_NEEDS_STATE) && !dim_is_constant(batch)) ||
           (has_quirk(rw->target, QUIRK_GRU_NEEDS_STATE) && layer->kind == OP_GRU);
}

/* LSTM(x, ..., zeros, zeros) => LSTM(x, ...) */
static bool omit_zero_state(Rewriter *rw, Node *node)
{
    enum { INITIAL_H = 5, INITIAL_C = 6 };
    if (needs_state(rw, node))
        return false;
    bool changed = false;
    for (int i = INITIAL_H; i <= INITIAL_C; i++)
        changed |= is_filled_with(rw, node_input(node, i), 0) && rewrite_input(node, i, OMITTED);
    return changed;
}

const Rule argument_rules[] = {
    {"make-expansion-constant", LEVEL_EXACT, STAGE_CLEAN, ON(OP_EXPAND), make_expansion_constant,
     "A computed Expand target becomes a constant, with 1 for what stays."},
    {"make-slice-constant", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SLICE), make_slice_constant,
     "Slice bounds that are computed from the axis's length become constants."},
    {"omit-zero-state", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_RNN, OP_GRU, OP_LSTM), omit_zero_state,
     "A recurrent layer's first state of zeros is omitted."},
    {0},
};
