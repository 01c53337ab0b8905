/* Moves around a Conv that its own kernel, strides and dilations can make. Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/match/phases.h"

enum { IMAGE_RANK = 4, SPATIAL = 2, MAX_BLOCK = 1 << 8, MAX_CHANNELS = 1 << 16 };

static bool is_plain_conv(const Node *node)
{
    return node && node->kind == OP_CONV && node->outputs[0]->fact.rank == IMAGE_RANK && !reads_dequantized(node) &&
           attr_choice(node->attributes, "auto_pad", CHOICES("NOTSET", "VALID")) >= 0;
}

static bool is_all_ones(Ints list)
{
    return list.count == 0 || ints_equal(list, INTS(1, 1));
}

/* With each entry of a list by axis times its axis's factor. An absent list holds `fallback`. */
static Attributes with_scaled(Arena *arena, Attributes attributes, const char *name, int64_t fallback,
                              const int *factors)
{
    Ints given = attr_ints(attributes, name);
    if (given.count == 0 && fallback == 0)
        return attributes;
    int count = given.count ? given.count : SPATIAL;
    int64_t *scaled = NEW(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        scaled[i] = saturating_mul(given.count ? given.at[i] : fallback, factors[i % SPATIAL]);
    return attributes_with(arena, attributes, ints_attribute(name, (Ints){scaled, count}));
}

/* ---- A dilation, as TensorFlow spells it ---- */

#define BATCH_FOR_CHANNELS INTS(1, 0, 2, 3)

/* The input of a Transpose that swaps the batch and the channels, or of a view that does where one of them is 1. */
static Value *before_swap(Rewriter *rw, const Value *value)
{
    const Node *node = sole_producer(value, OP_UNKNOWN);
    Value *data = node ? node_input(node, 0) : NULL;
    Ints order;
    if (!data)
        return NULL;
    if (transpose_order(rw, node, &order))
        return ints_equal(order, BATCH_FOR_CHANNELS) ? data : NULL;
    return is_view(node) && moves_only_ones(&data->fact, BATCH_FOR_CHANNELS) &&
                   dims_same(permute_dims(rw->arena, fact_dims(&data->fact), BATCH_FOR_CHANNELS),
                             fact_dims(&value->fact))
               ? data
               : NULL;
}

/* BatchToSpace(Conv(SpaceToBatch(x))) => Conv(x, dilations), where each is its sibling for depth between Transposes */
static bool fuse_dilation(Rewriter *rw, Node *node)
{
    const Node *conv = sole_producer(before_swap(rw, node_input(node, 0)), OP_CONV);
    const Node *spread =
        is_plain_conv(conv) ? sole_producer(before_swap(rw, node_input(conv, 0)), OP_SPACE_TO_DEPTH) : NULL;
    int64_t block = attr_int(node->attributes, "blocksize", 0);
    if (!spread || block > MAX_BLOCK || attr_int(spread->attributes, "blocksize", 0) != block ||
        attr_choice(node->attributes, "mode", CHOICES("DCR")) != 0 ||
        attr_choice(spread->attributes, "mode", CHOICES("DCR")) != 0 ||
        !is_all_ones(attr_ints(conv->attributes, "strides")))
        return false;
    const int factors[] = {(int)block, (int)block};
    Attributes attributes = with_scaled(rw->arena, conv->attributes, "dilations", 1, factors);
    attributes = with_scaled(rw->arena, attributes, "pads", 0, factors);
    Value **inputs = inputs_of(rw, conv);
    inputs[0] = emit_transpose(rw, node_input(spread, 0), BATCH_FOR_CHANNELS);
    rw->origin = conv;
    return rewrite_to(rw, node,
                      emit_transpose(rw, emit(rw, OP_CONV, attributes, conv->input_count, inputs), BATCH_FOR_CHANNELS));
}

/* ---- A pixel unshuffle ---- */

typedef struct Unshuffle {
    Value *image;
    int steps[SPATIAL];
    int64_t *places; /* for each (channel, row, column) in turn, the channel that it has become */
} Unshuffle;

static int64_t *places_by_strides(Arena *arena, const int *steps, int64_t channels, const int64_t *strides)
{
    int64_t count = channels * steps[0] * steps[1], *places = NEW(arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        places[i] =
            i / steps[1] / steps[0] * strides[0] + i / steps[1] % steps[0] * strides[1] + i % steps[1] * strides[2];
    return places;
}

static bool by_space_to_depth(Rewriter *rw, const Node *node, int64_t width, Unshuffle *unshuffle)
{
    int64_t block = attr_int(node->attributes, "blocksize", 0);
    if (block < 1 || block > MAX_BLOCK || attr_choice(node->attributes, "mode", CHOICES("DCR")) != 0)
        return false;
    int64_t channels = width / block / block;
    *unshuffle = (Unshuffle){node_input(node, 0), {(int)block, (int)block}};
    unshuffle->places =
        places_by_strides(rw->arena, unshuffle->steps, channels, INTS(1, block * channels, channels).at);
    return true;
}

static bool by_slices(Rewriter *rw, const Node *concat, int64_t width, Unshuffle *unshuffle)
{
    Phases phases;
    int axis;
    if (!phases_of(rw, concat, &phases) || !axis_of(concat, 1, &axis) || axis != 1 || phases.axes[0] != 2)
        return false;
    int count = concat->input_count;
    int64_t channels = width / count;
    *unshuffle = (Unshuffle){phases.image, {phases.steps[0], phases.steps[1]}, NEW(rw->arena, int64_t, width)};
    for (int i = 0; i < count; i++)
        for (int64_t channel = 0; channel < channels; channel++)
            unshuffle->places[channel * count + phases.parts[i].row * phases.steps[1] + phases.parts[i].column] =
                i * channels + channel;
    return true;
}

/* [n, c, h, w] is viewed as [n, c, h / a, a, w / b, b], and c, a and b are brought together in any order. */
static bool by_views(Rewriter *rw, const Node *last, int64_t width, Unshuffle *unshuffle)
{
    enum { RANK = 6 };
    static const int joined[] = {1, 3, 5};
    const Node *transpose = is_view(last) ? sole_producer(node_input(last, 0), OP_TRANSPOSE) : NULL;
    const Node *first = transpose ? producer_of(node_input(transpose, 0), OP_UNKNOWN) : NULL;
    Ints order;
    if (!first || !is_view(first) || !transpose_order(rw, transpose, &order) || order.count != RANK ||
        order.at[0] != 0 || order.at[4] != 2 || order.at[5] != 4 || first->outputs[0]->fact.rank != RANK)
        return false;
    const Dim *split = first->outputs[0]->fact.dims;
    const Fact *image = &node_input(first, 0)->fact;
    int64_t strides[COUNT_OF(joined)];
    for (int i = 0; i < COUNT_OF(joined); i++) {
        if (!dim_is_constant(split[joined[i]]) || split[joined[i]].offset > (i ? MAX_BLOCK : MAX_CHANNELS))
            return false;
        strides[i] = 1;
        for (int at = 3; order.at[at] != joined[i]; at--)
            strides[i] = saturating_mul(strides[i], split[order.at[at]].offset);
    }
    if (image->rank != IMAGE_RANK ||
        !dims_same(fact_dims(image),
                   DIMS(split[0], split[1], dim_mul(split[2], split[3]), dim_mul(split[4], split[5]))) ||
        !dims_same(fact_dims(&last->outputs[0]->fact), DIMS(split[0], dim_of(width), split[2], split[4])) ||
        split[1].offset * split[3].offset * split[5].offset != width)
        return false;
    *unshuffle = (Unshuffle){node_input(first, 0), {(int)split[3].offset, (int)split[5].offset}};
    unshuffle->places = places_by_strides(rw->arena, unshuffle->steps, split[1].offset, strides);
    return true;
}

static bool unshuffle_of(Rewriter *rw, const Node *node, int64_t width, Unshuffle *unshuffle)
{
    return (node->kind == OP_SPACE_TO_DEPTH ? by_space_to_depth(rw, node, width, unshuffle)
            : node->kind == OP_CONCAT       ? by_slices(rw, node, width, unshuffle)
                                            : by_views(rw, node, width, unshuffle)) &&
           width % (unshuffle->steps[0] * unshuffle->steps[1]) == 0;
}

/* Conv(PixelUnshuffle(x, 2), w) => Conv(x, w shuffled), with twice the kernel and the strides */
static bool fuse_unshuffle(Rewriter *rw, Node *node)
{
    const Node *move = sole_producer(node_input(node, 0), OP_UNKNOWN);
    Value *weight = node_input(node, 1);
    Unshuffle unshuffle;
    if (!move || !is_plain_conv(node) || !can_remake(rw, weight) || weight->fact.constant->count == 0 ||
        attr_int(node->attributes, "group", 1) != 1 || !is_all_ones(attr_ints(node->attributes, "dilations")))
        return false;
    const int64_t *dims = weight->fact.constant->dims;
    if (dims[1] > MAX_CHANNELS || !unshuffle_of(rw, move, dims[1], &unshuffle) || reads_dequantized(move))
        return false;
    const int *steps = unshuffle.steps;
    int64_t channels = dims[1] / steps[0] / steps[1];
    weight = EMIT(rw, OP_GATHER, ATTRIBUTES(int_attribute("axis", 1)), weight,
                  emit_ints(rw, (Ints){unshuffle.places, (int)dims[1]}));
    weight = emit_reshape(rw, weight, INTS(dims[0], channels, steps[0], steps[1], dims[2], dims[3]));
    weight = emit_transpose(rw, weight, INTS(0, 1, 4, 2, 5, 3));
    Value **inputs = inputs_of(rw, node);
    inputs[0] = unshuffle.image;
    inputs[1] = emit_reshape(rw, weight, INTS(dims[0], channels, dims[2] * steps[0], dims[3] * steps[1]));
    Attributes attributes = with_scaled(rw->arena, node->attributes, "strides", 1, steps);
    attributes = with_scaled(rw->arena, attributes, "kernel_shape", 0, steps);
    attributes = with_scaled(rw->arena, attributes, "pads", 0, steps);
    return rewrite_to(rw, node, emit(rw, OP_CONV, attributes, node->input_count, inputs));
}

const Rule convolution_rules[] = {
    {"fuse-dilation", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_DEPTH_TO_SPACE), fuse_dilation,
     "A Conv between SpaceToDepth and DepthToSpace on the batch becomes a dilated one."},
    {"fuse-unshuffle", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_CONV), fuse_unshuffle,
     "A pixel unshuffle, by SpaceToDepth, strided Slices or views, goes into the kernel and strides of the Conv after "
     "it."},
    {0},
};
