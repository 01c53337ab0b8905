#include "passes/specialize/cut.h"

#include "passes/analysis/survey.h"
#include "src/ir/edit.h"
#include "src/job/given.h"

#include <string.h>

/* The values by name, those of the main graph before any other of the same name. */
typedef struct Index {
    Table values;
    Names names;
} Index;

static void index_value(Index *index, Value *value)
{
    if (!value || !value->name || !*value->name)
        return;
    Value **slot = (Value **)names_slot(&index->values, value->name);
    if (!*slot)
        VEC_PUSH(index->values.arena, &index->names, value->name);
    if (!*slot || ((*slot)->name_is_hint && !value->name_is_hint) || ((*slot)->graph->owner && !value->graph->owner))
        *slot = value;
}

static void index_node(Node *node, void *index)
{
    for (int i = 0; i < node->input_count; i++)
        index_value(index, node_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        index_value(index, node->outputs[i]);
}

static Index index_values(const Job *job)
{
    const Graph *graph = job->model->graph;
    Index index = {{job->arena}};
    for (size_t i = 0; i < graph->inputs.count; i++)
        index_value(&index, graph->inputs.at[i]);
    for_all_nodes(graph, index_node, &index);
    index_node(graph->sink, &index);
    return index;
}

typedef struct Pick {
    const char *name;
    Value *value;
    ElementType type; /* from the suffix */
} Pick;
typedef VEC(Pick) Picks;

/* Its value is NULL if there is none of that name. */
static Pick look_up(Arena *arena, const Index *index, const char *item)
{
    const char *colon = strrchr(item, ':');
    ElementType type = colon && !names_get(&index->values, item) ? element_type_named(colon + 1) : TYPE_UNKNOWN;
    const char *name = type ? arena_text(arena, item, (size_t)(colon - item)) : item;
    Value *value = names_get(&index->values, name);
    return (Pick){value ? value->name : name, value, type};
}

/* Viewers show a node's name first, so that is what people copy. */
static _Noreturn void refuse_value(const Job *job, const Index *index, const char *name)
{
    FOR_EACH_NODE (node, job->model->graph)
        if (node->name && strcmp(node->name, name) == 0 && node->output_count && node->outputs[0]->name)
            job_refuse(job, "\"%s\" is a node, not a value; did you mean its output %s?", name, node->outputs[0]->name);
    const char *hint = suggest_names(job->arena, name, index->names);
    job_refuse(job, "the model has no value \"%s\"%s", name, *hint ? hint : "; --list-values shows them");
}

/* The value of that name; or else, in the graph's order, the main graph's values that it matches as a pattern. */
static Picks look_up_all(const Job *job, const Index *index, const char *item)
{
    Pick asked = look_up(job->arena, index, item);
    Picks picks = {0};
    if (asked.value)
        VEC_PUSH(job->arena, &picks, asked);
    for (size_t i = 0; !asked.value && strchr(asked.name, '*') && i < index->names.count; i++) {
        Value *value = names_get(&index->values, index->names.at[i]);
        if (!value->graph->owner && !value->name_is_hint && name_matches(asked.name, value->name))
            VEC_PUSH(job->arena, &picks, ((Pick){value->name, value, asked.type}));
    }
    if (!picks.count)
        refuse_value(job, index, asked.name);
    return picks;
}

static Picks pick_values(const Job *job, Names items)
{
    Index index = items.count ? index_values(job) : (Index){0};
    Picks picks = {0};
    Table picked = {job->arena};
    for (size_t i = 0; i < items.count; i++) {
        bool whole = look_up(job->arena, &index, items.at[i]).value != NULL;
        Names parts = split_list(job->arena, items.at[i], whole);
        for (size_t j = 0; j < parts.count; j++) {
            Picks found = look_up_all(job, &index, parts.at[j]);
            for (const Pick *pick = found.at; pick < found.at + found.count; pick++) {
                if (!names_get(&picked, pick->name))
                    VEC_PUSH(job->arena, &picks, *pick);
                *names_slot(&picked, pick->name) = pick->value;
            }
        }
    }
    return picks;
}

/* What is inferred; where that falls short, what the file records; and failing that, the suffix. */
static Fact fact_at_cut(const Job *job, const Table *survey, Pick pick)
{
    if (pick.value->graph->owner)
        job_refuse(job, "%s lies inside the node %s, where the graph cannot be cut", pick.name,
                   node_label(pick.value->graph->owner));
    const Fact *surveyed = pick.value->producer ? names_get(survey, pick.name) : &pick.value->fact;
    Fact fact = fact_without_values(job->arena, surveyed);
    Fact recorded = recorded_fact(job->model, pick.value->info);
    for (int axis = 0; job->model->shapes_changed && axis < recorded.rank; axis++)
        recorded.dims[axis] = dim_unknown();
    if (!fact_has_rank(&fact))
        fact = fact_meet(job->arena, &fact, &recorded);
    if (!fact.type && !fact.element && !pick.type)
        job_refuse(job, "the type of %s cannot be inferred; give it, as in %s:fp32", pick.name, pick.name);
    if (!fact.type && !fact.element) {
        fact.kind = FACT_TENSOR;
        fact.type = pick.type;
    }
    if (pick.type && pick.type != fact.type)
        log_line(job, ONNXFOLD_LOG_NOTICE, "%s stays %s: a suffix only supplies a type that is missing", pick.name,
                 shape_text(job->arena, &fact));
    return fact;
}

static Value *input_in_place_of(const Job *job, const Table *survey, Pick pick)
{
    Fact fact = fact_at_cut(job, survey, pick);
    if (pick.value->kind == VALUE_INPUT) {
        pick.value->initializer = NULL; /* so that it stays an input, with its default */
        return pick.value;
    }
    /* What a dimension was computed from is gone, so its formula is now only its name. */
    for (int axis = 0; axis < fact.rank; axis++) {
        const char *name = dim_name(job->model->arena, fact.dims[axis]);
        if (!dim_is_constant(fact.dims[axis]))
            fact.dims[axis] = name ? dim_named(job->model->dims, name) : dim_unknown();
    }
    Value *input = value_new(job->model->graph, VALUE_INPUT, pick.name);
    value_declare(job->arena, input, &fact);
    input->info = redeclared_info(job->model, pick.value->info, &input->fact);
    input->pinned = pick.value->pinned;
    value_replace(pick.value, input);
    pick.value->name_is_hint = true;
    return input;
}

void cut_inputs(Job *job)
{
    Graph *graph = job->model->graph;
    Picks picks = pick_values(job, job->settings->inputs);
    if (!picks.count)
        return;
    Table survey = survey_values(job);
    Value **old = graph->inputs.at;
    size_t old_count = graph->inputs.count;
    graph->inputs.at = NULL;
    graph->inputs.count = graph->inputs.capacity = 0;
    Table listed = {job->arena};
    for (size_t i = 0; i < picks.count; i++) {
        Value *input = *names_slot(&listed, picks.at[i].name) = input_in_place_of(job, &survey, picks.at[i]);
        VEC_PUSH(job->model->arena, &graph->inputs, input);
    }
    job->listed_inputs = picks.count;
    for (size_t i = 0; i < old_count; i++)
        if (!names_get(&listed, old[i]->name))
            VEC_PUSH(job->model->arena, &graph->inputs, old[i]);
}

static int output_number(const Graph *graph, const char *name)
{
    for (int i = 0; i < graph->output_count; i++)
        if (strcmp(graph->ports.at[i].name, name) == 0)
            return i;
    return -1;
}

static void replace_outputs(const Job *job, Picks picks)
{
    Graph *graph = job->model->graph;
    Table survey = survey_values(job);
    int old_count = graph->output_count;
    for (size_t i = 0; i < picks.count; i++) {
        Pick pick = picks.at[i];
        int old = output_number(graph, pick.name);
        const void *info = old >= 0 ? graph->ports.at[old].info : NULL;
        if (!info || pick.type)
            info =
                redeclared_info(job->model, info ? info : pick.value->info, (Fact[]){fact_at_cut(job, &survey, pick)});
        graph_add_output(graph, pick.value, (Port){pick.name, info});
    }
    bool *doomed = NEW(job->arena, bool, graph->output_count);
    while (old_count--)
        doomed[old_count] = true;
    graph_remove_outputs(graph, doomed);
}

static void drop_output(const Job *job, const char *name)
{
    Graph *graph = job->model->graph;
    Names names = {0};
    for (int i = 0; i < graph->output_count; i++)
        VEC_PUSH(job->arena, &names, graph->ports.at[i].name);
    if (output_number(graph, name) < 0)
        job_refuse_name(job, "output", name, names);
    if (graph->output_count == 1)
        job_refuse(job, "without %s the model would have no output", name);
    bool *doomed = NEW(job->arena, bool, graph->output_count);
    doomed[output_number(graph, name)] = true;
    graph_remove_outputs(graph, doomed);
}

void cut_outputs(const Job *job)
{
    Picks picks = pick_values(job, job->settings->outputs);
    if (picks.count)
        replace_outputs(job, picks);
    Names unused = job->settings->unused_outputs;
    for (size_t i = 0; i < unused.count; i++) {
        bool whole = output_number(job->model->graph, unused.at[i]) >= 0;
        Names parts = split_list(job->arena, unused.at[i], whole);
        for (size_t j = 0; j < parts.count; j++)
            drop_output(job, parts.at[j]);
    }
}

Table keep_values(const Job *job)
{
    Picks picks = pick_values(job, job->settings->kept);
    Table kept = {job->arena};
    for (size_t i = 0; i < picks.count; i++)
        value_pin(*names_slot(&kept, picks.at[i].name) = picks.at[i].value);
    return kept;
}

static bool lacks_rank(const Job *job, const Value *value, const void *info)
{
    Fact recorded = recorded_fact(job->model, info);
    return !value->fact.element && !recorded.element && !fact_has_rank(&value->fact) && !fact_has_rank(&recorded);
}

void warn_of_unknown_ranks(const Job *job)
{
    const Graph *graph = job->model->graph;
    for (size_t i = 0; i < job->listed_inputs; i++)
        if (lacks_rank(job, graph->inputs.at[i], graph->inputs.at[i]->info))
            log_line(job, ONNXFOLD_LOG_NOTICE,
                     "the input %s has no known rank, which ONNX's checker requires; give it with --input-shape",
                     graph->inputs.at[i]->name);
    for (int i = 0; job->settings->outputs.count && i < graph->output_count; i++)
        if (lacks_rank(job, graph_output(graph, i), graph->ports.at[i].info))
            log_line(
                job, ONNXFOLD_LOG_NOTICE,
                "the output %s has no known rank, which ONNX's checker requires; --list-values shows where else to cut",
                graph->ports.at[i].name);
}
