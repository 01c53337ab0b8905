/* A Pad, into the window that slides over it. Measure: the number of Pads, and then of those that list axes. */
#include "passes/match/dim_lists.h"
#include "passes/match/match.h"

#include <math.h>

/* What a constant Pad adds before and after each axis, and with which number. */
static bool padding_of(Rewriter *rw, const Node *pad, int64_t **amounts, double *number)
{
    int rank = node_input(pad, 0)->fact.rank;
    Ints given;
    Ints axes = ints_range(rw->arena, 0, rank);
    *number = attr_float(pad->attributes, "value", 0);
    if (rank < 3 || attr_choice(pad->attributes, "mode", CHOICES("constant")) != 0 ||
        ints_argument(call_of(rw, pad), "pads", 1, &given) != GIVEN_KNOWN ||
        (node_input(pad, 2) && !known_fill(rw, node_input(pad, 2), number)) ||
        (node_input(pad, 3) &&
         !(known_ints(rw, node_input(pad, 3), &axes) && normalize_axes(rw->arena, axes, rank, &axes))) ||
        given.count != 2 * axes.count)
        return false;
    *amounts = NEW(rw->arena, int64_t, 2 * rank);
    for (int i = 0; i < given.count; i++) {
        int64_t axis = axes.at[i % axes.count];
        if (given.at[i] < 0 || given.at[i] > INT32_MAX || (axis < 2 && given.at[i]))
            return false;
        (*amounts)[axis + (i < axes.count ? 0 : rank)] = given.at[i];
    }
    return true;
}

static bool any_above(Ints list, int64_t limit)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] > limit)
            return true;
    return false;
}

static bool is_convolution(const Node *node)
{
    return node->kind == OP_CONV || node->kind == OP_CONV_INTEGER || node->kind == OP_QLINEAR_CONV;
}

/* Whether the node's own padding counts as this number does. */
static bool pads_with(Rewriter *rw, const Node *node, const Node *pad, double number)
{
    Attributes attributes = node->attributes;
    enum { ZERO_POINT = 2 };
    if (is_convolution(node))
        return node->kind != OP_CONV && node_input(node, ZERO_POINT)
                   ? is_filled_with(rw, node_input(node, ZERO_POINT), number)
                   : number == 0;
    if (attr_int(attributes, "ceil_mode", 0) || any_above(attr_ints(attributes, "dilations"), 1) ||
        node->output_count > 1)
        return false;
    if (node->kind == OP_MAX_POOL)
        return number == -INFINITY || (number <= 0 && producer_of(node_input(pad, 0), OP_RELU));
    return number == 0 &&
           (attr_int(attributes, "count_include_pad", 0) || !any_above(attr_ints(attributes, "pads"), 0));
}

/* Conv(Pad(x)) => Conv(x, pads), and so for the pools where that is the same function */
static bool fuse_pad(Rewriter *rw, Node *node)
{
    const Node *pad = producer_of(node_input(node, 0), OP_PAD);
    int64_t *amounts;
    double number;
    if (!pad || attr_choice(node->attributes, "auto_pad", CHOICES("NOTSET", "VALID")) < 0 ||
        !padding_of(rw, pad, &amounts, &number) || !pads_with(rw, node, pad, number) || reads_dequantized(pad))
        return false;
    int rank = node_input(pad, 0)->fact.rank;
    int spatial = rank - 2;
    Ints own = attr_choice(node->attributes, "auto_pad", CHOICES("NOTSET")) == 0 ? attr_ints(node->attributes, "pads")
                                                                                 : NO_INTS;
    Ints kernel = attr_ints(node->attributes, "kernel_shape");
    int64_t *pads = NEW(rw->arena, int64_t, 2 * spatial);
    for (int i = 0; i < 2 * spatial; i++) {
        pads[i] = saturating_add(amounts[2 + i % spatial + (i < spatial ? 0 : rank)], i < own.count ? own.at[i] : 0);
        if (!is_convolution(node) && has_quirk(rw->target, QUIRK_POOL_OF_PADDING) &&
            (kernel.count != spatial || pads[i] >= kernel.at[i % spatial] ||
             (pads[i] > 0 && !dim_at_most(dim_of(1), node_input(pad, 0)->fact.dims[2 + i % spatial]))))
            return false;
    }
    Attributes attributes = attributes_without(rw->arena, node->attributes, "auto_pad");
    attributes = attributes_with(rw->arena, attributes, ints_attribute("pads", (Ints){pads, 2 * spatial}));
    if (node->kind == OP_AVERAGE_POOL)
        attributes = attributes_with(rw->arena, attributes, int_attribute("count_include_pad", 1));
    Value **inputs = inputs_of(rw, node);
    inputs[0] = node_input(pad, 0);
    return rewrite_to(rw, node, emit(rw, node->kind, attributes, node->input_count, inputs));
}

