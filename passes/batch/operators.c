/* How each operator treats the items of a batch. One that is not here is refused. */
#include "passes/batch/repairs.h"

#include "host_kernels/ops/einsum.h"
#include "passes/match/dim_lists.h"
#include "passes/match/slicing.h"

/* Sets of inputs, a bit for each. */
enum { FIRST = 1, FIRST_TWO = 3, FIRST_THREE = 7, ALL = -1 };

typedef struct Treatment Treatment;
struct Treatment {
    OpKind kind;
    bool (*follow)(const Step *step, const Treatment *how);
    int operands; /* the inputs that may hold items */
    int axis;     /* the default of that attribute */
};

static bool is_operand(const Treatment *how, int index)
{
    return how->operands == ALL || (index < 16 && how->operands >> index & 1);
}

static int rank_of_input(const Step *step, int index)
{
    return node_input(step->node, index)->fact.rank;
}

static const Fact *old_result(const Step *step)
{
    return &step->node->outputs[0]->fact;
}

static Items on_axis(Items items, int axis)
{
    return (Items){axis, items.outer, items.inner};
}

static bool pass_to_all(const Step *step, Items items)
{
    for (int i = 0; i < step->node->output_count; i++)
        if (!pass_items(step, i, items))
            return false;
    return true;
}

/* Those of the first input that holds any. */
static Items first_items(const Step *step)
{
    int index = 0;
    while (!input_items(step, index))
        index++;
    return *input_items(step, index);
}

/* Each operand holds the items on the same axis. */
static bool align_operands(const Step *step, const Treatment *how, Items items)
{
    for (int i = 0; i < step->node->input_count; i++)
        if (is_operand(how, i) && node_input(step->node, i) &&
            !align_input(step, i, items, rank_of_input(step, i), false))
            return false;
    return true;
}

/* Whether an operand of length 1 on an axis serves the whole of it. */
static bool may_broadcast(const Node *node, int index)
{
    bool variadic = node->kind == OP_SUM || node->kind == OP_MEAN || node->kind == OP_MIN || node->kind == OP_MAX;
    return variadic ? node->signature->since >= 8 : node->kind != OP_PRELU || index > 0;
}

/* The same under broadcasting, as the first operand has them that is as long as the result there. */
static bool broadcast_operands(const Step *step, const Treatment *how, Items *items)
{
    int rank = old_result(step)->rank;
    bool found = false;
    for (int i = 0; i < step->node->input_count && !found; i++) {
        const Items *own = input_items(step, i);
        *items = own ? on_axis(*own, own->axis + rank - rank_of_input(step, i)) : *items;
        found = own && dim_same(fact_dim(old_result(step), items->axis), old_length(step, *items));
    }
    for (int i = 0; i < step->node->input_count && found; i++)
        found = !is_operand(how, i) || align_input(step, i, *items, rank, may_broadcast(step->node, i));
    return found;
}

static bool elementwise(const Step *step, const Treatment *how)
{
    Items items = {0};
    return broadcast_operands(step, how, &items) && pass_to_all(step, items);
}

static bool on_first_axis(const Step *step, const Treatment *how)
{
    Items items = first_items(step);
    return items.axis == 0 && align_operands(step, how, items) && pass_to_all(step, items);
}

static bool batch_norm(const Step *step, const Treatment *how)
{
    const Node *node = step->node;
    return node->output_count == 1 && node->signature->since >= 7 && !attr_int(node->attributes, "training_mode", 0) &&
           on_first_axis(step, how);
}

/* Its indices count through the whole batch. */
static bool max_pool(const Step *step, const Treatment *how)
{
    return (step->node->output_count == 1 || !step->node->outputs[1]->uses) && on_first_axis(step, how);
}

static bool attention(const Step *step, const Treatment *how)
{
    enum { MASK = 3, MASK_RANK = 4 };
    Items items = first_items(step);
    const Treatment unmasked = {.operands = how->operands & ~(1 << MASK)};
    return items.axis == 0 && align_input(step, MASK, items, MASK_RANK, true) && on_first_axis(step, &unmasked);
}

