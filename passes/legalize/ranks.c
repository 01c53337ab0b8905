#include "passes/legalize/ranks.h"

#include "passes/legalize/ports.h"
#include "passes/rewriter.h"
#include "src/ir/edit.h"

#include <limits.h>

/* An axis, with all before it and all after it, is the least that the steps below need. */
enum { RANK_OF_STEP = 3 };

typedef struct Fitter {
    Optimizer *optimizer;
    const Target *target;
    Rewriter *rw;
    int max_rank;
} Fitter;

typedef VEC(Dim) DimList;

static Dims dims_of(const Value *value)
{
    return fact_dims(&value->fact);
}

static Dim span(Dims dims, int from, int to)
{
    return dims_product((Dims){dims.at + from, to - from});
}

/* The value whose elements these are, past the views that the target cannot have. */
static Value *source_of(const Fitter *fitter, Value *value)
{
    while (value->producer && value->producer->traits & VIEW && value == value->producer->outputs[0] &&
           !target_has_rank(fitter->target, value->fact.rank))
        value = node_input(value->producer, 0);
    return value;
}

static Value *view(const Fitter *fitter, Value *value, Dims shape)
{
    return value ? emit_any_view(fitter->rw, source_of(fitter, value), shape) : NULL;
}

/* Multiplies each run of axes into one. `starts` says where a run begins. */
static Dims merged(Arena *arena, Dims dims, const bool *starts)
{
    DimList runs = {0};
    for (int i = 0; i < dims.count; i++) {
        if (starts[i] || !runs.count)
            VEC_PUSH(arena, &runs, dim_of(1));
        runs.at[runs.count - 1] = dim_mul(runs.at[runs.count - 1], dims.at[i]);
    }
    if (!runs.count)
        VEC_PUSH(arena, &runs, dim_of(1));
    return (Dims){runs.at, (int)runs.count};
}

/* ---- Broadcasts ---- */

/* How many of the first inputs are combined element by element. The bounds of a Clip must stay scalars. */
static int broadcast_inputs(const Node *node)
{
    return !(node->traits & ELEMENTWISE) ? 0 : node->kind == OP_CLIP ? 1 : node->input_count;
}

/* With leading 1s, to the rank of `result`. NULL unless each length is known to be 1 or the result's. */
static Dim *aligned(Arena *arena, const Value *operand, Dims result)
{
    Dim *dims = NEW(arena, Dim, result.count);
    for (int i = 0; i < result.count; i++) {
        int axis = i - (result.count - operand->fact.rank);
        dims[i] = axis < 0 ? dim_of(1) : operand->fact.dims[axis];
        if (!dim_is(dims[i], 1) && !dim_same(dims[i], result.at[i]))
            return NULL;
    }
    return dims;
}

/* A run begins wherever an operand begins or ceases to be broadcast. */
static const bool *broadcast_runs(Arena *arena, Dim *const *operands, int count, Dims result)
{
    bool *starts = NEW(arena, bool, result.count);
    for (int i = 0, last = -1; i < result.count; i++) {
        if (dim_is(result.at[i], 1))
            continue;
        for (int j = 0; j < count && last >= 0; j++)
            starts[i] |= dim_is(operands[j][i], 1) != dim_is(operands[j][last], 1);
        last = i;
    }
    return starts;
}

/* Expands all runs at once if their number allows, and otherwise the first alone. `dims` is kept up to date. */
static Value *expand(const Fitter *fitter, Value *value, Dim *dims, Dims result)
{
    Arena *arena = fitter->rw->arena;
    Dims have = {dims, result.count};
    while (value && !dims_same(have, result)) {
        bool *starts = (bool *)broadcast_runs(arena, &dims, 1, result);
        int end = result.count;
        if (merged(arena, result, starts).count > fitter->max_rank) {
            int first = 0;
            while (dim_same(dims[first], result.at[first]))
                first++;
            for (end = first + 1; end < result.count && !starts[end];)
                end++;
            for (int i = 0; i < result.count; i++)
                starts[i] = (i == first && first > 0) || i == end;
        }
        Value *narrow = view(fitter, value, merged(arena, have, starts));
        for (int i = 0; i < end; i++)
            dims[i] = result.at[i];
        value = EMIT(fitter->rw, OP_EXPAND, NO_ATTRIBUTES, narrow, emit_dims(fitter->rw, merged(arena, have, starts)));
    }
    return value;
}

static Value *fit_expand(const Fitter *fitter, const Node *node)
{
    Dims result = dims_of(node->outputs[0]);
    Dim *dims = aligned(fitter->rw->arena, node_input(node, 0), result);
    return dims ? expand(fitter, node_input(node, 0), dims, result) : NULL;
}

