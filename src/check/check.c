#include "src/check/check.h"

#include "passes/analysis/run_graph.h"
#include "passes/functions.h"
#include "passes/specialize/batch_inputs.h"
#include "passes/specialize/specialize.h"
#include "src/base/checked.h"
#include "src/check/branches.h"
#include "src/check/feed.h"
#include "src/check/items.h"
#include "src/ir/edit.h"
#include "src/job/given.h"
#include "src/tensor/compare.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* Up to this size, the result is written and read back, so that the check covers what a runtime will load. */
#define REREAD_UP_TO ((int64_t)1 << 30)

/* Of an output's largest magnitude: what the rounding of a whole network to float16 may add up to. */
#define HALF_TOLERANCE 0.02

typedef struct Check {
    const Job *job;
    Arena *arena;
    const char *sizes;      /* " with batch=2" */
    int mantissa_bits;      /* of the coarsest real type that the original computes in */
    bool converted;         /* to another precision */
    const Node *overflowed; /* the first node of the last run to do so */
    double largest_error;
    const Model *original, *result;
    Coverage coverage;      /* of the result: a branch that is gone cannot be run */
    int64_t exported_batch; /* that the original takes, after --batch; otherwise 0 */
    Names batched_inputs;
} Check;

static void note_precision(void *data, const Value *value, const Fact *fact)
{
    (void)value;
    Check *check = data;
    if (fact->type == TYPE_FLOAT16 || fact->type == TYPE_BFLOAT16)
        check->mantissa_bits = (int)min_int(check->mantissa_bits, element_info(fact->type)->mantissa_bits);
}

static bool is_finite(Arena *arena, const Fact *fact)
{
    return !fact || !fact->constant || !is_real(fact->type) ||
           isfinite(tensor_largest_magnitude(arena, fact->constant));
}

static void note_overflow(void *data, const Node *node, Call *call)
{
    Check *check = data;
    bool overflows = false;
    for (int i = 0; !check->overflowed && i < call->output_count; i++)
        overflows |= element_width(call->out[i].type) == 2 && !is_finite(call->arena, &call->out[i]);
    for (int i = 0; overflows && i < call->input_count; i++)
        overflows = is_finite(call->arena, call->in[i]);
    if (overflows)
        check->overflowed = node;
}

/* There are no facts for maps, so a classifier's final ZipMap is passed over, and its scores are compared. Returns the
 * outputs that were replaced. */
static Value **pass_over_maps(Arena *arena, const Graph *graph)
{
    Value **maps = NEW(arena, Value *, graph->output_count);
    for (int i = 0; i < graph->output_count; i++) {
        const Node *last = graph_output(graph, i)->producer;
        if (last && last->kind == OP_ML_ZIP_MAP && node_input(last, 0)) {
            maps[i] = graph_output(graph, i);
            node_set_input(graph->sink, i, node_input(last, 0));
        }
    }
    return maps;
}

/* NULL if some output is not known; `run` then says why. */
static const Fact *run_model(Check *check, const Model *model, const Table *feed, SideTable *branches_run, Run *run)
{
    const Graph *graph = model->graph;
    const Fact *inputs = fed_inputs(check->arena, graph, feed);
    *run = run_in_full(check->arena, &check->job->options->extensions);
    run->on_result = note_precision;
    run->data = check;
    check->overflowed = NULL;
    const Watcher watcher = {.after = note_overflow, .data = check};
    run->interpreter.watcher = model == check->result && check->converted ? &watcher : NULL;
    run->interpreter.branches_run = branches_run;
    Value **maps = pass_over_maps(check->arena, graph);
    const Fact *outputs = run_graph(run, check->arena, graph, inputs);
    for (int i = 0; i < graph->output_count; i++)
        if (maps[i])
            node_set_input(graph->sink, i, maps[i]);
    for (int i = 0; i < graph->output_count; i++)
        if (!fact_is_known(&outputs[i]))
            return NULL;
    return outputs;
}

