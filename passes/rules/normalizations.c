/* Normalisations that are spelled out, as the standard operator. Measure: the number of nodes. */
#include "passes/match/match.h"
#include "passes/optimizer.h"

/* ONNX Runtime's InstanceNormalization divides x and its mean by the deviation apart. On a flat channel it is off by a
 * rounding of x / sqrt(epsilon), which with a smaller epsilon can swallow the bias. */
#define LEAST_INSTANCE_EPSILON 1e-5F

enum { MAX_IMAGE_SIZES = 256 };

typedef struct Norm {
    Value *x;
    int axis; /* the first of the trailing axes that are averaged */
    float epsilon;
} Norm;

/* The operand of a ReduceMean over trailing axes, which it keeps. */
static Value *averaged(Rewriter *rw, const Node *mean, int *axis)
{
    Ints axes;
    if (!mean || !attr_int(mean->attributes, "keepdims", 1) || !reduced_axes(rw, mean, &axes) || axes.count == 0)
        return NULL;
    *axis = node_input(mean, 0)->fact.rank - axes.count;
    for (int i = 0; i < axes.count; i++)
        if (axes.at[i] < *axis)
            return NULL;
    return node_input(mean, 0);
}

static Value *squared(Rewriter *rw, const Value *value)
{
    const Node *product = sole_producer(value, OP_MUL);
    return product && node_input(product, 0) == node_input(product, 1) ? node_input(product, 0)
                                                                       : beside_number(rw, value, OP_POW, 2);
}

/* The v of x / Sqrt(v), or of x * Pow(v, -0.5), with x on the given side. */
static Value *under_the_root(Rewriter *rw, const Node *node, int side)
{
    if (node->kind == OP_MUL)
        return beside_number(rw, node_input(node, !side), OP_POW, -0.5);
    const Node *root = side == 0 ? sole_producer(node_input(node, 1), OP_SQRT) : NULL;
    return root ? node_input(root, 0) : NULL;
}

/* x / Sqrt(ReduceMean(x^2) + epsilon) */
static bool match_root_mean_square(Rewriter *rw, const Node *node, Norm *norm)
{
    for (int side = 0; side < 2; side++) {
        Value *constant;
        Value *variance = beside_constant(sole_producer(under_the_root(rw, node, side), OP_ADD), &constant);
        double epsilon;
        Value *x = norm->x = node_input(node, side);
        if (!variance || !x || squared(rw, averaged(rw, sole_producer(variance, OP_REDUCE_MEAN), &norm->axis)) != x ||
            !known_fill(rw, constant, &epsilon))
            continue;
        norm->epsilon = (float)epsilon;
        return same_shape(x, node->outputs[0]) && runtimes_have(rw->target, OP_LAYER_NORMALIZATION, x->fact.type);
    }
    return false;
}

/* (x - ReduceMean(x)) / Sqrt(variance + epsilon) */
static bool match_standardization(Rewriter *rw, const Node *node, Norm *norm)
{
    *norm = (Norm){0};
    const Node *centred = match_root_mean_square(rw, node, norm) ? producer_of(norm->x, OP_SUB) : NULL;
    int axis = -1;
    norm->x = centred ? averaged(rw, producer_of(node_input(centred, 1), OP_REDUCE_MEAN), &axis) : NULL;
    return norm->x && norm->x == node_input(centred, 0) && axis == norm->axis;
}

/* Takes the sole reader of `*last` into the norm, if it is of this kind and its other operand varies along just the
 * axes from `first` to `end`. Gives that operand with only those axes. */
static Value *take_parameter(Rewriter *rw, Node **last, OpKind kind, int first, int end)
{
    const Fact *result = &(*last)->outputs[0]->fact;
    Node *reader = sole_reader((*last)->outputs[0]);
    Value *parameter = reader && reader->kind == kind ? other_operand(reader, (*last)->outputs[0]) : NULL;
    if (!parameter || !same_shape(reader->outputs[0], (*last)->outputs[0]) ||
        parameter->fact.rank < result->rank - first)
        return NULL;
    for (int axis = result->rank - parameter->fact.rank; axis < result->rank; axis++)
        if (!dim_same(fact_dim(&parameter->fact, axis - result->rank),
                      axis >= first && axis < end ? result->dims[axis] : dim_of(1)))
            return NULL;
    if (parameter->fact.rank > end - first && !can_remake(rw, parameter))
        return NULL;
    Value *taken = emit_view(rw, parameter, dims_between(result, first, end));
    if (taken)
        rw->before = *last = reader;
    return taken;
}

