/* One backward pass. Each node passes to its operands what it is sensitive to itself, and what its readers are. */
#include "passes/analysis/sensitivity.h"
#include "src/base/side_table.h"

#include <math.h>
#include <string.h>

enum { LAYER_WEIGHTS = 256 }; /* from this many, a product is a layer of a network */

typedef struct Marked {
    Node *node;
    unsigned sensitivity;
} Marked;

typedef struct Analysis {
    Arena *arena;
    VEC(Marked) before; /* the marks that were there */
    VEC(Node *) pending;
    SideTable from_lengths; /* set for a node whose result is a short tensor that comes from a Shape */
} Analysis;

static bool is_quantizer(const Node *node)
{
    if (node->kind == OP_UNKNOWN) /* such as DynamicQuantizeLSTM, or TensorRT's own QuantizeLinear */
        return strstr(node->op_type, "Quantize");
    return node->kind == OP_QUANTIZE_LINEAR || node->kind == OP_DYNAMIC_QUANTIZE_LINEAR ||
           node->kind == OP_MS_QUANTIZE_LINEAR || node->kind == OP_MS_DYNAMIC_QUANTIZE_MATMUL;
}

static bool may_be_real(const Value *value)
{
    return value && (!value->fact.type || is_real(value->fact.type));
}

static bool is_infinite(Arena *arena, const Value *value)
{
    const Tensor *fill = value && is_real(value->fact.type) ? fact_fill(arena, &value->fact) : NULL;
    return fill && isinf(tensor_real(fill, 0));
}

unsigned own_sensitivity(Arena *arena, const Node *node, int input)
{
    switch (node->kind) {
    case OP_CAST:
        return is_real(element_type_of(attr_int(node->attributes, "to", 0))) ? 0 : FEEDS_ROUNDING;
    case OP_CAST_LIKE:
        return input == 0 && !may_be_real(node_input(node, 1)) ? FEEDS_ROUNDING : 0;
    case OP_FLOOR:
    case OP_CEIL:
    case OP_ROUND:
    case OP_MOD:
    case OP_RANGE:
        return FEEDS_ROUNDING;
    case OP_RESIZE:
    case OP_UPSAMPLE:
        return input > 0 ? FEEDS_ROUNDING : 0;
    case OP_ONE_HOT:
        return input < 2 ? FEEDS_ROUNDING : 0;
    case OP_GRID_SAMPLE:
        return input == 1 && attr_choice(node->attributes, "mode", CHOICES("", "nearest")) == 1 ? FEEDS_ROUNDING : 0;
    case OP_EQUAL:
    case OP_LESS:
    case OP_LESS_OR_EQUAL:
    case OP_GREATER:
    case OP_GREATER_OR_EQUAL:
        return is_infinite(arena, node_input(node, !input)) ? 0 : FEEDS_COMPARISON;
    case OP_SIGN:
    case OP_NON_ZERO:
        return FEEDS_COMPARISON;
    case OP_SQRT:
    case OP_LOG:
    case OP_RECIPROCAL:
        return FEEDS_POLE;
    case OP_DIV:
        return input == 1 ? FEEDS_POLE : 0;
    default:
        return is_quantizer(node) ? FEEDS_QUANTIZER : 0;
    }
}

static bool is_layer(const Node *node)
{
    bool sums =
        node->kind == OP_CONV || node->kind == OP_CONV_TRANSPOSE || node->kind == OP_MATMUL || node->kind == OP_GEMM;
    const Tensor *weights = sums && node_input(node, 1) ? node_input(node, 1)->fact.constant : NULL;
    return weights && weights->count >= LAYER_WEIGHTS;
}

/* Whether a result that should be exactly 0 can come from an operand that has cancelled. A square of one is too small
 * to matter, and has lost its sign. */
static bool passes_zero(const Node *node)
{
    static const OpKind kinds[] = {OP_ADD,   OP_SUB,       OP_DIV,       OP_NEG,     OP_SUM,
                                   OP_CAST,  OP_IDENTITY,  OP_RESHAPE,   OP_FLATTEN, OP_SQUEEZE,
                                   OP_SLICE, OP_UNSQUEEZE, OP_TRANSPOSE, OP_GATHER,  OP_CONCAT};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (node->kind == kinds[i])
            return true;
    return is_sink(node) || node_subgraph(node, 0) ||
           (node->kind == OP_MUL && node_input(node, 0) != node_input(node, 1));
}

