/* Comparisons and logic. A comparison with NaN is false, so `a <= b` is not `!(a > b)` for reals. */
#include "passes/legalize/lowering.h"

/* clang-format off */
const Lowering logic_lowerings[] = {
    {OP_GREATER, "B < A"},
    {OP_LESS, "require(B == 0 & rank(B) == 0, 'integers could not be compared'); cast(A, FLOAT) < 0", INTEGERS_ONLY},
    {OP_LESS, "B > A"},
    {OP_GREATER_OR_EQUAL, "B <= A"},
    {OP_LESS_OR_EQUAL, "!(A > B)", INTEGERS_ONLY},
    {OP_LESS_OR_EQUAL, "A < B | A == B"},
    {OP_EQUAL, "!(A < B | A > B)", INTEGERS_ONLY},
    /* Every number but NaN is above -1 or below 1. */
    {OP_EQUAL, "!(A < B | A > B) & (A > -1 | A < 1) & (B > -1 | B < 1)", REALS_ONLY},
    {OP_IS_NAN, "X != X"},
    {OP_IS_NAN, "!(X > -1 | X < 1)"},
    {OP_IS_INF, "top = highest(type(X));"
                "detect_positive & detect_negative ? Abs(X) > top : detect_positive ? X > top"
                "                                  : detect_negative ? X < -top : X < X"},

    {OP_NOT, "cast(X, INT32) == 0"},
    {OP_AND, "cast(A, FLOAT) * cast(B, FLOAT)"},
    {OP_OR, "!(!A & !B)"},
    {OP_OR, "cast(A, FLOAT) + cast(B, FLOAT)"},
    {OP_XOR, "A != B"},
    {OP_WHERE, "require(type(X) == BOOL, 'nothing else selects'); condition & X | !condition & Y"},
    {OP_WHERE, "Y + like(condition, X) * (X - Y)", INTEGERS_ONLY},
    /* A product with 0 would let an infinity or a NaN through, so this picks by index. */
    {OP_WHERE, "shape = Shape(Expand(Expand(condition, Shape(X)), Shape(Y))); count = ReduceProd(shape, keepdims=0);"
               "both = Concat(Reshape(Expand(Y, shape), [-1]), Reshape(Expand(X, shape), [-1]), axis=0);"
               "both[Reshape(range(0, count), shape, allowzero=1) + cast(condition, INT64) * count]"},

    {OP_BITWISE_NOT, "like(-1, X) - X"},
    {0},
};
/* clang-format on */