/* The least step of the symbol that adds whole strides to the length; 0 if there is no small one. */
static int64_t period_of(Dim length, Dim symbol, int64_t stride)
{
    enum { MAX_PERIOD = 256 };
    for (int64_t period = 1; period <= MAX_PERIOD; period++) {
        Dim growth = dim_sub(dim_substitute(length, symbol, dim_add(symbol, dim_of(period))), length);
        if (dim_is_constant(growth) && growth.offset % stride == 0)
            return period;
    }
    return 0;
}

/* Exporters write the amounts in many ways, but for each remainder of the length they come to numbers. */
static bool pads_to_same(Dim length, Dim before, Dim after, int64_t kernel, int64_t stride)
{
    if (kernel < stride || stride < 1)
        return false;
    Dim symbol = dim_sole_symbol(length);
    int64_t period = dim_is_unknown(symbol) ? dim_is_constant(length) : period_of(length, symbol, stride);
    for (int64_t remainder = 0; remainder < period; remainder++) {
        Dim parts[] = {length, before, after};
        for (int i = 0; i < COUNT_OF(parts) && !dim_is_unknown(symbol); i++)
            parts[i] = dim_substitute(parts[i], symbol, dim_add(dim_mul(symbol, dim_of(period)), dim_of(remainder)));
        Dim over = dim_mod(parts[0], dim_of(stride));
        int64_t total = kernel - (over.offset ? over.offset : stride);
        if (!dim_is_constant(over) || !dim_is(parts[1], total / 2) || !dim_is(parts[2], total - total / 2))
            return false;
    }
    return period > 0;
}

/* Conv(Pad(x, what keeps ceil(h / stride) rows)) => Conv(x, auto_pad = SAME_UPPER). Runtimes have no such Conv that is
 * also dilated. */
static bool fuse_same_pad(Rewriter *rw, Node *node)
{
    const Node *pad = producer_of(node_input(node, 0), OP_PAD);
    const Value *list = pad ? node_input(pad, 1) : NULL;
    Attributes attributes = node->attributes;
    Dims amounts;
    double number = 0;
    if (!list || !symbolic_value_of(list, &amounts) || node_input(pad, 3) || reads_dequantized(pad) ||
        attr_choice(pad->attributes, "mode", CHOICES("constant")) != 0 ||
        (node_input(pad, 2) && !known_fill(rw, node_input(pad, 2), &number)) || !pads_with(rw, node, pad, number) ||
        attr_choice(attributes, "auto_pad", CHOICES("NOTSET", "VALID")) < 0 ||
        any_above(attr_ints(attributes, "pads"), 0) || any_above(attr_ints(attributes, "dilations"), 1))
        return false;
    const Fact *image = &node_input(pad, 0)->fact;
    Ints kernel = attr_ints(attributes, "kernel_shape"), strides = attr_ints(attributes, "strides");
    for (int axis = 0; axis < image->rank && amounts.count == 2 * image->rank; axis++) {
        Dim before = amounts.at[axis], after = amounts.at[image->rank + axis];
        Dim size = axis < 2                  ? dim_of(1)
                   : axis - 2 < kernel.count ? dim_of(kernel.at[axis - 2])
                   : node->kind == OP_CONV   ? fact_dim(&node_input(node, 1)->fact, axis)
                                             : dim_unknown();
        int64_t stride = axis >= 2 && axis - 2 < strides.count ? strides.at[axis - 2] : 1;
        if (!dim_is_constant(size) ||
            !pads_to_same(stride == 1 ? dim_of(1) : image->dims[axis], before, after, size.offset, stride))
            return false;
    }
    attributes = attributes_with(rw->arena, attributes_without(rw->arena, attributes, "pads"),
                                 text_attribute("auto_pad", "SAME_UPPER"));
    Value **inputs = inputs_of(rw, node);
    inputs[0] = node_input(pad, 0);
    return amounts.count == 2 * image->rank &&
           rewrite_to(rw, node, emit(rw, node->kind, attributes, node->input_count, inputs));
}

