/* Keeps activations at rank 2, so that MatMul and Add become Gemm, and a Gemm needs no views around it.
 * Measure: the nodes of higher rank, other than views. */
#include "passes/match/match.h"

#include <stdlib.h>

/* Connected nodes that each work row by row on the same leading axes. A member's scratch is set. */
typedef struct Rows {
    Rewriter *rw;
    Dims leading;
    VEC(Node *) members;
    Table results; /* of each member: its own, and then its flat one */
} Rows;

static bool has_rows(const Rows *rows, const Value *value)
{
    const Fact *fact = &value->fact;
    Dim width = fact_dim(fact, -1);
    return !fact->constant && fact->rank == rows->leading.count + 1 &&
           dims_same(dims_between(fact, 0, fact->rank - 1), rows->leading) && dim_is_constant(width) &&
           width.offset > 0;
}

static bool is_linear(const Node *node)
{
    const Value *weight = node->kind == OP_MATMUL ? node_input(node, 1) : NULL;
    return weight && weight->kind == VALUE_CONSTANT && weight->fact.rank == 2 && is_real(weight->fact.type);
}

static bool works_on_last_axis(Rewriter *rw, const Node *node)
{
    Ints axes;
    if (node->kind == OP_REDUCE_MEAN)
        return attr_int(node->attributes, "keepdims", 1) &&
               ints_argument(call_of(rw, node), "axes", 1, &axes) == GIVEN_KNOWN && ints_equal(axes, INTS(-1));
    return (node->kind == OP_LAYER_NORMALIZATION || node->kind == OP_RMS_NORMALIZATION) &&
           !node->signature->nonstandard && attr_int(node->attributes, "axis", -1) == -1;
}

static bool can_join(const Rows *rows, const Node *node)
{
    if (!node || node->state != NODE_INFERRED || node->graph != rows->rw->origin->graph || node->output_count != 1 ||
        !has_rows(rows, node->outputs[0]) || node->outputs[0]->pinned || reads_dequantized(node) ||
        node->sensitivity & FEEDS_QUANTIZER)
        return false;
    if (node->outputs[0]->use_count > MAX_SIBLINGS)
        return false;
    if (is_linear(node))
        return has_rows(rows, node_input(node, 0));
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (input && !(has_rows(rows, input) && (i == 0 || is_pointwise(node))) && input->fact.rank != 0 &&
            input->fact.rank != 1)
            return false;
    }
    return is_pointwise(node) || works_on_last_axis(rows->rw, node);
}

static bool starts_gemm(const Node *node)
{
    const Node *reader = is_linear(node) ? sole_reader(node->outputs[0]) : NULL;
    return reader && reader->kind == OP_ADD;
}

/* The result of a view of a matrix with the same rows, which goes if its reader is flattened. */
static bool is_unflattened(const Value *value)
{
    const Node *view = sole_producer(value, OP_UNKNOWN);
    const Fact *flat = is_view(view) ? &node_input(view, 0)->fact : NULL;
    return flat && flat->rank == 2 && value->fact.rank > 2 && dim_same(flat->dims[1], fact_dim(&value->fact, -1));
}

/* A view of rows as a matrix, which goes if they are flattened before it. */
static bool flattens(const Node *node)
{
    return is_view(node) && node->outputs[0]->fact.rank == 2 &&
           dim_same(node->outputs[0]->fact.dims[1], fact_dim(&node_input(node, 0)->fact, -1));
}

static bool is_start(const Node *node)
{
    return starts_gemm(node) ||
           (node->kind == OP_ADD && (is_unflattened(node_input(node, 0)) || is_unflattened(node_input(node, 1))));
}

/* False on meeting an earlier start, whose job this is. */
static bool join(Rows *rows, Node *node)
{
    if (!node || address_get(&rows->results, node) || !can_join(rows, node))
        return true;
    *address_slot(&rows->results, node) = node->outputs[0];
    VEC_PUSH(rows->rw->arena, &rows->members, node);
    return !is_start(node) || node->order >= rows->rw->origin->order;
}

