/* Evaluates one operator on the embedder's tensors. */
#include "host_kernels/named_kernels.h"
#include "src/api/call.h"

#include <inttypes.h>
#include <string.h>

/* A result may be this many times as large as the inputs, where that is more than the usual budget. */
enum { RESULT_FACTOR = 4, MOST_OUTPUTS = 1 << 20 };

typedef struct Opening {
    onnxfold_context *context;
    Env *env;
    Site site;
    onnxfold_call *call;
} Opening;

/* NULL for a registered operator or a named kernel. */
static const Signature *signature_of(Site site)
{
    OpKind kind = op_named(domain_named(site.domain), site.op_type);
    return site.opset ? signature_at(kind, site.opset) : newest_signature(kind);
}

static void open_call(void *data)
{
    Opening *opening = data;
    Arena *arena = opening->env->lasting;
    Site site = opening->site;
    if (!signature_of(site) && !registered_operator(opening->context, arena, site) &&
        (*site.domain || !named_kernel(site.op_type))) {
        const char *version = site.opset ? arena_format(arena, " in opset %" PRId64, site.opset) : "";
        env_fail(opening->env, STATUS_DECLINED, "the operator %s%s%s is not known%s", site.domain,
                 *site.domain ? "." : "", site.op_type, version);
    }
    site.domain = arena_format(arena, "%s", site.domain);
    site.op_type = arena_format(arena, "%s", site.op_type);
    onnxfold_call call = {{opening->context, arena}, PHASE_OWNED, site};
    opening->call = COPY(arena, onnxfold_call, &call, 1);
}

onnxfold_status onnxfold_call_new(onnxfold_context *context, const char *domain, const char *op_type, int64_t opset,
                                  onnxfold_call **call)
{
    if (call)
        *call = NULL;
    if (!context || !op_type || !call || opset < 0)
        return context_fail(context, ONNXFOLD_BAD_ARGUMENT, "an argument is NULL or negative");
    Opening opening = {context, env_new(), {normal_domain(domain), op_type, "", opset}};
    if (!opening.env)
        return context_fail(context, ONNXFOLD_NO_MEMORY, "out of memory");
    onnxfold_status status = guarded(&(Scope){context, opening.env->lasting}, open_call, &opening);
    if (status)
        env_free(opening.env);
    *call = opening.call;
    return status;
}

void onnxfold_call_free(onnxfold_call *call)
{
    if (call && call->phase == PHASE_OWNED)
        env_free(call->scope.arena->env);
}

typedef struct Argument {
    onnxfold_call *call;
    Described described;
    const char *name;
} Argument;

static void add_input(void *data)
{
    const Argument *argument = data;
    Scope *scope = &argument->call->scope;
    onnxfold_value *input = NULL;
    if (argument->described.type != ONNXFOLD_UNDEFINED) {
        Fact fact = described_fact(scope->arena, argument->described);
        input = value_handle(scope, COPY(scope->arena, Fact, &fact, 1));
    }
    VEC_PUSH(scope->arena, &argument->call->inputs, input);
}

onnxfold_status onnxfold_call_add_input(onnxfold_call *call, onnxfold_type type, int rank, const int64_t *dims,
                                        const void *data)
{
    return call_step(call, PHASE_OWNED, __func__, add_input, &(Argument){call, {type, rank, dims, data}});
}

/* Each is kept as a tensor until the signature says what it is. */
static void set_attribute(void *data)
{
    const Argument *argument = data;
    onnxfold_call *call = argument->call;
    Arena *arena = call->scope.arena;
    const Tensor *tensor = described_fact(arena, argument->described).constant;
    if (!argument->name || !tensor)
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "an attribute needs a name and a value");
    const char *name = arena_format(arena, "%s", argument->name);
    call->attributes = attributes_with(arena, call->attributes, tensor_attribute(name, tensor));
}

onnxfold_status onnxfold_call_set_attribute(onnxfold_call *call, const char *name, onnxfold_type type, int rank,
                                            const int64_t *dims, const void *data)
{
    return call_step(call, PHASE_OWNED, __func__, set_attribute, &(Argument){call, {type, rank, dims, data}, name});
}

onnxfold_status onnxfold_call_set_int(onnxfold_call *call, const char *name, int64_t value)
{
    return onnxfold_call_set_attribute(call, name, ONNXFOLD_INT64, 0, NULL, &value);
}

onnxfold_status onnxfold_call_set_float(onnxfold_call *call, const char *name, float value)
{
    return onnxfold_call_set_attribute(call, name, ONNXFOLD_FLOAT, 0, NULL, &value);
}

onnxfold_status onnxfold_call_set_string(onnxfold_call *call, const char *name, const char *value)
{
    onnxfold_string string = {value, value ? strlen(value) : 0};
    return onnxfold_call_set_attribute(call, name, ONNXFOLD_STRING, 0, NULL, value ? &string : NULL);
}

