#include "passes/match/hoist.h"

#include "passes/match/match.h"
#include "passes/match/view_forms.h"

static Value *with_rank(Rewriter *rw, Value *operand, int rank)
{
    return operand ? emit_unsqueeze(rw, operand, ints_range(rw->arena, 0, rank - operand->fact.rank)) : NULL;
}

Value *without_leading_ones(Rewriter *rw, Value *operand)
{
    int ones = 0;
    while (operand && ones < operand->fact.rank && dim_is(operand->fact.dims[ones], 1))
        ones++;
    return emit_squeeze(rw, operand, ints_range(rw->arena, 0, ones));
}

/* A view that regroups some last axes of fixed length regroups the operand alike. */
static Value *operand_before_view(Rewriter *rw, const Node *view, Value *operand)
{
    enum { MOST_ELEMENTS = 1 << 16 };
    const Fact *before = &node_input(view, 0)->fact;
    const Fact *after = &view->outputs[0]->fact;
    for (int last = operand->fact.rank; last <= after->rank; last++) {
        Fact tail = fact_of_shape(rw->arena, TYPE_UNKNOWN, dims_between(after, after->rank - last, after->rank));
        Ints dims;
        if (!fact_static_dims(rw->arena, &tail, &dims) || ints_product(dims) > MOST_ELEMENTS)
            return NULL;
        for (int own = 1; own <= before->rank; own++) {
            Dims grouped = dims_between(before, before->rank - own, before->rank);
            if (dim_is(dims_product(grouped), ints_product(dims)))
                return emit_view(rw, EMIT(rw, OP_EXPAND, NO_ATTRIBUTES, operand, emit_ints(rw, dims)), grouped);
        }
    }
    return NULL;
}

/* A view that only adds or drops axes of length 1 does the same to the operand, whatever the other lengths. */
static Value *operand_before_ones(Rewriter *rw, const Node *view, Value *operand)
{
    const Fact *before = &node_input(view, 0)->fact;
    const Fact *after = &view->outputs[0]->fact;
    Ints axes;
    if (!fact_has_rank(before) || operand->fact.rank > after->rank)
        return NULL;
    if (differs_by_ones(rw->arena, fact_dims(before), fact_dims(after), &axes))
        return without_leading_ones(rw, emit_unsqueeze(rw, with_rank(rw, operand, after->rank), axes));
    return differs_by_ones(rw->arena, fact_dims(after), fact_dims(before), &axes)
               ? without_leading_ones(rw, emit_squeeze(rw, with_rank(rw, operand, after->rank), axes))
               : NULL;
}

/* A scalar on one part is a list along the axis: that number there, and the neutral one elsewhere. */
static Value *operand_before_split(Rewriter *rw, const Node *split, const Value *part, Value *operand, double neutral)
{
    int axis;
    if (operand->fact.rank != 0 || split->output_count > MAX_SIBLINGS || !axis_of(split, 0, &axis))
        return NULL;
    Value **runs = NEW(rw->arena, Value *, split->output_count);
    for (int i = 0; i < split->output_count; i++) {
        Dim length = fact_dim(&split->outputs[i]->fact, axis);
        Value *number = split->outputs[i] == part ? operand : emit_scalar(rw, operand->fact.type, neutral);
        if (!dim_is_constant(length) || !affords(rw, packed_size(operand->fact.type, length.offset)))
            return NULL;
        runs[i] = EMIT(rw, OP_EXPAND, NO_ATTRIBUTES, number, emit_ints(rw, INTS(length.offset)));
    }
    Value *list = emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), split->output_count, runs);
    return emit_unsqueeze(rw, list, ints_range(rw->arena, 1, part->fact.rank - axis));
}

bool is_data_movement(const Node *node)
{
    return node->traits & (MOVES_DATA | VIEW) && (node->output_count == 1 || node->kind == OP_SPLIT);
}

Value *hoist_operand(Rewriter *rw, const Value *moved, Value *operand, double neutral)
{
    const Node *move = moved->producer;
    Ints order;
    if (move->kind == OP_SPLIT)
        return operand_before_split(rw, move, moved, operand, neutral);
    if (operand->fact.rank == 0)
        return operand;
    if (transpose_order(rw, move, &order))
        return without_leading_ones(
            rw, emit_transpose(rw, with_rank(rw, operand, order.count), inverse_order(rw->arena, order)));
    if (!is_view(move))
        return NULL;
    Value *hoisted = operand_before_ones(rw, move, operand);
    return hoisted ? hoisted : operand_before_view(rw, move, operand);
}
