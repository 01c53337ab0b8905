/* Work on heads that Attention does itself. Measure: the Attention nodes of rank 4, and then the number of nodes. */
#include "passes/match/match.h"

#include <math.h>

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE };
enum { BATCH, HEADS, LENGTH, SIZE, RANK };

/* Between [batch, heads, length, size] and [batch, length, heads, size]. */
#define SWAP_HEADS INTS(0, 2, 1, 3)

/* Another Attention in the node's place, with this for its first output. */
static bool rewrite_outputs(Rewriter *rw, Node *node, const Node *with, Value *first)
{
    if (!first || !rewrite_to(rw, node, first))
        return false;
    for (int i = 1; i < node->output_count; i++)
        rewrite_value(rw, node->outputs[i], with->outputs[i]);
    return true;
}

/* Attention(q * a, k * b, v) => Attention(q, k, v) with a scale, where no keys go out */
static bool scale_in_attention(Rewriter *rw, Node *node)
{
    if (!attr_find(node->attributes, "scale"))
        return false;
    double scale = attr_float(node->attributes, "scale", 1);
    Value **inputs = inputs_of(rw, node);
    int side = QUERY;
    Value *unscaled = beside_scale(rw, inputs[QUERY], &scale);
    if (!unscaled && node->output_count == 1 && !node_input(node, PAST_KEY))
        unscaled = beside_scale(rw, inputs[side = KEY], &scale);
    if (!unscaled || scale < 0)
        return false;
    inputs[side] = unscaled;
    const Node *scaled = emit_node(rw, OP_ATTENTION,
                                   attributes_with(rw->arena, node->attributes, float_attribute("scale", (float)scale)),
                                   node->input_count, inputs, node->output_count);
    return scaled && rewrite_outputs(rw, node, scaled, scaled->outputs[0]);
}

/* The heads of [batch, heads * n, length, size] once each, if it repeats each of them n times in a row. */
static Value *distinct_heads(Rewriter *rw, const Value *repeated)
{
    const Node *view = sole_producer(repeated, OP_RESHAPE);
    const Node *expand = view ? sole_producer(node_input(view, 0), OP_EXPAND) : NULL;
    if (!expand || expand->outputs[0]->fact.rank != 5)
        return NULL;
    Value *once = node_input(expand, 0);
    const Dim *wide = expand->outputs[0]->fact.dims;
    Dim heads = dim_mul(wide[1], wide[2]);
    bool repeats = dim_is_constant(heads) && heads.offset > 0 &&
                   dims_same(fact_dims(&once->fact), DIMS(wide[0], wide[1], dim_of(1), wide[3], wide[4])) &&
                   dims_same(fact_dims(&repeated->fact), DIMS(wide[0], heads, wide[3], wide[4]));
    return repeats ? emit_squeeze(rw, once, INTS(2)) : NULL;
}

/* Attention(q, Repeat(k), Repeat(v)) => Attention(q, k, v), where no cache comes in or goes out */
static bool group_queries(Rewriter *rw, Node *node)
{
    if (node->output_count != 1 || node_input(node, PAST_KEY) || node_input(node, PAST_VALUE) ||
        attr_find(node->attributes, "kv_num_heads"))
        return false;
    Value **inputs = inputs_of(rw, node);
    inputs[KEY] = distinct_heads(rw, inputs[KEY]);
    inputs[VALUE] = distinct_heads(rw, inputs[VALUE]);
    return inputs[KEY] && inputs[VALUE] &&
           dim_same(fact_dim(&inputs[KEY]->fact, 1), fact_dim(&inputs[VALUE]->fact, 1)) &&
           rewrite_to(rw, node, emit(rw, OP_ATTENTION, node->attributes, node->input_count, inputs));
}

/* The Concat of a cache and new entries, if its result is the next cache: all its other readers come after the node.
 * ONNX Runtime takes no cache that does not also go out. */
