#include "src/ir/names.h"

#include "src/base/side_table.h"
#include "src/ir/edit.h"

#include <string.h>

typedef VEC(Value *) Values;

typedef struct Namer {
    Arena *arena;
    Model *model;
    Table taken;      /* the names in scope */
    Table suffixes;   /* the last one tried for each stem */
    SideTable named;  /* set for a value whose name is final */
    SideTable places; /* the graph that stores an initializer */
    Values initializers;
    size_t results; /* in the main graph */
} Namer;

typedef struct Scope {
    Graph *graph;
    VEC(const char *) taken; /* by an inner graph, which gives them back */
} Scope;

static bool is_initializer(const Value *value)
{
    return value && (value->kind == VALUE_CONSTANT || value->kind == VALUE_OPAQUE);
}

/* Where an output cannot be the value itself, a small constant is stored again. Anything else takes an Identity. */
static bool is_copied_for_output(const Value *value)
{
    enum { MOST_BYTES = 1024 };
    return value->kind == VALUE_CONSTANT && !value->sparse && value->stored_size <= MOST_BYTES &&
           value->graph->model->ir_version >= 4;
}

/* An initializer never moves inwards: a runtime may reject there what it accepts from an outer graph. */
static Graph *home_of(const Value *value)
{
    Graph *home = value->graph;
    if (home->model->ir_version < 4) /* wants each listed as an input, which only the main graph can do */
        return home->model->graph;
    while (home->owner && home->owner->removed)
        home = graph_parent(home);
    return home;
}

static void place_initializers(Namer *namer, Graph *graph)
{
    graph->initializers.count = 0;
    for (Node *node = graph->first; node; node = node->next) {
        namer->results += graph->owner ? 0 : (size_t)node->output_count;
        for (int i = 0; i < node->input_count; i++) {
            Value *value = node_input(node, i);
            /* Copies follow in the order of the outputs, so a second run finds the same order. */
            if (!is_initializer(value) || (is_sink(node) && is_copied_for_output(value)))
                continue;
            Graph *place = side_get(&namer->places, value->id);
            if (!place)
                VEC_PUSH(namer->arena, &namer->initializers, value);
            side_set(&namer->places, value->id, common_ancestor(place ? place : home_of(value), graph));
        }
        Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            place_initializers(namer, inner);
    }
}

static const char *free_name(Namer *namer, const Table *taken, const char *stem)
{
    if (!names_get(taken, stem))
        return stem;
    size_t **suffix = (size_t **)names_slot(&namer->suffixes, stem);
    *suffix = *suffix ? *suffix : NEW(namer->arena, size_t, 1);
    const char *name = stem;
    while (names_get(taken, name))
        name = arena_format(namer->model->arena, "%s_%zu", stem, ++**suffix);
    return name;
}

static bool take_if_free(Namer *namer, Scope *scope, const char *name)
{
    void **owner = names_slot(&namer->taken, name);
    if (*owner)
        return false;
    *owner = scope->graph;
    if (scope->graph->owner)
        VEC_PUSH(namer->arena, &scope->taken, name);
    return true;
}

static const char *take_name(Namer *namer, Scope *scope, const char *stem)
{
    const char *name = free_name(namer, &namer->taken, stem);
    take_if_free(namer, scope, name);
    return name;
}

static bool is_named(const Namer *namer, const Value *value)
{
    return side_get(&namer->named, value->id);
}

static void give_name(Namer *namer, Value *value, const char *name)
{
    value->name = name;
    value->name_is_hint = false;
    side_set(&namer->named, value->id, value);
}

static Value *copy_for_output(Namer *namer, Graph *graph, Value *value)
{
    Model *model = namer->model;
    if (is_copied_for_output(value)) {
        Value *copy = constant_new(graph, value->fact.constant);
        copy->record = value->record;
        VEC_PUSH(model->arena, &graph->initializers, copy);
        return copy;
    }
    const Signature *signature = signature_at(OP_IDENTITY, model->opsets.onnx);
    Node *identity = node_new(graph, signature ? signature : newest_signature(OP_IDENTITY), 1, 1);
    node_insert_before(identity, graph->sink);
    node_set_input(identity, 0, value);
    value_declare(namer->arena, identity->outputs[0], &value->fact);
    identity->state = NODE_INFERRED;
    identity->reason = reason_of_kind(REASON_CARRIES_NAME);
    return identity->outputs[0];
}

