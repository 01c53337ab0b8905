#include "passes/analysis/loops.h"

#include <string.h>

/* Inference repeats for each loop around a body, so past this depth it assumes no shapes to begin with. */
enum { MAX_LOOPS_ASSUMED = 3, MAX_WIDENINGS = 3 };

bool body_of(Call *call, int input_count, int output_count, int carried_at, int carried, Body *body)
{
    const Graph *graph = attr_graph(call->attributes, "body");
    *body = (Body){(NodeCall *)call, graph, NEW(call->arena, Fact, input_count), carried_at, carried};
    bool fits = graph && graph->inputs.count == (size_t)input_count && graph->output_count == output_count;
    if (!fits || carried < 0 || carried > output_count)
        decline(call, "its body has the wrong number of inputs or outputs");
    return fits && carried >= 0 && carried <= output_count;
}

/* A carried value keeps its element type, or the model is invalid. */
static bool widen(Arena *arena, Fact *carried, const Fact *next)
{
    Fact wider = fact_join(arena, carried, next);
    wider = fact_without_values(arena, &wider);
    if (next->kind == FACT_UNKNOWN || (carried->kind == FACT_TENSOR && next->kind == FACT_TENSOR && !next->type))
        wider = fact_type_alone(arena, carried);
    bool changed = !facts_identical(&wider, carried);
    *carried = wider;
    return changed;
}

const Fact *body_assume(Body *body)
{
    Interpreter *interpreter = body->owner->interpreter;
    Arena *arena = body->owner->call.arena;
    Fact *carried = body->inputs + body->carried_at;
    for (int i = 0; i < body->carried; i++)
        carried[i] = fact_without_values(arena, &carried[i]);
    const Fact *outputs = NULL;
    bool changed = true;
    int round = ++interpreter->loops_assumed > MAX_LOOPS_ASSUMED ? MAX_WIDENINGS : 0;
    for (; changed; round++) {
        for (int i = 0; round >= MAX_WIDENINGS && i < body->carried; i++)
            carried[i] = carried[i].kind == FACT_TENSOR ? fact_type_alone(arena, &carried[i]) : fact_unknown();
        outputs = interpret_graph(interpreter, arena, body->graph, body->inputs);
        changed = false;
        for (int i = 0; round < MAX_WIDENINGS && i < body->carried; i++)
            changed |= widen(arena, &carried[i], &outputs[i]);
    }
    interpreter->loops_assumed--;
    body->owner->body_inputs = COPY(arena, Fact, body->inputs, body->graph->inputs.count);
    return outputs;
}

const Fact *body_run(Body *body)
{
    Interpreter *interpreter = body->owner->interpreter;
    Arena *arena = body->owner->call.arena;
    int64_t steps = count_nodes(body->graph) + body->graph->output_count + 1;
    if (steps > interpreter->steps_left) {
        body->owner->call.reason = reason_of_text("the budget for loop trips is spent");
        return NULL;
    }
    interpreter->steps_left -= steps;

    Arena *trip = arena_new(arena->env);
    const Fact *results = interpret_graph(interpreter, trip, body->graph, body->inputs);
    Fact *outputs = NEW(arena, Fact, body->graph->output_count);
    bool known = true;
    for (int i = 0; known && i < body->graph->output_count; i++) {
        interpreter->steps_left -= max_int(results[i].length, 0);
        known = fact_is_known(&results[i]);
        outputs[i] = fact_copy(arena, &results[i]);
    }
    arena_free(trip);
    for (int i = 0; known && i < body->carried; i++)
        body->inputs[body->carried_at + i] = outputs[i];
    return known ? outputs : NULL;
}

Fact with_new_axis(Arena *arena, const Fact *slice, int axis, Dim length)
{
    if (!fact_has_rank(slice) || !normalize_axis(axis, slice->rank + 1, &axis))
        return fact_of_type(slice->type);
    Fact whole = fact_of_rank(arena, slice->type, slice->rank + 1);
    for (int i = 0; i < whole.rank; i++)
        whole.dims[i] = i == axis ? length : slice->dims[i - (i > axis)];
    return whole;
}

Tensor *stack_slices(Call *call, Slices slices)
{
    const Tensor **rows = NEW(call->arena, const Tensor *, slices.count);
    for (size_t i = 0; i < slices.count; i++) {
        if (!slices.at[i]) {
            decline(call, "a scanned output is not a tensor");
            return NULL;
        }
        int64_t *dims = NEW(call->arena, int64_t, slices.at[i]->rank + 1);
        dims[0] = 1;
        memcpy(dims + 1, slices.at[i]->dims, (size_t)slices.at[i]->rank * sizeof *dims);
        rows[i] = tensor_view(call->arena, slices.at[i], (Ints){dims, slices.at[i]->rank + 1});
    }
    return apply(call, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), (int)slices.count, rows);
}
