/* Elementwise arithmetic, and products of matrices. */
#include "passes/legalize/lowering.h"

/* Binds `total` to what `step` makes of it and each further input, and `count` to their number. */
static bool accumulate(Form *form, const char *step)
{
    bind(form, "count", int_term((int64_t)form->inputs.count));
    Term total = value_term(form_input(form, 0));
    for (size_t i = 1; i < form->inputs.count && total.kind != TERM_FAILED; i++) {
        bind(form, "total", total);
        bind(form, "next", value_term(form->inputs.at[i]));
        total = run_formula(form, step);
    }
    bind(form, "total", total);
    return true;
}

static bool add_inputs(Form *form)
{
    return accumulate(form, "total + next");
}

/* A NaN on either side is the result. */
static bool pick_greatest(Form *form)
{
    return accumulate(form, "Where(total < next | (real(next) ? IsNaN(next) : 0), next, total)");
}

static bool pick_least(Form *form)
{
    return accumulate(form, "Where(next < total | (real(next) ? IsNaN(next) : 0), next, total)");
}

/* clang-format off */
const Lowering arithmetic_lowerings[] = {
    {OP_NEG, "X * -1"},
    {OP_NEG, "0 - X", INTEGERS_ONLY},
    {OP_SUB, "A + -B"},
    {OP_ABS, "lowest(type(X)) == 0 ? X : Max(X, -X)"},
    {OP_SIGN, "like(input > 0, input) - like(input < 0, input)", INTEGERS_ONLY},
    {OP_SIGN, "Where(input > 0, 1.0, Where(input < 0, -1.0, input))", REALS_ONLY},
    {OP_RECIPROCAL, "1 / X"},
    {OP_SQRT, "Pow(nonnegative(X) ? X : Max(X, -1), 0.5)"}, /* that power of -INF is no NaN */
    {OP_CEIL, "-Floor(-X)"},
    {OP_FLOOR, "-Ceil(-X)"},
    /* Halves go to the even neighbour. */
    {OP_ROUND, "down = Floor(X); rest = X - down; odd = Floor(down * 0.5) * 2 < down;"
               "down + like(rest > 0.5 | !(rest < 0.5) & odd & rest > 0, X)"},
    {OP_POW, "require(real(X), 'its base is an integer'); require(type(X) != type(Y), 'its exponent is of no other type');"
             "require(real(Y) | !known(Y) | like(like(Y, X), Y) == Y, 'its exponent would be rounded');"
             "Pow(X, like(Y, X))", IN_FLOAT},
    /* Past 2^53 this rounds, just as ONNX Runtime does. */
    {OP_POW, "Pow(cast(X, DOUBLE), cast(Y, DOUBLE))", INTEGERS_ONLY},
    {OP_POW, "require(Y == 2 & rank(Y) == 0, 'its exponent is not 2'); X * X"},
    {OP_MOD, "rest = A - A / B * B; fmod | lowest(type(A)) == 0 | nonnegative(A) & nonnegative(B) ? rest"
             "                    : Where(rest != 0 & Xor(rest < 0, B < 0), rest + B, rest)", INTEGERS_ONLY},
    {OP_MOD, "require(!fmod, 'the remainder of reals has no equal'); rest = Mod(A, B, fmod=1);"
             "Where(rest != 0 & Xor(rest < 0, B < 0), rest + B, rest)", REALS_ONLY},

    {OP_SUM, "total", .prepare = add_inputs},
    {OP_MEAN, "total / count", IN_FLOAT, add_inputs},
    {OP_MAX, "total", .prepare = pick_greatest},
    {OP_MIN, "total", .prepare = pick_least},
    /* A bound that is left out still makes an infinity finite. */
    {OP_CLIP, "low = given(min) | real(input) ? Max(input, otherwise(min, lowest(type(input)))) : input;"
              "given(max) | real(input) ? Min(low, otherwise(max, highest(type(input)))) : low"},

    /* The quotient corrects for the rounding of 1 + X. */
    {OP_LOG1P, "u = $1 + 1; step = u - 1; Where(step == 0, $1, Where(u > 2, Log(u), Log(u) * ($1 / step)))", IN_FLOAT},
    {OP_EXPM1, "t = Tanh($1 * 0.5); Where(Abs($1) < 0.5, t * 2 / (1 - t), Exp($1) - 1)", IN_FLOAT},
    {OP_TAN, "Sin(input) / Cos(input)", IN_FLOAT},
    {OP_COSH, "half = Exp(Abs(input) * 0.5); half * 0.5 * half + 0.5 / half / half", IN_FLOAT},
    {OP_SINH, "Tanh(input) * Cosh(input)", IN_FLOAT},
    {OP_ATANH, "(Log1p(input) - Log1p(-input)) * 0.5", IN_FLOAT},
    {OP_ASINH, "x = Abs(input); Sign(input) * Where(x > 1e9, Log(x) + LN2, Log1p(x + x * x / (1 + Sqrt(x * x + 1))))",
     IN_FLOAT},
    {OP_ACOSH, "t = input - 1; Where(input > 1e9, Log(input) + LN2, Log1p(t + Sqrt(t) * Sqrt(t + 2)))", IN_FLOAT},

    {OP_GEMM, "product = MatMul(transA & rank(A) > 1 ? move(A, -1, -2) : A, transB ? move(B, 0, 1) : B);"
              "require(real(A) | alpha == 1 & beta == 1, 'it scales integers');"
              "product * alpha + (given(C) & beta != 0 ? C * beta : NONE)"},
    {OP_CAST_LIKE, "Cast(input, ..., to=type(target_type))"},
    {0},
};
/* clang-format on */