static const Node *cache_update(const Node *node, int side)
{
    const Value *present = node_input(node, side);
    const Node *concat = producer_of(present, OP_CONCAT);
    int axis;
    if (!concat || concat->input_count != 2 || concat->graph != node->graph || present->fact.rank != RANK ||
        !axis_of(concat, 0, &axis) || axis != LENGTH || present->use_count < 2 || present->use_count > MAX_SIBLINGS)
        return NULL;
    for (const Use *use = present->uses; use; use = use->next)
        if (use != &node->inputs[side] && !available_at(node->outputs[0], use->user))
            return NULL;
    /* ONNX Runtime wants new entries too, and a cache for cross-attention may get none. */
    Dim added = fact_dim(&node_input(concat, 1)->fact, LENGTH);
    return dim_same(added, fact_dim(&node_input(node, QUERY)->fact, LENGTH)) || dim_at_most(dim_of(1), added) ? concat
                                                                                                              : NULL;
}

/* Attention(q, Concat(past_key, k), Concat(past_value, v)) => Attention(q, k, v, past_key, past_value) */
static bool cache_in_attention(Rewriter *rw, Node *node)
{
    /* The diagonal of is_causal would move by the length of the cache, and so would a window. */
    if (!wants_operator(rw, OP_ATTENTION, node->outputs[0]->fact.type) || node->output_count != 1 ||
        node->input_count > PAST_KEY || attr_int(node->attributes, "is_causal", 0) ||
        attr_int(node->attributes, "left_window_size", -1) >= 0 ||
        attr_int(node->attributes, "right_window_size", -1) >= 0)
        return false;
    const Node *keys = cache_update(node, KEY), *values = cache_update(node, VALUE);
    if (!keys || !values ||
        !dim_same(fact_dim(&node_input(keys, 0)->fact, LENGTH), fact_dim(&node_input(values, 0)->fact, LENGTH)))
        return false;
    Value *inputs[] = {node_input(node, QUERY), node_input(keys, 1),
                       node_input(values, 1),   node_input(node, MASK) ? node_input(node, MASK) : OMITTED,
                       node_input(keys, 0),     node_input(values, 0)};
    const Node *cached = emit_node(rw, OP_ATTENTION, node->attributes, COUNT_OF(inputs), inputs, 3);
    if (!cached || !rewrite_to(rw, node, cached->outputs[0]))
        return false;
    rewrite_value(rw, keys->outputs[0], cached->outputs[KEY]);
    rewrite_value(rw, values->outputs[0], cached->outputs[VALUE]);
    return true;
}

/* ---- Heads side by side, as [batch, length, heads * size] ---- */

static bool has_fixed_heads(const Fact *fact)
{
    return fact->rank == RANK && dim_is_constant(fact->dims[HEADS]) && fact->dims[HEADS].offset > 0 &&
           dim_is_constant(fact->dims[SIZE]) && fact->dims[SIZE].offset > 0;
}

static bool swaps_heads(Rewriter *rw, const Node *node)
{
    Ints order;
    return node && transpose_order(rw, node, &order) && ints_equal(order, SWAP_HEADS);
}

/* Whether swapping heads and length moves nothing. */
static bool swap_is_view(const Fact *heads)
{
    return dim_is(heads->dims[HEADS], 1) || dim_is(heads->dims[LENGTH], 1);
}

static Value *emit_packed(Rewriter *rw, Value *heads, int depth);

/* Each of q, k and v makes the same Split, and the three then merge. */
static Value *emit_packed_part(Rewriter *rw, const Node *split, const Value *part, int depth)
{
    int axis, index = 0;
    if (!axis_of(split, 0, &axis) || axis != HEADS || split->output_count > MAX_SIBLINGS)
        return NULL;
    int64_t *sizes = NEW(rw->arena, int64_t, split->output_count);
    for (int i = 0; i < split->output_count; i++) {
        const Fact *fact = &split->outputs[i]->fact;
        if (!has_fixed_heads(fact) || split->outputs[i]->use_count != 1 || split->outputs[i]->uses->user != rw->origin)
            return NULL;
        sizes[i] = dim_mul(fact->dims[HEADS], fact->dims[SIZE]).offset;
        index = split->outputs[i] == part ? i : index;
    }
    const Node *packed =
        emit_split(rw, emit_packed(rw, node_input(split, 0), depth), 2, (Ints){sizes, split->output_count});
    return packed ? packed->outputs[index] : NULL;
}

