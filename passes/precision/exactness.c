/* Half precision has three digits, and counts exactly only to 2048. That is enough for what a network has learned, but
 * not for lengths, indices and positions. */
#include "passes/precision/steps.h"

#include "passes/analysis/sensitivity.h"

enum { TABLE_ELEMENTS = 256 };

/* Where a value comes from, and where it goes. */
typedef enum Mark {
    LEARNED = 1 << 0,   /* from a layer or an embedding */
    COUNTED = 1 << 1,   /* from whole numbers and constants alone */
    CAST_UP = 1 << 2,   /* from a value that the model itself widens */
    CAST_DOWN = 1 << 3, /* to a value that the model itself narrows */
    ANGLE = 1 << 4,     /* to a sine or a cosine */
} Mark;

typedef struct Marks {
    const Plan *plan;
    unsigned *of_value;
} Marks;

static unsigned marks_of(const Marks *marks, const Value *value)
{
    return is_planned(marks->plan, value) ? marks->of_value[value->id] : 0;
}

/* A product that sums over one term is how exporters multiply positions by rates. */
static bool is_layer(const Node *node)
{
    const Value *first = node_input(node, 0);
    if (node->kind == OP_GATHER)
        return first->fact.constant && first->fact.constant->count >= TABLE_ELEMENTS && first->fact.rank > 1;
    if (node->kind == OP_MATMUL)
        return !dim_at_most(fact_dim(&first->fact, -1), dim_of(1));
    return is_product(node) && (node->kind != OP_EINSUM || first->fact.rank > 2);
}

static unsigned origin_of(const Marks *marks, const Node *node)
{
    ElementType source = node->kind == OP_CAST ? node_input(node, 0)->fact.type : TYPE_UNKNOWN;
    if (node->kind == OP_RANGE || (is_integer(source) && element_info(source)->bits > 8))
        return COUNTED;
    if (source == marks->plan->to)
        return CAST_UP;
    unsigned any = 0, all = COUNTED;
    for (int i = 0; i < node->input_count; i++) {
        const Value *operand = node_input(node, i);
        any |= marks_of(marks, operand);
        if (is_planned(marks->plan, operand) && !fact_is_known(&operand->fact) && !operand->fact.fill)
            all &= marks_of(marks, operand);
    }
    return (any & (LEARNED | CAST_UP)) | (is_layer(node) ? LEARNED : any & all);
}

static unsigned destination_of(const Marks *marks, const Node *node)
{
    unsigned results = 0;
    for (int i = 0; i < node->output_count; i++)
        results |= marks_of(marks, node->outputs[i]);
    if (node->kind == OP_CAST && node->state != NODE_INVALID && node->outputs[0]->fact.type == marks->plan->to)
        return CAST_DOWN;
    bool is_periodic = node->kind == OP_SIN || node->kind == OP_COS || node->kind == OP_TAN;
    return (results & CAST_DOWN) | (!(results & LEARNED) && (is_periodic || results & ANGLE) ? ANGLE : 0);
}

static void mark_forward(Marks *marks, const Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        Value *to[2];
        for (int j = destinations_of(&node->inputs[i], to); j-- > 0;)
            marks->of_value[to[j]->id] |= marks_of(marks, node_input(node, i)) & (LEARNED | CAST_UP);
    }
    for (int i = 0; node->signature && node->state != NODE_INVALID && i < node->output_count; i++)
        if (!node_subgraph(node, 0))
            marks->of_value[node->outputs[i]->id] |= origin_of(marks, node);
}

static void mark_backward(Marks *marks, const Node *node)
{
    unsigned shared = is_sink(node) || node_subgraph(node, 0) ? 0 : destination_of(marks, node);
    for (int i = 0; i < node->input_count; i++) {
        Value *to[2];
        unsigned added = shared;
        for (int j = destinations_of(&node->inputs[i], to); j-- > 0;)
            added |= marks_of(marks, to[j]) & (ANGLE | CAST_DOWN);
        if (node_input(node, i))
            marks->of_value[node_input(node, i)->id] |= added;
    }
}

