#include "src/tensor/element.h"

#include "src/tensor/minifloat.h"

#include <float.h>
#include <math.h>
#include <string.h>
#include <strings.h>

static const ElementInfo types[TYPE_COUNT] = {
    [TYPE_UNKNOWN] = {"?", CLASS_UNKNOWN, 8, 1},
    [TYPE_BOOL] = {"bool", CLASS_BOOL, 8, 1},
    [TYPE_INT2] = {"int2", CLASS_SIGNED, 2, 1},
    [TYPE_INT4] = {"int4", CLASS_SIGNED, 4, 1},
    [TYPE_INT8] = {"int8", CLASS_SIGNED, 8, 1},
    [TYPE_INT16] = {"int16", CLASS_SIGNED, 16, 2},
    [TYPE_INT32] = {"int32", CLASS_SIGNED, 32, 4},
    [TYPE_INT64] = {"int64", CLASS_SIGNED, 64, 8},
    [TYPE_UINT2] = {"uint2", CLASS_UNSIGNED, 2, 1},
    [TYPE_UINT4] = {"uint4", CLASS_UNSIGNED, 4, 1},
    [TYPE_UINT8] = {"uint8", CLASS_UNSIGNED, 8, 1},
    [TYPE_UINT16] = {"uint16", CLASS_UNSIGNED, 16, 2},
    [TYPE_UINT32] = {"uint32", CLASS_UNSIGNED, 32, 4},
    [TYPE_UINT64] = {"uint64", CLASS_UNSIGNED, 64, 8},
    [TYPE_DOUBLE] = {"double", CLASS_REAL, 64, 8, 52, 1023, SPECIALS_IEEE},
    [TYPE_FLOAT] = {"float", CLASS_REAL, 32, 4, 23, 127, SPECIALS_IEEE},
    [TYPE_FLOAT16] = {"float16", CLASS_REAL, 16, 2, 10, 15, SPECIALS_IEEE},
    [TYPE_BFLOAT16] = {"bfloat16", CLASS_REAL, 16, 2, 7, 127, SPECIALS_IEEE},
    [TYPE_FLOAT8E4M3FN] = {"float8e4m3fn", CLASS_REAL, 8, 1, 3, 7, SPECIALS_NAN_ON_TOP},
    [TYPE_FLOAT8E4M3FNUZ] = {"float8e4m3fnuz", CLASS_REAL, 8, 1, 3, 8, SPECIALS_NAN_FOR_MINUS},
    [TYPE_FLOAT8E5M2] = {"float8e5m2", CLASS_REAL, 8, 1, 2, 15, SPECIALS_IEEE},
    [TYPE_FLOAT8E5M2FNUZ] = {"float8e5m2fnuz", CLASS_REAL, 8, 1, 2, 16, SPECIALS_NAN_FOR_MINUS},
    [TYPE_FLOAT8E8M0] = {"float8e8m0", CLASS_REAL, 8, 1, 0, 127, SPECIALS_NAN_ON_TOP},
    [TYPE_FLOAT6E2M3] = {"float6e2m3", CLASS_REAL, 6, 1, 3, 1, SPECIALS_NONE},
    [TYPE_FLOAT6E3M2] = {"float6e3m2", CLASS_REAL, 6, 1, 2, 3, SPECIALS_NONE},
    [TYPE_FLOAT4E2M1] = {"float4e2m1", CLASS_REAL, 4, 1, 1, 1, SPECIALS_NONE},
    [TYPE_COMPLEX64] = {"complex64", CLASS_COMPLEX, 64, 8},
    [TYPE_COMPLEX128] = {"complex128", CLASS_COMPLEX, 128, 16},
    [TYPE_STRING] = {"string", CLASS_STRING, 8 * sizeof(String), sizeof(String)},
};

const ElementInfo *element_info(ElementType type)
{
    return &types[type];
}

ElementType element_type_of(int64_t number)
{
    return number > 0 && number < TYPE_COUNT ? (ElementType)number : TYPE_UNKNOWN;
}

