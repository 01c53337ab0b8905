/* Tensors that repeat a number or a smaller tensor, made in the shape that is wanted. Measure: the number of nodes. */
#include "passes/match/dim_lists.h"
#include "passes/match/match.h"

/* Split(ConstantOfShape([6, n])) => ConstantOfShape([2, n]) for each part, and likewise for any move */
static bool fill_directly(Rewriter *rw, Node *node)
{
    const Node *fill = sole_producer(node_input(node, 0), OP_CONSTANT_OF_SHAPE);
    const Value *first = node->outputs[0];
    if (!fill || node->state != NODE_INFERRED || !fact_has_rank(&first->fact) || first->fact.rank == 0)
        return false;
    for (int i = 1; i < node->output_count; i++)
        if (!same_shape(node->outputs[i], first) || value_is_output(node->outputs[i]))
            return false;
    int before = 2 + (sole_producer(node_input(fill, 0), OP_UNKNOWN) != NULL);
    /* Stated even where it is the default, which tract takes for a double. */
    const Tensor *number = fact_fill(rw->arena, &node_input(node, 0)->fact);
    if (!number)
        return false;
    Value *direct =
        EMIT(rw, OP_CONSTANT_OF_SHAPE, ATTRIBUTES(tensor_attribute("value", tensor_view(rw->arena, number, INTS(1)))),
             emit_dims(rw, fact_dims(&first->fact)));
    bool changed = false;
    for (int i = 0; i < node->output_count && count_emitted(rw) < before; i++)
        changed |= rewrite_value(rw, node->outputs[i], direct);
    return changed;
}

/* Reshape(Expand(x, [b * h, s]), [b, h, s]) => Expand(x, [b, h, s]), where the view changes only axes that x lacks */
static bool expand_directly(Rewriter *rw, Node *node)
{
    const Node *expand = sole_producer(node_input(node, 0), OP_EXPAND);
    const Fact *from = &node_input(node, 0)->fact, *to = &node->outputs[0]->fact;
    Value *data = expand ? node_input(expand, 0) : NULL;
    if (!data || !fact_has_rank(&data->fact) || data->fact.rank > to->rank || !fact_has_rank(from))
        return false;
    bool spans = false;
    for (int axis = -data->fact.rank; axis < 0; axis++) {
        spans |= !dim_is(fact_dim(&data->fact, axis), 1);
        if (spans && !dim_same(fact_dim(from, axis), fact_dim(to, axis)))
            return false;
    }
    Value *target = node_input(node, 1);
    Dims listed;
    if (node->kind != OP_RESHAPE || !target || !symbolic_value_of(target, &listed) || !dims_same(listed, fact_dims(to)))
        target = emit_dims(rw, fact_dims(to));
    Value *direct = EMIT(rw, OP_EXPAND, NO_ATTRIBUTES, data, target);
    return count_emitted(rw) == 1 && same_shape(direct, node->outputs[0]) && rewrite_to(rw, node, direct);
}

const Rule repeat_rules[] = {
    {"expand-directly", LEVEL_EXACT, STAGE_FUSE, VIEWS, expand_directly, "A view of an Expand goes into its target."},
    {"fill-directly", LEVEL_EXACT, STAGE_FUSE,
     ON(OP_SPLIT, OP_SLICE, OP_TRANSPOSE, OP_RESHAPE, OP_FLATTEN, OP_SQUEEZE, OP_UNSQUEEZE, OP_EXPAND, OP_TILE),
     fill_directly, "A ConstantOfShape that is only cut or rearranged is made in its final shape."},
    {0},
};
