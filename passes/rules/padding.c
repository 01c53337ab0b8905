/* A Pad, into the window that slides over it. Measure: the number of nodes. */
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

/* Whether the node's own padding counts as this number does. */
static bool pads_with(const Node *node, const Node *pad, double number)
{
    Attributes attributes = node->attributes;
    if (node->kind == OP_CONV)
        return number == 0;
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
        !padding_of(rw, pad, &amounts, &number) || !pads_with(node, pad, number) || reads_dequantized(pad))
        return false;
    int rank = node_input(pad, 0)->fact.rank;
    int spatial = rank - 2;
    Ints own = attr_choice(node->attributes, "auto_pad", CHOICES("NOTSET")) == 0 ? attr_ints(node->attributes, "pads")
                                                                                 : NO_INTS;
    Ints kernel = attr_ints(node->attributes, "kernel_shape");
    int64_t *pads = NEW(rw->arena, int64_t, 2 * spatial);
    for (int i = 0; i < 2 * spatial; i++) {
        pads[i] = saturating_add(amounts[2 + i % spatial + (i < spatial ? 0 : rank)], i < own.count ? own.at[i] : 0);
        if (node->kind != OP_CONV && has_quirk(rw->target, QUIRK_POOL_OF_PADDING) &&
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

const Rule padding_rules[] = {
    {"fuse-pad", LEVEL_EXACT, STAGE_FUSE, ON(OP_CONV, OP_AVERAGE_POOL, OP_MAX_POOL), fuse_pad,
     "A Pad goes into a Conv or AveragePool if it adds zeros, and into a MaxPool if it adds nothing larger than the "
     "input."},
    {0},
};
