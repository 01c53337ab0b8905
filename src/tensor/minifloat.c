#include "src/tensor/minifloat.h"

#include <math.h>
#include <string.h>

/* E8M0 is an exponent alone: no sign, no zero. */
static bool is_bare_exponent(const ElementInfo *format)
{
    return format->mantissa_bits == 0;
}

static uint32_t sign_bit(const ElementInfo *format)
{
    return 1U << (format->bits - !is_bare_exponent(format));
}

static uint32_t largest_finite(const ElementInfo *format)
{
    uint32_t ones = sign_bit(format) - 1;
    if (format->specials == SPECIALS_IEEE)
        return ones - (1U << format->mantissa_bits);
    return format->specials == SPECIALS_NAN_ON_TOP ? ones - 1 : ones;
}

static double power_of_two(int exponent)
{
    uint64_t bits = (uint64_t)(exponent + 1023) << 52;
    double power;
    memcpy(&power, &bits, sizeof power);
    return power;
}

double minifloat_decode(const ElementInfo *format, uint32_t bits)
{
    uint32_t magnitude = bits & (sign_bit(format) - 1);
    uint32_t largest = largest_finite(format);
    double sign = bits & sign_bit(format) ? -1 : 1;
    if (magnitude > largest)
        return copysign(format->specials == SPECIALS_IEEE && magnitude == largest + 1 ? INFINITY : NAN, sign);
    if (format->specials == SPECIALS_NAN_FOR_MINUS && bits == sign_bit(format))
        return NAN;
    uint32_t one = 1U << format->mantissa_bits;
    int exponent = (int)(magnitude >> format->mantissa_bits);
    bool normal = exponent > 0 || is_bare_exponent(format);
    uint32_t mantissa = (magnitude & (one - 1)) | (normal ? one : 0);
    return sign * mantissa * power_of_two((normal ? exponent : 1) - format->bias - format->mantissa_bits);
}

double minifloat_max(const ElementInfo *format)
{
    return minifloat_decode(format, largest_finite(format));
}

static uint32_t encode_nan(const ElementInfo *format, uint32_t sign)
{
    switch (format->specials) {
    case SPECIALS_IEEE:
        return sign | (largest_finite(format) + 1) | (1U << format->mantissa_bits) / 2;
    case SPECIALS_NAN_ON_TOP:
        return sign | (sign_bit(format) - 1);
    default: /* minus zero, which is also what the formats without a NaN give */
        return sign_bit(format);
    }
}

/* The magnitude's bits as if the exponent had no upper limit. */
static int64_t round_magnitude(const ElementInfo *format, double magnitude)
{
    uint64_t bits;
    memcpy(&bits, &magnitude, sizeof bits);
    int lowest = !is_bare_exponent(format) - format->bias;
    int exponent = (int)(bits >> 52) - 1023;
    exponent = exponent < lowest ? lowest : exponent;
    if (exponent > format->bias + 2)
        return INT64_MAX;
    /* Adding 2^52 rounds to a whole number, ties to even. */
    double steps = magnitude * power_of_two(format->mantissa_bits - exponent) + 0x1p52 - 0x1p52;
    int64_t code = (int64_t)(exponent + format->bias - 1) * (1 << format->mantissa_bits) + (int64_t)steps;
    return code < 0 ? 0 : code;
}

uint32_t minifloat_encode(const ElementInfo *format, double real)
{
    uint32_t sign = signbit(real) && !is_bare_exponent(format) ? sign_bit(format) : 0;
    if (isnan(real))
        return encode_nan(format, sign);
    int64_t magnitude = round_magnitude(format, fabs(real));
    uint32_t largest = largest_finite(format);
    if (magnitude <= largest)
        return magnitude == 0 && format->specials == SPECIALS_NAN_FOR_MINUS ? 0 : sign | (uint32_t)magnitude;
    if (format->specials == SPECIALS_IEEE)
        return sign | (largest + 1);
    return format->specials == SPECIALS_NONE ? sign | largest : encode_nan(format, sign);
}
