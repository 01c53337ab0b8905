/* Sequences and optionals that are built and read back. Measure: the sequence nodes other than SequenceConstruct. */
#include "passes/rewriter.h"

enum { MAX_STEPS = 1 << 10 };

typedef struct Items {
    Value **at; /* with room for one more */
    int count;
} Items;

static bool position_in(Rewriter *rw, const Node *node, int input, int length, int last, int *position)
{
    int64_t given = last;
    if (node_input(node, input) && !input_int(call_of(rw, node), input, &given))
        return false;
    given += given < 0 && given >= -length ? length : 0;
    *position = (int)given;
    return given >= 0 && given <= last;
}

static bool replay(Rewriter *rw, const Node *step, Items *items)
{
    int at;
    bool inserts = step->kind == OP_SEQUENCE_INSERT;
    if (!position_in(rw, step, inserts ? 2 : 1, items->count, items->count - !inserts, &at))
        return false;
    items->count += inserts ? 1 : -1;
    for (int i = items->count - 1; inserts && i >= at; i--)
        items->at[i] = i > at ? items->at[i - 1] : node_input(step, 1);
    for (int i = at; !inserts && i < items->count; i++)
        items->at[i] = items->at[i + 1];
    return true;
}

/* The tensors in a sequence that was constructed, and then changed at known positions. */
static bool items_of(Rewriter *rw, const Value *sequence, Items *items)
{
    VEC(const Node *) steps = {0};
    const Node *node = producer_of(sequence, OP_UNKNOWN);
    for (; node && steps.count < MAX_STEPS && (node->kind == OP_SEQUENCE_INSERT || node->kind == OP_SEQUENCE_ERASE);
         node = producer_of(node_input(node, 0), OP_UNKNOWN))
        VEC_PUSH(rw->arena, &steps, node);
    if (!node || (node->kind != OP_SEQUENCE_CONSTRUCT && node->kind != OP_SEQUENCE_EMPTY) ||
        node->input_count > MAX_ITEMS) /* each reader copies them all */
        return false;
    *items = (Items){NEW(rw->arena, Value *, (size_t)node->input_count + steps.count), node->input_count};
    for (int i = 0; i < node->input_count; i++)
        items->at[i] = node_input(node, i);
    while (steps.count)
        if (!replay(rw, steps.at[--steps.count], items))
            return false;
    return true;
}

/* SequenceAt([a, b], 1) => b */
static bool read_item(Rewriter *rw, Node *node)
{
    Items items;
    int at;
    return items_of(rw, node_input(node, 0), &items) && position_in(rw, node, 1, items.count, items.count - 1, &at) &&
           rewrite_to(rw, node, items.at[at]);
}

/* ConcatFromSequence([a, b]) => Concat(a, b). Stacking takes a node for each item, so it must save as many. */
static bool concat_items(Rewriter *rw, Node *node)
{
    Items items;
    const Value *sequence = node_input(node, 0);
    if (!items_of(rw, sequence, &items) || items.count == 0)
        return false;
    int64_t axis = attr_int(node->attributes, "axis", 0);
    if (attr_int(node->attributes, "new_axis", 0)) {
        if (items.count > 1 && !sole_producer(sequence, OP_SEQUENCE_INSERT))
            return false;
        for (int i = 0; i < items.count; i++)
            items.at[i] = emit_unsqueeze(rw, items.at[i], INTS(axis));
    }
    return rewrite_to(rw, node, emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", axis)), items.count, items.at));
}

/* A Constant that the sweep has not reached yet has no fact. */
static bool is_fixed(const Value *position)
{
    return position && (position->fact.constant || (position->producer && position->producer->kind == OP_CONSTANT));
}

static bool is_only_read_by_position(const Value *sequence)
{
    FOR_EACH_USE (use, sequence)
        if (use->user->kind != OP_SEQUENCE_AT || !is_fixed(node_input(use->user, 1)))
            return false;
    return true;
}

/* NULL unless the parts have fixed lengths, or the node is given a list of them. */
static const Node *emit_same_split(Rewriter *rw, const Node *node, int axis)
{
    const Fact *sequence = &node->outputs[0]->fact;
    Value *data = node_input(node, 0), *lengths = node_input(node, 1);
    int64_t *sizes = NEW(rw->arena, int64_t, sequence->length);
    bool fixed = true;
    for (int i = 0; i < sequence->length; i++) {
        Dim size = fact_dim(&sequence->items[i], axis);
        fixed &= dim_is_constant(size);
        sizes[i] = size.offset;
    }
    if (fixed)
        return emit_split(rw, data, axis, (Ints){sizes, sequence->length});
    if (!lengths || lengths->fact.rank != 1 || rw->opset < 13)
        return NULL;
    return emit_node(rw, OP_SPLIT, ATTRIBUTES(int_attribute("axis", axis)), 2,
                     (Value *[]){data, emit_cast(rw, lengths, TYPE_INT64)}, sequence->length);
}

/* SplitToSequence(x) => [Split(x)...], whose readers then take their parts */
static bool split_directly(Rewriter *rw, Node *node)
{
    const Fact *sequence = &node->outputs[0]->fact;
    Value *data = node_input(node, 0);
    int axis;
    if (sequence->length < 1 || sequence->length > MAX_STEPS || !is_only_read_by_position(node->outputs[0]) ||
        !normalize_axis(attr_int(node->attributes, "axis", 0), data->fact.rank, &axis))
        return false;
    bool squeezed = sequence->items[0].rank < data->fact.rank;
    const Node *split = squeezed ? NULL : emit_same_split(rw, node, axis);
    Value **parts = NEW(rw->arena, Value *, sequence->length);
    for (int i = 0; i < sequence->length && (squeezed || split); i++)
        parts[i] =
            split ? split->outputs[i]
                  : EMIT(rw, OP_GATHER, ATTRIBUTES(int_attribute("axis", axis)), data, emit_scalar(rw, TYPE_INT64, i));
    return rewrite_to(rw, node, emit(rw, OP_SEQUENCE_CONSTRUCT, NO_ATTRIBUTES, sequence->length, parts));
}

/* OptionalGetElement(Optional(x)) => x */
static bool unwrap_optional(Rewriter *rw, Node *node)
{
    Value *optional = node_input(node, 0);
    const Node *wrapper = producer_of(optional, OP_OPTIONAL);
    bool plain = optional->fact.kind == FACT_TENSOR || optional->fact.kind == FACT_SEQUENCE;
    return rewrite_to(rw, node, wrapper ? node_input(wrapper, 0) : plain ? optional : NULL);
}

const Rule sequence_rules[] = {
    {"read-sequence-item", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SEQUENCE_AT), read_item,
     "A SequenceAt at a known position becomes the tensor that was put there."},
    {"concat-sequence-items", LEVEL_EXACT, STAGE_CLEAN, ON(OP_CONCAT_FROM_SEQUENCE), concat_items,
     "A ConcatFromSequence of known items becomes a Concat."},
    {"split-directly", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SPLIT_TO_SEQUENCE), split_directly,
     "A SplitToSequence that is read at known positions becomes a Split."},
    {"unwrap-optional", LEVEL_EXACT, STAGE_CLEAN, ON(OP_OPTIONAL_GET_ELEMENT), unwrap_optional,
     "OptionalGetElement(Optional(x)) => x"},
    {0},
};
