/* The inputs of a Concat, made together and not one by one. Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/match/phases.h"

/* One value takes the place of the input `first` and the next. */
static bool join_inputs(Rewriter *rw, Node *concat, int first, Value *both)
{
    Value **inputs = inputs_of(rw, concat);
    inputs[first] = both;
    for (int i = first + 1; i + 1 < concat->input_count; i++)
        inputs[i] = inputs[i + 1];
    return rewrite_to(rw, concat, emit(rw, OP_CONCAT, concat->attributes, concat->input_count - 1, inputs));
}

/* The list of dimensions that this input of a Concat picks from, if nothing else wants the pick. */
static Value *picked_list(Rewriter *rw, const Value *input, Ints *positions)
{
    const Node *pick = sole_producer(input, OP_GATHER);
    return pick && input->fact.rank == 1 && producer_of(node_input(pick, 0), OP_SHAPE) &&
                   known_ints(rw, node_input(pick, 1), positions)
               ? node_input(pick, 0)
               : NULL;
}

/* Concat(..., Gather(shape, [2]), Gather(shape, [3])) => Concat(..., Gather(shape, [2, 3])) */
static bool merge_picks(Rewriter *rw, Node *node)
{
    Value **inputs = inputs_of(rw, node);
    for (int i = 0; i + 1 < node->input_count && node->input_count <= MAX_SIBLINGS; i++) {
        Ints first, second;
        Value *list = picked_list(rw, inputs[i], &first);
        if (!list || picked_list(rw, inputs[i + 1], &second) != list)
            continue;
        Value *both =
            EMIT(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), emit_ints(rw, first), emit_ints(rw, second));
        return join_inputs(rw, node, i, EMIT(rw, OP_GATHER, NO_ATTRIBUTES, list, both));
    }
    return false;
}

/* Whether both are the same arithmetic with one number, on lists that nothing else wants the result of. Gives the side
 * of the lists. */
static bool are_alike(const Value *a, const Value *b, int *side)
{
    const Node *first = sole_producer(a, OP_UNKNOWN), *second = sole_producer(b, OP_UNKNOWN);
    if (!first || !second || first->kind != second->kind || !is_pointwise(first) || first->input_count != 2 ||
        second->input_count != 2 || !attributes_equal(first->attributes, second->attributes))
        return false;
    *side = node_input(first, 0)->fact.constant != NULL;
    const Value *number = node_input(first, !*side);
    return number && number == node_input(second, !*side) && number->fact.constant &&
           number->fact.constant->count == 1 && same_shape(node_input(first, *side), a) &&
           same_shape(node_input(second, *side), b);
}

/* NULL unless that saves a node, which takes two steps. */
static Value *emit_side_by_side(Rewriter *rw, Value *a, Value *b, int steps)
{
    enum { MAX_STEPS = 16 };
    int side;
    if (steps == MAX_STEPS || !are_alike(a, b, &side))
        return steps < 2 ? NULL : EMIT(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), a, b);
    Value **inputs = inputs_of(rw, a->producer);
    inputs[side] = emit_side_by_side(rw, inputs[side], node_input(b->producer, side), steps + 1);
    return emit(rw, a->producer->kind, a->producer->attributes, 2, inputs);
}

/* Concat(..., (h + 1) / 2, (w + 1) / 2) => Concat(..., (Concat(h, w) + 1) / 2) */
static bool compute_side_by_side(Rewriter *rw, Node *node)
{
    const Fact *list = &node->outputs[0]->fact;
    for (int i = 0; i + 1 < node->input_count && node->input_count <= MAX_SIBLINGS && list->symbolic && list->rank == 1;
         i++) {
        Value *both = emit_side_by_side(rw, node_input(node, i), node_input(node, i + 1), 0);
        if (both)
            return join_inputs(rw, node, i, both);
    }
    return false;
}

/* Concat(Unsqueeze(a), Unsqueeze(b)) => Reshape(Concat(a, b)), along the axis that follows or an axis of length 1 */
static bool stack_by_concat(Rewriter *rw, Node *node)
{
    const Fact *result = &node->outputs[0]->fact;
    Value **inputs = inputs_of(rw, node);
    int axis;
    if (node->input_count < 2 || result->symbolic || !axis_of(node, 1, &axis))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        const Node *view = sole_producer(inputs[i], OP_UNKNOWN);
        if (!is_view(view) || reads_dequantized(view) || !same_shape(inputs[i], node_input(node, 0)))
            return false;
        inputs[i] = node_input(view, 0);
        if (!same_shape(inputs[i], inputs[0]))
            return false;
    }
    Dim blocks = dims_product(dims_between(result, 0, axis));
    for (int own = inputs[0]->fact.rank - 1; own >= 0; own--)
        if (dim_same(dims_product(dims_between(&inputs[0]->fact, 0, own)), blocks)) {
            Value *joined = emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", own)), node->input_count, inputs);
            return rewrite_to(rw, node, emit_view(rw, joined, fact_dims(result)));
        }
    return false;
}

static bool are_in_order(const Phases *phases, int count, int slow)
{
    for (int i = 0; i < count; i++) {
        int fast_count = phases->steps[!slow];
        Phase phase = phases->parts[i];
        if ((slow ? phase.column : phase.row) != i / fast_count || (slow ? phase.row : phase.column) != i % fast_count)
            return false;
    }
    return true;
}

/* Concat(x[::2, ::2], x[1::2, ::2], ...) along the channels, which come last => Reshape(Transpose(Reshape(x))) */
static bool unshuffle_by_transpose(Rewriter *rw, Node *node)
{
    const Fact *result = &node->outputs[0]->fact;
    Phases phases;
    int axis;
    if (result->rank != 4 || !axis_of(node, 1, &axis) || axis != 3 || !phases_of(rw, node, &phases) ||
        phases.axes[0] != 1 || reads_dequantized(node))
        return false;
    for (int i = 0; i < node->input_count; i++)
        if (!sole_reader(node_input(node, i)))
            return false;
    bool by_rows = are_in_order(&phases, node->input_count, 0);
    const Dim *image = phases.image->fact.dims;
    Dims blocks =
        DIMS(image[0], result->dims[1], dim_of(phases.steps[0]), result->dims[2], dim_of(phases.steps[1]), image[3]);
    if ((!by_rows && !are_in_order(&phases, node->input_count, 1)) ||
        !dim_same(dims_product(blocks), fact_count(&phases.image->fact)))
        return false;
    Value *moved = emit_transpose(rw, emit_view(rw, phases.image, blocks),
                                  by_rows ? INTS(0, 1, 3, 2, 4, 5) : INTS(0, 1, 3, 4, 2, 5));
    return rewrite_to(rw, node, emit_view(rw, moved, fact_dims(result)));
}

const Rule concat_rules[] = {
    {"merge-picks", LEVEL_EXACT, STAGE_FINISH, ON(OP_CONCAT), merge_picks,
     "Neighbours in a list of dimensions that come from one Shape take one Gather."},
    {"compute-side-by-side", LEVEL_EXACT, STAGE_FINISH, ON(OP_CONCAT), compute_side_by_side,
     "Neighbours in a list of dimensions that take the same arithmetic, as height and width do, take it together."},
    {"stack-by-concat", LEVEL_EXACT, STAGE_FINISH, ON(OP_CONCAT), stack_by_concat,
     "The same view of each input of a Concat becomes one view after it."},
    {"unshuffle-by-transpose", LEVEL_EXACT, STAGE_FINISH, ON(OP_CONCAT), unshuffle_by_transpose,
     "The strided Slices that merge patches of channels-last pixels become one Transpose between views."},
    {0},
};