int element_width(ElementType type)
{
    return types[type].width;
}

const char *element_name(ElementType type)
{
    return types[type].name;
}

bool is_real(ElementType type)
{
    return types[type].class == CLASS_REAL;
}

bool is_signed(ElementType type)
{
    return types[type].class == CLASS_SIGNED;
}

bool is_unsigned(ElementType type)
{
    return types[type].class == CLASS_UNSIGNED;
}

bool is_integer(ElementType type)
{
    return is_signed(type) || is_unsigned(type);
}

uint64_t integer_max(ElementType type)
{
    return is_integer(type) ? UINT64_MAX >> (64 - types[type].bits + is_signed(type)) : 1;
}

int64_t integer_min(ElementType type)
{
    return is_signed(type) ? -(int64_t)integer_max(type) - 1 : 0;
}

double real_max(ElementType type)
{
    return type == TYPE_DOUBLE ? DBL_MAX : type == TYPE_FLOAT ? FLT_MAX : minifloat_max(&types[type]);
}

double real_min(ElementType type)
{
    return type == TYPE_DOUBLE ? DBL_MIN : type == TYPE_FLOAT ? FLT_MIN : ldexp(1, 1 - types[type].bias);
}

static uint64_t read_bits(const void *elements, int width, int64_t index)
{
    switch (width) {
    case 1:
        return ((const uint8_t *)elements)[index];
    case 2:
        return ((const uint16_t *)elements)[index];
    case 4:
        return ((const uint32_t *)elements)[index];
    default:
        return ((const uint64_t *)elements)[index];
    }
}

static void write_bits(void *elements, int width, int64_t index, uint64_t bits)
{
    switch (width) {
    case 1:
        ((uint8_t *)elements)[index] = (uint8_t)bits;
        break;
    case 2:
        ((uint16_t *)elements)[index] = (uint16_t)bits;
        break;
    case 4:
        ((uint32_t *)elements)[index] = (uint32_t)bits;
        break;
    default:
        ((uint64_t *)elements)[index] = bits;
    }
}

static int64_t decode_integer(const ElementInfo *info, uint64_t bits)
{
    int unused = 64 - info->bits;
    if (info->class == CLASS_BOOL)
        return bits != 0;
    return info->class == CLASS_SIGNED ? (int64_t)(bits << unused) >> unused : (int64_t)bits;
}

static uint64_t encode_integer(const ElementInfo *info, int64_t integer)
{
    return info->class == CLASS_BOOL ? integer != 0 : (uint64_t)integer & (UINT64_MAX >> (64 - info->bits));
}

static int64_t truncate_real(ElementType type, double real)
{
    if (type == TYPE_BOOL)
        return real != 0;
    if (isnan(real))
        return 0;
    if (real <= (double)integer_min(type))
        return integer_min(type);
    if (real >= (double)integer_max(type))
        return (int64_t)integer_max(type);
    return real < 0 ? (int64_t)real : (int64_t)(uint64_t)real;
}

void load_reals(ElementType type, const void *elements, int64_t stride, int64_t count, double *reals)
{
    const ElementInfo *info = &types[type];
    if (type == TYPE_FLOAT) {
        for (int64_t i = 0; i < count; i++)
            reals[i] = ((const float *)elements)[i * stride];
    } else if (type == TYPE_DOUBLE) {
        for (int64_t i = 0; i < count; i++)
            reals[i] = ((const double *)elements)[i * stride];
    } else {
        for (int64_t i = 0; i < count; i++) {
            uint64_t bits = read_bits(elements, info->width, i * stride);
            reals[i] = info->class == CLASS_REAL ? minifloat_decode(info, (uint32_t)bits)
                       : type == TYPE_UINT64     ? (double)bits
                                                 : (double)decode_integer(info, bits);
        }
    }
}

