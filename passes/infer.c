#include "passes/infer.h"
#include "src/ir/edit.h"

enum { WEIGHT_ELEMENTS = 1024, SMALL_FACT = 64, LARGE_FACTS_BUDGET = 1 << 21 };

static int narrowest_source(const Node *node)
{
    int narrowest = 0;
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        const Tensor *tensor = input ? input->fact.constant : NULL;
        if (!tensor || tensor->count <= WEIGHT_ELEMENTS || tensor->type == TYPE_BOOL)
            continue;
        int bits = input->kind == VALUE_CONSTANT ? element_info(tensor->type)->bits : input->narrowest_source;
        narrowest = bits && (!narrowest || bits < narrowest) ? bits : narrowest;
    }
    return narrowest;
}

typedef enum Memory { KEEP_OLD_FACTS, DROP_OLD_FACTS } Memory;

/* Returns whether old facts gave way to others. So do the functions that call it. */
static bool learn(Inferrer *inferrer, Value *value, const Fact *fact, Memory memory)
{
    Fact typed = fact->kind == FACT_TENSOR ? fact_of_type(fact->type) : fact_unknown();
    fact = inferrer->ignore_shapes && !fact_is_known(fact) ? &typed : fact;
    if (memory == KEEP_OLD_FACTS) {
        value_learn(inferrer->scratch, value, fact);
        return false;
    }
    if (facts_identical(fact, &value->fact))
        return false;
    value_declare(inferrer->scratch, value, fact);
    return true;
}

static bool read_outputs_known(const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->uses && !fact_is_known(&node->outputs[i]->fact))
            return false;
    return true;
}

/* Its dimensions and items, in number. */
static int64_t size_of_fact(const Fact *fact)
{
    int64_t size = max_int(fact->rank, 0);
    for (int i = 0; i < fact->length; i++)
        size += 1 + size_of_fact(&fact->items[i]);
    return size;
}

/* A chain of nodes that each add to a sequence would otherwise take quadratic memory. */
static Outcome charge_for_facts(Inferrer *inferrer, const Node *node, Call *call, Outcome outcome)
{
    for (int i = 0; i < node->output_count; i++) {
        int64_t size = size_of_fact(&call->out[i]);
        if (size <= SMALL_FACT || size <= size_of_fact(&node->outputs[i]->fact))
            continue;
        if (size <= LARGE_FACTS_BUDGET - inferrer->large_facts) {
            inferrer->large_facts += size;
            continue;
        }
        call->out[i] = fact_type_alone(call->arena, &call->out[i]);
        call->reason = reason_of_text("the budget for long sequences and shapes is spent");
        outcome = OUTCOME_DECLINED;
    }
    return outcome;
}

static bool infer(Inferrer *inferrer, Node *node, Memory memory)
{
    NodeCall result;
    Outcome outcome = interpret_node(&inferrer->interpreter, inferrer->scratch, node, &result);
    const Call *call = &result.call;
    outcome = charge_for_facts(inferrer, node, &result.call, outcome);
    static const NodeState states[] = {[OUTCOME_INVALID] = NODE_INVALID,
                                       [OUTCOME_PARTIAL] = NODE_INFERRED,
                                       [OUTCOME_DECLINED] = NODE_OPAQUE,
                                       [OUTCOME_KNOWN] = NODE_KNOWN};
    bool changed = node->state != states[outcome];
    node->state = states[outcome];
    node->traits = call->op ? call->op->traits : 0;
    if (node->signature || call->op)
        node->reason = call->reason;
    if (call->reason.text && node->reason.text == call->reason.text) /* the call's text is in the scratch */
        node->reason.text = arena_format(node->graph->model->arena, "%s", call->reason.text);
    const Graph *body = result.body_inputs ? node_subgraph(node, 0) : NULL;
    for (size_t i = 0; body && i < body->inputs.count; i++)
        changed |= learn(inferrer, body->inputs.at[i], &result.body_inputs[i], memory);
    for (int i = 0; i < node->output_count; i++) {
        changed |= learn(inferrer, node->outputs[i], &call->out[i], memory);
        node->outputs[i]->narrowest_source = (uint8_t)(outcome == OUTCOME_KNOWN ? narrowest_source(node) : 0);
    }
    return changed;
}

void infer_node(Inferrer *inferrer, Node *node)
{
    if (node->state != NODE_KNOWN || !read_outputs_known(node))
        infer(inferrer, node, KEEP_OLD_FACTS);
    node->stale = false;
}

static bool forget_inner_inputs(Inferrer *inferrer, const Node *node)
{
    bool changed = false;
    Fact unknown = fact_unknown();
    const Graph *inner;
    for (int i = 0; node->state == NODE_INFERRED && (inner = node_subgraph(node, i)); i++)
        for (size_t j = 0; j < inner->inputs.count; j++)
            changed |= learn(inferrer, inner->inputs.at[j], &unknown, DROP_OLD_FACTS);
    return changed;
}

bool infer_afresh(Inferrer *inferrer, const Graph *graph)
{
    bool changed = false;
    FOR_EACH_NODE (node, graph) {
        if (node->state == NODE_KNOWN)
            continue;
        ArenaMark mark = arena_mark(inferrer->scratch);
        changed |= forget_inner_inputs(inferrer, node);
        changed |= infer(inferrer, node, DROP_OLD_FACTS);
        node->stale = false;
        arena_rewind(inferrer->scratch, mark);
        const Graph *inner;
        for (int i = 0; node->state == NODE_INFERRED && (inner = node_subgraph(node, i)); i++)
            changed |= infer_afresh(inferrer, inner);
    }
    return changed;
}