static Value *emit_packed_rotation(Rewriter *rw, const Node *rotary, int depth)
{
    Value **inputs = inputs_of(rw, rotary);
    Attribute heads = int_attribute("num_heads", rotary->outputs[0]->fact.dims[HEADS].offset);
    inputs[0] = emit_packed(rw, inputs[0], depth);
    return emit(rw, OP_ROTARY_EMBEDDING, attributes_with(rw->arena, rotary->attributes, heads), rotary->input_count,
                inputs);
}

/* NULL where that would take a Transpose. */
static Value *emit_packed(Rewriter *rw, Value *heads, int depth)
{
    enum { MAX_DEPTH = 3 };
    const Fact *fact = &heads->fact;
    const Node *producer = heads->producer && heads->producer->state >= NODE_INFERRED ? heads->producer : NULL;
    if (!has_fixed_heads(fact) || depth > MAX_DEPTH)
        return NULL;
    if (producer && sole_producer(heads, OP_ROTARY_EMBEDDING))
        return emit_packed_rotation(rw, producer, depth + 1);
    if (producer && producer->kind == OP_SPLIT)
        return emit_packed_part(rw, producer, heads, depth + 1);
    Value *rows = swaps_heads(rw, producer)                 ? node_input(producer, 0)
                  : swap_is_view(fact) && is_view(producer) ? heads
                                                            : NULL;
    Dims shape = DIMS(fact->dims[BATCH], fact->dims[LENGTH], dim_mul(fact->dims[HEADS], fact->dims[SIZE]));
    const Node *view = producer_of(rows, OP_UNKNOWN);
    Value *direct = is_view(view) ? emit_view(rw, node_input(view, 0), shape) : NULL;
    return direct ? direct : emit_view(rw, rows, shape);
}

/* Transpose(Attention(Transpose(Reshape(q)), ...)) => Reshape(Attention(q, ...)) */
static bool pack_heads(Rewriter *rw, Node *node)
{
    const Fact *result = &node->outputs[0]->fact;
    const Node *reader = sole_reader(node->outputs[0]);
    if (!wants_operator(rw, OP_ATTENTION, result->type) || !has_fixed_heads(result) ||
        !(is_transpose(reader) || (swap_is_view(result) && is_view(reader))))
        return false;
    Value **inputs = inputs_of(rw, node);
    for (int i = QUERY; i <= VALUE; i++)
        if (!(inputs[i] = emit_packed(rw, inputs[i], 0)))
            return false;
    Attributes attributes =
        attributes_with(rw->arena, node->attributes, int_attribute("q_num_heads", result->dims[HEADS].offset));
    attributes = attributes_with(rw->arena, attributes,
                                 int_attribute("kv_num_heads", node_input(node, KEY)->fact.dims[HEADS].offset));
    const Node *packed = emit_node(rw, OP_ATTENTION, attributes, node->input_count, inputs, node->output_count);
    if (!packed)
        return false;
    Value *heads = is_transpose(reader) ? NULL : emit_view(rw, packed->outputs[0], fact_dims(result));
    if (!heads)
        heads = emit_transpose(
            rw, emit_view(rw, packed->outputs[0], permute_dims(rw->arena, fact_dims(result), SWAP_HEADS)), SWAP_HEADS);
    return rewrite_outputs(rw, node, packed, heads);
}

const Rule head_rules[] = {
    {"scale-in-attention", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ATTENTION), scale_in_attention,
     "A factor of the queries or keys goes into Attention's scale."},
    {"group-queries", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ATTENTION), group_queries,
     "Attention takes key and value heads without their repeats (opset 23)."},
    {"cache-in-attention", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ATTENTION), cache_in_attention,
     "Attention itself appends to the cache of keys and values (`--target-opset` 23)."},
    {"pack-heads", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ATTENTION), pack_heads,
     "Attention takes its heads side by side, so that the Reshapes and Transposes around it go (`--target-opset` 23)."},
    {0},
};
