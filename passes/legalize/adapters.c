/* Every step between two versions of an operator, from opset 7 on. A test fails if one is missing. */
#include "passes/legalize/adapter.h"

#include "passes/legalize/adapter_steps.h"

#define REDUCTIONS_BUT_SUM \
    "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare"

#define LAST_AXIS "require(axis == -1 | axis == rank(input) - 1, 'the meaning of its axis changed in opset 13')"
#define ONE_OUTPUT "require(OUTPUTS == 1, 'its outputs for training changed in opset 14')"
#define NO_MASK "require(NEEDED < 2, 'its mask was not defined outside training before opset 12')"
#define NO_DILATION "dilations = !given(dilations) | surely(dilations == 1) ? NONE : dilations"
#define KEY_COUNT "keys = dim(K, -2) + (given(past_key) ? dim(past_key, 2) : 0);"

#define REDUCE_BY_ATTRIBUTE                                                \
    "require(!noop_with_empty_axes | !empty(axes), 'it reduces no axis');" \
    "noop_with_empty_axes = NONE; axes = empty(axes) ? NONE : axes"

#define PER_TENSOR(scale, zero_point)                                                                \
    "require(surely(Size(" scale ") == 1), 'a scale per axis came in opset 13'); axis = NONE;" scale \
    " = Reshape(" scale ", []);" zero_point " = given(" zero_point ") ? Reshape(" zero_point ", []) : NONE"

