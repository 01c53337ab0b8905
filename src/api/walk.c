/* The graph as the embedder walks it: a copy of its structure in arrays, made once. */
#include "src/api/call.h"

#include "src/ir/names.h"

#include <limits.h>
#include <string.h>

typedef VEC(const onnxfold_value *) Values;

typedef struct Shown {
    const Attribute *attribute;
    const onnxfold_value *value;
    VEC(const onnxfold_graph *) graphs;
} Shown;

struct onnxfold_node {
    const onnxfold_graph *graph;
    const Node *node;
    int id;
    Values inputs, outputs;
    VEC(Shown) attributes;
};

struct onnxfold_graph {
    View *view;
    const onnxfold_node *owner;
    Values inputs, outputs, constants;
    VEC(const onnxfold_node *) nodes;
};

/* ---- Making it ---- */

View *view_of(onnxfold_model *model)
{
    Arena *arena = model->env->lasting;
    if (!model->view)
        model->view = COPY(arena, View, (&(View){{model->context, arena_new(model->env)}, {arena}}), 1);
    return model->view;
}

onnxfold_value *handle_of(View *view, const Value *value)
{
    if (!side_get(&view->values, value->id))
        side_set(&view->values, value->id, value_handle(&view->scope, &value->fact));
    return side_get(&view->values, value->id);
}

/* It starts afresh, in case an earlier walk ran out of memory. */
static const onnxfold_value *define(View *view, const Value *value, const onnxfold_node *producer)
{
    onnxfold_value *handle = handle_of(view, value);
    handle->id = ++view->values_numbered;
    handle->name = value->name;
    handle->producer = producer;
    handle->readers.count = 0;
    if (value->has_default) {
        Fact fact = value->initializer ? fact_of_tensor(view->scope.arena, value->initializer) : value->fact;
        handle->fallback = value_handle(&view->scope, COPY(view->scope.arena, Fact, &fact, 1));
    }
    return handle;
}

static const onnxfold_graph *walk_graph(View *view, const Graph *graph, const onnxfold_node *owner);

static void show_attribute(View *view, onnxfold_node *shown, const Attribute *attribute)
{
    Shown entry = {attribute, attribute_handle(&view->scope, attribute)};
    bool holds_graphs = attribute->type == ATTRIBUTE_GRAPH || attribute->type == ATTRIBUTE_GRAPHS;
    for (int i = 0; holds_graphs && i < attribute->graphs.count; i++)
        VEC_PUSH(view->scope.arena, &entry.graphs, walk_graph(view, attribute->graphs.at[i], shown));
    VEC_PUSH(view->scope.arena, &shown->attributes, entry);
}

static const onnxfold_node *walk_node(View *view, const Node *node, const onnxfold_graph *graph)
{
    Arena *arena = view->scope.arena;
    onnxfold_node *shown = COPY(arena, onnxfold_node, (&(onnxfold_node){graph, node, ++view->nodes_numbered}), 1);
    for (int i = 0; i < node->input_count; i++) {
        onnxfold_value *input = node_input(node, i) ? handle_of(view, node_input(node, i)) : NULL;
        VEC_PUSH(arena, &shown->inputs, input);
        if (input)
            VEC_PUSH(arena, &input->readers, shown);
    }
    for (int i = 0; i < node->attributes.count; i++)
        show_attribute(view, shown, &node->attributes.at[i]);
    for (int i = 0; node->signature && i < node->signature->attribute_count; i++) {
        const AttributeDeclaration *declared = &node->signature->attributes[i];
        if (declared->fallback && !attr_find(node->attributes, declared->name))
            show_attribute(view, shown, declared->fallback);
    }
    for (int i = 0; i < node->output_count; i++) {
        const Value *output = node->outputs[i];
        VEC_PUSH(arena, &shown->outputs, output->name && *output->name ? define(view, output, shown) : NULL);
    }
    return shown;
}

