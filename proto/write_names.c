/* Settles which graph stores each initializer, and gives every value a name that is unique in its scope. */
#include "proto/writer.h"

#include <string.h>

typedef VEC(Value *) Values;

/* A value's scratch. */
typedef struct Label {
    const char *name;
    Graph *place; /* of an initializer */
} Label;

/* A graph's scratch. */
typedef struct Room {
    Layout layout;
    bool is_inner;
    VEC(const char *) taken; /* by an inner graph, which gives them back */
    Table node_names;
} Room;

struct Naming {
    Arena *arena;
    const Model *model;
    Table taken;    /* the names in scope */
    Table suffixes; /* the last one tried for each stem */
    Values labelled;
    VEC(Graph *) rooms;
    size_t results; /* in the main graph */
};

static Label *label_of(Naming *naming, Value *value)
{
    if (!value->scratch) {
        value->scratch = NEW(naming->arena, Label, 1);
        VEC_PUSH(naming->arena, &naming->labelled, value);
    }
    return value->scratch;
}

static Room *room_of(Naming *naming, Graph *graph)
{
    if (!graph->scratch) {
        Room *room = graph->scratch = NEW(naming->arena, Room, 1);
        room->node_names.arena = naming->arena;
        room->is_inner = graph->owner;
        VEC_PUSH(naming->arena, &naming->rooms, graph);
    }
    return graph->scratch;
}

static bool is_initializer(const Value *value)
{
    return value && (value->kind == VALUE_CONSTANT || value->kind == VALUE_OPAQUE);
}

bool is_copied_for_output(const Value *value)
{
    enum { MOST_BYTES = 1024 };
    return value->kind == VALUE_CONSTANT && !value->sparse && value->stored_size <= MOST_BYTES &&
           value->graph->model->ir_version >= 4;
}

/* An initializer never moves inwards: a runtime may reject there what it accepts from an outer graph. */
static Graph *home_of(const Value *value)
{
    Graph *home = value->graph;
    while (home->owner && home->owner->removed)
        home = graph_parent(home);
    return home;
}

static void place_initializers(Naming *naming, const Graph *graph)
{
    for (Node *node = graph->first; node; node = node->next) {
        naming->results += graph->owner ? 0 : (size_t)node->output_count;
        for (int i = 0; i < node->input_count; i++) {
            Value *value = node_input(node, i);
            /* Copies follow in the order of the outputs, so a second run finds the same order. */
            if (!is_initializer(value) || (is_sink(node) && is_copied_for_output(value)))
                continue;
            Label *label = label_of(naming, value);
            /* IR version 3 wants each listed as an input, which only the main graph can do. */
            Graph *home = label->place                    ? label->place
                          : naming->model->ir_version < 4 ? naming->model->graph
                                                          : home_of(value);
            label->place = common_ancestor(home, node->graph);
        }
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            place_initializers(naming, inner);
    }
}

static void names_finish(void *data)
{
    const Naming *naming = data;
    for (size_t i = 0; i < naming->labelled.count; i++)
        naming->labelled.at[i]->scratch = NULL;
    for (size_t i = 0; i < naming->rooms.count; i++)
        naming->rooms.at[i]->scratch = NULL;
}

Naming *names_start(Arena *arena, const Model *model)
{
    Naming *naming = NEW(arena, Naming, 1);
    *naming = (Naming){arena, model, {arena}, {arena}};
    arena_defer(arena, names_finish, naming);
    place_initializers(naming, model->graph);
    table_reserve(&naming->taken, naming->labelled.count + naming->results);
    for (size_t i = 0; i < naming->labelled.count; i++) {
        Value *value = naming->labelled.at[i];
        Layout *layout = &room_of(naming, label_of(naming, value)->place)->layout;
        VEC_PUSH(arena, &layout->initializers, value);
    }
    return naming;
}

static const char *free_name(Naming *naming, const Table *taken, const char *stem)
{
    if (!names_get(taken, stem))
        return stem;
    size_t **suffix = (size_t **)names_slot(&naming->suffixes, stem);
    *suffix = *suffix ? *suffix : NEW(naming->arena, size_t, 1);
    const char *name = stem;
    while (names_get(taken, name))
        name = arena_format(naming->arena, "%s_%zu", stem, ++**suffix);
    return name;
}

static bool take_if_free(Naming *naming, Room *room, const char *name)
{
    void **owner = names_slot(&naming->taken, name);
    if (*owner)
        return false;
    *owner = room;
    if (room->is_inner)
        VEC_PUSH(naming->arena, &room->taken, name);
    return true;
}

