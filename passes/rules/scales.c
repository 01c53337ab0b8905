/* A product with a constant, into the weights above it. Measure: the number of nodes.
 *
 * The factor is hoisted through everything that is linear in it, until each path ends in a stored constant. No value
 * on the way may have a reader off it, since all of them change. */
#include "passes/match/hoist.h"
#include "passes/match/match.h"
#include "passes/rules/layer.h"

#include "src/ir/edit.h"
#include <math.h>

/* Beyond these, weights could overflow or underflow where the original's sums do not. */
#define LARGEST_FACTOR 0x1p24
#define SMALLEST_FACTOR 0x1p-24
/* Between the factors of two channels. This much costs the weaker one a bit of precision under a shared scale. */
#define LARGEST_SPREAD 2

enum { MAX_PATH = 32, MAX_READERS = 4 };

typedef struct Scaled {
    Value *value;
    const Value *factor;
    int uses; /* that are on the way */
} Scaled;

typedef struct Remade {
    Node *node;
    int input;
    Value *constant;
} Remade;

typedef struct Plan {
    Rewriter *rw;
    OpKind kind;       /* Mul or Div */
    int first_try;     /* the operand of a product that is tried first */
    bool whole_splits; /* every part of a Split is on the way, and not just one */
    int steps_left;
    int parts_missing;
    Scaled scaled[MAX_PATH];
    Remade remade[MAX_PATH];
    int scaled_count, remade_count;
} Plan;

static bool scale_value(Plan *plan, Value *value, Value *factor);

static bool remake(Plan *plan, Node *node, int input, Value *constant)
{
    if (!constant || !constant->fact.constant || plan->remade_count == MAX_PATH)
        return false;
    plan->remade[plan->remade_count++] = (Remade){node, input, constant};
    return true;
}

static bool scale_input(Plan *plan, Node *node, int input, Value *factor)
{
    Value *value = node_input(node, input);
    if (!factor || !value->fact.constant)
        return factor && scale_value(plan, value, factor);
    Value *scaled = can_remake(plan->rw, value) ? EMIT(plan->rw, plan->kind, NO_ATTRIBUTES, value, factor) : NULL;
    /* Only an elementwise operand may grow, and only to the factor's size. */
    bool fits =
        scaled && (same_shape(scaled, value) ||
                   (node->traits & ELEMENTWISE && dim_same(fact_count(&scaled->fact), fact_count(&factor->fact))));
    bool rounds = (node->kind == OP_ADD || node->kind == OP_SUB) && !is_modest_addend(plan->rw, value);
    return fits && !rounds && (node->kind != OP_MUL || is_in_range(plan->rw, scaled)) &&
           remake(plan, node, input, scaled);
}

static bool scale_all_inputs(Plan *plan, Node *node, Value *factor)
{
    for (int i = 0; i < node->input_count; i++)
        if (!scale_input(plan, node, i, factor))
            return false;
    return true;
}

static bool scale_either_input(Plan *plan, Node *node, Value *factor)
{
    int first = node_input(node, 1)->fact.constant ? 1 : node_input(node, 0)->fact.constant ? 0 : plan->first_try;
    Plan before = *plan;
    if (scale_input(plan, node, first, factor))
        return true;
    before.steps_left = plan->steps_left;
    *plan = before;
    return scale_input(plan, node, !first, factor);
}

/* Quantizers give a matrix of weights one scale, so a factor that differs much between channels, as a layer scale
 * does, would leave the weak channels with few bits. */
static bool suits_one_scale(Rewriter *rw, const Value *factor)
{
    if (rw->level == LEVEL_AGGRESSIVE || !factor->fact.constant)
        return rw->level == LEVEL_AGGRESSIVE;
    const Tensor *tensor = tensor_load(rw->arena, factor->fact.constant);
    double least = largest_magnitude(rw, factor) / LARGEST_SPREAD;
    for (int64_t i = 0; i < tensor->count; i++)
        if (fabs(tensor_real(tensor, i)) < least)
            return false;
    return true;
}

static bool scale_layer(Plan *plan, Node *layer, Value *factor)
{
    Rewriter *rw = plan->rw;
    Value *bias = node_input(layer, LAYER_BIAS);
    factor = is_layer(rw, layer) ? per_channel(rw, layer, factor) : NULL;
    if (!factor || (bias && !is_modest_addend(rw, bias)) || (layer->kind == OP_GEMM && !suits_one_scale(rw, factor)))
        return false;
    return remake(plan, layer, LAYER_WEIGHT, scaled_weight(rw, layer, plan->kind, factor)) &&
           (!bias || remake(plan, layer, LAYER_BIAS, EMIT(rw, plan->kind, NO_ATTRIBUTES, bias, factor)));
}

static bool scale_whole_split(Plan *plan, Node *split, Value *factor)
{
    int reached = 0;
    for (int i = 0; i < plan->scaled_count; i++)
        reached += plan->scaled[i].value->producer == split;
    plan->parts_missing += reached == 1 ? split->output_count - 1 : -1;
    return factor->fact.rank == 0 && (reached > 1 || scale_input(plan, split, 0, factor));
}

