/* Nodes that give back an input. Measure: the number of nodes. */
#include "passes/rewriter.h"

#include <math.h>

static bool forward_if_same_shape(Rewriter *rw, Node *node, Value *input)
{
    return same_shape(input, node->outputs[0]) && rewrite_to(rw, node, input);
}

/* Identity(x) => x, and likewise Dropout, outside training */
static bool remove_identity(Rewriter *rw, Node *node)
{
    return rewrite_to(rw, node, node_input(node, 0));
}

/* Scale(x, 1) => x, and likewise Affine */
static bool remove_unit_scale(Rewriter *rw, Node *node)
{
    float scale = attr_float(node->attributes, node->kind == OP_SCALE ? "scale" : "alpha", 1);
    return scale == 1 && attr_float(node->attributes, "beta", 0) == 0 && remove_identity(rw, node);
}

/* Sum(x) => x */
static bool remove_single_operand(Rewriter *rw, Node *node)
{
    bool single = node->kind == OP_SPLIT ? node->output_count == 1 : node->input_count == 1;
    return single && remove_identity(rw, node);
}

/* Cast(x, type of x) => x. Narrower reals are left alone: a cast saturates their infinities. */
static bool remove_same_cast(Rewriter *rw, Node *node)
{
    ElementType type = node->outputs[0]->fact.type;
    return type && type == node_input(node, 0)->fact.type && !(is_real(type) && element_info(type)->bits <= 8) &&
           remove_identity(rw, node);
}

/* CastLike(x, y) => Cast(x, type of y), which frees y */
static bool resolve_cast_like(Rewriter *rw, Node *node)
{
    ElementType type = node_input(node, 1)->fact.type;
    Attributes attributes = attributes_with(rw->arena, node->attributes, int_attribute("to", type));
    return type && rewrite_to(rw, node, EMIT(rw, OP_CAST, attributes, node_input(node, 0)));
}

/* Expand or Tile to the shape that x has => x */
static bool remove_same_size_repeat(Rewriter *rw, Node *node)
{
    return forward_if_same_shape(rw, node, node_input(node, 0));
}

static bool all_are(Ints list, int64_t wanted)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] != wanted)
            return false;
    return true;
}

/* A Slice that takes everything, in steps of 1 => x */
static bool remove_whole_slice(Rewriter *rw, Node *node)
{
    Ints steps = NO_INTS;
    return (!node_input(node, 4) || known_ints(rw, node_input(node, 4), &steps)) && all_are(steps, 1) &&
           forward_if_same_shape(rw, node, node_input(node, 0));
}

/* Pad(x, zeros) => x */
static bool remove_empty_pad(Rewriter *rw, Node *node)
{
    Ints pads;
    return ints_argument(call_of(rw, node), node->signature->since == 1 ? "paddings" : "pads", 1, &pads) ==
               GIVEN_KNOWN &&
           all_are(pads, 0) && remove_identity(rw, node);
}

/* Transpose(x, [0, 1, ...]) => x */
static bool remove_idle_transpose(Rewriter *rw, Node *node)
{
    Ints order = attr_ints(node->attributes, "perm");
    int rank = node_input(node, 0)->fact.rank;
    bool idle = order.count ? ints_equal(order, ints_range(rw->arena, 0, order.count)) : rank == 0 || rank == 1;
    return idle && remove_identity(rw, node);
}

/* Gather(x, [0, 1, ...]) along a whole axis => x */
static bool remove_whole_gather(Rewriter *rw, Node *node)
{
    Ints indices;
    return node_input(node, 1)->fact.rank == 1 && known_ints(rw, node_input(node, 1), &indices) &&
           ints_equal(indices, ints_range(rw->arena, 0, indices.count)) &&
           forward_if_same_shape(rw, node, node_input(node, 0));
}

/* Concat(x, empty, y) => Concat(x, y) */
static bool drop_empty_operands(Rewriter *rw, Node *node)
{
    int64_t axis = attr_int(node->attributes, "axis", 1);
    Value **kept = inputs_of(rw, node);
    int count = 0;
    for (int i = 0; i < node->input_count; i++)
        if (!dim_is(fact_dim(&kept[i]->fact, axis), 0))
            kept[count++] = kept[i];
    return count > 0 && count < node->input_count &&
           rewrite_to(rw, node, emit(rw, OP_CONCAT, node->attributes, count, kept));
}

/* Whether broadcasting with `other` leaves x as it is; a scalar does even where the rank of x is unknown. */
static bool keeps_shape(const Node *node, const Value *x, const Value *other)
{
    return node->traits & ELEMENTWISE && x->fact.type == node->outputs[0]->fact.type &&
           (other->fact.rank == 0 || same_shape(x, node->outputs[0]));
}

