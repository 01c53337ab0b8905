/* BatchNormalization and per-channel sums, into the layer before them. Measure: the number of nodes. */
#include "passes/rules/layer.h"

#include "passes/match/hoist.h"
#include "passes/match/match.h"
#include "src/ir/edit.h"

#include <math.h>

/* A half-precision weight whose largest element is smaller than this has lost its precision to underflow. */
#define LEAST_HALF_WEIGHT 1e-3

enum { MAX_MOVES = 8 };

static bool is_inference_batch_norm(const Node *node)
{
    return node->kind == OP_BATCH_NORMALIZATION && node->output_count == 1 && node->signature->since >= 7 &&
           attr_int(node->attributes, "spatial", 1) && !attr_int(node->attributes, "training_mode", 0);
}

static Dim channels_of(const Node *layer)
{
    return fact_dim(&layer->outputs[0]->fact, 1);
}

bool is_layer(Rewriter *rw, const Node *node)
{
    if (!node || rw->opset < 7 ||
        !(node->kind == OP_CONV || node->kind == OP_CONV_TRANSPOSE || node->kind == OP_GEMM ||
          node->kind == OP_INSTANCE_NORMALIZATION || is_inference_batch_norm(node)))
        return false;
    const Value *weight = node_input(node, LAYER_WEIGHT);
    const Value *bias = node_input(node, LAYER_BIAS);
    ElementType type = node->outputs[0]->fact.type;
    return is_real(type) && dim_is_constant(channels_of(node)) && can_remake(rw, weight) && weight->fact.type == type &&
           weight->fact.constant->count > 0 && (!bias || can_remake(rw, bias));
}

Value *per_channel(Rewriter *rw, const Node *layer, Value *constant)
{
    const Tensor *tensor = constant ? constant->fact.constant : NULL;
    int rank = layer->outputs[0]->fact.rank;
    if (!tensor || tensor->rank > rank)
        return NULL;
    if (tensor->count == 1)
        return emit_view(rw, constant, (Dims){0});
    Dim channels = channels_of(layer);
    bool along_channels = dim_is(channels, tensor->count) && dim_same(fact_dim(&constant->fact, 1 - rank), channels);
    return along_channels ? emit_view(rw, constant, DIMS(channels)) : NULL;
}

/* The factor in a shape that broadcasts against the weight. */
static Value *aligned_factor(Rewriter *rw, const Node *layer, Value *factor)
{
    const Tensor *weight = node_input(layer, LAYER_WEIGHT)->fact.constant;
    int64_t groups = attr_int(layer->attributes, "group", 1);
    if (factor->fact.rank == 0)
        return factor;
    int64_t *dims = NEW(rw->arena, int64_t, weight->rank);
    for (int i = 0; i < weight->rank; i++)
        dims[i] = 1;
    int axis =
        layer->kind == OP_CONV_TRANSPOSE || (layer->kind == OP_GEMM && !attr_int(layer->attributes, "transB", 0));
    dims[axis] = weight->dims[axis];
    if (layer->kind == OP_CONV_TRANSPOSE && groups > 1) {
        /* Each group's outputs run along axis 1, and the groups along axis 0. */
        factor = emit_reshape(rw, factor, INTS(groups, 1, dims[1]));
        factor = EMIT(rw, OP_TILE, NO_ATTRIBUTES, factor, emit_ints(rw, INTS(1, weight->dims[0] / groups, 1)));
        dims[0] = weight->dims[0];
    }
    return emit_reshape(rw, factor, (Ints){dims, weight->rank});
}

