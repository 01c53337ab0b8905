/* Operators that interpolate. Each result is a weighted sum of a few neighbours, its taps. */
#include "passes/legalize/lowering.h"

#include "passes/legalize/adapter.h"

#include <limits.h>

#define TAP_COUNT "taps = mode == 'nearest' ? 1 : mode == 'linear' ? 2 : 4;"

/* The weight of a tap that lies `d` away. `c` is the coefficient of the cubic. */
#define TAP_WEIGHT \
    "(taps == 2 ? 1 - d : Where(d <= 1, (d * (c + 2) - (c + 3)) * d * d + 1, (((d - 5) * d + 8) * d - 4) * c))"

/* Where the `m` results lie among the `n` elements of axis `a`. It is reckoned in float, in ONNX Runtime's order, since
 * the last bit decides which element is nearest. */
#define SOURCE_POSITIONS                                                                                           \
    "n = dim(X, a); old = cast(n, FLOAT); scale = empty(sizes) ? scales[i] : cast(sizes[i], FLOAT) / old;"         \
    "m = empty(sizes) ? cast(scale * old, INT64) : sizes[i]; new = cast(m, FLOAT); to = cast(range(0, m), FLOAT);" \
    "centre = (to + 0.5) / scale - 0.5;"                                                                           \
    "x = grid == 'asymmetric' ? to / scale : grid == 'align_corners' ? to * (old - 1) / Max(new - 1, 1)"           \
    "  : grid == 'half_pixel' ? centre : grid == 'pytorch_half_pixel' ? centre * cast(m > 1, FLOAT)"               \
    "  : grid == 'tf_half_pixel_for_nn' ? (to + 0.5) / scale"                                                      \
    "  : old / 2 * (1 - new / (scale * old)) + (to + 0.5) / scale - 0.5;"

static bool as_version_10(Form *form)
{
    return adapt(form, signature_at(OP_RESIZE, 10));
}

