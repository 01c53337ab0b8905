#include "passes/shields.h"

#include "passes/hazards.h"
#include "passes/rewriter.h"

/* ---- range-gather-fusion ---- */

static bool is_nonnegative(Arena *arena, const Value *scalar)
{
    Dims elements;
    return scalar->fact.nonnegative || (fact_elements(arena, &scalar->fact, 1, &elements) && elements.count == 1 &&
                                        dim_at_most(dim_of(0), elements.at[0]));
}

/* Gather(x, Range(a, b)) => Gather(x, Reshape(Range(a, b), [-1])), where a Slice would count a or b from the end */
static Value *part_from_range(Rewriter *rw, const Node *gather, Value *indices)
{
    (void)gather;
    const Node *range = sole_producer(indices, OP_RANGE);
    if (!range || (is_nonnegative(rw->arena, node_input(range, 0)) && is_nonnegative(rw->arena, node_input(range, 1))))
        return NULL;
    return emit_reshape(rw, indices, INTS(-1));
}

/* ---- div-mul-fusion ---- */

/* (1 / x) * y => -(-(1 / x)) * y, for integers */
static Value *part_from_reciprocal(Rewriter *rw, const Node *product, Value *factor)
{
    (void)product;
    const Node *division = is_integer(factor->fact.type) ? sole_producer(factor, OP_DIV) : NULL;
    if (!division || !is_filled_with(rw, node_input(division, 0), 1))
        return NULL;
    return EMIT(rw, OP_NEG, NO_ATTRIBUTES, EMIT(rw, OP_NEG, NO_ATTRIBUTES, factor));
}

/* ---- reshape-fusion ---- */

/* Whether the entries, from this place in a Reshape's target on, copy a length of the data that may be 0. */
static bool may_copy_zero(const Value *data, Ints entries, int64_t place)
{
    for (int i = 0; i < entries.count; i++)
        if (entries.at[i] == 0 && !dim_at_most(dim_of(1), fact_dim(&data->fact, place + i)))
            return true;
    return false;
}

/* Reshape(x, Concat([0], n)) => Reshape(x, Reshape(Concat([0], n), [-1])) */
static Value *part_from_list(Rewriter *rw, const Node *reshape, Value *target)
{
    const Node *list = sole_producer(target, OP_CONCAT);
    int computed = 0;
    int64_t place = 0;
    bool beside_zero = false;
    for (int i = 0; list && i < list->input_count; i++) {
        Ints entries;
        bool known = known_ints(rw, node_input(list, i), &entries);
        if (!known && !dim_is(fact_count(&node_input(list, i)->fact), 1))
            return NULL;
        beside_zero |= known && may_copy_zero(node_input(reshape, 0), entries, place);
        computed += !known;
        place += known ? entries.count : 1;
    }
    return computed == 1 && beside_zero ? emit_reshape(rw, target, INTS(-1)) : NULL;
}

/* ---- stored-zero-divisor ---- */

/* Div(x, zeros) => Div(x, Mul(x, zeros)) in an inner graph. It still fails, but only if it is reached. A default
 * session would see through an Identity, so that is the last resort. */
static Value *hide_zero_divisor(Rewriter *rw, const Node *division, Value *divisor)
{
    Value *dividend = node_input(division, 0);
    if (!division->graph->owner || !is_zero_divisor(rw->arena, rw->target, &division->inputs[1]) ||
        is_hidden_divisor(division))
        return NULL;
    Value *product = dividend->fact.constant ? NULL : EMIT(rw, OP_MUL, NO_ATTRIBUTES, dividend, divisor);
    return product || divisor->kind != VALUE_CONSTANT ? product : EMIT(rw, OP_IDENTITY, NO_ATTRIBUTES, divisor);
}

/* `emit` gives what the node is to read in the place of that input, or NULL if it needs no shield. */
static const struct {
    OpKind kind;
    int input;
    Quirk quirk;
    Value *(*emit)(Rewriter *rw, const Node *node, Value *input);
} shields[] = {
    {OP_GATHER, 1, QUIRK_RANGE_GATHER_FUSION, part_from_range},
    {OP_MUL, 0, QUIRK_DIV_MUL_FUSION, part_from_reciprocal},
    {OP_MUL, 1, QUIRK_DIV_MUL_FUSION, part_from_reciprocal},
    {OP_RESHAPE, 1, QUIRK_RESHAPE_FUSION, part_from_list},
    {OP_DIV, 1, QUIRK_STORED_ZERO_DIVISOR, hide_zero_divisor},
    {OP_MOD, 1, QUIRK_STORED_ZERO_DIVISOR, hide_zero_divisor},
};

static void shield(Node *node, void *data)
{
    Optimizer *optimizer = data;
    for (int i = 0; i < COUNT_OF(shields); i++) {
        if (node->kind != shields[i].kind || !node_input(node, 0) || !node_input(node, 1) ||
            !has_quirk(&optimizer->options->target, shields[i].quirk))
            continue;
        ArenaMark mark = arena_mark(optimizer->scratch);
        Rewriter rw = rewriter_at(optimizer, node);
        Value *between = shields[i].emit(&rw, node, node_input(node, shields[i].input));
        if (end_rewrite(&rw, node, rewrite_input(node, shields[i].input, between)))
            between->producer->reason = reason_of_text(
                arena_format(rw.model->arena, "it works around the quirk %s", quirk_infos[shields[i].quirk].name));
        arena_rewind(optimizer->scratch, mark);
    }
}

void add_shields(Optimizer *optimizer)
{
    for_all_nodes(optimizer->model->graph, shield, optimizer);
}
