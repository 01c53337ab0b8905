/* Views and Transposes around a Gather. Measure: the number of nodes, then of views that read a Gather. */
#include "passes/match/affine.h"
#include "passes/match/match.h"
#include "passes/match/selection.h"

/* Gather(Transpose(x), i) => Gather(x, i), where i is a scalar and only its axis was moved */
static bool gather_untransposed(Rewriter *rw, Node *node)
{
    const Node *transpose = sole_producer(node_input(node, 0), OP_TRANSPOSE);
    Ints order;
    int axis;
    if (!transpose_order(rw, transpose, &order) || node_input(node, 1)->fact.rank != 0 || !axis_of(node, 0, &axis) ||
        reads_dequantized(transpose))
        return false;
    int64_t last = -1;
    for (int i = 0; i < order.count; i++) {
        if (i != axis && order.at[i] < last)
            return false;
        last = i == axis ? last : order.at[i];
    }
    return rewrite_to(rw, node,
                      EMIT(rw, OP_GATHER, ATTRIBUTES(int_attribute("axis", order.at[axis])), node_input(transpose, 0),
                           node_input(node, 1)));
}

static bool same_count(Dims a, Dims b)
{
    return dim_same(dims_product(a), dims_product(b));
}

/* View(Gather(View(x), i)) => Gather(View(x), i), where the last view leaves the axes of i as they are */
static bool view_before_gather(Rewriter *rw, Node *last)
{
    const Node *gather = sole_producer(node_input(last, 0), OP_GATHER);
    const Node *first = gather ? producer_of(node_input(gather, 0), OP_UNKNOWN) : NULL;
    int axis;
    if (!first || !is_view(first) || reads_dequantized(first) || !axis_of(gather, 0, &axis))
        return false;
    const Fact *data = &first->outputs[0]->fact;
    const Fact *result = &last->outputs[0]->fact;
    Value *indices = node_input(gather, 1);
    int rank = indices->fact.rank;
    for (int at = 0; rank > 0 && at + rank <= result->rank; at++) {
        if (!dims_same(dims_between(result, at, at + rank), fact_dims(&indices->fact)) ||
            !same_count(dims_between(result, 0, at), dims_between(data, 0, axis)) ||
            !same_count(dims_between(result, at + rank, result->rank), dims_between(data, axis + 1, data->rank)))
            continue;
        int count = result->rank - rank + 1;
        Dim *shape = NEW(rw->arena, Dim, count);
        for (int i = 0; i < count; i++)
            shape[i] = i == at ? data->dims[axis] : result->dims[i < at ? i : i + rank - 1];
        rw->origin = gather;
        return rewrite_to(rw, last,
                          EMIT(rw, OP_GATHER, ATTRIBUTES(int_attribute("axis", at)),
                               emit_view(rw, node_input(first, 0), (Dims){shape, count}), indices));
    }
    return false;
}

static bool gathers_in_order(Rewriter *rw, const Node *node)
{
    const Value *indices = node_input(node, 1);
    Affine affine;
    int axis;
    if (!axis_of(node, 0, &axis) || !dim_same(fact_count(&indices->fact), node_input(node, 0)->fact.dims[axis]) ||
        !affine_of(rw, indices, &affine))
        return false;
    Dim stride = dim_of(1);
    for (int i = indices->fact.rank - 1; i >= 0; stride = dim_mul(stride, indices->fact.dims[i--]))
        if (!dim_is(indices->fact.dims[i], 1) && !dim_same(affine.steps[i], stride))
            return false;
    return dim_is(affine.offset, 0);
}

static bool gathers_tuples_in_order(Rewriter *rw, const Node *node)
{
    const Fact *data = &node_input(node, 0)->fact;
    Selection *selections;
    int count;
    if (attr_int(node->attributes, "batch_dims", 0) ||
        !dim_same(fact_count(data), fact_count(&node->outputs[0]->fact)) ||
        !selections_of(rw, node, &selections, &count))
        return false;
    for (int axis = 0; axis < count; axis++)
        if (!selects_all(selections[axis], data->dims[axis]))
            return false;
    return true;
}

