/* Attention that is spelled out, as the standard operator in its four-dimensional form. heads.c takes in what lies
 * around it. Measure: the number of Softmax nodes. */
#include "passes/match/dim_lists.h"
#include "passes/match/masks.h"
#include "passes/match/match.h"

enum { BATCH, HEADS, LENGTH, SIZE, RANK };
enum { MAX_STEPS = 12 };
/* The Reshape and the Transpose of each of q, k, v and the result. */
enum { NODES_AROUND_HEADS = 8 };

/* The chain from MatMul(q, k) to the weights that multiply the values. */
typedef struct Block {
    const Node *product;
    struct {
        const Node *node;
        int side;       /* the input that the chain comes in by */
    } steps[MAX_STEPS]; /* from last to first */
    int step_count;
    bool guarded;       /* NaN among the weights becomes 0 */
    bool float_softmax; /* whatever the type of the rest */
    Dim batch, heads;
} Block;

static bool is_float_or_half(const Value *value)
{
    return value->fact.type == TYPE_FLOAT || value->fact.type == TYPE_FLOAT16;
}

/* A view that joins batch and heads into one axis, or parts them. */
static bool regroups_heads(const Node *node)
{
    if (!is_view(node))
        return false;
    const Fact *from = &node_input(node, 0)->fact, *to = &node->outputs[0]->fact;
    return from->rank + to->rank == 2 * RANK - 1 && (from->rank == RANK || to->rank == RANK) &&
           dim_same(fact_dim(from, -2), fact_dim(to, -2)) && dim_same(fact_dim(from, -1), fact_dim(to, -1));
}

static bool only_recasts(const Node *node)
{
    return regroups_heads(node) || (node->kind == OP_CAST && is_float_or_half(node_input(node, 0)));
}

/* Where(c, scores, -inf) with the scores on this side. */
static bool hides_scores(Rewriter *rw, const Node *where, int side)
{
    double fill;
    return side > 0 && known_fill(rw, node_input(where, 3 - side), &fill) && fill <= HIDING_MASK;
}

static bool carries_scores(Rewriter *rw, const Node *node, int side)
{
    double scale = 1;
    switch (node->kind) {
    case OP_ADD:
        return true;
    case OP_WHERE:
        return hides_scores(rw, node, side);
    case OP_MUL:
    case OP_DIV:
        return beside_scale(rw, node->outputs[0], &scale) == node_input(node, side);
    default:
        return side == 0 && only_recasts(node);
    }
}

static bool add_step(Block *block, const Node *node, int side)
{
    if (block->step_count == MAX_STEPS)
        return false;
    block->steps[block->step_count].node = node;
    block->steps[block->step_count++].side = side;
    return true;
}

static bool match_scores(Rewriter *rw, const Value *scores, Block *block)
{
    const Node *node = block->product = sole_producer(scores, OP_UNKNOWN);
    if (!node || node->kind == OP_MATMUL)
        return node;
    for (int side = 0, count = block->step_count; side < node->input_count; side++, block->step_count = count)
        if (carries_scores(rw, node, side) && add_step(block, node, side) &&
            match_scores(rw, node_input(node, side), block))
            return true;
    return false;
}

/* The p of Where(IsNaN(p), 0, p), if nothing else reads it. */
static Value *guarded_by(Rewriter *rw, const Node *where)
{
    const Node *test = where->kind == OP_WHERE ? sole_producer(node_input(where, 0), OP_IS_NAN) : NULL;
    Value *p = test ? node_input(where, 2) : NULL;
    return p && p == node_input(test, 0) && p->use_count == 2 && same_shape(p, where->outputs[0]) &&
                   is_filled_with(rw, node_input(where, 1), 0)
               ? p
               : NULL;
}