static Value *fit_elementwise(const Fitter *fitter, const Node *node)
{
    Arena *arena = fitter->rw->arena;
    Dims result = dims_of(node->outputs[0]);
    Value **inputs = inputs_of(fitter->rw, node);
    int count = broadcast_inputs(node);
    if (result.count <= fitter->max_rank) {
        for (int i = 0; i < count; i++)
            inputs[i] = inputs[i]->fact.rank == 0 ? view(fitter, inputs[i], DIMS(dim_of(1))) : inputs[i];
        return emit(fitter->rw, node->kind, node->attributes, node->input_count, inputs);
    }
    Dim **dims = NEW(arena, Dim *, count);
    for (int i = 0; i < count; i++)
        if (!(dims[i] = aligned(arena, inputs[i], result)))
            return NULL;
    const bool *starts = broadcast_runs(arena, dims, count, result);
    for (int i = count; i-- > 0 && merged(arena, result, starts).count > fitter->max_rank;) {
        if (!dim_is(span((Dims){dims[i], result.count}, 0, result.count), 1))
            inputs[i] = expand(fitter, inputs[i], dims[i], result);
        starts = broadcast_runs(arena, dims, count, result);
    }
    for (int i = 0; i < count; i++)
        inputs[i] = view(fitter, inputs[i], merged(arena, (Dims){dims[i], result.count}, starts));
    return emit(fitter->rw, node->kind, node->attributes, node->input_count, inputs);
}

/* ---- Transposes ---- */

/* The axes as they now lie, each with its place in the result. */
typedef struct Layout {
    Dim *lengths;
    int64_t *places;
    int count;
} Layout;

/* Drops the axes of length 1, and merges neighbours that are to stay neighbours. */
static void shorten(Layout *layout)
{
    for (int i = layout->count; i-- > 0;) {
        bool is_one = dim_is(layout->lengths[i], 1) && layout->count > 1;
        if (!is_one && (i == 0 || layout->places[i] != layout->places[i - 1] + 1))
            continue;
        int64_t gone = layout->places[i];
        if (!is_one)
            layout->lengths[i - 1] = dim_mul(layout->lengths[i - 1], layout->lengths[i]);
        for (int j = i; j + 1 < layout->count; j++) {
            layout->lengths[j] = layout->lengths[j + 1];
            layout->places[j] = layout->places[j + 1];
        }
        layout->count--;
        for (int j = 0; j < layout->count; j++)
            layout->places[j] -= layout->places[j] > gone;
        i = layout->count;
    }
}

/* Brings to the front the axis that belongs before the first, or else the one that belongs last. */
static Value *bring_forward(const Fitter *fitter, Value *value, Layout *layout)
{
    int64_t place = (layout->places[0] + layout->count - 1) % layout->count;
    int axis = 0;
    while (layout->places[axis] != place)
        axis++;
    Dims dims = {layout->lengths, layout->count};
    Dim length = dims.at[axis];
    value = view(fitter, value, DIMS(span(dims, 0, axis), length, span(dims, axis + 1, dims.count)));
    for (; axis > 0; axis--) {
        layout->lengths[axis] = layout->lengths[axis - 1];
        layout->places[axis] = layout->places[axis - 1];
    }
    layout->lengths[0] = length;
    layout->places[0] = place;
    return emit_transpose(fitter->rw, value, INTS(1, 0, 2));
}

static Value *fit_transpose(const Fitter *fitter, const Node *node)
{
    Arena *arena = fitter->rw->arena;
    Value *value = node_input(node, 0);
    int rank = value->fact.rank;
    Ints perm = attr_ints(node->attributes, "perm");
    Layout layout = {COPY(arena, Dim, value->fact.dims, rank), NEW(arena, int64_t, rank), rank};
    for (int i = 0; i < rank; i++)
        layout.places[perm.count ? (perm.at[i] + rank) % rank : rank - 1 - i] = i;
    for (shorten(&layout); layout.count > fitter->max_rank; shorten(&layout))
        value = bring_forward(fitter, value, &layout);
    int64_t *order = NEW(arena, int64_t, layout.count);
    for (int i = 0; i < layout.count; i++)
        order[layout.places[i]] = i;
    return emit_transpose(fitter->rw, view(fitter, value, (Dims){layout.lengths, layout.count}),
                          (Ints){order, layout.count});
}

/* ---- Operators along some axes ---- */

