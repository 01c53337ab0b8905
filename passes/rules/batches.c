/* Batched products need no views that regroup their batch, as attention does with items and heads.
 * Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/match/region.h"

/* The axes before the last two are the batch. */
typedef struct Regrouping {
    Rewriter *rw;
    Dims from, to; /* the batch */
    Region region;
    Table regrouped; /* each value's counterpart */
    int saved;       /* nodes that go, less those that come */
} Regrouping;

static Dims batch_of(const Value *value)
{
    return dims_between(&value->fact, 0, value->fact.rank - 2);
}

static Ints swap_of_last_two(Arena *arena, int rank)
{
    int64_t *order = COPY(arena, int64_t, ints_range(arena, 0, rank).at, rank);
    order[rank - 2] = rank - 1;
    order[rank - 1] = rank - 2;
    return (Ints){order, rank};
}

static bool swaps_last_two(Ints order)
{
    for (int i = 0; i < order.count - 2; i++)
        if (order.at[i] != i)
            return false;
    return order.count > 2 && order.at[order.count - 1] == order.count - 2;
}

static bool works_on_each_matrix(const Node *node)
{
    int rank = node->output_count == 1 ? node->outputs[0]->fact.rank : 0, axis;
    if (rank < 3 || node->input_count > MAX_SIBLINGS || reads_dequantized(node))
        return false;
    switch (node->kind) {
    case OP_MATMUL:
        return node_input(node, 0)->fact.rank > 1 && node_input(node, 1)->fact.rank > 1;
    case OP_TRANSPOSE:
        return swaps_last_two(attr_ints(node->attributes, "perm"));
    case OP_SOFTMAX:
        return axis_of(node, node->signature->since >= 13 ? -1 : 1, &axis) && axis == rank - 1;
    case OP_GATHER_ELEMENTS:
        return axis_of(node, 0, &axis) && axis == rank - 1 &&
               dims_same(batch_of(node_input(node, 0)), batch_of(node->outputs[0]));
    default:
        return is_pointwise(node);
    }
}

/* The value's matrices in a batch of this shape. */
static Dims in_batch(Arena *arena, Dims batch, const Value *value)
{
    Dim *dims = NEW(arena, Dim, batch.count + 2);
    for (int i = 0; i < batch.count + 2; i++)
        dims[i] = i < batch.count ? batch.at[i] : fact_dim(&value->fact, i - batch.count - 2);
    return (Dims){dims, batch.count + 2};
}

static bool has_shape(const Value *value, Dims shape)
{
    return value && value->fact.rank == shape.count && dims_same(fact_dims(&value->fact), shape);
}

/* The w of Tile(w, [items, 1, 1]), which has a matrix for each head, and which broadcasting repeats as well. */
static Value *tiled_heads(const Regrouping *change, const Value *value)
{
    const Node *tile = producer_of(value, OP_TILE);
    return tile && change->from.count == 1 &&
                   has_shape(node_input(tile, 0),
                             in_batch(change->rw->arena, DIMS(change->to.at[change->to.count - 1]), value))
               ? node_input(tile, 0)
               : NULL;
}

static Value *emit_counted_view(Regrouping *change, Value *value, Dims shape)
{
    change->saved -= !value->fact.constant || !can_remake(change->rw, value);
    return emit_any_view(change->rw, value, shape);
}

static Value *regroup_entry(Regrouping *change, Value *value, bool may_broadcast)
{
    Dims shape = in_batch(change->rw->arena, change->to, value);
    const Node *view = producer_of(value, OP_UNKNOWN);
    Value *source = is_view(view) && !reads_dequantized(view) ? node_input(view, 0) : NULL;
    if (!has_shape(source, shape))
        source = may_broadcast ? tiled_heads(change, value) : NULL;
    change->saved += source && region_owns(&change->region, value);
    return source ? source : emit_counted_view(change, value, shape);
}

static Value *regroup(Regrouping *change, Value *value, bool may_broadcast);

static Value *regroup_member(Regrouping *change, const Node *node)
{
    Rewriter *rw = change->rw;
    int rank = change->to.count + 2;
    Value **inputs = inputs_of(rw, node);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = inputs[i] == OMITTED ? OMITTED : regroup(change, inputs[i], node->kind == OP_MATMUL);
    Attributes attributes = node->attributes;
    if (node->kind == OP_TRANSPOSE)
        attributes = attributes_with(rw->arena, attributes, ints_attribute("perm", swap_of_last_two(rw->arena, rank)));
    else if (node->kind == OP_SOFTMAX || node->kind == OP_GATHER_ELEMENTS)
        attributes = attributes_with(rw->arena, attributes, int_attribute("axis", rank - 1));
    rw->origin = node;
    Value *result = emit(rw, node->kind, attributes, node->input_count, inputs);
    return has_shape(result, in_batch(rw->arena, change->to, node->outputs[0])) ? result : NULL;
}

static Value *regroup(Regrouping *change, Value *value, bool may_broadcast)
{
    Value *result = address_get(&change->regrouped, value);
    if (result || !fact_has_rank(&value->fact))
        return result;
    if (dims_same(batch_of(value), change->from))
        result = region_index(&change->region, value->producer) >= 0 ? regroup_member(change, value->producer)
                                                                     : regroup_entry(change, value, may_broadcast);
    else if (dim_is(dims_product(batch_of(value)), 1)) /* one matrix for all */
        result = value->fact.rank <= change->to.count + 2
                     ? value
                     : emit_counted_view(change, value, in_batch(change->rw->arena, (Dims){0}, value));
    *address_slot(&change->regrouped, value) = result;
    return result;
}

/* Reshape(Reshape(q, [b * h, s, d]) @ Reshape(k, [b * h, d, t]), [b, h, s, t]) => q @ k */
static bool regroup_batch(Rewriter *rw, Node *node)
{
    Value *before = node_input(node, 0), *after = node->outputs[0];
    Node *root = sole_producer(before, OP_UNKNOWN);
    if (!root || after->fact.rank < 3 || root->state != NODE_INFERRED || !works_on_each_matrix(root) ||
        !has_shape(after, in_batch(rw->arena, batch_of(after), before)) ||
        !dim_same(dims_product(batch_of(before)), dims_product(batch_of(after))))
        return false;
    Regrouping change = {rw, batch_of(before), batch_of(after), {{root}, 1}, {rw->arena}, 1};
    while (region_grow(&change.region, works_on_each_matrix))
        continue;
    Value *direct = regroup(&change, before, false);
    return change.saved > 0 && rewrite_to(rw, node, direct);
}

const Rule batch_rules[] = {
    {"regroup-batch", LEVEL_EXACT, STAGE_RESTRUCTURE, VIEWS, regroup_batch,
     "Batched MatMuls need no views that merge the heads into the batch, or that give a single head an axis."},
    {0},
};
