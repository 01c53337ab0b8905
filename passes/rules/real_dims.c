/* Arithmetic on dimensions that goes through reals, done in integers, where the other rules can follow it.
 * Measure: the Casts from reals to integers. */
#include "passes/match/dim_lists.h"
#include "passes/match/match.h"
#include "passes/rules/clips.h"

#include <math.h>

enum { MAX_STEPS = 256, MAX_DENOMINATOR = 1 << 16 };

/* Above LEVEL_EXACT, no side of an image is taken to be longer. */
#define LONGEST_SIDE 0x1p20

/* A real, as int64 over a number. Unless that is a power of two, the real was rounded, but not past a whole number. */
typedef struct Fraction {
    Value *numerator;
    int64_t denominator;
    double largest; /* magnitude of the numerator */
} Fraction;

typedef struct Conversion {
    Rewriter *rw;
    double limit; /* up to which the real type holds every whole number */
    int steps_left;
} Conversion;

static bool is_exact(Fraction fraction)
{
    return (fraction.denominator & (fraction.denominator - 1)) == 0;
}

/* One open length after the batch could be that of a recording, which may well have 2^24 samples. */
static bool is_image(const Fact *fact)
{
    int open = 0;
    for (int axis = 0; axis < fact->rank; axis++) {
        if (dim_is_constant(fact->dims[axis]) && (double)fact->dims[axis].offset > LONGEST_SIDE)
            return false;
        open += axis > 0 && !dim_is_constant(fact->dims[axis]);
    }
    return fact->rank >= 4 && open >= 2;
}

/* The most that these integers can be in magnitude, if they are made of the sides of images; otherwise infinity. */
static double bound_by_sides(Rewriter *rw, const Value *integers, int *steps_left)
{
    const Node *node = --*steps_left < 0 ? NULL : producer_of(integers, OP_UNKNOWN);
    if (integers->fact.constant || !node || !integers->fact.symbolic)
        return largest_magnitude(rw, integers);
    if (node->kind == OP_SHAPE)
        return is_image(&node_input(node, 0)->fact) ? LONGEST_SIDE : INFINITY;
    double bound = node->input_count ? bound_by_sides(rw, node_input(node, 0), steps_left) : INFINITY;
    if (node->traits & (VIEW | MOVES_DATA) || node->kind == OP_DIV || node->kind == OP_CAST)
        return bound;
    bool adds = node->kind == OP_ADD || node->kind == OP_SUB;
    if (!adds && node->kind != OP_MUL && node->kind != OP_MIN && node->kind != OP_MAX && node->kind != OP_CONCAT)
        return INFINITY;
    for (int i = 1; i < node->input_count; i++) {
        double other = bound_by_sides(rw, node_input(node, i), steps_left);
        bound = adds ? bound + other : node->kind == OP_MUL ? bound * other : fmax(bound, other);
    }
    return isnan(bound) ? INFINITY : bound;
}

static bool is_within(const Value *integers, int64_t low, int64_t high)
{
    Dims elements;
    if (!integers || !symbolic_value_of(integers, &elements))
        return false;
    for (int i = 0; i < elements.count; i++)
        if (!dim_at_most(dim_of(low), elements.at[i]) || !dim_at_most(elements.at[i], dim_of(high)))
            return false;
    return true;
}

static Fraction of_lengths(const Conversion *conversion, Value *lengths)
{
    double largest = 1;
    while (largest <= conversion->limit && !is_within(lengths, (int64_t)-largest, (int64_t)largest))
        largest *= 2;
    if (conversion->rw->level > LEVEL_EXACT)
        largest = fmin(largest, bound_by_sides(conversion->rw, lengths, &(int){MAX_STEPS}));
    return (Fraction){emit_cast(conversion->rw, lengths, TYPE_INT64), 1, largest};
}

static Fraction of_number(Rewriter *rw, const Value *constant)
{
    double number;
    if (constant->fact.constant->count != 1 || !known_fill(rw, constant, &number) || !(fabs(number) <= INT32_MAX))
        return (Fraction){0};
    int64_t denominator = 1;
    for (; number != floor(number) && denominator <= MAX_DENOMINATOR; denominator *= 2)
        number *= 2;
    const Tensor *whole =
        tensor_of_ints(rw->arena, TYPE_INT64, tensor_dims(constant->fact.constant), &(int64_t){(int64_t)number});
    return (Fraction){emit_constant(rw, whole), denominator, fabs(number)};
}

static Value *with_number(Rewriter *rw, OpKind kind, Value *integers, int64_t number)
{
    return number == (kind != OP_ADD)
               ? integers
               : EMIT(rw, kind, NO_ATTRIBUTES, integers, emit_scalar(rw, TYPE_INT64, (double)number));
}

/* Div truncates, which is Floor only from 0 up. */
static Fraction rounded(Rewriter *rw, Fraction x, OpKind kind)
{
    if (x.denominator == 1 || (kind != OP_CAST && !is_within(x.numerator, 0, INT64_MAX)))
        return x.denominator == 1 ? x : (Fraction){0};
    Value *raised = with_number(rw, OP_ADD, x.numerator, kind == OP_CEIL ? x.denominator - 1 : 0);
    return (Fraction){with_number(rw, OP_DIV, raised, x.denominator), 1, ceil(x.largest / (double)x.denominator)};
}

