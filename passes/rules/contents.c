/* Shape arithmetic: each list of symbolic integers is computed once, from the cheapest source.
 * Measure: the length of the chain of nodes from a value back to the tensors whose shapes it reads. */
#include "passes/optimizer.h"
#include "passes/rewriter.h"

enum { MAX_SEARCH = 64 };

static bool contents_of(const Value *value, Dims *contents)
{
    const Fact *fact = &value->fact;
    *contents = (Dims){fact->contents, fact->contents ? (int)fact_count(fact).offset : 0};
    return fact->contents && dims_same(*contents, *contents); /* none is unknown */
}

static Slot *slot_for(const Rewriter *rw, ElementType type, Dims shape, Dims contents)
{
    uint64_t hash = hash_mix(type, (uint64_t)shape.count);
    for (int i = 0; i < shape.count + contents.count; i++)
        hash = hash_mix(hash, dim_hash(i < shape.count ? shape.at[i] : contents.at[i - shape.count]));
    return table_slot(&rw->optimizer->contents, hash, NULL, NULL);
}

/* A value with these contents that has been computed by the point where nodes are emitted. */
static Value *computed(const Rewriter *rw, ElementType type, Dims shape, Dims contents)
{
    Value *value = slot_for(rw, type, shape, contents)->item;
    Dims held;
    return value && available_at(value, rw->before) && value->fact.type == type && contents_of(value, &held) &&
                   dims_same(fact_dims(&value->fact), shape) && dims_same(held, contents)
               ? value
               : NULL;
}

static Value *computed_list(const Rewriter *rw, Dims list)
{
    return computed(rw, TYPE_INT64, DIMS(dim_of(list.count)), list);
}

static bool share_contents(Rewriter *rw, Node *node)
{
    bool changed = false;
    for (int i = 0; i < node->output_count; i++) {
        Value *value = node->outputs[i];
        Dims contents;
        if (!value->uses || !contents_of(value, &contents))
            continue;
        Value *earlier = computed(rw, value->fact.type, fact_dims(&value->fact), contents);
        if (earlier)
            changed |= rewrite_value(rw, value, earlier);
        else
            slot_for(rw, value->fact.type, fact_dims(&value->fact), contents)->item = value;
    }
    return changed;
}

/* Where each of `wanted` is among `held`. */
static bool positions_in(Arena *arena, Dims held, Dims wanted, Ints *positions)
{
    int64_t *found = NEW(arena, int64_t, wanted.count);
    for (int i = 0; i < wanted.count; i++) {
        while (found[i] < held.count && !dim_same(held.at[found[i]], wanted.at[i]))
            found[i]++;
        if (found[i] >= held.count)
            return false;
    }
    *positions = (Ints){found, wanted.count};
    return true;
}

/* The first input of the model that has all these dimensions. */
static Value *input_with(const Rewriter *rw, Dims wanted)
{
    const Graph *graph = rw->model->graph;
    Ints positions;
    for (size_t i = 0; i < graph->inputs.count && i < MAX_SEARCH; i++) {
        Value *input = graph->inputs.at[i];
        if (fact_has_rank(&input->fact) && positions_in(rw->arena, fact_dims(&input->fact), wanted, &positions))
            return input;
    }
    return NULL;
}

static Value *emit_shape(Rewriter *rw, Value *tensor)
{
    Value *earlier = tensor ? computed_list(rw, fact_dims(&tensor->fact)) : NULL;
    return earlier ? earlier : EMIT(rw, OP_SHAPE, NO_ATTRIBUTES, tensor);
}

/* Picks `wanted`, in this shape, out of a list that holds them. */
static Value *emit_pick(Rewriter *rw, Value *list, Dims wanted, Ints shape)
{
    Dims held;
    Ints positions;
    if (!list || !contents_of(list, &held) || !positions_in(rw->arena, held, wanted, &positions))
        return NULL;
    if (shape.count == 1 && dims_same(held, wanted))
        return list;
    return EMIT(rw, OP_GATHER, NO_ATTRIBUTES, list,
                emit_constant(rw, tensor_of_ints(rw->arena, TYPE_INT64, shape, positions.at)));
}

