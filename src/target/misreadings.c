#include "src/target/misreadings.h"

#include "src/target/kernels.h"

enum { MOST_STEPS_BACK = 6 };

static bool is_one_of(OpKind kind, const OpKind *kinds)
{
    while (*kinds && *kinds != kind)
        kinds++;
    return *kinds;
}

#define IS(kind, ...) is_one_of(kind, (const OpKind[]){__VA_ARGS__, OP_UNKNOWN})

static bool is_computed(const Value *value)
{
    return value && !value->fact.constant;
}

static bool has_one_element(const Value *value)
{
    return dim_is(fact_count(&value->fact), 1);
}

static bool lacks_ort_kernel(const Node *node)
{
    const Model *model = node->graph->model;
    return !has_ort_kernel(node, model->opsets.onnx);
}

/* ---- computes-in-float ---- */

/* Whether every element is a whole number or, with `binary`, 0 or 1. */
static bool is_whole(const Value *value, bool binary, int steps_back)
{
    const Node *node = value->producer;
    if (value->fact.type == TYPE_BOOL || (!binary && is_integer(value->fact.type)))
        return true;
    if (!node || steps_back == 0)
        return false;
    if (IS(node->kind, OP_FLOOR, OP_CEIL, OP_ROUND))
        return !binary;
    if (IS(node->kind, OP_CAST, OP_RESHAPE, OP_SQUEEZE, OP_UNSQUEEZE))
        return is_whole(node_input(node, 0), binary, steps_back - 1);
    int first = node->kind == OP_WHERE;
    return IS(node->kind, OP_WHERE, OP_MUL) && is_whole(node_input(node, first), binary, steps_back - 1) &&
           is_whole(node_input(node, first + 1), binary, steps_back - 1);
}

/* (a - a % b) / b */
static bool divides_evenly(const Node *division)
{
    const Node *difference = node_input(division, 0)->producer;
    const Node *remainder = difference && difference->kind == OP_SUB ? node_input(difference, 1)->producer : NULL;
    return remainder && remainder->kind == OP_MOD && node_input(remainder, 0) == node_input(difference, 0) &&
           node_input(remainder, 1) == node_input(division, 1);
}

static bool needs_rounding(const Node *node)
{
    if (!IS(node->kind, OP_CAST, OP_DIV) || !is_computed(node->outputs[0]))
        return false;
    ElementType type = node->outputs[0]->fact.type;
    if (node->kind == OP_DIV)
        return is_integer(type) && !divides_evenly(node);
    return (type == TYPE_BOOL || is_integer(type)) &&
           !is_whole(node_input(node, 0), type == TYPE_BOOL, MOST_STEPS_BACK);
}

/* ---- vectors-are-columns ---- */

static bool is_column(const Value *value)
{
    return is_computed(value) && value->fact.rank == 1 && !has_one_element(value);
}

static bool takes_column(const Node *node)
{
    if (IS(node->kind, OP_GATHER, OP_MATMUL))
        return is_column(node_input(node, 1)) || (node->kind == OP_MATMUL && is_column(node_input(node, 0)));
    if (!is_broadcasting(node->kind))
        return false;
    bool has_column = false, has_other = false;
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        has_column |= is_column(input);
        has_other |= !is_column(input) && (input->fact.rank > 1 || !has_one_element(input));
    }
    return has_column && has_other;
}

/* ---- Forms of one operator ---- */

static bool adds_several_axes(const Node *node)
{
    const Value *data = node_input(node, 0);
    return node->kind == OP_UNSQUEEZE && is_computed(data) && fact_has_rank(&data->fact) &&
           node->outputs[0]->fact.rank > data->fact.rank + 1;
}

static bool covers_several_axes(const Node *node)
{
    if (!IS(node->kind, OP_SOFTMAX, OP_LOG_SOFTMAX) || node->signature->since >= 13)
        return false;
    int64_t axis = attr_int(node->attributes, "axis", 1);
    return axis != -1 && axis != node_input(node, 0)->fact.rank - 1;
}

/* Whether it is stored, and holds a negative number. */
static bool has_negative(const Value *list)
{
    const Tensor *tensor = list ? list->fact.constant : NULL;
    const double *numbers = tensor ? tensor_reals(list->graph->model->arena, tensor) : NULL;
    for (int64_t i = 0; tensor && i < tensor->count; i++)
        if (numbers[i] < 0)
            return true;
    return false;
}

static bool steps_backward(const Node *node)
{
    return node->kind == OP_SLICE && has_negative(node_input(node, 4));
}