/* The attribute as the declared type, if it can be read so. Otherwise it stays a tensor, and validation objects. */
static Attribute as_declared(Arena *arena, Attribute given, AttributeType type)
{
    const Tensor *tensor = given.tensor;
    bool whole = is_integer(tensor->type) || tensor->type == TYPE_BOOL;
    bool number = whole || is_real(tensor->type);
    if (tensor->rank > 1 || tensor->count > INT32_MAX)
        return given;
    int count = (int)tensor->count;
    if (type == ATTRIBUTE_INT && whole && count == 1)
        return int_attribute(given.name, tensor_int(tensor, 0));
    if (type == ATTRIBUTE_INTS && whole)
        return ints_attribute(given.name, (Ints){tensor_ints(arena, tensor), count});
    if (type == ATTRIBUTE_FLOAT && number && count == 1)
        return float_attribute(given.name, (float)tensor_real(tensor, 0));
    if (type == ATTRIBUTE_FLOATS && number) {
        const Tensor *floats = tensor_of_reals(arena, TYPE_FLOAT, INTS(count), tensor_reals(arena, tensor));
        return (Attribute){given.name, type, .floats = {floats->data, count}};
    }
    if (type == ATTRIBUTE_STRING && tensor->type == TYPE_STRING && count == 1)
        return (Attribute){given.name, type, .s = *(const String *)tensor->data};
    if (type == ATTRIBUTE_STRINGS && tensor->type == TYPE_STRING)
        return (Attribute){given.name, type, .strings = {tensor->data, count}};
    return given;
}

static Outcome evaluate_as_declared(Evaluator *evaluator, Arena *arena, Call *call)
{
    Attribute *attributes = COPY(arena, Attribute, call->attributes.at, call->attributes.count);
    for (int i = 0; call->signature && i < call->attributes.count; i++)
        for (int j = 0; j < call->signature->attribute_count; j++)
            if (strcmp(call->signature->attributes[j].name, attributes[i].name) == 0)
                attributes[i] = as_declared(arena, attributes[i], call->signature->attributes[j].type);
    call->attributes.at = attributes;
    return evaluate(evaluator, arena, call, INFER_AND_COMPUTE);
}

static Evaluator *evaluator_for(const onnxfold_call *owned)
{
    Env *env = owned->scope.arena->env;
    const Settings *settings = &owned->scope.context->settings;
    env->threads = threads_of(owned->scope.context);
    env->cancelled = is_cancelled;
    env->cancelled_data = owned->scope.context;
    Evaluator *evaluator = evaluator_new(owned->scope.arena);
    Budget *budget = &evaluator->budget;
    int64_t large = saturating_mul((int64_t)env->tensor_bytes, RESULT_FACTOR);
    budget->result_bytes = max_int(budget->result_bytes, large);
    budget->resident_bytes = saturating_add(budget->resident_bytes, saturating_mul(large, 2));
    budget->work = saturating_add(budget->work, large);
    evaluator->follow_specification = settings->options.fold_all;
    return evaluator;
}

typedef struct Evaluation {
    onnxfold_call *owned;
    int output_count;
    Outcome outcome;
    const char *message;
} Evaluation;

static void run_call(void *data)
{
    Evaluation *evaluation = data;
    onnxfold_call *owned = evaluation->owned;
    Arena *arena = owned->scope.arena;
    owned->outputs.count = 0;
    if (evaluation->output_count < 1 || evaluation->output_count > MOST_OUTPUTS)
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "a call cannot have %d outputs", evaluation->output_count);
    const Fact **in = NEW(arena, const Fact *, owned->inputs.count);
    for (size_t i = 0; i < owned->inputs.count; i++)
        in[i] = owned->inputs.at[i] ? owned->inputs.at[i]->fact : NULL;
    Call call = {signature_of(owned->site), owned->attributes, (int)owned->inputs.count, evaluation->output_count, in};
    call.op = call.signature ? NULL : registered_operator(owned->scope.context, arena, owned->site);
    Evaluator *evaluator = evaluator_for(owned);
    env_poll(arena->env);
    evaluation->outcome = call.signature || call.op
                              ? evaluate_as_declared(evaluator, arena, &call)
                              : named_kernel(owned->site.op_type)(evaluate_as_declared, evaluator, arena, &call);
    const char *reason = call.reason.kind ? call.reason.text : "an input is not known";
    for (int i = 0; call.out && i < evaluation->output_count; i++) {
        VEC_PUSH(arena, &owned->outputs, value_handle(&owned->scope, &call.out[i]));
        if (evaluation->outcome == OUTCOME_KNOWN && !call.out[i].constant) {
            evaluation->outcome = OUTCOME_DECLINED;
            reason = "its result is not a tensor";
        }
    }
    evaluation->message = arena_format(arena, "%s: %s", owned->site.op_type, reason);
}

onnxfold_status onnxfold_evaluate(onnxfold_call *call, int output_count)
{
    Evaluation evaluation = {call, output_count};
    onnxfold_status status = call_step(call, PHASE_OWNED, __func__, run_call, &evaluation);
    if (status || evaluation.outcome == OUTCOME_KNOWN)
        return status;
    status = evaluation.outcome == OUTCOME_INVALID ? ONNXFOLD_BAD_ARGUMENT : ONNXFOLD_DECLINED;
    return context_fail(call->scope.context, status, evaluation.message);
}
