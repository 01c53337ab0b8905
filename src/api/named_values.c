/* Names a model's inputs and outputs, and finds its values by name, through an index that is built when first needed.
 */
#include "src/api/call.h"

#include "src/base/table.h"

struct NamedValues {
    Scope scope;
    Table by_name;  /* of onnxfold_value */
    bool optimized; /* whether the model was, when it was built */
};

typedef struct Search {
    const char *name;
    const onnxfold_value *found;
} Search;

static void enter(NamedValues *index, const char *name, const Value *value)
{
    void **slot = name && *name ? names_slot(&index->by_name, name) : NULL;
    if (slot && !*slot)
        *slot = value_handle(&index->scope, &value->fact);
}

/* A name that is only a hint may have meant something else in the file. */
static void enter_by_own_name(NamedValues *index, const Value *value)
{
    if (value && !value->name_is_hint)
        enter(index, value->name, value);
}

/* An outer graph comes first, so its names win. */
static void enter_graph(NamedValues *index, const Graph *graph)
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
    Arena *arena = model->env->lasting;
    if (!model->named_values || model->named_values->optimized != model->history.optimized) {
        NamedValues *index = NEW(arena, NamedValues, 1);
        *index = (NamedValues){{model->context, arena}, {arena}, model->history.optimized};
        enter_graph(index, model->model->graph);
        model->named_values = index;
    }
    sought->found = names_get(&model->named_values->by_name, sought->name);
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
