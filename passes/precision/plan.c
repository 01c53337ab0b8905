#include "passes/precision/plan.h"

#include "src/ir/edit.h"

static const char no_form[] = "its operator has no form in that type at this opset";

static ElementType item_type(const Fact *fact)
{
    return fact->element ? item_type(fact->element) : fact->type;
}

bool is_planned(const Plan *plan, const Value *value)
{
    return value && item_type(&value->fact) == plan->from;
}

static Unit *root_of(Unit *unit)
{
    for (; unit->parent; unit = unit->parent)
        if (unit->parent->parent)
            unit->parent = unit->parent->parent;
    return unit;
}

static Unit *no_choice(const Plan *plan)
{
    return &plan->units[plan->unit_count - 1];
}

void keep(Unit *unit, const char *why)
{
    if (converts(unit))
        unit->why = why;
}

bool converts(const Unit *unit)
{
    return unit && !unit->why;
}

static void tie(const Plan *plan, Unit *a, Unit *b)
{
    if (!a || !b || a == b)
        return;
    keep(a, b->why);
    if (b != no_choice(plan))
        b->parent = a;
}

Unit *unit_of_value(const Plan *plan, const Value *value)
{
    return is_planned(plan, value) && value->kind != VALUE_CONSTANT ? root_of(&plan->units[value->id]) : NULL;
}

static bool has_graphs(const Node *node)
{
    return node->signature && node_subgraph(node, 0);
}

static Unit *own_unit(const Plan *plan, const Node *node)
{
    return root_of(&plan->units[plan->first_node_unit + node->id]);
}

/* ---- Operands and results, by the signature ---- */

static bool takes_either_type(const Node *node, int input)
{
    switch (node->kind) {
    case OP_CAST:
    case OP_SHAPE:
    case OP_SIZE:
        return true;
    case OP_CAST_LIKE:
        return input == 0;
    case OP_RESIZE: /* its region of interest, since version 11 */
        return input == 1 && node->signature->since > 10;
    case OP_ONE_HOT:
        return input < 2;
    default:
        return false;
    }
}

static bool allows(const Plan *plan, const Parameter *parameter)
{
    return parameter && (parameter_accepts(parameter, plan->to) ||
                         (parameter->types & ACCEPTS_SEQUENCE && !parameter_accepts(parameter, plan->from)));
}

const char *type_attribute_of(const Node *node)
{
    static const char *const names[] = {"to", "dtype", "output_dtype", "output_datatype"};
    if (node->kind == OP_CONSTANT_OF_SHAPE)
        return "value";
    for (int i = 0; node->signature && i < COUNT_OF(names); i++)
        if (signature_attribute(node->signature, names[i]) &&
            (node->kind != OP_DEQUANTIZE_LINEAR || attr_int(node->attributes, names[i], 0)))
            return names[i];
    return NULL;
}

static bool follows_an_operand(const Plan *plan, const Node *node, const Parameter *result)
{
    for (int i = 0; i < node->input_count; i++) {
        const Value *operand = node_input(node, i);
        const Parameter *parameter = signature_input(node->signature, i);
        bool shares_type = parameter && parameter->variable && parameter->variable == result->variable;
        bool is_contained = operand && (operand->fact.element || node->outputs[0]->fact.element);
        if (is_planned(plan, operand) && (shares_type || is_contained || node->kind == OP_DEQUANTIZE_LINEAR))
            return true;
    }
    return false;
}

static bool result_can_convert(const Plan *plan, const Node *node, int index)
{
    const Parameter *result = signature_output(node->signature, index);
    return allows(plan, result) && (follows_an_operand(plan, node, result) || type_attribute_of(node));
}

static bool is_understood(const Node *node)
{
    return node->signature && node->state != NODE_INVALID && node->kind != OP_BIT_CAST && node->kind != OP_CONSTANT;
}

Unit *unit_of_node(const Plan *plan, const Node *node)
{
    bool planned = false;
    for (int i = 0; i < node->input_count; i++)
        planned |= is_planned(plan, node_input(node, i)) && !takes_either_type(node, i);
    for (int i = 0; i < node->output_count; i++)
        planned |= is_planned(plan, node->outputs[i]);
    return planned && !is_sink(node) && !has_graphs(node) ? own_unit(plan, node) : NULL;
}