static bool rotary_embedding(const Step *step, const Treatment *how)
{
    enum { POSITIONS = 3 };
    bool has_tables = node_input(step->node, POSITIONS);
    return !(has_tables && (input_items(step, 1) || input_items(step, 2))) &&
           on_first_axis(step, has_tables ? &(Treatment){.operands = FIRST | 1 << POSITIONS} : how);
}

/* ---- Operators that name the axes that they work along ---- */

static bool beside_axes(const Step *step, const Treatment *how, Ints axes)
{
    Items items = first_items(step), after = items;
    if (ints_contain(axes, items.axis) || !align_operands(step, how, items))
        return false;
    for (int i = 0; i < axes.count && old_result(step)->rank < rank_of_input(step, 0); i++)
        after.axis -= axes.at[i] < items.axis;
    return pass_to_all(step, after);
}

static bool along_axis(const Step *step, const Treatment *how)
{
    int axis;
    return axis_of(step->node, how->axis, &axis) && beside_axes(step, how, INTS(axis));
}

static bool from_axis_on(const Step *step, const Treatment *how)
{
    int axis;
    return axis_of(step->node, how->axis, &axis) && input_items(step, 0) && first_items(step).axis < axis &&
           elementwise(step, how);
}

static bool softmax(const Step *step, const Treatment *how)
{
    return step->node->signature->since >= 13 ? along_axis(step, how)
                                              : from_axis_on(step, &(Treatment){.operands = FIRST, .axis = 1});
}

static bool quantization(const Step *step, const Treatment *how)
{
    const Fact *scale = &node_input(step->node, 1)->fact;
    return dim_is(fact_count(scale), 1) && scale->rank <= 1 ? beside_axes(step, how, NO_INTS)
                                                            : scale->rank == 1 && along_axis(step, how);
}

static bool reduction(const Step *step, const Treatment *how)
{
    Ints axes;
    return reduced_axes(step->rw, step->node, &axes) && beside_axes(step, how, axes);
}

static bool cumulation(const Step *step, const Treatment *how)
{
    Ints axes;
    return known_ints(step->rw, node_input(step->node, 1), &axes) &&
           normalize_axes(step->rw->arena, axes, rank_of_input(step, 0), &axes) && beside_axes(step, how, axes);
}

static bool on_matrices(const Step *step, const Treatment *how)
{
    return beside_axes(step, how, INTS(rank_of_input(step, 0) - 2, rank_of_input(step, 0) - 1));
}

/* ---- Moves ---- */

static bool transpose(const Step *step, const Treatment *how)
{
    (void)how;
    Items items = first_items(step);
    Ints order;
    return transpose_order(step->rw, step->node, &order) &&
           pass_to_all(step, on_axis(items, (int)inverse_order(step->rw->arena, order).at[items.axis]));
}

static bool view(const Step *step, const Treatment *how)
{
    (void)how;
    Value *data = node_input(step->node, 0);
    Items items = first_items(step);
    Dims shape = fact_dims(old_result(step));
    return items_after_view(step, old_shape(step, data), shape, &items) &&
           replace_result(step, emit_new_view(step, data, new_shape(step, shape, items)), items);
}

/* Squeeze and Unsqueeze say which axis of length 1 is which. */
static bool view_by_ones(const Step *step, const Treatment *how)
{
    Items items = first_items(step);
    Ints axes;
    bool adds = step->node->kind == OP_UNSQUEEZE;
    int rank = adds ? old_result(step)->rank : rank_of_input(step, 0);
    if (ints_argument(call_of(step->rw, step->node), "axes", 1, &axes) != GIVEN_KNOWN || axes.count == 0 ||
        !normalize_axes(step->rw->arena, axes, rank, &axes) || (!adds && ints_contain(axes, items.axis)))
        return view(step, how);
    for (int axis = 0; adds && axis <= items.axis; axis++)
        items.axis += ints_contain(axes, axis);
    return adds ? pass_to_all(step, items) : beside_axes(step, how, axes);
}

