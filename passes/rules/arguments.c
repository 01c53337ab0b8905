/* Computed arguments that a constant or a default can stand for. Measure: the number of computed arguments. */
#include "passes/rewriter.h"

#include <math.h>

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

/* A scale that gives the same length in float and in double, as runtimes differ in which they use. */
static bool scale_between(Dim from, Dim to, bool may_round, double *scale)
{
    if (!dim_is_constant(from)) {
        Dim factor = dim_same(from, to) ? dim_of(1) : dim_floor_div(to, from);
        *scale = (double)factor.offset;
        return dim_is_constant(factor) && factor.offset > 0 && factor.offset <= INT16_MAX &&
               dim_same(dim_mul(from, factor), to);
    }
    if (!dim_is_constant(to) || from.offset < 1 || to.offset < 1)
        return false;
    double before = (double)from.offset, after = (double)to.offset;
    float ratio = (float)(after / before);
    ratio = ratio * before < after ? nextafterf(ratio, INFINITY) : ratio;
    *scale = ratio;
    return (may_round || ratio * before == after) && floor(ratio * before) == after &&
           floorf(ratio * (float)before) == after;
}

/* Resize(x, sizes = [n, c, 2 * h, 8]) => Resize(x, scales = [1, 1, 2, 8 / w]) */
static bool resize_by_scales(Rewriter *rw, Node *node)
{
    enum { SCALES = 2, SIZES = 3 };
    const Fact *data = &node_input(node, 0)->fact;
    Dims sizes;
    if (!computed_list(rw, node, SIZES, &sizes) || sizes.count != data->rank || attr_find(node->attributes, "axes") ||
        attr_choice(node->attributes, "keep_aspect_ratio_policy", CHOICES("stretch")) != 0 ||
        attr_choice(node->attributes, "coordinate_transformation_mode",
                    CHOICES("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")) < 0)
        return false;
    /* A coordinate that is a little off picks another pixel, unless it only weighs two. */
    bool may_round = rw->level > LEVEL_EXACT && !node->sensitivity && is_real(data->type) &&
                     attr_choice(node->attributes, "mode", CHOICES("nearest")) != 0 &&
                     !attr_int(node->attributes, "antialias", 0);
    double *scales = NEW(rw->arena, double, sizes.count);
    for (int axis = 0; axis < sizes.count; axis++)
        if (!scale_between(data->dims[axis], sizes.at[axis], may_round, &scales[axis]))
            return false;
    Value **inputs = inputs_of(rw, node);
    inputs[SCALES] = emit_constant(rw, tensor_of_reals(rw->arena, TYPE_FLOAT, INTS(sizes.count), scales));
    Value *scaled = emit(rw, OP_RESIZE, node->attributes, SIZES, inputs);
    return same_shape(scaled, node->outputs[0]) && rewrite_to(rw, node, scaled);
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
    {"resize-by-scales", LEVEL_EXACT, STAGE_FUSE, ON(OP_RESIZE), resize_by_scales,
     "Computed sizes of a Resize become constant scales. With --exact, or for the nearest pixel, only scales that need "
     "no rounding."},
    {"omit-zero-state", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_RNN, OP_GRU, OP_LSTM), omit_zero_state,
     "A recurrent layer's first state of zeros is omitted."},
    {0},
};