static Value *emit_filled(Rewriter *rw, ElementType type, Dims shape, double number)
{
    Fact fact = fact_of_shape(rw->arena, type, shape);
    Ints dims;
    if (!fact_static_dims(rw->arena, &fact, &dims) || !affords(rw, packed_size(type, ints_product(dims))))
        return NULL;
    return EMIT(rw, OP_EXPAND, NO_ATTRIBUTES, emit_scalar(rw, type, number), emit_ints(rw, dims));
}

static bool fuse_norm(Rewriter *rw, Node *last, OpKind kind, Norm norm)
{
    const Fact *fact = &norm.x->fact;
    Dims shape = dims_between(fact, norm.axis, fact->rank);
    if (!dim_at_most(dim_of(1), dims_product(shape)))
        return false;
    Value *scale = take_parameter(rw, &last, OP_MUL, norm.axis, fact->rank);
    Value *bias = kind == OP_LAYER_NORMALIZATION ? take_parameter(rw, &last, OP_ADD, norm.axis, fact->rank) : NULL;
    return rewrite_to(rw, last,
                      EMIT(rw, kind,
                           ATTRIBUTES(int_attribute("axis", -shape.count), float_attribute("epsilon", norm.epsilon)),
                           norm.x, scale ? scale : emit_filled(rw, fact->type, shape, 1), bias ? bias : OMITTED));
}

/* (x - mean) / Sqrt(variance + epsilon) * scale + bias => LayerNormalization */
static bool fuse_layer_norm(Rewriter *rw, Node *node)
{
    Norm norm;
    return has_operator(rw, OP_LAYER_NORMALIZATION, TYPE_FLOAT) && match_standardization(rw, node, &norm) &&
           fuse_norm(rw, node, OP_LAYER_NORMALIZATION, norm);
}

/* x / Sqrt(ReduceMean(x^2) + epsilon) * scale => RMSNormalization */
static bool fuse_rms_norm(Rewriter *rw, Node *node)
{
    Norm norm;
    return has_operator(rw, OP_RMS_NORMALIZATION, TYPE_FLOAT) && match_root_mean_square(rw, node, &norm) &&
           fuse_norm(rw, node, OP_RMS_NORMALIZATION, norm);
}

static Dim pixels_of(const Fact *images)
{
    return fact_has_rank(images) ? dims_product(dims_between(images, 2, images->rank)) : dim_unknown();
}

static void note_convolved_pixels(Node *node, void *data)
{
    Optimizer *optimizer = data;
    if ((node->kind != OP_CONV && node->kind != OP_CONV_TRANSPOSE) || node->state != NODE_INFERRED ||
        node->graph->owner)
        return;
    Dim pixels = pixels_of(&node->outputs[0]->fact);
    Slot *slot = table_slot(&optimizer->convolved.seen, dim_hash(pixels), NULL, NULL);
    if (!slot->item && !dim_is_constant(pixels) && optimizer->convolved.pixels.count < MAX_IMAGE_SIZES)
        VEC_PUSH(optimizer->arena, &optimizer->convolved.pixels, pixels);
    slot->item = node;
}

/* Whether the number is above 0 in every run that succeeds. Runtimes refuse a convolution that gives no pixels. */
static bool has_pixels(Rewriter *rw, Dim pixels)
{
    Optimizer *optimizer = rw->optimizer;
    if (dim_at_most(dim_of(1), pixels))
        return true;
    if (optimizer->convolved.sweep != rw->model->sweep) {
        optimizer->convolved.sweep = rw->model->sweep;
        for_all_nodes(rw->model->graph, note_convolved_pixels, optimizer);
    }
    for (size_t i = 0; i < optimizer->convolved.pixels.count; i++)
        if (dim_zero_implies_zero(pixels, optimizer->convolved.pixels.at[i]))
            return true;
    return false;
}

/* The same as a layer norm over every axis after the channels => InstanceNormalization. Over one fixed axis it is more
 * likely a transformer's layer norm, which runtimes look for as it is. */