Value *scaled_weight(Rewriter *rw, const Node *layer, OpKind kind, Value *factor)
{
    Value *weight = node_input(layer, LAYER_WEIGHT);
    if (!factor)
        return NULL;
    Value *wide =
        EMIT(rw, kind, NO_ATTRIBUTES, emit_cast(rw, weight, factor->fact.type), aligned_factor(rw, layer, factor));
    Value *scaled = emit_cast(rw, wide, weight->fact.type);
    if (!scaled || !scaled->fact.constant)
        return NULL;
    double largest =
        weight->fact.type == TYPE_FLOAT16 ? largest_magnitude(rw, weight) * largest_magnitude(rw, factor) : 1;
    return largest >= LEAST_HALF_WEIGHT && largest <= real_max(TYPE_FLOAT16) ? scaled : NULL;
}

static ElementType working_type(const Node *layer)
{
    return layer->outputs[0]->fact.type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT;
}

/* What the layer adds, with Gemm's beta applied; a scalar 0 if nothing. */
static Value *bias_of(Rewriter *rw, const Node *layer)
{
    ElementType type = working_type(layer);
    Value *bias = node_input(layer, LAYER_BIAS);
    double beta = layer->kind == OP_GEMM ? attr_float(layer->attributes, "beta", 1) : 1;
    if (!bias || beta == 0)
        return emit_scalar(rw, type, 0);
    return EMIT(rw, OP_MUL, NO_ATTRIBUTES, emit_cast(rw, bias, type), emit_scalar(rw, type, beta));
}

static Value *emit_layer(Rewriter *rw, const Node *layer, Value *weight, Value *bias)
{
    if (bias && bias->fact.rank == 0)
        bias = EMIT(rw, OP_TILE, NO_ATTRIBUTES, emit_reshape(rw, bias, INTS(1)),
                    emit_ints(rw, INTS(channels_of(layer).offset)));
    bias = emit_cast(rw, bias,
                     node_input(layer, LAYER_BIAS) ? node_input(layer, LAYER_BIAS)->fact.type
                                                   : layer->outputs[0]->fact.type);
    if (!isfinite(largest_magnitude(rw, bias)))
        return NULL;
    Value *inputs[] = {node_input(layer, 0), weight, bias, node_input(layer, 3), node_input(layer, 4)};
    Attributes attributes = attributes_without(rw->arena, layer->attributes, "beta");
    rw->origin = layer;
    return emit(rw, layer->kind, attributes, (int)max_int(layer->input_count, LAYER_BIAS + 1), inputs);
}

typedef struct Statistics {
    Value *factor, *mean, *shift; /* it computes (x - mean) * factor + shift */
} Statistics;

static bool statistics_of(Rewriter *rw, const Node *norm, Statistics *statistics)
{
    ElementType type = working_type(norm);
    Value *given[5];
    for (int i = 1; i < 5; i++) {
        given[i] = node_input(norm, i);
        if (given[i]->kind != VALUE_CONSTANT || !dims_same(fact_dims(&given[i]->fact), DIMS(channels_of(norm))))
            return false;
        given[i] = emit_cast(rw, given[i], type);
    }
    Value *epsilon = emit_scalar(rw, type, attr_float(norm->attributes, "epsilon", 1e-5F));
    Value *deviation = EMIT(rw, OP_SQRT, NO_ATTRIBUTES, EMIT(rw, OP_ADD, NO_ATTRIBUTES, given[4], epsilon));
    *statistics = (Statistics){EMIT(rw, OP_DIV, NO_ATTRIBUTES, given[1], deviation), given[3], given[2]};
    return isfinite(largest_magnitude(rw, statistics->factor));
}

static Value *normalized(Rewriter *rw, Value *x, Statistics statistics)
{
    Value *centred = EMIT(rw, OP_SUB, NO_ATTRIBUTES, x, statistics.mean);
    return EMIT(rw, OP_ADD, NO_ATTRIBUTES, EMIT(rw, OP_MUL, NO_ATTRIBUTES, centred, statistics.factor),
                statistics.shift);
}

/* The same statistics, for the input of the view or Transpose that gives `moved`. */
static bool hoist_statistics(Rewriter *rw, const Value *moved, Statistics *statistics)
{
    Value **parts[] = {&statistics->factor, &statistics->mean, &statistics->shift};
    for (int i = 0; i < COUNT_OF(parts); i++)
        if (!*parts[i] || !(*parts[i] = hoist_operand(rw, moved, *parts[i], 0)))
            return false;
    return true;
}