static const char *take_name(Naming *naming, Room *room, const char *stem)
{
    const char *name = free_name(naming, &naming->taken, stem);
    take_if_free(naming, room, name);
    return name;
}

static bool lives_in(Naming *naming, Value *value, const Graph *graph)
{
    return is_initializer(value) ? label_of(naming, value)->place == graph : value->graph == graph;
}

static void name_port(Naming *naming, Graph *graph, int index, Table *named)
{
    Room *room = graph->scratch;
    Value *value = graph_output(graph, index);
    const char *name = graph->ports.at[index].name;
    void **earlier = names_slot(named, name);
    if (!*earlier) {
        Label *label = label_of(naming, value);
        bool own = lives_in(naming, value, graph);
        if (own && label->name && strcmp(label->name, name) == 0) {
            *earlier = (void *)label->name;
        } else {
            *earlier = (void *)take_name(naming, room, name);
            if (own && !label->name && (value->kind != VALUE_OPAQUE || strcmp(value->name, name) == 0))
                label->name = *earlier;
            else
                VEC_PUSH(naming->arena, &room->layout.aliases, ((Alias){value, *earlier, index < graph->output_count}));
        }
    }
    room->layout.port_names[index] = *earlier;
}

/* Only an output that the file omitted stays so: runtimes tell by those present which mode an operator is in. */
static bool needs_name(const Value *value)
{
    return value->uses || value->name || !value->producer->record;
}

/* A value whose own name is free gets it. The others wait until all of those have. */
static void claim_own_name(Naming *naming, Room *room, Value *value, Values *waiting)
{
    Label *label = label_of(naming, value);
    if (label->name)
        return;
    if (value->name && *value->name && !value->name_is_hint && take_if_free(naming, room, value->name))
        label->name = value->name;
    else
        VEC_PUSH(naming->arena, waiting, value);
}

static void make_up_name(Naming *naming, Room *room, Value *value)
{
    const char *stem = value->name && *value->name ? value->name
                       : value->producer           ? value->producer->op_type
                                                   : "constant";
    label_of(naming, value)->name = value->producer && !needs_name(value) ? "" : take_name(naming, room, stem);
}

const Layout *names_enter(Naming *naming, Graph *graph)
{
    Room *room = room_of(naming, graph);
    for (size_t i = 0; i < graph->inputs.count; i++)
        label_of(naming, graph->inputs.at[i])->name = take_name(naming, room, graph->inputs.at[i]->name);
    Table named = {naming->arena};
    room->layout.port_names = NEW(naming->arena, const char *, graph->ports.count);
    for (int i = 0; i < graph->sink->input_count; i++)
        name_port(naming, graph, i, &named);
    Values waiting = {0};
    for (size_t i = 0; i < room->layout.initializers.count; i++)
        claim_own_name(naming, room, room->layout.initializers.at[i], &waiting);
    FOR_EACH_NODE (node, graph) {
        for (int i = 0; i < node->output_count; i++)
            claim_own_name(naming, room, node->outputs[i], &waiting);
        void **bearer = node->record && node->name ? names_slot(&room->node_names, node->name) : NULL;
        if (bearer && !*bearer)
            *bearer = node;
    }
    for (size_t i = 0; i < waiting.count; i++)
        make_up_name(naming, room, waiting.at[i]);
    return &room->layout;
}

void names_leave(Naming *naming, Graph *graph)
{
    const Room *room = graph->scratch;
    for (size_t i = 0; i < room->taken.count; i++)
        *names_slot(&naming->taken, room->taken.at[i]) = NULL;
}

static void list_identities(Naming *naming, Graph *graph, Names *names)
{
    const Layout *layout = names_enter(naming, graph);
    for (size_t i = 0; i < layout->aliases.count; i++)
        if (!is_copied_for_output(layout->aliases.at[i].value))
            VEC_PUSH(naming->arena, names, layout->aliases.at[i].name);
    FOR_EACH_NODE (node, graph) {
        Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            list_identities(naming, inner, names);
    }
    names_leave(naming, graph);
}

Names names_needing_identity(Arena *arena, const Model *model)
{
    Naming *naming = names_start(arena, model);
    Names names = {0};
    list_identities(naming, model->graph, &names);
    names_finish(naming);
    return names;
}

const char *written_name(const Value *value)
{
    return value ? ((const Label *)value->scratch)->name : "";
}

const char *unique_node_name(Naming *naming, const Node *node)
{
    Table *names = &((Room *)node->graph->scratch)->node_names;
    if (!node->name || !*node->name || names_get(names, node->name) == node)
        return node->name;
    const char *name = free_name(naming, names, node->name);
    *names_slot(names, name) = (void *)node;
    return name;
}