static bool is_rare_form(const Node *node)
{
    switch (node->kind) {
    case OP_SPLIT:
        return attr_find(node->attributes, "num_outputs") &&
               !facts_same_shape(&node->outputs[0]->fact, &node->outputs[node->output_count - 1]->fact);
    case OP_RESIZE:
        return attr_choice(node->attributes, "mode", CHOICES("nearest", "linear")) < 0;
    case OP_PAD:
        return has_negative(node_input(node, 1)) ||
               (attr_choice(node->attributes, "mode", CHOICES("constant")) < 0 && node_input(node, 0)->fact.rank != 4);
    case OP_BATCH_NORMALIZATION:
        return is_computed(node_input(node, 1)) || is_computed(node_input(node, 2)) ||
               is_computed(node_input(node, 3)) || is_computed(node_input(node, 4));
    default:
        return false;
    }
}

static bool needs_sizes_at_load(const Node *node)
{
    if (IS(node->kind, OP_SHAPE, OP_RESHAPE, OP_LSTM, OP_GRU) && !fact_is_static(&node_input(node, 0)->fact))
        return true;
    if (!IS(node->kind, OP_RESHAPE, OP_EXPAND, OP_TILE, OP_SLICE, OP_SPLIT, OP_PAD, OP_RESIZE, OP_UPSAMPLE, OP_SQUEEZE,
            OP_UNSQUEEZE, OP_TOP_K, OP_RANGE, OP_CONSTANT_OF_SHAPE))
        return false;
    for (int i = !IS(node->kind, OP_RANGE, OP_CONSTANT_OF_SHAPE); i < node->input_count; i++)
        if (is_computed(node_input(node, i)))
            return true;
    return false;
}

static bool has_alpha(const Node *node)
{
    return IS(node->kind, OP_SWISH, OP_CELU) && attr_float(node->attributes, "alpha", 1) != 1;
}

static bool omits_mode(const Node *node)
{
    return node->kind == OP_RESIZE && !attr_find(node->attributes, "mode");
}

/* ---- Of tract ---- */

static bool is_open_dimension(const Value *value)
{
    const Node *node = value->producer;
    bool was_real = node && node->kind == OP_CAST && is_real(node_input(node, 0)->fact.type);
    return value->fact.symbolic && value->fact.type == TYPE_INT64 && !was_real;
}

static bool scales_by_dimension(const Node *node)
{
    return IS(node->kind, OP_MUL, OP_DIV) && is_computed(node_input(node, 0)) && is_computed(node_input(node, 1)) &&
           is_open_dimension(node_input(node, 0)) != is_open_dimension(node_input(node, 1));
}

static bool has_computed_cells(const Node *node)
{
    enum { INITIAL_CELL = 6 };
    return node->kind == OP_LSTM && is_computed(node_input(node, INITIAL_CELL)) &&
           !dim_is(fact_dim(&node_input(node, 0)->fact, !attr_int(node->attributes, "layout", 0)), 1);
}

static const struct {
    Quirk quirk;
    bool (*is_met)(const Node *node);
} misreadings[] = {
    {QUIRK_REGISTERED_KERNELS, lacks_ort_kernel},
    {QUIRK_SHAPES_AT_LOAD, needs_sizes_at_load},
    {QUIRK_COMPUTES_IN_FLOAT, needs_rounding},
    {QUIRK_VECTORS_ARE_COLUMNS, takes_column},
    {QUIRK_UNSQUEEZE_ONE_AXIS, adds_several_axes},
    {QUIRK_OLD_SOFTMAX_AXIS, covers_several_axes},
    {QUIRK_FORWARD_SLICES, steps_backward},
    {QUIRK_PARTIAL_OPERATORS, is_rare_form},
    {QUIRK_IGNORED_ALPHA, has_alpha},
    {QUIRK_RESIZE_NEEDS_MODE, omits_mode},
    {QUIRK_SYMBOLIC_FACTOR, scales_by_dimension},
    {QUIRK_COMPUTED_CELL_STATE, has_computed_cells},
};

bool may_misread(const Target *target)
{
    bool may = false;
    for (int i = 0; i < COUNT_OF(misreadings); i++)
        may |= has_quirk(target, misreadings[i].quirk);
    return may;
}

Quirk misreading_of(const Target *target, const Node *node)
{
    for (int i = 0; i < COUNT_OF(misreadings) && node->state >= NODE_INFERRED; i++)
        if (has_quirk(target, misreadings[i].quirk) && misreadings[i].is_met(node))
            return misreadings[i].quirk;
    return NO_QUIRK;
}