static bool gather(const Step *step, const Treatment *how)
{
    (void)how;
    const Items *data = input_items(step, 0), *indices = input_items(step, 1);
    int axis;
    if (!data == !indices || !axis_of(step->node, 0, &axis) || rank_of_input(step, 1) == UNKNOWN_RANK)
        return false;
    if (indices)
        return pass_to_all(step, on_axis(*indices, axis + indices->axis));
    return data->axis != axis &&
           pass_to_all(step, on_axis(*data, data->axis + (data->axis > axis ? rank_of_input(step, 1) - 1 : 0)));
}

static bool one_hot(const Step *step, const Treatment *how)
{
    Items items = first_items(step);
    int axis;
    return normalize_axis(attr_int(step->node->attributes, "axis", how->axis), old_result(step)->rank, &axis) &&
           pass_to_all(step, on_axis(items, items.axis + (axis <= items.axis)));
}

/* The place of the items' axis in a list by axis, which `axes` may narrow; -1 if it is not there. */
static bool place_in_list(const Step *step, int axes_input, int *place)
{
    Ints axes;
    int rank = rank_of_input(step, 0), axis = first_items(step).axis;
    Given given = ints_argument(call_of(step->rw, step->node), "axes", axes_input, &axes);
    if (given == GIVEN_UNKNOWN || !normalize_axes(step->rw->arena, axes, rank, &axes))
        return false;
    *place = given == GIVEN_NOT ? axis : -1;
    for (int i = 0; i < axes.count; i++)
        *place = axes.at[i] == axis ? i : *place;
    return true;
}

static bool slice(const Step *step, const Treatment *how)
{
    enum { AXES = 3 };
    Value *data = node_input(step->node, 0);
    Items items = first_items(step);
    SliceBounds *bounds;
    int place;
    if (!slice_bounds(step->rw, step->node, data->fact.rank, &bounds))
        return place_in_list(step, AXES, &place) && place < 0 && beside_axes(step, how, NO_INTS);
    if (takes_all(bounds[items.axis]))
        return pass_to_all(step, items);
    if (bounds[items.axis].step != 1 && !dim_is(old_length(step, items), 1))
        return false;
    bounds[items.axis] = (SliceBounds){0, INT64_MAX, 1};
    return replace_result(step, emit_slice(step->rw, data, bounds), items);
}

static bool pad(const Step *step, const Treatment *how)
{
    enum { AXES = 3 };
    Call *call = call_of(step->rw, step->node);
    Dims amounts = attribute_dims(call, "pads");
    int place;
    if (!place_in_list(step, AXES, &place) || (amounts.count == 0 && !input_dims(call, 1, &amounts)))
        return false;
    return (place < 0 || (place < amounts.count && dim_is(amounts.at[place], 0))) && beside_axes(step, how, NO_INTS);
}

static bool tile(const Step *step, const Treatment *how)
{
    return step->node->signature->since >= 6 && beside_axes(step, how, NO_INTS);
}

static bool expand(const Step *step, const Treatment *how)
{
    (void)how;
    Rewriter *rw = step->rw;
    Value *target = node_input(step->node, 1);
    Items items = first_items(step);
    Dim count = fact_count(&target->fact);
    int rank = old_result(step)->rank;
    items.axis += rank - rank_of_input(step, 0);
    Dim length = fact_dim(old_result(step), items.axis);
    if (dim_is(old_length(step, items), 1) && !dim_is(length, 1))
        items.inner = length;
    if (!dim_is_constant(count) || !align_input(step, 0, items, rank, true))
        return false;
    int place = items.axis - (rank - (int)count.offset);
    return (place < 0 || rewrite_input(step->node, 1, emit_with_entry(step, target, place, emit_ints(rw, INTS(1))))) &&
           pass_to_all(step, items);
}

