/* Which values may leave the range of half precision, from the graph and its constants alone.
 *
 * An ordinary activation is taken to fit. A hazard starts at a constant that does not, or at a square, a sum or an
 * exponential, and flows forward until a node absorbs it. Keeping those nodes wide pays only if one of them brings the
 * value back into range, as the root in a norm does: a square that a layer reads would overflow at the Cast instead. */
#include "passes/precision/steps.h"

#include "src/tensor/compare.h"

#include <math.h>

enum { FEW_TERMS = 16, LOOKAHEAD = 4 };

/* Where two meet, the later one stands. */
typedef enum Hazard {
    NO_HAZARD,
    MASK,    /* it fits, but swallows what is added to it */
    DIVISOR, /* may be too small: an epsilon, or the root of a variance */
    DRAW,    /* a uniform random number, which would round to an end of its range far too often */
    FACTOR,  /* one over a divisor */
    POWER,   /* a square or an exponential */
    SUM,     /* of many terms */
    SCALED,  /* comes from a constant that is too large, and may be so itself */
    TOO_LARGE,
} Hazard;

typedef struct Range {
    Hazard hazard;
    bool pays;  /* some node ahead brings it back into range */
    bool known; /* of a constant: `hazard` has been worked out */
} Range;

typedef struct Ranges {
    const Plan *plan;
    Range *of_value;
    double largest, smallest; /* normal numbers of the narrow type */
} Ranges;

/* What a node makes of a hazard in one operand. */
typedef struct Effect {
    Hazard result;
    bool restores;
} Effect;

static const char *const reasons[] = {
    [MASK] = "a mask would swallow the scores that it is added to",
    [DIVISOR] = "a constant is too small for that type, or a divisor may be",
    [DRAW] = "a random number could round to an end of its range",
    [FACTOR] = "a constant is too small for that type, or a divisor may be",
    [POWER] = "squares or exponentials may overflow before they are scaled back",
    [SUM] = "a sum of many terms may overflow before it is scaled back",
    [SCALED] = "a constant is too large for that type",
    [TOO_LARGE] = "a constant is too large for that type",
};

/* ---- Constants ---- */

static const Tensor *contents_of(const Value *value)
{
    if (!value || value->fact.fill)
        return value ? value->fact.fill : NULL;
    return value->kind == VALUE_CONSTANT ? value->fact.constant : value->initializer;
}

static Magnitudes magnitudes_of(const Ranges *ranges, const Value *value)
{
    return contents_of(value) ? tensor_magnitudes(ranges->plan->arena, contents_of(value)) : (Magnitudes){0};
}

static Hazard hazard_of_size(const Ranges *ranges, double largest)
{
    return largest > ranges->largest                   ? TOO_LARGE
           : largest >= SMALLEST_MASK                  ? MASK
           : largest > 0 && largest < ranges->smallest ? DIVISOR
                                                       : NO_HAZARD;
}

/* A bound past every number of the narrow type bounds nothing, and neither does the infinity that it becomes. */
static bool is_idle_bound(const Node *node, int input)
{
    const Tensor *bound = contents_of(node_input(node, input));
    int side = node->kind == OP_CLIP ? input : node->kind == OP_MAX ? 1 : node->kind == OP_MIN ? 2 : 0;
    return side && bound && bound->count == 1 && bound->data && tensor_real(bound, 0) * (side == 1 ? -1 : 1) >= 1;
}

/* There one small element is as bad as all. */
static bool is_pole(const Node *node, int input)
{
    return (node->kind == OP_DIV && input == 1) || (node->kind == OP_BATCH_NORMALIZATION && input == 4);
}

static Hazard hazard_at(const Ranges *ranges, const Node *node, int input)
{
    const Value *value = node_input(node, input);
    if (!is_planned(ranges->plan, value) || is_idle_bound(node, input))
        return NO_HAZARD;
    Range *range = &ranges->of_value[value->id];
    if (contents_of(value) && !range->known) {
        range->hazard = hazard_of_size(ranges, magnitudes_of(ranges, value).largest);
        range->known = true;
    }
    if (range->hazard < DIVISOR && contents_of(value) && is_pole(node, input))
        return magnitudes_of(ranges, value).smallest < ranges->smallest ? DIVISOR : range->hazard;
    return range->hazard;
}