/* The value that will bear the port's name: the one that it gives now, if that can. */
static Value *bearer_of_port(Namer *namer, Scope *scope, int index)
{
    Graph *graph = scope->graph;
    Value *value = graph_output(graph, index);
    const char *name = graph->ports.at[index].name;
    bool own = (is_initializer(value) ? side_get(&namer->places, value->id) : value->graph) == graph;
    if (own && is_named(namer, value) && strcmp(value->name, name) == 0)
        return value;
    if (!own || is_named(namer, value) || (value->kind == VALUE_OPAQUE && strcmp(value->name, name) != 0))
        value = copy_for_output(namer, graph, value);
    give_name(namer, value, take_name(namer, scope, name));
    return value;
}

static void name_ports(Namer *namer, Scope *scope)
{
    Graph *graph = scope->graph;
    Table bearers = {namer->arena}; /* a graph may list one output twice */
    for (int i = 0; i < graph->sink->input_count; i++) {
        Port *port = &graph->ports.at[i];
        Value *bearer = names_get(&bearers, port->name);
        if (!bearer)
            *names_slot(&bearers, port->name) = bearer = bearer_of_port(namer, scope, i);
        if (bearer != graph_output(graph, i))
            node_set_input(graph->sink, i, bearer);
        port->name = bearer->name;
    }
}

/* A value whose own name is free gets it. The others wait until all of those have. */
static void claim_own_name(Namer *namer, Scope *scope, Value *value, Values *waiting)
{
    if (is_named(namer, value))
        return;
    if (value->name && *value->name && !value->name_is_hint && take_if_free(namer, scope, value->name))
        give_name(namer, value, value->name);
    else
        VEC_PUSH(namer->arena, waiting, value);
}

/* Only an output that the file omitted stays so: runtimes tell by those present which mode an operator is in. */
static bool stays_omitted(const Value *value)
{
    return value->producer && value->producer->from_file && !value->uses && !value->name;
}

static void name_values(Namer *namer, Scope *scope)
{
    const Graph *graph = scope->graph;
    Values waiting = {0};
    for (size_t i = 0; i < graph->initializers.count; i++)
        claim_own_name(namer, scope, graph->initializers.at[i], &waiting);
    FOR_EACH_NODE (node, graph)
        for (int i = 0; i < node->output_count; i++)
            claim_own_name(namer, scope, node->outputs[i], &waiting);
    for (size_t i = 0; i < waiting.count; i++) {
        Value *value = waiting.at[i];
        const char *stem = value->name && *value->name ? value->name
                           : value->producer           ? value->producer->op_type
                                                       : "constant";
        if (!stays_omitted(value))
            give_name(namer, value, take_name(namer, scope, stem));
    }
}

static void name_graph(Namer *namer, Graph *graph)
{
    Scope scope = {graph};
    for (size_t i = 0; i < graph->inputs.count; i++)
        give_name(namer, graph->inputs.at[i], take_name(namer, &scope, graph->inputs.at[i]->name));
    name_ports(namer, &scope);
    name_values(namer, &scope);

    /* A node from the file keeps its name, before any that a rule named after it. */
    Table bearers = {namer->arena};
    FOR_EACH_NODE (node, graph)
        if (node->from_file && node->name && !names_get(&bearers, node->name))
            *names_slot(&bearers, node->name) = node;
    FOR_EACH_NODE (node, graph) {
        if (node->name && *node->name && names_get(&bearers, node->name) != node) {
            node->name = free_name(namer, &bearers, node->name);
            *names_slot(&bearers, node->name) = node;
        }
        Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            name_graph(namer, inner);
    }
    for (size_t i = 0; i < scope.taken.count; i++)
        *names_slot(&namer->taken, scope.taken.at[i]) = NULL;
}

void settle_names(Model *model)
{
    if (model->names_settled)
        return;
    Arena *arena = arena_new(model->env);
    Namer namer = {arena, model, {arena}, {arena}, {arena}, {arena}};
    place_initializers(&namer, model->graph);
    for (size_t i = 0; i < namer.initializers.count; i++) {
        Graph *place = side_get(&namer.places, namer.initializers.at[i]->id);
        VEC_PUSH(model->arena, &place->initializers, namer.initializers.at[i]);
    }
    table_reserve(&namer.taken, namer.initializers.count + namer.results);
    name_graph(&namer, model->graph);
    model->names_settled = true;
    arena_free(arena);
}