static const Fact *run_original_in_parts(Check *check, const Table *feed, Run *run)
{
    Arena *arena = check->arena;
    const Graph *graph = check->original->graph;
    const Fact *first = names_get(feed, check->batched_inputs.at[0]);
    int64_t each = check->exported_batch, count = first->dims[0].offset, part_count = ceil_div(count, each);
    for (size_t i = 0; i < check->batched_inputs.count; i++)
        if (count < 1 || !dim_is(fact_dim(names_get(feed, check->batched_inputs.at[i]), 0), count))
            job_refuse(check->job, "the check needs the same number of items, at least 1, in each input");
    Fact *parts = NEW(arena, Fact, part_count * graph->output_count);
    for (int64_t part = 0; part < part_count; part++) {
        Table few = {arena};
        for (size_t i = 0; i < graph->inputs.count; i++) {
            const char *name = graph->inputs.at[i]->name;
            Fact *fed = names_get(feed, name);
            if (names_contain(check->batched_inputs, name))
                fed = COPY(arena, Fact, (Fact[]){take_items(arena, fed, part * each, each)}, 1);
            if (fed)
                *names_slot(&few, name) = fed;
        }
        const Fact *outputs = run_model(check, check->original, &few, NULL, run);
        if (!outputs)
            return NULL;
        for (int i = 0; i < graph->output_count; i++)
            parts[i * part_count + part] = outputs[i];
    }
    Fact *joined = NEW(arena, Fact, graph->output_count);
    for (int i = 0; i < graph->output_count; i++)
        joined[i] = join_items(arena, parts + i * part_count, check->job->output_items[i], each, count);
    return joined;
}

static const Fact *expected_outputs(Check *check, const Table *feed, Run *run)
{
    return check->job->output_items ? run_original_in_parts(check, feed, run)
                                    : run_model(check, check->original, feed, NULL, run);
}

static _Noreturn void differ(const Check *check, const char *output, const char *how)
{
    const Node *node = check->overflowed;
    const char *cause = "";
    if (node)
        cause =
            arena_format(check->arena, "; the first node to overflow is the %s %s", node->op_type, node_label(node));
    else if (check->converted && !check->job->settings->samples.count)
        cause = "; with --sample, what loses the most stays in float32";
    env_fail(check->arena->env, STATUS_CHECK_FAILED, "the check failed%s: the output %s %s%s", check->sizes, output,
             how, cause);
}