/* An operand that shares a type with a planned one is of that type, even if it comes from an unknown operator. */
static void learn_shared_types(Plan *plan, const Node *node)
{
    uint64_t planned_variables = 0;
    for (int round = 0; round < 2; round++) {
        for (int i = 0; i < node->input_count + node->output_count; i++) {
            int result = i - node->input_count;
            Value *value = result < 0 ? node_input(node, i) : node->outputs[result];
            const Parameter *parameter =
                result < 0 ? signature_input(node->signature, i) : signature_output(node->signature, result);
            if (!value || !parameter || !parameter->variable || parameter->arity == ARITY_MANY_MIXED)
                continue;
            uint64_t variable = UINT64_C(1) << parameter->variable % 64;
            Fact typed = fact_of_type(plan->from);
            if (value->fact.type == plan->from)
                planned_variables |= variable;
            else if (!item_type(&value->fact) && !value->fact.element && planned_variables & variable)
                value_learn(plan->arena, value, &typed);
        }
    }
}

/* ONNX Runtime registers these for half precision, and then refuses to run them. */
static bool reduces_by_scatter(const Node *node)
{
    return (node->kind == OP_SCATTER_ND || node->kind == OP_SCATTER_ELEMENTS) &&
           attr_choice(node->attributes, "reduction", CHOICES("none")) != 0;
}

static void plan_operator(Plan *plan, const Node *node)
{
    Unit *unit = unit_of_node(plan, node);
    if (!unit)
        return;
    if (!is_understood(node))
        keep(unit, "its operator is not known, or depends on the type's bits");
    else if (plan->target->lacks_types & type_bit(plan->to) || !target_has_operator(plan->target, node->kind, plan->to))
        keep(unit, "the target has no kernel for it in that type");
    else if (plan->to != TYPE_FLOAT && has_quirk(plan->target, QUIRK_MISSING_KERNELS) && reduces_by_scatter(node))
        keep(unit, "ONNX Runtime has no kernel for it in that type");

    bool has_choice = false;
    for (int i = 0; i < node->input_count; i++)
        has_choice |= unit_of_use(plan, &node->inputs[i]) == unit;
    for (int i = 0; i < node->output_count; i++) {
        const Value *result = node->outputs[i];
        if (!is_planned(plan, result)) {
            if (!item_type(&result->fact) && result->uses)
                keep(unit, "the type of its result is not known");
        } else if (is_understood(node) && result_can_convert(plan, node, i)) {
            tie(plan, unit, unit_of_value(plan, result));
            has_choice = true;
        } else {
            keep(unit_of_value(plan, result), no_form);
            keep(i == 0 ? unit : NULL, no_form);
        }
    }
    keep(has_choice ? NULL : unit, no_form);
}

/* ---- Inner graphs ---- */

static Value *result_at(const Node *node, int index)
{
    return index >= 0 && index < node->output_count ? node->outputs[index] : NULL;
}

static Value *input_at(const Graph *graph, int index)
{
    return index >= 0 && (size_t)index < graph->inputs.count ? graph->inputs.at[index] : NULL;
}

/* The first of the owner's operands that its body carries from trip to trip, and how many. */
static int first_carried(const Node *owner)
{
    return owner->kind == OP_LOOP ? 2 : 0;
}

static int count_carried(const Node *owner)
{
    return owner->kind == OP_LOOP   ? owner->input_count - 2
           : owner->kind == OP_SCAN ? owner->input_count - (int)attr_int(owner->attributes, "num_scan_inputs", 0)
                                    : 0;
}

int destinations_of(const Use *use, Value *destinations[2])
{
    const Node *user = use->user, *owner = is_sink(user) ? user->graph->owner : user;
    int index = use_index(use), count = 0;
    if (!owner || !has_graphs(owner) || (owner->kind == OP_SCAN && owner->signature->since < 9))
        return 0;
    const Graph *body = is_sink(user) ? user->graph : node_subgraph(owner, 0);
    int slot = is_sink(user) ? index - (owner->kind == OP_LOOP) : index - first_carried(owner);
    bool carried = slot >= 0 && slot < count_carried(owner);
    Value *inside = !is_sink(user) || carried ? input_at(body, slot + first_carried(owner)) : NULL;
    Value *outside = carried || (is_sink(user) && index < body->output_count) ? result_at(owner, slot) : NULL;
    if (inside)
        destinations[count++] = inside;
    if (outside)
        destinations[count++] = outside;
    return count;
}

static void plan_boundary(Plan *plan, const Node *node)
{
    const Node *owner = is_sink(node) ? node->graph->owner : node;
    for (int i = 0; i < node->input_count; i++) {
        Value *to[2];
        int count = destinations_of(&node->inputs[i], to);
        for (int j = 0; j < count; j++) {
            Unit *unit = unit_of_value(plan, to[j]);
            if (!is_planned(plan, node_input(node, i)) || !is_planned(plan, to[count - 1 - j]))
                keep(unit, "a type at the edge of its graph is not known");
            if (!allows(plan, signature_output(owner->signature, 0)))
                keep(unit, no_form);
            tie(plan, unit_of_value(plan, to[0]), unit);
        }
    }
}

