#include "src/ir/clone.h"

#include "src/base/table.h"
#include "src/ir/edit.h"

typedef struct Cloner {
    const Node *call; /* or the owner of a subgraph */
    Table copies;     /* by the original's address */
} Cloner;

static void name_after(Cloner *cloner, const Value *original, Value *copy)
{
    copy->name = original->name;
    copy->name_is_hint = true;
    *address_slot(&cloner->copies, original) = copy;
}

/* NULL for an input that the call omits. Initializers are shared between the copies. */
static Value *copy_of(Cloner *cloner, Value *value)
{
    if (!value || value->kind == VALUE_RESULT || value->kind == VALUE_INPUT) {
        Value *copy = value ? address_get(&cloner->copies, value) : NULL;
        return copy || cloner->call->callee ? copy : value; /* a subgraph reads outer values too */
    }
    if (!cloner->call->callee && graph_depth(value->graph) <= graph_depth(cloner->call->graph))
        return value;
    value->graph = value->graph->model->graph;
    value->name_is_hint = true;
    return value;
}

static void clone_nodes(Cloner *cloner, const Graph *from, Node *before);

static Graph *clone_graph(Cloner *cloner, const Graph *from, Node *owner)
{
    Graph *graph = graph_new(from->model, owner);
    graph->record = from->record;
    for (size_t i = 0; i < from->inputs.count; i++) {
        Value *input = value_new(graph, VALUE_INPUT, NULL);
        name_after(cloner, from->inputs.at[i], input);
        input->info = from->inputs.at[i]->info;
        input->record = from->inputs.at[i]->record;
        input->has_default = from->inputs.at[i]->has_default;
        input->sparse = from->inputs.at[i]->sparse;
        VEC_PUSH(from->model->arena, &graph->inputs, input);
    }
    graph->declared_inputs = from->declared_inputs;
    clone_nodes(cloner, from, graph->sink);
    for (int i = 0; i < from->output_count; i++)
        graph_add_output(graph, copy_of(cloner, graph_output(from, i)), from->ports.at[i]);
    return graph;
}

static Attributes clone_attributes(Cloner *cloner, Attributes from, Node *owner)
{
    Arena *arena = owner->graph->model->arena;
    Attribute *copies = NEW(arena, Attribute, from.count);
    int count = 0;
    for (const Attribute *original = from.at; original && original < from.at + from.count; original++) {
        const Attribute *value = original;
        if (original->reference && !(value = attr_find(cloner->call->attributes, original->reference)) &&
            cloner->call->callee)
            value = attr_find(cloner->call->callee->defaults, original->reference);
        if (!value)
            continue;
        Attribute *copy = &copies[count++];
        *copy = *value;
        copy->name = original->name;
        if (value->type != ATTRIBUTE_GRAPH && value->type != ATTRIBUTE_GRAPHS)
            continue;
        copy->graphs.at = NEW(arena, Graph *, value->graphs.count);
        for (int i = 0; i < value->graphs.count; i++)
            copy->graphs.at[i] = clone_graph(cloner, value->graphs.at[i], owner);
    }
    return (Attributes){copies, count};
}

static void clone_nodes(Cloner *cloner, const Graph *from, Node *before)
{
    const char *prefix = cloner->call->name;
    FOR_EACH_NODE (node, from) {
        Node *copy = node_new(before->graph, node->signature, node->input_count, node->output_count);
        bool named = node->name && *node->name && prefix && *prefix;
        copy->name = named ? arena_format(from->model->arena, "%.200s/%s", prefix, node->name) : node->name;
        copy->op_type = node->op_type;
        copy->domain = node->domain;
        copy->callee = node->callee;
        copy->record = node->record;
        copy->from_file = node->from_file;
        copy->lineage.origin = cloner->call->callee ? cloner->call : node;
        node_insert_before(copy, before);
        copy->attributes = clone_attributes(cloner, node->attributes, copy);
        for (int i = 0; i < node->input_count; i++)
            node_set_input(copy, i, copy_of(cloner, node_input(node, i)));
        for (int i = 0; i < node->output_count; i++)
            name_after(cloner, node->outputs[i], copy->outputs[i]);
    }
}

void inline_call(Arena *scratch, Node *call)
{
    const Graph *body = call->callee->body;
    Cloner cloner = {call, {scratch}};
    for (size_t i = 0; i < body->inputs.count; i++)
        *address_slot(&cloner.copies, body->inputs.at[i]) = node_input(call, (int)i);
    clone_nodes(&cloner, body, call);
    for (int i = 0; i < call->output_count; i++)
        value_replace(call->outputs[i], copy_of(&cloner, graph_output(body, i)));
    node_remove(call);
}

Value **copy_subgraph(Arena *scratch, Node *owner, const Graph *graph, Value *const *inputs)
{
    Cloner cloner = {owner, {scratch}};
    for (size_t i = 0; i < graph->inputs.count; i++)
        *address_slot(&cloner.copies, graph->inputs.at[i]) = inputs[i];
    clone_nodes(&cloner, graph, owner);
    Value **outputs = NEW(scratch, Value *, graph->output_count);
    for (int i = 0; i < graph->output_count; i++)
        outputs[i] = copy_of(&cloner, graph_output(graph, i));
    return outputs;
}
