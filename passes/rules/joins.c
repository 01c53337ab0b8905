/* Work that siblings share, done once. Measure: the number of nodes, then of Negs. */
#include "passes/rules/match.h"

/* x @ weight + bias */
typedef struct Projection {
    Node *product;
    Value *weight, *bias, *result;
} Projection;

static bool projection_of(Rewriter *rw, Node *node, Projection *projection)
{
    Value *weight = node_input(node, 1);
    if (node->kind != OP_MATMUL || node->state != NODE_SOUND || !can_remake(rw, weight) || weight->fact.rank != 2 ||
        !is_real(weight->fact.type) || weight->fact.constant->count == 0 || reads_dequantized(node))
        return false;
    *projection = (Projection){node, weight, NULL, node->outputs[0]};
    const Node *sum = sole_reader(node->outputs[0]);
    Value *bias = sum && sum->kind == OP_ADD ? other_operand(sum, node->outputs[0]) : NULL;
    if (bias && can_remake(rw, bias) && dims_same(fact_dims(&bias->fact), DIMS(weight->fact.dims[1])))
        *projection = (Projection){node, weight, bias, sum->outputs[0]};
    return true;
}

/* The projections of the node's input, in order, if it is the first of them. */
static int siblings_from(Rewriter *rw, const Node *node, Projection *siblings)
{
    const Value *x = node_input(node, 0);
    int count = 0;
    FOR_EACH_USE (use, x) {
        Projection found;
        if (x->use_count > MAX_SIBLINGS || use_index(use) != 0 || use->user->graph != node->graph ||
            !projection_of(rw, use->user, &found))
            continue;
        int at = count++;
        for (; at > 0 && siblings[at - 1].product->order > found.product->order; at--)
            siblings[at] = siblings[at - 1];
        siblings[at] = found;
    }
    return count > 0 && siblings[0].product == node ? count : 0;
}

/* x @ q + a, x @ k + b, x @ v + c => Split(x @ [q k v] + [a b c]) */
static bool join_projections(Rewriter *rw, Node *node)
{
    Projection siblings[MAX_SIBLINGS];
    Value *weights[MAX_SIBLINGS];
    Value *biases[MAX_SIBLINGS];
    int64_t sizes[MAX_SIBLINGS];
    int count = siblings_from(rw, node, siblings);
    int biased = 0;
    int viewed = 0;
    for (int i = 0; i < count; i++) {
        biased += siblings[i].bias != NULL;
        viewed += is_view(sole_reader(siblings[i].result));
    }
    int saved = count - 2 + max_int(biased - 1, 0) + (viewed == count ? count - 1 : 0);
    if (count < 2 || saved < 1 || node_input(node, 0)->fact.rank < 1 || rw->opset < 8)
        return false;
    for (int i = 0; i < count; i++) {
        weights[i] = siblings[i].weight;
        sizes[i] = weights[i]->fact.dims[1].offset;
        biases[i] = siblings[i].bias
                        ? siblings[i].bias
                        : emit_constant(rw, tensor_zeros(rw->arena, weights[i]->fact.type, INTS(sizes[i])));
    }
    Value *weight = emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 1)), count, weights);
    Value *joined =
        weight && weight->fact.constant ? EMIT(rw, OP_MATMUL, NO_ATTRIBUTES, node_input(node, 0), weight) : NULL;
    if (biased)
        joined = EMIT(rw, OP_ADD, NO_ATTRIBUTES, joined,
                      emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), count, biases));
    const Node *split = emit_split(rw, joined, node_input(node, 0)->fact.rank - 1, (Ints){sizes, count});
    for (int i = 0; split && i < count; i++)
        rewrite_value(rw, siblings[i].result, split->outputs[i]);
    return split != NULL;
}

/* Concat(-a, b) * sin => Concat(a, b) * (sin * signs), where other products share the new factor */
static bool share_signs(Rewriter *rw, Node *node)
{
    for (int side = 0; side < 2 && node->traits & ELEMENTWISE; side++) {
        const Node *concat = sole_producer(node_input(node, side), OP_CONCAT);
        Value *factor = node_input(node, !side);
        const Node *negation = concat && concat->input_count == 2 ? sole_producer(node_input(concat, 0), OP_NEG) : NULL;
        int axis;
        if (!negation || !is_real(factor->fact.type) || !axis_of(concat, 1, &axis) ||
            axis != node_input(concat, 0)->fact.rank - 1 || (factor->use_count < 2 && !can_remake(rw, factor)))
            continue;
        Value *halves[2];
        for (int i = 0; i < 2; i++) {
            Dim length = fact_dim(&node_input(concat, i)->fact, -1);
            bool small = dim_is_constant(length) && length.offset <= SMALL_TENSOR_BYTES;
            halves[i] = EMIT(rw, OP_EXPAND, NO_ATTRIBUTES, emit_scalar(rw, factor->fact.type, i ? 1 : -1),
                             small ? emit_ints(rw, INTS(length.offset)) : NULL);
        }
        Value *signs = emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), 2, halves);
        Value *signed_factor = EMIT(rw, OP_MUL, NO_ATTRIBUTES, factor, signs);
        Value *unsigned_parts = EMIT(rw, OP_CONCAT, concat->attributes, node_input(negation, 0), node_input(concat, 1));
        return same_shape(signed_factor, factor) &&
               rewrite_to(rw, node, EMIT(rw, OP_MUL, NO_ATTRIBUTES, unsigned_parts, signed_factor));
    }
    return false;
}

const Rule join_rules[] = {
    {"join-projections", LEVEL_AGGRESSIVE, STAGE_RESTRUCTURE, ON(OP_MATMUL), join_projections,
     "MatMuls of one input, with their biases, become one on joined weights, and a Split."},
    {"share-signs", LEVEL_AGGRESSIVE, STAGE_RESTRUCTURE, ON(OP_MUL), share_signs,
     "The Neg of a rotary embedding goes into the sines, which all layers share."},
    {0},
};