/* Whether it would merely be lost beside the other terms. */
static bool is_addend(const Node *node, int input)
{
    return node->kind == OP_ADD || node->kind == OP_SUB || node->kind == OP_SUM || is_sink(node) ||
           (is_product(node) && input == 2) || (node->kind == OP_BATCH_NORMALIZATION && (input == 2 || input == 3)) ||
           (node->kind == OP_LAYER_NORMALIZATION && input == 2);
}

/* ---- Operators ---- */

static double scalar_operand(const Node *node, int input, double otherwise)
{
    const Tensor *tensor = contents_of(node_input(node, input));
    return tensor && tensor->count == 1 && tensor->data ? tensor_real(tensor, 0) : otherwise;
}

static bool saturates(const Node *node)
{
    return node->kind == OP_TANH || node->kind == OP_SIGMOID || node->kind == OP_ERF || node->kind == OP_HARD_SIGMOID;
}

static bool is_bounded(const Value *value)
{
    const Node *producer = value->producer;
    return producer && (saturates(producer) || producer->kind == OP_SIN || producer->kind == OP_COS ||
                        producer->kind == OP_SOFTMAX);
}

/* As the cube in a spelled-out Gelu does, where infinity gives the same result. */
static bool soon_saturates(const Node *node)
{
    for (int i = 0; i < LOOKAHEAD && node->output_count == 1 && node->outputs[0]->use_count == 1; i++) {
        node = node->outputs[0]->uses->user;
        if (saturates(node))
            return true;
    }
    return false;
}

static bool sums_many(const Node *node)
{
    Dim terms = fact_count(&node_input(node, 0)->fact), sums = fact_count(&node->outputs[0]->fact);
    return !dim_at_most(terms, dim_mul(sums, dim_of(FEW_TERMS)));
}

/* Before opset 11 they are attributes. The idle ones are those of is_idle_bound. */
static Hazard hazard_of_bounds(const Ranges *ranges, const Node *clip)
{
    double low = attr_float(clip->attributes, "min", 0), high = attr_float(clip->attributes, "max", 0);
    return (Hazard)max_int(low > -1 ? hazard_of_size(ranges, fabs(low)) : NO_HAZARD,
                           high < 1 ? hazard_of_size(ranges, fabs(high)) : NO_HAZARD);
}

static Hazard hazard_of_coefficients(const Ranges *ranges, const Node *node)
{
    double size = coefficient_beyond(node->attributes, ranges->plan->to);
    return size > 1 ? SCALED : size > 0 ? DIVISOR : NO_HAZARD;
}

static Hazard hazard_made_by(const Ranges *ranges, const Node *node)
{
    switch (node->kind) {
    case OP_MUL:
        return node_input(node, 0) == node_input(node, 1) && !is_bounded(node_input(node, 0)) ? POWER : NO_HAZARD;
    case OP_POW:
        return scalar_operand(node, 1, 2) > 1 && !is_bounded(node_input(node, 0)) ? POWER : NO_HAZARD;
    case OP_EXP:
    case OP_SINH:
    case OP_COSH:
    case OP_REDUCE_PROD:
    case OP_REDUCE_SUM_SQUARE:
        return POWER;
    case OP_REDUCE_SUM:
    case OP_REDUCE_L1:
        return sums_many(node) ? SUM : NO_HAZARD;
    case OP_CUM_SUM:
        return SUM;
    case OP_REDUCE_L2:
        return DIVISOR;
    case OP_RANDOM_UNIFORM:
    case OP_RANDOM_UNIFORM_LIKE:
        return DRAW;
    case OP_CLIP:
        return hazard_of_bounds(ranges, node);
    case OP_PAD:
        return hazard_of_size(ranges, fabsf(attr_float(node->attributes, "value", 0)));
    default:
        return NO_HAZARD;
    }
}

/* Some runtimes spell these out, and keep the squares or exponentials in the type of the operand. */
static bool hides_a_power(const Node *node)
{
    return node->kind == OP_REDUCE_L2 || node->kind == OP_REDUCE_LOG_SUM_EXP || node->kind == OP_REDUCE_LOG_SUM ||
           node->kind == OP_LP_NORMALIZATION || node->kind == OP_MEAN_VARIANCE_NORMALIZATION ||
           node->kind == OP_LP_POOL || node->kind == OP_GLOBAL_LP_POOL;
}

