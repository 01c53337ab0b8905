/* Chains of Clip, Relu, and Min or Max with a number. Measure: the number of nodes. */
#include "passes/rules/clips.h"

#include "passes/match/match.h"

#include <math.h>

static Bounds widest_bounds(ElementType type)
{
    return is_real(type) ? (Bounds){-real_max(type), real_max(type)}
                         : (Bounds){(double)integer_min(type), (double)integer_max(type)};
}

static bool read_bound(Rewriter *rw, const Node *clip, const char *name, int input, double *bound)
{
    if (attr_find(clip->attributes, name))
        *bound = round_to(clip->outputs[0]->fact.type, attr_float(clip->attributes, name, 0));
    return !node_input(clip, input) || known_fill(rw, node_input(clip, input), bound);
}

bool clip_bounds(Rewriter *rw, const Node *node, Bounds *bounds)
{
    ElementType type = node ? node->outputs[0]->fact.type : TYPE_UNKNOWN;
    if (!type || (node->kind != OP_RELU && node->kind != OP_CLIP))
        return false;
    *bounds = widest_bounds(type);
    if (node->kind == OP_RELU)
        *bounds = (Bounds){0, is_real(type) ? INFINITY : bounds->high};
    else if (node->signature->since < 11 && type != TYPE_FLOAT)
        return false;
    return read_bound(rw, node, "min", 1, &bounds->low) && read_bound(rw, node, "max", 2, &bounds->high) &&
           bounds->low <= bounds->high;
}

static double clamp(double number, Bounds bounds)
{
    return number < bounds.low ? bounds.low : number > bounds.high ? bounds.high : number;
}

/* What the node keeps within bounds, or NULL. */
static Value *bounded_operand(Rewriter *rw, const Node *node, Bounds *bounds)
{
    if (!node || (node->kind != OP_MIN && node->kind != OP_MAX))
        return node && clip_bounds(rw, node, bounds) ? node_input(node, 0) : NULL;
    for (int side = 0; side < 2 && node->input_count == 2; side++) {
        Value *x = node_input(node, side);
        double bound;
        if (!is_real(x->fact.type) || !known_fill(rw, node_input(node, !side), &bound) || isnan(bound) ||
            !same_shape(x, node->outputs[0]))
            continue;
        *bounds = node->kind == OP_MIN ? (Bounds){-INFINITY, bound} : (Bounds){bound, INFINITY};
        return x;
    }
    return NULL;
}

/* Clip(Relu(x)), Max(Min(x, high), low), and any such pair => one Clip or Relu */
static bool merge_clips(Rewriter *rw, Node *node)
{
    Bounds first;
    Bounds second;
    Value *operand = bounded_operand(rw, node, &second);
    if (!operand)
        return false;
    if (second.low == -INFINITY && second.high == INFINITY)
        return rewrite_to(rw, node, operand);
    const Node *inner = producer_of(operand, OP_UNKNOWN);
    Value *x = bounded_operand(rw, inner, &first);
    if (!x)
        return false;
    Bounds both = {clamp(first.low, second), clamp(first.high, second)};
    if (both.low == first.low && both.high == first.high)
        return rewrite_to(rw, node, inner->outputs[0]);
    if (!sole_reader(inner->outputs[0]))
        return false;
    if (rw->opset < 11)
        return x->fact.type == TYPE_FLOAT && rewrite_to(rw, node,
                                                        EMIT(rw, OP_CLIP,
                                                             ATTRIBUTES(float_attribute("min", (float)both.low),
                                                                        float_attribute("max", (float)both.high)),
                                                             x));
    Bounds widest = widest_bounds(x->fact.type);
    Value *low = both.low == widest.low ? OMITTED : emit_scalar(rw, x->fact.type, both.low);
    Value *high = both.high == widest.high ? OMITTED : emit_scalar(rw, x->fact.type, both.high);
    return rewrite_to(rw, node, if_runnable(rw, EMIT(rw, OP_CLIP, NO_ATTRIBUTES, x, low, high)));
}

const Rule clip_rules[] = {
    {"merge-clips", LEVEL_EXACT, STAGE_FUSE, ON(OP_CLIP, OP_RELU, OP_MIN, OP_MAX), merge_clips,
     "A chain of Clip, Relu, and Min or Max with a number becomes one Clip."},
    {0},
};
