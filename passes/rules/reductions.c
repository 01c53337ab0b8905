/* Reductions that are spelled out, as the standard operator. Measure: the number of nodes. */
#include "passes/match/match.h"

/* The x of x / n or x * (1 / n). With a power of two nothing rounds, so that is safe where the last bit matters. */
static Value *divided_by(Rewriter *rw, const Node *node, int64_t count)
{
    Value *constant;
    Value *x = beside_constant(node, &constant);
    if (!x || x->fact.type != TYPE_FLOAT || !same_shape(x, node->outputs[0]) || count < 1 ||
        (node->sensitivity && (count & (count - 1))))
        return NULL;
    return (node->kind == OP_DIV && is_filled_with(rw, constant, (double)count)) ||
                   (node->kind == OP_MUL && is_filled_with(rw, constant, (float)(1 / (double)count)))
               ? x
               : NULL;
}

/* ReduceSum(x) / n => ReduceMean(x) */
static Value *emit_mean_along_axes(Rewriter *rw, const Node *node)
{
    Value *constant;
    const Node *sum = sole_producer(beside_constant(node, &constant), OP_REDUCE_SUM);
    Ints axes;
    if (!sum || !reduced_axes(rw, sum, &axes) || axes.count == 0)
        return NULL;
    Value *data = node_input(sum, 0);
    Dim count = dims_product(permute_dims(rw->arena, fact_dims(&data->fact), axes));
    return dim_is_constant(count) && divided_by(rw, node, count.offset)
               ? emit_reduction(rw, OP_REDUCE_MEAN, data, axes, attr_int(sum->attributes, "keepdims", 1))
               : NULL;
}

/* Sum(a / 2, b / 2) => Mean(a, b) */
static Value *emit_mean_of_inputs(Rewriter *rw, const Node *sum)
{
    Value **inputs = inputs_of(rw, sum);
    for (int i = 0; i < sum->input_count; i++)
        inputs[i] = divided_by(rw, sole_producer(inputs[i], OP_UNKNOWN), sum->input_count);
    return if_runnable(rw, emit(rw, OP_MEAN, NO_ATTRIBUTES, sum->input_count, inputs));
}

static bool fuse_mean(Rewriter *rw, Node *node)
{
    return rewrite_to(rw, node, node->kind == OP_SUM ? emit_mean_of_inputs(rw, node) : emit_mean_along_axes(rw, node));
}

const Rule reduction_rules[] = {
    {"fuse-mean", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL, OP_DIV, OP_SUM), fuse_mean,
     "A ReduceSum or Sum that is divided by its count becomes ReduceMean or Mean.", .minds_sensitivity = true},
    {0},
};
