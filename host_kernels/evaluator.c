#include "host_kernels/loops/nans.h"
#include "host_kernels/stages.h"

#include <inttypes.h>

#define MIB ((int64_t)1 << 20)

/* A result is deferred from this size up, unless that would chain too many steps. */
enum { DEFER_FROM_BYTES = 1 << 16, MAX_DEFERRED_STEPS = 24 };

Evaluator *evaluator_new(Arena *arena)
{
    Evaluator *evaluator = NEW(arena, Evaluator, 1);
    evaluator->env = arena->env;
    evaluator->budget = (Budget){.result_bytes = 256 * MIB, .resident_bytes = 1024 * MIB, .work = (int64_t)1 << 35};
    for (const Operator *const *family = operator_families; *family; family++)
        for (const Operator *row = *family; row->kind; row++)
            if (!evaluator->first_rows[row->kind])
                evaluator->first_rows[row->kind] = row;
    return evaluator;
}

const Operator *find_operator(const Evaluator *evaluator, const Signature *signature)
{
    const Operator *found = NULL;
    for (const Operator *row = evaluator->first_rows[signature->kind]; row && row->kind == signature->kind; row++)
        if (row->since <= signature->since)
            found = row;
    return found;
}

static bool affords_bytes(Call *call, int64_t bytes, bool resident)
{
    const Budget *budget = &call->evaluator->budget;
    if (bytes > budget->result_bytes)
        return decline_for(call, REASON_RESULT_BUDGET, arena_format(call->arena, " (%" PRId64 " bytes)", bytes));
    if (resident && saturating_add(bytes, (int64_t)call->evaluator->env->tensor_bytes) > budget->resident_bytes)
        return decline(call, "the budget for memory is spent");
    return true;
}

static bool affords_tensor(Call *call, ElementType type, Ints dims, bool resident)
{
    int64_t count;
    if (!shape_count(dims, &count))
        return decline(call, "a result would be too large");
    return affords_bytes(call, count * element_width(type), resident);
}

bool spend_work(Call *call, int64_t work)
{
    if (work > call->evaluator->budget.work)
        return decline_for(call, REASON_WORK_BUDGET, arena_format(call->arena, " (%" PRId64 " steps)", work));
    call->evaluator->budget.work -= work;
    return true;
}

Tensor *allocate_output(Call *call, int index, Ints dims)
{
    if (!affords_tensor(call, call->out[index].type, dims, true))
        return NULL;
    return call->y[index] = tensor_new(call->arena, call->out[index].type, dims);
}

void *allocate_scratch(Call *call, int64_t count, size_t size)
{
    if (!affords_bytes(call, count < 0 ? INT64_MAX : saturating_mul(count, (int64_t)size), false))
        return NULL;
    return arena_alloc(call->arena, (size_t)count, size);
}

bool output_is_run(Call *call, int index, int64_t first)
{
    const Tensor *whole = call->in[0]->constant;
    Ints dims;
    if (whole->data || !output_wanted(call, index) || !fact_static_dims(call->arena, &call->out[index], &dims))
        return true;
    int64_t count = ints_product(dims);
    if (count <= 0 || first < 0 || first > whole->count - count)
        return true;
    call->out[index].constant = tensor_file_part(call->arena, whole, first, dims);
    return !call->out[index].constant || spend_work(call, count);
}

static bool is_needed(const Call *call, int index)
{
    return index == 0 || output_wanted(call, index);
}

/* Whether its elements came from arithmetic, and are no copy of an input's bits. */
static bool is_calculated(const Call *call, const Tensor *result)
{
    for (int i = 0; i < call->input_count; i++)
        if (call->x[i] && call->x[i]->buffer == result->buffer)
            return false;
    switch (call->op->kind) {
    case OP_BIT_CAST:
    case OP_CAST:
    case OP_CAST_LIKE:
    case OP_CENTER_CROP_PAD:
    case OP_CONSTANT_OF_SHAPE:
    case OP_PAD:
    case OP_WHERE:
        return false;
    default:
        return result->data && call->input_count > 0 && !(call->op->traits & (MOVES_DATA | MOVES_ALL_DATA));
    }
}

