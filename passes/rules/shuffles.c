/* Rolls, window partitions and channel shuffles, as one Gather. Measure: the number of nodes.
 *
 * The moves are replayed on the positions of whole rows. Some first and last axes, which may be dynamic, stay out of
 * it: each is taken as 1 long. */
#include "passes/match/dim_lists.h"
#include "passes/match/match.h"
#include "passes/match/region.h"

enum { MAX_ROWS = 1 << 16 };

typedef struct Shuffle {
    Rewriter *rw;
    Region region;
    bool small_list; /* single elements may move, and no axis stays out */
    Value *source;
    int leading, trailing; /* axes that no step touches */
} Shuffle;

static bool moves_rows(const Node *node)
{
    bool fixed = node->kind == OP_SLICE || node->kind == OP_GATHER;
    for (int i = 1; fixed && i < node->input_count; i++)
        fixed = !node_input(node, i) || node_input(node, i)->kind == VALUE_CONSTANT;
    bool small = node->input_count <= MAX_SIBLINGS && node->output_count <= MAX_SIBLINGS;
    Dims symbolic; /* a list that has one is left to symbolic_values.c */
    return small && !symbolic_value_of(node->outputs[0], &symbolic) && !reads_dequantized(node) &&
           (fixed || is_view(node) || is_transpose(node) || node->kind == OP_CONCAT || node->kind == OP_SPLIT);
}

static int data_inputs(const Node *node)
{
    return node->kind == OP_CONCAT ? node->input_count : 1;
}

static bool find_source(Shuffle *shuffle)
{
    shuffle->source = NULL;
    for (int i = 0; i < shuffle->region.count; i++) {
        const Node *node = shuffle->region.nodes[i];
        for (int j = 0; j < data_inputs(node); j++) {
            Value *input = node_input(node, j);
            if (region_index(&shuffle->region, input->producer) >= 0)
                continue;
            if (shuffle->source && shuffle->source != input)
                return false;
            shuffle->source = input;
        }
    }
    return shuffle->source && fact_has_rank(&shuffle->source->fact);
}

static bool touches(Rewriter *rw, const Node *node, int axis)
{
    SliceRange *ranges;
    Ints order;
    int own;
    if (is_transpose(node))
        return !transpose_order(rw, node, &order) || order.at[axis] != axis;
    if (node->kind == OP_SLICE)
        return !ranges_of(rw, node, &ranges) || ranges[axis].step != 1 || !dim_is(ranges[axis].start, 0);
    return !is_view(node) && (!axis_of(node, 0, &own) || own == axis);
}

/* Whether every step leaves this axis of the source as it is. A negative one counts from the end. */
static bool stays(const Shuffle *shuffle, int axis)
{
    for (int i = 0; i < shuffle->region.count; i++) {
        const Node *node = shuffle->region.nodes[i];
        int rank = node_input(node, 0)->fact.rank;
        for (int j = 0; j < node->output_count; j++) {
            const Fact *output = &node->outputs[j]->fact;
            if (min_int(output->rank, rank) <= shuffle->leading + shuffle->trailing + 1 ||
                !dim_same(fact_dim(output, axis), fact_dim(&shuffle->source->fact, axis)))
                return false;
        }
        if (touches(shuffle->rw, node, axis < 0 ? axis + rank : axis))
            return false;
    }
    return true;
}

/* The shape of the positions that stand for a value. */
static bool row_shape(const Shuffle *shuffle, const Value *value, Ints *shape)
{
    Fact rows = fact_copy(shuffle->rw->arena, &value->fact);
    for (int i = 0; i < rows.rank; i++)
        if (i < shuffle->leading || i >= rows.rank - shuffle->trailing)
            rows.dims[i] = dim_of(1);
    int64_t count;
    return fact_static_dims(shuffle->rw->arena, &rows, shape) && shape_count(*shape, &count) && count > 0 &&
           count <= MAX_ROWS;
}

static Tensor *list_of(Arena *arena, int64_t item)
{
    return tensor_of_ints(arena, TYPE_INT64, INTS(1), &item);
}

/* The positions in one output of a step, given those in its data inputs. */
static Tensor *replay(const Shuffle *shuffle, const Node *node, int output, const Tensor **inputs)
{
    Arena *arena = shuffle->rw->arena;
    Call *call = call_of(shuffle->rw, node);
    Ints shape;
    int axis;
    if (!row_shape(shuffle, node->outputs[output], &shape))
        return NULL;
    if (is_view(node))
        return inputs[0]->count == ints_product(shape) ? tensor_view(arena, inputs[0], shape) : NULL;
    if (node->kind != OP_SPLIT)
        return apply(call, node->kind, node->attributes, node->input_count, inputs);
    if (!axis_of(node, 0, &axis))
        return NULL;
    int64_t start = 0;
    for (int i = 0; i < output; i++)
        start += fact_dim(&node->outputs[i]->fact, axis).offset;
    return APPLY(call, OP_SLICE, NO_ATTRIBUTES, inputs[0], list_of(arena, start),
                 list_of(arena, start + shape.at[axis]), list_of(arena, axis));
}