static Fraction combined(Rewriter *rw, OpKind kind, Fraction a, Fraction b)
{
    double divisor;
    if (!a.numerator || !b.numerator || !is_exact(a) || !is_exact(b))
        return (Fraction){0};
    if (kind == OP_MUL)
        return (Fraction){EMIT(rw, OP_MUL, NO_ATTRIBUTES, a.numerator, b.numerator), a.denominator * b.denominator,
                          a.largest * b.largest};
    if (kind == OP_DIV)
        return known_fill(rw, b.numerator, &divisor) && divisor > 0 && b.numerator->fact.rank <= a.numerator->fact.rank
                   ? (Fraction){with_number(rw, OP_MUL, a.numerator, b.denominator), a.denominator * (int64_t)divisor,
                                a.largest * (double)b.denominator}
                   : (Fraction){0};
    int64_t common = max_int(a.denominator, b.denominator), left = common / a.denominator,
            right = common / b.denominator;
    Value *x = with_number(rw, OP_MUL, a.numerator, left), *y = with_number(rw, OP_MUL, b.numerator, right);
    return (Fraction){if_runnable(rw, EMIT(rw, kind, NO_ATTRIBUTES, x, y)), common,
                      a.largest * (double)left + b.largest * (double)right};
}

static Fraction fraction_of(Conversion *conversion, const Value *real);

/* A bound that is never reached takes no node. */
static Fraction clipped(Conversion *conversion, const Node *node)
{
    Rewriter *rw = conversion->rw;
    Fraction x = fraction_of(conversion, node_input(node, 0));
    Bounds bounds;
    if (!clip_bounds(rw, node, &bounds))
        return (Fraction){0};
    const double ends[] = {bounds.low, bounds.high};
    for (int i = 0; i < 2 && x.numerator; i++) {
        double end = ends[i] * (double)x.denominator;
        if (i ? end >= x.largest : end <= -x.largest)
            continue;
        if (end != floor(end) || fabs(end) > conversion->limit)
            return (Fraction){0};
        x.largest = fmax(x.largest, fabs(end));
        if (!is_within(x.numerator, i ? INT64_MIN : (int64_t)end, i ? (int64_t)end : INT64_MAX))
            x.numerator = if_runnable(
                rw, EMIT(rw, i ? OP_MIN : OP_MAX, NO_ATTRIBUTES, x.numerator, emit_scalar(rw, TYPE_INT64, end)));
    }
    return x;
}

static Fraction moved(Conversion *conversion, const Node *node)
{
    Value **inputs = inputs_of(conversion->rw, node);
    Fraction all = fraction_of(conversion, inputs[0]);
    inputs[0] = all.numerator;
    for (int i = 1; i < node->input_count && node->kind == OP_CONCAT; i++) {
        Fraction part = fraction_of(conversion, inputs[i]);
        inputs[i] = part.denominator == all.denominator ? part.numerator : NULL;
        all.largest = fmax(all.largest, part.largest);
    }
    all.numerator = emit(conversion->rw, node->kind, node->attributes, node->input_count, inputs);
    return all;
}

static Fraction result_of(Conversion *conversion, const Node *node)
{
    Value *first = node_input(node, 0);
    switch (node->kind) {
    case OP_CAST:
        return is_integer(first->fact.type) ? of_lengths(conversion, first) : (Fraction){0};
    case OP_FLOOR:
    case OP_CEIL:
        return rounded(conversion->rw, fraction_of(conversion, first), node->kind);
    case OP_CLIP:
    case OP_RELU:
        return clipped(conversion, node);
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
    case OP_DIV:
    case OP_MIN:
    case OP_MAX: {
        Fraction a = node->input_count == 2 ? fraction_of(conversion, first) : (Fraction){0};
        return a.numerator ? combined(conversion->rw, node->kind, a, fraction_of(conversion, node_input(node, 1))) : a;
    }
    default:
        return is_view(node) || node->kind == OP_CONCAT || node->kind == OP_GATHER ? moved(conversion, node)
                                                                                   : (Fraction){0};
    }
}

/* Its numerator is NULL unless each step is proved to be exact. */
static Fraction fraction_of(Conversion *conversion, const Value *real)
{
    const Node *node = --conversion->steps_left < 0 ? NULL : producer_of(real, OP_UNKNOWN);
    Fraction fraction = real->fact.constant ? of_number(conversion->rw, real)
                        : node              ? result_of(conversion, node)
                                            : (Fraction){0};
    return fraction.numerator && fraction.largest < conversion->limit && fraction.denominator <= MAX_DENOMINATOR
               ? fraction
               : (Fraction){0};
}

/* Cast(Ceil(Cast(h, float) / 2), int64) => (h + 1) / 2 */
static bool compute_in_integers(Rewriter *rw, Node *node)
{
    const Fact *real = &node_input(node, 0)->fact;
    ElementType type = node->outputs[0]->fact.type;
    if ((real->type != TYPE_FLOAT && real->type != TYPE_DOUBLE) || (type != TYPE_INT64 && type != TYPE_INT32) ||
        rw->opset < 8 || real->constant || !dim_at_most(fact_count(real), dim_of(MAX_SYMBOLIC_ELEMENTS)))
        return false;
    Conversion conversion = {rw, real->type == TYPE_FLOAT ? 0x1p24 : 0x1p53, MAX_STEPS};
    Fraction whole = rounded(rw, fraction_of(&conversion, node_input(node, 0)), OP_CAST);
    return whole.numerator && rewrite_to(rw, node, emit_cast(rw, whole.numerator, type));
}

const Rule real_dim_rules[] = {
    {"compute-in-integers", LEVEL_EXACT, STAGE_CLEAN, ON(OP_CAST), compute_in_integers,
     "Arithmetic on dimensions that goes through reals and back is done in integers, where each step is exact."},
    {0},
};
