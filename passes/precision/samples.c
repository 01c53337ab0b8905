/* Runs the samples in float32, and again with values rounded as the plan would, to see what must stay. */
#include "passes/precision/steps.h"

#include "passes/analysis/run_graph.h"
#include "passes/precision/precision.h"
#include "src/job/given.h"
#include "src/tensor/compare.h"

#include <math.h>
#include <stdlib.h>

enum {
    HEADROOM = 4, /* other inputs will give larger values than the samples do */
    FIRST_SPANS = 8,
    MOST_TRIALS = 56, /* runs of all the samples, to find what costs the most */
};

typedef struct Sample {
    const char *path;
    Table feed;
    const Fact *expected;
} Sample;

typedef struct Lab {
    Plan *plan;
    const Job *job;
    VEC(Sample) samples;
    double *largest;        /* of each value; NULL once it is measured */
    bool *rounded;          /* for each unit, in the present trial */
    VEC(Unit *) candidates; /* the nodes that convert, in order */
    double *prices;         /* of keeping each */
} Lab;

/* Of the outputs, each against its largest magnitude. Rounding errors are independent, so their squares add up. */
typedef struct Drift {
    double worst, mean_square;
} Drift;

/* ---- One run ---- */

static bool is_rounded(const Lab *lab, const Unit *unit)
{
    return unit && lab->rounded[unit - lab->plan->units];
}

static Fact rounded_fact(const Lab *lab, Arena *arena, const Fact *fact)
{
    Fact narrow = fact_converted(arena, fact, lab->plan->to);
    return fact_converted(arena, &narrow, lab->plan->from);
}

static void before_node(void *data, Arena *arena, const Node *node, const Fact **in)
{
    const Lab *lab = data;
    for (int i = 0; i < node->input_count; i++) {
        if (is_rounded(lab, unit_of_use(lab->plan, &node->inputs[i])) &&
            !is_rounded(lab, unit_of_value(lab->plan, node_input(node, i)))) {
            Fact fact = rounded_fact(lab, arena, in[i]);
            in[i] = COPY(arena, Fact, &fact, 1);
        }
    }
}

static void observe(const Lab *lab, Arena *arena, const Value *value, Fact *fact)
{
    const Unit *unit = unit_of_value(lab->plan, value);
    if (unit && lab->largest && fact->constant)
        lab->largest[value->id] = fmax(lab->largest[value->id], tensor_magnitudes(arena, fact->constant).largest);
    if (is_rounded(lab, unit))
        *fact = rounded_fact(lab, arena, fact);
}

static void after_node(void *data, const Node *node, Call *call)
{
    for (int i = 0; i < node->output_count; i++)
        observe(data, call->arena, node->outputs[i], &call->out[i]);
}

static const Fact *run_sample(Lab *lab, Arena *arena, const Sample *sample, Run *run)
{
    const Graph *graph = lab->plan->model->graph;
    Fact *inputs = fed_inputs(arena, graph, &sample->feed);
    for (size_t i = 0; i < graph->inputs.count; i++)
        observe(lab, arena, graph->inputs.at[i], &inputs[i]);
    const Watcher watcher = {before_node, after_node, lab};
    *run = run_in_full(arena, &lab->job->options->extensions);
    run->interpreter.watcher = &watcher;
    return run_graph(run, arena, graph, inputs);
}

static void add_drift(Arena *arena, Drift *drift, const Fact *expected, const Fact *actual)
{
    const Tensor *want = expected->constant, *got = actual->constant;
    if (expected->element && fact_is_known(expected) && expected->length == actual->length) {
        for (int i = 0; i < expected->length; i++)
            add_drift(arena, drift, &expected->items[i], &actual->items[i]);
        return;
    }
    if (!fact_is_known(expected) || (want && (want->type == TYPE_STRING || !want->count)))
        return;
    bool comparable = want && got && ints_equal(tensor_dims(want), tensor_dims(got));
    const double *a = comparable ? tensor_reals(arena, want) : NULL, *b = comparable ? tensor_reals(arena, got) : NULL;
    double scale = comparable ? unmasked_magnitude(a, want->count) : 0, squares = !comparable;
    for (int64_t i = 0; comparable && i < want->count; i++) {
        double error = a[i] == b[i] || !isfinite(a[i]) ? 0
                       : is_real(want->type)           ? fmin(fabs(a[i] - b[i]) / fmax(fabs(a[i]), scale), 1)
                                                       : 1;
        drift->worst = fmax(drift->worst, error);
        squares += error * error / (double)want->count;
    }
    drift->worst = comparable ? drift->worst : 1;
    drift->mean_square += squares;
}

