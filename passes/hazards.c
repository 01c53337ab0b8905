#include "passes/hazards.h"

#include "src/ir/edit.h"
#include "src/tensor/compare.h"

static bool is_zero_divisor(Arena *arena, const Target *target, const Use *use)
{
    const Fact *fact = &use->value->fact;
    return (use->user->kind == OP_DIV || use->user->kind == OP_MOD) && use_index(use) == 1 && is_integer(fact->type) &&
           has_quirk(target, QUIRK_STORED_ZERO_DIVISOR) && tensor_holds_zero(arena, fact->constant);
}

void shield_zero_divisor(Inferrer *inferrer, const Target *target, Node *node)
{
    Value *divisor = node->graph->owner && node->input_count == 2 ? node_input(node, 1) : NULL;
    if (!divisor || divisor->kind != VALUE_CONSTANT || !is_zero_divisor(inferrer->scratch, target, &node->inputs[1]))
        return;
    Node *shield = node_new(node->graph, signature_at(OP_IDENTITY, node->graph->model->opsets.onnx), 1, 1);
    node_insert_before(shield, node);
    node_set_input(shield, 0, divisor);
    node_set_input(node, 1, shield->outputs[0]);
    infer_node(inferrer, shield);
}

/* Axes, lengths or the like, which a runtime checks at load if it can see them. */
static bool is_inner_argument(const Use *use)
{
    const Tensor *tensor = use->value->fact.constant;
    return use->user->graph->owner && use->user->signature && use_index(use) > 0 && tensor &&
           tensor->count <= MAX_SYMBOLIC_ELEMENTS;
}

const char *hazard_of(Arena *arena, const Target *target, const Value *value)
{
    FOR_EACH_USE (use, value) {
        const Node *reader = use->user;
        if (is_zero_divisor(arena, target, use))
            return "ONNX Runtime refuses to load a division by a stored zero";
        if (!has_quirk(target, QUIRK_CHECKS_DEAD_BRANCHES))
            continue;
        if (reader->state == NODE_INVALID && reader->graph->owner)
            return "its reader is invalid, and a runtime would refuse to load that with a constant";
        if (reader->state == NODE_OPAQUE && reader->reason.kind && is_inner_argument(use))
            return "its reader may be invalid, and a runtime would refuse to load that with a constant";
    }
    return NULL;
}

bool guards_hazard(Arena *arena, const Target *target, const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->fact.constant && hazard_of(arena, target, node->outputs[i]))
            return true;
    return false;
}

bool gives_inner_argument(const Node *node)
{
    for (int i = 0; i < node->output_count; i++)
        FOR_EACH_USE (use, node->outputs[i])
            if (is_inner_argument(use))
                return true;
    return false;
}