static int by_size(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* A small element is often the difference of large ones, and has their rounding error. The median stands for those:
 * the largest would let a mask of -3e38 excuse everything. A mask may fill most places, so each size counts once. */
static double typical_magnitude(const double *values, int64_t count)
{
    enum { SAMPLES = 1021 };
    double sample[SAMPLES];
    size_t taken = 0;
    for (int64_t i = 0; i < count; i += ceil_div(count, SAMPLES))
        if (isfinite(values[i]) && values[i] != 0)
            sample[taken++] = fabs(values[i]);
    qsort(sample, taken, sizeof *sample, by_size);
    size_t distinct = 0;
    for (size_t i = 0; i < taken; i++)
        if (!distinct || sample[i] != sample[distinct - 1])
            sample[distinct++] = sample[i];
    return distinct ? sample[(distinct - 1) / 2] : 0;
}

static void compare_numbers(Check *check, const char *output, const Tensor *expected, const Tensor *actual)
{
    const Settings *settings = check->job->settings;
    double coarseness = check->mantissa_bits <= 7 ? 400 : check->mantissa_bits <= 10 ? 100 : 1;
    bool real = is_real(expected->type);
    double rtol = !real ? 0 : settings->rtol >= 0 ? settings->rtol : 1e-4 * coarseness;
    double atol = !real ? 0 : settings->atol >= 0 ? settings->atol : 1e-5 * coarseness;
    const double *want = tensor_reals(check->arena, expected), *got = tensor_reals(check->arena, actual);
    double typical = typical_magnitude(want, expected->count), worst_error = -1;
    bool drifts = real && check->converted && coarseness > 1 && settings->rtol < 0 && settings->atol < 0;
    double drift = drifts ? HALF_TOLERANCE * coarseness / 100 : 0;
    double largest = drifts ? unmasked_magnitude(want, expected->count) : 0;
    int64_t wrong = 0, worst = 0;
    for (int64_t i = 0; i < expected->count; i++) {
        if (want[i] == got[i] || (isnan(want[i]) && isnan(got[i])))
            continue;
        double error = isfinite(want[i]) && isfinite(got[i]) ? fabs(want[i] - got[i]) : INFINITY;
        check->largest_error = fmax(check->largest_error, error);
        if (isfinite(error) &&
            error <= fmax(atol, drift * fmax(fabs(want[i]), largest)) + rtol * fmax(fabs(want[i]), typical))
            continue;
        wrong++;
        worst = error > worst_error ? i : worst;
        worst_error = fmax(error, worst_error);
    }
    if (wrong)
        differ(check, output,
               arena_format(check->arena,
                            "differs in %" PRId64 " of %s, by up to %.3g (%.9g instead of %.9g at %" PRId64 ")", wrong,
                            counted(check->arena, expected->count, "element"), worst_error, got[worst], want[worst],
                            worst));
}

static void compare(Check *check, const char *output, const Fact *expected, const Fact *actual)
{
    Arena *arena = check->arena;
    const Tensor *want = expected->constant, *got = actual->constant;
    bool may_be_retyped = check->converted && is_real(expected->type) && is_real(actual->type);
    if (expected->kind != actual->kind ||
        (want && ((want->type != got->type && !may_be_retyped) || !ints_equal(tensor_dims(want), tensor_dims(got)))))
        differ(check, output,
               arena_format(arena, "is %s instead of %s", fact_text(arena, actual), fact_text(arena, expected)));
    if (!want && expected->length != actual->length)
        differ(check, output, arena_format(arena, "has %d items instead of %d", actual->length, expected->length));
    for (int i = 0; !want && i < expected->length; i++)
        compare(check, output, &expected->items[i], &actual->items[i]);
    if (!want)
        return;
    if (is_real(want->type) || is_integer(want->type) || want->type == TYPE_BOOL)
        compare_numbers(check, output, want, got);
    if (!is_real(want->type) && !tensor_equal(tensor_load(arena, want), tensor_load(arena, got)))
        differ(check, output, "has other elements");
}

static void prepare_to_run(Model *model)
{
    inline_all_functions(model, &(Options){.level = LEVEL_DEFAULT}, NULL);
    remove_dead_nodes(model->graph);
}

static Job read_original(const Job *job)
{
    Job original = *job;
    original.log = NULL;
    original.listed_inputs = 0;
    original.model = read_model(job->model->env, job->history->source, job->history->path);
    specialize(&original);
    prepare_to_run(original.model);
    return original;
}

/* So that it is given inputs of the new size. */
static void declare_new_batch(Check *check, const Job *original)
{
    const Graph *graph = original->model->graph;
    Dim size = wanted_batch(original);
    check->exported_batch = exported_batch(original);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        if (!holds_batch(graph->inputs.at[i], dim_of(check->exported_batch)))
            continue;
        declare_batch(original, graph->inputs.at[i], size);
        VEC_PUSH(original->arena, &check->batched_inputs, graph->inputs.at[i]->name);
    }
}

static const Model *read_result(const Job *job)
{
    Env *env = job->model->env;
    if (max_int(job->model->file_size, job->model->constant_bytes) > REREAD_UP_TO)
        return job->model;
    const Bytes *bytes = model_bytes(job->arena, job->model, &(WriteOptions){.recorded_shapes_only = true});
    Model *result = read_model(env, source_of_bytes(env, "the result", bytes->at, bytes->size), NULL);
    prepare_to_run(result);
    return result;
}

/* Tries one plan for the open dimensions after another, until the original runs. */
static const Fact *run_original(Check *check, Feeder *feeder, int64_t number, Table *feed)
{
    const char *failure = NULL;
    Run run = {0};
    do {
        ArenaMark mark = arena_mark(check->arena);
        *feed = make_feed(feeder, check->arena, number);
        check->sizes = feed_sizes(feeder);
        const Fact *outputs = expected_outputs(check, feed, &run);
        if (outputs)
            return outputs;
        if (!failure || run.hopeless)
            failure = arena_format(check->job->arena, "%s: %s%s", run.hopeless ? "" : check->sizes,
                                   why_stopped(check->arena, &run),
                                   run.hopeless ? "" : "; give inputs with --test-input-shape or --input-data-path");
        arena_rewind(check->arena, mark);
    } while (!run.hopeless && next_plan(feeder));
    env_fail(check->arena->env, STATUS_CHECK_FAILED, "the check cannot run the original model%s", failure);
}

