/* What runtimes demand of a model's inputs. */
#include "passes/phases/steps.h"

#include "passes/rewriter.h"
#include "proto/model_io.h"

/* ---- unnamed-dimensions ---- */

static void note_dimension_names(Table *taken, Fact declared)
{
    for (int axis = 0; axis < declared.rank; axis++)
        if (!dim_is_constant(declared.dims[axis]) && dim_is_nameable(declared.dims[axis]))
            *names_slot(taken, dim_text(taken->arena, declared.dims[axis])) = taken;
}

/* Each gets a name that nothing else has, so none is taken to equal another. */
static void name_open_dimensions(const Optimizer *optimizer)
{
    Model *model = optimizer->model;
    Graph *graph = model->graph;
    Table taken = {optimizer->arena};
    for (size_t i = 0; i < graph->inputs.count; i++)
        note_dimension_names(&taken, recorded_fact(model, graph->inputs.at[i]->info));
    for (int i = 0; i < graph->output_count; i++)
        note_dimension_names(&taken, recorded_fact(model, graph->ports.at[i].info));
    int named = 0;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Value *input = graph->inputs.at[i];
        Fact declared = recorded_fact(model, input->info);
        int named_before = named;
        for (int axis = 0; axis < declared.rank; axis++) {
            while (!dim_is_nameable(declared.dims[axis])) {
                const char *name = arena_format(model->arena, "dim_%d", named++);
                declared.dims[axis] = *names_slot(&taken, name) ? declared.dims[axis] : dim_named(model->dims, name);
            }
        }
        input->info = named > named_before ? redeclared_info(model, input->info, &declared) : input->info;
    }
}

/* ---- unread-inputs ---- */

static void read_every_input(Optimizer *optimizer)
{
    const Graph *graph = optimizer->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        Value *input = graph->inputs.at[i];
        Rewriter rw = rewriter_at(optimizer, graph->sink);
        Value *copy = input->uses || input->has_default ? NULL : EMIT(&rw, OP_IDENTITY, NO_ATTRIBUTES, input);
        if (!copy)
            continue;
        copy->name = input->name;
        copy->name_is_hint = true;
        copy->producer->reason = reason_of_text("it works around the quirk unread-inputs");
    }
}

void suit_inputs(Optimizer *optimizer)
{
    if (has_quirk(&optimizer->options->target, QUIRK_UNNAMED_DIMENSIONS))
        name_open_dimensions(optimizer);
    if (has_quirk(&optimizer->options->target, QUIRK_UNREAD_INPUTS))
        read_every_input(optimizer);
}
