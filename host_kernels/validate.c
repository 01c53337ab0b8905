/* Checks a call against its signature, so that no kernel has to. */
#include "host_kernels/stages.h"

#include <string.h>

enum { MAX_VARIABLES = 32 };

static const AttributeDeclaration *declaration_of(const Signature *signature, const char *name)
{
    for (int i = 0; i < signature->attribute_count; i++)
        if (strcmp(signature->attributes[i].name, name) == 0)
            return &signature->attributes[i];
    return NULL;
}

/* Runtimes differ on whether any other value than 0 and 1 means true. Of transA and transB, any does. */
static bool is_flag(const char *name)
{
    /* clang-format off */
    static const char *const flags[] = {
        "across_channels", "align_corners", "allowzero", "antialias", "broadcast", "ceil_mode", "center_point_box",
        "channels_last", "count_include_pad", "detect_negative", "detect_positive", "exclude_outside", "exclusive",
        "fmod", "input_forget", "interleaved", "inverse", "is_case_sensitive", "is_causal", "is_test", "keepdims",
        "largest", "layout", "linear_before_reset", "new_axis", "noop_with_empty_axes", "normalize_variance",
        "one_class", "onesided", "past_present_share_buffer", "periodic", "reverse", "saturate", "select_last_index",
        "sorted", "spatial", "storage_order", "training_mode", "upper", "zeros",
    };
    /* clang-format on */
    for (int i = 0; i < COUNT_OF(flags); i++)
        if (flags[i][0] == name[0] && strcmp(flags[i], name) == 0)
            return true;
    return false;
}

static bool validate_attributes(Call *call)
{
    const Signature *signature = call->signature;
    for (int i = 0; i < call->attributes.count; i++) {
        const Attribute *attribute = &call->attributes.at[i];
        const AttributeDeclaration *declared = declaration_of(signature, attribute->name);
        if (!declared)
            return decline(call, "the attribute %s is not known", attribute->name);
        if (declared->type != attribute->type || attribute->reference)
            return invalid(call, "the attribute %s has the wrong type", attribute->name);
        if (attr_find(call->attributes, attribute->name) != attribute)
            return invalid(call, "the attribute %s is given twice", attribute->name);
        if (attribute->type == ATTRIBUTE_INT && attribute->i != 0 && attribute->i != 1 && is_flag(attribute->name))
            return decline(call, "the attribute %s is neither 0 nor 1", attribute->name);
    }
    for (int i = 0; i < signature->attribute_count; i++)
        if (signature->attributes[i].required && !attr_find(call->attributes, signature->attributes[i].name))
            return invalid(call, "the attribute %s is missing", signature->attributes[i].name);
    return true;
}

static bool accepts(const Call *call, const Parameter *parameter, const Fact *fact)
{
    switch (fact->kind) {
    case FACT_UNKNOWN:
        return true;
    case FACT_TENSOR:
        if (fact->type == TYPE_UNKNOWN)
            return parameter->types & ~(ACCEPTS_SEQUENCE | ACCEPTS_OTHER);
        return parameter_accepts(parameter, fact->type) ||
               (call->op && call->op->traits & ACCEPTS_INTEGERS && is_integer(fact->type));
    default:
        return parameter->types & (fact->kind == FACT_SEQUENCE ? ACCEPTS_SEQUENCE : ACCEPTS_OTHER);
    }
}

static bool validate_inputs(Call *call, ElementType *bound)
{
    for (int i = 0; i < call->input_count; i++) {
        const Parameter *parameter = signature_input(call->signature, i);
        const Fact *fact = call->in[i];
        if (!parameter)
            return invalid(call, "%d inputs are too many", call->input_count);
        if (!fact && parameter->arity != ARITY_OPTIONAL)
            return invalid(call, "input %d is missing", i);
        if (fact && !accepts(call, parameter, fact))
            return invalid(call, "input %d cannot be %s", i, fact_text(call->arena, fact));
        if (!fact || !fact->type || !parameter->variable)
            continue;
        ElementType *type = &bound[parameter->variable % MAX_VARIABLES];
        if (*type && *type != fact->type)
            return invalid(call, "the inputs mix %s and %s", element_name(*type), element_name(fact->type));
        *type = fact->type;
    }
    return true;
}

static Fact implied_output(const Parameter *parameter, const ElementType *bound)
{
    TypeSet types = parameter->types;
    if (types & (ACCEPTS_SEQUENCE | ACCEPTS_OTHER))
        return fact_unknown();
    bool single = types && (types & (types - 1)) == 0;
    ElementType type = bound[parameter->variable % MAX_VARIABLES];
    return fact_of_type(!type && single ? element_type_of(__builtin_ctzll(types)) : type);
}

bool validate_call(Call *call)
{
    const Signature *signature = call->signature;
    ElementType bound[MAX_VARIABLES] = {0};
    if (call->input_count < signature->min_inputs)
        return invalid(call, "%d inputs are too few", call->input_count);
    if (call->output_count < max_int(signature->min_outputs, 1) || !signature_output(signature, call->output_count - 1))
        return invalid(call, "it cannot have %d outputs", call->output_count);
    if (!validate_attributes(call) || !validate_inputs(call, bound))
        return false;
    for (int i = 0; i < call->output_count; i++)
        call->out[i] = implied_output(signature_output(signature, i), bound);
    return true;
}
