/* Products on a batch that was flattened from two axes, as attention's is from items and heads.
 * Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/match/region.h"

enum { FLAT_RANK = 3 };

typedef struct Unflattening {
    Rewriter *rw;
    Dim items, heads;
    Region region;
    Table unflattened; /* each value's counterpart */
    int saved;         /* nodes that go, less those that come */
} Unflattening;

static bool works_on_each_matrix(const Node *node)
{
    int axis;
    if (node->output_count != 1 || node->outputs[0]->fact.rank != FLAT_RANK || node->input_count > MAX_SIBLINGS ||
        reads_dequantized(node))
        return false;
    switch (node->kind) {
    case OP_MATMUL:
        return node_input(node, 0)->fact.rank > 1 && node_input(node, 1)->fact.rank > 1;
    case OP_TRANSPOSE:
        return ints_equal(attr_ints(node->attributes, "perm"), INTS(0, 2, 1));
    case OP_SOFTMAX:
        return axis_of(node, node->signature->since >= 13 ? -1 : 1, &axis) && axis == FLAT_RANK - 1;
    case OP_GATHER_ELEMENTS:
        return axis_of(node, 0, &axis) && axis == FLAT_RANK - 1 &&
               dim_same(fact_dim(&node_input(node, 0)->fact, 0), node->outputs[0]->fact.dims[0]);
    default:
        return is_pointwise(node);
    }
}

static bool is_flat(const Unflattening *change, const Value *value)
{
    return value->fact.rank == FLAT_RANK && dim_same(value->fact.dims[0], dim_mul(change->items, change->heads));
}

/* The w of Tile(w, [items, 1, 1]), which broadcasting repeats as well. */
static Value *tiled_heads(const Unflattening *change, const Value *value)
{
    const Node *tile = producer_of(value, OP_TILE);
    Value *data = tile ? node_input(tile, 0) : NULL;
    return data && data->fact.rank == FLAT_RANK &&
                   dims_same(fact_dims(&data->fact), DIMS(change->heads, value->fact.dims[1], value->fact.dims[2]))
               ? data
               : NULL;
}

/* A flat value that comes from outside the region. */
static Value *unflatten_entry(Unflattening *change, Value *value, bool may_broadcast)
{
    Dims shape = DIMS(change->items, change->heads, value->fact.dims[1], value->fact.dims[2]);
    const Node *view = producer_of(value, OP_UNKNOWN);
    Value *source = is_view(view) && !reads_dequantized(view) ? node_input(view, 0) : NULL;
    if (!source || source->fact.rank != shape.count || !dims_same(fact_dims(&source->fact), shape))
        source = may_broadcast ? tiled_heads(change, value) : NULL;
    change->saved += source ? region_owns(&change->region, value) : value->fact.constant ? 0 : -1;
    return source ? source : emit_any_view(change->rw, value, shape);
}

static Value *unflatten(Unflattening *change, Value *value, bool may_broadcast);

static Value *unflatten_member(Unflattening *change, const Node *node)
{
    Rewriter *rw = change->rw;
    Value **inputs = inputs_of(rw, node);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = inputs[i] == OMITTED ? OMITTED : unflatten(change, inputs[i], node->kind == OP_MATMUL);
    Attributes attributes = node->attributes;
    if (node->kind == OP_TRANSPOSE)
        attributes = attributes_with(rw->arena, attributes, ints_attribute("perm", INTS(0, 1, 3, 2)));
    else if (node->kind == OP_SOFTMAX || node->kind == OP_GATHER_ELEMENTS)
        attributes = attributes_with(rw->arena, attributes, int_attribute("axis", FLAT_RANK));
    rw->origin = node;
    Value *result = emit(rw, node->kind, attributes, node->input_count, inputs);
    const Dim *flat = node->outputs[0]->fact.dims;
    return result && result->fact.rank == FLAT_RANK + 1 &&
                   dims_same(fact_dims(&result->fact), DIMS(change->items, change->heads, flat[1], flat[2]))
               ? result
               : NULL;
}

static Value *unflatten(Unflattening *change, Value *value, bool may_broadcast)
{
    const Fact *fact = &value->fact;
    if (!is_flat(change, value))
        return fact_has_rank(fact) && (fact->rank < FLAT_RANK || dim_is(fact->dims[0], 1)) ? value : NULL;
    Value *result = address_get(&change->unflattened, value);
    if (!result)
        result = region_index(&change->region, value->producer) >= 0 ? unflatten_member(change, value->producer)
                                                                     : unflatten_entry(change, value, may_broadcast);
    *address_slot(&change->unflattened, value) = result;
    return result;
}

/* Reshape(Reshape(q, [b * h, s, d]) @ Reshape(k, [b * h, d, t]), [b, h, s, t]) => q @ k */
static bool unflatten_batch(Rewriter *rw, Node *node)
{
    Value *flat = node_input(node, 0);
    Node *root = sole_producer(flat, OP_UNKNOWN);
    const Fact *result = &node->outputs[0]->fact;
    if (!root || result->rank != FLAT_RANK + 1 || root->state != NODE_INFERRED || !works_on_each_matrix(root) ||
        !dims_same(dims_between(result, 2, result->rank), dims_between(&flat->fact, 1, FLAT_RANK)))
        return false;
    Unflattening change = {rw, result->dims[0], result->dims[1], {{root}, 1}, {rw->arena}, 1};
    if (!is_flat(&change, flat) || dim_is(flat->fact.dims[0], 1))
        return false;
    while (region_grow(&change.region, works_on_each_matrix))
        continue;
    Value *direct = unflatten(&change, flat, false);
    return change.saved > 0 && rewrite_to(rw, node, direct);
}

const Rule batch_rules[] = {
    {"unflatten-batch", LEVEL_EXACT, STAGE_FUSE, ON(OP_RESHAPE, OP_UNSQUEEZE), unflatten_batch,
     "Batched MatMuls need no views that merge the heads into the batch and part them again."},
    {0},
};