/* The part of its own sensitivity that a node's operands share. */
static unsigned passed_on(const Node *node)
{
    if (node->kind == OP_SHAPE || node->kind == OP_SIZE)
        return 0;
    /* Each runtime sums a layer in its own order, so no model can count on the last bit of what comes before one. */
    if (is_layer(node))
        return node->sensitivity & FEEDS_QUANTIZER;
    return node->sensitivity &
           (FEEDS_QUANTIZER | FEEDS_ROUNDING | FEEDS_COMPARISON | (passes_zero(node) ? FEEDS_POLE : 0));
}

static void mark_node(Analysis *analysis, Node *node, unsigned sensitivity)
{
    if (node && sensitivity & ~node->sensitivity) {
        node->sensitivity |= sensitivity;
        VEC_PUSH(analysis->arena, &analysis->pending, node);
    }
}

/* The input of an inner graph comes from the owner's inputs, or from the trip before. */
static void mark_value(Analysis *analysis, const Value *value, unsigned sensitivity)
{
    if (value && (may_be_real(value) || (sensitivity &= FEEDS_QUANTIZER)))
        mark_node(analysis, value->kind == VALUE_INPUT ? value->graph->owner : value->producer, sensitivity);
}

static void clear_mark(Analysis *analysis, Node *node)
{
    if (node->sensitivity)
        VEC_PUSH(analysis->arena, &analysis->before, ((Marked){node, node->sensitivity}));
    node->sensitivity = 0;
}

static void mark_scaled_length(Analysis *analysis, Node *node)
{
    bool from_lengths = false;
    for (int i = 0; i < node->input_count; i++) {
        const Node *producer = node_input(node, i) ? node_input(node, i)->producer : NULL;
        from_lengths |= producer && side_get(&analysis->from_lengths, producer->id);
    }
    const Fact *fact = node->output_count ? &node->outputs[0]->fact : NULL;
    from_lengths = from_lengths && fact &&
                   (fact->rank == 1 || !fact->type ||
                    (fact_is_static(fact) && dim_at_most(fact_count(fact), dim_of(MAX_SYMBOLIC_ELEMENTS))));
    if (from_lengths || node->kind == OP_SHAPE || node->kind == OP_SIZE)
        side_set(&analysis->from_lengths, node->id, node);
    if (from_lengths && may_be_real(node->outputs[0]))
        node->sensitivity |= SCALES_LENGTH;
}

/* A producer comes before its readers, so its old mark is gone by the time that they set a new one. */
static void seed(Node *node, void *data)
{
    Analysis *analysis = data;
    clear_mark(analysis, node);
    mark_scaled_length(analysis, node);
    const Graph *inner;
    for (int i = 0; (inner = node_subgraph(node, i)); i++)
        clear_mark(analysis, inner->sink);
    for (int i = 0; i < node->input_count; i++) {
        unsigned sensitivity = own_sensitivity(analysis->arena, node, i);
        if (sensitivity)
            mark_value(analysis, node_input(node, i), sensitivity);
    }
}

bool find_sensitivity(Arena *scratch, const Model *model)
{
    ArenaMark mark = arena_mark(scratch);
    Analysis analysis = {scratch, .from_lengths = {scratch}};
    for_all_nodes(model->graph, seed, &analysis);
    while (analysis.pending.count) {
        const Node *node = analysis.pending.at[--analysis.pending.count];
        unsigned sensitivity = passed_on(node);
        for (int i = 0; i < node->input_count; i++)
            mark_value(&analysis, node_input(node, i), sensitivity);
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            mark_node(&analysis, inner->sink, sensitivity);
    }
    bool lost = false;
    for (size_t i = 0; i < analysis.before.count; i++)
        lost |= analysis.before.at[i].sensitivity & ~analysis.before.at[i].node->sensitivity;
    arena_rewind(scratch, mark);
    return lost;
}