/* Allocates the outputs and runs the kernel, on constant inputs. */
static bool run_kernel(Call *call)
{
    call->x = NEW(call->arena, const Tensor *, call->input_count);
    call->y = NEW(call->arena, Tensor *, call->output_count);
    for (int i = 0; i < call->output_count; i++) {
        Ints dims;
        if (is_needed(call, i) && fact_static_dims(call->arena, &call->out[i], &dims) &&
            !allocate_output(call, i, dims))
            return false;
    }
    for (int i = 0; i < call->input_count; i++) {
        const Tensor *input = call->in[i] ? call->in[i]->constant : NULL;
        if (input && !input->data && !affords_tensor(call, input->type, tensor_dims(input), true))
            return false;
        call->x[i] =
            input && !(call->op->traits & LOADS_ITS_INPUTS) ? load_input(call->evaluator, call->arena, input) : input;
    }
    if (!call->op->eval(call))
        return false;
    for (int i = 0; i < call->output_count; i++) {
        if (call->y[i] && !call->arena->env->quick && is_calculated(call, call->y[i]))
            standardize_nans(call->y[i]);
        if (call->y[i])
            call->out[i] = fact_of_tensor(call->arena, call->y[i]);
    }
    return true;
}

static bool inputs_known(const Call *call)
{
    for (int i = 0; i < call->input_count; i++)
        if (call->in[i] && !fact_is_known(call->in[i]))
            return false;
    return true;
}

static bool outputs_known(const Call *call)
{
    for (int i = 0; i < call->output_count; i++)
        if (output_wanted(call, i) && !fact_is_known(&call->out[i]))
            return false;
    return true;
}

/* Elements read and written, as far as they are known. */
static int64_t elements_touched(const Call *call)
{
    int64_t count = 0;
    for (int i = 0; i < call->input_count; i++)
        if (call->in[i] && call->in[i]->constant && !(call->op->traits & MOVES_DATA && call->in[i]->constant->data))
            count = saturating_add(count, call->in[i]->constant->count);
    for (int i = 0; i < call->output_count; i++)
        if (fact_is_static(&call->out[i]))
            count = saturating_add(count, fact_count(&call->out[i]).offset);
    return count;
}

static bool should_defer(const Call *call)
{
    if (!call->evaluator->defer || !(call->op->traits & DEFERRABLE) || call->may_decline)
        return false;
    int64_t steps = 0;
    for (int i = 0; i < call->input_count; i++) {
        const Tensor *input = call->in[i] ? call->in[i]->constant : NULL;
        if (call->in[i] && (!input || input->type == TYPE_STRING))
            return false;
        steps += input ? input->buffer->steps : 0;
    }
    int64_t bytes = 0;
    for (int i = 0; i < call->output_count; i++) {
        const Fact *out = &call->out[i];
        if (!fact_is_static(out) || out->type == TYPE_STRING)
            return false;
        bytes = saturating_add(bytes, packed_size(out->type, fact_count(out).offset));
    }
    return steps < MAX_DEFERRED_STEPS && (bytes / call->output_count >= DEFER_FROM_BYTES || streaming_of(call));
}

/* What streams takes no memory, so its size matters only if it is out of all proportion to its inputs. */
static bool is_free_of_budget(const Call *call, const Fact *result)
{
    int64_t elements = 0;
    for (int i = 0; i < call->input_count; i++)
        elements = saturating_add(elements, call->in[i] ? call->in[i]->constant->count : 0);
    return fact_count(result).offset <= elements && streaming_of(call);
}

static bool compute(Call *call)
{
    if (!call->op->eval)
        return decline_for(call, REASON_NO_KERNEL, " for it");
    bool deferred = should_defer(call);
    for (int i = 0; i < call->output_count; i++) {
        Ints dims;
        if (is_needed(call, i) && !call->out[i].type)
            return decline(call, "the type of output %d is not known", i);
        if (is_needed(call, i) && fact_static_dims(call->arena, &call->out[i], &dims) &&
            !(deferred && is_free_of_budget(call, &call->out[i])) &&
            !affords_tensor(call, call->out[i].type, dims, !deferred))
            return false;
    }
    if (!spend_work(call, max_int(call->work, elements_touched(call))))
        return false;
    if (!deferred)
        return run_kernel(call);
    for (int i = 0; i < call->output_count; i++) {
        Ints dims;
        if (output_wanted(call, i) && fact_static_dims(call->arena, &call->out[i], &dims)) {
            Tensor *result = defer_output(call, i, dims);
            bool small = packed_size(result->type, result->count) <= SMALL_TENSOR_BYTES;
            call->out[i].constant = small ? tensor_load(call->arena, result) : result;
        }
    }
    return true;
}

