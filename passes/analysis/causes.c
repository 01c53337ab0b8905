#include "passes/analysis/causes.h"

#include <string.h>

static void put(Table *table, const void *key, const void *item, size_t size)
{
    *address_slot(table, key) = arena_copy(table->arena, item, 1, size);
}

static CauseSet add_cause(Causes *causes, Cause cause)
{
    int at = 0;
    while (at < causes->count && (causes->at[at].kind != cause.kind || strcmp(causes->at[at].name, cause.name) != 0))
        at++;
    if (at >= MAX_CAUSES - 1) {
        at = MAX_CAUSES - 1;
        cause = (Cause){CAUSE_OTHERS, ""};
    }
    if (at == causes->count)
        causes->at[causes->count++] = cause;
    return (CauseSet)1 << at;
}

bool shape_is_open(const Value *value)
{
    return value->fact.kind <= FACT_TENSOR && !fact_is_static(&value->fact);
}

Trace trace_of(const Causes *causes, const Value *value)
{
    const Trace *trace = value ? address_get(&causes->traces, value) : NULL;
    return trace ? *trace : (Trace){0};
}

/* Gathers the causes of the symbols in some dimensions. A symbol that is new gets those of its birth. */
typedef struct Gatherer {
    Causes *causes;
    CauseSet found, birth;
    bool met_new;
} Gatherer;

static void gather_symbol(const void *symbol, void *data)
{
    Gatherer *gatherer = data;
    const CauseSet *known = address_get(&gatherer->causes->symbols, symbol);
    if (!known && gatherer->birth)
        put(&gatherer->causes->symbols, symbol, &gatherer->birth, sizeof(CauseSet));
    gatherer->met_new |= !known;
    gatherer->found |= known ? *known : gatherer->birth;
}

static Gatherer gather(Causes *causes, const Dim *dims, int64_t count, CauseSet birth)
{
    Gatherer gatherer = {causes, 0, birth};
    for (int64_t i = 0; i < count; i++) {
        gatherer.met_new |= dim_is_unknown(dims[i]);
        dim_for_symbols(dims[i], gather_symbol, &gatherer);
    }
    return gatherer;
}

static void trace_input(Causes *causes, const Value *input)
{
    const Fact *fact = &input->fact;
    Trace trace = {.from_data = !input->has_default, .input = input->has_default ? NULL : input};
    if (input->has_default)
        trace.elements = add_cause(causes, (Cause){CAUSE_WEIGHTS, ""});
    if (causes->options->ignore_shapes)
        trace.shape = add_cause(causes, (Cause){CAUSE_NO_SHAPES, ""});
    else if (!fact_has_rank(fact))
        trace.shape = add_cause(causes, (Cause){CAUSE_INPUT_SHAPE, input->name, input});
    for (int axis = 0; axis < fact->rank; axis++) {
        Dim dim = fact->dims[axis];
        if (dim_is_constant(dim))
            continue;
        Cause cause = dim_is_nameable(dim) ? (Cause){CAUSE_NAMED_DIM, dim_text(causes->traces.arena, dim), input, axis}
                                           : (Cause){CAUSE_INPUT_SHAPE, input->name, input};
        trace.shape |= gather(causes, &dim, 1, add_cause(causes, cause)).found;
    }
    put(&causes->traces, input, &trace, sizeof trace);
}

/* Whether the operator's shape depends on the elements of this input, and not only on its shape. */
static bool shapes_by_elements(const Node *node, int index)
{
    const Value *input = node_input(node, index);
    switch (node->kind) {
    case OP_NON_ZERO:
    case OP_UNIQUE:
    case OP_COMPRESS:
    case OP_NON_MAX_SUPPRESSION:
    case OP_RANGE:
    case OP_CONSTANT_OF_SHAPE:
    case OP_IF:
    case OP_LOOP:
        return true;
    case OP_RESIZE:
    case OP_UPSAMPLE:
        return index > 0;
    default:
        return index > 0 && !(node->traits & (ELEMENTWISE | MOVES_ALL_DATA)) && node->kind != OP_GATHER &&
               is_integer(input->fact.type) && input->fact.rank <= 1;
    }
}

