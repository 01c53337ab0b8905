#include "host_kernels/loops/floats.h"

#include <math.h>
#include <sleef.h>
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
                              : 1 - Sleef_cinz_expf1_u10purec(HORNER(erf_far, size - 1)),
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
        return Sleef_cinz_expf1_u10purec(a);
    case FLOAT_LOG:
        return Sleef_cinz_logf1_u10purec(a);
    case FLOAT_SIN:
        return Sleef_cinz_sinf1_u10purec(a);
    case FLOAT_COS:
        return Sleef_cinz_cosf1_u10purec(a);
    case FLOAT_TANH:
        return Sleef_cinz_tanhf1_u35purec(a);
    case FLOAT_ERF:
        return erf_one(a);
    case FLOAT_SIGMOID:
        return 1 / (1 + Sleef_cinz_expf1_u10purec(-a));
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

static float from_float16(uint32_t half)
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

#if defined(__x86_64__)
#include <immintrin.h>

/* Every CPU with AVX2 has F16C. */
#define AVX2 __attribute__((target("avx2,f16c")))

/* sleef.h declares these only where the whole file is compiled for AVX. */
#if !defined(__AVX__)
AVX2 __m256 Sleef_cinz_expf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_logf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_sinf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_cosf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_tanhf8_u35avx(__m256 x);
#endif

AVX2 static inline __m256 nan_lanes(__m256 x)
{
    return _mm256_cmp_ps(x, x, _CMP_UNORD_Q);
}

AVX2 static __m256 erf_eight(__m256 x)
{
    __m256 sign = _mm256_and_ps(x, _mm256_set1_ps(-0.0F));
    __m256 size = _mm256_min_ps(_mm256_set1_ps(4), _mm256_xor_ps(x, sign));
    __m256 near = size + size * HORNER(erf_near, size * size);
    __m256 far = 1.0F - Sleef_cinz_expf8_u10avx(HORNER(erf_far, size - 1.0F));
    return _mm256_or_ps(_mm256_blendv_ps(far, near, _mm256_cmp_ps(size, _mm256_set1_ps(1), _CMP_LT_OQ)), sign);
}

AVX2 static inline __m256 compute_eight(FloatOp op, __m256 a, __m256 b)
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
    case FLOAT_MIN: /* these instructions give their second operand on a tie or a NaN */
        return _mm256_or_ps(_mm256_min_ps(b, a), nan_lanes(b));
    case FLOAT_MAX:
        return _mm256_or_ps(_mm256_max_ps(b, a), nan_lanes(b));
    case FLOAT_ABS:
        return _mm256_andnot_ps(_mm256_set1_ps(-0.0F), a);
    case FLOAT_NEG:
        return -a;
    case FLOAT_RELU:
        return _mm256_max_ps(_mm256_setzero_ps(), a);
    case FLOAT_RECIPROCAL:
        return 1.0F / a;
    case FLOAT_SQRT:
        return _mm256_sqrt_ps(a);
    case FLOAT_EXP:
        return Sleef_cinz_expf8_u10avx(a);
    case FLOAT_LOG:
        return Sleef_cinz_logf8_u10avx(a);
    case FLOAT_SIN:
        return Sleef_cinz_sinf8_u10avx(a);
    case FLOAT_COS:
        return Sleef_cinz_cosf8_u10avx(a);
    case FLOAT_TANH:
        return Sleef_cinz_tanhf8_u35avx(a);
    case FLOAT_ERF:
        return erf_eight(a);
    case FLOAT_SIGMOID:
        return 1.0F / (1.0F + Sleef_cinz_expf8_u10avx(-a));
    default:
        return a;
    }
}

AVX2 static void compute_avx2(FloatOp op, const float *a, const float *b, float *y, int count)
{
    for (int i = 0; i < count; i += FLOAT_LANES) {
        __m256 result = compute_eight(op, _mm256_loadu_ps(a + i), _mm256_loadu_ps(b + i));
        _mm256_storeu_ps(y + i, _mm256_blendv_ps(result, _mm256_set1_ps(NAN), nan_lanes(result)));
    }
}

AVX2 static void widen_avx2(const uint16_t *halves, float *floats, int count)
{
    for (int i = 0; i < count; i += FLOAT_LANES)
        _mm256_storeu_ps(floats + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(halves + i))));
}

AVX2 static void narrow_avx2(const float *floats, uint16_t *halves, int count)
{
    for (int i = 0; i < count; i += FLOAT_LANES)
        _mm_storeu_si128((__m128i *)(halves + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(floats + i), _MM_FROUND_TO_NEAREST_INT));
}

/* Makes the call and is true, if the CPU can. */
#define RAN_AVX2(cpu, call) ((cpu) >= CPU_AVX2 && ((call), true))
#else
#define RAN_AVX2(cpu, call) ((void)(cpu), false)
#endif

void compute_floats(CpuLevel cpu, FloatOp op, const float *a, const float *b, float *y, int count)
{
    if (RAN_AVX2(cpu, compute_avx2(op, a, b, y, count)))
        return;
    for (int i = 0; i < count; i++) {
        float result = compute_one(op, a[i], b[i]);
        y[i] = isnan(result) ? NAN : result;
    }
}

void widen_halves(CpuLevel cpu, ElementType type, const uint16_t *restrict halves, float *restrict floats, int count)
{
    count &= -FLOAT_LANES; /* tells the compiler that it may vectorise without a remainder */
    if (type == TYPE_BFLOAT16) {
        for (int i = 0; i < count; i++)
            floats[i] = float_of((uint32_t)halves[i] << 16);
    } else if (!RAN_AVX2(cpu, widen_avx2(halves, floats, count))) {
        for (int i = 0; i < count; i++)
            floats[i] = from_float16(halves[i]);
    }
}

void narrow_floats(CpuLevel cpu, ElementType type, const float *restrict floats, uint16_t *restrict halves, int count)
{
    count &= -FLOAT_LANES;
    if (type == TYPE_BFLOAT16) {
        for (int i = 0; i < count; i++)
            halves[i] = to_bfloat16(floats[i]);
    } else if (!RAN_AVX2(cpu, narrow_avx2(floats, halves, count))) {
        for (int i = 0; i < count; i++)
            halves[i] = to_float16(floats[i]);
    }
}