static bool is_list_at_hand(const Rewriter *rw, Dims list)
{
    return computed_list(rw, list) || input_with(rw, list) ||
           (list.count == 1 && computed(rw, TYPE_INT64, (Dims){0}, list));
}

static Value *emit_piece(Rewriter *rw, Dims piece)
{
    Value *value = computed_list(rw, piece);
    if (dim_is_constant(piece.at[0])) {
        int64_t *numbers = NEW(rw->arena, int64_t, piece.count);
        for (int i = 0; i < piece.count; i++)
            numbers[i] = piece.at[i].offset;
        return emit_ints(rw, (Ints){numbers, piece.count});
    }
    if (!value && input_with(rw, piece))
        value = emit_pick(rw, emit_shape(rw, input_with(rw, piece)), piece, INTS(piece.count));
    return value ? value : emit_unsqueeze(rw, computed(rw, TYPE_INT64, (Dims){0}, piece), INTS(0));
}

/* A run of constants, or else the longest list that is computed already, or else one element. */
static Dims next_piece(const Rewriter *rw, Dims rest)
{
    int length = 1;
    while (length < rest.count && dim_is_constant(rest.at[0]) == dim_is_constant(rest.at[length]))
        length++;
    while (length > 1 && !dim_is_constant(rest.at[0]) && !computed_list(rw, (Dims){rest.at, length}))
        length--;
    return (Dims){rest.at, length};
}

Value *emit_dims(Rewriter *rw, Dims dims)
{
    Value *whole = computed_list(rw, dims);
    if (whole || dims.count == 0)
        return whole ? whole : emit_ints(rw, NO_INTS);
    Dims *pieces = NEW(rw->arena, Dims, dims.count);
    int count = 0;
    for (int at = 0; at < dims.count; at += pieces[count++].count) {
        pieces[count] = next_piece(rw, (Dims){dims.at + at, dims.count - at});
        if (!dim_is_constant(dims.at[at]) && !is_list_at_hand(rw, pieces[count]))
            return NULL;
    }
    Value **parts = NEW(rw->arena, Value *, count);
    for (int i = 0; i < count; i++)
        parts[i] = emit_piece(rw, pieces[i]);
    return count == 1 ? parts[0] : emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), count, parts);
}

static bool reads_input_shape(const Node *node)
{
    const Node *shape =
        node->kind == OP_GATHER || node->kind == OP_SLICE ? producer_of(node_input(node, 0), OP_SHAPE) : NULL;
    return shape && node_input(shape, 0)->kind == VALUE_INPUT;
}

/* Unsqueeze(Gather(Shape(deep tensor), i)) => Gather(Shape(input), [j]) */
static bool read_dims_from_input(Rewriter *rw, Node *node)
{
    const Value *value = node->outputs[0];
    Dims wanted;
    Ints shape;
    if (node->kind == OP_SHAPE || value->fact.type != TYPE_INT64 || !contents_of(value, &wanted) ||
        reads_input_shape(node) || !fact_static_dims(rw->arena, &value->fact, &shape))
        return false;
    Value *input = input_with(rw, wanted);
    Value *list = input ? emit_shape(rw, input) : NULL;
    /* An equal list from elsewhere would not shorten the chain. */
    const Node *source = producer_of(list, OP_SHAPE);
    if (list && (!source || node_input(source, 0)->kind != VALUE_INPUT))
        return node_input(node, 0) != list && rewrite_to(rw, node, emit_pick(rw, list, wanted, shape));
    return rewrite_to(rw, node, emit_pick(rw, list, wanted, shape));
}

/* Unsqueeze(Gather(list, i)) => Gather(list, [i]), and so for any chain of moves within a list */
static bool pick_directly(Rewriter *rw, Node *node)
{
    const Value *value = node->outputs[0];
    Dims wanted;
    Dims held;
    Ints shape;
    Ints positions;
    if (!(node->traits & (MOVES | VIEW)) || node->output_count != 1 || !contents_of(value, &wanted) ||
        !fact_static_dims(rw->arena, &value->fact, &shape))
        return false;
    const Node *step = producer_of(node_input(node, 0), OP_UNKNOWN);
    for (int i = 0;
         step && step->traits & (MOVES | MOVES_ALL | VIEW) && i < (step->traits & MOVES_ALL ? step->input_count : 1);
         i++) {
        Value *list = node_input(step, i);
        if (list->fact.rank == 1 && contents_of(list, &held) && positions_in(rw->arena, held, wanted, &positions))
            return rewrite_to(rw, node, emit_pick(rw, list, wanted, shape));
    }
    return false;
}

