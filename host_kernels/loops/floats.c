#include "host_kernels/loops/floats.h"

#include "host_kernels/loops/lanes.h"

#include <string.h>

#define SIGN_BIT UINT32_C(0x80000000)
#define INFINITY_BITS UINT32_C(0x7f800000)
#define QUIET_BIT UINT32_C(0x00400000)

/* SLEEF's erf takes five times as long as these two minimax fits, highest power first, which are within 2 ULP:
 * below 1, erf(x) = x + x * near(x^2); from 1 to 4, erf(x) = 1 - exp(far(x - 1)); beyond, it rounds to 1. */
static const float erf_near[] = {7.85379816e-05F, -0.000801017566F, 0.00518832589F, -0.026853811F,
                                 0.112835854F,    -0.37612626F,     0.128379166F};
static const float erf_far[] = {0.000166833037F, -0.00176110351F, 0.00981146563F, -0.0414590836F,
                                -0.843127429F,   -2.63896608F,    -1.84960556F};
/* For a float, or a vector of them. */
#define HORNER(c, x) \
    (((((((c)[0] * (x) + (c)[1]) * (x) + (c)[2]) * (x) + (c)[3]) * (x) + (c)[4]) * (x) + (c)[5]) * (x) + (c)[6])

static float erf_one(float x)
{
    float size = fabsf(x) > 4 ? 4 : fabsf(x);
    return copysignf(size < 1 ? size + size * HORNER(erf_near, size * size)
                              : 1 - FLOAT_FUNCTION(exp, u10)(HORNER(erf_far, size - 1)),
                     x);
}

static float compute_one(FloatOp op, float a, float b)
{
    switch (op) {
    case FLOAT_ADD:
        return a + b;
    case FLOAT_SUB:
        return a - b;
    case FLOAT_MUL:
        return a * b;
    case FLOAT_DIV:
        return a / b;
    case FLOAT_MIN:
        return b < a || isnan(b) ? b : a;
    case FLOAT_MAX:
        return b > a || isnan(b) ? b : a;
    case FLOAT_ABS:
        return fabsf(a);
    case FLOAT_NEG:
        return -a;
    case FLOAT_RELU:
        return a < 0 ? 0 : a;
    case FLOAT_RECIPROCAL:
        return 1 / a;
    case FLOAT_SQRT:
        return sqrtf(a);
    case FLOAT_EXP:
        return FLOAT_FUNCTION(exp, u10)(a);
    case FLOAT_LOG:
        return FLOAT_FUNCTION(log, u10)(a);
    case FLOAT_SIN:
        return FLOAT_FUNCTION(sin, u10)(a);
    case FLOAT_COS:
        return FLOAT_FUNCTION(cos, u10)(a);
    case FLOAT_TANH:
        return FLOAT_FUNCTION(tanh, u35)(a);
    case FLOAT_ERF:
        return erf_one(a);
    case FLOAT_SIGMOID:
        return 1 / (1 + FLOAT_FUNCTION(exp, u10)(-a));
    default:
        return a;
    }
}

static uint32_t bits_of(float real)
{
    uint32_t bits;
    memcpy(&bits, &real, sizeof bits);
    return bits;
}

static float float_of(uint32_t bits)
{
    float real;
    memcpy(&real, &bits, sizeof real);
    return real;
}

static inline float from_float16(uint32_t half)
{
    uint32_t magnitude = half & 0x7fff;
    uint32_t bits = magnitude >= 0x7c00  ? magnitude << 13 | INFINITY_BITS | (magnitude > 0x7c00 ? QUIET_BIT : 0)
                    : magnitude >= 0x400 ? (magnitude << 13) + ((127 - 15) << 23)
                                         : bits_of((float)magnitude * 0x1p-24F);
    return float_of(bits | (half << 16 & SIGN_BIT));
}

/* Drops the low bits, rounding to nearest and ties to even. */
static uint32_t round_off(uint32_t bits, int dropped)
{
    return (bits + (1U << (dropped - 1)) - 1 + (bits >> dropped & 1)) >> dropped;
}

