/* Nodes whose work broadcasting does anyway. Measure: the operands that are expanded, uniform or viewed. */
#include "passes/match/match.h"

#define BROADCASTERS                                                                                            \
    ON(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_POW, OP_MOD, OP_MIN, OP_MAX, OP_SUM, OP_AND, OP_OR, OP_XOR, OP_WHERE, \
       OP_EQUAL, OP_LESS, OP_GREATER, OP_LESS_OR_EQUAL, OP_GREATER_OR_EQUAL, OP_MATMUL, OP_CAST, OP_NOT)

enum { MAX_NARROWED_NODES = 256, MAX_NARROWED_DEPTH = 6 };

/* A smaller operand, followed down to the nodes that broadcast it to their full shape anyway. */
typedef struct Narrowing {
    Rewriter *rw;
    int nodes_left;
    Replacements replacements;
} Narrowing;

/* Not those whose runtimes treat a scalar or an empty operand in another way, such as Pow and an integer Div. */
static bool takes_narrow_operands(const Node *node)
{
    static const OpKind kinds[] = {OP_ADD, OP_SUB, OP_MUL, OP_AND, OP_OR, OP_NOT, OP_WHERE, OP_CAST, OP_EQUAL};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (node->kind == kinds[i])
            return node->state == NODE_INFERRED && !node->stale && !node->outputs[0]->pinned;
    return false;
}

static bool narrow_readers(Narrowing *change, Value *full, Value *narrow, int depth)
{
    Rewriter *rw = change->rw;
    if (same_shape(narrow, full)) {
        VEC_PUSH(rw->arena, &change->replacements, ((Replacement){full, narrow}));
        return true;
    }
    if (!narrow || depth == 0 || !broadcasts_to(&narrow->fact, &full->fact))
        return false;
    FOR_EACH_USE (use, full) {
        Node *reader = use->user;
        if (!takes_narrow_operands(reader) || reader->graph != full->graph || --change->nodes_left < 0)
            return false;
        Value **inputs = inputs_of(rw, reader);
        for (int i = 0; i < reader->input_count; i++)
            inputs[i] = inputs[i] == full ? narrow : inputs[i];
        rw->origin = rw->before = reader;
        Value *lean = emit(rw, reader->kind, reader->attributes, reader->input_count, inputs);
        if (!narrow_readers(change, reader->outputs[0], lean, depth - 1))
            return false;
    }
    return true;
}

/* Gives the node another operand, if its result keeps its shape, or its readers' results do, at most `depth` steps on.
 * Sum, Min and Max broadcast only from opset 8. */
static bool rewrite_operand(Rewriter *rw, Node *node, int index, Value *operand, int depth)
{
    if (rw->opset < 8)
        return false;
    Value **inputs = inputs_of(rw, node);
    inputs[index] = operand;
    Narrowing change = {rw, MAX_NARROWED_NODES};
    if (!narrow_readers(&change, node->outputs[0], emit(rw, node->kind, node->attributes, node->input_count, inputs),
                        depth))
        return end_rewrite(rw, node, false);
    return rewrite_values(rw, change.replacements);
}

/* The input of an Expand, or of a Tile that repeats only axes of length 1. */
static Value *before_repeats(const Value *operand)
{
    const Node *node = producer_of(operand, OP_UNKNOWN);
    return node && (node->kind == OP_EXPAND ||
                    (node->kind == OP_TILE && broadcasts_to(&node_input(node, 0)->fact, &operand->fact)))
               ? node_input(node, 0)
               : NULL;
}

