/* Pools. A window is taken one axis after another, as a Slice for each of its elements. */
#include "passes/legalize/lowering.h"

/* Opens a loop over the axes. `count` windows start `stride` apart, and the last may hang `over`:
 * with ceil_mode, or where ONNX Runtime finds one in too short an axis. */
#define FOR_EACH_AXIS                                                                                     \
    "k = rank(X) - 2; same = auto_pad == 'SAME_UPPER' | auto_pad == 'SAME_LOWER';"                        \
    "for i < k {"                                                                                         \
    "  a = [i + 2]; n = dim(X, i + 2); taps = kernel_shape[i]; stride = empty(strides) ? 1 : strides[i];" \
    "  step = empty(dilations) ? 1 : dilations[i]; span = (taps - 1) * step + 1;"                         \
    "  require(auto_pad == 'NOTSET' | !ceil_mode & (!same | step == 1 & stride <= span),"                 \
    "          'runtimes disagree on its automatic padding');"                                            \
    "  both = same ? (n + stride - 1) / stride * stride - stride + span - n"                              \
    "       : empty(pads) ? 0 : pads[i] + pads[i + k];"                                                   \
    "  before = same ? (both + (auto_pad == 'SAME_LOWER')) / 2 : empty(pads) ? 0 : pads[i];"              \
    "  count = ceil_mode ? (n + both - span + 2 * stride - 1) / stride : (n + both - span) / stride + 1;" \
    "  count = ceil_mode ? Min(count, (n + before - 1) / stride + 1) : count;"                            \
    "  reach = count * stride;"                                                                           \
    "  over = ceil_mode | known(n) ? Max(reach - stride + span - n - both, 0)"                            \
    "       : same ? 0 : Max(Min(stride, span - both) - 1, 0);"
#define PADDED(x, fill) "(surely(both + over == 0) ? " x " : Pad(" x ", [before, both - before + over], " fill ", a))"
#define TAP(x, axis) "Slice(" x ", [j * step], [j * step + reach], " axis ", [stride])"

/* clang-format off */
const Lowering pool_lowerings[] = {
    {OP_GLOBAL_AVERAGE_POOL, "ReduceMean(X, range(2, rank(X)))"},
    {OP_GLOBAL_MAX_POOL, "ReduceMax(X, range(2, rank(X)))"},
    {OP_GLOBAL_LP_POOL, "Pow(ReduceSum(Pow(Abs(X), p * 1.0), range(2, rank(X))), 1.0 / p)", IN_FLOAT},

    {OP_MAX_POOL,
     FOR_EACH_AXIS "x = " PADDED("X", "real(X) ? -INF : lowest(type(X))") ";"
     "  for j < taps { X = j ? Max(X, " TAP("x", "a") ") : " TAP("x", "a") " }"
     "}; X"},
    {OP_AVERAGE_POOL,
     FOR_EACH_AXIS "x = " PADDED("X", "0") "; sum = NONE; divisor = NONE;"
     "  at = range(-before, n + both - before + over);"
     "  counted = like(count_include_pad ? at < n + both - before : at >= 0 & at < n, X);"
     "  for j < taps { sum = sum + " TAP("x", "a") "; divisor = divisor + " TAP("counted", "[0]") " };"
     "  X = sum / along(Max(divisor, 1), i + 2, k + 2)"
     "}; X", IN_FLOAT},
    {OP_LP_POOL,
     "X = Pow(Abs(X), p * 1.0);" FOR_EACH_AXIS "x = " PADDED("X", "0") "; X = NONE;"
     "  for j < taps { X = X + " TAP("x", "a") " }"
     "}; Pow(X, 1.0 / p)", IN_FLOAT},
    {0},
};
/* clang-format on */
