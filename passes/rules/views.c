/* Reshape, Flatten, Squeeze and Unsqueeze. Measure: the length of chains of views, then the computed targets. */
#include "passes/match/dim_lists.h"
#include "passes/match/match.h"
#include "passes/match/view_forms.h"

enum { MAX_CHAIN = 16 };

static bool target_of(Rewriter *rw, const Node *view, Dims *target)
{
    return view->kind == OP_RESHAPE && input_dims(call_of(rw, view), 1, target);
}

static int open_axis(Rewriter *rw, const Node *view)
{
    Dims target = {0};
    target_of(rw, view, &target);
    for (int i = 0; i < target.count; i++)
        if (dim_is(target.at[i], -1))
            return i;
    return -1;
}

static Node *view_before(const Node *view)
{
    Node *producer = producer_of(node_input(view, 0), OP_UNKNOWN);
    return is_view(producer) ? producer : NULL;
}

/* A chain of views that comes back to a shape => the tensor that had it */
static bool remove_idle_views(Rewriter *rw, Node *node)
{
    const Node *view = node;
    for (int steps = 0; view && steps < MAX_CHAIN; steps++, view = view_before(view))
        if (same_shape(node_input(view, 0), node->outputs[0]))
            return rewrite_to(rw, node, node_input(view, 0));
    return false;
}

/* Reshape(x, computed) => Reshape(x, constant) */
static bool make_target_constant(Rewriter *rw, Node *node)
{
    const Fact *result = &node->outputs[0]->fact;
    const Value *target = node_input(node, 1);
    if (!target || target->fact.constant || !fact_has_rank(result))
        return false;
    Value *data = node_input(node, 0);
    Ints constant;
    if (!constant_target(rw->arena, &data->fact, fact_dims(result), open_axis(rw, node), &constant))
        return rewrite_to(rw, node, emit_view(rw, data, fact_dims(result)));
    if (attr_int(node->attributes, "allowzero", 0))
        return rewrite_to(rw, node, emit_reshape(rw, data, constant));
    return rewrite_input(node, 1, emit_ints(rw, constant));
}

/* Reshape(x, Concat(-1, h, w)) => Reshape(x, Shape(y)), where a list of those dimensions is computed already */
static bool reuse_target(Rewriter *rw, Node *node)
{
    const Fact *result = &node->outputs[0]->fact;
    const Value *own = node_input(node, 1);
    if (!sole_producer(own, OP_CONCAT) || !fact_has_rank(result))
        return false;
    Value *list = find_computed(rw, TYPE_INT64, DIMS(dim_of(result->rank)), fact_dims(result));
    return list && list != own &&
           rewrite_to(rw, node, emit_computed_reshape(rw, node_input(node, 0), fact_dims(result), list));
}

/* Whether each length that may be 0 stands at the same place in the view's own target, where it means the same. */
static bool zeros_mean_the_same(Rewriter *rw, const Node *view, Dims shape)
{
    Dims target;
    const Fact *own = &view->outputs[0]->fact;
    if (!target_of(rw, view, &target) || attr_int(view->attributes, "allowzero", 0))
        return false;
    for (int i = 0; i < shape.count; i++)
        if (may_be_zero(shape.at[i]) &&
            (i >= target.count || !dim_same(shape.at[i], target.at[i]) || !dim_same(shape.at[i], fact_dim(own, i))))
            return false;
    return true;
}