static bool scale_producer(Plan *plan, Node *node, const Value *value, Value *factor)
{
    bool scalar = factor->fact.rank == 0;
    if (reads_dequantized(node))
        return false;
    if (node->kind == OP_SPLIT && plan->whole_splits)
        return scale_whole_split(plan, node, factor);
    switch (node->kind) {
    case OP_ADD:
    case OP_SUB:
    case OP_NEG:
        return scale_all_inputs(plan, node, factor);
    case OP_CONCAT:
        return scalar && scale_all_inputs(plan, node, factor);
    case OP_MUL:
        return scale_either_input(plan, node, factor);
    case OP_DIV:
        return !node_input(node, 0)->fact.constant && scale_input(plan, node, 0, factor);
    case OP_MATMUL:
        if (scalar)
            return scale_either_input(plan, node, factor);
        return factor->fact.rank == 1 && node_input(node, 1)->fact.rank >= 2 && suits_one_scale(plan->rw, factor) &&
               scale_input(plan, node, 1, factor);
    default:
        return is_data_movement(node) ? scale_input(plan, node, 0, hoist_operand(plan->rw, value, factor, 1))
                                      : scale_layer(plan, node, factor);
    }
}

static bool scale_value(Plan *plan, Value *value, Value *factor)
{
    Node *node = value->producer;
    for (int i = 0; i < plan->scaled_count; i++) {
        if (plan->scaled[i].value == value) {
            plan->scaled[i].uses++;
            return plan->scaled[i].factor == factor;
        }
    }
    if (!node || node->state != NODE_INFERRED || node->graph != plan->rw->before->graph ||
        value->use_count > MAX_READERS || plan->scaled_count == MAX_PATH || plan->steps_left-- <= 0 ||
        !broadcasts_to(&factor->fact, &value->fact))
        return false;
    plan->scaled[plan->scaled_count++] = (Scaled){value, factor, 1};
    return scale_producer(plan, node, value, factor);
}

static bool has_no_other_readers(const Plan *plan)
{
    for (int i = 0; i < plan->scaled_count; i++)
        if (plan->scaled[i].uses != plan->scaled[i].value->use_count)
            return false;
    return plan->parts_missing == 0;
}

static bool is_moderate(Rewriter *rw, OpKind kind, Value *factor)
{
    if (kind == OP_DIV)
        factor = EMIT(rw, OP_RECIPROCAL, NO_ATTRIBUTES, factor);
    return least_magnitude(rw, factor) >= SMALLEST_FACTOR && largest_magnitude(rw, factor) <= LARGEST_FACTOR;
}

/* Makes `value`, which has one reader, what the node would make of it. */
static bool absorb_into(Rewriter *rw, const Node *node, Value *value, Value *constant)
{
    if (!sole_producer(value, OP_UNKNOWN))
        return false;
    Value *factor = without_leading_ones(rw, constant);
    for (int way = 0; factor && way < (factor->fact.rank == 0 ? 4 : 2); way++) {
        Plan plan = {rw, node->kind, .first_try = way % 2, .whole_splits = way >= 2, .steps_left = 2 * MAX_PATH};
        if (!scale_value(&plan, value, factor) || !has_no_other_readers(&plan) || !is_moderate(rw, node->kind, factor))
            continue;
        for (int i = 0; i < plan.remade_count; i++)
            rewrite_input(plan.remade[i].node, plan.remade[i].input, plan.remade[i].constant);
        for (int i = 0; i < plan.scaled_count; i++)
            value_forget(rw->arena, plan.scaled[i].value);
        return true;
    }
    return false;
}

/* (x @ w + b) * c => x @ (w * c) + b * c;  (x @ w) @ (k * c) => (x @ (w * c)) @ k */
static bool absorb_scale(Rewriter *rw, Node *node)
{
    Value *constant;
    Value *value = beside_constant(node, &constant);
    if (!value || (value->fact.type != TYPE_FLOAT && value->fact.type != TYPE_DOUBLE) ||
        constant->kind != VALUE_CONSTANT || constant->fact.rank > max_int(value->fact.rank, 0) || rw->opset < 8)
        return false;
    /* The new constants depend on no node, and so can come before all that are to read them. */
    rw->before = node->graph->first;
    if (absorb_into(rw, node, value, constant))
        return rewrite_to(rw, node, value);
    Node *product = sole_reader(node->outputs[0]);
    int side = use_index(node->outputs[0]->uses);
    return product && product->kind == OP_MATMUL && constant->fact.constant->count == 1 &&
           absorb_into(rw, node, node_input(product, !side), constant) && rewrite_input(product, side, value);
}

const Rule scale_rules[] = {
    {"absorb-scale", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL, OP_DIV), absorb_scale,
     "A product with a constant goes into the weights above it, through views, moves, sums and products (float and "
     "double)."},
    {0},
};
