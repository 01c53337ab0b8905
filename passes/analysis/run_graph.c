#include "passes/analysis/run_graph.h"
#include "host_kernels/loops/floats.h"

#define FULL_RUN_BYTES ((int64_t)1 << 34)

Run run_for_shapes(Arena *arena, const Extensions *extensions)
{
    Run run = {interpreter_new(arena)};
    run.interpreter.extensions = *extensions;
    run.interpreter.extensions.vetoes = NULL;
    run.interpreter.evaluator->defer = true;
    return run;
}

Run run_in_full(Arena *arena, const Extensions *extensions)
{
    Run run = run_for_shapes(arena, extensions);
    Evaluator *evaluator = run.interpreter.evaluator;
    evaluator->defer = false;
    evaluator->follow_specification = evaluator->must_run = run.interpreter.dequantize = true;
    evaluator->budget = (Budget){FULL_RUN_BYTES, INT64_MAX, INT64_MAX};
    run.interpreter.steps_left = INT64_MAX;
    return run;
}

/* A result, and the place of the last node that reads it. */
typedef struct Live {
    Value *value;
    Fact *fact;
    uint64_t until;
} Live;

typedef VEC(Live) Lives;

static uint64_t last_read(const Value *value)
{
    uint64_t last = 0;
    FOR_EACH_USE (use, value) {
        uint64_t order = enclosing_node(use->user, value->graph)->order;
        last = order > last ? order : last;
    }
    return last;
}

static void release_until(Run *run, Lives *lives, uint64_t order)
{
    size_t kept = 0;
    for (size_t i = 0; i < lives->count; i++) {
        if (lives->at[i].until > order) {
            lives->at[kept++] = lives->at[i];
            continue;
        }
        fact_release(lives->at[i].fact);
        bind_fact(&run->interpreter, lives->at[i].value, NULL);
    }
    lives->count = kept;
}

static void note_stop(Run *run, Arena *arena, const Node *node, const Call *call)
{
    const Node *stopped = run->interpreter.stopped;
    run->stopped = stopped;
    run->reason = call->reason.kind    ? arena_format(arena, "%s", call->reason.text)
                  : stopped->signature ? "it gave no result"
                                       : "the operator is not known";
    run->hopeless = !stopped->signature || call->random || (stopped == node && call->reason.kind == REASON_NO_KERNEL);
}

const Fact *run_graph(Run *run, Arena *arena, const Graph *graph, const Fact *inputs)
{
    enum { RELEASE_EVERY_STEP_BELOW = 256 };
    Arena *step = arena_new(arena->env);
    Lives lives = {0};
    int64_t done = 0, nodes = 0;
    size_t survivors = 0;
    FOR_EACH_NODE (node, graph)
        nodes++;
    for (size_t i = 0; i < graph->inputs.count; i++)
        bind_fact(&run->interpreter, graph->inputs.at[i], &inputs[i]);
    FOR_EACH_NODE (node, graph) {
        arena->env->progress = (double)done++ / (double)nodes;
        env_poll(arena->env);
        ArenaMark mark = arena_mark(step);
        NodeCall result;
        run->interpreter.stopped = NULL;
        if (interpret_node(&run->interpreter, step, node, &result) != OUTCOME_KNOWN && !run->stopped &&
            run->interpreter.stopped)
            note_stop(run, arena, node, &result.call);
        for (int i = 0; i < node->output_count; i++) {
            Value *value = node->outputs[i];
            Fact fact = fact_retain(arena, &result.call.out[i]);
            Live live = {value, COPY(arena, Fact, &fact, 1), last_read(value)};
            bind_fact(&run->interpreter, value, live.fact);
            VEC_PUSH(arena, &lives, live);
            if (run->on_result)
                run->on_result(run->data, value, &fact);
        }
        arena_rewind(step, mark);
        if (lives.count < RELEASE_EVERY_STEP_BELOW || lives.count > survivors + survivors / 8) {
            release_until(run, &lives, node->order);
            survivors = lives.count;
        }
    }
    Fact *outputs = NEW(arena, Fact, graph->output_count);
    for (int i = 0; i < graph->output_count; i++)
        outputs[i] = fact_copy(arena, bound_fact(&run->interpreter, graph_output(graph, i)));
    release_until(run, &lives, UINT64_MAX);
    for (size_t i = 0; i < graph->inputs.count; i++)
        bind_fact(&run->interpreter, graph->inputs.at[i], NULL);
    arena_free(step);
    arena->env->progress = -1;
    return outputs;
}

Fact *fed_inputs(Arena *arena, const Graph *graph, const Table *feed)
{
    Fact *inputs = NEW(arena, Fact, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.at[i];
        const Fact *fed = names_get(feed, input->name);
        ElementType type = input->fact.element ? input->fact.element->type : input->fact.type;
        inputs[i] = fed                  ? fact_converted(arena, fed, type)
                    : input->initializer ? fact_of_tensor(arena, input->initializer)
                                         : input->fact;
    }
    return inputs;
}

const char *why_stopped(Arena *arena, const Run *run)
{
    if (!run->stopped)
        return "an initializer's contents cannot be used";
    return arena_format(arena, "the %s node %s: %s", operator_label(arena, run->stopped), node_label(run->stopped),
                        run->reason);
}

Fact fact_converted(Arena *arena, const Fact *fact, ElementType type)
{
    if (fact->element && fact->length >= 0 && fits_float(fact->element->type) && fits_float(type)) {
        Fact *items = NEW(arena, Fact, fact->length);
        for (int i = 0; i < fact->length; i++)
            items[i] = fact_converted(arena, &fact->items[i], type);
        return fact_of_items(arena, fact->kind, fact_of_type(type), items, fact->length);
    }
    if (!fact->constant || fact->type == type || !fits_float(fact->type) || !fits_float(type))
        return *fact;
    const Tensor *from = tensor_load(arena, fact->constant);
    Tensor *to = tensor_new(arena, type, tensor_dims(from));
    FloatRun elements = {from->data, from->type};
    compute_floats(arena->env->cpu, &(FloatJob){FLOAT_NONE, elements, elements, to->data, type, to->count});
    return fact_of_tensor(arena, to);
}
