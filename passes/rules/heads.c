/* Work on heads that Attention does itself. Measure: the number of nodes. */
#include "passes/match/match.h"

enum { QUERY, KEY, VALUE, MASK, PAST_KEY, PAST_VALUE };

/* The heads of [batch, heads * n, length, size] once each, if it repeats each of them n times in a row. */
static Value *distinct_heads(Rewriter *rw, const Value *repeated)
{
    const Node *view = sole_producer(repeated, OP_RESHAPE);
    const Node *expand = view ? sole_producer(node_input(view, 0), OP_EXPAND) : NULL;
    if (!expand || expand->outputs[0]->fact.rank != 5)
        return NULL;
    Value *once = node_input(expand, 0);
    const Dim *wide = expand->outputs[0]->fact.dims;
    Dim heads = dim_mul(wide[1], wide[2]);
    bool repeats = dim_is_constant(heads) && heads.offset > 0 &&
                   dims_same(fact_dims(&once->fact), DIMS(wide[0], wide[1], dim_of(1), wide[3], wide[4])) &&
                   dims_same(fact_dims(&repeated->fact), DIMS(wide[0], heads, wide[3], wide[4]));
    return repeats ? emit_squeeze(rw, once, INTS(2)) : NULL;
}

/* Attention(q, Repeat(k), Repeat(v)) => Attention(q, k, v), where no cache comes in or goes out */
static bool group_queries(Rewriter *rw, Node *node)
{
    if (node->output_count != 1 || node_input(node, PAST_KEY) || node_input(node, PAST_VALUE) ||
        attr_find(node->attributes, "kv_num_heads"))
        return false;
    Value **inputs = inputs_of(rw, node);
    inputs[KEY] = distinct_heads(rw, inputs[KEY]);
    inputs[VALUE] = distinct_heads(rw, inputs[VALUE]);
    return inputs[KEY] && inputs[VALUE] &&
           dim_same(fact_dim(&inputs[KEY]->fact, 1), fact_dim(&inputs[VALUE]->fact, 1)) &&
           rewrite_to(rw, node, emit(rw, OP_ATTENTION, node->attributes, node->input_count, inputs));
}

const Rule head_rules[] = {
    {"group-queries", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ATTENTION), group_queries,
     "Attention takes key and value heads without their repeats (opset 23)."},
    {0},
};