/* Whether a Transpose is among the nodes that it comes from. When `budget` runs out, there may be one. */
static bool may_follow_transpose(const Value *value, int *budget)
{
    const Node *node = value && !value->fact.constant ? value->producer : NULL;
    if (!node)
        return false;
    bool may = node->kind == OP_TRANSPOSE || --*budget < 0;
    for (int i = 0; i < node->input_count && !may; i++)
        may = may_follow_transpose(node_input(node, i), budget);
    return may;
}

/* Pad(x, [a, b], axes = [1]) => Pad(x, [0, a, 0, b]). Amounts that are computed cost nodes, so those wait for a need.
 */
static bool pad_all_axes(Rewriter *rw, Node *node)
{
    enum { DATA, PADS, FILL, AXES, MOST_NODES_BACK = 64 };
    Value *data = node_input(node, DATA), *pads = node_input(node, PADS);
    int rank = data->fact.rank;
    Ints axes;
    if (!has_quirk(rw->target, QUIRK_TRANSPOSED_PAD) || !node_input(node, AXES) || rank < 2 ||
        !known_ints(rw, node_input(node, AXES), &axes) || !normalize_axes(rw->arena, axes, rank, &axes) ||
        !dim_is(fact_count(&pads->fact), 2 * axes.count) ||
        !(pads->fact.constant || may_follow_transpose(data, &(int){MOST_NODES_BACK})))
        return false;
    int64_t *places = NEW(rw->arena, int64_t, 2 * rank); /* in [0, pads...] */
    for (int i = 0; i < axes.count; i++) {
        places[axes.at[i]] = 1 + i;
        places[axes.at[i] + rank] = 1 + i + axes.count;
    }
    Value *list = EMIT(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), emit_ints(rw, INTS(0)), pads);
    Value **inputs = inputs_of(rw, node);
    inputs[PADS] = EMIT(rw, OP_GATHER, NO_ATTRIBUTES, list, emit_ints(rw, (Ints){places, 2 * rank}));
    return rewrite_to(rw, node, emit(rw, OP_PAD, node->attributes, node_input(node, FILL) ? 3 : 2, inputs));
}

const Rule padding_rules[] = {
    /* In the first stage, before the next layer's lengths are built on the Pad's long formula. */
    {"fuse-same-pad", LEVEL_EXACT, STAGE_CLEAN, ON(OP_CONV, OP_MAX_POOL), fuse_same_pad,
     "A Pad that is computed to be \"same\" becomes the auto_pad of a Conv or MaxPool."},
    {"fuse-pad", LEVEL_EXACT, STAGE_FUSE, ON(OP_CONV, OP_CONV_INTEGER, OP_QLINEAR_CONV, OP_AVERAGE_POOL, OP_MAX_POOL),
     fuse_pad,
     "A Pad goes into a convolution or AveragePool if it adds zeros, and into a MaxPool if it adds nothing larger than "
     "the "
     "input."},
    {"pad-all-axes", LEVEL_EXACT, STAGE_FINISH, ON(OP_PAD), pad_all_axes,
     "A Pad gives amounts for every axis, and no list of axes, for the quirk `transposed-pad`."},
    {0},
};
