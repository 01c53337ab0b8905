/* The nodes that stayed: explains those that were asked about, and fails for those that were forbidden. */
#include "src/report/report.h"

#include "src/job/given.h"
#include "src/report/explain.h"

#include <inttypes.h>
#include <string.h>

/* What a name may stand for. */
typedef enum Subject { SUBJECT_OPERATOR, SUBJECT_ANY } Subject;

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

static int64_t count_answering(const Job *job, const char *name, Subject subject)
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
    return names;
}

/* Such a name is taken on trust: a build forbids the operator in the hope that no model has it. */
static bool has_foreign_domain(Arena *arena, const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && domain_named(arena_text(arena, name, (size_t)(dot - name))) != DOMAIN_ONNX;
}

static Names resolve_subjects(const Job *job, Names items, Subject subject)
{
    Names known = items.count ? names_to_ask_about(job, subject) : items;
    Names subjects = {0};
    for (size_t i = 0; i < items.count; i++) {
        Names parts = split_list(job->arena, items.at[i], names_contain(known, items.at[i]));
        for (size_t j = 0; j < parts.count; j++) {
            const char *name = parts.at[j];
            bool trusted = subject == SUBJECT_OPERATOR && has_foreign_domain(job->arena, name);
            if (!trusted && !names_contain(known, name) && !count_answering(job, name, subject))
                job_refuse(job, "there is no %s \"%s\"%s",
                           subject == SUBJECT_OPERATOR ? "operator" : "operator, node or value", name,
                           suggest_names(job->arena, name, known));
            if (!names_contain(subjects, name))
                VEC_PUSH(job->arena, &subjects, name);
        }
    }
    return subjects;
}

void write_explanation(Text *text, const Job *job)
{
    if (!job->history->optimized)
        job_refuse(job, "there is nothing to explain before onnxfold_optimize");
    Names subjects = resolve_subjects(job, job->settings->explained, SUBJECT_ANY);
    for (size_t i = 0; i < subjects.count; i++)
        if (!count_answering(job, subjects.at[i], SUBJECT_ANY))
            text_line(text, "No %s is left.", subjects.at[i]);
    explain_nodes(text, job->model, job->options, subjects);
}

void enforce_requirements(const Job *job)
{
    Names forbidden = resolve_subjects(job, job->settings->forbidden_ops, SUBJECT_OPERATOR);
    Names present = {0}, counts = {0};
    for (size_t i = 0; i < forbidden.count; i++) {
        int64_t count = count_answering(job, forbidden.at[i], SUBJECT_OPERATOR);
        if (count) {
            VEC_PUSH(job->arena, &present, forbidden.at[i]);
            VEC_PUSH(job->arena, &counts, arena_format(job->arena, "%" PRId64 " %s", count, forbidden.at[i]));
        }
    }
    Text trace = {job->arena};
    int64_t open = job->settings->require_static ? explain_open_shapes(&trace, job->model, job->options) : 0;
    if (present.count)
        explain_nodes(&trace, job->model, job->options, present);
    log_text(job, ONNXFOLD_LOG_ERROR, &trace);
    if (open)
        env_fail(job->model->env, STATUS_CHECK_FAILED, "--require-static failed: %s of open shape",
                 counted(job->arena, open, "value"));
    if (present.count)
        env_fail(job->model->env, STATUS_CHECK_FAILED, "--forbid-op failed: %s stayed",
                 join_names(job->arena, counts, MOST_NAMES_LISTED));
}
