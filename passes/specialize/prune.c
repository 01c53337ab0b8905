#include "passes/specialize/prune.h"

#include "src/ir/edit.h"

typedef VEC(Value *) Released;

static void add_names(Table *table, Names names)
{
    for (size_t i = 0; i < names.count; i++)
        *names_slot(table, names.at[i]) = table;
}

static void release(Arena *arena, Graph *graph, const Table *names, Released *released)
{
    int count = graph->sink->input_count - graph->output_count;
    bool *doomed = NEW(arena, bool, count);
    for (int i = 0; i < count; i++) {
        doomed[i] = names_get(names, graph->ports.at[graph->output_count + i].name) != NULL;
        if (doomed[i])
            VEC_PUSH(arena, released, node_input(graph->sink, graph->output_count + i));
    }
    graph_remove_pins(graph, doomed);
}

/* Unpins the values of these names, and pins again those that something else still needs. Returns the others' names. */
static Table remove_unneeded(const Job *job, const Table *names)
{
    Graph *graph = job->model->graph;
    Released released = {0};
    release(job->arena, graph, names, &released);
    remove_dead_nodes(graph);
    Table gone = {job->arena}, listed = {job->arena};
    for (size_t i = 0; i < job->listed_inputs; i++)
        *names_slot(&listed, graph->inputs.at[i]->name) = &listed;
    for (size_t i = 0; i < released.count; i++) {
        Value *value = released.at[i];
        if (value->producer ? !value->producer->removed : value->uses || names_get(&listed, value->name))
            value_pin(value);
        else
            *names_slot(&gone, value->name) = value;
    }
    return gone;
}

void prune(const Job *job, const Table *kept)
{
    Graph *graph = job->model->graph;
    Annotations annotations = job->model->has_training ? (Annotations){0} : graph_annotations(job->arena, graph);
    Table values = {job->arena}, parameters = {job->arena}, spare = {job->arena};
    for (size_t i = 0; i < annotations.count; i++)
        add_names(&parameters, annotations.at[i].parameters);
    for (size_t i = 0; i < annotations.count; i++)
        if (!names_get(&parameters, annotations.at[i].value) && !names_get(kept, annotations.at[i].value))
            *names_slot(&values, annotations.at[i].value) = &values;
    Table gone = remove_unneeded(job, &values);
    if (!gone.count)
        return;
    drop_annotations(graph, &gone);

    /* A scale goes with the last annotation that names it. */
    Table cited = {job->arena};
    Annotations left = graph_annotations(job->arena, graph);
    for (size_t i = 0; i < left.count; i++) {
        add_names(&cited, left.at[i].parameters);
        *names_slot(&cited, left.at[i].value) = &cited;
    }
    for (size_t i = 0; i < annotations.count; i++)
        for (size_t j = 0; j < annotations.at[i].parameters.count; j++)
            if (!names_get(&cited, annotations.at[i].parameters.at[j]) &&
                !names_get(kept, annotations.at[i].parameters.at[j]))
                *names_slot(&spare, annotations.at[i].parameters.at[j]) = &spare;
    remove_unneeded(job, &spare);
}