static bool is_simplest_form(const Node *node)
{
    return node->kind == OP_CONCAT || node->kind == OP_SHAPE ||
           (node->traits & MOVES && producer_of(node_input(node, 0), OP_SHAPE));
}

/* Where(Equal(list, -1), ones, list) and the like => a Concat of pieces that are at hand */
static bool rebuild_list(Rewriter *rw, Node *node)
{
    const Value *value = node->outputs[0];
    Dims wanted;
    if (value->fact.type != TYPE_INT64 || value->fact.rank != 1 || node->output_count != 1 ||
        !contents_of(value, &wanted) || wanted.count < 2 || is_simplest_form(node))
        return false;
    Value *rebuilt = emit_dims(rw, wanted);
    const Node *producer = producer_of(rebuilt, OP_UNKNOWN);
    return producer && is_simplest_form(producer) && rewrite_to(rw, node, rebuilt);
}

/* Unsqueeze(a / 4) => Unsqueeze(a) / 4, where the list forms of the operands cost no more than the scalars */
static bool compute_as_list(Rewriter *rw, Node *node)
{
    const Node *step = sole_producer(node_input(node, 0), OP_UNKNOWN);
    Dims contents;
    if (!step || !(step->traits & ELEMENTWISE) || step->input_count != 2 || step->outputs[0]->fact.rank != 0 ||
        node->outputs[0]->fact.rank != 1 || !contents_of(node->outputs[0], &contents))
        return false;
    Value **operands = inputs_of(rw, step);
    int unsqueezed = 0;
    for (int i = 0; i < 2; i++) {
        if (operands[i]->fact.constant)
            continue;
        Value *list = contents_of(operands[i], &contents)
                          ? computed(rw, operands[i]->fact.type, DIMS(dim_of(1)), contents)
                          : NULL;
        unsqueezed += !list && !sole_producer(operands[i], OP_GATHER);
        operands[i] = list ? list : emit_unsqueeze(rw, operands[i], INTS(0));
    }
    return unsqueezed < 2 && rewrite_to(rw, node, emit(rw, step->kind, step->attributes, 2, operands));
}

/* Shape(Relu(x)) => Shape(x), which lets the Relu fuse or die */
static bool read_shape_earlier(Rewriter *rw, Node *node)
{
    (void)rw;
    Value *tensor = node_input(node, 0);
    for (int steps = 0; steps < MAX_SEARCH && tensor->producer; steps++) {
        const Node *producer = tensor->producer;
        int i = 0;
        while (i < producer->input_count && !same_shape(node_input(producer, i), tensor))
            i++;
        if (i == producer->input_count || producer->kind == OP_DEQUANTIZE_LINEAR)
            break;
        tensor = node_input(producer, i);
    }
    return rewrite_input(node, 0, tensor);
}

const Rule contents_rules[] = {
    {"share-contents", LEVEL_EXACT, STAGE_CLEAN, NULL, share_contents,
     "Small integer tensors that are proved equal are computed once."},
    {"read-dims-from-input", LEVEL_EXACT, STAGE_CLEAN, NULL, read_dims_from_input,
     "A dimension that an input has is read from that input's Shape."},
    {"pick-directly", LEVEL_EXACT, STAGE_CLEAN, NULL, pick_directly,
     "A chain of moves within a list of dimensions becomes one Gather."},
    {"rebuild-list", LEVEL_EXACT, STAGE_CLEAN, NULL, rebuild_list,
     "A list of dimensions that is computed the long way becomes one Concat."},
    {"compute-as-list", LEVEL_EXACT, STAGE_FUSE, ON(OP_UNSQUEEZE), compute_as_list,
     "Arithmetic on scalar dimensions that ends in a list is done on lists."},
    {"read-shape-earlier", LEVEL_EXACT, STAGE_CLEAN, ON(OP_SHAPE, OP_SIZE), read_shape_earlier,
     "Shape reads the earliest tensor of that shape in its chain."},
    {0},
};
