#include "passes/match/magnitude.h"

#include "passes/match/match.h"

#include <math.h>

enum { MAX_VISITS = 64 };

static Magnitude of_constant(Rewriter *rw, const Value *value)
{
    Magnitude magnitude = {largest_magnitude(rw, value)};
    if (isfinite(magnitude.finite))
        return magnitude;
    const Tensor *tensor = tensor_load(rw->arena, value->fact.constant);
    magnitude = (Magnitude){0, true};
    for (int64_t i = 0; i < tensor->count; i++) {
        double element = fabs(tensor_real(tensor, i));
        magnitude.finite = isfinite(element) && element > magnitude.finite ? element : magnitude.finite;
    }
    return magnitude;
}

static Magnitude within_type(ElementType type, double finite, bool infinite)
{
    double largest = real_max(type);
    return (Magnitude){fmin(finite, largest), infinite || finite > largest};
}

static bool only_picks(const Node *node)
{
    return node->traits & MOVES_DATA || is_view(node) || node->kind == OP_CONCAT || node->kind == OP_WHERE ||
           node->kind == OP_MIN || node->kind == OP_MAX || node->kind == OP_NEG || node->kind == OP_TRILU;
}

static Magnitude measure(Rewriter *rw, const Value *value, int *visits)
{
    ElementType type = value->fact.type;
    double fill;
    if (!is_real(type))
        return type == TYPE_BOOL ? (Magnitude){1} : (Magnitude){0x1p64, !is_integer(type)};
    if (known_fill(rw, value, &fill))
        return isfinite(fill) ? (Magnitude){fabs(fill)} : (Magnitude){0, true};
    if (value->fact.constant)
        return of_constant(rw, value);
    const Node *node = ++*visits <= MAX_VISITS ? producer_of(value, OP_UNKNOWN) : NULL;
    Magnitude a = {0}, b;
    if (node && only_picks(node)) {
        for (int i = 0; i < node->input_count; i++) {
            b = node_input(node, i) && node_input(node, i)->fact.type == type ? measure(rw, node_input(node, i), visits)
                                                                              : a;
            a = (Magnitude){fmax(a.finite, b.finite), a.infinite || b.infinite};
        }
        return a;
    }
    switch (node ? node->kind : OP_UNKNOWN) {
    case OP_CAST:
        a = measure(rw, node_input(node, 0), visits);
        return within_type(type, a.finite, a.infinite);
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        a = measure(rw, node_input(node, 0), visits);
        b = measure(rw, node_input(node, 1), visits);
        return within_type(type, node->kind == OP_MUL ? a.finite * b.finite : a.finite + b.finite,
                           a.infinite || b.infinite);
    default:
        return within_type(type, INFINITY, true);
    }
}

Magnitude magnitude_of(Rewriter *rw, const Value *value)
{
    int visits = 0;
    return measure(rw, value, &visits);
}
