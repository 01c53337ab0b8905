#include "src/op/signature.h"

#include <stdlib.h>
#include <string.h>

Domain domain_named(const char *name)
{
    if (strcmp(name, "ai.onnx") == 0)
        return DOMAIN_ONNX;
    Domain domain = 0;
    while (domain < DOMAIN_COUNT && strcmp(domain_infos[domain].name, name) != 0)
        domain++;
    return domain;
}

static int compare_infos(const void *left, const void *right)
{
    const OpInfo *a = left;
    const OpInfo *b = right;
    return a->domain != b->domain ? (int)a->domain - (int)b->domain : strcmp(a->name, b->name);
}

OpKind op_named(Domain domain, const char *name)
{
    OpInfo sought = {.name = name, .domain = domain};
    const OpInfo *found = bsearch(&sought, op_infos + 1, OP_COUNT - 1, sizeof sought, compare_infos);
    return found ? (OpKind)(found - op_infos) : OP_UNKNOWN;
}

const char *op_name(OpKind kind)
{
    return op_infos[kind].name;
}

const Signature *signature_at(OpKind kind, int64_t opset)
{
    const OpInfo *info = &op_infos[kind];
    if (kind == OP_UNKNOWN || opset > domain_infos[info->domain].newest_opset)
        return NULL;
    for (int i = info->signature_count - 1; i >= 0; i--)
        if (signatures[info->first_signature + i].since <= opset)
            return &signatures[info->first_signature + i];
    return NULL;
}

const Signature *newest_signature(OpKind kind)
{
    const OpInfo *info = &op_infos[kind];
    return kind == OP_UNKNOWN ? NULL : &signatures[info->first_signature + info->signature_count - 1];
}

static const Parameter *parameter_at(const Parameter *parameters, int count, int index)
{
    if (index < count)
        return &parameters[index];
    return count > 0 && parameters[count - 1].arity >= ARITY_MANY ? &parameters[count - 1] : NULL;
}

const Parameter *signature_input(const Signature *signature, int index)
{
    return parameter_at(signature->parameters, signature->input_count, index);
}

const Parameter *signature_output(const Signature *signature, int index)
{
    return parameter_at(signature->parameters + signature->input_count, signature->output_count, index);
}

bool parameter_accepts(const Parameter *parameter, ElementType type)
{
    return parameter->types >> type & 1;
}

int signature_input_named(const Signature *signature, const char *name)
{
    for (int i = 0; i < signature->input_count; i++)
        if (strcmp(signature->parameters[i].name, name) == 0)
            return i;
    return -1;
}

const AttributeDeclaration *signature_attribute(const Signature *signature, const char *name)
{
    for (int i = 0; i < signature->attribute_count; i++)
        if (strcmp(signature->attributes[i].name, name) == 0)
            return &signature->attributes[i];
    return NULL;
}

const Attribute *attr_or_default(const Signature *signature, Attributes list, const char *name)
{
    const Attribute *given = attr_find(list, name);
    const AttributeDeclaration *declared = given ? NULL : signature_attribute(signature, name);
    return declared ? declared->fallback : given;
}
