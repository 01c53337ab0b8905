#include "passes/hazards.h"

#include "src/tensor/compare.h"

bool is_zero_divisor(Arena *arena, const Target *target, const Use *use)
{
    const Fact *fact = &use->value->fact;
    return fact->constant && (use->user->kind == OP_DIV || use->user->kind == OP_MOD) && use_index(use) == 1 &&
           is_integer(fact->type) && has_quirk(target, QUIRK_STORED_ZERO_DIVISOR) &&
           tensor_holds_zero(arena, fact->constant);
}

bool is_hidden_divisor(const Node *division)
{
    const Node *inner = node_input(division, 1)->producer;
    const Value *dividend = node_input(division, 0);
    return inner && inner->kind == division->kind && node_input(inner, 1) == dividend && !dividend->fact.constant;
}

/* Axes, lengths or the like, which a runtime checks at load if it can see them. */
static bool is_inner_argument(const Use *use)
{
    const Tensor *tensor = use->value->fact.constant;
    return use->user->graph->owner && use->user->signature && use_index(use) > 0 && tensor &&
           tensor->count <= MAX_SYMBOLIC_ELEMENTS;
}

static bool is_empty_loop_state(const Use *use)
{
    const Tensor *tensor = use->value->fact.constant;
    return use->user->kind == OP_LOOP && use_index(use) >= 2 && tensor && tensor->count == 0;
}

const char *hazard_of(Arena *arena, const Target *target, const Value *value)
{
    FOR_EACH_USE (use, value) {
        const Node *reader = use->user;
        /* With any other dividend, the zero is hidden at the end: see shields.c. */
        if (is_zero_divisor(arena, target, use) &&
            (!reader->graph->owner || node_input(reader, 0)->fact.constant || is_hidden_divisor(reader)))
            return "ONNX Runtime refuses to load a division by a stored zero";
        if (is_empty_loop_state(use) && has_quirk(target, QUIRK_STORED_EMPTY_LOOP_STATE))
            return "OpenVINO refuses a Loop that starts from a stored empty tensor";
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