/* Each of the axes is a run of its own. They are renumbered in place. */
static const bool *runs_around(Arena *arena, int64_t *axes, int count, int rank)
{
    bool *starts = NEW(arena, bool, rank + 1);
    for (int i = 0; i < count; i++) {
        axes[i] += axes[i] < 0 ? rank : 0;
        starts[axes[i]] = starts[axes[i] + 1] = true;
    }
    for (int i = 0; i < count; i++) {
        int64_t run = 0;
        for (int axis = 1; axis <= axes[i]; axis++)
            run += starts[axis];
        axes[i] = run;
    }
    return starts;
}

static Node *fit_along_axis(const Fitter *fitter, const Node *node, int64_t axis)
{
    Rewriter *rw = fitter->rw;
    axis = attr_int(node->attributes, "axis", axis);
    const bool *starts = runs_around(rw->arena, &axis, 1, node_input(node, 0)->fact.rank);
    Value **inputs = inputs_of(rw, node);
    for (int i = 0; i < (node->kind == OP_CONCAT ? node->input_count : 1); i++)
        inputs[i] = view(fitter, inputs[i], merged(rw->arena, dims_of(inputs[i]), starts));
    if (node->kind == OP_GATHER)
        inputs[1] = view(fitter, inputs[1], DIMS(fact_count(&inputs[1]->fact)));
    Attributes attributes = attributes_with(rw->arena, node->attributes, int_attribute("axis", axis));
    return emit_node(rw, node->kind, attributes, node->input_count, inputs, node->output_count);
}

/* A Slice or a reduction, which has its axes in an attribute or in this input. */
static Node *fit_along_axes(const Fitter *fitter, const Node *node, int input)
{
    Rewriter *rw = fitter->rw;
    Value **inputs = inputs_of(rw, node);
    Attributes attributes = node->attributes;
    Ints given;
    Given how = ints_argument(call_of(rw, node), "axes", input, &given);
    if (how == GIVEN_UNKNOWN || (!given.count && (node->kind == OP_SLICE || node->outputs[0]->fact.rank > 0)))
        return NULL;
    int64_t *axes = COPY(rw->arena, int64_t, given.at, given.count);
    const bool *starts = runs_around(rw->arena, axes, given.count, inputs[0]->fact.rank);
    inputs[0] = view(fitter, inputs[0], merged(rw->arena, dims_of(inputs[0]), starts));
    if (given.count && node_input(node, input))
        inputs[input] = emit_constant(rw, tensor_of_ints(rw->arena, inputs[input]->fact.type, INTS(given.count), axes));
    else if (given.count)
        attributes = attributes_with(rw->arena, attributes, ints_attribute("axes", (Ints){axes, given.count}));
    if (node->kind != OP_SLICE)
        attributes = attributes_with(rw->arena, attributes, int_attribute("keepdims", 1));
    return emit_node(rw, node->kind, attributes, node->input_count, inputs, 1);
}

/* Only the last axis of the indices has a meaning. */
static Value *fit_gather_nd(const Fitter *fitter, const Node *node)
{
    Dims dims = dims_of(node_input(node, 1));
    if (attr_int(node->attributes, "batch_dims", 0) != 0)
        return NULL;
    Value *indices = view(fitter, node_input(node, 1), DIMS(span(dims, 0, dims.count - 1), dims.at[dims.count - 1]));
    return EMIT(fitter->rw, OP_GATHER_ND, NO_ATTRIBUTES, node_input(node, 0), indices);
}

/* The axes before the matrices are one batch, if both have them alike or the right has none. */
static Value *fit_matmul(const Fitter *fitter, const Node *node)
{
    Value *left = node_input(node, 0), *right = node_input(node, 1);
    Dims a = dims_of(left), b = dims_of(right);
    if (a.count < RANK_OF_STEP ||
        (b.count != 2 && (b.count != a.count || !dims_same((Dims){a.at, a.count - 2}, (Dims){b.at, b.count - 2}))))
        return NULL;
    Dim batch = span(a, 0, a.count - 2);
    return EMIT(fitter->rw, OP_MATMUL, NO_ATTRIBUTES,
                view(fitter, left, DIMS(batch, a.at[a.count - 2], a.at[a.count - 1])),
                b.count == 2 ? right : view(fitter, right, DIMS(batch, b.at[b.count - 2], b.at[b.count - 1])));
}

/* ---- Any node ---- */

static Value **results_of(const Node *node)
{
    return node ? node->outputs : NULL;
}