static bool match_weights(Rewriter *rw, const Value *weights, Block *block)
{
    const Node *node = sole_producer(weights, OP_UNKNOWN);
    while (node && node->kind != OP_SOFTMAX) {
        const Value *guarded = guarded_by(rw, node);
        if (!guarded && !(only_recasts(node) && add_step(block, node, 0)))
            return false;
        if (guarded && block->guarded)
            return false;
        block->guarded |= guarded != NULL;
        node = guarded ? producer_of(guarded, OP_UNKNOWN) : sole_producer(node_input(node, 0), OP_UNKNOWN);
    }
    int axis;
    if (!node || !axis_of(node, -1, &axis) || axis != node->outputs[0]->fact.rank - 1)
        return false;
    block->float_softmax = node->outputs[0]->fact.type == TYPE_FLOAT;
    return add_step(block, node, 0) && match_scores(rw, node_input(node, 0), block);
}

/* ---- Shapes ---- */

/* Whether it is [batch, heads, ., .] or [batch * heads, ., .]. */
static bool has_heads(const Fact *fact, Dim batch, Dim heads)
{
    return fact->rank == RANK ? dims_same(dims_between(fact, 0, LENGTH), DIMS(batch, heads))
                              : fact->rank == RANK - 1 && dim_same(fact->dims[0], dim_mul(batch, heads));
}

/* Where no value shows batch and heads apart, there is one head. */
static bool find_heads(Block *block, const Value *q)
{
    const Node *view = producer_of(q, OP_UNKNOWN);
    const Fact *apart = regroups_heads(view) && q->fact.rank != RANK ? &node_input(view, 0)->fact : &q->fact;
    for (int i = 0; i < block->step_count; i++)
        if (block->steps[i].node->outputs[0]->fact.rank == RANK)
            apart = &block->steps[i].node->outputs[0]->fact;
    block->batch = fact_dim(apart, BATCH);
    block->heads = apart->rank == RANK ? apart->dims[HEADS] : dim_of(1);
    for (int i = 0; i < block->step_count; i++) {
        const Fact *step = &block->steps[i].node->outputs[0]->fact;
        if (!has_heads(step, block->batch, block->heads) || !dim_same(fact_dim(step, -2), fact_dim(&q->fact, -2)))
            return false;
    }
    return true;
}

/* The value as [batch, heads, ., .]. */
static Value *emit_heads(Rewriter *rw, const Block *block, Value *value)
{
    if (!value || !has_heads(&value->fact, block->batch, block->heads))
        return NULL;
    if (value->fact.rank == RANK)
        return value;
    const Node *view = producer_of(value, OP_UNKNOWN);
    if (regroups_heads(view) && has_heads(&node_input(view, 0)->fact, block->batch, block->heads))
        return node_input(view, 0);
    return emit_any_view(rw, value, DIMS(block->batch, block->heads, value->fact.dims[1], value->fact.dims[2]));
}

/* The same for keys and values, where all queries may share one head. */
static Value *emit_shared_heads(Rewriter *rw, const Block *block, Value *value)
{
    return value && value->fact.rank == RANK && has_heads(&value->fact, block->batch, dim_of(1))
               ? value
               : emit_heads(rw, block, value);
}

static Value *emit_keys(Rewriter *rw, const Block *block, Value *transposed, double *scale)
{
    for (Value *unscaled; (unscaled = beside_scale(rw, transposed, scale));)
        transposed = unscaled;
    const Node *view = producer_of(transposed, OP_UNKNOWN);
    if (regroups_heads(view) && has_heads(&node_input(view, 0)->fact, block->batch, block->heads))
        transposed = node_input(view, 0);
    Ints swap = transposed->fact.rank == RANK ? INTS(0, 1, 3, 2) : INTS(0, 2, 1), order;
    const Node *transpose = producer_of(transposed, OP_TRANSPOSE);
    if (transposed->fact.rank != swap.count)
        return NULL;
    return transpose_order(rw, transpose, &order)
               ? emit_transpose(rw, node_input(transpose, 0), permute_ints(rw->arena, order, swap))
               : emit_transpose(rw, transposed, swap);
}

static bool is_positive(Dim dim)
{
    return dim_is_constant(dim) && dim.offset > 0;
}

static bool operands_fit(const Fact *q, const Fact *k, const Fact *v)
{
    return is_positive(q->dims[HEADS]) && is_positive(q->dims[SIZE]) && is_positive(v->dims[SIZE]) &&
           dim_same(q->dims[SIZE], k->dims[SIZE]) && dims_same(dims_between(k, 0, SIZE), dims_between(v, 0, SIZE)) &&
           !dim_is(fact_count(q), 0) && !dim_is(fact_count(k), 0) && q->type == v->type;
}

