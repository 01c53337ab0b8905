/* Transposes and views that cancel across elementwise work. Measure: the number of Transposes, then of nodes. */
#include "passes/rules/match.h"
#include "passes/rules/region.h"

/* A change of layout that is being carried up through a region. `order` is empty for a view. */
typedef struct Relayout {
    Rewriter *rw;
    Ints order;
    const Fact *from, *to;
    Region region;
    int added; /* nodes, less those that die */
} Relayout;

static bool works_along_one_axis(const Node *node)
{
    return node->kind == OP_CONCAT ||
           ((node->kind == OP_SOFTMAX || node->kind == OP_LOG_SOFTMAX) && node->signature->since >= 13);
}

static bool commutes_with_transpose(const Node *node)
{
    return is_pointwise(node) || works_along_one_axis(node);
}

static Value *transposed_operand(Relayout *change, Value *operand)
{
    Rewriter *rw = change->rw;
    const Node *producer = producer_of(operand, OP_TRANSPOSE);
    Ints own;
    if (can_remake(rw, operand))
        return emit_transpose(
            rw, emit_unsqueeze(rw, operand, ints_range(rw->arena, 0, change->order.count - operand->fact.rank)),
            change->order);
    if (operand->fact.rank != change->order.count || producer_of(operand, OP_DEQUANTIZE_LINEAR))
        return NULL;
    if (!transpose_order(rw, producer, &own)) {
        change->added++;
        return emit_transpose(rw, operand, change->order);
    }
    Value *moved = emit_transpose(rw, node_input(producer, 0), permute_ints(rw->arena, own, change->order));
    change->added += (moved != node_input(producer, 0)) - region_owns(&change->region, operand);
    return moved;
}

static Value *viewed_operand(Relayout *change, Value *operand)
{
    const Node *producer = producer_of(operand, OP_UNKNOWN);
    const Fact *fact = &operand->fact;
    bool on_shared_axes = fact_has_rank(fact) && fact->rank <= change->to->rank && fact->rank <= change->from->rank;
    for (int back = 1; on_shared_axes && back <= fact->rank; back++)
        on_shared_axes = dim_same(fact_dim(change->from, -back), fact_dim(change->to, -back));
    if (on_shared_axes)
        return operand;
    if (!is_view(producer) || !facts_same_shape(fact, change->from) ||
        !facts_same_shape(&node_input(producer, 0)->fact, change->to))
        return NULL;
    change->added -= region_owns(&change->region, operand);
    return node_input(producer, 0);
}

/* The region's first node again, in the new layout. */
static Value *rebuild_region(Relayout *change)
{
    typedef struct Converted {
        const Value *old;
        Value *new;
    } Converted;
    Rewriter *rw = change->rw;
    VEC(Converted) known = {0};
    Value *result = NULL;
    for (int i = change->region.count - 1; i >= 0; i--) {
        const Node *node = change->region.nodes[i];
        Value **inputs = inputs_of(rw, node);
        Attributes attributes = node->attributes;
        int axis;
        if (node->input_count > MAX_SIBLINGS ||
            (change->order.count ? node->outputs[0]->fact.rank != change->order.count
                                 : !facts_same_shape(&node->outputs[0]->fact, change->from)))
            return NULL;
        for (int j = 0; j < node->input_count; j++) {
            Value *operand = inputs[j];
            size_t at = 0;
            while (at < known.count && known.at[at].old != operand)
                at++;
            if (operand == OMITTED || operand->fact.rank == 0 ||
                (operand->fact.rank == 1 && dim_is(operand->fact.dims[0], 1) && change->to->rank > 0))
                continue;
            if (at == known.count)
                VEC_PUSH(rw->arena, &known,
                         ((Converted){operand,
                                      (change->order.count ? transposed_operand : viewed_operand)(change, operand)}));
            inputs[j] = known.at[at].new;
        }
        if (works_along_one_axis(node) && !axis_of(node, -1, &axis))
            return NULL;
        if (works_along_one_axis(node))
            attributes = attributes_with(rw->arena, attributes,
                                         int_attribute("axis", inverse_order(rw->arena, change->order).at[axis]));
        rw->origin = node;
        if (!(result = emit(rw, node->kind, attributes, node->input_count, inputs)))
            return NULL;
        VEC_PUSH(rw->arena, &known, ((Converted){node->outputs[0], result}));
    }
    return result;
}

static bool reads_one_of(const Region *region, bool (*wanted)(const Node *))
{
    for (int i = 0; i < region->count; i++)
        for (int j = 0; j < region->nodes[i]->input_count; j++)
            if (wanted(producer_of(node_input(region->nodes[i], j), OP_UNKNOWN)))
                return true;
    return false;
}

/* The output of `root` in another layout, if that adds at most `allowed` nodes. */
static Value *relayout(Relayout change, Node *root, int allowed)
{
    bool (*admits)(const Node *) = change.order.count ? commutes_with_transpose : is_pointwise;
    if (!root || root->state != NODE_SOUND || !admits(root))
        return NULL;
    change.from = &root->outputs[0]->fact;
    change.region = (Region){{root}, 1};
    while (region_grow(&change.region, admits))
        continue;
    Value *result =
        reads_one_of(&change.region, change.order.count ? is_transpose : is_view) ? rebuild_region(&change) : NULL;
    return change.added <= allowed ? result : NULL;
}

/* Transpose(Relu(Transpose(x))) => Relu(x), and so for any elementwise work, where it leaves fewer Transposes */
static bool cancel_transposes(Rewriter *rw, Node *node)
{
    Relayout change = {rw, .to = &node->outputs[0]->fact};
    return transpose_order(rw, node, &change.order) && change.order.count > 1 &&
           rewrite_to(rw, node, relayout(change, sole_producer(node_input(node, 0), OP_UNKNOWN), 0));
}

/* Transpose(a) + Transpose(b) => Transpose(a + b) */
static bool share_transpose(Rewriter *rw, Node *node)
{
    Ints order;
    if (node->input_count < 2 || !transpose_order(rw, sole_producer(node_input(node, 0), OP_TRANSPOSE), &order) ||
        order.count < 2)
        return false;
    Relayout change = {rw, inverse_order(rw->arena, order), .to = &node->outputs[0]->fact};
    return rewrite_to(rw, node, emit_transpose(rw, relayout(change, node, -2), order));
}

/* View(Relu(View(x))) => Relu(x), where x has the final shape */
static bool cancel_views(Rewriter *rw, Node *node)
{
    Relayout change = {rw, .to = &node->outputs[0]->fact};
    Value *direct = relayout(change, sole_producer(node_input(node, 0), OP_UNKNOWN), 0);
    return same_shape(direct, node->outputs[0]) && rewrite_to(rw, node, direct);
}

const Rule relayout_rules[] = {
    {"cancel-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), cancel_transposes,
     "Transposes cancel across elementwise operators, Concat and Softmax."},
    {"share-transpose", LEVEL_EXACT, STAGE_FUSE, ON(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_SUM, OP_MIN, OP_MAX, OP_CONCAT),
     share_transpose, "Transpose(a) + Transpose(b) => Transpose(a + b)"},
    {"cancel-views", LEVEL_EXACT, STAGE_FUSE, VIEWS, cancel_views, "Views cancel across elementwise operators."},
    {0},
};