static bool gather_members(Rows *rows, Node *first)
{
    bool ours = join(rows, first);
    for (size_t i = 0; ours && i < rows->members.count; i++) {
        const Node *node = rows->members.at[i];
        for (int j = 0; ours && j < node->input_count; j++)
            if (node_input(node, j) && has_rows(rows, node_input(node, j)))
                ours = join(rows, node_input(node, j)->producer);
        FOR_EACH_USE (use, node->outputs[0])
            ours = ours && join(rows, use->user);
    }
    return ours && rows->members.count > 0;
}

static bool is_member(const Rows *rows, const Node *node)
{
    return node && address_get(&rows->results, node);
}

/* A view at the edge is free where it can merge with one that is there. */
static int nodes_saved(const Rows *rows)
{
    int saved = -1; /* a list of the leading dimensions */
    for (size_t i = 0; i < rows->members.count; i++) {
        const Node *node = rows->members.at[i];
        bool leaves = false;
        saved += starts_gemm(node) && is_member(rows, sole_reader(node->outputs[0]));
        FOR_EACH_USE (use, node->outputs[0]) {
            leaves |= !is_member(rows, use->user) && !is_view(use->user);
            saved += flattens(use->user);
        }
        saved -= leaves;
        for (int j = 0; j < node->input_count; j++) {
            const Value *input = node_input(node, j);
            if (input && has_rows(rows, input) && !is_member(rows, input->producer))
                saved += is_unflattened(input) - !is_view(sole_producer(input, OP_UNKNOWN));
        }
    }
    return saved;
}

static int by_order(const void *a, const void *b)
{
    return (*(Node *const *)a)->order < (*(Node *const *)b)->order ? -1 : 1;
}

/* The member again at rank 2. */
static Value *emit_flat(Rows *rows, Node *node)
{
    Rewriter *rw = rows->rw;
    Value **inputs = inputs_of(rw, node);
    rw->before = node;
    rw->origin = node;
    for (int i = 0; i < node->input_count; i++)
        if (inputs[i] != OMITTED && has_rows(rows, inputs[i]))
            inputs[i] = is_member(rows, inputs[i]->producer)
                            ? address_get(&rows->results, inputs[i]->producer)
                            : emit_reshape(rw, inputs[i], INTS(-1, fact_dim(&inputs[i]->fact, -1).offset));
    return emit(rw, node->kind, node->attributes, node->input_count, inputs);
}

static bool is_read_outside(const Rows *rows, const Node *node)
{
    FOR_EACH_USE (use, node->outputs[0])
        if (!is_member(rows, use->user))
            return true;
    return false;
}

static bool rebuild(Rows *rows)
{
    Rewriter *rw = rows->rw;
    Value **restored = NEW(rw->arena, Value *, rows->members.count);
    qsort(rows->members.at, rows->members.count, sizeof(Node *), by_order);
    for (size_t i = 0; i < rows->members.count; i++) {
        Node *node = rows->members.at[i];
        bool leaves = is_read_outside(rows, node);
        Value *flat = emit_flat(rows, node);
        restored[i] = leaves ? emit_any_view(rw, flat, fact_dims(&node->outputs[0]->fact)) : NULL;
        if (!flat || (leaves && !restored[i]))
            return false;
        *address_slot(&rows->results, node) = flat;
    }
    for (size_t i = 0; i < rows->members.count; i++)
        rewrite_value(rw, rows->members.at[i]->outputs[0], restored[i]);
    return true;
}

static bool flatten_to_gemm(Rewriter *rw, Node *node)
{
    const Fact *result = &node->outputs[0]->fact;
    if (result->rank < 3 || !is_start(node) || rw->opset < 7)
        return false;
    Rows rows = {rw, dims_between(result, 0, result->rank - 1), .results = {rw->arena}};
    return gather_members(&rows, node) && nodes_saved(&rows) > 0 && rebuild(&rows);
}

const Rule flatten_rules[] = {
    {"flatten-to-gemm", LEVEL_AGGRESSIVE, STAGE_FINISH, ON(OP_MATMUL, OP_ADD), flatten_to_gemm,
     "Activations stay at rank 2 where that turns enough MatMuls and Adds into Gemms, or frees Gemms of their views."},
    {0},
};
