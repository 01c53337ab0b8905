/* Activations that are spelled out, as the standard operator. Measure: the number of nodes. */
#include "passes/rules/match.h"

#include <math.h>

#define GELU_TANH_SCALE 0.7978845608028654 /* sqrt(2 / pi) */
#define GELU_CUBE_SCALE 0.044715

/* The types for which runtimes have these operators. */
static bool is_fusable(const Value *value)
{
    return value->fact.type == TYPE_FLOAT || value->fact.type == TYPE_FLOAT16;
}

static bool fuse_to(Rewriter *rw, Node *node, OpKind kind, Attributes attributes, Value *x)
{
    return same_shape(x, node->outputs[0]) && rewrite_to(rw, node, EMIT(rw, kind, attributes, x));
}

/* Whether the value is coefficient * x^power. */
static bool is_monomial(Rewriter *rw, Value *value, double coefficient, const Value *x, int power)
{
    Product product;
    if (!product_of(rw, value, &product) || !is_about(product.coefficient, coefficient, x->fact.type))
        return false;
    if (product.count == 1 && power > 1 && beside_number(rw, product.factors[0], OP_POW, power) == x)
        return true;
    while (power > 0 && product_remove(&product, x))
        power--;
    return power == 0 && product.count == 0;
}

/* sqrt(2 / pi) * (x + 0.044715 * x^3), or with x taken out of the sum */
static bool is_gelu_polynomial(Rewriter *rw, Value *value, const Value *x)
{
    Product product;
    if (!product_of(rw, value, &product) || !is_about(product.coefficient, GELU_TANH_SCALE, x->fact.type))
        return false;
    bool factored = product_remove(&product, x);
    if (product.count != 1)
        return false;
    if (factored)
        return is_monomial(rw, beside_number(rw, product.factors[0], OP_ADD, 1), GELU_CUBE_SCALE, x, 2);
    return is_monomial(rw, other_operand(sole_producer(product.factors[0], OP_ADD), x), GELU_CUBE_SCALE, x, 3);
}

/* x * 0.5 * (1 + Erf(x / sqrt 2)) => Gelu(x), and the Tanh approximation */
static bool fuse_gelu(Rewriter *rw, Node *node)
{
    Product product;
    if (!has_operator(rw, OP_GELU, TYPE_FLOAT) || !is_fusable(node->outputs[0]) ||
        !product_of(rw, node->outputs[0], &product) || product.count != 2 || product.coefficient != 0.5)
        return false;
    for (int i = 0; i < 2; i++) {
        Value *x = product.factors[i];
        const Node *curve = sole_producer(beside_number(rw, product.factors[!i], OP_ADD, 1), OP_UNKNOWN);
        if (curve && curve->kind == OP_ERF && is_monomial(rw, node_input(curve, 0), M_SQRT1_2, x, 1))
            return fuse_to(rw, node, OP_GELU, NO_ATTRIBUTES, x);
        if (curve && curve->kind == OP_TANH && is_gelu_polynomial(rw, node_input(curve, 0), x))
            return fuse_to(rw, node, OP_GELU, ATTRIBUTES(text_attribute("approximate", "tanh")), x);
    }
    return false;
}

typedef struct Bounds {
    double low, high;
} Bounds;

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

static bool bounds_of(Rewriter *rw, const Node *node, Bounds *bounds)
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

/* Clip(x + 3, 0, 6) gives x. */
static Value *shifted_relu6(Rewriter *rw, const Value *value)
{
    const Node *clip = sole_producer(value, OP_CLIP);
    Bounds bounds;
    return bounds_of(rw, clip, &bounds) && bounds.low == 0 && bounds.high == 6
               ? beside_number(rw, node_input(clip, 0), OP_ADD, 3)
               : NULL;
}

static Value *hard_sigmoid_of_sixth(const Value *value)
{
    const Node *gate = sole_producer(value, OP_HARD_SIGMOID);
    return gate && is_about(attr_float(gate->attributes, "alpha", 0.2F), 1.0 / 6, TYPE_FLOAT) &&
                   attr_float(gate->attributes, "beta", 0.5F) == 0.5F
               ? node_input(gate, 0)
               : NULL;
}