static const onnxfold_graph *walk_graph(View *view, const Graph *graph, const onnxfold_node *owner)
{
    Arena *arena = view->scope.arena;
    onnxfold_graph *shown = COPY(arena, onnxfold_graph, (&(onnxfold_graph){view, owner}), 1);
    for (size_t i = 0; i < graph->inputs.count; i++)
        VEC_PUSH(arena, &shown->inputs, define(view, graph->inputs.at[i], NULL));
    for (size_t i = 0; i < graph->initializers.count; i++)
        VEC_PUSH(arena, &shown->constants, define(view, graph->initializers.at[i], NULL));
    FOR_EACH_NODE (node, graph)
        VEC_PUSH(arena, &shown->nodes, walk_node(view, node, shown));
    for (int i = 0; i < graph->output_count; i++)
        VEC_PUSH(arena, &shown->outputs, handle_of(view, graph_output(graph, i)));
    return shown;
}

const onnxfold_graph *walk_model(onnxfold_model *model)
{
    View *view = view_of(model);
    if (!view->graph) {
        settle_names(model->model);
        if (model->model->values_made >= INT_MAX || model->model->nodes_made >= INT_MAX)
            env_fail(model->env, STATUS_LIMIT, "the model has too many nodes to number");
        view->nodes_numbered = view->values_numbered = 0;
        view->graph = walk_graph(view, model->model->graph, NULL);
    }
    return view->graph;
}

static void walk(onnxfold_model *model, Arena *scratch, void *graph)
{
    (void)scratch;
    *(const onnxfold_graph **)graph = walk_model(model);
}

onnxfold_status onnxfold_model_graph(onnxfold_model *model, const onnxfold_graph **graph)
{
    if (!graph)
        return NULL_ARGUMENT(model ? model->context : NULL);
    *graph = NULL;
    return model_attempt(model, walk, graph);
}

/* ---- Reading it. What is NULL or has expired reads as an empty one. ---- */

#define ITEM(list, index) ((index) >= 0 && (size_t)(index) < (list).count ? (list).at[index] : NULL)

static const onnxfold_graph *graph_or_empty(const onnxfold_graph *graph)
{
    static const onnxfold_graph empty;
    return graph && !graph->view->scope.expired ? graph : &empty;
}

static const onnxfold_node *node_or_empty(const onnxfold_node *node)
{
    static const Node nothing = {.op_type = "", .domain = ""};
    static const onnxfold_node empty = {.node = &nothing};
    return node && !node->graph->view->scope.expired ? node : &empty;
}

static const onnxfold_value *value_or_empty(const onnxfold_value *value)
{
    static const onnxfold_value empty;
    return is_live(value) ? value : &empty;
}

int onnxfold_graph_input_count(const onnxfold_graph *graph)
{
    return (int)graph_or_empty(graph)->inputs.count;
}

const onnxfold_value *onnxfold_graph_input(const onnxfold_graph *graph, int index)
{
    return ITEM(graph_or_empty(graph)->inputs, index);
}

int onnxfold_graph_output_count(const onnxfold_graph *graph)
{
    return (int)graph_or_empty(graph)->outputs.count;
}

const onnxfold_value *onnxfold_graph_output(const onnxfold_graph *graph, int index)
{
    return ITEM(graph_or_empty(graph)->outputs, index);
}

int onnxfold_graph_constant_count(const onnxfold_graph *graph)
{
    return (int)graph_or_empty(graph)->constants.count;
}

const onnxfold_value *onnxfold_graph_constant(const onnxfold_graph *graph, int index)
{
    return ITEM(graph_or_empty(graph)->constants, index);
}

int onnxfold_graph_node_count(const onnxfold_graph *graph)
{
    return (int)graph_or_empty(graph)->nodes.count;
}

const onnxfold_node *onnxfold_graph_node(const onnxfold_graph *graph, int index)
{
    return ITEM(graph_or_empty(graph)->nodes, index);
}

