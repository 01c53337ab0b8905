/* Conversions that change nothing. Measure: the number of conversions, then the length of chains. */
#include "passes/match/match.h"
#include "src/tensor/compare.h"

#include <math.h>

enum { MAX_DETOUR = 8, MAX_NARROWED_ELEMENTS = 1 << 12 };

static bool holds_every_value(ElementType wide, ElementType narrow)
{
    const ElementInfo *from = element_info(narrow);
    const ElementInfo *to = element_info(wide);
    if (narrow == TYPE_BOOL)
        return is_integer(wide) ? to->bits >= 8 : is_real(wide) && to->bits >= 16;
    if (is_integer(narrow) && is_integer(wide))
        return integer_min(wide) <= integer_min(narrow) && integer_max(wide) >= integer_max(narrow);
    if (!is_real(wide) || to->bits < 16)
        return false;
    return is_integer(narrow) ? from->bits <= to->mantissa_bits
                              : is_real(narrow) && from->bits >= 16 && from->mantissa_bits <= to->mantissa_bits &&
                                    from->bias <= to->bias;
}

/* Cast(Cast(x, wider), t) => Cast(x, t) */
static bool merge_casts(Rewriter *rw, Node *node)
{
    (void)rw;
    const Node *inner = producer_of(node_input(node, 0), OP_CAST);
    if (!inner)
        return false;
    ElementType first = node_input(inner, 0)->fact.type;
    ElementType middle = inner->outputs[0]->fact.type;
    ElementType last = node->outputs[0]->fact.type;
    /* An integer that is too large wraps, but as a real it would not. */
    bool same_route = is_real(middle) == is_real(first) || !is_integer(last) || last == first || first == TYPE_BOOL;
    return holds_every_value(middle, first) && same_route && last != TYPE_STRING && element_info(last)->bits >= 8 &&
           rewrite_input(node, 0, node_input(inner, 0));
}

/* NonZero(Cast(x, bool)) => NonZero(x) */
static bool skip_truth_cast(Rewriter *rw, Node *node)
{
    const Node *cast = sole_producer(node_input(node, 0), OP_CAST);
    ElementType type = cast && cast->outputs[0]->fact.type == TYPE_BOOL ? node_input(cast, 0)->fact.type : TYPE_UNKNOWN;
    return cast && (is_real(type) || is_integer(type)) && runtimes_have(rw->target, OP_NON_ZERO, type) &&
           rewrite_input(node, 0, node_input(cast, 0));
}

/* It only picks among its inputs, so rounding them first gives the same. Where's condition is input 0. */
static bool only_selects(const Node *node)
{
    return node->output_count == 1 &&
           (node->traits & (VIEW | MOVES_DATA | MOVES_ALL_DATA) || node->kind == OP_MIN || node->kind == OP_MAX ||
            node->kind == OP_RELU || node->kind == OP_NEG || node->kind == OP_ABS || node->kind == OP_WHERE);
}

/* Double has over twice the digits of float, so one such step rounds to the same float either way. */
static bool is_basic_arithmetic(const Node *node)
{
    return node->kind == OP_ADD || node->kind == OP_SUB || node->kind == OP_MUL || node->kind == OP_DIV;
}

static Value *constant_as_float(Rewriter *rw, Value *constant, bool may_round)
{
    if (!can_remake(rw, constant) || constant->fact.constant->count > MAX_NARROWED_ELEMENTS)
        return NULL;
    const Tensor *tensor = tensor_load(rw->arena, constant->fact.constant);
    for (int64_t i = 0; i < tensor->count && !may_round; i++)
        if (round_to(TYPE_FLOAT, tensor_real(tensor, i)) != tensor_real(tensor, i))
            return NULL;
    return emit_cast(rw, constant, TYPE_FLOAT);
}

/* A double as a float, made without any double: the nearest if `may_round`, or else the very same number. */
static Value *as_float(Rewriter *rw, Value *value, bool may_round, int *steps)
{
    if (value->fact.constant)
        return constant_as_float(rw, value, may_round);
    const Node *node = producer_of(value, OP_UNKNOWN);
    if (node && node->kind == OP_CAST)
        return node_input(node, 0)->fact.type == TYPE_FLOAT ? node_input(node, 0) : NULL;
    if (!node || !sole_reader(value) || --*steps < 0 || node->input_count > MAX_SIBLINGS ||
        !(only_selects(node) || (may_round && is_basic_arithmetic(node))))
        return NULL;
    Value **inputs = inputs_of(rw, node);
    for (int i = 0; i < node->input_count; i++)
        if (inputs[i] != OMITTED && inputs[i]->fact.type == TYPE_DOUBLE)
            inputs[i] = as_float(rw, inputs[i], may_round && only_selects(node), steps);
    Value *narrow = if_runnable(rw, emit(rw, node->kind, node->attributes, node->input_count, inputs));
    return narrow && narrow->fact.type == TYPE_FLOAT ? narrow : NULL;
}