static uint16_t to_float16(float real)
{
    float magnitude = fabsf(real);
    /* The last place of 0.5 is that of float16's subnormals, so adding it rounds them. */
    uint32_t half = isnan(real)            ? 0x7e00 | (bits_of(real) >> 13 & 0x3ff)
                    : magnitude >= 0x1p16F ? 0x7c00
                    : magnitude < 0x1p-14F ? bits_of(magnitude + 0.5F) - bits_of(0.5F)
                                           : round_off(bits_of(magnitude) - ((127 - 15) << 23), 13);
    return (uint16_t)(half | (bits_of(real) & SIGN_BIT) >> 16);
}

static uint16_t to_bfloat16(float real)
{
    uint32_t bits = bits_of(real);
    return (uint16_t)((bits & ~SIGN_BIT) > INFINITY_BITS ? (bits | QUIET_BIT) >> 16 : round_off(bits, 16));
}

static inline float load_one(FloatRun run, int64_t i)
{
    i = run.repeats ? 0 : i;
    if (run.type == TYPE_FLOAT)
        return ((const float *)run.at)[i];
    uint32_t half = ((const uint16_t *)run.at)[i];
    return run.type == TYPE_FLOAT16 ? from_float16(half) : float_of(half << 16);
}

static inline void store_one(void *y, ElementType type, int64_t i, float real)
{
    if (type == TYPE_FLOAT)
        ((float *)y)[i] = real;
    else
        ((uint16_t *)y)[i] = type == TYPE_FLOAT16 ? to_float16(real) : to_bfloat16(real);
}

#ifdef HAVE_LANES
/* The processor does not look far enough ahead by itself when a loop takes turns among several tensors. */
enum { PREFETCH_BYTES = 2048 };

SIMD static INLINED Lanes with_bits(Lanes x, LaneBits bits)
{
    return (Lanes)((LaneBits)x | bits);
}

SIMD static INLINED Lanes magnitudes(Lanes x)
{
    return (Lanes)((LaneBits)x & ~SIGN_BIT);
}

SIMD static Lanes erf_lanes(Lanes x)
{
    Lanes size = smaller_lanes(splat(4), magnitudes(x));
    Lanes near = size + size * HORNER(erf_near, size * size);
    Lanes far = 1.0F - OF_LANES(exp, u10, HORNER(erf_far, size - 1.0F));
    return with_bits(choose_lanes(size < 1.0F, near, far), (LaneBits)x & SIGN_BIT);
}

SIMD static INLINED Lanes compute_lanes(FloatOp op, Lanes a, Lanes b)
{
    switch (op) {
    case FLOAT_ADD:
        return a + b;
    case FLOAT_SUB:
        return a - b;
    case FLOAT_MUL:
        return a * b;
    case FLOAT_DIV:
        return a / b;
    case FLOAT_MIN:
        return with_bits(smaller_lanes(b, a), nan_lanes(b));
    case FLOAT_MAX:
        return with_bits(larger_lanes(b, a), nan_lanes(b));
    case FLOAT_ABS:
        return magnitudes(a);
    case FLOAT_NEG:
        return -a;
    case FLOAT_RELU:
        return larger_lanes(splat(0), a);
    case FLOAT_RECIPROCAL:
        return 1.0F / a;
    case FLOAT_SQRT:
        return square_roots(a);
    case FLOAT_EXP:
        return OF_LANES(exp, u10, a);
    case FLOAT_LOG:
        return OF_LANES(log, u10, a);
    case FLOAT_SIN:
        return OF_LANES(sin, u10, a);
    case FLOAT_COS:
        return OF_LANES(cos, u10, a);
    case FLOAT_TANH:
        return OF_LANES(tanh, u35, a);
    case FLOAT_ERF:
        return erf_lanes(a);
    case FLOAT_SIGMOID:
        return 1.0F / (1.0F + OF_LANES(exp, u10, -a));
    default:
        return a;
    }
}

SIMD static INLINED Lanes widen_lanes(ElementType type, Halves halves)
{
    return type == TYPE_FLOAT16 ? widen_float16(halves) : (Lanes)(widen_bits(halves) << 16);
}

SIMD static INLINED Lanes load_lanes(FloatRun run, int64_t i)
{
    const char *at = (const char *)run.at + i * (run.type == TYPE_FLOAT ? 4 : 2);
    __builtin_prefetch(at + PREFETCH_BYTES);
    return run.type == TYPE_FLOAT ? load_floats((const float *)at)
                                  : widen_lanes(run.type, load_halves((const uint16_t *)at));
}

