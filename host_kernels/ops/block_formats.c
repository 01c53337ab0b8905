/* DequantizePacked: GGUF's block formats. Each has one function, for element `i` of a block. The seven that look their
 * elements up in large codebooks (iq1_*, iq2_*, iq3_*) are inferred and not computed. */
#include "host_kernels/operator.h"

#include <math.h>
#include <string.h>

typedef struct BlockFormat {
    const char *name;
    int elements, bytes;
    float (*element)(const uint8_t *block, int i);
} BlockFormat;

static float half_at(const uint8_t *bytes)
{
    uint16_t bits;
    double real;
    memcpy(&bits, bytes, sizeof bits);
    load_reals(TYPE_FLOAT16, &bits, 1, 1, &real);
    return (float)real;
}

/* Field `i` of `bits` bits. Each `run` of bytes holds consecutive fields in its lowest bits, then in the next bits up,
 * and so on. */
static int field(const uint8_t *bytes, int bits, int run, int i)
{
    int planes = 8 / bits;
    return bytes[i / (run * planes) * run + i % run] >> (i / run % planes * bits) & ((1 << bits) - 1);
}

static float times(float scale, int code)
{
    return scale * (float)code;
}

static int five_bits(const uint8_t *bytes, int i)
{
    return field(bytes, 1, 1, i) << 4 | field(bytes + 4, 4, 16, i);
}

static float q1_0(const uint8_t *block, int i)
{
    return times(half_at(block), field(block + 2, 1, 1, i) ? 1 : -1);
}

static float q2_0(const uint8_t *block, int i)
{
    return times(half_at(block), field(block + 2, 2, 1, i) - 1);
}

static float q4_0(const uint8_t *block, int i)
{
    return times(half_at(block), field(block + 2, 4, 16, i) - 8);
}

static float q4_1(const uint8_t *block, int i)
{
    return times(half_at(block), field(block + 4, 4, 16, i)) + half_at(block + 2);
}

static float q5_0(const uint8_t *block, int i)
{
    return times(half_at(block), five_bits(block + 2, i) - 16);
}

static float q5_1(const uint8_t *block, int i)
{
    return times(half_at(block), five_bits(block + 4, i)) + half_at(block + 2);
}

static float q8_0(const uint8_t *block, int i)
{
    return times(half_at(block), (int8_t)block[2 + i]);
}

static float q8_1(const uint8_t *block, int i)
{
    return times(half_at(block), (int8_t)block[4 + i]);
}

static float q2_k(const uint8_t *block, int i)
{
    int scales = block[i / 16];
    return times(times(half_at(block + 80), scales & 15), field(block + 16, 2, 32, i)) -
           times(half_at(block + 82), scales >> 4);
}

static float q3_k(const uint8_t *block, int i)
{
    int scale = field(block + 104, 2, 4, i / 16) << 4 | field(block + 96, 4, 8, i / 16);
    int code = field(block, 1, 32, i) << 2 | field(block + 32, 2, 32, i);
    return times(times(half_at(block + 108), scale - 32), code - 4);
}

/* Eight scales (`which` 0) and eight minima (1) of six bits share twelve bytes. */
static int six_bits(const uint8_t *bytes, int which, int j)
{
    int own = bytes[4 * which + j % 4];
    return j < 4 ? own & 63 : own >> 6 << 4 | field(bytes + 8, 4, 4, 4 * which + j % 4);
}

static float scaled_less_minimum(const uint8_t *block, int i, int code)
{
    return times(times(half_at(block), six_bits(block + 4, 0, i / 32)), code) -
           times(half_at(block + 2), six_bits(block + 4, 1, i / 32));
}

static float q4_k(const uint8_t *block, int i)
{
    return scaled_less_minimum(block, i, field(block + 16, 4, 32, i));
}

static float q5_k(const uint8_t *block, int i)
{
    return scaled_less_minimum(block, i, field(block + 16, 1, 32, i) << 4 | field(block + 48, 4, 32, i));
}

static float q6_k(const uint8_t *block, int i)
{
    int code = field(block + 128, 2, 32, i) << 4 | field(block, 4, 64, i);
    return times(times(half_at(block + 208), (int8_t)block[192 + i / 16]), code - 32);
}

static float q8_k(const uint8_t *block, int i)
{
    float scale;
    memcpy(&scale, block, sizeof scale);
    return times(scale, (int8_t)block[4 + i]);
}

static const int nonlinear_levels[16] = {-127, -104, -83, -65, -49, -35, -22, -10, 1, 13, 25, 38, 53, 69, 89, 113};

static float iq4_nl(const uint8_t *block, int i)
{
    return times(half_at(block), nonlinear_levels[field(block + 2, 4, 16, i)]);
}

