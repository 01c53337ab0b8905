#include "passes/unchecked_fusions.h"

#include "passes/rule.h"

enum { LONGEST_CHAIN = 9 };

/* Each node reads the next. */
typedef const Node *Chain[LONGEST_CHAIN];

static bool is_stored(const Value *value)
{
    return value && (value->kind == VALUE_CONSTANT || (value->producer && value->producer->kind == OP_CONSTANT));
}

static const Value *other_operand(const Node *node, const Node *producer)
{
    return node_input(node, node_input(node, 0) == producer->outputs[0]);
}

static bool is_hard_swish(Chain at)
{
    return attr_float(at[1]->attributes, "alpha", 0) != 1.0f / 6 || attr_float(at[1]->attributes, "beta", 0) != 0.5f ||
           other_operand(at[0], at[1]) == node_input(at[1], 0);
}

static bool is_mish(Chain at)
{
    return other_operand(at[0], at[1]) == node_input(at[2], 0);
}

static bool is_gelu(Chain at)
{
    return is_stored(node_input(at[0], 1)) && is_stored(node_input(at[2], 1)) && is_stored(node_input(at[4], 1)) &&
           other_operand(at[1], at[2]) == node_input(at[4], 0);
}

static bool is_tanh_gelu(Chain at)
{
    const Value *x = other_operand(at[1], at[2]);
    return is_stored(node_input(at[0], 0)) && is_stored(node_input(at[2], 0)) && is_stored(node_input(at[4], 0)) &&
           is_stored(node_input(at[6], 0)) && other_operand(at[5], at[6]) == x && other_operand(at[7], at[8]) == x &&
           node_input(at[8], 0) == x && node_input(at[8], 1) == x;
}

static bool is_softplus(Chain at)
{
    const Tensor *one = other_operand(at[1], at[2])->fact.constant;
    return one && one->count == 1 && tensor_reals(at[0]->graph->model->arena, one)[0] == 1;
}

/* With its axes as an input, a reduction does not match. */
static bool is_l2_normalization(Chain at)
{
    return at[1]->input_count > 1 ||
           (node_input(at[0], 0) == node_input(at[1], 0) && attr_ints(at[1]->attributes, "axes").count == 1);
}

static bool is_layer_normalization(Chain at)
{
    const Value *bias = node_input(at[0], 1), *scale = node_input(at[1], 1);
    const Node *mean = node_input(at[7], 1) ? node_input(at[7], 1)->producer : NULL;
    if (at[5]->input_count > 1 || !mean || mean->kind != OP_REDUCE_MEAN)
        return true;
    int axes = attr_ints(at[5]->attributes, "axes").count;
    return is_stored(bias) && is_stored(scale) && is_stored(node_input(at[4], 1)) && bias->fact.rank == axes &&
           scale->fact.rank == axes && node_input(mean, 0) == node_input(at[7], 0);
}

/* OpenCV 5 makes a Gemm of one whose bias is a single row, and that takes no rank above 2. */
static bool is_biased_product(Chain at)
{
    const Value *bias = other_operand(at[0], at[1]);
    const Fact *product = &at[1]->outputs[0]->fact;
    if (!is_stored(bias) || !is_stored(node_input(at[1], 1)) || !fact_has_rank(&bias->fact))
        return true;
    bool is_row = dim_same(fact_count(&bias->fact), fact_dim(&bias->fact, -1));
    return !(is_row && bias->fact.rank > 2) && !(fact_has_rank(product) && bias->fact.rank > product->rank);
}

static const struct {
    const OpKind *chain;
    bool (*is_harmless)(Chain at); /* NULL if it never is */
} patterns[] = {
    {ON(OP_MUL, OP_HARD_SIGMOID), is_hard_swish},
    {ON(OP_MUL, OP_TANH, OP_SOFTPLUS), is_mish},
    {ON(OP_MUL, OP_MUL, OP_ADD, OP_ERF, OP_DIV), is_gelu},
    {ON(OP_MUL, OP_MUL, OP_ADD, OP_TANH, OP_MUL, OP_ADD, OP_MUL, OP_MUL, OP_MUL), is_tanh_gelu},
    {ON(OP_MUL, OP_ELU, OP_DIV)}, /* as a Celu, whose alpha it looks for in a Constant node */
    {ON(OP_LOG, OP_ADD, OP_EXP), is_softplus},
    {ON(OP_DIV, OP_REDUCE_L2), is_l2_normalization},
    {ON(OP_ADD, OP_MUL, OP_DIV, OP_SQRT, OP_ADD, OP_REDUCE_MEAN, OP_POW, OP_SUB), is_layer_normalization},
    {ON(OP_ADD, OP_MATMUL), is_biased_product},
};

/* The input of `node` through which the pattern goes on to a harmful match, or -1. */
static int harmful_input(int pattern, const Node *node, Chain at, int place)
{
    const OpKind *chain = patterns[pattern].chain;
    if (!node || node->kind != chain[place] || !node_input(node, 0) ||
        !node_input(node, node->signature->min_inputs - 1))
        return -1;
    at[place] = node;
    if (!chain[place + 1])
        return patterns[pattern].is_harmless && patterns[pattern].is_harmless(at) ? -1 : 0;
    for (int i = 0; i < node->input_count && i < 2; i++)
        if (node_input(node, i) && harmful_input(pattern, node_input(node, i)->producer, at, place + 1) >= 0)
            return i;
    return -1;
}

unsigned harmful_patterns(const Node *node)
{
    Chain at;
    unsigned found = 0;
    for (int i = 0; i < COUNT_OF(patterns); i++)
        found |= (unsigned)(harmful_input(i, node, at, 0) >= 0) << i;
    return found;
}

int input_fused_wrongly(const Node *node, unsigned waived)
{
    Chain at;
    int input = -1;
    for (int i = 0; i < COUNT_OF(patterns) && input < 0; i++)
        input = waived >> i & 1 ? -1 : harmful_input(i, node, at, 0);
    return input;
}
