/* Another order of the channels, into the weights that read them. Measure: the number of nodes. */
#include "passes/match/slicing.h"

#include "src/ir/edit.h"

enum { CHANNELS = 1, MAX_CHANNELS = 1 << 16, MAX_READERS = 16 };

/* Channel c of the result is channel sources[c] of `data`. */
typedef struct Reordering {
    Value *data;
    int64_t *sources;
    int count;
} Reordering;

/* [n, g, c / g, ...] with its two middle axes swapped, as in ShuffleNet */
static bool by_shuffle(Rewriter *rw, const Node *last, Reordering *change)
{
    const Node *transpose = sole_producer(node_input(last, 0), OP_TRANSPOSE);
    const Node *first = transpose ? producer_of(node_input(transpose, 0), OP_RESHAPE) : NULL;
    Ints order;
    if (!first || !transpose_order(rw, transpose, &order) || order.count < 3 ||
        !ints_equal(ints_slice(order, 0, 3), INTS(0, 2, 1)) ||
        !ints_equal(ints_slice(order, 3, order.count), ints_range(rw->arena, 3, order.count)))
        return false;
    const Fact *grouped = &first->outputs[0]->fact;
    change->data = node_input(first, 0);
    Dim groups = fact_dim(grouped, 1), size = fact_dim(grouped, 2);
    if (!dim_is_constant(groups) || !dim_is_constant(size) || !dim_is(dim_mul(groups, size), change->count) ||
        !dim_same(fact_dim(grouped, 0), fact_dim(&change->data->fact, 0)))
        return false;
    for (int i = 0; i < change->count; i++)
        change->sources[i] = i % groups.offset * size.offset + i / groups.offset;
    return true;
}

static bool by_gather(Rewriter *rw, const Node *gather, Reordering *change)
{
    Ints picks;
    int axis;
    if (!axis_of(gather, 0, &axis) || axis != CHANNELS || !known_ints(rw, node_input(gather, 1), &picks) ||
        picks.count != change->count || !normalize_axes(rw->arena, picks, change->count, &picks))
        return false;
    change->sources = COPY(rw->arena, int64_t, picks.at, picks.count);
    return true;
}

/* x[:, ::-1], from BGR to RGB */
static bool by_reversal(Rewriter *rw, const Node *slice, Reordering *change)
{
    SliceRange *ranges;
    if (!ranges_of(rw, slice, &ranges))
        return false;
    for (int axis = 0; axis < change->data->fact.rank; axis++)
        if (ranges[axis].step != (axis == CHANNELS ? -1 : 1))
            return false;
    for (int i = 0; i < change->count; i++)
        change->sources[i] = change->count - 1 - i;
    return true;
}

typedef struct NewWeight {
    Node *conv;
    int input;
    Value *weight;
} NewWeight;

typedef struct Plan {
    Rewriter *rw;
    Value *places; /* where each channel of the data was read */
    int64_t channels;
    int readers_left;
    VEC(NewWeight) weights;
    VEC(Value *) reordered;
} Plan;

static bool reorder_weight(Plan *plan, Node *conv, int input, int axis)
{
    Value *old = node_input(conv, input);
    if (!old || !can_remake(plan->rw, old))
        return !old;
    Value *weight = EMIT(plan->rw, OP_GATHER, ATTRIBUTES(int_attribute("axis", axis)), old, plan->places);
    VEC_PUSH(plan->rw->arena, &plan->weights, ((NewWeight){conv, input, weight}));
    return weight && weight->fact.constant;
}

static bool treats_channels_alike(const Node *node)
{
    for (int i = 1; i < node->input_count; i++)
        if (node_input(node, i) && node_input(node, i)->fact.rank != 0)
            return false;
    return is_pointwise(node);
}

/* A full Conv ends the new order. A depthwise one, or an activation, hands it on. */
static bool reorder_readers(Plan *plan, const Value *value)
{
    FOR_EACH_USE (use, value) {
        Node *reader = use->user;
        if (reader->kind == OP_SHAPE)
            continue;
        if (use_index(use) != 0 || reader->state != NODE_INFERRED || reader->graph != value->graph ||
            --plan->readers_left < 0)
            return false;
        int64_t groups = reader->kind == OP_CONV ? attr_int(reader->attributes, "group", 1) : 0;
        bool depthwise = groups == plan->channels && dim_is(fact_dim(&reader->outputs[0]->fact, CHANNELS), groups);
        if (groups == 1 ? !reorder_weight(plan, reader, 1, CHANNELS)
            : depthwise ? !reorder_weight(plan, reader, 1, 0) || !reorder_weight(plan, reader, 2, 0)
                        : !treats_channels_alike(reader))
            return false;
        if (groups == 1)
            continue;
        VEC_PUSH(plan->rw->arena, &plan->reordered, reader->outputs[0]);
        if (!reorder_readers(plan, reader->outputs[0]))
            return false;
    }
    return true;
}

/* Conv(x[:, order], w) => Conv(x, w[:, the inverse of the order]) */
static bool absorb_channel_order(Rewriter *rw, Node *node)
{
    Value *result = node->outputs[0];
    Dim channels = fact_dim(&result->fact, CHANNELS);
    if (result->fact.rank < 3 || !is_real(result->fact.type) || !dim_is_constant(channels) || channels.offset < 2 ||
        channels.offset > MAX_CHANNELS || (node->kind == OP_RESHAPE && !producer_of(node_input(node, 0), OP_TRANSPOSE)))
        return false;
    Reordering change = {node->inputs[0].value, NEW(rw->arena, int64_t, channels.offset), (int)channels.offset};
    if (!(node->kind == OP_GATHER  ? by_gather
          : node->kind == OP_SLICE ? by_reversal
                                   : by_shuffle)(rw, node, &change) ||
        !same_shape(change.data, result))
        return false;
    Plan plan = {rw, emit_ints(rw, inverse_order(rw->arena, (Ints){change.sources, change.count})), change.count,
                 MAX_READERS};
    if (!reorder_readers(&plan, result) || plan.weights.count == 0)
        return false;
    for (size_t i = 0; i < plan.weights.count; i++)
        rewrite_input(plan.weights.at[i].conv, plan.weights.at[i].input, plan.weights.at[i].weight);
    for (size_t i = 0; i < plan.reordered.count; i++)
        value_forget(rw->arena, plan.reordered.at[i]);
    value_forget(rw->arena, result);
    return rewrite_to(rw, node, change.data);
}

const Rule channel_rules[] = {
    {"absorb-channel-order", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_RESHAPE, OP_GATHER, OP_SLICE), absorb_channel_order,
     "A channel shuffle, or a change from BGR to RGB, goes into the weights of the convolutions after it."},
    {0},
};
