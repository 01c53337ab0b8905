/* Tensors of one number, made in the shape that is wanted. Measure: the number of nodes. */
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
    Value *direct = EMIT(rw, OP_CONSTANT_OF_SHAPE, fill->attributes, emit_dims(rw, fact_dims(&first->fact)));
    bool changed = false;
    for (int i = 0; i < node->output_count && count_emitted(rw) < before; i++)
        changed |= rewrite_value(rw, node->outputs[i], direct);
    return changed;
}

const Rule fill_rules[] = {
    {"fill-directly", LEVEL_EXACT, STAGE_FUSE,
     ON(OP_SPLIT, OP_SLICE, OP_TRANSPOSE, OP_RESHAPE, OP_FLATTEN, OP_SQUEEZE, OP_UNSQUEEZE, OP_EXPAND, OP_TILE),
     fill_directly, "A ConstantOfShape that is only cut or rearranged is made in its final shape."},
    {0},
};