int onnxfold_node_input_count(const onnxfold_node *node)
{
    return (int)node_or_empty(node)->inputs.count;
}

const onnxfold_value *onnxfold_node_input(const onnxfold_node *node, int index)
{
    return ITEM(node_or_empty(node)->inputs, index);
}

int onnxfold_node_output_count(const onnxfold_node *node)
{
    return (int)node_or_empty(node)->outputs.count;
}

const onnxfold_value *onnxfold_node_output(const onnxfold_node *node, int index)
{
    return ITEM(node_or_empty(node)->outputs, index);
}

int onnxfold_value_reader_count(const onnxfold_value *value)
{
    return (int)value_or_empty(value)->readers.count;
}

const onnxfold_node *onnxfold_value_reader(const onnxfold_value *value, int index)
{
    return ITEM(value_or_empty(value)->readers, index);
}

const onnxfold_node *onnxfold_graph_owner(const onnxfold_graph *graph)
{
    return graph_or_empty(graph)->owner;
}

int onnxfold_graph_node_id_limit(const onnxfold_graph *graph)
{
    return graph_or_empty(graph)->view ? graph->view->nodes_numbered + 1 : 0;
}

int onnxfold_graph_value_id_limit(const onnxfold_graph *graph)
{
    return graph_or_empty(graph)->view ? graph->view->values_numbered + 1 : 0;
}

int onnxfold_node_id(const onnxfold_node *node)
{
    return node_or_empty(node)->id;
}

const char *onnxfold_node_domain(const onnxfold_node *node)
{
    return normal_domain(node_or_empty(node)->node->domain);
}

const char *onnxfold_node_op_type(const onnxfold_node *node)
{
    return node_or_empty(node)->node->op_type;
}

int64_t onnxfold_node_opset(const onnxfold_node *node)
{
    return onnxfold_node_id(node) ? opset_version(&node->node->graph->model->opsets, onnxfold_node_domain(node)) : 0;
}

const char *onnxfold_node_name(const onnxfold_node *node)
{
    return node_or_empty(node)->node->name ? node->node->name : "";
}

const onnxfold_graph *onnxfold_node_graph(const onnxfold_node *node)
{
    return node_or_empty(node)->graph;
}

int onnxfold_value_id(const onnxfold_value *value)
{
    return value_or_empty(value)->id;
}

const char *onnxfold_value_name(const onnxfold_value *value)
{
    return value_or_empty(value)->name ? value->name : "";
}

const onnxfold_node *onnxfold_value_producer(const onnxfold_value *value)
{
    return value_or_empty(value)->producer;
}

const onnxfold_value *onnxfold_value_default(const onnxfold_value *value)
{
    return value_or_empty(value)->fallback;
}

int onnxfold_node_attribute_count(const onnxfold_node *node)
{
    return (int)node_or_empty(node)->attributes.count;
}

const char *onnxfold_node_attribute_name(const onnxfold_node *node, int index)
{
    return index >= 0 && index < onnxfold_node_attribute_count(node) ? node->attributes.at[index].attribute->name
                                                                     : NULL;
}

static const Shown *find_shown(const onnxfold_node *node, const char *name)
{
    for (int i = 0; name && i < onnxfold_node_attribute_count(node); i++)
        if (strcmp(node->attributes.at[i].attribute->name, name) == 0)
            return &node->attributes.at[i];
    return NULL;
}

int onnxfold_node_attribute_type(const onnxfold_node *node, const char *name)
{
    const Shown *shown = find_shown(node, name);
    return shown ? (int)shown->attribute->type : 0;
}

const onnxfold_value *onnxfold_node_attribute(const onnxfold_node *node, const char *name)
{
    const Shown *shown = find_shown(node, name);
    return shown ? shown->value : NULL;
}

const onnxfold_graph *onnxfold_node_subgraph(const onnxfold_node *node, const char *name, int index)
{
    const Shown *shown = find_shown(node, name);
    return shown ? ITEM(shown->graphs, index) : NULL;
}
