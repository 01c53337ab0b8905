#include "passes/precision/precision.h"

#include "passes/analysis/sensitivity.h"
#include "passes/precision/steps.h"
#include "src/job/given.h"

#include <string.h>

static Unit *output_unit(const Plan *plan, int index)
{
    return unit_of_use(plan, &plan->model->graph->sink->inputs[index]);
}

/* Returns whether there was one. */
static bool keep_ports(const Plan *plan, const char *pattern, const char *why)
{
    const Graph *graph = plan->model->graph;
    bool found = false;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        if (name_matches(pattern, graph->inputs.at[i]->name)) {
            keep(unit_of_value(plan, graph->inputs.at[i]), why);
            found = true;
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        if (name_matches(pattern, graph->ports.at[i].name)) {
            keep(output_unit(plan, i), why);
            found = true;
        }
    }
    return found;
}

static const char asked[] = "--keep-fp32 names it";

static void keep_inner_node(Node *node, void *plan)
{
    keep(unit_of_node(plan, node), asked);
}

static void keep_named(const Job *job, const Plan *plan)
{
    Names names = resolve_subjects(job, job->settings->kept_fp32, SUBJECT_ANY);
    for (size_t i = 0; i < names.count; i++) {
        bool found = keep_ports(plan, names.at[i], asked);
        for (size_t j = 0; j < plan->nodes.count; j++) {
            const Node *node = plan->nodes.at[j];
            if (is_sink(node) || !node_answers_to(node, names.at[i]))
                continue;
            found = true;
            keep(unit_of_node(plan, node), asked);
            const Graph *inner;
            for (int k = 0; (inner = node_subgraph(node, k)); k++)
                for_all_nodes(inner, keep_inner_node, (void *)plan);
        }
        if (!found)
            log_line(job, ONNXFOLD_LOG_NOTICE, "--keep-fp32 %s: the simplified model has no such node", names.at[i]);
    }
}

static bool is_rounded_by(const Plan *plan, const Use *use)
{
    return (use->user->sensitivity | own_sensitivity(plan->arena, use->user, use_index(use))) & FEEDS_ROUNDING;
}

/* The caller's program must know of a port that does not take the type, or that may be hurt by it. */
static void tell_of_ports(const Job *job, const Plan *plan)
{
    const Graph *graph = plan->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.at[i];
        const Unit *unit = unit_of_value(plan, input);
        bool rounded = false;
        FOR_EACH_USE (use, input)
            rounded |= use->user->kind != OP_SHAPE && is_rounded_by(plan, use);
        if (unit && unit->why && unit->why != asked)
            log_line(job, ONNXFOLD_LOG_NOTICE, "the input %s stays float32: %s", input->name, unit->why);
        else if (converts(unit) && rounded)
            log_line(
                job, ONNXFOLD_LOG_NOTICE,
                "the input %s becomes a whole number or a length, and %s has few digits; --keep-fp32 %s keeps them",
                input->name, element_name(plan->to), input->name);
    }
    for (int i = 0; i < graph->output_count; i++) {
        const Unit *unit = output_unit(plan, i);
        if (unit && unit->why && unit->why != asked)
            log_line(job, ONNXFOLD_LOG_NOTICE, "the output %s stays float32: %s", graph->ports.at[i].name, unit->why);
    }
}

static Plan *start_plan(const Job *job, ElementType from, ElementType to)
{
    Plan *plan = plan_new(arena_new(job->model->env), job->model, &job->options->target, from, to);
    if (job->settings->keep_io_types)
        keep_ports(plan, "*", "--keep-io-types");
    return plan;
}

void widen_precision(Job *job, Optimizer *optimizer, ElementType half)
{
    Plan *plan = start_plan(job, half, TYPE_FLOAT);
    retype(optimizer, plan);
    arena_free(plan->arena);
}

void narrow_precision(Job *job, Optimizer *optimizer, ElementType half)
{
    Plan *plan = start_plan(job, TYPE_FLOAT, half);
    keep_named(job, plan);
    keep_for_exactness(plan);
    keep_for_range(plan);
    smooth_regions(plan);
    if (job->settings->samples.count) {
        keep_for_samples(plan, job);
        smooth_regions(plan);
    }
    if (!job->settings->keep_io_types)
        tell_of_ports(job, plan);
    job->history->precision.kept = list_kept_regions(plan);
    retype(optimizer, plan);
    arena_free(plan->arena);
}

/* ---- Shares ---- */

typedef struct Census {
    Shares shares;
    SideTable counted;
} Census;

static bool is_half(ElementType type)
{
    return type == TYPE_FLOAT16 || type == TYPE_BFLOAT16;
}

static void count_shares(Node *node, void *data)
{
    Census *census = data;
    ElementType type = is_product(node) && node->output_count ? node->outputs[0]->fact.type : TYPE_UNKNOWN;
    census->shares.products += is_real(type);
    census->shares.half_products += is_half(type);
    for (int i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        const Tensor *weight = !value                          ? NULL
                               : value->kind == VALUE_CONSTANT ? value->fact.constant
                                                               : value->initializer;
        if (!weight || !is_real(weight->type) || is_storage_type(weight->type) || side_get(&census->counted, value->id))
            continue;
        side_set(&census->counted, value->id, value);
        census->shares.weights += weight->count;
        census->shares.half_weights += is_half(weight->type) ? weight->count : 0;
    }
}

Shares measure_shares(const Job *job)
{
    Census census = {.counted = {job->arena}};
    for_all_nodes(job->model->graph, count_shares, &census);
    return census.shares;
}
