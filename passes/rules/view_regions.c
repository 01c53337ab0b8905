/* Views that cancel across elementwise work. Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/match/region.h"

/* A view that is being hoisted through a region. */
typedef struct Reshaping {
    Rewriter *rw;
    const Fact *from, *to;
    Region region;
    Table reshaped; /* each value's counterpart in the new shape */
} Reshaping;

/* NULL unless it can be had without a new node. */
static Value *viewed_operand(const Reshaping *change, Value *operand)
{
    const Node *producer = producer_of(operand, OP_UNKNOWN);
    const Fact *fact = &operand->fact;
    if (operand == OMITTED || (fact->rank == 1 && dim_is(fact->dims[0], 1) && change->to->rank > 0))
        return operand;
    if (address_get(&change->reshaped, operand))
        return address_get(&change->reshaped, operand);
    if (is_view(producer) && facts_same_shape(fact, change->from) &&
        facts_same_shape(&node_input(producer, 0)->fact, change->to))
        return node_input(producer, 0);
    bool on_shared_axes = fact_has_rank(fact) &&
                          (fact->rank == 0 || (fact->rank <= change->to->rank && fact->rank <= change->from->rank));
    for (int back = 1; on_shared_axes && back <= fact->rank; back++)
        on_shared_axes = dim_same(fact_dim(change->from, -back), fact_dim(change->to, -back));
    return on_shared_axes ? operand : NULL;
}

/* The region's first node again, in the new shape. */
static Value *rebuild_region(Reshaping *change)
{
    Rewriter *rw = change->rw;
    Value *result = NULL;
    for (int i = change->region.count - 1; i >= 0; i--) {
        const Node *node = change->region.nodes[i];
        if (node->input_count > MAX_SIBLINGS || !facts_same_shape(&node->outputs[0]->fact, change->from))
            return NULL;
        Value **inputs = inputs_of(rw, node);
        for (int j = 0; j < node->input_count; j++)
            inputs[j] = viewed_operand(change, inputs[j]);
        rw->origin = node;
        if (!(result = emit(rw, node->kind, node->attributes, node->input_count, inputs)))
            return NULL;
        *address_slot(&change->reshaped, node->outputs[0]) = result;
    }
    return result;
}

static bool reads_a_view(const Region *region)
{
    for (int i = 0; i < region->count; i++)
        for (int j = 0; j < region->nodes[i]->input_count; j++)
            if (is_view(producer_of(node_input(region->nodes[i], j), OP_UNKNOWN)))
                return true;
    return false;
}

/* View(Relu(View(x))) => Relu(x), where x has the final shape */
static bool cancel_views(Rewriter *rw, Node *node)
{
    Node *root = sole_producer(node_input(node, 0), OP_UNKNOWN);
    if (!root || root->state != NODE_INFERRED || !is_pointwise(root))
        return false;
    Reshaping change = {rw, &root->outputs[0]->fact, &node->outputs[0]->fact, {{root}, 1}, {rw->arena}};
    while (region_grow(&change.region, is_pointwise))
        continue;
    Value *direct = reads_a_view(&change.region) ? rebuild_region(&change) : NULL;
    return same_shape(direct, node->outputs[0]) && rewrite_to(rw, node, direct);
}

const Rule view_region_rules[] = {
    {"cancel-views", LEVEL_EXACT, STAGE_FUSE, VIEWS, cancel_views, "Views cancel across elementwise operators."},
    {0},
};
