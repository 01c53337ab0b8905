/* For lanes.h alone. */
#include <arm_neon.h>

#define SIMD

enum { LANES = 4 };
typedef float32x4_t Lanes;
typedef uint32x4_t LaneBits;
typedef uint16x4_t Halves;

#ifdef HAVE_SLEEF
#define OF_LANES(name, error, x) Sleef_cinz_##name##f4_##error##advsimdnofma(x)
#endif

#define splat vdupq_n_f32
#define square_roots vsqrtq_f32

/* Each gives its second operand on a tie or a NaN, which NEON's own minimum and maximum do not. */
static INLINED Lanes smaller_lanes(Lanes a, Lanes b)
{
    return vbslq_f32(vcltq_f32(a, b), a, b);
}

static INLINED Lanes larger_lanes(Lanes a, Lanes b)
{
    return vbslq_f32(vcgtq_f32(a, b), a, b);
}

#define nan_lanes(x) (~vceqq_f32(x, x))
#define choose_lanes(mask, yes, no) vbslq_f32((LaneBits)(mask), yes, no)

#define widen_float16(halves) vcvt_f32_f16(vreinterpret_f16_u16(halves))
#define narrow_to_float16(x) vreinterpret_u16_f16(vcvt_f16_f32(x))
#define splat_half vdup_n_u16
#define widen_bits vmovl_u16
#define narrow_bits vmovn_u32

#define load_floats vld1q_f32
#define store_floats vst1q_f32
#define load_halves vld1_u16
#define store_halves vst1_u16
