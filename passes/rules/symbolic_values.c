/* Shape arithmetic: each list of symbolic integers is computed once, from the cheapest source.
 * Measure: the length of the chain of nodes from a value back to the tensors whose shapes it reads. */
#include "passes/match/dim_lists.h"
#include "passes/match/match.h"

enum { MAX_CHAIN = 64 };

/* A value whose elements are proved to be those of an earlier one => that one */
static bool share_symbolic_value(Rewriter *rw, Node *node)
{
    bool changed = false;
    for (int i = 0; i < node->output_count; i++) {
        Value *value = node->outputs[i];
        Dims symbolic;
        if (!value->uses || !symbolic_value_of(value, &symbolic))
            continue;
        Value *earlier = find_computed(rw, value->fact.type, fact_dims(&value->fact), symbolic);
        if (earlier)
            changed |= rewrite_value(rw, value, earlier);
        else
            remember_computed(rw, value, symbolic);
    }
    return changed;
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
    if (node->kind == OP_SHAPE || value->fact.type != TYPE_INT64 || !symbolic_value_of(value, &wanted) ||
        reads_input_shape(node) || !fact_static_dims(rw->arena, &value->fact, &shape))
        return false;
    Value *input = input_with(rw, wanted);
    Value *list = input ? emit_shape(rw, input) : NULL;
    /* An equal list from elsewhere would not shorten the chain. */
    const Node *source = producer_of(list, OP_SHAPE);
    bool is_from_input = source && node_input(source, 0)->kind == VALUE_INPUT;
    return list && (is_from_input || node_input(node, 0) != list) &&
           rewrite_to(rw, node, emit_pick(rw, list, wanted, shape));
}

/* Unsqueeze(Gather(list, i)) => Gather(list, [i]), and so for any chain of moves within a list */
static bool pick_directly(Rewriter *rw, Node *node)
{
    const Value *value = node->outputs[0];
    Dims wanted;
    Dims held;
    Ints shape;
    Ints positions;
    if (!(node->traits & (MOVES_DATA | VIEW)) || node->output_count != 1 || !symbolic_value_of(value, &wanted) ||
        !fact_static_dims(rw->arena, &value->fact, &shape))
        return false;
    const Node *step = producer_of(node_input(node, 0), OP_UNKNOWN);
    for (int i = 0; step && step->traits & (MOVES_DATA | MOVES_ALL_DATA | VIEW) &&
                    i < (step->traits & MOVES_ALL_DATA ? step->input_count : 1);
         i++) {
        Value *list = node_input(step, i);
        if (list->fact.rank == 1 && symbolic_value_of(list, &held) && positions_in(rw->arena, held, wanted, &positions))
            return rewrite_to(rw, node, emit_pick(rw, list, wanted, shape));
    }
    return false;
}

static bool is_simplest_form(const Node *node)
{
    return node->kind == OP_CONCAT || node->kind == OP_SHAPE ||
           (node->traits & MOVES_DATA && producer_of(node_input(node, 0), OP_SHAPE));
}

/* Where(Equal(list, -1), ones, list) and the like => a Concat of pieces that are at hand */
static bool rebuild_list(Rewriter *rw, Node *node)
{
    const Value *value = node->outputs[0];
    Dims wanted;
    if (value->fact.type != TYPE_INT64 || value->fact.rank != 1 || node->output_count != 1 ||
        !symbolic_value_of(value, &wanted) || wanted.count < 2 || is_simplest_form(node))
        return false;
    Value *rebuilt = emit_dims(rw, wanted);
    const Node *producer = producer_of(rebuilt, OP_UNKNOWN);
    return producer && is_simplest_form(producer) && rewrite_to(rw, node, rebuilt);
}

