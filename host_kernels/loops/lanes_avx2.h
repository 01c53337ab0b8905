/* For lanes.h alone. */
#include <immintrin.h>

#define SIMD __attribute__((target("avx2,f16c")))

enum { LANES = 8 };
typedef __m256 Lanes;
typedef uint32_t LaneBits __attribute__((vector_size(32)));
typedef __m128i Halves;

#ifdef HAVE_SLEEF
#define OF_LANES(name, error, x) Sleef_cinz_##name##f8_##error##avx(x)

/* sleef.h declares these only where the whole file is compiled for AVX. */
#if !defined(__AVX__)
SIMD __m256 Sleef_cinz_expf8_u10avx(__m256 x);
SIMD __m256 Sleef_cinz_logf8_u10avx(__m256 x);
SIMD __m256 Sleef_cinz_sinf8_u10avx(__m256 x);
SIMD __m256 Sleef_cinz_cosf8_u10avx(__m256 x);
SIMD __m256 Sleef_cinz_tanhf8_u35avx(__m256 x);
#endif
#endif

#define splat _mm256_set1_ps
#define square_roots _mm256_sqrt_ps
/* Each gives its second operand on a tie or a NaN. */
#define smaller_lanes _mm256_min_ps
#define larger_lanes _mm256_max_ps

#define nan_lanes(x) ((LaneBits)_mm256_cmp_ps(x, x, _CMP_UNORD_Q))
#define choose_lanes(mask, yes, no) _mm256_blendv_ps(no, yes, (Lanes)(mask))

#define widen_float16 _mm256_cvtph_ps
#define narrow_to_float16(x) _mm256_cvtps_ph(x, _MM_FROUND_TO_NEAREST_INT)
#define splat_half(bits) _mm_set1_epi16((int16_t)(bits))
#define widen_bits(halves) ((LaneBits)_mm256_cvtepu16_epi32(halves))

SIMD static INLINED Halves narrow_bits(LaneBits bits)
{
    return _mm_packus_epi32(_mm256_castsi256_si128((__m256i)bits), _mm256_extracti128_si256((__m256i)bits, 1));
}

#define load_floats _mm256_loadu_ps
#define store_floats _mm256_storeu_ps
#define load_halves(at) _mm_loadu_si128((const __m128i *)(at))
#define store_halves(at, halves) _mm_storeu_si128((__m128i *)(at), halves)
