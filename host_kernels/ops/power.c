/* Pow, whose base and exponent may differ in type. */
#include "host_kernels/loops/real_math.h"
#include "host_kernels/ops/binary.h"

enum { MAX_SYMBOLIC_EXPONENT = 4 };

static double power(double base, double exponent)
{
    if (exponent == 2)
        return base * base;
    return exponent == 0.5 && base > 0 ? sqrt(base) : real_pow(base, exponent);
}

/* Runtimes raise integers in double, and truncate. NaN where the last bit of a runtime's pow would decide it. */
static double integer_power(double base, double exponent)
{
    if (exponent >= 0 && exponent <= 64 && exponent == trunc(exponent)) {
        double product = 1;
        for (int i = 0; i < (int)exponent; i++)
            product *= base;
        return product;
    }
    double real = power(base, exponent);
    bool exact = fabs(base) <= 1 || exponent == 0.5 || fabs(real) < 0.75;
    return exact || fabs(real - rint(real)) > 1e-6 * fabs(real) ? trunc(real) : NAN;
}

static bool power_span(const Span *span, const void *data)
{
    (void)data;
    ElementType type = span->y->type;
    bool real = is_real(type);
    double a[MAX_SPAN], b[MAX_SPAN];
    span_reals(span, 0, a);
    span_reals(span, 1, b);
    for (int i = 0; i < span->length; i++) {
        a[i] = real ? power(a[i], b[i]) : integer_power(a[i], b[i]);
        if (!real && !(fabs(a[i]) < EXACT_IN_DOUBLE && round_to(type, a[i]) == a[i]))
            return false;
    }
    span_put_reals(span, a);
    return true;
}

static bool infer_power(Call *call)
{
    call->may_decline = !is_real(call->out[0].type);
    return infer_broadcast(call);
}

static bool eval_power(Call *call)
{
    return map_operands(call, power_span, NULL) || decline(call, "an integer power is too large, or not sure");
}

static Dim symbolic_power(const Call *call, const Dim *x)
{
    (void)call;
    if (!dim_is_constant(x[1]) || x[1].offset < 0 || x[1].offset > MAX_SYMBOLIC_EXPONENT)
        return dim_unknown();
    Dim product = dim_of(1);
    for (int i = 0; i < x[1].offset; i++)
        product = dim_mul(product, x[0]);
    return dim_has_small_coefficients(product, (int64_t)EXACT_IN_DOUBLE) ? product : dim_unknown();
}

const Operator power_operators[] = {
    OLD_AND_NEW(OP_POW, infer_power, eval_power, NULL, symbolic_power),
    {0},
};
