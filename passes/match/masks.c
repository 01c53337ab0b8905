#include "passes/match/masks.h"

#include "passes/match/magnitude.h"
#include "passes/match/match.h"

#include <math.h>

enum { MAX_DEPTH = 8 };

/* Past this, a float16 sum keeps nothing of a score's fraction. */
#define COARSE_HALF 1024
/* Takes every float one step towards 0, and leaves the infinities. */
#define JUST_BELOW_ONE (1 - 0x1p-24)

/* Matrices that hold one number up to their diagonal, and another after it. */
typedef struct Triangle {
    double lower, upper;
} Triangle;

static bool stored_triangle(Rewriter *rw, const Tensor *stored, Triangle *triangle)
{
    int64_t rows = stored->dims[stored->rank - 2], columns = stored->dims[stored->rank - 1];
    if (stored->count == 0 || columns < 2)
        return false;
    const Tensor *tensor = tensor_load(rw->arena, stored);
    *triangle = (Triangle){tensor_real(tensor, 0), tensor_real(tensor, 1)};
    for (int64_t i = 0; i < tensor->count; i++)
        if (tensor_real(tensor, i) != (i % columns <= i / columns % rows ? triangle->lower : triangle->upper))
            return false;
    return true;
}

static bool cut_triangle(Rewriter *rw, const Node *trilu, Triangle *triangle)
{
    bool upper = attr_int(trilu->attributes, "upper", 1);
    double fill, diagonal = 0;
    if (!known_fill(rw, node_input(trilu, 0), &fill) ||
        (node_input(trilu, 1) && !known_fill(rw, node_input(trilu, 1), &diagonal)))
        return false;
    *triangle = upper ? (Triangle){0, fill} : (Triangle){fill, 0};
    return diagonal == upper;
}

static bool triangle_of(Rewriter *rw, const Value *value, Dims matrix, int depth, Triangle *t)
{
    const Fact *fact = &value->fact;
    if (fact->rank < 2 || !dims_same(dims_between(fact, fact->rank - 2, fact->rank), matrix) ||
        !(is_real(fact->type) || is_integer(fact->type) || fact->type == TYPE_BOOL))
        return false;
    if (fact->constant)
        return stored_triangle(rw, fact->constant, t);
    const Node *node = depth < MAX_DEPTH ? producer_of(value, OP_UNKNOWN) : NULL;
    if (node && node->kind == OP_TRILU)
        return cut_triangle(rw, node, t);
    if (!node || !node_input(node, 0) || !triangle_of(rw, node_input(node, 0), matrix, depth + 1, t))
        return false;
    double yes = 0, no = 1;
    switch (node->kind) {
    case OP_EQUAL:
        if (!is_filled_with(rw, node_input(node, 1), 0))
            return false;
        break;
    case OP_NOT:
        break;
    case OP_CAST:
        yes = 1, no = 0;
        if (fact->type != TYPE_BOOL)
            return false;
        break;
    case OP_WHERE:
        if (!known_fill(rw, node_input(node, 1), &yes) || !known_fill(rw, node_input(node, 2), &no))
            return false;
        break;
    default:
        return is_view(node) || node->kind == OP_EXPAND;
    }
    *t = (Triangle){t->lower != 0 ? yes : no, t->upper != 0 ? yes : no};
    return true;
}

bool is_causal_mask(Rewriter *rw, const Value *mask, Dim queries, Dim keys)
{
    Triangle triangle;
    return triangle_of(rw, mask, DIMS(queries, keys), 0, &triangle) && triangle.lower == 0 &&
           triangle.upper <= HIDING_MASK;
}

static Value *emit_row_maximum(Rewriter *rw, Value *mask)
{
    return EMIT(rw, OP_REDUCE_MAX, NO_ATTRIBUTES, mask, emit_ints(rw, INTS(-1)));
}

/* Attention gives zeros for a row of -inf, and ONNX Runtime's for a row of the lowest float too. Softmax gives NaN for
 * the first, and equal weights for the second. */
static Value *emit_float_mask(Rewriter *rw, Value *mask, Magnitude magnitude, bool guarded)
{
    if (magnitude.finite > real_max(TYPE_FLOAT) * JUST_BELOW_ONE)
        mask = EMIT(rw, OP_MUL, NO_ATTRIBUTES, mask, emit_scalar(rw, TYPE_FLOAT, JUST_BELOW_ONE));
    if (guarded || !magnitude.infinite)
        return mask;
    Value *top = emit_row_maximum(rw, mask);
    Value *nan_if_hidden = EMIT(rw, OP_SUB, NO_ATTRIBUTES, top, top);
    return EMIT(rw, OP_ADD, NO_ATTRIBUTES, mask, nan_if_hidden);
}

/* ONNX Runtime computes a chain of float16 nodes in float, so a row of -65504 keeps its scores, which its Attention
 * would round away. Softmax does not change when the row is raised to 0, and a row of -inf then becomes NaN. */
static Value *emit_half_mask(Rewriter *rw, Value *mask, Magnitude magnitude, bool guarded)
{
    if (magnitude.finite < COARSE_HALF && (guarded || !magnitude.infinite))
        return mask;
    Value *top = emit_row_maximum(rw, mask);
    if (guarded && magnitude.infinite)
        top = EMIT(rw, OP_MAX, NO_ATTRIBUTES, top, emit_scalar(rw, TYPE_FLOAT16, -real_max(TYPE_FLOAT16)));
    return EMIT(rw, OP_SUB, NO_ATTRIBUTES, mask, top);
}

Value *emit_faithful_mask(Rewriter *rw, Value *mask, bool guarded)
{
    Magnitude magnitude = magnitude_of(rw, mask);
    return (mask->fact.type == TYPE_FLOAT ? emit_float_mask : emit_half_mask)(rw, mask, magnitude, guarded);
}
