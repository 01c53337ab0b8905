/* Rotary position embeddings that are spelled out, as the standard operator. Measure: the number of Concat nodes that
 * join the two halves of a head. */
#include "passes/match/match.h"

enum { RANK = 4, MAX_DEPTH = 8 };

/* The x, if the value is the first or the second half of x along its last axis. */
static Value *halved(Rewriter *rw, const Value *value, int which)
{
    const Node *cut = value && value->fact.rank == RANK ? value->producer : NULL;
    if (!cut || cut->state < NODE_INFERRED || (cut->kind != OP_SPLIT && cut->kind != OP_SLICE))
        return NULL;
    Value *x = node_input(cut, 0);
    Dim half = value->fact.dims[RANK - 1];
    if (x->fact.rank != RANK || !dim_is_constant(half) || half.offset < 1 ||
        !dim_same(dim_add(half, half), x->fact.dims[RANK - 1]) ||
        !dims_same(dims_between(&x->fact, 0, RANK - 1), dims_between(&value->fact, 0, RANK - 1)))
        return NULL;
    if (cut->kind == OP_SPLIT)
        return cut->output_count == 2 && cut->outputs[which] == value ? x : NULL;
    SliceRange *ranges;
    if (!ranges_of(rw, cut, &ranges))
        return NULL;
    for (int axis = 0; axis < RANK; axis++)
        if (ranges[axis].step != 1)
            return NULL;
    return dim_is(ranges[RANK - 1].start, which * half.offset) ? x : NULL;
}

static bool joins_halves(const Node *concat)
{
    int axis;
    return concat && concat->kind == OP_CONCAT && concat->input_count == 2 && axis_of(concat, 0, &axis) &&
           axis == concat->outputs[0]->fact.rank - 1;
}

/* The x of Concat(-second half of x, first half of x). */
static Value *half_turned(Rewriter *rw, const Value *value)
{
    const Node *concat = sole_producer(value, OP_CONCAT);
    const Node *negation = joins_halves(concat) ? sole_producer(node_input(concat, 0), OP_NEG) : NULL;
    Value *x = negation ? halved(rw, node_input(negation, 0), 1) : NULL;
    return x && x == halved(rw, node_input(concat, 1), 0) ? x : NULL;
}

static bool stores_equal_halves(Rewriter *rw, const Tensor *stored, int64_t half)
{
    const Tensor *tensor = tensor_load(rw->arena, stored);
    for (int64_t i = 0; i < tensor->count; i++)
        if (i % (2 * half) < half && tensor_real(tensor, i) != tensor_real(tensor, i + half))
            return false;
    return true;
}

/* Whether each row of the result is made from a row of the first input, element by element. */
static bool keeps_rows(Rewriter *rw, const Node *node)
{
    int axis, last = node_input(node, 0) ? node_input(node, 0)->fact.rank - 1 : -1;
    SliceRange *ranges;
    double factor;
    switch (node->kind) {
    case OP_MUL:
        return known_fill(rw, node_input(node, 1), &factor);
    case OP_GATHER:
        return axis_of(node, 0, &axis) && axis != last;
    case OP_SLICE:
        return last >= 0 && ranges_of(rw, node, &ranges) && ranges[last].step == 1;
    default:
        return is_view(node) || node->kind == OP_COS || node->kind == OP_SIN || node->kind == OP_CAST ||
               node->kind == OP_EXPAND;
    }
}

/* The operator has one angle for each pair, so a table must repeat its first half. */
static bool has_equal_halves(Rewriter *rw, const Value *table, int64_t half, int depth)
{
    if (half < 1 || !is_real(table->fact.type) || !dim_is(fact_dim(&table->fact, -1), 2 * half))
        return false;
    if (table->fact.constant)
        return stores_equal_halves(rw, table->fact.constant, half);
    const Node *node = depth < MAX_DEPTH ? producer_of(table, OP_UNKNOWN) : NULL;
    if (joins_halves(node))
        return node_input(node, 0) == node_input(node, 1);
    return node && keeps_rows(rw, node) && has_equal_halves(rw, node_input(node, 0), half, depth + 1);
}

static Dim broadcast_dim(const Value *table, int axis)
{
    return table->fact.rank < RANK - axis ? dim_of(1) : fact_dim(&table->fact, axis - RANK);
}

/* A table that broadcasts to x, as [batch, length, half]. ONNX Runtime does not broadcast it. */
static Value *emit_table(Rewriter *rw, Value *table, const Fact *x, int length_axis, int64_t half)
{
    int heads_axis = length_axis == 1 ? 2 : 1;
    Dim batch = broadcast_dim(table, 0), length = broadcast_dim(table, length_axis),
        width = broadcast_dim(table, RANK - 1);
    if (!dim_is(broadcast_dim(table, heads_axis), 1) || !dim_same(length, x->dims[length_axis]))
        return NULL;
    table = emit_view(rw, table, DIMS(batch, length, width));
    if (!dim_is(width, half))
        table = EMIT(rw, OP_SLICE, NO_ATTRIBUTES, table, emit_ints(rw, INTS(0)), emit_ints(rw, INTS(half)),
                     emit_ints(rw, INTS(2)));
    if (dim_same(batch, x->dims[0]))
        return table;
    return EMIT(rw, OP_EXPAND, NO_ATTRIBUTES, table, emit_dims(rw, DIMS(x->dims[0], dim_of(1), dim_of(1))));
}

