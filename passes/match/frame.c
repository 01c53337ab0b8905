#include "passes/match/frame.h"

#include "passes/match/match.h"
#include "passes/match/view_forms.h"

/* How an operator says which axes it works along. */
typedef enum Naming {
    TIED,
    BY_NOTHING,
    BY_AXIS,     /* one attribute */
    BY_AXES,     /* a list, as an attribute or an input */
    BY_POSITION, /* lists with an entry or two for every axis */
    BY_ONES,     /* a view that adds or drops axes of length 1 */
} Naming;

enum { FIRST_INPUT_LIST = 1, PAD_OR_SLICE_AXES = 3 };

static Naming naming_of(const Node *node)
{
    int version = node->signature->since;
    switch (node->kind) {
    case OP_CONCAT:
    case OP_SPLIT:
    case OP_ARG_MAX:
    case OP_ARG_MIN:
    case OP_TOP_K:
        return BY_AXIS;
    case OP_SOFTMAX:
    case OP_LOG_SOFTMAX:
        return version >= 13 ? BY_AXIS : TIED;
    case OP_GATHER:
        return node_input(node, 1)->fact.rank == 0 || node_input(node, 1)->fact.rank == 1 ? BY_AXIS : TIED;
    case OP_QUANTIZE_LINEAR:
    case OP_DEQUANTIZE_LINEAR:
        if (dim_is(fact_count(&node_input(node, 1)->fact), 1) && node_input(node, 1)->fact.rank <= 1)
            return attr_int(node->attributes, "block_size", 0) ? TIED : BY_NOTHING;
        return node_input(node, 1)->fact.rank == 1 && version >= 13 ? BY_AXIS : TIED;
    case OP_SLICE:
        return BY_AXES;
    case OP_PAD:
        return version < 2 ? TIED : node_input(node, PAD_OR_SLICE_AXES) ? BY_AXES : BY_POSITION;
    case OP_RESIZE:
        return attr_find(node->attributes, "axes") ? BY_AXES : BY_POSITION;
    case OP_TILE:
        return version >= 6 ? BY_POSITION : TIED;
    default:
        return is_pointwise(node) ? BY_NOTHING : is_reduction(node) ? BY_AXES : is_view(node) ? BY_ONES : TIED;
    }
}

static int64_t default_axis(const Node *node)
{
    if (node->kind == OP_SOFTMAX || node->kind == OP_LOG_SOFTMAX || node->kind == OP_TOP_K)
        return -1;
    return node->kind == OP_CONCAT || node->kind == OP_QUANTIZE_LINEAR || node->kind == OP_DEQUANTIZE_LINEAR;
}

/* Which input has the list of axes; -1 where it is an attribute. */
static int axes_input(const Node *node)
{
    int input = is_reduction(node) ? 1 : PAD_OR_SLICE_AXES;
    return node->kind != OP_RESIZE && input < node->signature->input_count ? input : -1;
}

static bool listed_axes(Rewriter *rw, const Node *node, int rank, Ints *axes)
{
    if (is_reduction(node))
        return reduced_axes(rw, node, axes) && axes->count > 0;
    *axes = attr_ints(node->attributes, "axes");
    const Value *given = axes_input(node) < 0 ? NULL : node_input(node, axes_input(node));
    if (given && !known_ints(rw, given, axes))
        return false;
    if (!given && axes->count == 0) { /* a Slice then takes the first ones */
        Dim count = node_input(node, 1) ? fact_count(&node_input(node, 1)->fact)
                                        : dim_of(attr_ints(node->attributes, "starts").count);
        if (node->kind != OP_SLICE || !dim_is_constant(count) || count.offset > rank)
            return false;
        *axes = ints_range(rw->arena, 0, (int)count.offset);
    }
    return normalize_axes(rw->arena, *axes, rank, axes);
}

/* The inputs from FIRST_INPUT_LIST up to this one go by position. */
static int end_of_lists(const Node *node)
{
    return node->kind == OP_RESIZE ? node->input_count : (int)min_int(node->input_count, FIRST_INPUT_LIST + 1);
}