static bool resize(const Step *step, const Treatment *how)
{
    enum { SIZES = 3, NO_INPUT = 9 };
    Node *node = step->node;
    Items items = first_items(step);
    const Value *scales = node_input(node, node->signature->since >= 11 ? 2 : 1);
    Value *sizes = node_input(node, SIZES);
    int place;
    if (!place_in_list(step, NO_INPUT, &place) ||
        attr_choice(
            node->attributes, "coordinate_transformation_mode",
            CHOICES("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners", "asymmetric")) < 0)
        return false;
    if (place >= 0 && sizes && !dim_is(fact_count(&sizes->fact), 0)) {
        Value *length = emit_length(step, node_input(node, 0)->fact.dims[items.axis]);
        if (attr_choice(node->attributes, "keep_aspect_ratio_policy", CHOICES("stretch")) != 0 ||
            !rewrite_input(node, SIZES, emit_with_entry(step, sizes, place, length)))
            return false;
    } else if (place >= 0) {
        Floats listed = attr_floats(node->attributes, "scales");
        const Tensor *stored = scales ? scales->fact.constant : NULL;
        if (stored ? place >= stored->count || tensor_reals(step->rw->arena, stored)[place] != 1
                   : place >= listed.count || listed.at[place] != 1)
            return false;
    }
    return beside_axes(step, how, NO_INTS);
}

/* ---- Products and recurrent layers ---- */

/* Rows of the first matrix, or columns of the second, or else whole matrices. `axis` is the second's input. */
static bool matmul(const Step *step, const Treatment *how)
{
    const Items *left = input_items(step, 0), *right = input_items(step, how->axis);
    int left_rank = rank_of_input(step, 0), right_rank = rank_of_input(step, how->axis), rank = old_result(step)->rank;
    if (left_rank < 2 || right_rank < 1 || (right && right_rank < 2))
        return false;
    for (int i = 1; i < step->node->input_count; i++) /* scales and zero points may go by row or by matrix */
        if (i != how->axis && node_input(step->node, i) &&
            !(dim_is(fact_count(&node_input(step->node, i)->fact), 1) ||
              (!right && i > 2 && rank_of_input(step, i) == 1)))
            return false;
    if (right_rank == 1)
        return left && left->axis < left_rank - 1 && pass_to_all(step, *left);
    if (left && !right && left->axis == left_rank - 2)
        return pass_to_all(step, on_axis(*left, rank - 2));
    if (right && !left && right->axis == right_rank - 1)
        return pass_to_all(step, on_axis(*right, rank - 1));
    return (!left || left->axis < left_rank - 2) && (!right || right->axis < right_rank - 2) && elementwise(step, how);
}

static bool gemm(const Step *step, const Treatment *how)
{
    (void)how;
    const Items *rows = input_items(step, 0);
    return rows && rows->axis == (attr_int(step->node->attributes, "transA", 0) != 0) &&
           align_input(step, 2, on_axis(*rows, 0), 2, true) && pass_to_all(step, on_axis(*rows, 0));
}

/* The items' label must reach the output, and stand once in each operand that has it. */
static bool einsum(const Step *step, const Treatment *how)
{
    (void)how;
    Equation equation;
    Call *call = call_of(step->rw, step->node);
    Fact *old = NEW(step->rw->arena, Fact, step->node->input_count);
    const Fact **in = NEW(step->rw->arena, const Fact *, step->node->input_count);
    int label = -1;
    for (int i = 0; i < step->node->input_count; i++) {
        if (rank_of_input(step, i) == UNKNOWN_RANK)
            return false;
        old[i] = fact_of_shape(step->rw->arena, call->in[i]->type, old_shape(step, node_input(step->node, i)));
        in[i] = &old[i];
    }
    call->in = in;
    if (!read_equation(call, &equation))
        return false;
    Items items = first_items(step);
    for (int i = step->node->input_count - 1; i >= 0; i--)
        label = input_items(step, i) ? equation.inputs[i].labels[input_items(step, i)->axis] : label;
    for (int i = 0; i < step->node->input_count; i++) {
        const Subscripts *term = &equation.inputs[i];
        int axis = axis_with(term, label);
        if (__builtin_popcountll(labels_of(term)) != term->rank ||
            (axis < 0 ? input_items(step, i) != NULL : !align_input(step, i, on_axis(items, axis), term->rank, false)))
            return false;
    }
    return pass_to_all(step, on_axis(items, axis_with(&equation.output, label)));
}

