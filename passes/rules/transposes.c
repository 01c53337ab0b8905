/* Transposes, and views on both sides of elementwise work. Measure: the number of Transposes, then of nodes. */
#include "passes/rules/match.h"

/* Transpose(Transpose(x, p), q) => Transpose(x, p[q]) */
static bool compose_transposes(Rewriter *rw, Node *outer)
{
    Node *inner = producer_of(node_input(outer, 0), OP_TRANSPOSE);
    Ints p;
    Ints q;
    if (!transpose_order(rw, inner, &p) || !transpose_order(rw, outer, &q))
        return false;
    return rewrite_to(rw, outer, emit_transpose(rw, node_input(inner, 0), permute_ints(rw->arena, p, q)));
}

/* A Transpose that moves only axes of length 1 => a view */
static bool transpose_to_view(Rewriter *rw, Node *node)
{
    Value *data = node_input(node, 0);
    Ints order;
    if (!transpose_order(rw, node, &order) || !fact_has_rank(&data->fact))
        return false;
    int64_t last = -1;
    for (int i = 0; i < order.count; i++) {
        if (dim_is(data->fact.dims[order.at[i]], 1))
            continue;
        if (order.at[i] < last)
            return false;
        last = order.at[i];
    }
    return rewrite_to(rw, node, emit_view(rw, data, fact_dims(&node->outputs[0]->fact)));
}

/* Transpose(Tile(w, r), p) => Tile(Transpose(w, p), r[p]), for a stored w */
static bool transpose_tiled_weight(Rewriter *rw, Node *node)
{
    const Node *tile = sole_producer(node_input(node, 0), OP_TILE);
    Ints order;
    Dims repeats;
    if (!tile || tile->input_count != 2 || !can_remake(rw, node_input(tile, 0)) || !transpose_order(rw, node, &order) ||
        !input_dims(call_of(rw, tile), 1, &repeats) || repeats.count != order.count)
        return false;
    Value *weight = emit_transpose(rw, node_input(tile, 0), order);
    return rewrite_to(rw, node,
                      EMIT(rw, OP_TILE, NO_ATTRIBUTES, weight, emit_dims(rw, permute_dims(rw->arena, repeats, order))));
}

/* Where each axis of `coarse` starts among those of `fine`, whose runs multiply to it; one more entry ends the last. */
static bool groups_of(Arena *arena, const Fact *coarse, const Fact *fine, int **starts)
{
    *starts = NEW(arena, int, max_int(coarse->rank, 0) + 1);
    int next = 0;
    for (int axis = 0; axis < coarse->rank; axis++) {
        Dim product = dim_of(1);
        (*starts)[axis] = next;
        if (next < fine->rank && dim_same(fine->dims[next], coarse->dims[axis]))
            product = fine->dims[next++];
        while (!dim_same(product, coarse->dims[axis]) && next < fine->rank)
            product = dim_mul(product, fine->dims[next++]);
        if (!dim_same(product, coarse->dims[axis]))
            return false;
    }
    while (next < fine->rank && dim_is(fine->dims[next], 1))
        next++;
    (*starts)[max_int(coarse->rank, 0)] = next;
    return coarse->rank > 0 && next == fine->rank;
}

/* The order of the fine axes when their groups are put in this order. */
static Ints refine_order(Arena *arena, Ints order, const int *starts)
{
    int64_t *fine = NEW(arena, int64_t, starts[order.count]);
    int count = 0;
    for (int i = 0; i < order.count; i++)
        for (int axis = starts[order.at[i]]; axis < starts[order.at[i] + 1]; axis++)
            fine[count++] = axis;
    return (Ints){fine, count};
}