static bool has_constant_lists(const Node *node, int rank)
{
    for (int i = FIRST_INPUT_LIST; i < end_of_lists(node); i++) {
        const Value *list = node_input(node, i);
        if (list &&
            (!list->fact.constant || list->fact.constant->count % rank || list->fact.constant->count > 2 * rank))
            return false;
    }
    return true;
}

bool frame_of(Rewriter *rw, const Node *node, Frame *frame)
{
    Naming naming = node->signature && node->input_count > 0 && node_input(node, 0) ? naming_of(node) : TIED;
    if (naming == TIED)
        return false;
    const Fact *from = &node_input(node, 0)->fact, *to = &node->outputs[0]->fact;
    bool has_many = is_pointwise(node) || node->kind == OP_CONCAT;
    *frame = (Frame){(int)max_int(from->rank, to->rank), has_many ? node->input_count : 1};
    int axis;
    if (!fact_has_rank(from) || !fact_has_rank(to) || frame->rank < 2)
        return false;
    switch (naming) {
    case BY_AXIS:
        if (!axis_of(node, default_axis(node), &axis))
            return false;
        frame->axes = ints_range(rw->arena, axis, axis + 1);
        break;
    case BY_AXES:
        if (!listed_axes(rw, node, frame->rank, &frame->axes))
            return false;
        break;
    case BY_ONES:
        if (from->rank < to->rank ? !differs_by_ones(rw->arena, fact_dims(to), fact_dims(from), &frame->axes)
                                  : !differs_by_ones(rw->arena, fact_dims(from), fact_dims(to), &frame->axes))
            return false;
        frame->operands_lack = from->rank < to->rank ? frame->axes : NO_INTS;
        break;
    default:
        return naming == BY_NOTHING || has_constant_lists(node, frame->rank);
    }
    frame->results_lack = to->rank < from->rank ? frame->axes : NO_INTS;
    return naming != BY_ONES || frame->axes.count > 0;
}

static bool has_mode(const Node *node, const char *usual)
{
    return attr_choice(node->attributes, "mode", CHOICES(usual)) == 0;
}

bool rounds_by_layout(const Node *node)
{
    return is_reduction(node) || (node->kind == OP_RESIZE && !has_mode(node, "nearest"));
}

/* A scale such as 1.2 moves the elements of a short axis, though it leaves its length. */
static bool lengths_show_scales(const Node *resize)
{
    const Value *list = node_input(resize, resize->signature->since >= 11 ? 2 : 1);
    const Tensor *scales = list ? list->fact.constant : NULL;
    const Fact *from = &node_input(resize, 0)->fact, *to = &resize->outputs[0]->fact;
    int hidden = 0;
    if (!scales || scales->count == 0)
        return true;
    for (int64_t i = 0; i < scales->count && scales->data; i++)
        hidden += tensor_real(scales, i) != 1;
    for (int axis = 0; axis < from->rank; axis++)
        hidden -= !dim_same(from->dims[axis], to->dims[axis]);
    return scales->data && hidden <= 0;
}

/* Runtimes resize, and pad by reflection, the axes of an image alone: those after the batch and the channels. */
bool suits_order(const Node *node, Ints order)
{
    if (node->kind != OP_RESIZE && (node->kind != OP_PAD || has_mode(node, "constant")))
        return true;
    const Fact *from = &node_input(node, 0)->fact, *to = &node->outputs[0]->fact;
    if (node->kind == OP_RESIZE &&
        (order.count != 4 || !lengths_show_scales(node) || (rounds_by_layout(node) && !is_real(from->type)) ||
         attr_choice(node->attributes, "coordinate_transformation_mode",
                     CHOICES("half_pixel", "pytorch_half_pixel", "align_corners", "asymmetric")) < 0))
        return false;
    for (int i = 0; i < order.count; i++)
        if (i < 2 ? !dim_same(from->dims[order.at[i]], to->dims[order.at[i]]) : i > 2 && order.at[i] < order.at[i - 1])
            return false;
    return true;
}