static bool recurrent(const Step *step, const Treatment *how)
{
    (void)how;
    enum { LENGTHS = 4, HIDDEN = 5, CELL = 6 };
    bool batch_first = attr_int(step->node->attributes, "layout", 0);
    Items items = on_axis(first_items(step), !batch_first);
    return align_input(step, 0, items, 3, false) && align_input(step, LENGTHS, on_axis(items, 0), 1, false) &&
           align_input(step, HIDDEN, items, 3, false) && align_input(step, CELL, items, 3, false) &&
           pass_items(step, 0, on_axis(items, batch_first ? 0 : 2)) && pass_items(step, 1, items) &&
           pass_items(step, 2, items);
}

/* ---- Shapes, which stay those of the original ---- */

static bool measure(const Step *step, const Treatment *how)
{
    (void)how;
    Rewriter *rw = step->rw;
    Value *data = node_input(step->node, 0);
    Items items = first_items(step);
    Dims wanted;
    if (!symbolic_value_of(step->node->outputs[0], &wanted))
        return false;
    Value *length = emit_length(step, old_length(step, items));
    if (!length) {
        Value *each = EMIT(rw, OP_DIV, NO_ATTRIBUTES, emit_length(step, data->fact.dims[items.axis]),
                           emit_length(step, step->batch->size));
        length = EMIT(rw, OP_MUL, NO_ATTRIBUTES, each, emit_ints(rw, INTS(step->batch->exported)));
    }
    Value *shape = emit_with_entry(step, EMIT(rw, OP_SHAPE, NO_ATTRIBUTES, data), items.axis, length);
    return rewrite_to(rw, step->node, emit_pick(rw, shape, wanted, INTS(wanted.count)));
}

static const Treatment treatments[] = {
    {OP_RESHAPE, view, FIRST},
    {OP_FLATTEN, view, FIRST},
    {OP_SQUEEZE, view_by_ones, FIRST},
    {OP_UNSQUEEZE, view_by_ones, FIRST},
    {OP_TRANSPOSE, transpose, FIRST},
    {OP_GATHER, gather, FIRST_TWO},
    {OP_ONE_HOT, one_hot, FIRST, -1},
    {OP_SLICE, slice, FIRST},
    {OP_PAD, pad, FIRST},
    {OP_TILE, tile, FIRST},
    {OP_EXPAND, expand, FIRST},
    {OP_RESIZE, resize, FIRST},
    {OP_UPSAMPLE, resize, FIRST},
    {OP_SHAPE, measure, FIRST},
    {OP_IDENTITY, elementwise, FIRST},
    {OP_CLIP, elementwise, FIRST},
    {OP_CONCAT, along_axis, ALL, 1},
    {OP_SPLIT, along_axis, FIRST},
    {OP_GATHER_ELEMENTS, along_axis, FIRST_TWO},
    {OP_SCATTER_ELEMENTS, along_axis, FIRST_THREE},
    {OP_ARG_MAX, along_axis, FIRST},
    {OP_ARG_MIN, along_axis, FIRST},
    {OP_TOP_K, along_axis, FIRST, -1},
    {OP_LP_NORMALIZATION, along_axis, FIRST, -1},
    {OP_SOFTMAX, softmax, FIRST, -1},
    {OP_LOG_SOFTMAX, softmax, FIRST, -1},
    {OP_HARDMAX, softmax, FIRST, -1},
    {OP_LAYER_NORMALIZATION, from_axis_on, FIRST_THREE, -1},
    {OP_RMS_NORMALIZATION, from_axis_on, FIRST_THREE, -1},
    {OP_QUANTIZE_LINEAR, quantization, FIRST, 1},
    {OP_DEQUANTIZE_LINEAR, quantization, FIRST, 1},
    {OP_CUM_SUM, cumulation, FIRST},
    {OP_TRILU, on_matrices, FIRST},
    {OP_MATMUL, matmul, FIRST_TWO, 1},
    {OP_MATMUL_INTEGER, matmul, FIRST_TWO, 1},
    {OP_QLINEAR_MATMUL, matmul, FIRST | 1 << 3, 3},
    {OP_GEMM, gemm, FIRST | 1 << 2},
    {OP_EINSUM, einsum, ALL},
    {OP_RNN, recurrent, FIRST | 7 << 4},
    {OP_GRU, recurrent, FIRST | 7 << 4},
    {OP_LSTM, recurrent, FIRST | 7 << 4},
    {OP_ATTENTION, attention, 0x7f},
    {OP_ROTARY_EMBEDDING, rotary_embedding, 0xf},
    {OP_BATCH_NORMALIZATION, batch_norm, FIRST},
    {OP_INSTANCE_NORMALIZATION, on_first_axis, FIRST},
    {OP_GROUP_NORMALIZATION, on_first_axis, FIRST},
    {OP_LRN, on_first_axis, FIRST},
    {OP_CONV, on_first_axis, FIRST},
    {OP_CONV_TRANSPOSE, on_first_axis, FIRST},
    {OP_CONV_INTEGER, on_first_axis, FIRST},
    {OP_QLINEAR_CONV, on_first_axis, FIRST},
    {OP_MAX_POOL, max_pool, FIRST},
    {OP_AVERAGE_POOL, on_first_axis, FIRST},
    {OP_LP_POOL, on_first_axis, FIRST},
    {OP_GLOBAL_MAX_POOL, on_first_axis, FIRST},
    {OP_GLOBAL_AVERAGE_POOL, on_first_axis, FIRST},
    {OP_GLOBAL_LP_POOL, on_first_axis, FIRST},
    {OP_DEPTH_TO_SPACE, on_first_axis, FIRST},
    {OP_SPACE_TO_DEPTH, on_first_axis, FIRST},
    {OP_GRID_SAMPLE, on_first_axis, FIRST_TWO},
};