/* x * HardSigmoid(x) and x * Clip(x + 3, 0, 6) / 6 => HardSwish(x) */
static bool fuse_hard_swish(Rewriter *rw, Node *node)
{
    Product product;
    if (!is_fusable(node->outputs[0]) || !product_of(rw, node->outputs[0], &product) || product.count != 2)
        return false;
    for (int i = 0; i < 2; i++) {
        Value *x = product.factors[i];
        if ((product.coefficient == 1 && hard_sigmoid_of_sixth(product.factors[!i]) == x) ||
            (is_about(product.coefficient, 1.0 / 6, x->fact.type) && shifted_relu6(rw, product.factors[!i]) == x))
            return fuse_to(rw, node, OP_HARD_SWISH, NO_ATTRIBUTES, x);
    }
    return false;
}

/* Clip(x + 3, 0, 6) / 6 => HardSigmoid(x), with or without a further factor */
static bool fuse_hard_sigmoid(Rewriter *rw, Node *node)
{
    Product product;
    if (!is_fusable(node->outputs[0]) || !product_of(rw, node->outputs[0], &product) || product.count > 2 ||
        !is_about(product.coefficient, 1.0 / 6, node->outputs[0]->fact.type))
        return false;
    for (int i = 0; i < product.count; i++) {
        Value *gate = EMIT(rw, OP_HARD_SIGMOID, ATTRIBUTES(float_attribute("alpha", 1.0F / 6)),
                           shifted_relu6(rw, product.factors[i]));
        Value *fused = product.count == 1 ? gate : EMIT(rw, OP_MUL, NO_ATTRIBUTES, product.factors[!i], gate);
        if (same_shape(fused, node->outputs[0]))
            return rewrite_to(rw, node, fused);
    }
    return false;
}

/* The x and the one axis of Log(ReduceSum(Exp(x))) or ReduceLogSumExp(x), with the axis kept. */
static Value *log_sum_exp_of(Rewriter *rw, const Value *value, int *axis)
{
    const Node *log = sole_producer(value, OP_LOG);
    const Node *sum =
        log ? sole_producer(node_input(log, 0), OP_REDUCE_SUM) : sole_producer(value, OP_REDUCE_LOG_SUM_EXP);
    const Node *first = sum && log ? sole_producer(node_input(sum, 0), OP_EXP) : sum;
    Ints axes;
    if (!first || !attr_int(sum->attributes, "keepdims", 1) || !reduced_axes(rw, sum, &axes) || axes.count != 1)
        return NULL;
    *axis = (int)axes.at[0];
    return node_input(first, 0);
}

/* Log(Softmax(x)) and x - Log(ReduceSum(Exp(x))) => LogSoftmax(x) */
static bool fuse_log_softmax(Rewriter *rw, Node *node)
{
    Value *x = node_input(node, 0);
    const Node *softmax = sole_producer(x, OP_SOFTMAX);
    if (node->kind == OP_LOG)
        return softmax && fuse_to(rw, node, OP_LOG_SOFTMAX, softmax->attributes, node_input(softmax, 0));
    int axis = 0;
    return is_fusable(x) && log_sum_exp_of(rw, node_input(node, 1), &axis) == x &&
           (rw->opset >= 13 || axis == x->fact.rank - 1) &&
           fuse_to(rw, node, OP_LOG_SOFTMAX, ATTRIBUTES(int_attribute("axis", axis)), x);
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
    if (!bounds_of(rw, inner, &first) || !bounds_of(rw, node, &second))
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

const Rule activation_rules[] = {
    {"fuse-gelu", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL, OP_DIV), fuse_gelu,
     "A spelled-out Gelu, by Erf or by Tanh, becomes Gelu (opset 20)."},
    {"fuse-hard-swish", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL, OP_DIV), fuse_hard_swish,
     "A spelled-out HardSwish becomes HardSwish (opset 14)."},
    {"fuse-hard-sigmoid", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL, OP_DIV), fuse_hard_sigmoid,
     "Clip(x + 3, 0, 6) / 6 => HardSigmoid(x)"},
    {"fuse-log-softmax", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_LOG, OP_SUB), fuse_log_softmax,
     "A spelled-out LogSoftmax becomes LogSoftmax, which stays finite where Softmax underflows to 0."},
    {"merge-clips", LEVEL_EXACT, STAGE_FUSE, ON(OP_CLIP, OP_RELU), merge_clips,
     "A chain of Clip and Relu becomes one."},
    {0},
};
