/* Does without the element types and the ranks that the target lacks. */
#include "passes/phases/steps.h"

#include "passes/driver.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/ranks.h"
#include "passes/legalize/stand_ins.h"
#include "passes/precision/precision.h"
#include "proto/model_io.h"

static bool lacks_type(const Job *job, ElementType type)
{
    return job->options->target.lacks_types & type_bit(type);
}

static void settle_exactly(Optimizer *optimizer)
{
    settle(driver_new(optimizer, LEVEL_EXACT));
}

/* What the file declared stays, such as the names of dimensions, unless a scalar has got an axis. */
static const void *info_for(Model *model, const void *info, const Fact *fact)
{
    Fact declared = recorded_fact(model, info);
    bool has_new_axis = declared.rank == 0 && fact->rank == 1;
    if (declared.kind != FACT_TENSOR || !fact->type || (declared.type == fact->type && !has_new_axis))
        return info;
    declared.type = fact->type;
    return redeclared_info(model, info, has_new_axis ? fact : &declared);
}

static void redeclare_ports(Model *model)
{
    Graph *graph = model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        graph->inputs.at[i]->info = info_for(model, graph->inputs.at[i]->info, &graph->inputs.at[i]->fact);
    for (int i = 0; i < graph->output_count; i++)
        graph->ports.at[i].info = info_for(model, graph->ports.at[i].info, &graph_output(graph, i)->fact);
}

static void compute_in_float(Job *job, Optimizer *optimizer, ElementType type)
{
    int64_t rewrites = optimizer->journal.rewrites;
    if (!lacks_type(job, type) || lacks_type(job, TYPE_FLOAT))
        return;
    widen_precision(job, optimizer, type);
    if (optimizer->journal.rewrites == rewrites)
        return;
    log_line(job, ONNXFOLD_LOG_NOTICE, "the target has no %s, so all that was, inputs and outputs too, is now float%s",
             element_name(type), type == TYPE_DOUBLE ? ", which has fewer digits" : "");
    settle_exactly(optimizer);
}

static bool needs_stand_ins(const Job *job, ElementType type)
{
    return lacks_type(job, type) && !lacks_type(job, stand_in_type(type));
}

/* Returns whether that rests on the size of open dimensions. */
static bool replace_type(const Job *job, Optimizer *optimizer, ElementType type)
{
    if (!needs_stand_ins(job, type))
        return false;
    StandIns done = use_stand_ins(optimizer, type);
    settle_exactly(optimizer);
    if (done.ports.count)
        log_line(job, ONNXFOLD_LOG_NOTICE, "the target has no %s, so these are now %s%s: %s", element_name(type),
                 element_name(stand_in_type(type)), type == TYPE_BOOL ? ", with 1 for true and 0 for false" : "",
                 join_names(job->arena, done.ports, MOST_NAMES_LISTED));
    return done.rests_on_dimensions;
}

static void replace_ranks(const Job *job, Optimizer *optimizer)
{
    Names ports = fit_ranks(optimizer, &job->options->target);
    settle_exactly(optimizer);
    if (ports.count)
        log_line(job, ONNXFOLD_LOG_NOTICE, "the target has no scalars, so these now have the shape [1]: %s",
                 join_names(job->arena, ports, MOST_NAMES_LISTED));
}

void fit_phase(Job *job, Optimizer *optimizer)
{
    const Target *target = &job->options->target;
    compute_in_float(job, optimizer, TYPE_DOUBLE);
    compute_in_float(job, optimizer, TYPE_FLOAT16);
    compute_in_float(job, optimizer, TYPE_BFLOAT16);

    /* Lowerings may use these types and ranks freely, since they are replaced next. */
    Target lenient = *target;
    lenient.lacks_types &= ~(needs_stand_ins(job, TYPE_INT64) ? type_bit(TYPE_INT64) : 0);
    lenient.lacks_types &= ~(needs_stand_ins(job, TYPE_BOOL) ? type_bit(TYPE_BOOL) : 0);
    lenient.max_rank = 0;
    lenient.lacks_scalars = false;
    bool limits_ranks = target->max_rank || target->lacks_scalars;
    if (!limits_ranks && lenient.lacks_types == target->lacks_types)
        return;
    legalize_for(job, optimizer, &lenient);
    tidy_phase(job, optimizer);
    /* First, while it is still plain that a mask holds only 0 and 1. */
    bool assumes = replace_type(job, optimizer, TYPE_INT64);
    replace_type(job, optimizer, TYPE_BOOL);
    if (limits_ranks) {
        replace_ranks(job, optimizer);
        assumes |= replace_type(job, optimizer, TYPE_INT64); /* in the shapes of the new views */
    }
    redeclare_ports(job->model);
    if (assumes)
        log_line(job, ONNXFOLD_LOG_NOTICE, "arithmetic on open dimensions is taken to fit int32");
}