/* ---- The mask ---- */

/* An operand of the step, such that it broadcasts to [batch, heads, queries, keys]. */
static Value *emit_step_operand(Rewriter *rw, const Block *block, const Node *step, int side)
{
    Value *operand = node_input(step, side);
    const Fact *fact = &operand->fact;
    bool as_it_is = step->outputs[0]->fact.rank == RANK || fact->rank < RANK - 1 || dim_is(fact->dims[0], 1);
    return !fact_has_rank(fact) ? NULL : as_it_is ? operand : emit_heads(rw, block, operand);
}

/* Takes the steps from first to last, so that they come to product * scale + mask. OMITTED if nothing is added. */
static Value *emit_mask(Rewriter *rw, const Block *block, ElementType type, double *scale)
{
    Value *mask = OMITTED;
    for (int i = block->step_count; mask && i-- > 0;) {
        const Node *step = block->steps[i].node;
        int side = block->steps[i].side;
        if (step->kind == OP_ADD) {
            Value *addend = emit_step_operand(rw, block, step, !side);
            mask = mask == OMITTED ? addend : EMIT(rw, OP_ADD, NO_ATTRIBUTES, mask, addend);
        } else if (step->kind == OP_WHERE) {
            Value *inputs[3] = {emit_step_operand(rw, block, step, 0)};
            inputs[side] = mask == OMITTED ? emit_scalar(rw, type, 0) : mask;
            inputs[3 - side] = emit_step_operand(rw, block, step, 3 - side);
            mask = emit(rw, OP_WHERE, NO_ATTRIBUTES, 3, inputs);
        } else if (step->kind == OP_MUL || step->kind == OP_DIV) {
            if (!beside_scale(rw, step->outputs[0], scale))
                return NULL;
            if (mask != OMITTED)
                mask = EMIT(rw, step->kind, NO_ATTRIBUTES, mask, emit_step_operand(rw, block, step, !side));
        } else if (step->kind == OP_CAST && type != TYPE_FLOAT16) {
            return NULL;
        }
    }
    return mask == OMITTED || (mask && mask->fact.type == type) ? mask : NULL;
}

/* A dimension of the tensor as a list of one. It is read as early as may be, since a Shape of the keys would keep their
 * repeats and their cache out of the Attention. */
static Value *emit_length(Rewriter *rw, Value *tensor, Dim length, int depth)
{
    Value *list = emit_dims(rw, DIMS(length));
    const Node *producer = !list && depth < MAX_STEPS ? producer_of(tensor, OP_UNKNOWN) : NULL;
    Value *first = producer ? node_input(producer, 0) : NULL;
    if (!first || !fact_has_rank(&first->fact))
        return list ? list : emit_pick(rw, emit_shape(rw, tensor), DIMS(length), INTS(1));
    Ints positions;
    if (positions_in(rw->arena, fact_dims(&first->fact), DIMS(length), &positions))
        return emit_length(rw, first, length, depth + 1);
    Value *second = producer->kind == OP_CONCAT ? node_input(producer, 1) : NULL;
    if (!second || !dim_same(dim_add(fact_dim(&first->fact, -2), fact_dim(&second->fact, -2)), length))
        return emit_length(rw, tensor, length, MAX_STEPS);
    Value *past = emit_length(rw, first, fact_dim(&first->fact, -2), MAX_STEPS);
    Value *added = emit_length(rw, second, fact_dim(&second->fact, -2), MAX_STEPS);
    return EMIT(rw, OP_ADD, NO_ATTRIBUTES, past, added);
}

