#include "src/ir/ir.h"

static void require(const Node *node, bool holds, const char *otherwise)
{
    if (!holds)
        env_fail(node->graph->model->env, STATUS_INTERNAL, "internal error: %s, at the %s node %s", otherwise,
                 node->op_type, node_label(node));
}

static void verify_input(const Node *node, const Use *use)
{
    const Value *value = use->value;
    require(node, use->user == node, "a use names another user");
    require(node, value || !is_sink(node), "an output has no value");
    if (!value)
        return;
    require(node, use->previous ? use->previous->next == use : value->uses == use, "a use is not in its value's list");
    require(node, !use->next || (use->next->previous == use && use->next->value == value), "a list of uses is broken");
    require(node, available_at(value, node), "an input is gone, later or out of scope");
    require(node, value->kind != VALUE_CONSTANT || value->fact.constant, "a constant has no tensor");
}

static void verify_output(const Node *node, const Value *value)
{
    require(node, value->kind == VALUE_RESULT && value->producer == node, "an output names another producer");
    require(node, value->graph == node->graph, "an output lies in another graph");
    int count = 0;
    FOR_EACH_USE (use, value) {
        require(node, !use->user->removed, "a removed node still reads an output");
        count++;
    }
    require(node, count == value->use_count, "a count of uses is wrong");
}

static void verify_graph(const Graph *graph)
{
    require(graph->sink, (size_t)graph->sink->input_count == graph->ports.count, "ports and outputs differ in number");
    for (const Node *node = graph->first; node; node = node->next) {
        require(node, node->graph == graph && !node->removed, "a node is in the wrong list");
        require(node, node->next ? node->next->previous == node : is_sink(node), "the list of nodes is broken");
        require(node, !node->next || node->order < node->next->order, "the order is broken");
        for (int i = 0; i < node->input_count; i++)
            verify_input(node, &node->inputs[i]);
        int outputs_read = 0;
        for (int i = 0; i < node->output_count; i++) {
            verify_output(node, node->outputs[i]);
            outputs_read += node->outputs[i]->uses != NULL;
        }
        require(node, outputs_read == node->outputs_read, "a count of outputs that are read is wrong");
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++) {
            require(node, inner->owner == node, "a graph names another owner");
            verify_graph(inner);
        }
    }
}

void verify_model(const Model *model)
{
    verify_graph(model->graph);
}
