/* Reductions and running sums. */
#include "passes/legalize/lowering.h"

#define OF_NO_AXIS "require(noop_with_empty_axes & empty(axes), NONE); data"

/* Binds `count` to how many elements go into each result. A list of axes that turns out empty would mean all. */
#define COUNT                                                                                                        \
    "require(empty(axes) | noop_with_empty_axes | surely(dim(axes, 0) > 0), 'the number of its axes is not known');" \
    "count = empty(axes) ? (noop_with_empty_axes ? 1 : Size(data))"                                                  \
    "      : surely(dim(axes, 0) == 1) ? Shape(data)[axes[0]] : ReduceProd(Shape(data)[axes], keepdims=0);"
#define FROM_THE_END                    \
    "require(select_last_index, NONE);" \
    "dim(data, axis) - 1 - Self(Slice(data, [-1], [-END], [axis], [-1]), ..., select_last_index=NONE)"

/* Each step takes in what lies twice as far back as the last did. */
#define RUNNING(sign, neutral)                                                                         \
    "a = [axis]; n = dim(x, a[0]); require(known(n), 'the length of its axis is not fixed'); far = 1;" \
    "x = exclusive & n > 0 ? " SHIFTED(neutral) " : x;"                                                \
                                                "for i < bits(n) { x = x " sign                        \
                                                " " SHIFTED(neutral) "; far = far * 2 }; x",           \
        IN_FLOAT
#define SHIFTED(neutral)                                                \
    "(reverse ? Pad(Slice(x, [far], [n], a), [0, far], " neutral ", a)" \
    "         : Pad(Slice(x, [0], [n - far], a), [far, 0], " neutral ", a))"

/* clang-format off */
const Lowering reduction_lowerings[] = {
    {OP_REDUCE_SUM, OF_NO_AXIS},
    {OP_REDUCE_SUM, COUNT "ReduceMean(data, axes, ...) * like(count, data)", REALS_ONLY | IN_FLOAT},
    {OP_REDUCE_MEAN, OF_NO_AXIS},
    /* A sum of integers may overflow where their mean does not. */
    {OP_REDUCE_MEAN,
     COUNT "x = type(data) == INT32 ? cast(data, INT64) : data; ReduceSum(x, axes, ...) / like(Max(count, 1), x)", IN_FLOAT},
    {OP_REDUCE_PROD, OF_NO_AXIS},
    /* One half of an axis times the other, until it is 1 long. */
    {OP_REDUCE_PROD,
     "over = empty(axes) ? range(0, rank(data)) : axes; require(!noop_with_empty_axes | !empty(axes), NONE);"
     "for i < dim(over, 0) {"
     "  a = [over[i]]; n = dim(data, over[i]); require(n > 0, 'the length of an axis is not fixed');"
     "  for j < bits(n) {"
     "    half = (n + 1) / 2; rest = Slice(data, [half], [n], a);"
     "    data = Slice(data, [0], [half], a) * (half * 2 == n ? rest : Pad(rest, [0, 1], 1, a)); n = half"
     "  }"
     "}; keepdims | empty(over) ? data : Squeeze(data, over)", IN_FLOAT},
    {OP_REDUCE_MAX, OF_NO_AXIS},
    {OP_REDUCE_MAX, "require(type(data) == BOOL, NONE); ReduceSum(cast(data, FLOAT), axes, ...)"},
    {OP_REDUCE_MAX, "-ReduceMin(-data, axes, ...)", REALS_ONLY},
    {OP_REDUCE_MIN, OF_NO_AXIS},
    {OP_REDUCE_MIN, "require(type(data) == BOOL, NONE); !ReduceMax(!data, axes, ...)"},
    {OP_REDUCE_MIN, "-ReduceMax(-data, axes, ...)", REALS_ONLY},
    {OP_REDUCE_MIN, "BitwiseNot(ReduceMax(BitwiseNot(data), axes, ...))", INTEGERS_ONLY},
    {OP_REDUCE_L1, "ReduceSum(Abs(data), axes, ...)"},
    {OP_REDUCE_SUM_SQUARE, "ReduceSum(data * data, axes, ...)"},
    {OP_REDUCE_L2, "Sqrt(ReduceSumSquare(data, axes, ...))", REALS_ONLY | IN_FLOAT},
    {OP_REDUCE_LOG_SUM, "Log(ReduceSum(data, axes, ...))", REALS_ONLY | IN_FLOAT},
    {OP_REDUCE_LOG_SUM_EXP, OF_NO_AXIS},
    /* The shift is kept finite, since infinity less itself is NaN. */
    {OP_REDUCE_LOG_SUM_EXP,
     "top = highest(type(data)); shift = Clip(ReduceMax(data, axes, ..., keepdims=1), -top, top);"
     "Log(ReduceSum(Exp(data - shift), axes, ...)) + (keepdims ? shift : Squeeze(shift, empty(axes) ? NONE : axes))",
     REALS_ONLY | IN_FLOAT},

    {OP_ARG_MAX, FROM_THE_END},
    {OP_ARG_MAX, "ArgMin(-data, ...)", REALS_ONLY},
    {OP_ARG_MIN, FROM_THE_END},
    {OP_ARG_MIN, "ArgMax(real(data) ? -data : BitwiseNot(data), ...)"},
    {OP_TOP_K, "require(!largest, 'nothing else sorts'); top, Indices = TopK(-X, K, ..., largest=1); -top", REALS_ONLY},

    {OP_CUM_SUM, RUNNING("+", "0")},
    /* Each result sums the whole axis under a mask, so memory grows with the square of its length. */
    {OP_CUM_SUM,
     "a = forward(x, [axis][0]);"
     "n = dim(x, a); require(!known(n), NONE); ahead = range(0, n) - Unsqueeze(range(0, n), [1]);"
     "counts = along((reverse ? -ahead : ahead) < 1 - exclusive, a + 1, rank(x) + 1);"
     "ReduceSum(Where(counts, Unsqueeze(x, [a]), 0), [a + 1], keepdims=0)", IN_FLOAT},
    {OP_CUM_PROD, RUNNING("*", "1")},
    {0},
};
/* clang-format on */
