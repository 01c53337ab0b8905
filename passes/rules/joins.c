/* Work that siblings share, done once. Measure: the number of nodes, then of Negs. */
#include "passes/match/match.h"

enum { MAX_PROJECTIONS = 128 };

/* x @ weight + bias, as a Gemm or as a MatMul and perhaps an Add */
typedef struct Projection {
    Node *product;
    Value *weight, *bias, *result;
    int axis; /* of the weight, along which the result's columns run */
} Projection;

static bool is_plain_gemm(const Node *node)
{
    return node->kind == OP_GEMM && attr_float(node->attributes, "alpha", 1) == 1 &&
           attr_float(node->attributes, "beta", 1) == 1 && !attr_int(node->attributes, "transA", 0);
}

static bool is_bias_of(Rewriter *rw, const Value *bias, const Projection *projection)
{
    return bias && can_remake(rw, bias) &&
           dims_same(fact_dims(&bias->fact), DIMS(projection->weight->fact.dims[projection->axis]));
}

static bool projection_of(Rewriter *rw, Node *node, Projection *projection)
{
    Value *weight = node_input(node, 1);
    if (node->state != NODE_INFERRED || (node->kind != OP_MATMUL && !is_plain_gemm(node)) || !can_remake(rw, weight) ||
        weight->fact.rank != 2 || !is_real(weight->fact.type) || weight->fact.constant->count == 0 ||
        reads_dequantized(node) || node->sensitivity & FEEDS_QUANTIZER)
        return false;
    *projection =
        (Projection){node, weight, node_input(node, 2), node->outputs[0], !attr_int(node->attributes, "transB", 0)};
    if (node->kind == OP_GEMM)
        return !projection->bias || is_bias_of(rw, projection->bias, projection);
    const Node *sum = sole_reader(node->outputs[0]);
    Value *bias = sum && sum->kind == OP_ADD ? other_operand(sum, node->outputs[0]) : NULL;
    if (is_bias_of(rw, bias, projection)) {
        projection->bias = bias;
        projection->result = sum->outputs[0];
    }
    return true;
}

/* The like projections of the node's input, in order, if it is the first of them. */
static int siblings_from(Rewriter *rw, Node *node, Projection *siblings)
{
    const Value *x = node_input(node, 0);
    Projection own;
    int count = 0;
    if (x->use_count > MAX_PROJECTIONS || !projection_of(rw, node, &own))
        return 0;
    FOR_EACH_USE (use, x) {
        Projection found;
        if (use_index(use) != 0 || use->user->graph != node->graph || use->user->kind != node->kind ||
            !projection_of(rw, use->user, &found) || found.axis != own.axis)
            continue;
        if (found.product->order < node->order)
            return 0;
        int at = count++;
        for (; at > 0 && siblings[at - 1].product->order > found.product->order; at--)
            siblings[at] = siblings[at - 1];
        siblings[at] = found;
    }
    return count;
}

/* Views of all the results become one, before the Split. */
static int nodes_saved(const Projection *siblings, int count)
{
    int additions = 0;
    int viewed = 0;
    for (int i = 0; i < count; i++) {
        additions += siblings[i].result != siblings[i].product->outputs[0];
        viewed += is_view(sole_reader(siblings[i].result));
    }
    return count - 2 + (int)max_int(additions - 1, 0) + (viewed == count ? count - 1 : 0);
}

static Value *emit_joined(Rewriter *rw, const Projection *siblings, Ints widths)
{
    const Node *first = siblings[0].product;
    Value *weights[MAX_PROJECTIONS];
    Value *biases[MAX_PROJECTIONS];
    bool biased = false;
    for (int i = 0; i < widths.count; i++) {
        weights[i] = siblings[i].weight;
        biased |= siblings[i].bias != NULL;
    }
    for (int i = 0; biased && i < widths.count; i++)
        biases[i] = siblings[i].bias
                        ? siblings[i].bias
                        : emit_constant(rw, tensor_zeros(rw->arena, weights[i]->fact.type, INTS(widths.at[i])));
    Value *weight = emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", siblings[0].axis)), widths.count, weights);
    Value *bias = biased ? emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), widths.count, biases) : OMITTED;
    if (!weight || !weight->fact.constant)
        return NULL;
    if (first->kind == OP_GEMM)
        return EMIT(rw, OP_GEMM, first->attributes, node_input(first, 0), weight, bias);
    Value *product = EMIT(rw, OP_MATMUL, NO_ATTRIBUTES, node_input(first, 0), weight);
    return biased ? EMIT(rw, OP_ADD, NO_ATTRIBUTES, product, bias) : product;
}

/* x @ q + a, x @ k + b, x @ v + c => Split(x @ [q k v] + [a b c]) */
static bool join_projections(Rewriter *rw, Node *node)
{
    Projection siblings[MAX_PROJECTIONS];
    int64_t widths[MAX_PROJECTIONS];
    int count = siblings_from(rw, node, siblings);
    int rank = node_input(node, 0)->fact.rank;
    if (count < 2 || nodes_saved(siblings, count) < 1 || rank < 1 || rw->opset < 8)
        return false;
    for (int i = 0; i < count; i++)
        widths[i] = siblings[i].weight->fact.dims[siblings[i].axis].offset;
    const Node *split =
        emit_split(rw, emit_joined(rw, siblings, (Ints){widths, count}), rank - 1, (Ints){widths, count});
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
    {"join-projections", LEVEL_AGGRESSIVE, STAGE_RESTRUCTURE, ON(OP_MATMUL, OP_GEMM), join_projections,
     "MatMuls or Gemms of one input, with their biases, become one on joined weights, and a Split."},
    {"share-signs", LEVEL_AGGRESSIVE, STAGE_RESTRUCTURE, ON(OP_MUL), share_signs,
     "The Neg of a rotary embedding goes into the sines, which all layers share."},
    {0},
};