void store_reals(ElementType type, void *elements, int64_t stride, int64_t count, const double *reals)
{
    const ElementInfo *info = &types[type];
    if (type == TYPE_FLOAT) {
        for (int64_t i = 0; i < count; i++)
            ((float *)elements)[i * stride] = (float)reals[i];
    } else if (type == TYPE_DOUBLE) {
        for (int64_t i = 0; i < count; i++)
            ((double *)elements)[i * stride] = reals[i];
    } else {
        for (int64_t i = 0; i < count; i++)
            write_bits(elements, info->width, i * stride,
                       info->class == CLASS_REAL ? minifloat_encode(info, reals[i])
                                                 : encode_integer(info, truncate_real(type, reals[i])));
    }
}

void load_ints(ElementType type, const void *elements, int64_t stride, int64_t count, int64_t *ints)
{
    const ElementInfo *info = &types[type];
    for (int64_t i = 0; i < count; i++) {
        if (info->class == CLASS_REAL) {
            double real;
            load_reals(type, (const char *)elements + i * stride * info->width, 1, 1, &real);
            ints[i] = truncate_real(TYPE_INT64, real);
        } else {
            ints[i] = decode_integer(info, read_bits(elements, info->width, i * stride));
        }
    }
}

void store_ints(ElementType type, void *elements, int64_t stride, int64_t count, const int64_t *ints)
{
    const ElementInfo *info = &types[type];
    for (int64_t i = 0; i < count; i++) {
        if (info->class == CLASS_REAL) {
            /* Straight to float: by way of double it would round twice. */
            double real = type == TYPE_FLOAT ? (float)ints[i] : (double)ints[i];
            store_reals(type, (char *)elements + i * stride * info->width, 1, 1, &real);
        } else {
            write_bits(elements, info->width, i * stride, encode_integer(info, ints[i]));
        }
    }
}

double round_to(ElementType type, double real)
{
    if (type == TYPE_DOUBLE || type == TYPE_FLOAT)
        return type == TYPE_FLOAT ? (float)real : real;
    if (is_real(type))
        return minifloat_decode(&types[type], minifloat_encode(&types[type], real));
    int64_t integer = truncate_real(type, real);
    return type == TYPE_UINT64 ? (double)(uint64_t)integer : (double)integer;
}

void unpack_elements(ElementType type, const uint8_t *packed, int64_t count, uint8_t *elements)
{
    int bits = types[type].bits;
    int held = 0;
    unsigned window = 0;
    for (int64_t i = 0; i < count; i++) {
        if (held < bits) {
            window |= (unsigned)*packed++ << held;
            held += 8;
        }
        elements[i] = (uint8_t)(window & ((1U << bits) - 1));
        window >>= bits;
        held -= bits;
    }
}

void pack_elements(ElementType type, const uint8_t *elements, int64_t count, uint8_t *packed)
{
    int bits = types[type].bits;
    int held = 0;
    unsigned window = 0;
    for (int64_t i = 0; i < count; i++) {
        window |= (elements[i] & ((1U << bits) - 1)) << held;
        held += bits;
        if (held >= 8) {
            *packed++ = (uint8_t)window;
            window >>= 8;
            held -= 8;
        }
    }
    if (held)
        *packed = (uint8_t)window;
}

ElementType element_type_named(const char *name)
{
    static const struct {
        const char *name;
        ElementType type;
    } others[] = {{"fp16", TYPE_FLOAT16}, {"fp32", TYPE_FLOAT},     {"float32", TYPE_FLOAT},
                  {"fp64", TYPE_DOUBLE},  {"float64", TYPE_DOUBLE}, {"bf16", TYPE_BFLOAT16}};
    for (int i = 0; i < COUNT_OF(others); i++)
        if (strcasecmp(others[i].name, name) == 0)
            return others[i].type;
    for (ElementType type = TYPE_FLOAT; type < TYPE_COUNT; type++)
        if (strcasecmp(element_name(type), name) == 0)
            return type;
    return TYPE_UNKNOWN;
}
