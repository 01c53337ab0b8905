/* Names of operators, nodes and values, as flags give them. */
#include "src/job/given.h"

#include <string.h>

typedef struct Search {
    const char *name;
    Subject subject;
    int64_t found;
} Search;

static void search_node(Node *node, void *data)
{
    Search *search = data;
    search->found += (search->subject == SUBJECT_OPERATOR ? node_has_operator : node_answers_to)(node, search->name);
}

int64_t count_answering(const Job *job, const char *name, Subject subject)
{
    const Model *model = job->model;
    Search search = {name, subject};
    for_all_nodes(model->graph, search_node, &search);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.at[i]->dropped)
            for_all_nodes(model->functions.at[i]->body, search_node, &search);
    return search.found;
}

/* Every standard operator, and what the model held as it was loaded. */
static Names names_to_ask_about(const Job *job, Subject subject)
{
    Names names = {0};
    for (int kind = 1; kind < OP_COUNT; kind++) {
        const char *domain = domain_infos[op_infos[kind].domain].name;
        VEC_PUSH(job->arena, &names, op_name(kind));
        VEC_PUSH(job->arena, &names, arena_format(job->arena, "%s.%s", *domain ? domain : "ai.onnx", op_name(kind)));
    }
    for (size_t i = 0; i < job->history->loaded_nodes.count; i++) {
        const LoadedNode *loaded = &job->history->loaded_nodes.at[i];
        if (!loaded->node->signature) {
            VEC_PUSH(job->arena, &names, loaded->node->op_type);
            VEC_PUSH(job->arena, &names, operator_label(job->arena, loaded->node));
        }
        if (subject == SUBJECT_OPERATOR)
            continue;
        VEC_PUSH(job->arena, &names, loaded->label);
        for (int j = 0; j < loaded->output_count; j++)
            if (loaded->output_names[j])
                VEC_PUSH(job->arena, &names, loaded->output_names[j]);
    }
    const Graph *graph = job->model->graph;
    for (size_t i = 0; subject == SUBJECT_ANY && i < graph->inputs.count; i++)
        VEC_PUSH(job->arena, &names, graph->inputs.at[i]->name);
    return names;
}

/* Such a name is taken on trust: a build forbids the operator in the hope that no model has it. */
static bool has_foreign_domain(Arena *arena, const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && domain_named(arena_text(arena, name, (size_t)(dot - name))) != DOMAIN_ONNX;
}

static bool matches_any(const char *pattern, Names names)
{
    for (size_t i = 0; i < names.count; i++)
        if (name_matches(pattern, names.at[i]))
            return true;
    return false;
}

Names resolve_subjects(const Job *job, Names items, Subject subject)
{
    Names known = items.count ? names_to_ask_about(job, subject) : items;
    Names subjects = {0};
    for (size_t i = 0; i < items.count; i++) {
        Names parts = split_list(job->arena, items.at[i], names_contain(known, items.at[i]));
        for (size_t j = 0; j < parts.count; j++) {
            const char *name = parts.at[j];
            bool trusted = subject == SUBJECT_OPERATOR && has_foreign_domain(job->arena, name);
            if (!trusted && !(subject == SUBJECT_ANY ? matches_any(name, known) : names_contain(known, name)) &&
                !count_answering(job, name, subject))
                job_refuse(job, "there is no %s \"%s\"%s",
                           subject == SUBJECT_OPERATOR ? "operator" : "operator, node or value", name,
                           suggest_names(job->arena, name, known));
            if (!names_contain(subjects, name))
                VEC_PUSH(job->arena, &subjects, name);
        }
    }
    return subjects;
}
