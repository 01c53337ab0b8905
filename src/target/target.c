#include "src/target/target.h"
#include "src/target/misreadings.h"

const char *recording_name(Recording recording)
{
    return recording == RECORD_ALL ? "all" : recording == RECORD_NONE ? "none" : "fixed";
}

const char *qualified_op_name(Arena *arena, OpKind kind)
{
    const char *domain = domain_infos[op_infos[kind].domain].name;
    return *domain ? arena_format(arena, "%s.%s", domain, op_name(kind)) : op_name(kind);
}

void set_missing_types(Target *target, OpKind kind, TypeSet types)
{
    target->lacks[kind] = types;
    target->tolerates[kind] = false;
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

bool is_logical(OpKind kind)
{
    return kind == OP_AND || kind == OP_OR || kind == OP_XOR || kind == OP_NOT;
}

/* Such as the shape of a Reshape, the result of a comparison, or the condition of a Where. */
static bool is_demanded(const Node *node, const Parameter *parameter)
{
    return parameter && !is_logical(node->kind) &&
           (parameter->types == type_bit(TYPE_INT64) || parameter->types == type_bit(TYPE_BOOL));
}

static bool is_demanded_by_reader(const Use *use)
{
    return use->user->signature && is_demanded(use->user, signature_input(use->user->signature, use_index(use)));
}

static bool is_demanded_by_producer(const Value *value)
{
    const Node *node = value->producer;
    for (int i = 0; node && node->signature && i < node->output_count; i++)
        if (node->outputs[i] == value)
            return is_demanded(node, signature_output(node->signature, i));
    return false;
}

/* Where the specification allows only int64 or only bool, every target takes that type, and a Cast from or to it. */
static bool is_exempt(const Node *node, int index)
{
    int output = index - node->input_count;
    if (node->kind != OP_CAST)
        return node->signature && is_demanded(node, output < 0 ? signature_input(node->signature, index)
                                                               : signature_output(node->signature, output));
    if (output < 0)
        return is_demanded_by_producer(node_input(node, 0));
    FOR_EACH_USE (use, node->outputs[0])
        if (!is_demanded_by_reader(use))
            return false;
    return node->outputs[0]->fact.type == TYPE_INT64 || node->outputs[0]->fact.type == TYPE_BOOL;
}

/* The inputs, and then the outputs. */
static const Value *operand_at(const Node *node, int index)
{
    return index < node->input_count ? node_input(node, index) : node->outputs[index - node->input_count];
}

/* TYPE_UNKNOWN if there is none. */
static ElementType missing_type(const Target *target, const Node *node)
{
    for (int i = 0; i < node->input_count + node->output_count && target->lacks_types; i++) {
        const Value *value = operand_at(node, i);
        if (value && value->fact.type && target->lacks_types & type_bit(value->fact.type) && !is_exempt(node, i))
            return value->fact.type;
    }
    return TYPE_UNKNOWN;
}

bool is_broadcasting(OpKind kind)
{
    static const OpKind kinds[] = {
        OP_ADD, OP_SUB,  OP_MUL,   OP_DIV,   OP_MOD,  OP_POW,           OP_MAX,     OP_MIN,
        OP_SUM, OP_MEAN, OP_WHERE, OP_EQUAL, OP_LESS, OP_LESS_OR_EQUAL, OP_GREATER, OP_GREATER_OR_EQUAL,
        OP_AND, OP_OR,   OP_XOR};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (kinds[i] == kind)
            return true;
    return false;
}

bool target_has_rank(const Target *target, int rank)
{
    return rank == 0 ? !target->lacks_scalars : !target->max_rank || rank <= target->max_rank;
}

bool has_misfit_rank(const Target *target, const Node *node)
{
    for (int i = 0; i < node->input_count + node->output_count && (target->max_rank || target->lacks_scalars); i++) {
        const Value *value = operand_at(node, i);
        bool is_argument = value && value->kind == VALUE_CONSTANT && value->fact.rank == 0 &&
                           (i > 0 || node->kind == OP_RANGE) && !is_broadcasting(node->kind) && node->kind != OP_GATHER;
        if (value && !is_argument && !target_has_rank(target, value->fact.rank))
            return true;
    }
    return false;
}

Lack target_lack(const Target *target, const Node *node)
{
    if (node->callee && node->callee->kept)
        return LACKS_NOTHING;
    if (node->kind ? !target_has_operator(target, node->kind, TYPE_UNKNOWN) : !has_custom_operator(target, node))
        return LACKS_OPERATOR;
    if (missing_type(target, node))
        return LACKS_TYPE;
    if (node->kind && !target_has_operator(target, node->kind, main_type(node)))
        return LACKS_KERNEL;
    if (has_misfit_rank(target, node))
        return LACKS_RANK;
    return target->minds_spelling && misreading_of(target, node) != NO_QUIRK ? LACKS_SPELLING : LACKS_NOTHING;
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
    if (lack == LACKS_SPELLING)
        return arena_format(arena, "it meets the quirk %s", quirk_infos[misreading_of(target, node)].name);
    if (lack == LACKS_RANK && has_misfit_rank(&(Target){.max_rank = target->max_rank}, node))
        return arena_format(arena, "the target takes no rank above %d", target->max_rank);
    if (lack == LACKS_RANK)
        return "the target has no scalars";
    if (lack == LACKS_KERNEL)
        return arena_format(arena, "the target does not have it for %s", element_name(main_type(node)));
    ElementType type = missing_type(target, node);
    bool has_int32 = !(target->lacks_types & type_bit(TYPE_INT32));
    return arena_format(arena, "the target has no %s%s", element_name(type),
                        type == TYPE_INT64 && has_int32 ? ", and the values are not known to fit int32" : "");
}