/* clang-format off */
static const Adapter adapters[] = {
    /* ---- Negative axes and indices ---- */
    {11, "ArgMax ArgMin Compress Concat Flatten Hardmax LogSoftmax Softmax Split", "axis = forward($1, axis)"},
    {11, REDUCTIONS_BUT_SUM " ReduceSum Slice", "axes = forward(data, axes)"},
{11, "Squeeze", "axes = sorted(forward(data, axes))"}, /* the older shape inference takes them to be in order */
    {11, "Unsqueeze", "axes = forward(OUT, axes)"},
    {11, "TopK", "axis = axis == -1 ? axis : forward(X, axis); sorted = NONE"},
    {11, "Gather",
     "indices = nonnegative(indices) ? indices : Where(indices < 0, indices + like(dim(data, axis), indices), indices)"},
    /* One that is out of range must not stay negative: ONNX Runtime would count it from the end again. */
    {11, "OneHot",
     "axis = axis == -1 ? axis : forward(OUT, axis); at = cast(indices, INT64); n = cast(depth, INT64);"
     "indices = nonnegative(indices) ? indices : like(Where(at < 0, Where(at < -n, n, at + n), at), indices)"},
    {11, "Scan",
     "require((empty(scan_input_axes) | nonnegative(scan_input_axes)) &"
     "        (empty(scan_output_axes) | nonnegative(scan_output_axes)), 'negative axes came in opset 11')"},

    /* ---- Attributes that became inputs ---- */
    {9, "Upsample", .moved = "scales"},
    {10, "Slice", "require(!given(steps) | steps == 1, 'steps came in opset 10'); steps = NONE",
     .moved = "starts ends axes"},
    {10, "TopK", .up = "K = [K]", .moved = "k"},
    /* The attributes default to the limits of float, and the inputs to those of their type. ONNX Runtime wants the
     * attributes in order. */
    {11, "Clip",
     "open = type(input) == DOUBLE ? INF : NONE; max = otherwise(max, open);"
     "min = given(min) & given(max) ? Min(min, max) : given(min) | !given(open) ? min : -INF",
     "other = type(input) != FLOAT; min = given(min) | !other ? min : lowest(FLOAT);"
     "max = given(max) | !other ? max : highest(FLOAT)",
     "min max"},
    /* Before, ONNX Runtime clips float16 in float, and so to the limits of that. */
    {12, "Clip",
     "half = type(input) == FLOAT16; min = given(min) | !half ? min : lowest(FLOAT16);"
     "max = given(max) | !half ? max : highest(FLOAT16)"},
    {11, "Pad", .moved = "pads value"},
    {12, "Dropout",
     "require(!given(training_mode) | !training_mode, 'it may be in training mode');"
     NO_MASK ";ratio = NONE; training_mode = NONE; seed = NONE", NO_MASK, "ratio"},
    {13, "Split", .moved = "split"},
    {13, "Squeeze", "require(!given(axes) | !empty(axes), 'its list of axes is empty')", .moved = "axes"},
    {13, "Unsqueeze", .moved = "axes"},
    {13, "ReduceSum", REDUCE_BY_ATTRIBUTE, .moved = "axes"},
    {18, REDUCTIONS_BUT_SUM, REDUCE_BY_ATTRIBUTE, .moved = "axes"},
    {20, "DFT", "axis = forward(input, otherwise(axis, -2))", "axis = otherwise(axis, 1)", "axis"},

    /* ---- Changes of meaning ---- */
    {8, "Max Mean Min Sum", .before_down = needs_no_broadcast},
    {9, "Scan", "require(0, 'it had a batch axis in opset 8')", "require(0, 'it had a batch axis in opset 8')"},
    {10, "AveragePool", .before_down = pad_instead_of_ceil},
    {10, "MaxPool", NO_DILATION, .before_down = pad_instead_of_ceil},
    {18, "LpPool", NO_DILATION, .before_down = pad_instead_of_ceil},
    /* Where a stride skips the end of an axis, SAME comes to a negative padding, which ONNX Runtime took only later.
     * It reads -1 as none. */
    {19, "AveragePool",
     NO_DILATION "; same = auto_pad == 'SAME_UPPER' | auto_pad == 'SAME_LOWER'; negative = 0; unpadded = !ceil_mode;"
     "for i < (same & !empty(strides) ? dim(strides, 0) : 0) {"
     "  n = dim(X, i + 2); taps = kernel_shape[i]; stride = strides[i];"
     "  least = known(n) ? taps - 1 - (n - 1 - (n - 1) / stride * stride) : taps - stride; most = known(n) ? least : taps - 1;"
     "  negative = negative | least < 0; unpadded = unpadded & least >= -1 & most <= 0"
     "};"
     "require(!negative | unpadded, 'its stride may skip the end of an axis, which with SAME fails before opset 19');"
     "auto_pad = negative ? 'VALID' : auto_pad"},
    {22, "AveragePool LpPool MaxPool", .before_down = keep_windows_out_of_padding},
    {11, "Gemm", "C = otherwise(C, 0)"},
    {29, "Gemm", "require(rank(A) == 2, 'a batch of matrices came in opset 29')"},
    {11, "Loop", "require(given($3), 'it needed a carried value before opset 11')"},
    {11, "If", .before_down = has_branches_of_one_shape},
    {13, "Hardmax LogSoftmax Softmax", LAST_AXIS, LAST_AXIS},
    {14, "BatchNormalization", ONE_OUTPUT, ONE_OUTPUT},
    {14, "Reshape", .before_down = drop_allowzero},
    {16, "RoiAlign",
     "require(coordinate_transformation_mode == 'output_half_pixel', 'half_pixel came in opset 16');"
     "coordinate_transformation_mode = NONE",
     "coordinate_transformation_mode = 'output_half_pixel'"},
    {18, "Pad",
     "at = forward(data, axes); r = rank(data); axes = NONE;"
     "pads = given(at) ? ScatterElements(repeat(0, 2 * r), [at, at + r], pads) : pads"},
    {19, "Pad", "require(mode != 'wrap', 'the mode wrap came in opset 19')"},
    {18, "ScatterElements ScatterND",
     "require(reduction != 'max' & reduction != 'min', 'the reductions max and min came in opset 18')"},
    {29, "GatherND ScatterND",
     "require(!surely(dim(indices, -1) == 0), 'empty indices came in opset 29'); indices = cast(indices, INT64)"},
    /* The last part may be shorter. */
    {18, "Split",
     "size = dim(input, axis); part = (size + (OUTPUTS - 1)) / OUTPUTS; num_outputs = NONE;"
     "split = given(split) | surely(part * OUTPUTS == size) ? split"
     "      : [Expand(part, [OUTPUTS - 1]), size - part * (OUTPUTS - 1)]",
     "num_outputs = given(split) ? NONE : OUTPUTS"},
    {20, "GridSample",
     "require(rank(X) == 4, 'only images could be sampled before opset 20');"
     "mode = mode == 'linear' ? 'bilinear' : mode == 'cubic' ? 'bicubic' : mode",
     "mode = mode == 'bilinear' ? 'linear' : mode == 'bicubic' ? 'cubic' : mode"},
    /* One scale for each group became one for each channel. */
    {21, "GroupNormalization", "require(0, 'its version 18 is withdrawn')",
     "channels = dim(X, 1); group = range(0, channels) / (channels / num_groups);"
     "scale = scale[group]; bias = bias[group]"},
    /* A short mask was broadcast, and is now padded. */
    {24, "Attention",
     KEY_COUNT "require(!given(attn_mask) | dim(attn_mask, -1) == keys, 'its mask may be shorter than its keys')",
     KEY_COUNT "length = dim(attn_mask, -1);"
     "attn_mask = !given(attn_mask) | surely(length == keys) | surely(length > 1) ? attn_mask"
     "          : Expand(attn_mask, [keys])"},
    {28, "Mod", "require(fmod | !real(A), 'reals needed fmod before opset 28')"},
    {29, "HammingWindow", "require(0, 'its coefficients changed in opset 29')", "alpha = 25.0 / 46; beta = 21.0 / 46"},

    /* ---- Resize. Version 10 has the asymmetric grid, and its scales are the second input. ---- */
    {11, "Resize",
     "roi = given(sizes) ? cast(sizes / Shape(X), FLOAT) : scales;"
     "require(!given(sizes) | sizes / Shape(X) * Shape(X) == sizes, 'sizes came in opset 11');"
     "grid = coordinate_transformation_mode; whole = surely(roi == Floor(roi));"
     "require(mode == 'linear' ? grid == 'asymmetric'"
     "        : mode != 'nearest' ? 0"
     "        : grid == 'asymmetric' ? nearest_mode == 'floor' & roi >= 1"
     "        : whole & grid == 'half_pixel' & (nearest_mode == 'round_prefer_floor' | nearest_mode == 'round_prefer_ceil'),"
     "        'its way of sampling came in opset 11');"
     "scales = NONE; sizes = NONE; coordinate_transformation_mode = NONE; nearest_mode = NONE; cubic_coeff_a = NONE;"
     "exclude_outside = NONE; extrapolation_value = NONE",
     "scales = roi; roi = cast([], FLOAT); coordinate_transformation_mode = 'asymmetric';"
     "nearest_mode = mode != 'nearest' ? NONE : scales >= 1 ? 'floor' : 'ceil';"
     "require(mode != 'nearest' | scales >= 1 | surely(scales <= 1), 'it both grows and shrinks')"},
    {13, "Resize", "roi = otherwise(roi, cast([], FLOAT)); scales = otherwise(scales, cast([], FLOAT))",
     "roi = empty(roi) ? NONE : roi; scales = empty(scales) ? NONE : scales;"
     "withdrawn = coordinate_transformation_mode == 'tf_half_pixel_for_nn';"
     "require(!withdrawn | mode == 'nearest' & nearest_mode == 'floor', 'tf_half_pixel_for_nn went in opset 13');"
     "coordinate_transformation_mode = withdrawn ? 'half_pixel' : coordinate_transformation_mode;"
     "nearest_mode = withdrawn ? 'round_prefer_ceil' : nearest_mode"},
    {18, "Resize",
     "at = forward(X, axes); r = rank(X); axes = NONE;"
     "keep_aspect_ratio_policy = given(sizes) ? keep_aspect_ratio_policy : NONE;"
     "sizes = given(at) & given(sizes) ? ScatterElements(Shape(X), at, sizes) : sizes;"
     "scales = given(at) & !empty(scales) ? ScatterElements(cast(repeat(1, r), FLOAT), at, scales) : scales;"
     "roi = given(at) & !empty(roi) ? ScatterElements(like([repeat(0, r), repeat(1, r)], roi), [at, at + r], roi) : roi"},
    {19, "Resize",
     "require(coordinate_transformation_mode != 'half_pixel_symmetric', 'half_pixel_symmetric came in opset 19')"},

    /* ---- Quantization ---- */
    {13, "QuantizeLinear", PER_TENSOR("y_scale", "y_zero_point"), "axis = NONE"},
    {13, "DequantizeLinear", PER_TENSOR("x_scale", "x_zero_point"), "axis = NONE"},
    {21, "QuantizeLinear",
     "y_zero_point = given(y_zero_point) | output_dtype == 0 | output_dtype == UINT8 ? y_zero_point"
     "             : Expand(cast(0, output_dtype), Shape(y_scale));"
     "output_dtype = NONE"},
    {23, "QuantizeLinear", "precision = precision == type(y_scale) ? NONE : precision"},
    {23, "DequantizeLinear", "output_dtype = output_dtype == type(x_scale) ? NONE : output_dtype"},

    /* ---- Attributes that matter only for types of the same opset ---- */
    {19, "Cast CastLike QuantizeLinear", "saturate = NONE"},
    {24, "Cast CastLike", "round_mode = NONE"},
    {27, "Range", "stash_type = NONE"},

    /* ---- More types, or new attributes, inputs and outputs whose defaults change nothing ---- */
    {8, "MaxPool"},
    {9, "BatchNormalization Cast Constant Flatten Gemm Greater Less MatMul PRelu"},
    {10, "Dropout"},
    {11, "AveragePool Constant Conv ConvTranspose DepthToSpace Equal LpPool MaxPool MaxUnpool "
         "NonMaxSuppression"},
    {12, "ArgMax ArgMin Constant GatherND Max MaxPool Min Pow ReduceMax ReduceMin"},
    {13, "Abs Add ArgMax ArgMin Cast Ceil Clip Concat Constant DepthToSpace Div Dropout Equal Erf Exp Expand "
         "Flatten Floor Gather GatherElements GatherND Gemm Greater Identity If IsNaN LRN Less Log Loop MatMul Max "
         "Mean MeanVarianceNormalization Min Mod Mul Neg NegativeLogLikelihoodLoss NonZero Pad Pow Reciprocal "
         "ReduceL1 ReduceL2 ReduceLogSum ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd ReduceSumSquare "
         "Relu Reshape ScatterElements ScatterND Shape Sigmoid Sign Size Slice SoftmaxCrossEntropyLoss "
         "SpaceToDepth Sqrt Sub Sum Tanh Tile Transpose"},
    {14, "Add CumSum Div GRU Identity LSTM Mul RNN Relu Sub"},
    {15, "BatchNormalization Pow Shape"},
    {16, "GreaterOrEqual Identity If LeakyRelu LessOrEqual Loop PRelu Scan ScatterElements ScatterND Where"},
    {17, "LayerNormalization"},
    {18, "OptionalGetElement OptionalHasElement"},
    {19, "Constant DequantizeLinear Equal Identity If Loop Reshape Scan Shape Size"},
    {20, "ConstantOfShape IsInf IsNaN ReduceMax ReduceMin"},
    {21, "Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QLinearMatMul "
         "Reshape Scan Shape Size Squeeze Transpose Unsqueeze"},
    {22, "Acos Acosh Asin Asinh Atan Atanh Bernoulli Conv ConvTranspose Cos Cosh DeformConv Det Dropout Elu "
         "EyeLike GRU GlobalAveragePool GlobalLpPool GlobalMaxPool GridSample HardSigmoid HardSwish "
         "InstanceNormalization LSTM LpNormalization MaxRoiPool MaxUnpool Mish Multinomial "
         "NegativeLogLikelihoodLoss RNN RandomNormal RandomNormalLike RandomUniform RandomUniformLike RoiAlign "
         "Round Selu Sin Sinh Softplus Softsign Tan ThresholdedRelu"},
    {23, "Cast CastLike Constant ConstantOfShape Flatten Identity If Loop Pad Reshape Scan Shape Size Squeeze "
         "Transpose Unsqueeze"},
    {24, "Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad QuantizeLinear Reshape Scan Shape "
         "Size SplitToSequence Squeeze TopK Transpose Unsqueeze"},
    {25, "Attention Cast CastLike Constant ConstantOfShape DequantizeLinear Flatten Identity If Loop Pad "
         "QuantizeLinear Reshape Scan Shape Size Squeeze Transpose Unsqueeze"},
    {28, "BitShift Cast Celu Compress DepthToSpace DequantizeLinear Einsum OneHot Optional OptionalGetElement "
         "OptionalHasElement QuantizeLinear ReduceLogSum ReduceLogSumExp ReverseSequence SpaceToDepth Unique"},
    {29, "CausalConvWithState LinearAttention MeanVarianceNormalization ScatterElements"},
};
/* clang-format on */

const Adapter *const *index_adapters(Arena *arena)
{
    const OpInfo *last = &op_infos[OP_COUNT - 1];
    const Adapter **index = NEW(arena, const Adapter *, last->first_signature + last->signature_count);
    for (int i = 0; i < COUNT_OF(adapters); i++) {
        Names names = split_text(arena, adapters[i].operators, " ");
        for (size_t j = 0; j < names.count; j++)
            index[signature_at(op_named(DOMAIN_ONNX, names.at[j]), adapters[i].since) - signatures] = &adapters[i];
    }
    return index;
}