static Statistics for_channels_of(Rewriter *rw, const Node *layer, Statistics statistics)
{
    return (Statistics){per_channel(rw, layer, statistics.factor), per_channel(rw, layer, statistics.mean),
                        per_channel(rw, layer, statistics.shift)};
}

static Statistics for_rank(Rewriter *rw, int rank, Statistics statistics)
{
    Ints ones = ints_range(rw->arena, 1, rank - 1);
    return (Statistics){emit_unsqueeze(rw, statistics.factor, ones), emit_unsqueeze(rw, statistics.mean, ones),
                        emit_unsqueeze(rw, statistics.shift, ones)};
}

static Value *emit_normalized_layer(Rewriter *rw, const Node *layer, Statistics statistics)
{
    Value *bias = normalized(rw, bias_of(rw, layer), statistics);
    return emit_layer(rw, layer, scaled_weight(rw, layer, OP_MUL, statistics.factor), bias);
}

/* x @ (w * s) + b, which can become a Gemm or lose its views */
static Value *emit_normalized_product(Rewriter *rw, const Node *product, Statistics statistics)
{
    Value *weight = node_input(product, 1);
    if (reads_dequantized(product) || !can_remake(rw, weight) || weight->fact.rank != 2 ||
        weight->fact.type != statistics.factor->fact.type || statistics.factor->fact.rank > 1)
        return NULL;
    Value *bias = normalized(rw, emit_scalar(rw, weight->fact.type, 0), statistics);
    Value *scaled = EMIT(rw, OP_MATMUL, NO_ATTRIBUTES, node_input(product, 0),
                         EMIT(rw, OP_MUL, NO_ATTRIBUTES, weight, statistics.factor));
    return EMIT(rw, OP_ADD, NO_ATTRIBUTES, scaled, bias);
}

/* BatchNormalization(Layer(x, w, b)) => Layer(x, w * s, (b - mean) * s + shift), for s = scale / sqrt(var + epsilon),
 * and so through views and Transposes */
static bool fuse_batch_norm(Rewriter *rw, Node *node)
{
    Value *path[MAX_MOVES + 1] = {node->inputs[0].value};
    int moves = 0;
    Node *layer;
    while ((layer = sole_producer(path[moves], OP_UNKNOWN)) && (is_view(layer) || is_transpose(layer)) &&
           moves < MAX_MOVES)
        path[++moves] = node_input(layer, 0);
    if (!is_inference_batch_norm(node) || !layer || path[0]->fact.rank < 2 ||
        (layer->kind != OP_MATMUL && !is_layer(rw, layer)))
        return false;
    Statistics statistics;
    rw->before = layer;
    if (!statistics_of(rw, node, &statistics))
        return false;
    statistics = for_rank(rw, path[0]->fact.rank, statistics);
    for (int i = 0; i < moves; i++)
        if (!hoist_statistics(rw, path[i], &statistics))
            return false;
    Value *fused = !statistics.factor ? NULL
                   : layer->kind == OP_MATMUL
                       ? emit_normalized_product(rw, layer, statistics)
                       : emit_normalized_layer(rw, layer, for_channels_of(rw, layer, statistics));
    if (moves == 0)
        return rewrite_to(rw, node, fused);
    if (!same_shape(fused, path[moves]) || !rewrite_input(path[moves - 1]->producer, 0, fused))
        return false;
    for (int i = 0; i < moves; i++)
        value_forget(rw->arena, path[i]);
    return rewrite_to(rw, node, path[0]);
}

static Value *emit_offset_layer(Rewriter *rw, const Node *layer, OpKind kind, Value *offset)
{
    Value *addend = emit_cast(rw, offset, working_type(layer));
    Value *bias = addend ? bias_of(rw, layer) : NULL;
    if (!bias || !survives_in_sum(rw, bias, addend))
        return NULL;
    return emit_layer(rw, layer, node_input(layer, LAYER_WEIGHT), EMIT(rw, kind, NO_ATTRIBUTES, bias, addend));
}

