/* Pack and Unpack: small codes as the digits of groups, which follow each other in a stream of bits. */
#include "host_kernels/operator.h"

#include <string.h>

typedef struct Packing {
    int64_t radix, group_size;
    int64_t values; /* that a group can take: radix to the power group_size */
    int group_bits;
    int word_bits; /* 0 if the type of the words is not known */
    int axis;
} Packing;

/* The axis is found only if the rank is known. */
static bool read_packing(Call *call, ElementType word, Packing *packing)
{
    Attributes attributes = call->attributes;
    int64_t bits = attr_int(attributes, "bits", 0);
    *packing = (Packing){attr_int(attributes, "radix", 0), attr_int(attributes, "group_size", 0), 1};
    if (bits >= 1 && bits <= 8 && !packing->radix && !packing->group_size)
        *packing = (Packing){1 << bits, 1, 1};
    else if (bits || packing->radix < 2 || packing->radix > 256 || packing->group_size < 1)
        return invalid(call, "it needs either bits, or a radix and a group size");
    for (int64_t i = 0; i < packing->group_size; i++)
        if (!checked_mul(packing->values, packing->radix, &packing->values))
            return invalid(call, "a group does not fit 63 bits");
    packing->group_bits = 64 - __builtin_clzll((uint64_t)packing->values - 1);
    packing->word_bits = word == TYPE_UINT8 ? 8 : word == TYPE_UINT32 ? 32 : 0;
    return !fact_has_rank(call->in[0]) ||
           checked_axis(call, attr_int(attributes, "axis", -1), call->in[0]->rank, &packing->axis);
}

static Dim words_for(const Packing *packing, Dim codes)
{
    Dim groups = dim_ceil_div(codes, dim_of(packing->group_size));
    return dim_ceil_div(dim_mul(groups, dim_of(packing->group_bits)), dim_of(packing->word_bits));
}

static bool infer_pack(Call *call)
{
    Fact *out = &call->out[0];
    Packing packing;
    ElementType word = element_type_of(attr_int(call->attributes, "output_type", TYPE_UINT8));
    if (!read_packing(call, word, &packing))
        return false;
    if (!packing.word_bits)
        return invalid(call, "the words must be uint8 or uint32");
    out->type = word;
    infer_same_shape(call);
    if (!fact_has_rank(out))
        return true;
    out->dims[packing.axis] = words_for(&packing, out->dims[packing.axis]);
    return !call->in[0]->constant || fact_is_static(out) || decline(call, "a result would be too large");
}

static bool infer_unpack(Call *call)
{
    Fact *out = &call->out[0];
    Packing packing;

    if (!read_packing(call, call->in[0]->type, &packing) || !require_rank(call, 1, 0, 0))
        return false;
    infer_same_shape(call);
    if (!fact_has_rank(out))
        return true;
    Dim words = out->dims[packing.axis];
    Dim codes = out->dims[packing.axis] = input_dim(call, 1);
    return !packing.word_bits || !dim_is_constant(codes) || !dim_is_constant(words) ||
           dim_same(words, words_for(&packing, codes)) || invalid(call, "the count does not fit the words");
}

/* One line along the axis, of the codes and of the words. */
typedef struct Line {
    uint8_t *codes, *words;
    int64_t length; /* in codes */
    int64_t stride; /* in elements, on both sides */
} Line;

/* Words are little-endian, so each bit of the stream has its place in some byte. */
static uint8_t *byte_of_bit(const Packing *packing, const Line *line, int64_t bit)
{
    return line->words + bit / packing->word_bits * line->stride * (packing->word_bits / 8) +
           bit % packing->word_bits / 8;
}

static bool pack_line(const Packing *packing, const Line *line)
{
    for (int64_t first = 0, bit = 0; first < line->length; first += packing->group_size) {
        int64_t group = 0;
        for (int64_t i = min_int(first + packing->group_size, line->length) - 1; i >= first; i--) {
            if (line->codes[i * line->stride] >= packing->radix)
                return false;
            group = group * packing->radix + line->codes[i * line->stride];
        }
        for (int k = 0; k < packing->group_bits; k++, bit++)
            *byte_of_bit(packing, line, bit) |= (uint8_t)((group >> k & 1) << bit % 8);
    }
    return true;
}

static bool unpack_line(const Packing *packing, const Line *line)
{
    for (int64_t first = 0, bit = 0; first < line->length; first += packing->group_size) {
        int64_t group = 0;
        for (int k = 0; k < packing->group_bits; k++, bit++)
            group |= (int64_t)(*byte_of_bit(packing, line, bit) >> bit % 8 & 1) << k;
        if (group >= packing->values)
            return false;
        for (int64_t i = first; i < min_int(first + packing->group_size, line->length); i++, group /= packing->radix)
            line->codes[i * line->stride] = (uint8_t)(group % packing->radix);
    }
    return true;
}

static bool map_lines(Call *call, const Tensor *codes, const Tensor *words, bool (*step)(const Packing *, const Line *))
{
    Packing packing;
    read_packing(call, words->type, &packing);
    int64_t length = codes->dims[packing.axis];
    int64_t stride = tensor_span(codes, packing.axis + 1, codes->rank);
    for (int64_t i = 0; i < codes->count / length; i++) {
        int64_t outer = i / stride * stride;
        Line line = {tensor_at(codes, outer * length + i % stride),
                     tensor_at(words, outer * words->dims[packing.axis] + i % stride), length, stride};
        if (!step(&packing, &line))
            return decline(call, "a code is out of range");
    }
    return true;
}

static bool eval_pack(Call *call)
{
    Tensor *words = call->y[0];
    memset(words->data, 0, (size_t)(words->count * element_width(words->type)));
    return map_lines(call, call->x[0], words, pack_line);
}

static bool eval_unpack(Call *call)
{
    return map_lines(call, call->y[0], call->x[0], unpack_line);
}

const Operator packing_operators[] = {
    {OP_PACK, 1, 0, infer_pack, eval_pack},
    {OP_UNPACK, 1, 0, infer_unpack, eval_unpack},
    {0},
};
