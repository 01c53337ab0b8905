/* Transposes and views that cancel across elementwise work. Measure: the number of Transposes, then of nodes. */
#include "passes/match/match.h"
#include "passes/match/region.h"

/* A change of layout that is being hoisted through a region. `order` is empty for a view. */
typedef struct Relayout {
    Rewriter *rw;
    bool (*admits)(const Node *node); /* to the region */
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

/* The sums that norms are made of. Along other axes, a runtime adds in another order. */
static bool sums_in_place(const Node *node)
{
    return (node->kind == OP_REDUCE_MEAN || node->kind == OP_REDUCE_SUM) && attr_int(node->attributes, "keepdims", 1);
}

static bool commutes_but_for_rounding(const Node *node)
{
    return commutes_with_transpose(node) || sums_in_place(node);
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

/* A member of the region on operands in the new layout, with its axes renumbered. */
static Value *emit_member(const Relayout *change, const Node *node, Value **inputs)
{
    Rewriter *rw = change->rw;
    Ints places = inverse_order(rw->arena, change->order);
    Attributes attributes = node->attributes;
    Ints axes;
    int axis;
    rw->origin = node;
    if (works_along_one_axis(node)) {
        if (!axis_of(node, node->kind == OP_CONCAT ? 1 : -1, &axis))
            return NULL;
        attributes = attributes_with(rw->arena, attributes, int_attribute("axis", places.at[axis]));
    } else if (sums_in_place(node)) {
        if (!reduced_axes(rw, node, &axes) || axes.count == 0)
            return NULL;
        axes = permute_ints(rw->arena, places, axes);
        if (node->signature->input_count > 1)
            return EMIT(rw, node->kind, attributes, inputs[0], emit_ints(rw, axes));
        attributes = attributes_with(rw->arena, attributes, ints_attribute("axes", axes));
    }
    return emit(rw, node->kind, attributes, node->input_count, inputs);
}

/* One number reads the same in any layout. */
static bool has_no_layout(const Relayout *change, const Value *operand)
{
    return operand == OMITTED || operand->fact.rank == 0 ||
           (operand->fact.rank == 1 && dim_is(operand->fact.dims[0], 1) && change->to->rank > 0);
}

/* The region's first node again, in the new layout. */
static Value *rebuild_region(Relayout *change)
{
    typedef struct Converted {
        const Value *old;
        Value *new;
    } Converted;
    Rewriter *rw = change->rw;
    bool transposes = change->order.count > 0;
    VEC(Converted) known = {0};
    Value *result = NULL;
    for (int i = change->region.count - 1; i >= 0; i--) {
        const Node *node = change->region.nodes[i];
        const Fact *own = &node->outputs[0]->fact;
        if (node->input_count > MAX_SIBLINGS ||
            (transposes ? own->rank != change->order.count : !facts_same_shape(own, change->from)))
            return NULL;
        Value **inputs = inputs_of(rw, node);
        for (int j = 0; j < (sums_in_place(node) ? 1 : node->input_count); j++) {
            if (has_no_layout(change, inputs[j]))
                continue;
            size_t at = 0;
            while (at < known.count && known.at[at].old != inputs[j])
                at++;
            if (at == known.count) {
                Value *converted =
                    transposes ? transposed_operand(change, inputs[j]) : viewed_operand(change, inputs[j]);
                VEC_PUSH(rw->arena, &known, ((Converted){inputs[j], converted}));
            }
            inputs[j] = known.at[at].new;
        }
        if (!(result = emit_member(change, node, inputs)))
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
    if (!root || root->state != NODE_INFERRED || !change.admits(root))
        return NULL;
    change.from = &root->outputs[0]->fact;
    change.region = (Region){{root}, 1};
    while (region_grow(&change.region, change.admits))
        continue;
    Value *result =
        reads_one_of(&change.region, change.order.count ? is_transpose : is_view) ? rebuild_region(&change) : NULL;
    return change.added <= allowed ? result : NULL;
}

static bool hoist_transpose(Rewriter *rw, Node *node, bool (*admits)(const Node *), int allowed)
{
    Relayout change = {rw, admits, .to = &node->outputs[0]->fact};
    return transpose_order(rw, node, &change.order) && change.order.count > 1 &&
           rewrite_to(rw, node, relayout(change, sole_producer(node_input(node, 0), OP_UNKNOWN), allowed));
}

/* Transpose(Relu(Transpose(x))) => Relu(x), and so for any elementwise work, where it leaves fewer Transposes */
static bool cancel_transposes(Rewriter *rw, Node *node)
{
    return hoist_transpose(rw, node, commutes_with_transpose, 0);
}

/* Transpose(Norm(Transpose(x))) => the norm along other axes, where it is spelled out and both Transposes go */
static bool cancel_transposes_across_sums(Rewriter *rw, Node *node)
{
    return hoist_transpose(rw, node, commutes_but_for_rounding, -1);
}

/* Transpose(a) + Transpose(b) => Transpose(a + b) */
static bool share_transpose(Rewriter *rw, Node *node)
{
    Ints order;
    if (node->input_count < 2 || !transpose_order(rw, sole_producer(node_input(node, 0), OP_TRANSPOSE), &order) ||
        order.count < 2)
        return false;
    Relayout change = {rw, commutes_with_transpose, inverse_order(rw->arena, order), .to = &node->outputs[0]->fact};
    return rewrite_to(rw, node, emit_transpose(rw, relayout(change, node, -2), order));
}

/* View(Relu(View(x))) => Relu(x), where x has the final shape */
static bool cancel_views(Rewriter *rw, Node *node)
{
    Relayout change = {rw, is_pointwise, .to = &node->outputs[0]->fact};
    Value *direct = relayout(change, sole_producer(node_input(node, 0), OP_UNKNOWN), 0);
    return same_shape(direct, node->outputs[0]) && rewrite_to(rw, node, direct);
}

const Rule relayout_rules[] = {
    {"cancel-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), cancel_transposes,
     "Transposes cancel across elementwise operators, Concat and Softmax."},
    {"cancel-transposes-across-sums", LEVEL_DEFAULT, STAGE_FINISH, ON(OP_TRANSPOSE), cancel_transposes_across_sums,
     "Transposes cancel across ReduceMean and ReduceSum too, as around a spelled-out norm of the channels."},
    {"share-transpose", LEVEL_EXACT, STAGE_FUSE, ON(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_SUM, OP_MIN, OP_MAX, OP_CONCAT),
     share_transpose, "Transpose(a) + Transpose(b) => Transpose(a + b)"},
    {"cancel-views", LEVEL_EXACT, STAGE_FUSE, VIEWS, cancel_views, "Views cancel across elementwise operators."},
    {0},
};