/* Checks the inferred shapes, and makes constants of the outputs that need no kernel: empty ones, and views. */
static bool settle_shapes(Call *call)
{
    for (int i = 0; i < call->output_count; i++) {
        Fact *out = &call->out[i];
        for (int axis = 0; axis < out->rank; axis++)
            if (dim_is_constant(out->dims[axis]) && out->dims[axis].offset < 0)
                return invalid(call, "output %d would have a negative dimension", i);
        Ints dims;
        int64_t count;
        if (out->constant || !out->type || !fact_static_dims(call->arena, out, &dims) || !shape_count(dims, &count))
            continue;
        const Tensor *viewed = i == 0 && call->op->traits & VIEW ? call->in[0]->constant : NULL;
        if (viewed && viewed->count != count)
            return invalid(call, "the number of elements would change");
        if (viewed)
            out->constant = tensor_view(call->arena, viewed, dims);
        else if (count == 0)
            out->constant = tensor_new(call->arena, out->type, dims);
    }
    return true;
}

static Outcome give_up(Call *call)
{
    for (int i = 0; i < call->output_count; i++) {
        Fact *out = &call->out[i];
        if (call->is_invalid)
            *out = out->kind == FACT_TENSOR ? fact_of_type(out->type) : fact_unknown();
        else
            *out = fact_without_values(call->arena, out);
    }
    return call->is_invalid ? OUTCOME_INVALID : OUTCOME_DECLINED;
}

Outcome evaluate(Evaluator *evaluator, Arena *arena, Call *call, Effort effort)
{
    call->evaluator = evaluator;
    call->arena = arena;
    call->out = NEW(arena, Fact, call->output_count);
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = fact_unknown();
    if (call->signature) {
        call->op = call->op ? call->op : find_operator(evaluator, call->signature);
        call->version = call->signature->since;
        if (!validate_call(call)) {
            call->op = NULL;
            return give_up(call);
        }
    }
    if (!call->op) {
        decline(call, "the operator is not known");
        return give_up(call);
    }
    call->random = call->op->traits & RANDOM;
    if (!call->op->infer(call) || !settle_shapes(call) || (call->random && !decline(call, "it is random")))
        return give_up(call);
    if (outputs_known(call))
        return OUTCOME_KNOWN;
    if (effort == INFER_AND_COMPUTE && inputs_known(call)) {
        if (!compute(call) || (!outputs_known(call) && !decline(call, "the kernel gave no result")))
            return give_up(call);
        return OUTCOME_KNOWN;
    }
    propagate_values(call);
    return outputs_known(call) ? OUTCOME_KNOWN : OUTCOME_PARTIAL;
}

/* A result that is needed at once is never deferred. */
static Outcome evaluate_now(const Call *outer, Call *inner, Effort effort)
{
    Evaluator *evaluator = outer->evaluator;
    bool defer = evaluator->defer;
    evaluator->defer = false;
    Outcome outcome = evaluate(evaluator, outer->arena, inner, effort);
    evaluator->defer = defer;
    return outcome;
}

Outcome evaluate_again(const Call *call, const Fact *const *inputs, Call *again)
{
    *again = (Call){.signature = call->signature,
                    .attributes = call->attributes,
                    .input_count = call->input_count,
                    .output_count = call->output_count,
                    .in = inputs,
                    .op = call->op};
    return evaluate_now(call, again, INFER_AND_COMPUTE);
}

static Call inner_call(OpKind kind, Attributes attributes, int input_count, const Fact *const *inputs, int output_count)
{
    return (Call){.signature = newest_signature(kind),
                  .attributes = attributes,
                  .input_count = input_count,
                  .output_count = output_count,
                  .in = inputs};
}

Tensor *apply(Call *call, OpKind kind, Attributes attributes, int input_count, const Tensor *const *inputs)
{
    if (call->reason.kind)
        return NULL;
    const Fact **in = NEW(call->arena, const Fact *, input_count);
    Fact *facts = NEW(call->arena, Fact, input_count);
    for (int i = 0; i < input_count; i++) {
        if (inputs[i]) {
            facts[i] = fact_of_tensor(call->arena, inputs[i]);
            in[i] = &facts[i];
        }
    }
    Call inner = inner_call(kind, attributes, input_count, in, 1);
    if (evaluate_now(call, &inner, INFER_AND_COMPUTE) == OUTCOME_KNOWN && inner.out[0].constant)
        return tensor_load(call->arena, inner.out[0].constant);
    call->reason = inner.reason.kind ? (Reason){inner.reason.kind, arena_format(call->arena, "%s", inner.reason.text)}
                                     : reason_of_text("a step gave no tensor");
    return NULL;
}

const Fact *apply_to_facts(Call *call, OpKind kind, Attributes attributes, int input_count, const Fact *const *inputs,
                           int output_count)
{
    Call inner = inner_call(kind, attributes, input_count, inputs, output_count);
    if (evaluate_now(call, &inner, INFER_AND_COMPUTE) != OUTCOME_INVALID)
        return inner.out;
    invalid(call, "%s", inner.reason.text);
    return NULL;
}
