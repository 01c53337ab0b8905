/* What onnxfold_optimize does, in order, and the texts that need its parts. */
#include "src/api/job.h"

#include "passes/explain.h"

#include <inttypes.h>
#include <string.h>

static Job job_on(const onnxfold_model *model, const Options *options, Arena *arena)
{
    return (Job){(onnxfold_model *)model, model->model, &model->context->settings, options, arena};
}

static void log_rewrite(void *model, const Rule *rule, const char *node)
{
    log_line(model, ONNXFOLD_LOG_REWRITE, "%s: %s", rule->name, node);
}

static void refuse_other_opset(const Job *job)
{
    int64_t wanted = job->settings->target_opset, present = opset_version(&job->model->opsets, "");
    if (wanted && wanted != present)
        job_refuse(job,
                   "the model has opset %" PRId64 ", and converting it to --target-opset %" PRId64 " is not offered",
                   present, wanted);
}

/* Small constants do not count: Resize takes its scales as float whatever the model's precision. */
static void refuse_other_precision(Node *node, void *data)
{
    enum { MOST_ARGUMENT_ELEMENTS = 16 };
    const Job *job = data;
    for (int i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        if (!value || !is_real(value->fact.type) || value->fact.type == job->settings->dtype ||
            (value->fact.constant && value->fact.constant->count <= MOST_ARGUMENT_ELEMENTS && !is_sink(node)))
            continue;
        job_refuse(job, "the value %s is %s, and converting the model to --dtype %s is not offered",
                   value->name ? value->name : node_label(node), element_name(value->fact.type),
                   job->settings->dtype == TYPE_FLOAT ? "fp32" : "fp16");
    }
}

/* Inside a branch, a node that cannot run may never be reached. */
static void refuse_invalid_nodes(const Job *job)
{
    FOR_EACH_NODE (node, job->model->graph) {
        Names operands = {0};
        for (int i = 0; node->state == NODE_INVALID && i < node->input_count; i++)
            if (node_input(node, i))
                VEC_PUSH(job->arena, &operands, shape_text(job->arena, &node_input(node, i)->fact));
        if (node->state == NODE_INVALID)
            job_refuse(job, "the graph cannot take these inputs: the %s node %s gets %s: %s", node->op_type,
                       node_label(node), join_names(job->arena, operands, 4), node->reason);
    }
}

typedef struct Search {
    const char *name;
    bool operators_only;
    int64_t found;
} Search;

static void search_node(Node *node, void *data)
{
    Search *search = data;
    const char *dot = strrchr(search->name, '.');
    search->found +=
        node_answers_to(node, search->name) && (!search->operators_only || strcmp(node->op_type, search->name) == 0 ||
                                                (dot && strcmp(node->op_type, dot + 1) == 0));
}

static int64_t count_answering(const Model *model, const char *name, bool operators_only)
{
    Search search = {name, operators_only};
    for_all_nodes(model->graph, search_node, &search);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.at[i]->dropped)
            for_all_nodes(model->functions.at[i]->body, search_node, &search);
    return search.found;
}

/* Every standard operator, and what the model held as it was loaded. */
static Names names_to_ask_about(const Job *job, bool operators_only)
{
    Names names = {0};
    for (int kind = 1; kind < OP_COUNT; kind++) {
        VEC_PUSH(job->arena, &names, op_name(kind));
        if (op_infos[kind].domain != DOMAIN_ONNX)
            VEC_PUSH(job->arena, &names,
                     arena_format(job->arena, "%s.%s", domain_infos[op_infos[kind].domain].name, op_name(kind)));
    }
    for (size_t i = 0; i < job->handle->loaded_nodes.count; i++) {
        const LoadedNode *loaded = &job->handle->loaded_nodes.at[i];
        if (!loaded->node->signature) {
            VEC_PUSH(job->arena, &names, loaded->node->op_type);
            VEC_PUSH(job->arena, &names, operator_label(job->arena, loaded->node));
        }
        for (int j = -1; !operators_only && j < loaded->output_count; j++)
            if (j < 0 || loaded->output_names[j])
                VEC_PUSH(job->arena, &names, j < 0 ? loaded->label : loaded->output_names[j]);
    }
    return names;
}

