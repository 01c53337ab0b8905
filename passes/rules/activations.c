/* Activations that are spelled out, as the standard operator. Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/rules/clips.h"
#include "src/target/kernels.h"

#include <math.h>

#define GELU_TANH_SCALE 0.7978845608028654 /* sqrt(2 / pi) */
#define GELU_CUBE_SCALE 0.044715

enum { MAX_FACTORS = 4 };

/* coefficient * factors[0] * ..., from a tree of Mul, and of Div by a number, that nothing else reads. */
typedef struct Product {
    double coefficient;
    Value *factors[MAX_FACTORS];
    int count;
} Product;

static bool is_number(Rewriter *rw, const Value *value, double *number)
{
    return value->fact.constant && value->fact.constant->count == 1 && known_fill(rw, value, number);
}

static bool multiply_by(Rewriter *rw, Product *product, Value *value, const Node *step, int depth)
{
    double number;
    if (is_number(rw, value, &number)) {
        product->coefficient *= number;
        return true;
    }
    bool opens = step && step->traits & ELEMENTWISE && depth < MAX_FACTORS;
    bool divides = opens && step->kind == OP_DIV && is_number(rw, node_input(step, 1), &number);
    if (!divides && !(opens && step->kind == OP_MUL)) {
        if (product->count == MAX_FACTORS)
            return false;
        product->factors[product->count++] = value;
        return true;
    }
    product->coefficient /= divides ? number : 1;
    for (int i = 0; i < (divides ? 1 : 2); i++)
        if (!multiply_by(rw, product, node_input(step, i), sole_producer(node_input(step, i), OP_UNKNOWN), depth + 1))
            return false;
    return true;
}

static bool product_of(Rewriter *rw, Value *value, Product *product)
{
    *product = (Product){.coefficient = 1};
    return value && is_real(value->fact.type) && multiply_by(rw, product, value, producer_of(value, OP_UNKNOWN), 0);
}

/* Takes one such factor out, if it is there. */
static bool product_remove(Product *product, const Value *factor)
{
    for (int i = 0; i < product->count; i++) {
        if (product->factors[i] == factor) {
            product->factors[i] = product->factors[--product->count];
            return true;
        }
    }
    return false;
}

/* Equal, as far as exporters write the digits of a constant of this type. */
static bool is_about(double number, double wanted, ElementType type)
{
    return fabs(number - wanted) <= fabs(wanted) * (type == TYPE_FLOAT16 ? 1e-3 : 2e-5);
}

/* In double, a rounded constant of the pattern would show. */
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