/* The element of a run that repeats it. */
SIMD static INLINED Lanes repeated_lanes(FloatRun run)
{
    if (!run.repeats || run.type == TYPE_FLOAT)
        return splat(run.repeats ? *(const float *)run.at : 0);
    return widen_lanes(run.type, splat_half(*(const uint16_t *)run.at));
}

SIMD static INLINED Halves narrow_to_bfloat16(Lanes reals)
{
    LaneBits bits = (LaneBits)reals, nan = nan_lanes(reals);
    return narrow_bits((((bits | QUIET_BIT) & nan) | ((bits + 0x7fff + (bits >> 16 & 1)) & ~nan)) >> 16);
}

SIMD static INLINED void store_lanes(void *elements, ElementType type, int64_t i, Lanes reals)
{
    char *at = (char *)elements + i * (type == TYPE_FLOAT ? 4 : 2);
    __builtin_prefetch(at + PREFETCH_BYTES);
    if (type == TYPE_FLOAT)
        store_floats((float *)at, reals);
    else if (type == TYPE_FLOAT16)
        store_halves((uint16_t *)at, narrow_to_float16(reals));
    else
        store_halves((uint16_t *)at, narrow_to_bfloat16(reals));
}

SIMD static INLINED void loop_lanes(FloatJob job)
{
    FloatOp op = job.op;
    Lanes first_a = repeated_lanes(job.a);
    Lanes first_b = repeated_lanes(job.b);
    for (int64_t i = 0; i + LANES <= job.count; i += LANES) {
        Lanes a = job.a.repeats ? first_a : load_lanes(job.a, i);
        Lanes b = job.b.repeats || op == FLOAT_NONE || op >= FLOAT_ABS ? first_b : load_lanes(job.b, i);
        Lanes y = compute_lanes(op, a, b);
        store_lanes(job.y, job.y_type, i, op == FLOAT_NONE ? y : choose_lanes(nan_lanes(y), splat(NAN), y));
    }
}

/* Runs the job if its types are these. As constants, they leave the loop no choice of conversion to make. */
SIMD static INLINED bool ran_as(FloatOp op, ElementType from, ElementType to, const FloatJob *job)
{
    if (job->op != op || job->a.type != from || job->b.type != from || job->y_type != to)
        return false;
    FloatRun a = {job->a.at, from, job->a.repeats}, b = {job->b.at, from, job->b.repeats};
    loop_lanes((FloatJob){op, a, b, job->y, to, job->count});
    return true;
}

/* The commonest jobs have a loop each. Returns how many elements are done. */
SIMD static int64_t compute_simd(const FloatJob *job)
{
    bool ran = ran_as(FLOAT_NONE, TYPE_FLOAT16, TYPE_FLOAT, job) || ran_as(FLOAT_NONE, TYPE_FLOAT, TYPE_FLOAT16, job) ||
               ran_as(FLOAT_ADD, TYPE_FLOAT, TYPE_FLOAT, job) || ran_as(FLOAT_MUL, TYPE_FLOAT, TYPE_FLOAT, job) ||
               ran_as(FLOAT_MUL, TYPE_FLOAT16, TYPE_FLOAT16, job) || ran_as(FLOAT_EXP, TYPE_FLOAT, TYPE_FLOAT, job) ||
               ran_as(FLOAT_TANH, TYPE_FLOAT, TYPE_FLOAT, job) || ran_as(job->op, TYPE_FLOAT, TYPE_FLOAT, job);
    if (!ran)
        loop_lanes(*job);
    return job->count - job->count % LANES;
}
#endif

void compute_floats(CpuLevel cpu, const FloatJob *job)
{
    int64_t done = 0;
#ifdef HAVE_LANES
    if (cpu > CPU_BASELINE && job->count >= LANES)
        done = compute_simd(job);
#endif
    (void)cpu;
    const FloatJob rest = *job;
    for (int64_t i = done; i < rest.count; i++) {
        float y = compute_one(rest.op, load_one(rest.a, i), load_one(rest.b, i));
        store_one(rest.y, rest.y_type, i, rest.op != FLOAT_NONE && isnan(y) ? NAN : y);
    }
}
