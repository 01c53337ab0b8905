/* Pins dimensions, shapes and inputs, before the optimizer sees the model. */
#include "passes/specialize/specialize.h"

#include "passes/functions.h"
#include "passes/specialize/cut.h"
#include "passes/specialize/prune.h"
#include "src/ir/edit.h"
#include "src/job/given.h"

#include <inttypes.h>
#include <string.h>

static void redeclare(const Job *job, Value *input, const Fact *fact)
{
    value_declare(job->arena, input, fact);
    input->info = redeclared_info(job->model, input->info, &input->fact);
}

static void declare_shape(Job *job, Assignment shape)
{
    Value *input = require_input(job, shape.name);
    if (input->has_default)
        job_refuse(job, "the input %s has an initializer, which fixes its shape", input->name);
    Fact fact = parse_shape(job, input, shape.text);
    if (dim_is(fact_count(&fact), 0))
        log_line(job, ONNXFOLD_LOG_NOTICE, "the input %s is now empty: 0 is a size, and -1 leaves one open",
                 input->name);
    Dim first = fact_dim(&fact, 0);
    if (dim_is_constant(fact_dim(&input->fact, 0)) && !dim_same(first, fact_dim(&input->fact, 0)))
        job->declared_batch = dim_is_unknown(first) ? "N" : dim_text(job->arena, first);
    redeclare(job, input, &fact);
    job->model->shapes_changed = true;
}

typedef struct DimensionNames {
    Names list;
    Table seen;
} DimensionNames;

/* Adds the names of the inputs' dimensions, and the words of those that are expressions. */
static void list_dimension_names(const Job *job, DimensionNames *names)
{
    const Graph *graph = job->model->graph;
    for (size_t i = 0; job->settings->dims.count && i < graph->inputs.count; i++) {
        const Fact *fact = &graph->inputs.at[i]->fact;
        for (int axis = 0; axis < fact->rank; axis++) {
            const char *name = dim_name(job->arena, fact->dims[axis]);
            Names words = split_text(job->arena, name ? name : "", "+-* ");
            if (name)
                VEC_PUSH(job->arena, &words, name);
            for (size_t j = 0; j < words.count; j++) {
                int64_t number;
                if (!names_get(&names->seen, words.at[j]) && !parse_count(words.at[j], &number))
                    VEC_PUSH(job->arena, &names->list, *names_slot(&names->seen, words.at[j]) = (void *)words.at[j]);
            }
        }
    }
}

static Table read_sizes(const Job *job, const DimensionNames *names)
{
    Names known = names->list;
    Table sizes = {job->arena};
    Assignments pins = split_assignments(job->arena, job->settings->dims, known);
    for (size_t i = 0; i < pins.count; i++) {
        Assignment pin = pins.at[i];
        int64_t *size = NEW(job->arena, int64_t, 1);
        if (!pin.name || !parse_count(pin.text, size))
            job_refuse(job, "--dim takes NAME=N with a whole number, not \"%s%s%s\"", pin.name ? pin.name : "",
                       pin.name ? "=" : "", pin.text);
        if (!known.count)
            job_refuse(job, "the model's inputs have no named dimension such as \"%s\"; use --input-shape", pin.name);
        if (!names_get(&names->seen, pin.name))
            job_refuse_name(job, "dimension", pin.name, known);
        const int64_t *earlier = names_get(&sizes, pin.name);
        if (earlier && *earlier != *size)
            job_refuse(job, "--dim gives %s both %" PRId64 " and %" PRId64, pin.name, *earlier, *size);
        *names_slot(&sizes, pin.name) = size;
    }
    return sizes;
}

static void pin_dims(const Job *job, const Table *sizes)
{
    const Graph *graph = job->model->graph;
    for (size_t i = 0; sizes->count && i < graph->inputs.count; i++) {
        Value *input = graph->inputs.at[i];
        Fact fact = fact_copy(job->arena, &input->fact);
        for (int axis = 0; !input->has_default && axis < fact.rank; axis++) {
            const char *name = dim_name(job->arena, fact.dims[axis]);
            int64_t size;
            if (name && size_of_name(job->arena, sizes, name, &size))
                fact.dims[axis] = dim_of(size);
        }
        if (!facts_identical(&fact, &input->fact))
            redeclare(job, input, &fact);
        job->model->shapes_narrowed = true;
    }
}

