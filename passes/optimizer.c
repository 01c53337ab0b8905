#include "passes/optimizer.h"

Optimizer *optimizer_new(Model *model, const Options *options, Report *report)
{
    Arena *arena = arena_new(model->env);
    Arena *scratch = arena_new(model->env);
    Optimizer *optimizer = NEW(arena, Optimizer, 1);
    *optimizer = (Optimizer){
        model,
        options,
        arena,
        scratch,
        .journal = {model, options, report, .cap = options->stop_after ? options->stop_after : INT64_MAX},
        /* The interpreter outlives the run: deferred tensors need its evaluator. */
        .inferrer = {interpreter_new(model->arena), scratch, options->ignore_shapes},
        .merger = {&optimizer->journal, .nodes = {arena}, .constants = {arena}, .crowded_constants = {arena}},
        .folder = {&optimizer->journal, &optimizer->merger, scratch},
        .dim_lists = {arena},
        .convolved = {.seen = {arena}},
    };
    optimizer->inferrer.interpreter.extensions = options->extensions;
    model->target = &options->target;
    return optimizer;
}

void optimizer_free(Optimizer *optimizer)
{
    clear_input_cache(optimizer->inferrer.interpreter.evaluator);
    optimizer->model->target = NULL;
    arena_free(optimizer->scratch);
    arena_free(optimizer->arena);
}
