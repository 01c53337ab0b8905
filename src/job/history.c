#include "src/job/history.h"

static void record_node(Node *node, void *data)
{
    History *history = data;
    Arena *arena = node->graph->model->arena;
    LoadedNode loaded = {node,
                         node_label(node),
                         NEW(arena, Value *, node->input_count),
                         NEW(arena, const char *, node->output_count),
                         node->input_count,
                         node->output_count};
    for (int i = 0; i < node->input_count; i++)
        loaded.inputs[i] = node_input(node, i);
    for (int i = 0; i < node->output_count; i++)
        loaded.output_names[i] = node->outputs[i]->name;
    VEC_PUSH(arena, &history->loaded_nodes, loaded);
}

void record_loaded_nodes(History *history, const Model *model)
{
    history->loaded_nodes.capacity = model->nodes_made;
    history->loaded_nodes.at = NEW(model->arena, LoadedNode, model->nodes_made);
    for_all_nodes(model->graph, record_node, history);
    history->loaded_inputs = count_required_inputs(model->graph);
    history->loaded_outputs = model->graph->output_count;
}