/* With the units that `rounded` marks. */
static Drift run_trial(Lab *lab)
{
    Arena *arena = lab->plan->arena;
    Drift drift = {0};
    for (size_t i = 0; i < lab->samples.count; i++) {
        ArenaMark mark = arena_mark(arena);
        Run run;
        const Fact *outputs = run_sample(lab, arena, &lab->samples.at[i], &run);
        for (int j = 0; j < lab->plan->model->graph->output_count; j++)
            add_drift(arena, &drift, &lab->samples.at[i].expected[j], &outputs[j]);
        arena_rewind(arena, mark);
    }
    return drift;
}

/* ---- Ranges ---- */

static void measure(Lab *lab, const char *path)
{
    const Job *job = lab->job;
    Sample sample = {path, read_sample(job, path)};
    Run run;
    sample.expected = run_sample(lab, lab->plan->arena, &sample, &run);
    /* There are no facts for maps, and only outputs hold them. */
    if (run.stopped && run.stopped->kind != OP_ML_ZIP_MAP)
        job_fall_short(job, "the model cannot be measured on %s, since the run stops at %s", path,
                       why_stopped(job->arena, &run));
    VEC_PUSH(lab->plan->arena, &lab->samples, sample);
}

/* An input or an output gives up the type that was asked for only if it does overflow. */
static void keep_large_values(const Lab *lab)
{
    static const char why[] = "on the samples, a value overflows or comes near it";
    const Plan *plan = lab->plan;
    double limit = real_max(plan->to);
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const Node *node = plan->nodes.at[n];
        for (int i = 0; i < node->input_count; i++) {
            const Value *value = node_input(node, i);
            if (!value || lab->largest[value->id] <= limit / HEADROOM)
                continue;
            double largest = lab->largest[value->id];
            if (largest > limit || value->kind != VALUE_INPUT || value->graph->owner)
                keep(unit_of_value(plan, value), why);
            if (largest > limit || node != plan->model->graph->sink)
                keep(unit_of_use(plan, &node->inputs[i]), why);
        }
    }
}

/* ---- Costs ---- */

/* A run of candidates, and what rounding them alone does to the outputs. */
typedef struct Span {
    size_t from, to;
    double cost, price;
} Span;

typedef VEC(Span) Spans;

/* What is lost by keeping a node: its share of the products and of the weights, and a little for the Casts. */
static void list_candidates(Lab *lab)
{
    const Plan *plan = lab->plan;
    Shares shares = measure_shares(lab->job);
    lab->prices = NEW(plan->arena, double, plan->nodes.count);
    for (size_t n = 0; n < plan->nodes.count; n++) {
        const Node *node = plan->nodes.at[n];
        Unit *unit = unit_of_node(plan, node);
        if (!converts(unit))
            continue;
        double *price = &lab->prices[lab->candidates.count];
        *price = 0.25 / (double)plan->nodes.count + is_product(node) / (double)(shares.products + 1);
        for (int i = 0; i < node->input_count; i++)
            if (is_planned(plan, node_input(node, i)) && node_input(node, i)->kind == VALUE_CONSTANT)
                *price += (double)node_input(node, i)->fact.constant->count / (double)(shares.weights + 1);
        VEC_PUSH(plan->arena, &lab->candidates, unit);
    }
}

static void set_rounded(const Lab *lab, Span span, bool rounded)
{
    for (size_t i = span.from; i < span.to; i++)
        lab->rounded[lab->candidates.at[i] - lab->plan->units] = rounded;
}

static Span try_span(Lab *lab, size_t from, size_t to)
{
    Span span = {from, to};
    for (size_t i = from; i < to; i++)
        span.price += lab->prices[i];
    set_rounded(lab, span, true);
    span.cost = run_trial(lab).mean_square;
    set_rounded(lab, span, false);
    return span;
}