/* For each row of the region's result, its position among the source's. */
static const Tensor *final_positions(const Shuffle *shuffle)
{
    Arena *arena = shuffle->rw->arena;
    const Region *region = &shuffle->region;
    const Tensor **positions[MAX_REGION] = {0};
    Ints shape;
    if (!row_shape(shuffle, shuffle->source, &shape))
        return NULL;
    const Tensor *first = tensor_of_ints(arena, TYPE_INT64, shape, ints_range(arena, 0, (int)ints_product(shape)).at);
    for (int i = region->count - 1; i >= 0; i--) {
        const Node *node = region->nodes[i];
        const Tensor **inputs = NEW(arena, const Tensor *, node->input_count);
        for (int j = 0; j < node->input_count; j++) {
            const Value *input = node_input(node, j);
            int member = j < data_inputs(node) ? region_index(region, input->producer) : -1;
            inputs[j] = j < data_inputs(node) ? first : input ? input->fact.constant : NULL;
            for (int k = 0; member > i && k < input->producer->output_count; k++)
                inputs[j] = input->producer->outputs[k] == input ? positions[member][k] : inputs[j];
        }
        positions[i] = NEW(arena, const Tensor *, node->output_count);
        for (int j = 0; j < node->output_count; j++)
            if (!(positions[i][j] = replay(shuffle, node, j, inputs)))
                return NULL;
    }
    return positions[0] ? positions[0][0] : NULL;
}

static Value *emit_shuffle(Shuffle *shuffle)
{
    Rewriter *rw = shuffle->rw;
    const Fact *source = &shuffle->source->fact;
    while (!shuffle->small_list && stays(shuffle, -1 - shuffle->trailing))
        shuffle->trailing++;
    while (!shuffle->small_list && stays(shuffle, shuffle->leading))
        shuffle->leading++;
    int end = source->rank - shuffle->trailing;
    bool needs_view = end - shuffle->leading != 1;
    bool worthwhile = shuffle->small_list
                          ? dim_at_most(fact_count(source), dim_of(MAX_SYMBOLIC_ELEMENTS))
                          : !dim_at_most(dims_product(dims_between(source, end, source->rank)), dim_of(1));
    if (shuffle->region.count <= 1 + needs_view || !worthwhile)
        return NULL;
    const Tensor *positions = final_positions(shuffle);
    if (!positions || !affords(rw, tensor_file_size(positions)))
        return NULL;
    Dim *flat = NEW(rw->arena, Dim, shuffle->leading + 1 + shuffle->trailing);
    for (int i = 0; i <= shuffle->leading + shuffle->trailing; i++)
        flat[i] = i == shuffle->leading ? dims_product(dims_between(source, i, end))
                                        : source->dims[i < shuffle->leading ? i : end + i - shuffle->leading - 1];
    Ints moved = ints_slice(tensor_dims(positions), shuffle->leading, positions->rank - shuffle->trailing);
    Value *rows = emit_view(rw, shuffle->source, (Dims){flat, shuffle->leading + 1 + shuffle->trailing});
    return EMIT(rw, OP_GATHER, ATTRIBUTES(int_attribute("axis", shuffle->leading)), rows,
                rows ? emit_constant(rw, tensor_view(rw->arena, positions, moved)) : NULL);
}

static bool gather_moves(Rewriter *rw, Node *node, bool small_list)
{
    Region region = {{node}, 1};
    if (!moves_rows(node))
        return false;
    while (region_grow(&region, moves_rows))
        continue;
    for (; region.count > 1; region.count--) {
        Shuffle shuffle = {rw, region, small_list};
        Value *gathered = find_source(&shuffle) ? emit_shuffle(&shuffle) : NULL;
        if (same_shape(gathered, node->outputs[0]))
            return rewrite_to(rw, node, gathered);
    }
    return false;
}

/* Moves of whole rows of one tensor => Gather */
static bool moves_to_gather(Rewriter *rw, Node *node)
{
    return gather_moves(rw, node, false);
}

/* Reshape(Transpose(Slice(Reshape(pads)))), as PyTorch orders a Pad's amounts => Gather(pads) */
static bool reorder_list(Rewriter *rw, Node *node)
{
    const Fact *list = &node->outputs[0]->fact;
    return list->type == TYPE_INT64 && list->rank == 1 && dim_at_most(list->dims[0], dim_of(MAX_SYMBOLIC_ELEMENTS)) &&
           gather_moves(rw, node, true);
}

const Rule shuffle_rules[] = {
    {"reorder-list", LEVEL_EXACT, STAGE_FINISH, ON(OP_RESHAPE, OP_SQUEEZE, OP_CONCAT), reorder_list,
     "A chain of moves within a short list of integers becomes one Gather."},
    {"moves-to-gather", LEVEL_AGGRESSIVE, STAGE_FINISH, ON(OP_RESHAPE, OP_FLATTEN, OP_TRANSPOSE, OP_CONCAT),
     moves_to_gather, "Rolls, window partitions and channel shuffles of whole rows become one Gather."},
    {0},
};
