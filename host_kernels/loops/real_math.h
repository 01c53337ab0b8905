/* Functions of reals that give the same bits on every CPU, which libm's do not. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_REAL_MATH_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_REAL_MATH_H

#include <math.h>
#include <sleef.h>

#define real_acos Sleef_cinz_acosd1_u10purec
#define real_asin Sleef_cinz_asind1_u10purec
#define real_atan Sleef_cinz_atand1_u10purec
#define real_atanh Sleef_cinz_atanhd1_u10purec
#define real_cos Sleef_cinz_cosd1_u10purec
#define real_cosh Sleef_cinz_coshd1_u10purec
#define real_erf Sleef_cinz_erfd1_u10purec
#define real_exp Sleef_cinz_expd1_u10purec
#define real_expm1 Sleef_cinz_expm1d1_u10purec
#define real_log Sleef_cinz_logd1_u10purec
#define real_pow Sleef_cinz_powd1_u10purec
#define real_sin Sleef_cinz_sind1_u10purec
#define real_sinh Sleef_cinz_sinhd1_u10purec
#define real_tan Sleef_cinz_tand1_u10purec
#define real_tanh Sleef_cinz_tanhd1_u10purec

/* Every integer of at most this magnitude is a double. */
#define EXACT_IN_DOUBLE 0x1p53

/* SLEEF's next three overflow on large arguments. From here up, adding 1 makes no difference. */
#define FAR_ABOVE_ONE 0x1p60

static inline double real_log1p(double x)
{
    return x > FAR_ABOVE_ONE ? real_log(x) : Sleef_cinz_log1pd1_u10purec(x);
}

static inline double real_acosh(double x)
{
    return x > FAR_ABOVE_ONE ? real_log(x) + M_LN2 : Sleef_cinz_acoshd1_u10purec(x);
}

static inline double real_asinh(double x)
{
    return fabs(x) > FAR_ABOVE_ONE ? copysign(real_log(fabs(x)) + M_LN2, x) : Sleef_cinz_asinhd1_u10purec(x);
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
