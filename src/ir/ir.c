#include "src/ir/ir.h"
#include "src/base/checked.h"
#include "src/base/text.h"

#include <string.h>

bool value_is_output(const Value *value)
{
    FOR_EACH_USE (use, value)
        if (is_sink(use->user))
            return true;
    return false;
}

Graph *node_subgraph(const Node *node, int index)
{
    for (int i = 0; i < node->attributes.count; i++) {
        const Attribute *attribute = &node->attributes.at[i];
        if (attribute->type != ATTRIBUTE_GRAPH && attribute->type != ATTRIBUTE_GRAPHS)
            continue;
        if (index < attribute->graphs.count)
            return attribute->graphs.at[index];
        index -= attribute->graphs.count;
    }
    return NULL;
}

const char *node_label(const Node *node)
{
    if (node->name && *node->name)
        return node->name;
    return node->output_count && node->outputs[0]->name ? node->outputs[0]->name : "unnamed";
}

const char *operator_label(Arena *arena, const Node *node)
{
    bool standard = domain_named(node->domain) == DOMAIN_ONNX;
    return standard ? node->op_type : arena_format(arena, "%s.%s", node->domain, node->op_type);
}

Graph *graph_parent(const Graph *graph)
{
    return graph->owner ? graph->owner->graph : NULL;
}

int graph_depth(const Graph *graph)
{
    int depth = 0;
    while ((graph = graph_parent(graph)))
        depth++;
    return depth;
}

Graph *common_ancestor(Graph *a, Graph *b)
{
    if (a == b)
        return a;
    int deeper = graph_depth(a) - graph_depth(b);
    for (; deeper > 0; deeper--)
        a = graph_parent(a);
    for (; deeper < 0; deeper++)
        b = graph_parent(b);
    while (a != b) {
        a = graph_parent(a);
        b = graph_parent(b);
    }
    return a;
}

Node *enclosing_node(const Node *node, const Graph *graph)
{
    while (node && node->graph != graph)
        node = node->graph->owner;
    return (Node *)node;
}

bool precedes(const Node *a, const Node *b)
{
    b = enclosing_node(b, a->graph);
    return b && a->order < b->order;
}

bool available_at(const Value *value, const Node *node)
{
    switch (value->kind) {
    case VALUE_RESULT:
        return precedes(value->producer, node);
    case VALUE_INPUT:
        return enclosing_node(node, value->graph) != NULL;
    default:
        return value->kind != VALUE_GONE;
    }
}

void for_all_nodes(const Graph *graph, void (*visit)(Node *node, void *data), void *data)
{
    FOR_EACH_NODE (node, graph) {
        visit(node, data);
        const Graph *inner;
        for (int i = 0; !node->removed && (inner = node_subgraph(node, i)); i++)
            for_all_nodes(inner, visit, data);
    }
}

int64_t allowed_growth(const Model *model)
{
    enum { FREE_GROWTH = 2 << 20, GROWTH_DIVISOR = 20 };
    return max_int(FREE_GROWTH, model->file_size / GROWTH_DIVISOR);
}

static void count_node(Node *node, void *count)
{
    (void)node;
    ++*(int64_t *)count;
}

int64_t count_nodes(const Graph *graph)
{
    int64_t count = 0;
    for_all_nodes(graph, count_node, &count);
    return count;
}

int64_t count_required_inputs(const Graph *graph)
{
    int64_t count = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        count += !graph->inputs.at[i]->has_default;
    return count;
}

void import_opset(Arena *arena, Opsets *opsets, const char *domain, int64_t version)
{
    VEC_PUSH(arena, &opsets->imports, ((Opset){domain, version}));
    opsets->versions.arena = arena;
    if (domain_named(domain) == DOMAIN_ONNX)
        opsets->onnx = version;
    else
        *names_slot(&opsets->versions, domain) = COPY(arena, int64_t, &version, 1);
}

void set_onnx_opset(Arena *arena, Opsets *opsets, int64_t version)
{
    bool imported = false;
    for (size_t i = 0; i < opsets->imports.count; i++) {
        if (domain_named(opsets->imports.at[i].domain) == DOMAIN_ONNX) {
            opsets->imports.at[i].version = opsets->onnx = version;
            imported = true;
        }
    }
    if (!imported)
        import_opset(arena, opsets, "", version);
}

int64_t opset_version(const Opsets *opsets, const char *domain)
{
    const int64_t *version = domain_named(domain) == DOMAIN_ONNX ? &opsets->onnx : names_get(&opsets->versions, domain);
    return version ? *version : 0;
}

bool node_has_operator(const Node *node, const char *name)
{
    const char *domain = *node->domain ? node->domain : "ai.onnx";
    size_t length = strlen(domain);
    return strcmp(node->op_type, name) == 0 ||
           (strncmp(domain, name, length) == 0 && name[length] == '.' && strcmp(node->op_type, name + length + 1) == 0);
}

bool node_answers_to(const Node *node, const char *name)
{
    bool answers = node_has_operator(node, name) || name_matches(name, node->op_type) ||
                   (node->name && name_matches(name, node->name));
    for (int i = 0; i < node->output_count; i++)
        answers |= node->outputs[i]->name && name_matches(name, node->outputs[i]->name);
    return answers;
}