static Effect effect_of_scaling(const Node *node, int input, Hazard hazard)
{
    const Value *other = node_input(node, !input);
    bool by_constant = contents_of(other);
    if (node->kind == OP_DIV && input == 1)
        return (Effect){by_constant && hazard != MASK ? FACTOR : NO_HAZARD, hazard != MASK};
    if (hazard == TOO_LARGE)
        return (Effect){SCALED};
    if (hazard == FACTOR && !by_constant)
        return (Effect){NO_HAZARD, true};
    if (hazard != POWER && hazard != SUM)
        return (Effect){hazard};
    if (node->kind == OP_DIV && !by_constant)
        return (Effect){NO_HAZARD, true};
    bool shrinks = node->kind == OP_DIV || hazard == SUM || fabs(scalar_operand(node, !input, 1)) < 1;
    return (Effect){hazard, shrinks && !soon_saturates(node)};
}

static Effect effect_of_operator(const Node *node, int input, Hazard hazard)
{
    bool matters = hazard != MASK;
    Hazard perhaps = hazard == TOO_LARGE ? SCALED : hazard; /* where the large elements may not be the ones chosen */
    switch (node->kind) {
    case OP_SOFTMAX:
    case OP_HARDMAX:
        return (Effect){NO_HAZARD, hazard != DIVISOR};
    case OP_LOG_SOFTMAX:
        return (Effect){hazard >= SCALED ? hazard : NO_HAZARD, hazard != DIVISOR};
    case OP_LOG:
    case OP_REDUCE_LOG_SUM:
    case OP_REDUCE_LOG_SUM_EXP:
    case OP_LAYER_NORMALIZATION:
    case OP_RMS_NORMALIZATION:
    case OP_INSTANCE_NORMALIZATION:
    case OP_GROUP_NORMALIZATION:
    case OP_LP_NORMALIZATION:
    case OP_LESS:
    case OP_LESS_OR_EQUAL:
    case OP_GREATER:
    case OP_GREATER_OR_EQUAL:
    case OP_EQUAL:
    case OP_ARG_MAX:
    case OP_ARG_MIN:
        return (Effect){NO_HAZARD, matters && (input == 0 || !is_real(node->outputs[0]->fact.type))};
    case OP_SQRT:
        return (Effect){matters ? DIVISOR : NO_HAZARD, matters};
    case OP_RECIPROCAL:
        return (Effect){matters ? FACTOR : NO_HAZARD, matters};
    case OP_POW: {
        double exponent = input == 0 && matters ? scalar_operand(node, 1, 1) : 1;
        return exponent < 1 ? (Effect){exponent < 0 ? FACTOR : DIVISOR, true} : (Effect){perhaps};
    }
    case OP_MUL:
    case OP_DIV:
        return effect_of_scaling(node, input, hazard);
    case OP_REDUCE_MEAN:
    case OP_AVERAGE_POOL:
    case OP_GLOBAL_AVERAGE_POOL:
        return (Effect){perhaps, hazard >= POWER};
    case OP_MAX:
    case OP_MIN:
    case OP_CLIP:
    case OP_RELU:
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN:
    case OP_MAX_POOL:
    case OP_GLOBAL_MAX_POOL:
    case OP_TOP_K:
    case OP_GATHER:
    case OP_GATHER_ELEMENTS:
    case OP_SLICE:
        return (Effect){perhaps};
    case OP_ADD:
    case OP_SUB:
    case OP_SUM:
    case OP_MEAN:
    case OP_NEG:
    case OP_ABS:
    case OP_CAST:
    case OP_WHERE:
    case OP_PAD:
    case OP_TRILU:
    case OP_REDUCE_SUM:
    case OP_CUM_SUM:
    case OP_SCATTER_ND:
    case OP_SCATTER_ELEMENTS:
        return (Effect){hazard};
    default: {
        bool holds_items = node_input(node, input)->fact.element || node->outputs[0]->fact.element;
        return (Effect){holds_items || node->traits & (MOVES_DATA | MOVES_ALL_DATA | VIEW) ? hazard : NO_HAZARD};
    }
    }
}