/* Values with the elements of the node's outputs, in any shape. The list or its items may be NULL. */
static Value **fitted(const Fitter *fitter, const Node *node)
{
    Value **result = NEW(fitter->rw->arena, Value *, node->output_count);
    switch (node->kind) {
    case OP_CONCAT:
    case OP_SPLIT:
    case OP_GATHER:
        return results_of(fit_along_axis(fitter, node, 0));
    case OP_SOFTMAX:
    case OP_LOG_SOFTMAX:
        return node->signature->since >= 13 ? results_of(fit_along_axis(fitter, node, -1)) : NULL;
    case OP_SLICE:
        return results_of(fit_along_axes(fitter, node, 3));
    case OP_REDUCE_SUM:
    case OP_REDUCE_MEAN:
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN:
    case OP_REDUCE_PROD:
    case OP_REDUCE_L2:
        return results_of(fit_along_axes(fitter, node, 1));
    case OP_TRANSPOSE:
        *result = node->outputs[0]->fact.rank ? fit_transpose(fitter, node) : NULL;
        return result;
    case OP_EXPAND:
        *result = fit_expand(fitter, node);
        return result;
    case OP_GATHER_ND:
        *result = fit_gather_nd(fitter, node);
        return result;
    case OP_MATMUL:
        *result = fit_matmul(fitter, node);
        return result;
    default:
        if (node->traits & VIEW && source_of(fitter, node_input(node, 0)) != node_input(node, 0))
            *result = target_has_rank(fitter->target, node->outputs[0]->fact.rank) ? node_input(node, 0) : NULL;
        else if (broadcast_inputs(node) && !(node->traits & VIEW) && node->output_count == 1)
            *result = fit_elementwise(fitter, node);
        return result;
    }
}

static bool has_ranks(const Node *node)
{
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const Value *value = i < node->input_count ? node_input(node, i) : node->outputs[i - node->input_count];
        if (value && !fact_has_rank(&value->fact))
            return false;
    }
    return true;
}

static void fit_node(Node *node, void *data)
{
    Fitter *fitter = data;
    Optimizer *optimizer = fitter->optimizer;
    if (node->state != NODE_INFERRED || !has_misfit_rank(fitter->target, node) || !has_ranks(node))
        return;
    ArenaMark mark = arena_mark(optimizer->scratch);
    Rewriter rw = rewriter_for_any_target(optimizer, node);
    fitter->rw = &rw;
    const char *label = rewrite_label(&optimizer->journal, node);
    Value **results = fitted(fitter, node);
    bool changed = false;
    for (int i = 0; results && i < node->output_count; i++)
        changed |= rewrite_value(&rw, node->outputs[i], view(fitter, results[i], dims_of(node->outputs[i])));
    if (end_rewrite(&rw, node, changed))
        record_rewrite(&optimizer->journal, PASS_LOWER, label);
    fitter->rw = NULL;
    arena_rewind(optimizer->scratch, mark);
}

/* ---- Inputs and outputs ---- */

static bool is_scalar(const Value *value)
{
    return value->fact.kind == FACT_TENSOR && value->fact.rank == 0;
}

static void give_inputs_an_axis(Optimizer *optimizer, Names *changed)
{
    const Graph *graph = optimizer->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Value *input = graph->inputs.at[i];
        if (!is_scalar(input) || input->has_default)
            continue;
        Rewriter rw = rewriter_for_any_target(optimizer, graph->first);
        Uses readers = redeclare_input(&rw, input, fact_of_shape(rw.arena, input->fact.type, DIMS(dim_of(1))));
        redirect(readers, emit_squeeze(&rw, input, INTS(0)));
        end_rewrite(&rw, graph->first, false);
        VEC_PUSH(optimizer->arena, changed, input->name);
    }
}

static void give_outputs_an_axis(Fitter *fitter, Names *changed)
{
    Graph *graph = fitter->optimizer->model->graph;
    Rewriter rw = rewriter_for_any_target(fitter->optimizer, graph->sink);
    fitter->rw = &rw;
    for (int i = 0; i < graph->output_count; i++)
        if (is_scalar(graph_output(graph, i)) &&
            replace_output(graph, i, view(fitter, graph_output(graph, i), DIMS(dim_of(1)))))
            VEC_PUSH(fitter->optimizer->arena, changed, graph->ports.at[i].name);
    end_rewrite(&rw, graph->sink, false);
    fitter->rw = NULL;
}

Names fit_ranks(Optimizer *optimizer, const Target *target)
{
    Fitter fitter = {optimizer, target, .max_rank = target->max_rank ? target->max_rank : INT_MAX};
    Names changed = {0};
    /* Below that, the steps only bring the ranks down, and the nodes that are still too high are reported. */
    fitter.max_rank = (int)max_int(fitter.max_rank, RANK_OF_STEP);
    if (target->lacks_scalars)
        give_inputs_an_axis(optimizer, &changed);
    for_all_nodes(optimizer->model->graph, fit_node, &fitter);
    if (target->lacks_scalars)
        give_outputs_an_axis(&fitter, &changed);
    return changed;
}
