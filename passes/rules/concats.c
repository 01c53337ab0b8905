/* The inputs of a Concat, made together and not one by one. Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/match/phases.h"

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
        inputs[i] = EMIT(rw, OP_GATHER, NO_ATTRIBUTES, list, both);
        for (int j = i + 1; j + 1 < node->input_count; j++)
            inputs[j] = inputs[j + 1];
        return rewrite_to(rw, node, emit(rw, OP_CONCAT, node->attributes, node->input_count - 1, inputs));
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
    {"stack-by-concat", LEVEL_EXACT, STAGE_FINISH, ON(OP_CONCAT), stack_by_concat,
     "The same view of each input of a Concat becomes one view after it."},
    {"unshuffle-by-transpose", LEVEL_EXACT, STAGE_FINISH, ON(OP_CONCAT), unshuffle_by_transpose,
     "The strided Slices that merge patches of channels-last pixels become one Transpose between views."},
    {0},
};