static int best_buy_first(const void *left, const void *right)
{
    const Span *a = left, *b = right;
    double difference = b->cost / b->price - a->cost / a->price;
    return difference != 0 ? (difference > 0) - (difference < 0) : (a->from > b->from) - (a->from < b->from);
}

/* Halves the costliest span again and again. */
static Spans rank_spans(Lab *lab)
{
    Arena *arena = lab->plan->arena;
    size_t count = lab->candidates.count;
    Spans spans = {0};
    for (size_t i = 0; i < FIRST_SPANS; i++)
        if (count * i / FIRST_SPANS < count * (i + 1) / FIRST_SPANS)
            VEC_PUSH(arena, &spans, try_span(lab, count * i / FIRST_SPANS, count * (i + 1) / FIRST_SPANS));
    for (int trials = FIRST_SPANS; trials < MOST_TRIALS; trials += 2) {
        Span *costliest = NULL;
        for (Span *span = spans.at; span < spans.at + spans.count; span++)
            if (span->to - span->from > 1 && span->cost > (costliest ? costliest->cost : 0))
                costliest = span;
        if (!costliest)
            break;
        size_t from = costliest->from, to = costliest->to, middle = from + (to - from) / 2;
        *costliest = try_span(lab, from, middle);
        VEC_PUSH(arena, &spans, try_span(lab, middle, to));
    }
    qsort(spans.at, spans.count, sizeof *spans.at, best_buy_first);
    return spans;
}

/* Of the whole plan, with the first spans kept. */
static double drift_without(Lab *lab, const Span *spans, size_t kept)
{
    const Plan *plan = lab->plan;
    for (size_t i = 0; i < plan->unit_count; i++)
        lab->rounded[i] = converts(&plan->units[i]);
    for (size_t i = 0; i < kept; i++)
        set_rounded(lab, spans[i], false);
    double drift = run_trial(lab).worst;
    for (size_t i = 0; i < plan->unit_count; i++)
        lab->rounded[i] = false;
    return drift;
}

/* Returns the drift that is left. */
static double keep_costly_nodes(Lab *lab)
{
    double goal = lab->plan->to == TYPE_FLOAT16 ? 0.01 : 0.04; /* half of what --check allows */
    double drift = drift_without(lab, NULL, 0);
    list_candidates(lab);
    if (drift <= goal || !lab->candidates.count)
        return drift;
    /* Rounding the inputs costs this much, whatever stays. */
    drift = drift_without(lab, &(Span){0, lab->candidates.count}, 1);
    goal = fmax(goal, 1.5 * drift);
    Spans spans = rank_spans(lab);
    size_t enough = spans.count;
    for (size_t too_few = 0; too_few < enough;) {
        size_t middle = too_few + (enough - too_few) / 2;
        double trial = drift_without(lab, spans.at, middle);
        drift = trial <= goal ? trial : drift;
        enough = trial <= goal ? middle : enough;
        too_few = trial <= goal ? too_few : middle + 1;
    }
    for (size_t i = 0; i < enough; i++)
        for (size_t j = spans.at[i].from; j < spans.at[i].to; j++)
            keep(lab->candidates.at[j], "on the samples, its rounding costs the outputs the most");
    return drift;
}

void keep_for_samples(Plan *plan, const Job *job)
{
    Lab lab = {plan, job, .largest = NEW(plan->arena, double, plan->first_node_unit),
               .rounded = NEW(plan->arena, bool, plan->unit_count)};
    job->history->activity = "measuring";
    for (size_t i = 0; i < job->settings->samples.count; i++)
        measure(&lab, job->settings->samples.at[i]);
    keep_large_values(&lab);
    lab.largest = NULL;
    double drift = keep_costly_nodes(&lab);
    job->history->activity = "optimizing";
    log_line(job, ONNXFOLD_LOG_NOTICE, "on %s, %s moves an output by up to %.2g%% of its largest value",
             counted(job->arena, (int64_t)lab.samples.count, "sample"), element_name(plan->to), 100 * drift);
}
