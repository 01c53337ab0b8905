/* Transposes beside Transposes and views. Measure: the number of Transposes, then of nodes. */
#include "passes/match/match.h"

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
    return transpose_order(rw, node, &order) && moves_only_ones(&data->fact, order) &&
           rewrite_to(rw, node, emit_view(rw, data, fact_dims(&node->outputs[0]->fact)));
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

const Rule transpose_rules[] = {
    {"compose-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), compose_transposes,
     "Two Transposes become one, or none."},
    {"transpose-tiled-weight", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), transpose_tiled_weight,
     "A Transpose of a tiled weight goes into the weight."},
    {"transpose-between-views", LEVEL_EXACT, STAGE_FUSE, VIEWS, transpose_between_views,
     "A Transpose between two views needs one of them, or neither."},
    {"view-between-transposes", LEVEL_EXACT, STAGE_FUSE, ON(OP_TRANSPOSE), view_between_transposes,
     "A view that merges or splits axes needs one of the two Transposes around it."},
    {"transpose-to-view", LEVEL_EXACT, STAGE_FINISH, ON(OP_TRANSPOSE), transpose_to_view,
     "A Transpose that moves only axes of length 1 becomes a view."},
    {0},
};
