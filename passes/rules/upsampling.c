/* An image that is enlarged by views and repeats, as a Resize. Measure: the number of Tiles and Expands. */
#include "passes/match/match.h"

enum { IMAGE_RANK = 4, REPEATS = 2, MAX_DIGITS = IMAGE_RANK + REPEATS, REPEAT = IMAGE_RANK, MAX_MOVES = 8 };

/* An element's position, as a number with one digit for each axis of the image and each repeat. Those of length 1 are
 * left out. Views change nothing of it. */
typedef struct Digits {
    struct {
        int label; /* an axis of the image, or REPEAT */
        Dim length;
    } at[MAX_DIGITS];
    int count;
} Digits;

static bool append(Digits *digits, int label, Dim length)
{
    if (dim_is(length, 1) || digits->count == MAX_DIGITS)
        return dim_is(length, 1);
    digits->at[digits->count].label = label;
    digits->at[digits->count++].length = length;
    return true;
}

/* The digits that make up one axis. False unless each axis up to it is made of whole ones. */
static bool append_axis(Digits *to, const Digits *from, const Fact *shape, int axis)
{
    for (int i = 0, next = 0; i <= axis; i++) {
        for (Dim length = dim_of(1); !dim_same(length, shape->dims[i]); next++) {
            if (next == from->count || (i == axis && !append(to, from->at[next].label, from->at[next].length)))
                return false;
            length = dim_mul(length, from->at[next].length);
        }
    }
    return true;
}

/* Through a Transpose, or a Tile or Expand of axes of length 1. */
static bool follow_move(Rewriter *rw, const Node *move, Digits *digits)
{
    const Fact *from = &node_input(move, 0)->fact, *to = &move->outputs[0]->fact;
    Ints order = ints_range(rw->arena, 0, from->rank);
    Digits moved = {0};
    bool transposes = transpose_order(rw, move, &order), fits = from->rank == to->rank && fact_has_rank(from);
    for (int axis = 0; fits && axis < to->rank; axis++)
        fits = transposes || dim_same(from->dims[axis], to->dims[axis])
                   ? append_axis(&moved, digits, from, (int)order.at[axis])
                   : dim_is(from->dims[axis], 1) && append(&moved, REPEAT, to->dims[axis]);
    *digits = moved;
    return fits;
}

static bool are_same(const Digits *a, const Digits *b)
{
    for (int i = 0; i < a->count && a->count == b->count; i++)
        if (a->at[i].label != b->at[i].label || !dim_same(a->at[i].length, b->at[i].length))
            return false;
    return a->count == b->count;
}

/* With any factor but a power of two, the reciprocal that runtimes multiply by is not exact. */
static bool find_scales(const Digits *digits, double *scales)
{
    int count = 0;
    for (int i = 0; i < digits->count; i++) {
        Dim times = digits->at[i].length;
        if (digits->at[i].label != REPEAT)
            continue;
        if (count == REPEATS || !dim_is_constant(times) || times.offset < 2 || times.offset & (times.offset - 1))
            return false;
        scales[IMAGE_RANK - REPEATS + count++] = (double)times.offset;
    }
    return count == REPEATS;
}

/* `before` brings the image's channels first, and `after` brings those of the result where they were. */
static Value *emit_resize(Rewriter *rw, Value *image, const Digits *digits, Ints before, Ints after)
{
    double scales[] = {1, 1, 1, 1};
    Digits expected = {0};
    if (!find_scales(digits, scales))
        return NULL;
    for (int i = 0; i < IMAGE_RANK; i++) {
        int axis = (int)before.at[after.at[i]];
        append(&expected, axis, image->fact.dims[axis]);
        append(&expected, REPEAT, dim_of((int64_t)scales[after.at[i]]));
    }
    if (!are_same(digits, &expected))
        return NULL;
    Attributes nearest = ATTRIBUTES(text_attribute("coordinate_transformation_mode", "asymmetric"),
                                    text_attribute("nearest_mode", "floor"));
    Value *no_region = rw->opset >= 13 ? OMITTED : emit_constant(rw, tensor_zeros(rw->arena, TYPE_FLOAT, INTS(0)));
    Value *list = emit_constant(rw, tensor_of_reals(rw->arena, TYPE_FLOAT, INTS(IMAGE_RANK), scales));
    return emit_transpose(rw, EMIT(rw, OP_RESIZE, nearest, emit_transpose(rw, image, before), no_region, list), after);
}

static bool resize_from(Rewriter *rw, Node *node, Node *const *moves, int count)
{
    Value *image = node_input(moves[count - 1], 0);
    Digits digits = {0};
    if (image->fact.rank != IMAGE_RANK)
        return false;
    for (int axis = 0; axis < IMAGE_RANK; axis++)
        append(&digits, axis, image->fact.dims[axis]);
    while (count-- > 0)
        if (!is_view(moves[count]) && !follow_move(rw, moves[count], &digits))
            return false;
    for (int way = 0; way < 4; way++) {
        Value *resized = emit_resize(rw, image, &digits, way & 1 ? INTS(0, 3, 1, 2) : INTS(0, 1, 2, 3),
                                     way & 2 ? INTS(0, 2, 3, 1) : INTS(0, 1, 2, 3));
        if (same_shape(resized, node->outputs[0]))
            return rewrite_to(rw, node, resized);
    }
    return false;
}

/* Keras's UpSampling2D: Reshape(Tile(Unsqueeze(x))) for the rows, and again for the columns => Resize */
static bool repeat_by_resize(Rewriter *rw, Node *node)
{
    const Fact *result = &node->outputs[0]->fact;
    Node *moves[MAX_MOVES], *move = node;
    if (result->rank != IMAGE_RANK || result->type != TYPE_FLOAT || rw->opset < 11)
        return false;
    for (int count = 1, repeats = 0; move && count <= MAX_MOVES && !reads_dequantized(move); count++) {
        bool repeating = move->kind == OP_TILE || move->kind == OP_EXPAND;
        if (!repeating && !is_view(move) && !is_transpose(move))
            break;
        moves[count - 1] = move;
        repeats += repeating;
        if (repeats > 0 && resize_from(rw, node, moves, count))
            return true;
        move = sole_producer(node_input(move, 0), OP_UNKNOWN);
    }
    return false;
}

const Rule upsampling_rules[] = {
    {"repeat-by-resize", LEVEL_EXACT, STAGE_FUSE, ON(OP_RESHAPE), repeat_by_resize,
     "The views and Tiles that enlarge an image's rows and columns become a Resize."},
    {0},
};