/* An operator with a domain is taken on trust: a build forbids it in the hope that no model has it. */
static Names resolve_subjects(const Job *job, Names items, bool operators_only)
{
    Names known = items.count ? names_to_ask_about(job, operators_only) : items;
    Names subjects = {0};
    for (size_t i = 0; i < items.count; i++) {
        Names parts = split_text(job->arena, items.at[i], names_contain(known, items.at[i]) ? "" : ", ");
        for (size_t j = 0; j < parts.count; j++) {
            const char *name = parts.at[j];
            if (!names_contain(known, name) && !count_answering(job->model, name, operators_only) &&
                !(operators_only && strchr(name, '.')))
                job_refuse(job, "there is no %s \"%s\"%s", operators_only ? "operator" : "operator, node or value",
                           name, suggest_names(job->arena, name, known));
            VEC_PUSH(job->arena, &subjects, name);
        }
    }
    return subjects;
}

void write_explanation(Text *text, const onnxfold_model *model)
{
    Job job = job_on(model, &model->context->settings.options, text->arena);
    if (!model->optimized)
        job_refuse(&job, "there is nothing to explain before onnxfold_optimize");
    Names subjects = resolve_subjects(&job, job.settings->explained, false);
    for (size_t i = 0; i < subjects.count; i++)
        if (!count_answering(job.model, subjects.at[i], false))
            text_line(text, "No %s is left.", subjects.at[i]);
    explain_nodes(text, job.model, job.options, subjects);
}

void write_values(Text *text, const onnxfold_model *model)
{
    Job job = job_on(model, &model->context->settings.options, text->arena);
    Table survey = survey_values(&job);
    FOR_EACH_NODE (node, job.model->graph) {
        for (int i = 0; node->kind != OP_CONSTANT && i < node->output_count; i++) {
            const char *name = node->outputs[i]->name;
            if (name && node->outputs[i]->uses)
                text_line(text, "  %-20s %s  %s", node->op_type, name, shape_text(job.arena, names_get(&survey, name)));
        }
    }
}

static void enforce_requirements(const Job *job)
{
    Names forbidden = resolve_subjects(job, job->settings->forbidden_ops, true);
    Names present = {0}, counts = {0};
    for (size_t i = 0; i < forbidden.count; i++) {
        int64_t count = count_answering(job->model, forbidden.at[i], true);
        if (count && !names_contain(present, forbidden.at[i])) {
            VEC_PUSH(job->arena, &present, forbidden.at[i]);
            VEC_PUSH(job->arena, &counts, arena_format(job->arena, "%" PRId64 " %s", count, forbidden.at[i]));
        }
    }
    Text trace = {job->arena};
    int64_t open = job->settings->require_static ? explain_open_shapes(&trace, job->model, job->options) : 0;
    if (present.count)
        explain_nodes(&trace, job->model, job->options, present);
    log_text(job->handle->context, ONNXFOLD_LOG_ERROR, &trace);
    if (open)
        env_fail(job->model->env, STATUS_CHECK_FAILED, "--require-static failed: %s of open shape",
                 counted(job->arena, open, "value"));
    if (present.count)
        env_fail(job->model->env, STATUS_CHECK_FAILED, "--forbid-op failed: %s stayed",
                 join_names(job->arena, counts, 8));
}

static void log_report(const Job *job, void (*write)(Text *, const onnxfold_model *))
{
    Text text = {job->arena};
    write(&text, job->handle);
    log_text(job->handle->context, ONNXFOLD_LOG_REPORT, &text);
}

void run_job(onnxfold_model *model, Arena *scratch, void *unused)
{
    (void)unused;
    const Settings *settings = &model->context->settings;
    Options options = settings->options;
    options.on_rewrite = settings->verbose ? log_rewrite : NULL;
    options.data = model;
    Job job = job_on(model, &options, scratch);
    model->optimized = true;
    model->saved_identities = 0;

    refuse_other_opset(&job);
    bool pinned = specialize(&job);
    optimize(model->model, &options, &model->report);
    if (pinned)
        refuse_invalid_nodes(&job);
    settle_inputs(&job);
    if (settings->dtype) {
        for_all_nodes(job.model->graph, refuse_other_precision, &job);
        refuse_other_precision(job.model->graph->sink, &job);
    }

    if (model->report.initializers_unlisted)
        log_line(model, ONNXFOLD_LOG_NOTICE, "%s with a default became constant; --mutable-initializer prevents that",
                 counted(scratch, model->report.initializers_unlisted, "input"));
    if (settings->graph_diff)
        log_report(&job, write_graph_diff);
    if (settings->explain)
        log_report(&job, write_explanation);
    enforce_requirements(&job);
    model->activity = "checking";
    if (settings->check_runs)
        check_model(&job);
    else if (settings->check_inputs.count)
        log_line(model, ONNXFOLD_LOG_NOTICE, "inputs for the check were given, but no --check");
}
