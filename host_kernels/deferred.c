/* Results that are computed when they are needed, and not kept. */
#include "host_kernels/step.h"

#include "src/base/table.h"

static Call call_of_step(Arena *arena, const Step *step, Tensor *const *inputs)
{
    const Fact **in = NEW(arena, const Fact *, step->deferred.input_count);
    for (int i = 0; i < step->deferred.input_count; i++) {
        if (inputs[i]) {
            Fact fact = fact_of_tensor(arena, inputs[i]);
            in[i] = COPY(arena, Fact, &fact, 1);
        }
    }
    bool *wanted = NEW(arena, bool, step->output_count);
    wanted[step->output] = true;
    return (Call){.signature = step->signature,
                  .attributes = step->attributes,
                  .input_count = step->deferred.input_count,
                  .output_count = step->output_count,
                  .in = in,
                  .wanted = wanted,
                  .op = step->op};
}

/* The budgets were charged when the result was promised. */
static Evaluator *unbounded_evaluator(Arena *arena, const Step *step)
{
    Evaluator *unbounded = COPY(arena, Evaluator, step->evaluator, 1);
    unbounded->budget = (Budget){INT64_MAX, INT64_MAX, INT64_MAX};
    unbounded->defer = false;
    return unbounded;
}

Call infer_step(Arena *arena, const Step *step)
{
    Call call = call_of_step(arena, step, step->deferred.inputs);
    evaluate(unbounded_evaluator(arena, step), arena, &call, INFER_ONLY);
    return call;
}

Tensor *run_step(Arena *arena, const Step *step, Tensor *const *inputs)
{
    Call call = call_of_step(arena, step, inputs);
    if (evaluate(unbounded_evaluator(arena, step), arena, &call, INFER_AND_COMPUTE) != OUTCOME_KNOWN)
        env_fail(arena->env, STATUS_INTERNAL, "a deferred %s failed: %s", op_name(step->op->kind), call.reason.text);
    return tensor_load(arena, call.out[step->output].constant);
}

static Tensor *compute_step(Arena *arena, const Deferred *deferred)
{
    return run_step(arena, (const Step *)deferred, deferred->inputs);
}

static bool same_step(const Deferred *left, const Deferred *right)
{
    const Step *a = (const Step *)left;
    const Step *b = (const Step *)right;
    return a->op == b->op && a->signature == b->signature && a->output_count == b->output_count &&
           a->output == b->output && attributes_equal(a->attributes, b->attributes);
}

Tensor *defer_output(Call *call, int index, Ints dims)
{
    Tensor **inputs = NEW(call->arena, Tensor *, call->input_count);
    for (int i = 0; i < call->input_count; i++)
        inputs[i] = call->in[i] ? call->in[i]->constant : NULL;
    uint64_t hash = hash_mix(hash_mix(attributes_hash(call->attributes), call->op->kind), (uint64_t)index);
    Step step = {{compute_step, same_step, sizeof step, hash, call->input_count, inputs, streaming_of(call)},
                 call->evaluator,
                 call->signature,
                 call->op,
                 call->attributes,
                 call->output_count,
                 index};
    return tensor_deferred(call->arena, call->out[index].type, dims, &step.deferred);
}
