/* Functions of reals, for the kernels that compute in double. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_REAL_MATH_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_REAL_MATH_H

#include "host_kernels/loops/elementary.h"

/* Defines real_acos and so on. */
#define ELEMENTARY(name)                       \
    static inline double real_##name(double x) \
    {                                          \
        return DOUBLE_FUNCTION(name)(x);       \
    }

ELEMENTARY(acos)
ELEMENTARY(asin)
ELEMENTARY(atan)
ELEMENTARY(atanh)
ELEMENTARY(cos)
ELEMENTARY(erf)
ELEMENTARY(exp)
ELEMENTARY(expm1)
ELEMENTARY(log)
ELEMENTARY(sin)
ELEMENTARY(tan)
ELEMENTARY(tanh)

static inline double real_pow(double base, double exponent)
{
    return DOUBLE_FUNCTION(pow)(base, exponent);
}

/* Every integer of at most this magnitude is a double. */
#define EXACT_IN_DOUBLE 0x1p53

/* SLEEF's next three overflow on large arguments. From here up, adding 1 makes no difference. */
#define FAR_ABOVE_ONE 0x1p60

static inline double real_log1p(double x)
{
    return x > FAR_ABOVE_ONE ? real_log(x) : DOUBLE_FUNCTION(log1p)(x);
}

static inline double real_acosh(double x)
{
    return x > FAR_ABOVE_ONE ? real_log(x) + M_LN2 : DOUBLE_FUNCTION(acosh)(x);
}

static inline double real_asinh(double x)
{
    return fabs(x) > FAR_ABOVE_ONE ? copysign(real_log(fabs(x)) + M_LN2, x) : DOUBLE_FUNCTION(asinh)(x);
}

/* SLEEF's next two overflow with exp(x), where half of it is still a double. From here up, exp(-x) is nothing. */
#define NEAR_EXP_OVERFLOW 709

static inline double real_half_exp(double x)
{
    double root = real_exp(x / 2);
    return root / 2 * root;
}

static inline double real_cosh(double x)
{
    return fabs(x) > NEAR_EXP_OVERFLOW ? real_half_exp(fabs(x)) : DOUBLE_FUNCTION(cosh)(x);
}

static inline double real_sinh(double x)
{
    return fabs(x) > NEAR_EXP_OVERFLOW ? copysign(real_half_exp(fabs(x)), x) : DOUBLE_FUNCTION(sinh)(x);
}

static inline double real_sigmoid(double x)
{
    return 1 / (1 + real_exp(-x));
}

static inline double real_add(double a, double b)
{
    return a + b;
}

static inline double real_add_magnitude(double a, double b)
{
    return a + fabs(b);
}

static inline double real_add_square(double a, double b)
{
    return a + b * b;
}

static inline double real_multiply(double a, double b)
{
    return a * b;
}

/* log(exp(a) + exp(b)), without overflow. */
static inline double real_log_add_exp(double a, double b)
{
    if (a == b)
        return a + M_LN2;
    return (a > b ? a : b) + real_log1p(real_exp(-fabs(a - b)));
}

/* Each is NaN if either operand is. */
static inline double real_smaller(double a, double b)
{
    return b < a || isnan(b) ? b : a;
}

static inline double real_larger(double a, double b)
{
    return b > a || isnan(b) ? b : a;
}

#endif