static bool is_quantizer(const Node *node)
{
    return node->kind == OP_QUANTIZE_LINEAR || node->kind == OP_DYNAMIC_QUANTIZE_LINEAR ||
           node->kind == OP_MS_QUANTIZE_LINEAR;
}

/* Runtimes look for a quantized layer as these nodes with nothing between them. */
static bool is_quantized_layer(const Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const Node *producer = node_input(node, i) ? node_input(node, i)->producer : NULL;
        const Node *dequantizer = node->kind == OP_DEQUANTIZE_LINEAR ? node : producer;
        if (dequantizer && dequantizer->kind == OP_DEQUANTIZE_LINEAR && dequantizer->state != NODE_INVALID &&
            node_input(dequantizer, 0)->kind != VALUE_CONSTANT)
            return true;
    }
    return is_quantizer(node);
}

static bool rounds_an_operand(const Node *node)
{
    return node->kind == OP_FLOOR || node->kind == OP_CEIL || node->kind == OP_ROUND || node->kind == OP_MOD;
}

/* These take places in an image as reals of their data's type. */
static bool reads_coordinates(const Node *node)
{
    return node->kind == OP_GRID_SAMPLE || node->kind == OP_AFFINE_GRID || node->kind == OP_ROI_ALIGN ||
           node->kind == OP_MAX_ROI_POOL;
}

static const char *why_exact(const Marks *marks, const Node *node)
{
    unsigned results = 0, operands = 0;
    for (int i = 0; i < node->output_count; i++)
        results |= marks_of(marks, node->outputs[i]);
    for (int i = 0; i < node->input_count; i++)
        operands |= marks_of(marks, node_input(node, i));
    if (is_quantized_layer(node))
        return "it belongs to a quantized layer";
    if ((node->sensitivity & FEEDS_ROUNDING && !is_product(node)) || rounds_an_operand(node) || reads_coordinates(node))
        return "its result becomes a whole number, a length or a place";
    if (destination_of(marks, node) & ANGLE)
        return "its result becomes an angle";
    if (origin_of(marks, node) & COUNTED)
        return "it computes with whole numbers, which may be too large to count exactly";
    if ((results | operands) & CAST_UP && results & CAST_DOWN)
        return "the model casts up for it, and down again";
    return NULL;
}

/* A loop that adds up a time or a position must carry it in full. */
static void keep_carried(const Marks *marks, const Node *sink)
{
    for (int i = 0; sink->graph->owner && i < sink->input_count; i++) {
        const Value *value = node_input(sink, i);
        if (value && (marks_of(marks, value) & (ANGLE | LEARNED)) == ANGLE)
            keep(unit_of_use(marks->plan, &sink->inputs[i]), "its result becomes an angle");
        else if (value && value->producer && value->producer->sensitivity & FEEDS_ROUNDING)
            keep(unit_of_use(marks->plan, &sink->inputs[i]), "its result becomes a whole number, a length or a place");
    }
}

void keep_for_exactness(Plan *plan)
{
    enum { ROUNDS = 2 }; /* the second sees what a loop carries */
    Marks marks = {plan, NEW(plan->arena, unsigned, plan->first_node_unit)};
    find_sensitivity(plan->arena, plan->model);
    for (size_t i = 0; i < ROUNDS * plan->nodes.count; i++)
        mark_forward(&marks, plan->nodes.at[i % plan->nodes.count]);
    for (size_t i = ROUNDS * plan->nodes.count; i-- > 0;)
        mark_backward(&marks, plan->nodes.at[i % plan->nodes.count]);
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const Node *node = plan->nodes.at[i];
        Unit *unit = unit_of_node(plan, node);
        if (converts(unit))
            keep(unit, why_exact(&marks, node));
        else if (is_sink(node))
            keep_carried(&marks, node);
    }
}