/* clang-format off */
const Lowering sampling_lowerings[] = {
    {OP_UPSAMPLE, "Resize(X, NONE, scales, ..., coordinate_transformation_mode='asymmetric', nearest_mode='floor')",
     .until = 9},
    /* Version 10 rounds up where it shrinks, and down where it grows. ONNX Runtime skips a Resize that changes no
     * length, which a scale below 1.5 may not. */
    {OP_RESIZE,
     "require(mode == 'nearest', NONE); grows = !known(scales) | surely(scales <= 1 | scales >= 1.5);"
     "for i < (grows ? 0 : dim(scales, 0)) {"
     "  n = cast(dim(X, i), FLOAT); grows = grows | surely(scales[i] >= 2) | surely(scales[i] * n >= n + 1)"
     "};"
     "require(grows, 'runtimes disagree on an axis that is scaled but keeps its length');"
     "small = Resize(X, NONE, Min(scales, 1), coordinate_transformation_mode='asymmetric', nearest_mode='ceil');"
     "Resize(small, NONE, Max(scales, 1), coordinate_transformation_mode='asymmetric', nearest_mode='floor')",
     .until = 10},
    {OP_RESIZE, "require(scales >= 1, 'it may shrink'); Upsample(X, scales, ...)", .until = INT_MAX, .prepare = as_version_10},
    /* One axis after another. */
    {OP_RESIZE,
     "grid = coordinate_transformation_mode; c = cubic_coeff_a; over = otherwise(axes, range(0, rank(X)));" TAP_COUNT
     "require(!antialias & grid != 'tf_crop_and_resize' & keep_aspect_ratio_policy == 'stretch' & (taps == 1 | real(X)),"
     "        'nothing else filters, crops, keeps an aspect ratio or interpolates integers as it does');"
     "for i < dim(over, 0) {"
     "  a = forward(X, over[i]);" SOURCE_POSITIONS
     "  first = taps > 1 ? Floor(x) - (taps / 2 - 1) : nearest_mode == 'floor' ? Floor(x) : nearest_mode == 'ceil' ? Ceil(x)"
     "        : nearest_mode == 'round_prefer_floor' ? Ceil(x - 0.5) : Floor(x + 0.5);"
     "  stays = surely(scale == 1) | !empty(sizes) & surely(m == n); sum = NONE; total = NONE;"
     "  require(stays | !surely(m == n), 'runtimes disagree on an axis that is scaled but keeps its length');"
     "  for j < (stays ? 0 : taps) {"
     "    at = first + j; inside = Clip(at, 0, old - 1); d = Abs(x - at); weight = taps == 1 ? NONE : " TAP_WEIGHT ";"
     "    weight = taps == 4 & exclude_outside ? weight * cast(at == inside, FLOAT) : weight; total = total + weight;"
     "    sum = sum + Gather(X, cast(inside, INT64), axis=a) * along(like(weight, X), a, rank(X))"
     "  };"
     "  X = stays ? X : taps == 4 & exclude_outside ? sum / along(like(total, X), a, rank(X)) : sum"
     "}; X", IN_FLOAT},

    /* The taps of each axis get an axis of their own, in front of [batch, positions...]. */
    {OP_GRID_SAMPLE,
     "require(real(X), 'it samples integers'); k = rank(X) - 2; c = -0.75;" TAP_COUNT
     "row = along(range(0, dim(X, 0)), 0, k + 1); rows = dim(X, 0); weight = NONE; seen = 1;"
     "for i < k {"
     "  n = dim(X, i + 2); size = like(n, grid); x = Gather(grid, k - 1 - i, axis=-1) + 1;"
     "  x = align_corners ? x * 0.5 * (size - 1) : (x * size - 1) * 0.5;"
     "  x = padding_mode == 'reflection' ? x : Clip(x, -4, size + 3);"
     "  at = taps == 1 ? Round(x) : Floor(x) + like(along(range(1 - taps / 2, 1 + taps / 2), 0, k + i + 2), x);"
     "  d = Abs(x - at); weight = weight * (taps == 1 ? NONE : " TAP_WEIGHT "); at = cast(at, INT64);"
     "  period = align_corners ? Max(2 * n - 2, 1) : 2 * n; phase = Mod(at, period);"
     "  inside = padding_mode == 'reflection' ? Min(phase, period - !align_corners - phase) : Clip(at, 0, n - 1);"
     "  seen = padding_mode == 'zeros' ? seen & at == inside : 1; row = row * n + inside; rows = rows * n"
     "};"
     "y = Reshape(move(X, 1, -1), [rows, dim(X, 1)], allowzero=1)[row];"
     "y = padding_mode == 'zeros' ? Where(Unsqueeze(seen, [-1]), y, 0) : y;"
     "move(taps == 1 ? y : ReduceSum(y * Unsqueeze(like(weight, y), [-1]), range(0, k), keepdims=0), -1, 1)", IN_FLOAT},
    {OP_AFFINE_GRID,
     "k = dim(size, 0) - 2; y = NONE;"
     "for i < k {"
     "  n = like(size[i + 2], theta); to = like(range(0, size[i + 2]), theta);"
     "  require(!align_corners | !surely(n == 1), 'runtimes disagree on the corners of an axis of length 1');"
     "  x = (align_corners ? to * 2 / Max(n - 1, 1) : (to * 2 + 1) / n) - 1;"
     "  y = y + along(x, i + 1, k + 2) * Unsqueeze(Gather(theta, k - 1 - i, axis=2), range(1, k + 1))"
     "}; y + Unsqueeze(Gather(theta, k, axis=2), range(1, k + 1))", IN_FLOAT},
    /* The images are stacked into one, so that one GridSample serves the boxes of them all. `at` is [box, y, x, 2]. */
    {OP_ROI_ALIGN,
     "s = sampling_ratio; require(s > 0 & mode == 'avg', 'nothing else pools by a maximum, or adapts its sampling');"
     "h = output_height * s; w = output_width * s; shifted = coordinate_transformation_mode == 'half_pixel';"
     "from, to = Split(Unsqueeze(rois * spatial_scale - (shifted ? 0.5 : 0), [1, 2]), [2, 2], axis=3);"
     "share = along((like(range(0, w), X) + 0.5) / w, 1, 3) * like([1, 0], X) +"
     "        along((like(range(0, h), X) + 0.5) / h, 0, 3) * like([0, 1], X);"
     "at = from + (shifted ? to - from : Max(to - from, 1)) * share;"
     "size = like(Shape(X)[[3, 2]], X); single = surely(dim(X, 0) == 1);"
     "outside = ReduceMax(Abs(at - Clip(Min(at, size), -1)), [3], keepdims=0) > 0;"
     "at = single ? at : Clip(Min(at, size - 1), 0) + along(like(batch_indices, X), 0, 4) * (size * like([0, 1], X));"
     "stack = single ? X : Reshape(move(X, 0, 1), [1, dim(X, 1), -1, dim(X, 3)]);"
     "grid = Reshape((at + 0.5) * (2 / like(Shape(stack)[[3, 2]], X)) - 1, [1, -1, w, 2]);"
     "y = Where(outside, 0, Reshape(GridSample(stack, grid, padding_mode='border'), [dim(X, 1), -1, h, w]));"
     "move(ReduceMean(Reshape(y, [0, 0, output_height, s, output_width, s]), [3, 5], keepdims=0), 0, 1)", IN_FLOAT},
    {0},
};
/* clang-format on */
