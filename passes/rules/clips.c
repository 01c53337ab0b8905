/* Chains of Clip and Relu. Measure: the number of nodes. */
#include "passes/rules/clips.h"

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

/* Clip(Relu(x)), and any such pair => one Clip or Relu */
static bool merge_clips(Rewriter *rw, Node *node)
{
    Node *inner = producer_of(node_input(node, 0), OP_UNKNOWN);
    Bounds first;
    Bounds second;
    if (!clip_bounds(rw, inner, &first) || !clip_bounds(rw, node, &second))
        return false;
    Bounds both = {clamp(first.low, second), clamp(first.high, second)};
    if (both.low == first.low && both.high == first.high)
        return rewrite_to(rw, node, inner->outputs[0]);
    Value *x = node_input(inner, 0);
    if (!sole_reader(inner->outputs[0]))
        return false;
    if (rw->opset < 11)
        return rewrite_to(
            rw, node,
            EMIT(rw, OP_CLIP,
                 ATTRIBUTES(float_attribute("min", (float)both.low), float_attribute("max", (float)both.high)), x));
    Bounds widest = widest_bounds(x->fact.type);
    Value *low = both.low == widest.low ? OMITTED : emit_scalar(rw, x->fact.type, both.low);
    Value *high = both.high == widest.high ? OMITTED : emit_scalar(rw, x->fact.type, both.high);
    return rewrite_to(rw, node, EMIT(rw, OP_CLIP, NO_ATTRIBUTES, x, low, high));
}

const Rule clip_rules[] = {
    {"merge-clips", LEVEL_EXACT, STAGE_FUSE, ON(OP_CLIP, OP_RELU), merge_clips,
     "A chain of Clip and Relu becomes one."},
    {0},
};
