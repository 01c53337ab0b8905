/* Puts what the interpreter finds for a node into the graph: its state, and the facts of its outputs. */
#include "passes/optimizer.h"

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

static void learn(Optimizer *optimizer, Value *value, const Fact *fact, Memory memory)
{
    Fact typed = fact->kind == FACT_TENSOR ? fact_of_type(fact->type) : fact_unknown();
    fact = optimizer->options->ignore_shapes && !fact_is_known(fact) ? &typed : fact;
    if (memory == KEEP_OLD_FACTS) {
        value_learn(optimizer->scratch, value, fact);
    } else if (!facts_identical(fact, &value->fact)) {
        value_declare(optimizer->scratch, value, fact);
        optimizer->settled_at = -1;
    }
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
static Outcome charge_for_facts(Optimizer *optimizer, const Node *node, Call *call, Outcome outcome)
{
    for (int i = 0; i < node->output_count; i++) {
        int64_t size = size_of_fact(&call->out[i]);
        if (size <= SMALL_FACT || size <= size_of_fact(&node->outputs[i]->fact))
            continue;
        if (size <= LARGE_FACTS_BUDGET - optimizer->large_facts) {
            optimizer->large_facts += size;
            continue;
        }
        call->out[i] = fact_type_alone(call->arena, &call->out[i]);
        call->reason = "the budget for long sequences and shapes is spent";
        outcome = OUTCOME_DECLINED;
    }
    return outcome;
}

static void infer(Optimizer *optimizer, Node *node, Memory memory)
{
    NodeCall result;
    Outcome outcome = interpret_node(&optimizer->interpreter, optimizer->scratch, node, &result);
    const Call *call = &result.call;
    outcome = charge_for_facts(optimizer, node, &result.call, outcome);
    static const NodeState states[] = {[OUTCOME_INVALID] = NODE_INVALID,
                                       [OUTCOME_PARTIAL] = NODE_INFERRED,
                                       [OUTCOME_DECLINED] = NODE_OPAQUE,
                                       [OUTCOME_KNOWN] = NODE_KNOWN};
    if (node->state != states[outcome] && memory == DROP_OLD_FACTS)
        optimizer->settled_at = -1;
    node->state = states[outcome];
    node->traits = call->op ? call->op->traits : 0;
    if (node->signature || call->op)
        node->reason = call->reason ? arena_format(optimizer->model->arena, "%s", call->reason) : NULL;
    const Graph *body = result.body_inputs ? node_subgraph(node, 0) : NULL;
    for (size_t i = 0; body && i < body->inputs.count; i++)
        learn(optimizer, body->inputs.at[i], &result.body_inputs[i], memory);
    for (int i = 0; i < node->output_count; i++) {
        learn(optimizer, node->outputs[i], &call->out[i], memory);
        node->outputs[i]->narrowest_source = outcome == OUTCOME_KNOWN ? narrowest_source(node) : 0;
    }
}

void infer_node(Optimizer *optimizer, Node *node)
{
    if (node->state != NODE_KNOWN || !read_outputs_known(node))
        infer(optimizer, node, KEEP_OLD_FACTS);
    node->stale = false;
}

static void forget_inner_inputs(Optimizer *optimizer, const Node *node)
{
    Fact unknown = fact_unknown();
    const Graph *inner;
    for (int i = 0; node->state == NODE_INFERRED && (inner = node_subgraph(node, i)); i++)
        for (size_t j = 0; j < inner->inputs.count; j++)
            learn(optimizer, inner->inputs.at[j], &unknown, DROP_OLD_FACTS);
}

void infer_afresh(Optimizer *optimizer, const Graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        if (node->state == NODE_KNOWN)
            continue;
        ArenaMark mark = arena_mark(optimizer->scratch);
        forget_inner_inputs(optimizer, node);
        infer(optimizer, node, DROP_OLD_FACTS);
        node->stale = false;
        arena_rewind(optimizer->scratch, mark);
        const Graph *inner;
        for (int i = 0; node->state == NODE_INFERRED && (inner = node_subgraph(node, i)); i++)
            infer_afresh(optimizer, inner);
    }
}
