/* Where a change in the last bit could become a whole step, so that only exact rules may run: before a quantizer, and
 * in a length that is scaled as a real. */
#include "passes/analysis/sensitivity.h"

#include <string.h>

enum { MAX_STEPS_FROM_LENGTHS = 32 };

bool is_quantizer(const Node *node)
{
    if (node->kind == OP_UNKNOWN) /* such as DynamicQuantizeLSTM, or TensorRT's own QuantizeLinear */
        return strstr(node->op_type, "Quantize");
    return node->kind == OP_QUANTIZE_LINEAR || node->kind == OP_DYNAMIC_QUANTIZE_LINEAR ||
           node->kind == OP_MS_QUANTIZE_LINEAR || node->kind == OP_MS_DYNAMIC_QUANTIZE_MATMUL;
}

void mark_quantizer_feeders(const Graph *graph)
{
    graph->sink->feeds_quantizer = graph->owner && graph->owner->feeds_quantizer;
    for (Node *node = graph->sink->previous; node; node = node->previous) {
        node->feeds_quantizer = false;
        for (int i = 0; i < node->output_count; i++)
            FOR_EACH_USE (use, node->outputs[i])
                node->feeds_quantizer |= use->user->feeds_quantizer || is_quantizer(use->user);
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            mark_quantizer_feeders(inner);
    }
}

/* Whether a list or a short tensor is computed from a Shape, within so many steps. */
static bool comes_from_lengths(const Value *value, int *steps_left)
{
    const Node *producer = value ? value->producer : NULL;
    if (!producer || (*steps_left)-- <= 0)
        return false;
    if (producer->kind == OP_SHAPE || producer->kind == OP_SIZE)
        return true;
    const Fact *fact = &value->fact;
    bool is_short =
        fact->rank == 1 || (fact_is_static(fact) && dim_at_most(fact_count(fact), dim_of(MAX_SYMBOLIC_ELEMENTS)));
    for (int i = 0; is_short && i < producer->input_count; i++)
        if (comes_from_lengths(node_input(producer, i), steps_left))
            return true;
    return false;
}

bool is_rounding_sensitive(const Node *node)
{
    int steps_left = MAX_STEPS_FROM_LENGTHS;
    return node->feeds_quantizer || (node->output_count > 0 && is_real(node->outputs[0]->fact.type) &&
                                     comes_from_lengths(node->outputs[0], &steps_left));
}
