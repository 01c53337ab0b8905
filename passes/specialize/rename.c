#include "passes/specialize/rename.h"

#include "src/ir/names.h"

#include <string.h>

static Names port_names(const Job *job)
{
    const Graph *graph = job->model->graph;
    Names names = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        VEC_PUSH(job->arena, &names, graph->inputs.at[i]->name);
    for (int i = 0; i < graph->output_count; i++)
        VEC_PUSH(job->arena, &names, graph->ports.at[i].name);
    return names;
}

static Table by_old_name(const Job *job, Assignments renames)
{
    Table table = {job->arena};
    for (size_t i = 0; i < renames.count; i++) {
        void **slot = names_slot(&table, renames.at[i].name);
        if (*slot && strcmp(*slot, renames.at[i].text) != 0)
            job_refuse(job, "--rename is given twice for %s", renames.at[i].name);
        *slot = (void *)arena_format(job->model->arena, "%s", renames.at[i].text);
    }
    return table;
}

static const char *renamed(const Table *table, const char *name)
{
    return names_get(table, name) ? names_get(table, name) : name;
}

/* Annotations and training graphs name values in records that pass through as they are. */
static void refuse_clashes(const Job *job, const Table *table, Names names)
{
    const Graph *graph = job->model->graph;
    for (size_t i = (size_t)graph->output_count; i < graph->ports.count; i++) {
        if (names_get(table, graph->ports.at[i].name))
            job_refuse(job, "%s must keep its name, for --keep or for a record in the file", graph->ports.at[i].name);
        VEC_PUSH(job->arena, &names, graph->ports.at[i].name);
    }
    Table bearers = {job->arena};
    for (size_t i = 0; i < names.count; i++) {
        const char *name = renamed(table, names.at[i]);
        void **bearer = names_slot(&bearers, name);
        if (*bearer && strcmp(*bearer, names.at[i]) != 0)
            job_refuse(job, "--rename would give both %s and %s the name %s", (const char *)*bearer, names.at[i], name);
        *bearer = (void *)names.at[i];
    }
}

Assignments read_renames(const Job *job)
{
    Names names = job->settings->renames.count ? port_names(job) : (Names){0};
    Assignments renames = split_assignments(job->arena, job->settings->renames, names);
    for (size_t i = 0; i < renames.count; i++) {
        Assignment one = renames.at[i];
        if (!one.name || !*one.text)
            job_refuse(job, "--rename takes OLD=NEW, not \"%s\"", one.name ? one.name : one.text);
        if (!names_contain(names, one.name))
            job_refuse_name(job, "input or output", one.name, names);
    }
    Table table = by_old_name(job, renames);
    if (renames.count)
        refuse_clashes(job, &table, names);
    return renames;
}

void rename_ports(const Job *job, Assignments renames)
{
    if (!renames.count)
        return;
    Graph *graph = job->model->graph;
    Table table = by_old_name(job, renames);
    for (size_t i = 0; i < graph->inputs.count; i++)
        graph->inputs.at[i]->name = renamed(&table, graph->inputs.at[i]->name);
    for (int i = 0; i < graph->output_count; i++)
        graph->ports.at[i].name = renamed(&table, graph->ports.at[i].name);
    job->model->names_settled = false;
    settle_names(job->model);
}