/* What stands for an operand if broadcasting can do the rest: what it repeats, its one row, or its one number. */
static Value *before_broadcasting(Rewriter *rw, const Node *node, Value *operand)
{
    Value *narrow = before_repeats(operand);
    if (node->kind == OP_MATMUL)
        return narrow && narrow->fact.rank >= 2 &&
                       dims_same(DIMS(fact_dim(&narrow->fact, -1), fact_dim(&narrow->fact, -2)),
                                 DIMS(fact_dim(&operand->fact, -1), fact_dim(&operand->fact, -2)))
                   ? narrow
                   : NULL;
    bool is_exponent = node->kind == OP_POW && operand == node->inputs[1].value;
    if (!(node->traits & ELEMENTWISE) || (is_exponent && has_quirk(rw->target, QUIRK_SCALAR_EXPONENT)))
        return NULL;
    const Node *lookup = sole_producer(operand, OP_GATHER);
    if (lookup && node_input(lookup, 1)->fact.fill && node_input(lookup, 0)->fact.constant &&
        attr_int(lookup->attributes, "axis", 0) == 0) {
        Value *row = EMIT(rw, OP_GATHER, NO_ATTRIBUTES, node_input(lookup, 0),
                          emit_constant(rw, node_input(lookup, 1)->fact.fill));
        return row && row->fact.constant ? row : NULL;
    }
    const Tensor *stored = operand->fact.constant;
    if (stored && stored->type == TYPE_BOOL && stored->rank > 0 && (node->kind == OP_AND || node->kind == OP_OR))
        return emit_constant(rw, fact_fill(rw->arena, &operand->fact));
    return operand->producer && operand->fact.fill ? emit_constant(rw, operand->fact.fill) : narrow;
}

static bool hides_zero_divisor(Rewriter *rw, const Node *node, int index)
{
    const Value *operand = node_input(node, index);
    double fill;
    return has_quirk(rw->target, QUIRK_EMPTY_ZERO_DIVISOR) && (node->kind == OP_DIV || node->kind == OP_MOD) &&
           index == 1 && !is_real(operand->fact.type) && !dim_at_most(dim_of(1), fact_count(&operand->fact)) &&
           !(known_fill(rw, operand, &fill) && fill != 0);
}

/* x + Expand(y) => x + y, where the result keeps its shape, or a later one does */
static bool broadcast_implicitly(Rewriter *rw, Node *node)
{
    for (int i = 0; i < node->input_count && node->input_count <= MAX_SIBLINGS; i++) {
        Value *narrow = before_broadcasting(rw, node, node_input(node, i));
        if (narrow && !hides_zero_divisor(rw, node, i) &&
            rewrite_operand(rw, node, i, narrow, takes_narrow_operands(node) ? MAX_NARROWED_DEPTH : 0))
            return true;
    }
    return false;
}

/* The input of a view that only puts axes of length 1 in front, and that nothing else reads. */
static Value *before_leading_ones(const Value *operand)
{
    const Node *view = sole_producer(operand, OP_UNKNOWN);
    Value *data = is_view(view) && !reads_dequantized(view) ? node_input(view, 0) : NULL;
    if (!data || !fact_has_rank(&data->fact))
        return NULL;
    int added = operand->fact.rank - data->fact.rank;
    return added > 0 && dims_same(dims_between(&operand->fact, added, operand->fact.rank), fact_dims(&data->fact)) &&
                   dim_is(dims_product(dims_between(&operand->fact, 0, added)), 1)
               ? data
               : NULL;
}

/* x + Unsqueeze(y, 0) => x + y, where the result keeps its shape */
static bool drop_leading_ones(Rewriter *rw, Node *node)
{
    bool multiplies = node->kind == OP_MATMUL;
    for (int i = 0;
         i < node->input_count && node->input_count <= MAX_SIBLINGS && (multiplies || node->traits & ELEMENTWISE);
         i++) {
        Value *data = before_leading_ones(node_input(node, i));
        if (data && data->fact.rank >= (multiplies ? 2 : 1) && rewrite_operand(rw, node, i, data, 0))
            return true;
    }
    return false;
}

const Rule broadcasting_rules[] = {
    {"broadcast-implicitly", LEVEL_EXACT, STAGE_FUSE, BROADCASTERS, broadcast_implicitly,
     "An Expand or Tile that broadcasting makes needless goes, and a uniform operand becomes a scalar."},
    {"drop-leading-ones", LEVEL_EXACT, STAGE_FINISH, BROADCASTERS, drop_leading_ones,
     "A view that only puts axes of length 1 in front goes, where broadcasting does the same."},
    {0},
};
