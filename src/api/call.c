/* What can be read of a call, whether the embedder made it or a callback is lent it. */
#include "src/api/call.h"

typedef struct Misuse {
    Env *env;
    const char *function;
} Misuse;

static void refuse(void *data)
{
    const Misuse *misuse = data;
    env_fail(misuse->env, STATUS_BAD_ARGUMENT, "%s cannot be used here", misuse->function);
}

onnxfold_status call_step(onnxfold_call *call, Phase phase, const char *function, void (*body)(void *data), void *data)
{
    if (!call)
        return ONNXFOLD_BAD_ARGUMENT;
    Scope *scope = &call->scope;
    if (scope->failure)
        return context_fail(scope->context, scope->failure, scope->message);
    Misuse misuse = {scope->arena->env, function};
    return call->phase == phase ? guarded(scope, body, data) : guarded(scope, refuse, &misuse);
}

const char *normal_domain(const char *domain)
{
    return !domain || domain_named(domain) == DOMAIN_ONNX ? "" : domain;
}

const char *onnxfold_call_domain(const onnxfold_call *call)
{
    return call ? call->site.domain : "";
}

const char *onnxfold_call_op_type(const onnxfold_call *call)
{
    return call ? call->site.op_type : "";
}

int64_t onnxfold_call_opset(const onnxfold_call *call)
{
    return call ? call->site.opset : 0;
}

const char *onnxfold_call_name(const onnxfold_call *call)
{
    return call ? call->site.name : "";
}

int onnxfold_call_input_count(const onnxfold_call *call)
{
    return call ? (int)call->inputs.count : 0;
}

int onnxfold_call_output_count(const onnxfold_call *call)
{
    return call ? (int)call->outputs.count : 0;
}

const onnxfold_value *onnxfold_call_input(const onnxfold_call *call, int index)
{
    return index >= 0 && index < onnxfold_call_input_count(call) ? call->inputs.at[index] : NULL;
}

const onnxfold_value *onnxfold_call_output(const onnxfold_call *call, int index)
{
    return index >= 0 && index < onnxfold_call_output_count(call) ? call->outputs.at[index] : NULL;
}

static Fact list_fact(Arena *arena, onnxfold_type type, const void *items, int64_t count)
{
    return described_fact(arena, (Described){type, 1, &count, items});
}

static Fact attribute_fact(Arena *arena, const Attribute *attribute)
{
    switch (attribute->reference ? ATTRIBUTE_OTHER : attribute->type) {
    case ATTRIBUTE_INT:
        return described_fact(arena, (Described){ONNXFOLD_INT64, .data = &attribute->i});
    case ATTRIBUTE_FLOAT:
        return described_fact(arena, (Described){ONNXFOLD_FLOAT, .data = &attribute->f});
    case ATTRIBUTE_STRING:
        return described_fact(arena, (Described){ONNXFOLD_STRING, .data = &attribute->s});
    case ATTRIBUTE_INTS:
        return list_fact(arena, ONNXFOLD_INT64, attribute->ints.at, attribute->ints.count);
    case ATTRIBUTE_FLOATS:
        return list_fact(arena, ONNXFOLD_FLOAT, attribute->floats.at, attribute->floats.count);
    case ATTRIBUTE_STRINGS:
        return list_fact(arena, ONNXFOLD_STRING, attribute->strings.at, attribute->strings.count);
    case ATTRIBUTE_TENSOR:
    case ATTRIBUTE_SPARSE_TENSOR:
        return attribute->tensor ? fact_of_tensor(arena, attribute->tensor) : fact_unknown();
    case ATTRIBUTE_TYPE:
        return attribute->fact ? *attribute->fact : fact_unknown();
    default:
        return fact_unknown();
    }
}

onnxfold_value *attribute_handle(Scope *scope, const Attribute *attribute)
{
    Fact fact = attribute_fact(scope->arena, attribute);
    return value_handle(scope, COPY(scope->arena, Fact, &fact, 1));
}

typedef struct AttributeRequest {
    Scope *scope;
    const Attribute *attribute;
    const onnxfold_value *value;
} AttributeRequest;

static void hand_out_attribute(void *data)
{
    AttributeRequest *request = data;
    request->value = attribute_handle(request->scope, request->attribute);
}

const onnxfold_value *onnxfold_call_attribute(onnxfold_call *call, const char *name)
{
    if (!call || !name)
        return NULL;
    AttributeRequest request = {&call->scope, attr_find(call->attributes, name)};
    if (request.attribute)
        guarded(&call->scope, hand_out_attribute, &request);
    return request.value;
}