/* mask[rows[:, None, None], columns[None, None, :]] => Unsqueeze(mask), and so for all indices that only count */
static bool gather_to_view(Rewriter *rw, Node *node)
{
    Value *data = node_input(node, 0);
    const Fact *result = &node->outputs[0]->fact;
    if (!fact_has_rank(result) || result->symbolic ||
        !(node->kind == OP_GATHER ? gathers_in_order(rw, node) : gathers_tuples_in_order(rw, node)))
        return false;
    const Node *before = producer_of(data, OP_UNKNOWN);
    Value *view = is_view(before) ? emit_view(rw, node_input(before, 0), fact_dims(result)) : NULL;
    return rewrite_to(rw, node, view ? view : emit_view(rw, data, fact_dims(result)));
}

/* Gather(table, Slice(positions)) => Slice(Gather(table, positions)), which folds */
static bool slice_table(Rewriter *rw, Node *node)
{
    enum { AXES = 3 };
    Value *table = node_input(node, 0);
    const Node *slice = producer_of(node_input(node, 1), OP_SLICE);
    int axis;
    if (!slice || !can_remake(rw, table) || !can_remake(rw, node_input(slice, 0)) || !axis_of(node, 0, &axis) ||
        axis != 0 || !is_real(table->fact.type) ||
        node_input(slice, 0)->fact.constant->count > table->fact.constant->dims[0])
        return false;
    Ints axes = NO_INTS;
    if (!known_ints(rw, node_input(slice, AXES), &axes) ||
        !normalize_axes(rw->arena, axes, slice->outputs[0]->fact.rank, &axes))
        return false;
    Value **inputs = inputs_of(rw, slice);
    inputs[0] = EMIT(rw, OP_GATHER, NO_ATTRIBUTES, table, inputs[0]);
    inputs[AXES] = emit_constant(rw, tensor_of_ints(rw->arena, inputs[AXES]->fact.type, INTS(axes.count), axes.at));
    return sole_reader(slice->outputs[0]) && inputs[0] && inputs[0]->fact.constant &&
           rewrite_to(rw, node, emit(rw, OP_SLICE, NO_ATTRIBUTES, slice->input_count, inputs));
}

/* Reshape(ArrayFeatureExtractor(labels, i), [-1]) => Gather(labels, Reshape(i, [-1])), as a classifier ends */
static bool gather_labels(Rewriter *rw, Node *node)
{
    const Value *picked = node_input(node, 0);
    const Node *extractor = sole_reader(picked) ? picked->producer : NULL;
    Ints target;
    if (!extractor || extractor->kind != OP_ML_ARRAY_FEATURE_EXTRACTOR || extractor->state == NODE_INVALID ||
        !node_input(extractor, 0) || node_input(extractor, 0)->fact.rank != 1 ||
        !known_ints(rw, node_input(node, 1), &target) || !ints_equal(target, INTS(-1)))
        return false;
    return rewrite_to(rw, node,
                      EMIT(rw, OP_GATHER, NO_ATTRIBUTES, node_input(extractor, 0),
                           emit_reshape(rw, node_input(extractor, 1), target)));
}

const Rule gather_rules[] = {
    {"slice-table", LEVEL_EXACT, STAGE_FUSE, ON(OP_GATHER), slice_table,
     "An embedding of a slice of stored positions becomes a slice of their embeddings."},
    {"gather-labels", LEVEL_EXACT, STAGE_FUSE, ON(OP_RESHAPE), gather_labels,
     "The ArrayFeatureExtractor that gives a classifier's labels becomes a Gather."},
    {"gather-to-view", LEVEL_EXACT, STAGE_CLEAN, ON(OP_GATHER, OP_GATHER_ND), gather_to_view,
     "A Gather or GatherND that takes every element in order becomes a view."},
    {"gather-untransposed", LEVEL_EXACT, STAGE_FUSE, ON(OP_GATHER), gather_untransposed,
     "A Gather of one element needs no Transpose that moves only its axis."},
    {"view-before-gather", LEVEL_EXACT, STAGE_FUSE, VIEWS, view_before_gather,
     "A view of a Gather goes into the view before it."},
    {0},
};