static float iq4_xs(const uint8_t *block, int i)
{
    int scale = field(block + 2, 2, 1, i / 32) << 4 | field(block + 4, 4, 1, i / 32);
    return times(times(half_at(block), scale - 32), nonlinear_levels[field(block + 8, 4, 16, i)]);
}

/* A byte is a fraction of 256 whose digits in base 3 are the codes, in runs of 32, 16 and 4 bytes. */
static float tq1_0(const uint8_t *block, int i)
{
    static const int powers[] = {1, 3, 9, 27, 81};
    int start = i < 160 ? 0 : i < 240 ? 32 : 48;
    int run = i < 160 ? 32 : i < 240 ? 16 : 4;
    int within = i - 5 * start;
    uint8_t fraction = (uint8_t)(block[start + within % run] * powers[within / run]);
    return times(half_at(block + 52), (fraction * 3 >> 8) - 1);
}

static float tq2_0(const uint8_t *block, int i)
{
    return times(half_at(block + 64), field(block, 2, 32, i) - 1);
}

/* Twice the values of float4e2m1, so the scales below are halved. */
static const int doubled_float4[16] = {0, 1, 2, 3, 4, 6, 8, 12, 0, -1, -2, -3, -4, -6, -8, -12};

static float mxfp4(const uint8_t *block, int i)
{
    return times(ldexpf(1, block[0] - 128), doubled_float4[field(block + 1, 4, 16, i)]);
}

/* The scale is a float8e4m3fn without its sign, whose NaN means 0. */
static float nvfp4(const uint8_t *block, int i)
{
    int code = block[i / 16];
    int exponent = code >> 3 & 15;
    float scale = code == 127 ? 0 : ldexpf((float)((code & 7) + (exponent ? 8 : 0)), (exponent ? exponent : 1) - 11);
    return times(scale, doubled_float4[field(block + 4, 4, 8, i)]);
}

static const BlockFormat formats[] = {
    {"gguf:q1_0", 128, 18, q1_0},      {"gguf:q2_0", 64, 18, q2_0},    {"gguf:q4_0", 32, 18, q4_0},
    {"gguf:q4_1", 32, 20, q4_1},       {"gguf:q5_0", 32, 22, q5_0},    {"gguf:q5_1", 32, 24, q5_1},
    {"gguf:q8_0", 32, 34, q8_0},       {"gguf:q8_1", 32, 36, q8_1},    {"gguf:q2_k", 256, 84, q2_k},
    {"gguf:q3_k", 256, 110, q3_k},     {"gguf:q4_k", 256, 144, q4_k},  {"gguf:q5_k", 256, 176, q5_k},
    {"gguf:q6_k", 256, 210, q6_k},     {"gguf:q8_k", 256, 292, q8_k},  {"gguf:iq4_nl", 32, 18, iq4_nl},
    {"gguf:iq4_xs", 256, 136, iq4_xs}, {"gguf:tq1_0", 256, 54, tq1_0}, {"gguf:tq2_0", 256, 66, tq2_0},
    {"gguf:mxfp4", 32, 17, mxfp4},     {"gguf:nvfp4", 64, 36, nvfp4},
};

static const BlockFormat *format_of(const Call *call)
{
    for (int i = 0; i < COUNT_OF(formats); i++)
        if (string_equal(attr_string(call->attributes, "format", ""), string_of(formats[i].name)))
            return &formats[i];
    return NULL;
}

static bool infer_blocks(Call *call)
{
    Ints shape = attr_ints(call->attributes, "shape");
    ElementType type = element_type_of(attr_int(call->attributes, "output_dtype", TYPE_FLOAT));
    const BlockFormat *format = format_of(call);
    int64_t count;
    if (!parameter_accepts(signature_output(call->signature, 0), type) || !shape.count || !shape_count(shape, &count))
        return decline(call, "the type or shape of the result is not possible");
    call->out[0].type = type;
    output_shape(call, 0, attribute_dims(call, "shape"));
    if (!format)
        return decline_for(call, REASON_NO_KERNEL, " for its format");
    Dim bytes = dim_of(count / format->elements * format->bytes);
    if (shape.at[shape.count - 1] % format->elements || dim_equal(fact_count(call->in[0]), bytes) == ANSWER_NO)
        return invalid(call, "the shape and the bytes are not the same whole number of blocks");
    return require_rank(call, 0, 1, 1);
}

static bool eval_blocks(Call *call)
{
    const BlockFormat *format = format_of(call);
    const uint8_t *block = call->x[0]->data;
    for (int64_t first = 0; first < call->y[0]->count; first += format->elements, block += format->bytes)
        for (int i = 0; i < format->elements; i++)
            tensor_set_real(call->y[0], first + i, format->element(block, i));
    return true;
}

const Operator block_format_operators[] = {
    {OP_DEQUANTIZE_PACKED, 1, DEFERRABLE, infer_blocks, eval_blocks},
    {0},
};
