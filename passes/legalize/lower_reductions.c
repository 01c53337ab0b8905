/* Reductions, pools and running sums. */
#include "passes/legalize/lowering.h"

#define OF_NO_AXIS "require(noop_with_empty_axes & empty(axes), NONE); data"

/* How many elements go into each result. */
#define COUNT                                                \
    "(empty(axes) ? (noop_with_empty_axes ? 1 : Size(data))" \
    " : surely(dim(axes, 0) == 1) ? Shape(data)[axes[0]] : ReduceProd(Shape(data)[axes], keepdims=0))"

#define FROM_THE_END                    \
    "require(select_last_index, NONE);" \
    "dim(data, axis) - 1 - Self(Slice(data, [-1], [-END], [axis], [-1]), ..., select_last_index=NONE)"

/* clang-format off */
const Lowering reduction_lowerings[] = {
    {OP_REDUCE_SUM, OF_NO_AXIS},
    {OP_REDUCE_SUM, "ReduceMean(data, axes, ...) * like(" COUNT ", data)", REALS_ONLY | IN_FLOAT},
    {OP_REDUCE_MEAN, OF_NO_AXIS},
    {OP_REDUCE_MEAN, "ReduceSum(data, axes, ...) / like(Max(" COUNT ", 1), data)", IN_FLOAT},
    {OP_REDUCE_PROD, OF_NO_AXIS},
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

    {OP_GLOBAL_AVERAGE_POOL, "ReduceMean(X, range(2, rank(X)))"},
    {OP_GLOBAL_MAX_POOL, "ReduceMax(X, range(2, rank(X)))"},
    {OP_GLOBAL_LP_POOL, "Pow(ReduceSum(Pow(Abs(X), p * 1.0), range(2, rank(X))), 1.0 / p)", IN_FLOAT},
    {0},
};
/* clang-format on */