/* Layer(x, w, b) + k => Layer(x, w, b + k) */
static bool fuse_bias(Rewriter *rw, Node *node)
{
    Value *constant;
    const Node *layer = sole_producer(beside_constant(node, &constant), OP_UNKNOWN);
    if (!is_layer(rw, layer) || constant->kind != VALUE_CONSTANT || !is_modest_addend(rw, constant))
        return false;
    return rewrite_to(rw, node, emit_offset_layer(rw, layer, node->kind, per_channel(rw, layer, constant)));
}

/* Adds the offset to the bias of a layer, or of a MatMul's Add, as `kind` would. */
static bool offset_bias(Rewriter *rw, Node *node, OpKind kind, Value *offset)
{
    Value *bias = NULL;
    int input = LAYER_BIAS;
    if (is_layer(rw, node) && attr_float(node->attributes, "beta", 1) == 1) {
        bias = node_input(node, LAYER_BIAS);
        offset = per_channel(rw, node, offset);
        if (!bias)
            return rewrite_to(rw, node, emit_offset_layer(rw, node, kind, offset));
    } else if (node->kind == OP_ADD && producer_of(beside_constant(node, &bias), OP_MATMUL)) {
        input = node_input(node, 1) == bias;
    } else {
        return false;
    }
    Value *sum = can_remake(rw, bias) ? EMIT(rw, kind, NO_ATTRIBUTES, bias, offset) : NULL;
    return sum && sum->fact.constant && same_shape(sum, bias) && survives_in_sum(rw, bias, offset) &&
           rewrite_input(node, input, sum);
}

/* 1 + Split(Layer(x, w, b))[0] => Split(Layer(x, w, b + [1 ... 0 ...]))[0], and so through any moves */
static bool absorb_offset(Rewriter *rw, Node *node)
{
    Value *offset;
    Value *path[MAX_MOVES + 1] = {beside_constant(node, &offset)};
    if (!same_shape(path[0], node->outputs[0]) ||
        (offset->fact.type != TYPE_FLOAT && offset->fact.type != TYPE_DOUBLE) || offset->kind != VALUE_CONSTANT ||
        rw->opset < 8)
        return false;
    int moves = 0;
    Node *above;
    while ((above = sole_reader(path[moves]) ? path[moves]->producer : NULL) && above->state == NODE_INFERRED &&
           is_data_movement(above) && moves < MAX_MOVES)
        path[++moves] = node_input(above, 0);
    if (moves == 0 || !above || above->state != NODE_INFERRED || !is_modest_addend(rw, offset))
        return false;
    rw->before = above;
    offset = without_leading_ones(rw, offset);
    for (int i = 0; offset && i < moves; i++)
        offset = hoist_operand(rw, path[i], offset, 0);
    if (!offset_bias(rw, above, node->kind, offset))
        return false;
    path[moves] = node_input(path[moves - 1]->producer, 0); /* a layer that had no bias is a new one */
    for (int i = 0; i <= moves; i++)
        value_forget(rw->arena, path[i]);
    return rewrite_to(rw, node, path[0]);
}

const Rule layer_rules[] = {
    {"fuse-batch-norm", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_BATCH_NORMALIZATION), fuse_batch_norm,
     "BatchNormalization goes into the Conv, ConvTranspose, Gemm or MatMul before it, through views and Transposes."},
    {"fuse-bias", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ADD, OP_SUB), fuse_bias,
     "A per-channel sum goes into the bias of the Conv, ConvTranspose, Gemm, BatchNormalization or "
     "InstanceNormalization before it."},
    {"absorb-offset", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ADD, OP_SUB), absorb_offset,
     "A sum with a constant goes into the bias above it, through views, moves and Split (float and double)."},
    {0},
};