Ints order_without(Arena *arena, Ints order, Ints lacking)
{
    int64_t *kept = NEW(arena, int64_t, order.count);
    int count = 0;
    for (int i = 0; i < order.count; i++) {
        if (ints_contain(lacking, order.at[i]))
            continue;
        kept[count] = order.at[i];
        for (int j = 0; j < lacking.count; j++)
            kept[count] -= lacking.at[j] < order.at[i];
        count++;
    }
    return (Ints){kept, count};
}

Ints order_with(Arena *arena, Ints order, Ints lacking)
{
    int rank = order.count + lacking.count, count = 0;
    int64_t *places = NEW(arena, int64_t, rank), *whole = NEW(arena, int64_t, rank);
    for (int i = 0; i < rank; i++) {
        whole[i] = i;
        if (!ints_contain(lacking, i))
            places[count++] = i;
    }
    for (int i = 0; i < count; i++)
        whole[places[i]] = places[order.at[i]];
    return (Ints){whole, rank};
}

/* The order of a list that has `count` entries: none, one or two for each axis. */
static Ints list_order(Arena *arena, Ints order, int64_t count)
{
    int64_t *positions = NEW(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        positions[i] = i - i % order.count + order.at[i % order.count];
    return (Ints){positions, (int)count};
}

static Attributes reorder_lists(Rewriter *rw, const Node *node, Ints order, Value **inputs)
{
    for (int i = FIRST_INPUT_LIST; i < end_of_lists(node); i++) {
        int64_t count = inputs[i] == OMITTED ? 0 : inputs[i]->fact.constant->count;
        if (count)
            inputs[i] =
                EMIT(rw, OP_GATHER, NO_ATTRIBUTES, inputs[i], emit_ints(rw, list_order(rw->arena, order, count)));
    }
    Ints pads = attr_ints(node->attributes, "pads");
    if (pads.count == 0)
        return node->attributes;
    pads = permute_ints(rw->arena, pads, list_order(rw->arena, order, pads.count));
    return attributes_with(rw->arena, node->attributes, ints_attribute("pads", pads));
}

static Ints ascending(Arena *arena, Ints axes, int rank)
{
    int64_t *sorted = NEW(arena, int64_t, axes.count);
    for (int axis = 0, count = 0; axis < rank; axis++)
        if (ints_contain(axes, axis))
            sorted[count++] = axis;
    return (Ints){sorted, axes.count};
}

Node *emit_in_order(Rewriter *rw, const Node *node, const Frame *frame, Ints order, Value **inputs)
{
    Ints axes = permute_ints(rw->arena, inverse_order(rw->arena, order), frame->axes);
    Attributes attributes = node->attributes;
    int count = node->input_count, at = axes_input(node);
    Value *view;
    if (is_view(node) || is_reduction(node))
        axes = ascending(rw->arena, axes, frame->rank);
    switch (naming_of(node)) {
    case BY_ONES:
        view = frame->operands_lack.count ? emit_unsqueeze(rw, inputs[0], axes) : emit_squeeze(rw, inputs[0], axes);
        return view ? view->producer : NULL;
    case BY_AXIS:
        attributes = attributes_with(rw->arena, attributes, int_attribute("axis", axes.at[0]));
        break;
    case BY_POSITION:
        attributes = reorder_lists(rw, node, order, inputs);
        break;
    case BY_AXES:
        if (at < 0) {
            attributes = attributes_with(rw->arena, attributes, ints_attribute("axes", axes));
            break;
        }
        count = (int)max_int(count, at + 1);
        Value **longer = NEW(rw->arena, Value *, count);
        for (int i = 0; i < count; i++)
            longer[i] = i < node->input_count ? inputs[i] : OMITTED;
        inputs = longer;
        ElementType type = node->kind == OP_SLICE ? inputs[1]->fact.type : TYPE_INT64;
        inputs[at] = emit_constant(rw, tensor_of_ints(rw->arena, type ? type : TYPE_INT64, INTS(axes.count), axes.at));
        break;
    default:
        break;
    }
    return emit_node(rw, node->kind, attributes, count, inputs, node->output_count);
}
