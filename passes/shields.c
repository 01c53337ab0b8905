#include "passes/shields.h"

#include "passes/hazards.h"
#include "passes/optimizer.h"
#include "passes/rewriter.h"
#include "passes/unchecked_fusions.h"
#include "src/base/side_table.h"
#include "src/ir/edit.h"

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

/* ---- cast-transpose-fusion ---- */

/* Whether it moves the first axis behind the other batch axes, as ONNX Runtime's FusedMatMul can. */
static bool moves_first_axis_back(const Node *transpose)
{
    Ints order = transpose ? attr_ints(transpose->attributes, "perm") : NO_INTS;
    if (order.count < 3)
        return false;
    for (int i = 0; i < order.count - 2; i++)
        if (order.at[i] != i + 1)
            return false;
    return true;
}

/* MatMul(Cast(Transpose(x)), w) => MatMul(Concat(Cast(Transpose(x))), w). At fixed shapes a default session would see
 * through a Reshape. */
static Value *part_from_transpose(Rewriter *rw, const Node *product, Value *operand)
{
    const Node *cast = producer_of(operand, OP_CAST);
    const Fact *left = &node_input(product, 0)->fact, *right = &node_input(product, 1)->fact;
    bool is_cast = cast ? is_real(operand->fact.type) : operand->fact.type == TYPE_FLOAT16;
    if (!is_cast || left->rank == right->rank || !fact_has_rank(&operand->fact) ||
        !moves_first_axis_back(producer_of(cast ? node_input(cast, 0) : operand, OP_TRANSPOSE)))
        return NULL;
    return EMIT(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), operand);
}

/* ---- stored-zero-divisor ---- */

/* Div(x, zeros) => Div(x, Div(zeros, x)) in an inner graph, and so for Mod. It still fails, but only if it is reached.
 * A default session would see through an Identity, so that is the last resort. */
static Value *hide_zero_divisor(Rewriter *rw, const Node *division, Value *divisor)
{
    Value *dividend = node_input(division, 0);
    if (!division->graph->owner || !is_zero_divisor(rw->arena, rw->target, &division->inputs[1]) ||
        is_hidden_divisor(division))
        return NULL;
    Value *hidden = dividend->fact.constant ? NULL : EMIT(rw, division->kind, division->attributes, divisor, dividend);
    return hidden || divisor->kind != VALUE_CONSTANT ? hidden : EMIT(rw, OP_IDENTITY, NO_ATTRIBUTES, divisor);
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
    {OP_MATMUL, 0, QUIRK_CAST_TRANSPOSE_FUSION, part_from_transpose},
    {OP_MATMUL, 1, QUIRK_CAST_TRANSPOSE_FUSION, part_from_transpose},
    {OP_DIV, 1, QUIRK_STORED_ZERO_DIVISOR, hide_zero_divisor},
    {OP_MOD, 1, QUIRK_STORED_ZERO_DIVISOR, hide_zero_divisor},
};

/* ---- stored-bool ---- */

static Value *cast_from_bytes(Rewriter *rw, Value *stored)
{
    const Value *bytes = emit_cast(rw, stored, TYPE_INT8);
    return bytes && bytes->fact.constant ? emit_cast(rw, emit_constant(rw, bytes->fact.constant), TYPE_BOOL) : NULL;
}

/* ---- shared-constant ---- */

/* Notes the constant as read. OpenCV folds a Concat of shapes, and has no trouble with those. */
static bool rereads_constant(SideTable *read, const Node *node, int index)
{
    const Value *input = node_input(node, index);
    if (!input || input->kind != VALUE_CONSTANT || input->use_count < 2)
        return false;
    bool again = side_get(read, input->id);
    side_set(read, input->id, node);
    return again && (node->kind == OP_GATHER_ELEMENTS || (node->kind == OP_MATMUL && index == 0) ||
                     (node->kind == OP_CONCAT && (is_real(input->fact.type) || input->fact.rank > 1)));
}