static bool is_neutral(const Node *node, int side, double operand, bool any_zero)
{
    bool exact = any_zero || !is_real(node->outputs[0]->fact.type);
    switch (node->kind) {
    case OP_ADD: /* -0 + 0 is 0, but x + -0 is always x */
        return operand == 0 && (exact || signbit(operand));
    case OP_SUB:
        return side == 1 && operand == 0 && (exact || !signbit(operand));
    case OP_DIV:
    case OP_POW:
        return side == 1 && operand == 1;
    case OP_MUL:
    case OP_AND:
        return operand == 1;
    default:
        return operand == 0;
    }
}

static bool drop_neutral(Rewriter *rw, Node *node, bool any_zero)
{
    for (int side = 0; side < 2; side++) {
        Value *x = node_input(node, !side);
        double operand;
        if (keeps_shape(node, x, node_input(node, side)) && known_fill(rw, node_input(node, side), &operand) &&
            is_neutral(node, side, operand, any_zero))
            return rewrite_to(rw, node, x);
    }
    return false;
}

/* x * 1, x / 1, x - 0, And(x, true) => x */
static bool remove_neutral_operand(Rewriter *rw, Node *node)
{
    return drop_neutral(rw, node, false);
}

/* x + 0 => x, though that leaves -0 as it is */
static bool remove_added_zero(Rewriter *rw, Node *node)
{
    return drop_neutral(rw, node, true);
}

/* Where(true, x, y) => x;  Where(c, x, x) => x */
static bool remove_decided_where(Rewriter *rw, Node *node)
{
    double condition = 1;
    if (node_input(node, 1) != node_input(node, 2) && !known_fill(rw, node_input(node, 0), &condition))
        return false;
    return forward_if_same_shape(rw, node, node_input(node, condition != 0 ? 1 : 2));
}

const Rule no_op_rules[] = {
    {"remove-identity", LEVEL_EXACT, STAGE_CLEAN, ON(OP_IDENTITY), remove_identity, "Identity(x) => x"},
    {"remove-unit-scale", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SCALE, OP_AFFINE), remove_unit_scale,
     "A legacy Scale or Affine by exactly 1 goes."},
    {"remove-single-operand", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SUM, OP_MEAN, OP_MIN, OP_MAX, OP_CONCAT, OP_SPLIT),
     remove_single_operand, "A Sum, Mean, Min, Max or Concat of one input goes, and a Split into one part."},
    {"remove-same-cast", LEVEL_EXACT, STAGE_CLEAN, ON(OP_CAST, OP_CAST_LIKE), remove_same_cast,
     "A cast to the same type goes."},
    {"resolve-cast-like", LEVEL_EXACT, STAGE_CLEAN, ON(OP_CAST_LIKE), resolve_cast_like,
     "CastLike(x, y) => Cast(x), once the type of y is known."},
    {"remove-same-size-repeat", LEVEL_EXACT, STAGE_CLEAN, ON(OP_EXPAND, OP_TILE), remove_same_size_repeat,
     "An Expand or Tile that keeps the shape goes."},
    {"remove-whole-slice", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SLICE), remove_whole_slice,
     "A Slice that takes everything in order goes."},
    {"remove-whole-gather", LEVEL_EXACT, STAGE_CLEAN, ON(OP_GATHER), remove_whole_gather,
     "A Gather that takes everything in order goes."},
    {"remove-empty-pad", LEVEL_EXACT, STAGE_CLEAN, ON(OP_PAD), remove_empty_pad, "A Pad by nothing goes."},
    {"remove-idle-transpose", LEVEL_EXACT, STAGE_CLEAN, ON(OP_TRANSPOSE), remove_idle_transpose,
     "A Transpose that moves no axis goes."},
    {"drop-empty-operands", LEVEL_EXACT, STAGE_CLEAN, ON(OP_CONCAT), drop_empty_operands,
     "A Concat loses its empty inputs."},
    {"remove-neutral-operand", LEVEL_EXACT, STAGE_CLEAN,
     ON(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_POW, OP_AND, OP_OR, OP_XOR), remove_neutral_operand,
     "x * 1, x / 1, x ^ 1, x - 0, And(x, true) and Or(x, false) => x, where the shape stays."},
    {"remove-added-zero", LEVEL_DEFAULT, STAGE_CLEAN, ON(OP_ADD, OP_SUB), remove_added_zero,
     "x + 0 => x for reals too, though -0 then stays -0."},
    {"remove-decided-where", LEVEL_EXACT, STAGE_CLEAN, ON(OP_WHERE), remove_decided_where,
     "A Where that always picks the same operand becomes it."},
    {"remove-dropout", LEVEL_EXACT, STAGE_CLEAN, ON(OP_DROPOUT), remove_identity, "A Dropout in inference mode goes."},
    {0},
};