/* Why a node's result has an open dimension that none of its operands has. */
static CauseSet birth_causes(Causes *causes, const Node *node)
{
    CauseSet inherited = 0;
    bool by_data = false;
    for (int i = 0; i < node->input_count; i++) {
        Trace operand = trace_of(causes, node_input(node, i));
        bool decides = node_input(node, i) && shapes_by_elements(node, i);
        inherited |= operand.shape | (decides ? operand.elements : 0);
        by_data |= decides && operand.from_data;
    }
    if (causes->options->ignore_shapes)
        return add_cause(causes, (Cause){CAUSE_NO_SHAPES, ""});
    bool understood = node->signature && node->state != NODE_INVALID;
    if (understood && !by_data && inherited)
        return inherited;
    return add_cause(causes,
                     (Cause){understood && by_data ? CAUSE_DATA_SHAPE : CAUSE_UNINFERRED, node->op_type, .node = node});
}

static CauseSet shape_causes(Causes *causes, const Node *node, const Value *value)
{
    const Fact *fact = &value->fact;
    if (fact->element) {
        CauseSet inherited = 0;
        for (int i = 0; i < node->input_count; i++)
            inherited |= trace_of(causes, node_input(node, i)).shape;
        return inherited;
    }
    Gatherer old = gather(causes, fact->dims, fact->rank, 0);
    if (!shape_is_open(value) || (fact_has_rank(fact) && !old.met_new))
        return old.found;
    CauseSet birth = birth_causes(causes, node);
    return birth | gather(causes, fact->dims, fact->rank, birth).found;
}

static Trace trace_elements(Causes *causes, const Node *node)
{
    Trace trace = {.from_data = node->state < NODE_INFERRED || node_subgraph(node, 0)};
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        Trace operand = trace_of(causes, input);
        if (node->kind == OP_SHAPE || node->kind == OP_SIZE)
            return (Trace){.elements = operand.shape};
        if (input && input->kind == VALUE_OPAQUE)
            operand.elements = add_cause(causes, (Cause){CAUSE_WEIGHTS, ""});
        trace.elements |= operand.elements;
        trace.from_data |= operand.from_data;
        trace.from_several |= operand.from_several || (operand.input && trace.input && operand.input != trace.input);
        trace.input = trace.input ? trace.input : operand.input;
    }
    return trace;
}

static void trace_graph(Causes *causes, const Graph *graph);

static void trace_inner_graphs(Causes *causes, const Node *node)
{
    const Graph *inner;
    for (int i = 0; (inner = node_subgraph(node, i)); i++) {
        for (size_t j = 0; j < inner->inputs.count; j++) {
            Trace trace = {shape_causes(causes, node, inner->inputs.at[j]), .from_data = true};
            put(&causes->traces, inner->inputs.at[j], &trace, sizeof trace);
        }
        trace_graph(causes, inner);
    }
}

static void trace_graph(Causes *causes, const Graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        trace_inner_graphs(causes, node);
        Trace elements = trace_elements(causes, node);
        for (int i = 0; i < node->output_count; i++) {
            const Value *value = node->outputs[i];
            const Fact *fact = &value->fact;
            if (!value->uses || fact_is_known(fact))
                continue;
            Trace trace = elements;
            trace.shape = shape_causes(causes, node, value);
            Gatherer symbolic = gather(causes, fact->symbolic, fact->symbolic ? fact_count(fact).offset : 0, 0);
            if (fact->symbolic && !symbolic.met_new && !trace.from_data)
                trace.elements = symbolic.found;
            put(&causes->traces, value, &trace, sizeof trace);
        }
    }
}

Causes *trace_causes(Arena *arena, const Model *model, const Options *options)
{
    Causes *causes = NEW(arena, Causes, 1);
    *causes = (Causes){.options = options, .traces = {arena}, .symbols = {arena}};
    for (size_t i = 0; i < model->graph->inputs.count; i++)
        trace_input(causes, model->graph->inputs.at[i]);
    trace_graph(causes, model->graph);
    return causes;
}
