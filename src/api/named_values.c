/* Names a model's inputs and outputs, and finds its values by name, through an index that is built when first needed.
 */
#include "src/api/call.h"

#include "src/base/table.h"

typedef struct Index {
    View *view;
    Table by_name;
} Index;

typedef struct Search {
    const char *name;
    const onnxfold_value *found;
} Search;

static void enter(Index *index, const char *name, const Value *value)
{
    void **slot = name && *name ? names_slot(&index->by_name, name) : NULL;
    if (slot && !*slot)
        *slot = handle_of(index->view, value);
}

/* A name that is only a hint may have meant something else in the file. */
static void enter_by_own_name(Index *index, const Value *value)
{
    if (value && !value->name_is_hint)
        enter(index, value->name, value);
}

/* An outer graph comes first, so its names win. */
static void enter_graph(Index *index, const Graph *graph)
{
    for (size_t i = 0; i < graph->ports.count; i++)
        enter(index, graph->ports.at[i].name, node_input(graph->sink, (int)i));
    for (size_t i = 0; i < graph->inputs.count; i++)
        enter_by_own_name(index, graph->inputs.at[i]);
    FOR_EACH_NODE (node, graph) {
        for (int i = 0; i < node->input_count; i++)
            enter_by_own_name(index, node_input(node, i));
        for (int i = 0; i < node->output_count; i++)
            enter_by_own_name(index, node->outputs[i]);
    }
    FOR_EACH_NODE (node, graph) {
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            enter_graph(index, inner);
    }
}

static void search(onnxfold_model *model, Arena *scratch, void *data)
{
    (void)scratch;
    Search *sought = data;
    View *view = view_of(model);
    if (model->history.optimized)
        walk_model(model);
    if (!view->by_name.count) {
        Index index = {view, {view->scope.arena}};
        enter_graph(&index, model->model->graph);
        view->by_name = index.by_name;
    }
    sought->found = names_get(&view->by_name, sought->name);
    if (!sought->found)
        env_fail(model->env, STATUS_BAD_ARGUMENT, "the model has no value named %s", sought->name);
}

const char *onnxfold_model_input_name(const onnxfold_model *model, size_t index)
{
    const Graph *graph = model && !model->failure ? model->model->graph : NULL;
    for (size_t i = 0; graph && i < graph->inputs.count; i++)
        if (!graph->inputs.at[i]->has_default && index-- == 0)
            return graph->inputs.at[i]->name;
    return NULL;
}

const char *onnxfold_model_output_name(const onnxfold_model *model, size_t index)
{
    const Graph *graph = model && !model->failure ? model->model->graph : NULL;
    return graph && index < (size_t)graph->output_count ? graph->ports.at[index].name : NULL;
}

onnxfold_status onnxfold_model_value(onnxfold_model *model, const char *name, const onnxfold_value **value)
{
    if (value)
        *value = NULL;
    if (!model || !name || !value)
        return NULL_ARGUMENT(model ? model->context : NULL);
    Search sought = {name};
    onnxfold_status status = model_attempt(model, search, &sought);
    *value = sought.found;
    return status;
}
