#include "src/ir/ir.h"

uint32_t current_step(const Model *model)
{
    return (uint32_t)model->steps.count;
}

void begin_steps(Model *model)
{
    end_step(model, NULL);
}

void end_step(Model *model, const char *name)
{
    VEC_PUSH(model->arena, &model->steps, name);
}

const char *step_name(const Model *model, uint32_t step)
{
    return step < model->steps.count ? model->steps.at[step] : NULL;
}

static bool is_computed_at_run_time(const Value *value)
{
    return !value->fact.constant && !value->fact.symbolic && !value->fact.fill;
}

void note_last_reader(const Value *value, const Node *reader)
{
    Lineage *lineage = &value->producer->lineage;
    lineage->heir = reader;
    lineage->ended_in = reader->removed ? reader->lineage.ended_in : current_step(value->graph->model);
    lineage->absorbed = is_computed_at_run_time(value);
}

void note_replacement(const Value *value, const Value *with)
{
    if (!value->producer)
        return;
    const Node *heir = with->producer;
    uint32_t step = current_step(value->graph->model);
    Lineage *lineage = &value->producer->lineage;
    lineage->heir = heir ? heir : lineage->heir;
    lineage->absorbed = heir && (heir->lineage.made_in == step || heir->lineage.changed_in == step);
}