/* Unsqueeze(a / 4) => Unsqueeze(a) / 4, where the list forms of the operands cost no more than the scalars */
static bool compute_as_list(Rewriter *rw, Node *node)
{
    const Node *step = sole_producer(node_input(node, 0), OP_UNKNOWN);
    Dims symbolic;
    /* A Clip's bound is a scalar, and lends the result no axis. */
    if (!step || !(step->traits & ELEMENTWISE) || step->kind == OP_CLIP || step->input_count != 2 ||
        step->outputs[0]->fact.rank != 0 || node->outputs[0]->fact.rank != 1 ||
        !symbolic_value_of(node->outputs[0], &symbolic))
        return false;
    Value **operands = inputs_of(rw, step);
    int unsqueezed = 0;
    for (int i = 0; i < 2; i++) {
        if (operands[i]->fact.constant)
            continue;
        Value *list = symbolic_value_of(operands[i], &symbolic)
                          ? find_computed(rw, operands[i]->fact.type, DIMS(dim_of(1)), symbolic)
                          : NULL;
        unsqueezed += !list && !sole_producer(operands[i], OP_GATHER);
        operands[i] = list ? list : emit_unsqueeze(rw, operands[i], INTS(0));
    }
    return unsqueezed < 2 && rewrite_to(rw, node, emit(rw, step->kind, step->attributes, 2, operands));
}

/* Runtimes have Size for fewer types than Shape. */
static bool can_measure(const Node *node, const Value *tensor)
{
    ElementType type = tensor->fact.type;
    return type == node_input(node, 0)->fact.type || (node->kind == OP_SHAPE && type && !is_storage_type(type));
}

static bool is_only_measured(const Value *tensor)
{
    FOR_EACH_USE (use, tensor)
        if (use->user->kind != OP_SHAPE && use->user->kind != OP_SIZE)
            return false;
    return true;
}

/* Whether it comes from a convolution or a product of matrices through steps that rules or runtimes fuse into those. A
 * Shape between them would prevent that. */
static bool ends_layer(const Value *tensor)
{
    enum { MAX_FUSED_STEPS = 4 };
    const Node *step = producer_of(tensor, OP_UNKNOWN);
    for (int i = 0; step && i < MAX_FUSED_STEPS; i++) {
        Value *constant;
        bool fuses = step->kind == OP_BATCH_NORMALIZATION || step->kind == OP_RELU || step->kind == OP_CLIP;
        step = sole_producer(fuses ? node_input(step, 0) : beside_constant(step, &constant), OP_UNKNOWN);
        if (step && (step->kind == OP_CONV || step->kind == OP_CONV_TRANSPOSE || step->kind == OP_GEMM ||
                     step->kind == OP_MATMUL))
            return !is_only_measured(tensor);
    }
    return false;
}

static Value *input_of_same_shape(const Node *measurer, const Value *tensor)
{
    const Node *producer = ends_layer(tensor) ? NULL : tensor->producer;
    for (int i = 0; producer && producer->kind != OP_DEQUANTIZE_LINEAR && i < producer->input_count; i++)
        if (same_shape(node_input(producer, i), tensor))
            return can_measure(measurer, node_input(producer, i)) ? node_input(producer, i) : NULL;
    return NULL;
}

/* Shape(Relu(x)) => Shape(x), which lets the Relu fuse or die */
static bool read_shape_earlier(Rewriter *rw, Node *node)
{
    Value *tensor = node_input(node, 0);
    int steps = 0;
    for (Value *earlier; steps < MAX_CHAIN && (earlier = input_of_same_shape(node, tensor)); steps++)
        tensor = earlier;
    if (!fact_has_rank(&tensor->fact))
        return false;
    /* Walking a long chain anew for each Shape would take quadratic time, so it skips to where the last walk ended. */
    Value **end = shape_source_slot(rw, fact_dims(&tensor->fact));
    if (steps < MAX_CHAIN)
        *end = tensor;
    else if (tensor->producer && same_shape(*end, tensor) && available_at(*end, tensor->producer) &&
             can_measure(node, *end))
        tensor = *end;
    return rewrite_input(node, 0, tensor);
}

const Rule symbolic_value_rules[] = {
    {"share-contents", LEVEL_EXACT, STAGE_CLEAN, NULL, share_symbolic_value,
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
     "Shape reads the earliest tensor of that shape in its chain, but none between a layer and its bias, norm or "
     "Relu."},
    {0},
};
