#include "passes/merge.h"

#include "src/ir/edit.h"
#include "src/tensor/compare.h"

#include <string.h>

static bool commutes(const Node *node)
{
    static const OpKind kinds[] = {OP_ADD, OP_MUL, OP_AND, OP_OR, OP_XOR, OP_EQUAL};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (node->kind == kinds[i])
            return node->traits & ELEMENTWISE;
    return false;
}

static uint64_t node_hash(const Node *node)
{
    uint64_t hash = hash_mix(attributes_hash(node->attributes), node->kind);
    uint64_t sum = 0;
    for (int i = 0; i < node->input_count; i++)
        sum += hash_mix(commutes(node) ? 0 : (uint64_t)i, (uintptr_t)node_input(node, i));
    return hash_mix(hash_mix(hash, sum), (uint64_t)node->output_count);
}

static bool same_inputs(const Node *a, const Node *b)
{
    if (commutes(a) && node_input(a, 0) == node_input(b, 1) && node_input(a, 1) == node_input(b, 0))
        return true;
    for (int i = 0; i < a->input_count; i++)
        if (node_input(a, i) != node_input(b, i))
            return false;
    return true;
}

static bool same_operator(const Node *a, const Node *b)
{
    return a->signature == b->signature &&
           (a->signature || (strcmp(a->op_type, b->op_type) == 0 && strcmp(a->domain, b->domain) == 0));
}

static bool computes_same(const Node *a, const Node *b)
{
    return same_operator(a, b) && a->input_count == b->input_count && a->output_count == b->output_count &&
           same_inputs(a, b) && attributes_equal(a->attributes, b->attributes);
}

/* Identity takes no maps, and both sequences and optionals only from opset 16. A model of other domains alone lacks it.
 */
static bool identity_takes(const Fact *fact, int64_t opset)
{
    if (fact->element)
        return opset >= 16 && identity_takes(fact->element, opset);
    return fact->kind == FACT_TENSOR && opset > 0 && !is_storage_type(fact->type);
}

bool needs_own_producer(const Value *value)
{
    return !identity_takes(&value->fact, value->graph->model->opsets.onnx) && value_is_output(value);
}

static bool must_stay(const Value *value)
{
    return value->pinned || needs_own_producer(value);
}

bool updates_statistics(const Node *node)
{
    return node->kind == OP_BATCH_NORMALIZATION && node->output_count > 1;
}

static bool is_overwritten(const Merger *merger, const Value *value)
{
    enum { FIRST_STATISTIC = 3 };
    if (merger->updates_statistics && has_quirk(&merger->journal->options->target, QUIRK_SHARED_STATISTICS))
        FOR_EACH_USE (use, value)
            if (updates_statistics(use->user) && use_index(use) >= FIRST_STATISTIC)
                return true;
    return false;
}

/* Exporters give each reader its own quantizer and its own quantized weight on purpose, so that a compiler can fuse
 * them into that reader. */
static bool keeps_quantizers_apart(const Merger *merger)
{
    return merger->journal->options->level < LEVEL_AGGRESSIVE;
}

static bool is_quantizer(const Node *node)
{
    return node->kind == OP_QUANTIZE_LINEAR || node->kind == OP_DEQUANTIZE_LINEAR ||
           node->kind == OP_MS_QUANTIZE_LINEAR || node->kind == OP_MS_DEQUANTIZE_LINEAR;
}

static bool is_quantized_weight(const Value *constant)
{
    FOR_EACH_USE (use, constant)
        if (is_quantizer(use->user) && use_index(use) == 0)
            return true;
    return false;
}

static bool can_stand_for(const Node *twin, const Node *node)
{
    return twin && twin->kind == node->kind && !twin->removed && twin->state >= NODE_INFERRED && precedes(twin, node) &&
           computes_same(twin, node);
}

/* A twin reads the same inputs. Looking through a short list of readers saves a miss of the cache in the table. */
static Node *find_twin(Merger *merger, Node *node)
{
    enum { FEW_READERS = 8 };
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        if (!input || input->use_count > FEW_READERS)
            continue;
        FOR_EACH_USE (use, input)
            if (can_stand_for(use->user, node))
                return use->user;
        return NULL;
    }
    Slot *slot = table_slot(&merger->nodes, node_hash(node), NULL, NULL);
    if (can_stand_for(slot->item, node))
        return slot->item;
    slot->item = node;
    return NULL;
}

bool merge_node(Merger *merger, Node *node)
{
    if (is_quantizer(node) && keeps_quantizers_apart(merger))
        return false;
    Node *twin =
        may_apply(merger->journal, PASS_MERGE_NODES) && !node_subgraph(node, 0) ? find_twin(merger, node) : NULL;
    if (!twin)
        return false;
    for (int i = 0; i < node->output_count; i++)
        if (must_stay(node->outputs[i]) || is_overwritten(merger, node->outputs[i]) ||
            is_overwritten(merger, twin->outputs[i]))
            return false;
    const char *label = rewrite_label(merger->journal, node);
    for (int i = 0; i < node->output_count; i++)
        if (node->outputs[i]->uses)
            value_replace(node->outputs[i], twin->outputs[i]);
    node_remove(node);
    record_rewrite(merger->journal, PASS_MERGE_NODES, label);
    return true;
}

static Value *live_constant(const Slot *slot)
{
    Value *value = slot->item;
    return value && value->kind == VALUE_CONSTANT ? value : NULL;
}

/* Where an equal constant is, or would go. A tensor is hashed whole only once another has begun the same way. */
static Slot *slot_for(Merger *merger, const Tensor *tensor)
{
    Slot *slot = table_slot(&merger->constants, tensor_quick_hash(tensor), NULL, NULL);
    Value *first = live_constant(slot);
    if (!slot->key && (!first || tensor_equal(first->fact.constant, tensor)))
        return slot;
    if (!slot->key)
        table_slot(&merger->crowded_constants, tensor_full_hash(first->fact.constant), NULL, NULL)->item = first;
    slot->key = merger; /* marks it as crowded */
    slot = table_slot(&merger->crowded_constants, tensor_full_hash(tensor), NULL, NULL);
    if (live_constant(slot) && !tensor_equal(live_constant(slot)->fact.constant, tensor))
        slot->item = NULL;
    return slot;
}

Value *find_constant(Merger *merger, const Tensor *tensor)
{
    return may_apply(merger->journal, PASS_MERGE_CONSTANTS) ? live_constant(slot_for(merger, tensor)) : NULL;
}

Value *merge_constant(Merger *merger, Value *constant)
{
    if (constant->merged || constant->sparse || !may_apply(merger->journal, PASS_MERGE_CONSTANTS))
        return constant;
    constant->merged = true;
    if (is_overwritten(merger, constant) || (keeps_quantizers_apart(merger) && is_quantized_weight(constant)))
        return constant;
    Slot *slot = slot_for(merger, constant->fact.constant);
    Value *twin = live_constant(slot);
    if (!twin)
        slot->item = constant;
    if (!twin || must_stay(constant))
        return constant;
    if (constant->uses) {
        value_replace(constant, twin);
        record_rewrite(merger->journal, PASS_MERGE_CONSTANTS, constant->name ? constant->name : "a constant");
    }
    return twin;
}