static bool fuse_instance_norm(Rewriter *rw, Node *last)
{
    enum { CHANNELS = 1 };
    Norm norm;
    if (!match_standardization(rw, last, &norm) || norm.axis != CHANNELS + 1 ||
        (has_quirk(rw->target, QUIRK_INSTANCE_NORM_EPSILON) && !(norm.epsilon >= LEAST_INSTANCE_EPSILON)))
        return false;
    const Fact *fact = &norm.x->fact;
    Dims channels = DIMS(fact->dims[CHANNELS]);
    if (!dim_is_constant(channels.at[0]) || dim_is(channels.at[0], 0) ||
        (fact->rank == 3 && dim_is_constant(fact->dims[2])))
        return false;
    if (has_quirk(rw->target, QUIRK_INSTANCE_NORM_EMPTY_IMAGE) && !has_pixels(rw, pixels_of(fact)))
        return false;
    Value *scale = take_parameter(rw, &last, OP_MUL, CHANNELS, CHANNELS + 1);
    Value *bias = take_parameter(rw, &last, OP_ADD, CHANNELS, CHANNELS + 1);
    return rewrite_to(rw, last,
                      EMIT(rw, OP_INSTANCE_NORMALIZATION, ATTRIBUTES(float_attribute("epsilon", norm.epsilon)), norm.x,
                           scale ? scale : emit_filled(rw, fact->type, channels, 1),
                           bias ? bias : emit_filled(rw, fact->type, channels, 0)));
}

/* Reshape(InstanceNormalization(Reshape(x, [batch, groups, -1])), Shape(x)) * scale + bias => GroupNormalization */
static bool fuse_group_norm(Rewriter *rw, Node *last)
{
    enum { BATCH, CHANNELS, PER_CHANNEL_SINCE = 21 };
    const Node *norm = sole_producer(node_input(last, 0), OP_INSTANCE_NORMALIZATION);
    const Node *view = norm ? sole_producer(node_input(norm, 0), OP_RESHAPE) : NULL;
    if (!view || !wants_operator(rw, OP_GROUP_NORMALIZATION, last->outputs[0]->fact.type) ||
        min_int(rw->opset, rw->target->opset) < PER_CHANNEL_SINCE || has_quirk(rw->target, QUIRK_GROUP_NORM_VARIANCE))
        return false;
    Value *x = node_input(view, 0);
    Dim groups = fact_dim(&view->outputs[0]->fact, CHANNELS), channels = fact_dim(&x->fact, CHANNELS);
    if (!same_shape(x, last->outputs[0]) ||
        !dim_same(fact_dim(&view->outputs[0]->fact, BATCH), fact_dim(&x->fact, BATCH)) || !dim_is_constant(groups) ||
        !dim_is_constant(channels) || groups.offset < 1 || channels.offset % groups.offset ||
        !is_filled_with(rw, node_input(norm, 1), 1) || !is_filled_with(rw, node_input(norm, 2), 0))
        return false;
    Value *scale = take_parameter(rw, &last, OP_MUL, CHANNELS, CHANNELS + 1);
    Value *bias = take_parameter(rw, &last, OP_ADD, CHANNELS, CHANNELS + 1);
    return rewrite_to(rw, last,
                      EMIT(rw, OP_GROUP_NORMALIZATION,
                           attributes_with(rw->arena, norm->attributes, int_attribute("num_groups", groups.offset)), x,
                           scale ? scale : emit_filled(rw, x->fact.type, DIMS(channels), 1),
                           bias ? bias : emit_filled(rw, x->fact.type, DIMS(channels), 0)));
}

const Rule normalization_rules[] = {
    {"fuse-layer-norm", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_DIV, OP_MUL), fuse_layer_norm,
     "A spelled-out layer norm becomes LayerNormalization (opset 17)."},
    {"fuse-instance-norm", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_DIV, OP_MUL), fuse_instance_norm,
     "A spelled-out instance norm becomes InstanceNormalization, where the image cannot be empty."},
    {"fuse-group-norm", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_RESHAPE), fuse_group_norm,
     "An InstanceNormalization over groups of channels becomes GroupNormalization (`--target-opset` 21), for a target "
     "without the quirk `group-norm-variance`."},
    {"fuse-rms-norm", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_DIV, OP_MUL), fuse_rms_norm,
     "A spelled-out RMS norm becomes RMSNormalization (opset 23)."},
    {0},
};
