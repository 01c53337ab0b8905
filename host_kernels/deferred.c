/* Results that are computed when they are needed, and not kept. */
#include "host_kernels/stages.h"

#include "src/base/table.h"

typedef struct Step {
    Deferred deferred;
    const Evaluator *evaluator;
    const Signature *signature;
    const Operator *op;
    Attributes attributes;
    int output_count, output;
} Step;

static Tensor *compute_step(Arena *arena, const Deferred *deferred)
{
    const Step *step = (const Step *)deferred;
    /* The budgets were charged when the result was promised. */
    Evaluator *unbounded = COPY(arena, Evaluator, step->evaluator, 1);
    unbounded->budget = (Budget){INT64_MAX, INT64_MAX, INT64_MAX};
    unbounded->defer = false;

    const Fact **in = NEW(arena, const Fact *, deferred->input_count);
    for (int i = 0; i < deferred->input_count; i++) {
        if (deferred->inputs[i]) {
            Fact fact = fact_of_tensor(arena, deferred->inputs[i]);
            in[i] = COPY(arena, Fact, &fact, 1);
        }
    }
    bool *wanted = NEW(arena, bool, step->output_count);
    wanted[step->output] = true;
    Call call = {.signature = step->signature,
                 .attributes = step->attributes,
                 .input_count = deferred->input_count,
                 .output_count = step->output_count,
                 .in = in,
                 .wanted = wanted,
                 .op = step->op};
    if (evaluate(unbounded, arena, &call, INFER_AND_COMPUTE) != OUTCOME_KNOWN)
        env_fail(arena->env, STATUS_INTERNAL, "a deferred %s failed: %s", op_name(step->op->kind), call.reason.text);
    return tensor_load(arena, call.out[step->output].constant);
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
    Step step = {{compute_step, same_step, sizeof step, hash, call->input_count, inputs},
                 call->evaluator,
                 call->signature,
                 call->op,
                 call->attributes,
                 call->output_count,
                 index};
    return tensor_deferred(call->arena, call->out[index].type, dims, &step.deferred);
}