static const Fact *run_sample(Check *check, const Job *original, const char *path, Table *feed)
{
    Job reading = *original;
    reading.arena = check->arena;
    *feed = read_sample(&reading, path);
    check->sizes = arena_format(original->arena, " on %s", path);
    Run run;
    const Fact *outputs = expected_outputs(check, feed, &run);
    if (!outputs)
        env_fail(check->arena->env, STATUS_CHECK_FAILED, "the check cannot run the original model%s: %s", check->sizes,
                 why_stopped(check->arena, &run));
    return outputs;
}

static void require_same_outputs(Check *check, const Table *feed, const Fact *expected)
{
    Run run;
    const Fact *actual = run_model(check, check->result, feed, &check->coverage.run, &run);
    if (!actual)
        env_fail(check->arena->env, STATUS_CHECK_FAILED, "the check failed%s: the result stops at %s", check->sizes,
                 why_stopped(check->arena, &run));
    const Graph *graph = check->original->graph;
    for (int i = 0; i < graph->output_count; i++)
        compare(check, graph->ports.at[i].name, &expected[i], &actual[i]);
}

/* Runs again with one input changed at a time, to reach other branches. Returns the changes that the original took. */
static Names steer_into_branches(Check *check, Table *feed)
{
    const char *sizes = check->sizes;
    Names taken = {0};
    for (Steer steer; next_steer(&check->coverage, feed, &steer);) {
        Fact *fed = names_get(feed, steer.input), usual = *fed;
        ArenaMark mark = arena_mark(check->arena);
        *fed = fact_of_tensor(check->arena, steer.value);
        check->sizes = arena_format(check->arena, "%s%s%s", sizes, *sizes ? ", " : " with ", steer.text);
        Run run;
        const Fact *expected = expected_outputs(check, feed, &run);
        if (expected) {
            require_same_outputs(check, feed, expected);
            VEC_PUSH(check->job->arena, &taken, steer.text);
        }
        *fed = usual;
        arena_rewind(check->arena, mark);
    }
    check->sizes = sizes;
    return taken;
}

static void run_check(void *data)
{
    Check check = *(const Check *)data;
    const Job *job = check.job;
    Job original = read_original(job);
    if (job->output_items)
        declare_new_batch(&check, &original);
    const Names *samples = &job->settings->samples;
    Feeder *feeder = samples->count ? NULL : feeder_new(&original);
    int64_t runs = samples->count ? (int64_t)samples->count : job->settings->check_runs;
    check.original = original.model;
    check.result = read_result(job);
    check.coverage = (Coverage){job, check.result->graph, {job->arena}, {job->arena}};
    Names steers = {0};
    /* Whoever sets a tolerance may be asking for the very same bits. */
    job->model->env->quick = job->settings->rtol < 0 && job->settings->atol < 0;
    for (int64_t number = 0; number < runs; number++) {
        ArenaMark mark = arena_mark(check.arena);
        Table feed;
        const Fact *expected = feeder ? run_original(&check, feeder, number, &feed)
                                      : run_sample(&check, &original, samples->at[number], &feed);
        require_same_outputs(&check, &feed, expected);
        if (number == runs - 1)
            steers = steer_into_branches(&check, &feed);
        arena_rewind(check.arena, mark);
    }
    check.sizes = feeder ? check.sizes : "";
    log_line(job, ONNXFOLD_LOG_NOTICE, "the check passed%s: %s, %s%s%s, largest difference %.3g", check.sizes,
             counted(job->arena, original.model->graph->output_count, "output"),
             counted(job->arena, runs, feeder ? "run" : "sample"), steers.count ? " and again with " : "",
             steers.count ? join_names(job->arena, steers, steers.count) : "", check.largest_error);
    report_missed_branches(&check.coverage);
}

void check_model(const Job *job)
{
    Env *env = job->model->env;
    Check check = {job, arena_new(env), "", 23, job->model->types_changed};
    bool passed = env_try(env, run_check, &check);
    arena_free(check.arena); /* also after a failure, since it may hold a sample's file open */
    env->quick = false;
    if (!passed)
        env_fail_again(env);
}
