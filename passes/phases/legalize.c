/* The phases that convert: up before the rules, down after them, and to other spellings last. */
#include "passes/phases/steps.h"

#include "passes/driver.h"
#include "passes/functions.h"
#include "passes/legalize/legalize.h"
#include "passes/legalize/search.h"
#include "src/report/report.h"
#include "src/target/misreadings.h"

#include <inttypes.h>

void refuse_obstacles(Job *job, Optimizer *optimizer, const Target *target)
{
    Target lenient = *target;
    for (OpKind kind = 1; kind < OP_COUNT; kind++)
        lenient.lacks[kind] = target->tolerates[kind] ? 0 : target->lacks[kind];
    Obstacles obstacles = find_obstacles(optimizer, job->arena, &lenient);
    if (obstacles.count)
        refuse_for_obstacles(job, obstacles);
}

/* The first that allows the opset. Version 3 would make every weight an input. */
static int64_t ir_version_for(const Model *model, int64_t opset)
{
    static const int last_opsets[] = {[4] = 9, 10, 11, 14, 18, 20, 22, 23, 24, 27};
    int version = 4;
    while (version < COUNT_OF(last_opsets) && opset > last_opsets[version])
        version++;
    if (model->ir_version == 3 && opset <= 8)
        return 3;
    /* Functions, and the types and opsets of other domains, may need what the file had. */
    bool has_more = false;
    for (size_t i = 0; i < model->functions.count; i++)
        has_more |= !model->functions.at[i]->dropped;
    int64_t ml = opset_version(&model->opsets, "ai.onnx.ml");
    int64_t needed = has_more ? 10 : ml >= 5 ? 10 : ml == 4 ? 9 : ml == 3 ? 8 : ml == 2 ? 6 : 0;
    return max_int(version, min_int(needed, model->ir_version));
}

typedef struct Body {
    const Job *job;
    const Function *function;
    Target target;
} Body;

static void refuse_other_version(Node *node, void *data)
{
    const Body *body = data;
    if (!is_legal(&body->target, body->target.opset, node))
        job_fall_short(body->job, "the function %s cannot be inlined, and its %s is not the same in opset %" PRId64,
                       body->function->name, node->op_type, body->target.opset);
}

/* A body has no types or shapes to convert by, so one that stays must hold as it is. */
static void move_functions(const Job *job, int64_t opset)
{
    Model *model = job->model;
    for (size_t i = 0; i < model->functions.count; i++) {
        Function *function = model->functions.at[i];
        if (function->dropped || !function->opsets.onnx || function->opsets.onnx == opset)
            continue;
        for_all_nodes(function->body, refuse_other_version, &(Body){job, function, {.opset = opset}});
        set_onnx_opset(model->arena, &function->opsets, opset);
    }
}

static void move_to_opset(Job *job, Optimizer *optimizer, const Target *target, int64_t opset)
{
    drop_unused_functions(&optimizer->journal);
    if (opset != job->model->opsets.onnx)
        job->model->ir_version = ir_version_for(job->model, opset);
    move_functions(job, opset);
    legalize(optimizer, target, opset);
    /* Rules take every node to be of the model's opset. */
    Target versions = {.opset = opset};
    if (find_obstacles(optimizer, job->arena, &versions).count)
        refuse_obstacles(job, optimizer, target);
}

void raise_phase(Job *job, Optimizer *optimizer)
{
    const Model *model = job->model;
    int64_t wanted = job->options->target.opset, own = model->opsets.onnx;
    if (!wanted)
        return;
    if (own && wanted != own && (own < OLDEST_CONVERTED_OPSET || own > domain_infos[DOMAIN_ONNX].newest_opset))
        job_fall_short(job, "the model has opset %" PRId64 ", and only opsets %d to %d can be converted", own,
                       OLDEST_CONVERTED_OPSET, domain_infos[DOMAIN_ONNX].newest_opset);
    /* Functions of other opsets may have been inlined, which mixes versions. */
    if (wanted <= own && !model->functions.count)
        return;
    settle(driver_new(optimizer, job->options->level));
    Target versions = {.opset = max_int(wanted, own)};
    if (wanted > own)
        move_to_opset(job, optimizer, &versions, wanted);
    else
        legalize(optimizer, &versions, own);
}

void legalize_for(Job *job, Optimizer *optimizer, const Target *target)
{
    if (target->opset)
        move_to_opset(job, optimizer, target, target->opset);
    else if (asks_for_conversion(target))
        legalize(optimizer, target, job->model->opsets.onnx);
}

/* What the rules have folded or shown since may be what a lowering lacked. */
void retry_phase(Job *job, Optimizer *optimizer)
{
    enum { MAX_ROUNDS = 4 };
    const Target *target = &job->options->target;
    for (int round = 0; round < MAX_ROUNDS && asks_for_conversion(target); round++) {
        int64_t rewrites = optimizer->journal.rewrites;
        if (find_obstacles(optimizer, job->arena, target).count)
            legalize(optimizer, target, job->model->opsets.onnx);
        if (optimizer->journal.rewrites == rewrites)
            return;
        tidy_phase(job, optimizer);
    }
}

void legalize_phase(Job *job, Optimizer *optimizer)
{
    legalize_for(job, optimizer, &job->options->target);
}

/* No rule runs after this, since it would take such a spelling for a detour. */
void respell_phase(Job *job, Optimizer *optimizer)
{
    Target target = job->options->target;
    if (!may_misread(&target))
        return;
    target.minds_spelling = true;
    int64_t rewrites = optimizer->journal.rewrites;
    legalize(optimizer, &target, job->model->opsets.onnx);
    if (optimizer->journal.rewrites != rewrites)
        settle(driver_new(optimizer, LEVEL_EXACT));
}