Unit *unit_of_use(const Plan *plan, const Use *use)
{
    const Node *user = use->user;
    int index = use_index(use);
    if (!is_planned(plan, use->value) || (is_sink(user) && index >= user->graph->output_count))
        return NULL;
    if (user == plan->model->graph->sink)
        return root_of(&plan->units[plan->first_output_unit + (size_t)index]);
    if (is_sink(user) || has_graphs(user)) {
        Value *to[2];
        return destinations_of(use, to) && is_planned(plan, to[0]) ? unit_of_value(plan, to[0]) : no_choice(plan);
    }
    if (!is_understood(user))
        return no_choice(plan);
    bool allowed = allows(plan, signature_input(user->signature, index));
    return !allowed ? no_choice(plan) : takes_either_type(user, index) ? NULL : own_unit(plan, user);
}

/* ---- The whole model ---- */

static void list_nodes(Plan *plan, const Graph *graph)
{
    FOR_EACH_NODE (node, graph) {
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            list_nodes(plan, inner);
        VEC_PUSH(plan->arena, &plan->nodes, node);
        if (is_understood(node))
            learn_shared_types(plan, node);
    }
    VEC_PUSH(plan->arena, &plan->nodes, graph->sink);
}

/* What nothing here can retype: the ports of a graph whose owner is not understood, and unusable initializers. */
static void keep_untouchable(Plan *plan, const Node *node)
{
    const Node *owner = is_sink(node) ? node->graph->owner : node;
    bool is_foreign = owner && (!is_understood(owner) || (owner->kind == OP_SCAN && owner->signature->since < 9));
    for (size_t i = 0; is_foreign && is_sink(node) && i < node->graph->inputs.count; i++)
        keep(unit_of_value(plan, node->graph->inputs.at[i]), no_form);
    for (int i = 0; is_foreign && i < node->output_count; i++)
        keep(unit_of_value(plan, node->outputs[i]), no_form);
    for (int i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        if (value && (value->kind == VALUE_OPAQUE || (value->has_default && (!value->initializer || value->sparse))))
            keep(unit_of_value(plan, value), "its contents cannot be used");
    }
}

/* There is no Cast for a sequence or an optional, and hardly an operator for one of bfloat16. */
static void tie_containers(Plan *plan, const Node *node)
{
    for (int i = 0; i < node->input_count; i++) {
        const Value *value = node_input(node, i);
        if (!value || !value->fact.element)
            continue;
        tie(plan, unit_of_value(plan, value), unit_of_use(plan, &node->inputs[i]));
        keep(plan->to == TYPE_BFLOAT16 ? unit_of_value(plan, value) : NULL, no_form);
    }
}

Plan *plan_new(Arena *arena, Model *model, const Target *target, ElementType from, ElementType to)
{
    Plan *plan = COPY(arena, Plan, (&(Plan){arena, model, target, from, to}), 1);
    plan->first_node_unit = model->values_made + 1;
    plan->first_output_unit = plan->first_node_unit + model->nodes_made + 1;
    plan->unit_count = plan->first_output_unit + (size_t)model->graph->output_count + 1;
    plan->units = NEW(arena, Unit, plan->unit_count);
    keep(no_choice(plan), no_form);
    list_nodes(plan, model->graph);
    for (size_t i = 0; i < plan->nodes.count; i++) {
        const Node *node = plan->nodes.at[i];
        keep_untouchable(plan, node);
        (is_sink(node) || has_graphs(node) ? plan_boundary : plan_operator)(plan, node);
        tie_containers(plan, node);
    }
    return plan;
}

bool is_product(const Node *node)
{
    /* clang-format off */
    static const OpKind kinds[] = {
        OP_MATMUL, OP_GEMM, OP_CONV, OP_CONV_TRANSPOSE, OP_DEFORM_CONV, OP_EINSUM, OP_RNN, OP_GRU, OP_LSTM,
        OP_ATTENTION, OP_MS_ATTENTION, OP_MS_MULTI_HEAD_ATTENTION, OP_MS_GROUP_QUERY_ATTENTION, OP_MS_FUSED_CONV,
        OP_MS_FUSED_GEMM, OP_MS_FUSED_MATMUL, OP_MS_GEMM_FAST_GELU, OP_MS_MATMUL_NBITS, OP_MS_MATMUL_BNB4, OP_MS_MOE,
    };
    /* clang-format on */
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (node->kind == kinds[i])
            return true;
    return false;
}