/* x is [batch, heads, length, size] or [batch, length, heads, size], as the tables tell. */
static bool fuse_rotation(Rewriter *rw, Node *node, Value *x, Value *cos, Value *sin)
{
    const Fact *fact = &x->fact;
    int64_t half = fact->dims[RANK - 1].offset / 2;
    if (!same_shape(x, node->outputs[0]) || (fact->type != TYPE_FLOAT && fact->type != TYPE_FLOAT16))
        return false;
    Value *fused = EMIT(rw, OP_ROTARY_EMBEDDING, NO_ATTRIBUTES, x, emit_table(rw, cos, fact, 2, half),
                        emit_table(rw, sin, fact, 2, half));
    Dim heads = fact->dims[2];
    if (!fused && dim_is_constant(heads) && heads.offset > 0) {
        Value *packed = emit_view(rw, x, DIMS(fact->dims[0], fact->dims[1], dim_mul(heads, fact->dims[3])));
        fused = EMIT(rw, OP_ROTARY_EMBEDDING, ATTRIBUTES(int_attribute("num_heads", heads.offset)), packed,
                     emit_table(rw, cos, fact, 1, half), emit_table(rw, sin, fact, 1, half));
        fused = emit_view(rw, fused, fact_dims(fact));
    }
    return rewrite_to(rw, node, fused);
}

/* x * cos + Concat(-b, a) * sin, where a and b are the halves of x */
static bool fuse_turned_sum(Rewriter *rw, Node *sum)
{
    for (int side = 0; side < 2; side++) {
        const Node *straight = sole_producer(node_input(sum, !side), OP_MUL),
                   *turned = sole_producer(node_input(sum, side), OP_MUL);
        for (int factor = 0; turned && factor < 2; factor++) {
            Value *x = half_turned(rw, node_input(turned, factor));
            Value *cos = other_operand(straight, x), *sin = node_input(turned, !factor);
            int64_t half = x ? x->fact.dims[RANK - 1].offset / 2 : 0;
            if (cos && has_equal_halves(rw, cos, half, 0) && has_equal_halves(rw, sin, half, 0))
                return fuse_rotation(rw, sum, x, cos, sin);
        }
    }
    return false;
}

/* Concat(a * cos - b * sin, b * cos + a * sin), where a and b are the halves of x */
static bool fuse_joined_halves(Rewriter *rw, Node *concat)
{
    const Node *first = joins_halves(concat) ? sole_producer(node_input(concat, 0), OP_SUB) : NULL;
    const Node *second = first ? sole_producer(node_input(concat, 1), OP_ADD) : NULL;
    const Node *a_cos = second ? sole_producer(node_input(first, 0), OP_MUL) : NULL;
    const Node *b_sin = a_cos ? sole_producer(node_input(first, 1), OP_MUL) : NULL;
    if (!b_sin)
        return false;
    int a_side = !halved(rw, node_input(a_cos, 0), 0), b_side = !halved(rw, node_input(b_sin, 0), 1);
    Value *a = node_input(a_cos, a_side), *cos = node_input(a_cos, !a_side);
    Value *b = node_input(b_sin, b_side), *sin = node_input(b_sin, !b_side);
    Value *x = halved(rw, a, 0);
    if (!x || x != halved(rw, b, 1) || !dim_same(fact_dim(&cos->fact, -1), fact_dim(&a->fact, -1)) ||
        !dim_same(fact_dim(&sin->fact, -1), fact_dim(&a->fact, -1)))
        return false;
    for (int side = 0; side < 2; side++)
        if (other_operand(sole_producer(node_input(second, side), OP_MUL), b) == cos &&
            other_operand(sole_producer(node_input(second, !side), OP_MUL), a) == sin)
            return fuse_rotation(rw, concat, x, cos, sin);
    return false;
}

static bool fuse_rotary(Rewriter *rw, Node *node)
{
    return wants_operator(rw, OP_ROTARY_EMBEDDING, node->outputs[0]->fact.type) &&
           (node->kind == OP_ADD ? fuse_turned_sum : fuse_joined_halves)(rw, node);
}

const Rule rotary_rules[] = {
    {"fuse-rotary", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ADD, OP_CONCAT), fuse_rotary,
     "A spelled-out rotation of the two halves of each head becomes RotaryEmbedding (`--target-opset` 23)."},
    {0},
};