/* The text of "NAME=TEXT" for a string input is taken as it is, unless it goes on to set another input. */
static bool set_string_input(const Job *job, const char *item)
{
    const char *equals = strchr(item, '=');
    Value *input = equals ? input_named(job, arena_text(job->arena, item, (size_t)(equals - item))) : NULL;
    if (!input || input->fact.type != TYPE_STRING)
        return false;
    Assignments parts = split_assignments(job->arena, (Names){&item, 1, 1}, input_names(job));
    for (size_t i = 1; i < parts.count; i++)
        if (input_named(job, parts.at[i].name))
            return false;
    input_make_constant(input, parse_tensor(job, input, equals + 1));
    return true;
}

static void set_inputs(const Job *job)
{
    Names items = job->settings->set_inputs, others = {0};
    job->model->shapes_narrowed |= items.count > 0;
    for (size_t i = 0; i < items.count; i++)
        if (!set_string_input(job, items.at[i]))
            VEC_PUSH(job->arena, &others, items.at[i]);
    Assignments values = split_input_assignments(job, "--set-input", "NAME=VALUE", others);
    for (size_t i = 0; i < values.count; i++) {
        if (!values.at[i].name)
            job_refuse(job, "--set-input takes NAME=VALUE, not \"%s\"", values.at[i].text);
        Value *input = require_input(job, values.at[i].name);
        input_make_constant(input, parse_tensor(job, input, values.at[i].text));
    }
}

static bool drops_inputs(const Settings *settings)
{
    return settings->drop_unused_inputs || settings->inputs.count || settings->outputs.count ||
           settings->set_inputs.count;
}

/* Those that --inputs named stay, read or not. */
static void drop_unread_inputs(const Job *job)
{
    Graph *graph = job->model->graph;
    size_t kept = job->listed_inputs;
    for (size_t i = kept; i < graph->inputs.count; i++)
        if (graph->inputs.at[i]->uses)
            graph->inputs.at[kept++] = graph->inputs.at[i];
    graph->inputs.count = kept;
}

/* A shape may be for an input of the file, from which a cut's shapes follow, or for one that the cut makes. */
void specialize(Job *job)
{
    const Settings *settings = job->settings;
    DimensionNames dims = {.seen = {job->arena}};
    list_dimension_names(job, &dims);
    Assignments shapes = split_input_assignments(job, "--input-shape", "NAME:SHAPE",
                                                 settings->dynamic_input_shape ? (Names){0} : settings->input_shapes);
    Assignments later = {0};
    for (size_t i = 0; i < shapes.count; i++) {
        if (settings->inputs.count && !input_named(job, shapes.at[i].name))
            VEC_PUSH(job->arena, &later, shapes.at[i]);
        else
            declare_shape(job, shapes.at[i]);
    }
    list_dimension_names(job, &dims);
    Table sizes = read_sizes(job, &dims);
    pin_dims(job, &sizes);
    set_inputs(job);

    bool cuts = settings->inputs.count || settings->outputs.count || settings->unused_outputs.count;
    if (cuts || settings->kept.count)
        inline_all_functions(job->model, job->options, job->log ? &job->history->report : NULL);
    cut_inputs(job);
    for (size_t i = 0; i < later.count; i++)
        declare_shape(job, later.at[i]);
    pin_dims(job, &sizes);
    cut_outputs(job);
    Table kept = keep_values(job);
    if (cuts)
        prune(job, &kept);
    if (drops_inputs(settings))
        drop_unread_inputs(job);
}

void settle_inputs(const Job *job)
{
    const Graph *graph = job->model->graph;
    if (drops_inputs(job->settings))
        drop_unread_inputs(job);
    Names missing = {0};
    for (size_t i = job->listed_inputs; job->listed_inputs && i < graph->inputs.count; i++)
        if (!graph->inputs.at[i]->has_default)
            VEC_PUSH(job->arena, &missing, graph->inputs.at[i]->name);
    if (missing.count)
        job_refuse(job, "the outputs also need %s, which --inputs leaves out",
                   join_names(job->arena, missing, MOST_NAMES_LISTED));
    warn_of_unknown_ranks(job);
}