/* Clip(x + 3, 0, 6) gives x. */
static Value *shifted_relu6(Rewriter *rw, const Value *value)
{
    const Node *clip = sole_producer(value, OP_CLIP);
    Bounds bounds;
    return clip_bounds(rw, clip, &bounds) && bounds.low == 0 && bounds.high == 6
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

/* The x of x * gate(f(x)), and that f(x). */
static Value *gated(const Node *product, OpKind gate, int side, Value **argument)
{
    const Node *curve = sole_producer(node_input(product, !side), gate);
    *argument = curve ? node_input(curve, 0) : NULL;
    return curve && is_fusable(product->outputs[0]) ? node_input(product, side) : NULL;
}

/* x * Sigmoid(x * alpha) => Swish(x) */
static bool fuse_swish(Rewriter *rw, Node *node)
{
    for (int side = 0; side < 2 && wants_operator(rw, OP_SWISH, node->outputs[0]->fact.type); side++) {
        double alpha = 1;
        Value *argument, *x = gated(node, OP_SIGMOID, side, &argument);
        if (!x || (argument != x && beside_scale(rw, argument, &alpha) != x))
            continue;
        Value *swish =
            EMIT(rw, OP_SWISH, alpha == 1 ? NO_ATTRIBUTES : ATTRIBUTES(float_attribute("alpha", (float)alpha)), x);
        return swish &&
               (has_ort_kernel(swish->producer, rw->target->opset) || !has_quirk(rw->target, QUIRK_MISSING_KERNELS)) &&
               rewrite_to(rw, node, swish);
    }
    return false;
}

/* x * Tanh(Softplus(x)) => Mish(x) */
static bool fuse_mish(Rewriter *rw, Node *node)
{
    for (int side = 0; side < 2 && wants_operator(rw, OP_MISH, node->outputs[0]->fact.type); side++) {
        Value *argument, *x = gated(node, OP_TANH, side, &argument);
        const Node *softplus = sole_producer(argument, OP_SOFTPLUS);
        if (x && softplus && node_input(softplus, 0) == x)
            return fuse_to(rw, node, OP_MISH, NO_ATTRIBUTES, x);
    }
    return false;
}

/* Relu(x) + Relu(-x) * c => PRelu(x, -c), and likewise for Sub */
static bool fuse_prelu(Rewriter *rw, Node *node)
{
    for (int side = 1; side >= (node->kind == OP_SUB) && node->traits & ELEMENTWISE; side--) {
        Value *slope = NULL;
        const Node *above = sole_producer(node_input(node, !side), OP_RELU);
        const Node *below =
            sole_producer(beside_constant(sole_producer(node_input(node, side), OP_MUL), &slope), OP_RELU);
        const Node *negation = below ? sole_producer(node_input(below, 0), OP_NEG) : NULL;
        Value *x = above ? node_input(above, 0) : NULL;
        if (!x || !negation || node_input(negation, 0) != x || !is_fusable(x) || !can_remake(rw, slope) ||
            !broadcasts_to(&slope->fact, &x->fact) || !isfinite(largest_magnitude(rw, slope)))
            continue;
        slope = node->kind == OP_ADD ? EMIT(rw, OP_NEG, NO_ATTRIBUTES, slope) : slope;
        return rewrite_to(rw, node, EMIT(rw, OP_PRELU, NO_ATTRIBUTES, x, slope));
    }
    return false;
}

/* The x and the one axis of this reduction, with the axis kept. */
static Value *reduced_along(Rewriter *rw, const Node *reduction, int *axis)
{
    Ints axes;
    if (!reduction || !attr_int(reduction->attributes, "keepdims", 1) || !reduced_axes(rw, reduction, &axes) ||
        axes.count != 1)
        return NULL;
    *axis = (int)axes.at[0];
    return node_input(reduction, 0);
}

/* The x and the one axis of Log(ReduceSum(Exp(x))) or ReduceLogSumExp(x), with the axis kept. */
static Value *log_sum_exp_of(Rewriter *rw, const Value *value, int *axis)
{
    const Node *log = sole_producer(value, OP_LOG);
    const Node *sum =
        log ? sole_producer(node_input(log, 0), OP_REDUCE_SUM) : sole_producer(value, OP_REDUCE_LOG_SUM_EXP);
    const Node *first = sum && log ? sole_producer(node_input(sum, 0), OP_EXP) : sum;
    return first && reduced_along(rw, sum, axis) ? node_input(first, 0) : NULL;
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

/* e / ReduceSum(e), for e = Exp(x - ReduceMax(x)) => Softmax(x) */
static bool fuse_softmax(Rewriter *rw, Node *node)
{
    Value *powers = node_input(node, 0);
    const Node *exp = powers->use_count == 2 ? producer_of(powers, OP_EXP) : NULL;
    const Node *shift = exp ? producer_of(node_input(exp, 0), OP_SUB) : NULL;
    int axis = 0, top_axis = 0;
    if (!shift || !is_fusable(powers) ||
        reduced_along(rw, sole_producer(node_input(node, 1), OP_REDUCE_SUM), &axis) != powers)
        return false;
    Value *x = node_input(shift, 0);
    return x && reduced_along(rw, producer_of(node_input(shift, 1), OP_REDUCE_MAX), &top_axis) == x &&
           top_axis == axis && (rw->opset >= 13 || axis == x->fact.rank - 1) &&
           fuse_to(rw, node, OP_SOFTMAX, ATTRIBUTES(int_attribute("axis", axis)), x);
}

const Rule activation_rules[] = {
    {"fuse-gelu", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL, OP_DIV), fuse_gelu,
     "A spelled-out Gelu, by Erf or by Tanh, becomes Gelu (opset 20)."},
    {"fuse-hard-swish", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL, OP_DIV), fuse_hard_swish,
     "A spelled-out HardSwish becomes HardSwish (opset 14)."},
    /* In the first stage: in the next, fuse-bias would move the 3 of x + 3 into the layer above. */
    {"fuse-hard-sigmoid", LEVEL_DEFAULT, STAGE_CLEAN, ON(OP_MUL, OP_DIV), fuse_hard_sigmoid,
     "Clip(x + 3, 0, 6) / 6 => HardSigmoid(x)"},
    {"fuse-swish", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL), fuse_swish,
     "x * Sigmoid(x) => Swish(x) (`--target-opset` 24; ONNX Runtime has none at later ones)"},
    {"fuse-mish", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL), fuse_mish,
     "x * Tanh(Softplus(x)) => Mish(x) (`--target-opset` 18)"},
    {"fuse-prelu", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ADD, OP_SUB), fuse_prelu,
     "Relu(x) - Relu(-x) * slope => PRelu(x, slope)"},
    {"fuse-softmax", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_DIV), fuse_softmax, "A spelled-out Softmax becomes Softmax."},
    {"fuse-log-softmax", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_LOG, OP_SUB), fuse_log_softmax,
     "A spelled-out LogSoftmax becomes LogSoftmax, which stays finite where Softmax underflows to 0."},
    {0},
};