static Treatment treatment_of(const Node *node)
{
    for (int i = 0; i < COUNT_OF(treatments); i++)
        if (treatments[i].kind == node->kind)
            return treatments[i];
    if (is_reduction(node))
        return (Treatment){node->kind, reduction, FIRST};
    return (Treatment){node->kind, is_pointwise(node) && !(node->traits & RANDOM) ? elementwise : NULL, ALL};
}

typedef struct Search {
    const Batch *batch;
    bool found, draws;
} Search;

static void find_items(Node *node, void *data)
{
    Search *search = data;
    search->draws |= (node->traits & RANDOM) != 0;
    for (int i = 0; i < node->input_count; i++)
        search->found |= items_of(search->batch, node_input(node, i)) != NULL;
    const Graph *inner;
    for (int i = 0; (inner = node_subgraph(node, i)); i++)
        for (Node *step = inner->first; step; step = step->next)
            find_items(step, search);
}

const char *follow_items(Batch *batch, Rewriter *rw, Node *node)
{
    Search search = {batch};
    find_items(node, &search);
    if (!search.found)
        return search.draws ? "all items would share its random numbers" : NULL;
    /* A result that is known is the same for each item, but its node would now compute another. */
    if (node->state == NODE_KNOWN && node->output_count == 1)
        return rewrite_to(rw, node, emit_constant(rw, node->outputs[0]->fact.constant)) ? NULL
                                                                                        : "its result cannot be stored";
    Step step = {batch, rw, node};
    Treatment how = treatment_of(node);
    if (!how.follow)
        return "it is not known to treat each item alone";
    if (node->state != NODE_INFERRED || !fact_has_rank(old_result(&step)))
        return "the shape of its result is not known";
    for (int i = 0; i < node->input_count; i++)
        if (input_items(&step, i) && !is_operand(&how, i))
            return "a weight or an argument of it would differ between the items";
    return how.follow(&step, &how) ? NULL : "it would mix the items, or treat them differently";
}