static bool has_other_variable(const Node *node, int input)
{
    for (int i = 0; i < node->input_count; i++)
        if (i != input && node_input(node, i) && is_real(node_input(node, i)->fact.type) &&
            !contents_of(node_input(node, i)))
            return true;
    return false;
}

/* The logarithm of a draw near 1 is near 0, and Gumbel noise takes another. Mixed into the data, a draw is just noise.
 */
static Effect effect_of(const Node *node, int input, Hazard hazard)
{
    Effect effect = effect_of_operator(node, input, hazard);
    if (hazard == DRAW && (node->kind == OP_LOG || node->kind == OP_LOG1P))
        return (Effect){DIVISOR, true};
    if (effect.result == DRAW && has_other_variable(node, input))
        effect.result = NO_HAZARD;
    return effect;
}

/* ---- The two sweeps ---- */

static bool is_operator(const Node *node)
{
    return node->signature && node->state != NODE_INVALID && node->output_count && !node_subgraph(node, 0);
}

static void raise_hazard(const Ranges *ranges, const Value *value, Hazard hazard)
{
    Range *range = &ranges->of_value[value->id];
    if (is_planned(ranges->plan, value) && !contents_of(value) && hazard > range->hazard)
        range->hazard = hazard;
}

static void spread_hazards(const Ranges *ranges, const Node *node)
{
    Hazard made = is_operator(node)
                      ? (Hazard)max_int(hazard_made_by(ranges, node), hazard_of_coefficients(ranges, node))
                      : NO_HAZARD;
    for (int i = 0; i < node->input_count; i++) {
        Hazard hazard = hazard_at(ranges, node, i);
        Value *to[2];
        for (int j = destinations_of(&node->inputs[i], to); j-- > 0;)
            raise_hazard(ranges, to[j], hazard);
        if (hazard && is_operator(node))
            made = (Hazard)max_int(made, effect_of(node, i, hazard).result);
    }
    for (int i = 0; i < node->output_count; i++)
        raise_hazard(ranges, node->outputs[i], made);
}

static bool pays_at(const Ranges *ranges, const Node *node, int input, Hazard hazard)
{
    Value *to[2];
    bool pays = hazard >= SCALED;
    for (int j = destinations_of(&node->inputs[input], to); j-- > 0;)
        pays |= ranges->of_value[to[j]->id].pays;
    if (!is_operator(node))
        return pays;
    Effect effect = effect_of(node, input, hazard);
    for (int i = 0; effect.result && i < node->output_count; i++)
        pays |= ranges->of_value[node->outputs[i]->id].pays;
    return pays || effect.restores ||
           (hazard == DIVISOR && node_input(node, input)->kind != VALUE_RESULT && !is_addend(node, input));
}

static void keep_readers(const Ranges *ranges, const Node *node)
{
    const Plan *plan = ranges->plan;
    bool is_port = node == plan->model->graph->sink;
    for (int i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        Hazard hazard = hazard_at(ranges, node, i);
        if (!hazard || node->kind == OP_SHAPE || node->kind == OP_SIZE || !pays_at(ranges, node, i, hazard))
            continue;
        ranges->of_value[value->id].pays = true;
        keep(unit_of_value(plan, value), reasons[hazard]);
        if (!is_port || hazard == TOO_LARGE)
            keep(node->kind == OP_CAST ? unit_of_node(plan, node) : unit_of_use(plan, &node->inputs[i]),
                 reasons[hazard]);
    }
    if (is_operator(node) && hides_a_power(node))
        keep(unit_of_node(plan, node), reasons[POWER]);
    if (is_operator(node) && hazard_of_coefficients(ranges, node))
        keep(unit_of_node(plan, node), reasons[hazard_of_coefficients(ranges, node)]);
}

void keep_for_range(Plan *plan)
{
    enum { ROUNDS = 3 }; /* later ones see what goes into an inner graph, and what a loop carries */
    Ranges ranges = {plan, NEW(plan->arena, Range, plan->first_node_unit), real_max(plan->to), real_min(plan->to)};
    for (size_t i = 0; i < ROUNDS * plan->nodes.count; i++)
        spread_hazards(&ranges, plan->nodes.at[i % plan->nodes.count]);
    for (size_t i = ROUNDS * plan->nodes.count; i-- > 0;)
        keep_readers(&ranges, plan->nodes.at[i % plan->nodes.count]);
}
