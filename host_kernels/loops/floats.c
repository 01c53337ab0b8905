#include "host_kernels/loops/floats.h"

#include "host_kernels/loops/elementary.h"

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

#if defined(__x86_64__)
#include <immintrin.h>

/* The processor does not look far enough ahead by itself when a loop takes turns among several tensors. */
enum { LANES = 8, PREFETCH_BYTES = 2048 };

#define AVX2 __attribute__((target("avx2,f16c")))
#define INLINED __attribute__((always_inline)) inline

#ifdef HAVE_SLEEF
/* sleef.h declares these only where the whole file is compiled for AVX. */
#if !defined(__AVX__)
AVX2 __m256 Sleef_cinz_expf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_logf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_sinf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_cosf8_u10avx(__m256 x);
AVX2 __m256 Sleef_cinz_tanhf8_u35avx(__m256 x);
#endif
#define EIGHT(name, error, x) Sleef_cinz_##name##f8_##error##avx(x)
#else
#define EIGHT(name, error, x) each_of_eight(name##f, x)

AVX2 static INLINED __m256 each_of_eight(float (*function)(float), __m256 x)
{
    for (int i = 0; i < LANES; i++)
        x[i] = function(x[i]);
    return x;
}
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
    __m256 far = 1.0F - EIGHT(exp, u10, HORNER(erf_far, size - 1.0F));
    return _mm256_or_ps(_mm256_blendv_ps(far, near, _mm256_cmp_ps(size, _mm256_set1_ps(1), _CMP_LT_OQ)), sign);
}

AVX2 static INLINED __m256 compute_eight(FloatOp op, __m256 a, __m256 b)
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
        return EIGHT(exp, u10, a);
    case FLOAT_LOG:
        return EIGHT(log, u10, a);
    case FLOAT_SIN:
        return EIGHT(sin, u10, a);
    case FLOAT_COS:
        return EIGHT(cos, u10, a);
    case FLOAT_TANH:
        return EIGHT(tanh, u35, a);
    case FLOAT_ERF:
        return erf_eight(a);
    case FLOAT_SIGMOID:
        return 1.0F / (1.0F + EIGHT(exp, u10, -a));
    default:
        return a;
    }
}

AVX2 static INLINED __m256 widen_eight(ElementType type, __m128i halves)
{
    return type == TYPE_FLOAT16 ? _mm256_cvtph_ps(halves)
                                : (__m256)_mm256_slli_epi32(_mm256_cvtepu16_epi32(halves), 16);
}

AVX2 static INLINED __m256 load_eight(FloatRun run, int64_t i)
{
    const char *at = (const char *)run.at + i * (run.type == TYPE_FLOAT ? 4 : 2);
    __builtin_prefetch(at + PREFETCH_BYTES);
    return run.type == TYPE_FLOAT ? _mm256_loadu_ps((const float *)at)
                                  : widen_eight(run.type, _mm_loadu_si128((const __m128i *)at));
}

/* The element of a run that repeats it. */
AVX2 static INLINED __m256 repeated_eight(FloatRun run)
{
    if (!run.repeats || run.type == TYPE_FLOAT)
        return _mm256_set1_ps(run.repeats ? *(const float *)run.at : 0);
    return widen_eight(run.type, _mm_set1_epi16(*(const int16_t *)run.at));
}

AVX2 static INLINED __m128i to_eight_bfloat16(__m256 reals)
{
    typedef uint32_t Bits __attribute__((vector_size(32)));
    Bits bits = (Bits)reals;
    Bits nan = (Bits)nan_lanes(reals);
    __m256i halves = (__m256i)((((bits | QUIET_BIT) & nan) | ((bits + 0x7fff + (bits >> 16 & 1)) & ~nan)) >> 16);
    return _mm_packus_epi32(_mm256_castsi256_si128(halves), _mm256_extracti128_si256(halves, 1));
}

AVX2 static INLINED void store_eight(void *elements, ElementType type, int64_t i, __m256 reals)
{
    char *at = (char *)elements + i * (type == TYPE_FLOAT ? 4 : 2);
    __builtin_prefetch(at + PREFETCH_BYTES);
    if (type == TYPE_FLOAT)
        _mm256_storeu_ps((float *)at, reals);
    else if (type == TYPE_FLOAT16)
        _mm_storeu_si128((__m128i *)at, _mm256_cvtps_ph(reals, _MM_FROUND_TO_NEAREST_INT));
    else
        _mm_storeu_si128((__m128i *)at, to_eight_bfloat16(reals));
}

AVX2 static INLINED void loop_eights(FloatJob job)
{
    FloatOp op = job.op;
    __m256 first_a = repeated_eight(job.a);
    __m256 first_b = repeated_eight(job.b);
    for (int64_t i = 0; i + LANES <= job.count; i += LANES) {
        __m256 a = job.a.repeats ? first_a : load_eight(job.a, i);
        __m256 b = job.b.repeats || op == FLOAT_NONE || op >= FLOAT_ABS ? first_b : load_eight(job.b, i);
        __m256 y = compute_eight(op, a, b);
        store_eight(job.y, job.y_type, i,
                    op == FLOAT_NONE ? y : _mm256_blendv_ps(y, _mm256_set1_ps(NAN), nan_lanes(y)));
    }
}

/* Runs the job if its types are these. As constants, they leave the loop no choice of conversion to make. */
AVX2 static INLINED bool ran_as(FloatOp op, ElementType from, ElementType to, const FloatJob *job)
{
    if (job->op != op || job->a.type != from || job->b.type != from || job->y_type != to)
        return false;
    FloatRun a = {job->a.at, from, job->a.repeats}, b = {job->b.at, from, job->b.repeats};
    loop_eights((FloatJob){op, a, b, job->y, to, job->count});
    return true;
}

/* The commonest jobs have a loop each. Returns how many elements are done. */
AVX2 static int64_t compute_avx2(const FloatJob *job)
{
    bool ran = ran_as(FLOAT_NONE, TYPE_FLOAT16, TYPE_FLOAT, job) || ran_as(FLOAT_NONE, TYPE_FLOAT, TYPE_FLOAT16, job) ||
               ran_as(FLOAT_ADD, TYPE_FLOAT, TYPE_FLOAT, job) || ran_as(FLOAT_MUL, TYPE_FLOAT, TYPE_FLOAT, job) ||
               ran_as(FLOAT_MUL, TYPE_FLOAT16, TYPE_FLOAT16, job) || ran_as(FLOAT_EXP, TYPE_FLOAT, TYPE_FLOAT, job) ||
               ran_as(FLOAT_TANH, TYPE_FLOAT, TYPE_FLOAT, job) || ran_as(job->op, TYPE_FLOAT, TYPE_FLOAT, job);
    if (!ran)
        loop_eights(*job);
    return job->count - job->count % LANES;
}
#endif

void compute_floats(CpuLevel cpu, const FloatJob *job)
{
    int64_t done = 0;
#if defined(__x86_64__)
    if (cpu >= CPU_AVX2 && job->count >= LANES)
        done = compute_avx2(job);
#endif
    (void)cpu;
    const FloatJob rest = *job;
    for (int64_t i = done; i < rest.count; i++) {
        float y = compute_one(rest.op, load_one(rest.a, i), load_one(rest.b, i));
        store_one(rest.y, rest.y_type, i, rest.op != FLOAT_NONE && isnan(y) ? NAN : y);
    }
}