/* ONNX Runtime broadcasts a mask over batch and heads only. */
static Value *emit_whole_rows(Rewriter *rw, Value *mask, Value *q, Value *k)
{
    if (!mask)
        return NULL;
    bool has_queries = dim_same(fact_dim(&mask->fact, -2), q->fact.dims[LENGTH]);
    bool has_keys = dim_same(fact_dim(&mask->fact, -1), k->fact.dims[LENGTH]);
    if (has_queries && has_keys)
        return mask;
    Value *rows = has_queries ? emit_ints(rw, INTS(1)) : emit_length(rw, q, q->fact.dims[LENGTH], 0);
    Value *columns = has_keys ? emit_ints(rw, INTS(1)) : emit_length(rw, k, k->fact.dims[LENGTH], 0);
    return EMIT(rw, OP_EXPAND, NO_ATTRIBUTES, mask,
                EMIT(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), rows, columns));
}

/* ---- The rule ---- */

/* What is made for a mask that other blocks read too serves them all. */
static bool shares_mask(const Block *block)
{
    for (int i = 0; i < block->step_count; i++) {
        const Node *step = block->steps[i].node;
        const Value *operand = step->kind == OP_ADD     ? node_input(step, !block->steps[i].side)
                               : step->kind == OP_WHERE ? node_input(step, 0)
                                                        : NULL;
        if (operand && operand->use_count == 1)
            return false;
    }
    return true;
}

/* Those that go with the block, or once heads.c has done its part. */
static int nodes_replaced(const Block *block, const Value *result)
{
    bool has_views = is_transpose(sole_reader(result));
    return 2 + block->step_count + 2 * block->guarded + (has_views ? NODES_AROUND_HEADS : 0);
}

/* Views do not count: they meet their inverses. */
static int nodes_emitted(const Rewriter *rw)
{
    int count = 0;
    for (size_t i = 0; i < rw->emitted.count; i++)
        count += rw->emitted.at[i]->state != NODE_KNOWN && !is_view(rw->emitted.at[i]);
    return count;
}

/* Softmax(q @ Transpose(k) * scale + mask) @ v => Attention(q, k, v, mask) */
static bool fuse_attention(Rewriter *rw, Node *node)
{
    const Value *result = node->outputs[0];
    ElementType type = result->fact.type;
    Block block = {0};
    if (!wants_operator(rw, OP_ATTENTION, type) || !is_float_or_half(result) ||
        !match_weights(rw, node_input(node, 0), &block) || reads_dequantized(node) ||
        reads_dequantized(block.product) || !find_heads(&block, block.product->inputs[0].value) ||
        !has_heads(&result->fact, block.batch, block.heads))
        return false;
    double scale = 1;
    Value *q = emit_heads(rw, &block, node_input(block.product, 0));
    Value *k = emit_shared_heads(rw, &block, emit_keys(rw, &block, node_input(block.product, 1), &scale));
    Value *v = emit_shared_heads(rw, &block, node_input(node, 1));
    if (!q || !k || !v || !operands_fit(&q->fact, &k->fact, &v->fact))
        return false;

    bool shared = shares_mask(&block);
    int before_mask = nodes_emitted(rw);
    Value *mask = emit_mask(rw, &block, type, &scale);
    if (!mask)
        return false;
    bool causal = mask != OMITTED && is_causal_mask(rw, mask, q->fact.dims[LENGTH], k->fact.dims[LENGTH]);
    if (mask != OMITTED)
        mask = causal ? OMITTED : emit_whole_rows(rw, emit_faithful_mask(rw, mask, block.guarded), q, k);
    if ((shared ? before_mask : nodes_emitted(rw)) >= nodes_replaced(&block, result))
        return false;

    Attribute attributes[3] = {float_attribute("scale", (float)scale)};
    int count = 1;
    if (causal)
        attributes[count++] = int_attribute("is_causal", 1);
    if (block.float_softmax && type != TYPE_FLOAT)
        attributes[count++] = int_attribute("softmax_precision", TYPE_FLOAT);
    Value *fused = EMIT(rw, OP_ATTENTION, ((Attributes){attributes, count}), q, k, v, mask);
    return rewrite_to(rw, node, result->fact.rank == RANK ? fused : emit_any_view(rw, fused, fact_dims(&result->fact)));
}

const Rule attention_rules[] = {
    {"fuse-attention", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MATMUL), fuse_attention,
     "Spelled-out attention, with its scale, masks and bias, becomes Attention (`--target-opset` 23)."},
    {0},
};