static void unshare_constants(Optimizer *optimizer, SideTable *read, Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const Tensor *tensor = rereads_constant(read, node, i) ? node_input(node, i)->fact.constant : NULL;
        Rewriter rw = rewriter_at(optimizer, node);
        if (tensor && affords(&rw, tensor_file_size(tensor)))
            node_set_input(node, i, constant_new(node->graph, tensor));
    }
}

/* ---- All of them ---- */

typedef struct Walk {
    Optimizer *optimizer;
    SideTable constants_read;
} Walk;

static void commit(Rewriter *rw, Node *node, int input, Value *between, Quirk quirk)
{
    if (end_rewrite(rw, node, rewrite_input(node, input, between)))
        between->producer->reason =
            reason_of_text(arena_format(rw->model->arena, "it works around the quirk %s", quirk_infos[quirk].name));
}

static void shield_inputs(Optimizer *optimizer, Node *node)
{
    for (int i = 0; i < COUNT_OF(shields); i++) {
        if (node->kind != shields[i].kind || !node_input(node, 0) || !node_input(node, 1) ||
            !has_quirk(&optimizer->options->target, shields[i].quirk))
            continue;
        Rewriter rw = rewriter_at(optimizer, node);
        int input = shields[i].input;
        commit(&rw, node, input, shields[i].emit(&rw, node, node_input(node, input)), shields[i].quirk);
    }
}

static void shield_stored_bools(Optimizer *optimizer, Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        Rewriter rw = rewriter_at(optimizer, node);
        if (input && input->kind == VALUE_CONSTANT && input->fact.type == TYPE_BOOL)
            commit(&rw, node, i, cast_from_bytes(&rw, input), QUIRK_STORED_BOOL);
    }
}

/* Twice, since either operand may begin a pattern. */
static void break_fusions(Optimizer *optimizer, Node *node)
{
    for (int i = 0, input; i < 2 && (input = input_fused_wrongly(node, optimizer->waived.fusions)) >= 0; i++) {
        Rewriter rw = rewriter_at(optimizer, node);
        commit(&rw, node, input, EMIT(&rw, OP_IDENTITY, NO_ATTRIBUTES, node_input(node, input)),
               QUIRK_UNCHECKED_FUSIONS);
    }
}

static void shield(Node *node, void *data)
{
    Walk *walk = data;
    Optimizer *optimizer = walk->optimizer;
    const Target *target = &optimizer->options->target;
    ArenaMark mark = arena_mark(optimizer->scratch);
    shield_inputs(optimizer, node);
    if (has_quirk(target, QUIRK_STORED_BOOL))
        shield_stored_bools(optimizer, node);
    if (has_quirk(target, QUIRK_UNCHECKED_FUSIONS))
        break_fusions(optimizer, node);
    if (has_quirk(target, QUIRK_SHARED_CONSTANT) && !optimizer->waived.shared_constants)
        unshare_constants(optimizer, &walk->constants_read, node);
    arena_rewind(optimizer->scratch, mark);
}

static void walk_graph(Optimizer *optimizer, void (*visit)(Node *node, void *walk))
{
    Arena *arena = arena_new(optimizer->model->env);
    for_all_nodes(optimizer->model->graph, visit, &(Walk){optimizer, {arena}});
    arena_free(arena);
}

void add_shields(Optimizer *optimizer)
{
    walk_graph(optimizer, shield);
}

static void waive_for_node(Node *node, void *data)
{
    Walk *walk = data;
    Optimizer *optimizer = walk->optimizer;
    const QuirkSetting *quirks = optimizer->options->target.quirks;
    if (quirks[QUIRK_UNCHECKED_FUSIONS] == QUIRK_BY_SCOPE)
        optimizer->waived.fusions |= harmful_patterns(node);
    for (int i = 0; i < node->input_count && quirks[QUIRK_SHARED_CONSTANT] == QUIRK_BY_SCOPE; i++)
        optimizer->waived.shared_constants |= rereads_constant(&walk->constants_read, node, i);
}

void waive_shields(Optimizer *optimizer)
{
    walk_graph(optimizer, waive_for_node);
}