/* View(Transpose(View(x))) => a Transpose with one view or none, where one of the views only merges or splits axes */
static bool transpose_between_views(Rewriter *rw, Node *last)
{
    const Node *middle = sole_producer(node_input(last, 0), OP_TRANSPOSE);
    const Node *first = middle ? sole_producer(node_input(middle, 0), OP_UNKNOWN) : NULL;
    const Fact *result = &last->outputs[0]->fact;
    Ints order;
    int *starts;
    if (!first || !is_view(first) || !transpose_order(rw, middle, &order) || !fact_has_rank(result) ||
        first->outputs[0]->fact.rank != order.count)
        return false;
    Value *x = node_input(first, 0);
    if (groups_of(rw->arena, &first->outputs[0]->fact, &x->fact, &starts) &&
        rewrite_to(rw, last,
                   emit_view(rw, emit_transpose(rw, x, refine_order(rw->arena, order, starts)), fact_dims(result))))
        return true;
    if (!groups_of(rw->arena, &middle->outputs[0]->fact, result, &starts))
        return false;
    Ints back = refine_order(rw->arena, inverse_order(rw->arena, order), starts);
    Value *regrouped = emit_view(rw, x, permute_dims(rw->arena, fact_dims(result), back));
    return rewrite_to(rw, last, emit_transpose(rw, regrouped, inverse_order(rw->arena, back)));
}

/* Transpose(View(Transpose(x))) => View(Transpose(x)), where the view only merges axes; or the reverse */
static bool view_between_transposes(Rewriter *rw, Node *last)
{
    const Node *middle = sole_producer(node_input(last, 0), OP_UNKNOWN);
    const Node *first = is_view(middle) ? sole_producer(node_input(middle, 0), OP_TRANSPOSE) : NULL;
    Ints p;
    Ints q;
    int *starts;
    if (!first || !transpose_order(rw, first, &p) || !transpose_order(rw, last, &q) ||
        middle->outputs[0]->fact.rank != q.count)
        return false;
    const Fact *before = &first->outputs[0]->fact;
    const Fact *after = &middle->outputs[0]->fact;
    Value *x = node_input(first, 0);
    if (groups_of(rw->arena, after, before, &starts)) {
        Value *moved = emit_transpose(rw, x, permute_ints(rw->arena, p, refine_order(rw->arena, q, starts)));
        return rewrite_to(rw, last, emit_view(rw, moved, fact_dims(&last->outputs[0]->fact)));
    }
    if (!groups_of(rw->arena, before, after, &starts))
        return false;
    Ints back = refine_order(rw->arena, inverse_order(rw->arena, p), starts);
    Value *regrouped = emit_view(rw, x, permute_dims(rw->arena, fact_dims(after), back));
    return rewrite_to(rw, last,
                      emit_transpose(rw, regrouped, permute_ints(rw->arena, inverse_order(rw->arena, back), q)));
}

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
        if (node->input_count > MAX_REGION ||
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

const Rule transpose_rules[] = {
    {"compose-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), compose_transposes,
     "Two Transposes become one, or none."},
    {"cancel-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), cancel_transposes,
     "Transposes cancel across elementwise operators, Concat and Softmax."},
    {"share-transpose", LEVEL_EXACT, STAGE_FUSE, ON(OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_SUM, OP_MIN, OP_MAX, OP_CONCAT),
     share_transpose, "Transpose(a) + Transpose(b) => Transpose(a + b)"},
    {"transpose-tiled-weight", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), transpose_tiled_weight,
     "A Transpose of a tiled weight goes into the weight."},
    {"transpose-between-views", LEVEL_EXACT, STAGE_FUSE, VIEWS, transpose_between_views,
     "A Transpose between two views needs one of them, or neither."},
    {"view-between-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), view_between_transposes,
     "A view that merges or splits axes needs one of the two Transposes around it."},
    {"cancel-views", LEVEL_EXACT, STAGE_FUSE, VIEWS, cancel_views, "Views cancel across elementwise operators."},
    {"transpose-to-view", LEVEL_EXACT, STAGE_FINISH, ON(OP_TRANSPOSE), transpose_to_view,
     "A Transpose that moves only axes of length 1 becomes a view."},
    {0},
};
