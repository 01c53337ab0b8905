#include "tests/unit/support.h"

#include <math.h>

/* From each format's definition. */
static const struct Format {
    ElementType type;
    int nans, infinities;
    double smallest, largest;
    double beyond; /* what a value far too large becomes */
} formats[] = {
    {TYPE_FLOAT16, 2046, 2, 0x1p-24, 65504, INFINITY}, {TYPE_BFLOAT16, 254, 2, 0x1p-133, 0x1.fep127, INFINITY},
    {TYPE_FLOAT8E4M3FN, 2, 0, 0x1p-9, 448, NAN},       {TYPE_FLOAT8E4M3FNUZ, 1, 0, 0x1p-10, 240, NAN},
    {TYPE_FLOAT8E5M2, 6, 2, 0x1p-16, 57344, INFINITY}, {TYPE_FLOAT8E5M2FNUZ, 1, 0, 0x1p-17, 57344, NAN},
    {TYPE_FLOAT8E8M0, 1, 0, 0x1p-127, 0x1p127, NAN},   {TYPE_FLOAT6E2M3, 0, 0, 0.125, 7.5, 7.5},
    {TYPE_FLOAT6E3M2, 0, 0, 0.0625, 28, 28},           {TYPE_FLOAT4E2M1, 0, 0, 0.5, 6, 6},
};

static double decode(ElementType type, int code)
{
    uint16_t bits = (uint16_t)code;
    double real;
    load_reals(type, &bits, 1, 1, &real);
    return real;
}

static int encode(ElementType type, double real)
{
    uint16_t bits = 0;
    store_reals(type, &bits, 1, 1, &real);
    return bits;
}

static bool same_real(double a, double b)
{
    return a == b || (isnan(a) && isnan(b));
}

START_TEST(every_code_survives_a_round_trip)
{
    for (const struct Format *format = formats; format < formats + COUNT_OF(formats); format++) {
        ElementType type = format->type;
        struct Format seen = {.smallest = INFINITY};
        for (int code = 0; code < 1 << element_info(type)->bits; code++) {
            double real = decode(type, code);
            if (isnan(real) ? !isnan(round_to(type, real)) : encode(type, real) != code)
                ck_abort_msg("code %#x of %s", code, element_name(type));
            seen.nans += isnan(real) != 0;
            seen.infinities += isinf(real) != 0;
            if (isfinite(real) && real > 0) {
                seen.smallest = fmin(seen.smallest, real);
                seen.largest = fmax(seen.largest, real);
            }
        }
        ck_assert_int_eq(seen.nans, format->nans);
        ck_assert_int_eq(seen.infinities, format->infinities);
        ck_assert(seen.smallest == format->smallest && seen.largest == format->largest);
        ck_assert(real_max(type) == format->largest);
    }
}
END_TEST

START_TEST(rounding_is_to_nearest_and_ties_to_even)
{
    for (int i = 0; i < COUNT_OF(formats); i++) {
        ElementType type = formats[i].type;
        /* Without a mantissa there is no even: Cast rounds float8e8m0 itself. */
        for (int code = 0; type != TYPE_FLOAT8E8M0 && decode(type, code) < formats[i].largest; code++) {
            double tie = (decode(type, code) + decode(type, code + 1)) / 2;
            if (encode(type, nextafter(tie, 0)) != code || encode(type, nextafter(tie, INFINITY)) != code + 1 ||
                encode(type, tie) != code + code % 2 || round_to(type, -tie) != -round_to(type, tie))
                ck_abort_msg("above code %#x of %s", code, element_name(type));
        }
    }
}
END_TEST

START_TEST(overflow_follows_the_format)
{
    for (int i = 0; i < COUNT_OF(formats); i++) {
        const double large[] = {2 * formats[i].largest, 1e300, INFINITY};
        for (int j = 0; j < COUNT_OF(large); j++) {
            ck_assert(same_real(round_to(formats[i].type, large[j]), formats[i].beyond));
            ck_assert(same_real(round_to(formats[i].type, -large[j]), -formats[i].beyond));
        }
    }
    ck_assert(round_to(TYPE_FLOAT16, 65519.99) == 65504 && isinf(round_to(TYPE_FLOAT16, 65520)));
    ck_assert(round_to(TYPE_FLOAT8E4M3FN, 464) == 448 && isnan(round_to(TYPE_FLOAT8E4M3FN, 464.01)));
}
END_TEST

START_TEST(integers_wrap_and_reals_saturate)
{
    static const struct {
        ElementType type;
        int64_t given, wrapped, saturated;
    } cases[] = {
        {TYPE_INT2, 2, -2, 1},   {TYPE_UINT2, 5, 1, 3},      {TYPE_INT4, -9, 7, -8},
        {TYPE_UINT4, -1, 15, 0}, {TYPE_INT8, 200, -56, 127}, {TYPE_UINT16, 65537, 1, 65535},
        {TYPE_BOOL, 256, 1, 1},  {TYPE_UINT64, -1, -1, 0},   {TYPE_INT32, 1LL << 31, INT32_MIN, INT32_MAX},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        double real = (double)cases[i].given;
        ck_assert_int_eq(tensor_int(tensor_of_ints(test_arena, cases[i].type, NO_INTS, &cases[i].given), 0),
                         cases[i].wrapped);
        ck_assert_int_eq(tensor_int(tensor_of_reals(test_arena, cases[i].type, NO_INTS, &real), 0), cases[i].saturated);
    }
    ck_assert(round_to(TYPE_INT64, 1e30) == 0x1p63 && round_to(TYPE_UINT64, 0x1.8p63) == 0x1.8p63);
    ck_assert(round_to(TYPE_INT32, -2.9) == -2 && round_to(TYPE_INT32, NAN) == 0);
}
END_TEST

START_TEST(an_integer_is_rounded_to_float_once)
{
    int64_t above_a_tie = (1LL << 60) + (1LL << 36) + 1;
    ck_assert(tensor_real(tensor_of_ints(test_arena, TYPE_FLOAT, NO_INTS, &above_a_tie), 0) == 0x1p60 + 0x1p37);
}
END_TEST

START_TEST(narrow_elements_pack_lowest_bits_first)
{
    static const uint8_t elements[] = {1, 2, 3, 0, 3};
    static const struct {
        ElementType type;
        uint8_t packed[4];
    } cases[] = {
        {TYPE_UINT2, {0x39, 0x03}}, {TYPE_INT4, {0x21, 0x03, 0x03}}, {TYPE_FLOAT6E2M3, {0x81, 0x30, 0x00, 0x03}}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        uint8_t packed[4] = {0};
        uint8_t unpacked[COUNT_OF(elements)];
        pack_elements(cases[i].type, elements, COUNT_OF(elements), packed);
        ck_assert_mem_eq(packed, cases[i].packed, sizeof packed);
        unpack_elements(cases[i].type, packed, COUNT_OF(elements), unpacked);
        ck_assert_mem_eq(unpacked, elements, sizeof elements);
    }
}
END_TEST

SUITE(element, every_code_survives_a_round_trip, rounding_is_to_nearest_and_ties_to_even, overflow_follows_the_format,
      integers_wrap_and_reals_saturate, an_integer_is_rounded_to_float_once, narrow_elements_pack_lowest_bits_first)