/* Cast(Cast(x, double) * 2, float) => x * 2 */
static bool compute_in_float(Rewriter *rw, Node *node)
{
    Value *wide = node_input(node, 0);
    int steps = MAX_DETOUR;
    return wide->fact.type == TYPE_DOUBLE && node->outputs[0]->fact.type == TYPE_FLOAT && !wide->fact.constant &&
           rewrite_to(rw, node, as_float(rw, wide, true, &steps));
}

/* The float that every other float compares with as it does with the number, which is on this side. */
static Value *threshold_as_float(Rewriter *rw, const Node *comparison, int side)
{
    const Value *threshold = node_input(comparison, side);
    double number;
    if (comparison->kind == OP_EQUAL || !dim_is(fact_count(&threshold->fact), 1) || !threshold->fact.constant ||
        !known_fill(rw, threshold, &number))
        return NULL;
    /* x > c and x <= c want the float below c; x < c and x >= c the one above. */
    bool down = (comparison->kind == OP_GREATER || comparison->kind == OP_LESS_OR_EQUAL) == (side == 1);
    float nearest = (float)round_to(TYPE_FLOAT, number);
    double bound =
        (down ? nearest > number : nearest < number) ? nextafterf(nearest, down ? -INFINITY : INFINITY) : nearest;
    return emit_constant(rw, tensor_of_reals(rw->arena, TYPE_FLOAT, tensor_dims(threshold->fact.constant), &bound));
}

/* Cast(x, double) > 0.1 => x > the float below 0.1 */
static bool compare_in_float(Rewriter *rw, Node *node)
{
    if (node_input(node, 0)->fact.type != TYPE_DOUBLE || node->state == NODE_KNOWN)
        return false;
    Value *operands[2];
    int steps = MAX_DETOUR;
    for (int side = 0; side < 2; side++)
        if (!(operands[side] = threshold_as_float(rw, node, side)))
            operands[side] = as_float(rw, node_input(node, side), false, &steps);
    return rewrite_to(rw, node, if_runnable(rw, emit(rw, node->kind, node->attributes, 2, operands)));
}

static bool same_argument(const Node *a, const Node *b, int index)
{
    const Value *first = node_input(a, index), *second = node_input(b, index);
    return first == second || (first && second && first->fact.constant && second->fact.constant &&
                               tensor_equal(first->fact.constant, second->fact.constant));
}

/* QuantizeLinear(DequantizeLinear(q)) => q, with one scale and zero point for both */
static bool remove_requantization(Rewriter *rw, Node *node)
{
    enum { SCALE = 1, ZERO_POINT = 2, MOST_BITS = 16 };
    const Node *inner = producer_of(node_input(node, 0), OP_DEQUANTIZE_LINEAR);
    Value *quantized = inner ? node_input(inner, 0) : NULL;
    const Value *scale = node_input(node, SCALE);
    double step;
    if (!quantized || quantized->fact.constant || quantized->fact.type != node->outputs[0]->fact.type ||
        !is_integer(quantized->fact.type) || element_info(quantized->fact.type)->bits > MOST_BITS ||
        inner->outputs[0]->fact.type != TYPE_FLOAT || scale->fact.type != TYPE_FLOAT ||
        attr_int(node->attributes, "precision", 0))
        return false;
    return dim_is(fact_count(&scale->fact), 1) && known_fill(rw, scale, &step) && step > 0x1p-100 && step < 0x1p100 &&
           same_argument(inner, node, SCALE) && same_argument(inner, node, ZERO_POINT) &&
           rewrite_to(rw, node, quantized);
}

const Rule cast_rules[] = {
    {"merge-casts", LEVEL_EXACT, STAGE_CLEAN, ON(OP_CAST), merge_casts,
     "A Cast skips an earlier one that loses nothing."},
    {"skip-truth-cast", LEVEL_EXACT, STAGE_FUSE, ON(OP_NON_ZERO), skip_truth_cast,
     "NonZero(Cast(x, bool)) => NonZero(x)"},
    {"compute-in-float", LEVEL_EXACT, STAGE_FUSE, ON(OP_CAST), compute_in_float,
     "A trip from float through double and back goes, where it changes no bit."},
    {"compare-in-float", LEVEL_EXACT, STAGE_FUSE,
     ON(OP_EQUAL, OP_LESS, OP_GREATER, OP_LESS_OR_EQUAL, OP_GREATER_OR_EQUAL), compare_in_float,
     "Floats need no Cast to double to be compared."},
    {"remove-requantization", LEVEL_EXACT, STAGE_CLEAN, ON(OP_QUANTIZE_LINEAR), remove_requantization,
     "QuantizeLinear(DequantizeLinear(q)) => q, for one scale and zero point."},
    {0},
};
