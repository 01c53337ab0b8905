#include "src/target/target.h"

const char *recording_name(Recording recording)
{
    return recording == RECORD_ALL ? "all" : recording == RECORD_NONE ? "none" : "fixed";
}

const char *qualified_op_name(Arena *arena, OpKind kind)
{
    const char *domain = domain_infos[op_infos[kind].domain].name;
    return *domain ? arena_format(arena, "%s.%s", domain, op_name(kind)) : op_name(kind);
}

bool has_quirk(const Target *target, Quirk quirk)
{
    QuirkSetting setting = target->quirks[quirk];
    return setting == QUIRK_BY_SCOPE ? quirk_infos[quirk].scope == QUIRK_OF_ALL : setting == QUIRK_PRESENT;
}

/* ONNX Runtime has some operators at opsets before their own, but the checker does not. */
static bool is_too_new(const Target *target, OpKind kind)
{
    if (!target->opset || op_infos[kind].domain != DOMAIN_ONNX)
        return false;
    const Signature *signature = signature_at(kind, target->opset);
    return !signature || (signature->nonstandard && !newest_signature(kind)->nonstandard);
}

bool target_has_operator(const Target *target, OpKind kind, ElementType type)
{
    return !is_too_new(target, kind) && target->lacks[kind] != ALL_TYPES &&
           !(type && target->lacks[kind] & type_bit(type));
}

ElementType main_type(const Node *node)
{
    const Parameter *result = node->signature ? signature_output(node->signature, 0) : NULL;
    for (int i = 0; result && result->variable && i < node->input_count; i++) {
        const Parameter *parameter = signature_input(node->signature, i);
        if (parameter && parameter->variable == result->variable && node_input(node, i))
            return node_input(node, i)->fact.type;
    }
    const Value *data = node->kind == OP_CONSTANT_OF_SHAPE ? NULL : node_input(node, 0);
    return data ? data->fact.type : node->output_count ? node->outputs[0]->fact.type : TYPE_UNKNOWN;
}

static bool has_custom_operator(const Target *target, const Node *node)
{
    for (size_t i = 0; i < target->custom_operators.count; i++)
        if (node_has_operator(node, target->custom_operators.at[i]))
            return true;
    return !target->lacks[OP_UNKNOWN] || node->callee;
}

Lack target_lack(const Target *target, const Node *node)
{
    if (node->kind ? !target_has_operator(target, node->kind, TYPE_UNKNOWN) : !has_custom_operator(target, node))
        return LACKS_OPERATOR;
    int rank = 0;
    for (int i = 0; i < node->input_count + node->output_count; i++) {
        const Value *value = i < node->input_count ? node_input(node, i) : node->outputs[i - node->input_count];
        /* A stored shape or list of axes is int64 in every runtime. */
        const Parameter *parameter =
            node->signature && i < node->input_count ? signature_input(node->signature, i) : NULL;
        if (!value || (parameter && parameter->types == type_bit(TYPE_INT64) && value->fact.constant))
            continue;
        if (value->fact.type && target->lacks_types & type_bit(value->fact.type))
            return LACKS_TYPE;
        rank = value->fact.rank > rank ? value->fact.rank : rank;
    }
    if (node->kind && !target_has_operator(target, node->kind, main_type(node)))
        return LACKS_KERNEL;
    return target->max_rank && rank > target->max_rank ? LACKS_RANK : LACKS_NOTHING;
}

bool is_storage_type(ElementType type)
{
    return is_real(type) ? element_info(type)->bits <= 8 : is_integer(type) && element_info(type)->bits < 8;
}

bool runtimes_have(const Target *target, OpKind kind, ElementType type)
{
    if (!has_quirk(target, QUIRK_MISSING_KERNELS))
        return true;
    switch (kind) {
    case OP_GEMM:
        return type == TYPE_FLOAT || type == TYPE_FLOAT16 || type == TYPE_DOUBLE;
    case OP_LAYER_NORMALIZATION:
        return type == TYPE_FLOAT || type == TYPE_FLOAT16;
    case OP_NON_ZERO:
        return type == TYPE_FLOAT || type == TYPE_INT32 || type == TYPE_INT64;
    default:
        return kind == OP_CAST || !is_storage_type(type);
    }
}

const char *lack_text(Arena *arena, const Target *target, const Node *node, Lack lack)
{
    if (lack == LACKS_OPERATOR)
        return arena_format(arena, "the target has no %s", operator_label(arena, node));
    if (lack == LACKS_RANK)
        return arena_format(arena, "the target takes no rank above %d", target->max_rank);
    if (lack == LACKS_KERNEL)
        return arena_format(arena, "the target does not have it for %s", element_name(main_type(node)));
    ElementType type = TYPE_UNKNOWN;
    for (int i = 0; i < node->input_count + node->output_count && !(type && target->lacks_types & type_bit(type));
         i++) {
        const Value *value = i < node->input_count ? node_input(node, i) : node->outputs[i - node->input_count];
        type = value ? value->fact.type : TYPE_UNKNOWN;
    }
    return arena_format(arena, "the target has no %s", element_name(type));
}