/* View(View(x)) => View(x) */
static bool merge_views(Rewriter *rw, Node *node)
{
    const Node *inner = view_before(node);
    const Fact *result = &node->outputs[0]->fact;
    if (!inner)
        return false;
    Value *data = node_input(inner, 0);
    if (attr_int(node->attributes, "allowzero", 0))
        return rewrite_input(node, 0, data);
    if (!fact_has_rank(result))
        return false;
    Dims shape = fact_dims(result);
    Dims target;
    int open = open_axis(rw, node);
    bool reshapes = target_of(rw, node, &target);
    if (reshapes && target_suits(&data->fact, target, shape, open >= 0))
        return rewrite_input(node, 0, data);
    Value *merged = emit_view_where_open(rw, data, shape, open);
    if (!merged && reshapes && dims_same(target, shape))
        merged = emit_computed_reshape(rw, data, shape, node_input(node, 1));
    /* A new list costs a node, unless it takes the place of the inner view's own. */
    if (!merged && sole_reader(inner->outputs[0]) && inner->kind == OP_RESHAPE && node_input(inner, 1) &&
        !node_input(inner, 1)->fact.constant)
        merged = zeros_mean_the_same(rw, inner, shape) ? EMIT(rw, OP_RESHAPE, NO_ATTRIBUTES, data, emit_dims(rw, shape))
                                                       : emit_computed_reshape(rw, data, shape, NULL);
    return rewrite_to(rw, node, merged);
}

/* Unsqueeze(Reduce(x)) => Reduce(x, keepdims), and the reverse */
static bool toggle_keepdims(Rewriter *rw, Node *node)
{
    const Node *reduction = sole_producer(node_input(node, 0), OP_UNKNOWN);
    if (!reduction || !(is_reduction(reduction) || reduction->kind == OP_ARG_MAX || reduction->kind == OP_ARG_MIN))
        return false;
    Attribute toggled = int_attribute("keepdims", !attr_int(reduction->attributes, "keepdims", 1));
    Value *direct = emit(rw, reduction->kind, attributes_with(rw->arena, reduction->attributes, toggled),
                         reduction->input_count, inputs_of(rw, reduction));
    return same_shape(direct, node->outputs[0]) && rewrite_to(rw, node, direct);
}

/* ReduceMax(x) over axes of length 1 => x or a view of it, and so for all that give one element back.
 * Nothing rounds, but a sum would have turned -0 into 0. */
static bool remove_idle_reduction(Rewriter *rw, Node *node)
{
    Value *data = node_input(node, 0);
    Ints axes;
    bool selects = node->kind == OP_REDUCE_MAX || node->kind == OP_REDUCE_MIN;
    if ((node->sensitivity && !selects) || !reduced_axes(rw, node, &axes) || !fact_has_rank(&node->outputs[0]->fact))
        return false;
    for (int i = 0; i < axes.count; i++)
        if (!dim_is(data->fact.dims[axes.at[i]], 1))
            return false;
    return rewrite_to(rw, node, attr_int(node->attributes, "keepdims", 1) ? data : emit_squeeze(rw, data, axes));
}

const Rule view_rules[] = {
    {"remove-idle-views", LEVEL_EXACT, STAGE_CLEAN, VIEWS, remove_idle_views,
     "Views that come back to the shape they began with go."},
    {"make-target-constant", LEVEL_EXACT, STAGE_CLEAN, ON(OP_RESHAPE), make_target_constant,
     "A computed Reshape target becomes a constant with 0 and -1."},
    {"merge-views", LEVEL_EXACT, STAGE_CLEAN, VIEWS, merge_views,
     "A chain of Reshape, Flatten, Squeeze and Unsqueeze becomes one."},
    {"reuse-target", LEVEL_EXACT, STAGE_FINISH, ON(OP_RESHAPE), reuse_target,
     "A Reshape needs no list of its own where one with its dimensions is computed already."},
    {"toggle-keepdims", LEVEL_EXACT, STAGE_FUSE, VIEWS, toggle_keepdims,
     "A view that drops or restores a reduction's axes goes into its keepdims."},
    {"remove-idle-reduction", LEVEL_DEFAULT, STAGE_FUSE,
     ON(OP_REDUCE_MAX, OP_REDUCE_MEAN, OP_REDUCE_MIN, OP_REDUCE_PROD, OP_REDUCE_SUM), remove_idle_reduction,
     "A sum, product, mean, minimum or maximum over axes of length 1 goes, or becomes a Squeeze.",
     .minds_sensitivity = true},
    {0},
};
