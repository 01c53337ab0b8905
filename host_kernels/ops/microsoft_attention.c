/* ONNX Runtime's attentions and its rotary embedding, by way of the standard ones. */
#include "host_kernels/evaluator.h"
#include "host_kernels/loops/steps.h"
#include "host_kernels/loops/working.h"
#include "host_kernels/ops/microsoft.h"

#include <math.h>
#include <string.h>

static bool lacks_kernel(Call *call, const char *what)
{
    return decline_for(call, REASON_NO_KERNEL, arena_format(call->arena, " for %s", what));
}

Tensor *consecutive_positions(Call *call, int64_t batch, int64_t length, int64_t first)
{
    Tensor *positions = scratch_tensor(call, TYPE_INT64, INTS(batch, length));
    for (int64_t i = 0; positions && i < positions->count; i++)
        tensor_set_int(positions, i, saturating_add(first, i % length));
    return positions;
}

static const Tensor *rotate(Call *call, const Tensor *x, int cosines, const Tensor *positions, int64_t heads,
                            int64_t turning, int64_t interleaved)
{
    Attributes attributes =
        ATTRIBUTES(int_attribute("num_heads", heads), int_attribute("rotary_embedding_dim", turning),
                   int_attribute("interleaved", interleaved));
    return APPLY(call, OP_ROTARY_EMBEDDING, attributes, x, real_input(call, cosines), real_input(call, cosines + 1),
                 positions);
}

bool eval_runtime_rotary(Call *call)
{
    const Tensor *x = real_input(call, 0), *positions = call->x[1], *cosines = call->x[2];
    Attributes given = call->attributes;
    if (attr_int(given, "is_packed_batching", 0) || attr_float(given, "scale", 1) != 1)
        return lacks_kernel(call, "packed batches or a scale");
    if (x->rank < 3 || cosines->rank != 2 || cosines->count == 0)
        return invalid(call, "an input has the wrong shape");
    if (positions->rank < 2 && positions->count == 1) /* that of the first token */
        positions = consecutive_positions(call, x->dims[0], x->dims[x->rank - 2], tensor_int(positions, 0));
    int64_t heads = x->rank == 4 ? x->dims[1] : attr_int(given, "num_heads", 0);
    heads = heads ? heads : x->dims[2] / (2 * cosines->dims[1]);
    return deliver(call, 0,
                   rotate(call, x, 2, positions, heads, attr_int(given, "rotary_embedding_dim", 0),
                          attr_int(given, "interleaved", 0)));
}

/* Each is [batch, heads, length, size]. */
typedef struct Heads {
    const Tensor *queries, *keys, *values;
} Heads;

static const Tensor *split_heads(Call *call, const Tensor *x, int64_t heads)
{
    return step_transpose(call, step_reshape(call, x, INTS(0, 0, heads, -1)), INTS(0, 2, 1, 3));
}

static const Tensor *after_past(Call *call, const Tensor *past, const Tensor *x)
{
    return past ? APPLY(call, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 2)), past, x) : x;
}

/* To be added to the scores, and to be filled in: [batch, 1, queries, keys]. */
static Tensor *new_bias(Call *call, Heads heads)
{
    if (call->reason.kind || !heads.queries || !heads.keys)
        return NULL;
    return scratch_tensor(call, TYPE_FLOAT,
                          INTS(heads.queries->dims[0], 1, heads.queries->dims[2], heads.keys->dims[2]));
}

static bool attend(Call *call, Heads heads, const Tensor *bias)
{
    Attributes attributes = ATTRIBUTES(float_attribute("softcap", attr_float(call->attributes, "softcap", 0)),
                                       float_attribute("scale", attr_float(call->attributes, "scale", 0)));
    attributes.count -= attr_float(attributes, "scale", 0) == 0; /* which stands for the usual one */
    const Tensor *y = APPLY(call, OP_ATTENTION, attributes, heads.queries, heads.keys, heads.values, bias);
    return deliver(call, 0, step_reshape(call, step_transpose(call, y, INTS(0, 2, 1, 3)), INTS(0, 0, -1)));
}

/* A mask is each row's end, those and then each row's start, or a flag for each key or each pair. */
static bool mask_fits(const Tensor *mask, int64_t batch, int64_t queries, int64_t keys)
{
    Ints dims = tensor_dims(mask);
    return ints_equal(dims, INTS(batch)) || ints_equal(dims, INTS(2 * batch)) || ints_equal(dims, INTS(batch, keys)) ||
           ints_equal(dims, INTS(batch, queries, keys));
}

static bool is_masked(const Tensor *mask, const Tensor *bias, int64_t index)
{
    int64_t batch = bias->dims[0], keys = bias->dims[3], row = index / keys / bias->dims[2], key = index % keys;
    if (mask->rank > 1)
        return tensor_int(mask, mask->rank == 2 ? row * keys + key : index) <= 0;
    return key >= tensor_int(mask, row) || (mask->count > batch && key < tensor_int(mask, batch + row));
}

/* As Attention, QAttention and MultiHeadAttention mask. */
static bool attend_with_padding(Call *call, Heads heads, const Tensor *mask, const Tensor *extra_bias)
{
    Tensor *bias = new_bias(call, heads);
    if (!bias)
        return false;
    int64_t queries = bias->dims[2], keys = bias->dims[3];
    if (mask && !mask_fits(mask, bias->dims[0], queries, keys))
        return decline(call, "the mask has the wrong shape");
    bool causal = attr_int(call->attributes, "unidirectional", 0);
    float filter = attr_float(call->attributes, "mask_filter_value", -10000);
    for (int64_t i = 0; i < bias->count; i++) {
        bool ahead = causal && i % keys > keys - queries + i / keys % queries;
        ((float *)bias->data)[i] = ahead ? -INFINITY : mask && is_masked(mask, bias, i) ? filter : 0;
    }
    return attend(call, heads, step_add(call, bias, extra_bias));
}

/* Of a tensor that holds all three, side by side in these widths. */
static Heads split_projection(Call *call, const Tensor *packed, const int64_t widths[3], int64_t heads,
                              int64_t kv_heads)
{
    int64_t values = saturating_add(widths[0], widths[1]);
    if (packed && saturating_add(values, widths[2]) != packed->dims[packed->rank - 1])
        invalid(call, "the sizes of the heads do not add up");
    return (Heads){split_heads(call, step_slice(call, packed, -1, 0, widths[0]), heads),
                   split_heads(call, step_slice(call, packed, -1, widths[0], values), kv_heads),
                   split_heads(call, step_slice(call, packed, -1, values, INT64_MAX), kv_heads)};
}

/* The cache is one tensor, of the keys and then the values. */
static bool attend_to_projection(Call *call, const Tensor *packed, const Tensor *mask, const Tensor *past,
                                 const Tensor *bias)
{
    Attributes given = call->attributes;
    if (!packed)
        return false;
    if (attr_int(given, "do_rotary", 0) || attr_int(given, "past_present_share_buffer", 0))
        return lacks_kernel(call, "do_rotary or a shared cache");
    int64_t count = attr_int(given, "num_heads", 0), third = packed->dims[packed->rank - 1] / 3;
    Ints widths = attr_ints(given, "qkv_hidden_sizes");
    Heads heads =
        split_projection(call, packed, widths.count == 3 ? widths.at : (int64_t[]){third, third, third}, count, count);
    const Tensor *first = tensor_of_ints(call->arena, TYPE_INT64, NO_INTS, (int64_t[]){0});
    const Tensor *second = tensor_of_ints(call->arena, TYPE_INT64, NO_INTS, (int64_t[]){1});
    if (past) {
        heads.keys = after_past(call, STEP(call, OP_GATHER, past, first), heads.keys);
        heads.values = after_past(call, STEP(call, OP_GATHER, past, second), heads.values);
    }
    if (!attend_with_padding(call, heads, mask, bias))
        return false;
    if (call->output_count < 2 || !output_wanted(call, 1))
        return true;
    const int64_t *dims = heads.keys->dims;
    const Tensor *both = APPLY(call, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), heads.keys, heads.values);
    return deliver(call, 1, step_reshape(call, both, INTS(2, dims[0], dims[1], dims[2], dims[3])));
}

bool eval_projecting_attention(Call *call)
{
    const Tensor *packed =
        step_add(call, STEP(call, OP_MATMUL, real_input(call, 0), real_input(call, 1)), real_input(call, 2));
    return attend_to_projection(call, packed, input_tensor(call, 3), real_input(call, 4), real_input(call, 5));
}

bool eval_quantized_attention(Call *call)
{
    if (!computes_quantized(call))
        return false;
    const Tensor *packed = scaled_product(call, quantized_input(call, 0, 3, 6), quantized_input(call, 1, 4, 7), NULL);
    return attend_to_projection(call, step_add(call, packed, real_input(call, 2)), input_tensor(call, 5),
                                real_input(call, 8), NULL);
}

/* Input 0, 1 or 2 of a MultiHeadAttention. Keys and values that come as heads have had their part of the bias. */
static const Tensor *biased_heads(Call *call, int input)
{
    const Tensor *x = real_input(call, input), *bias = real_input(call, 3);
    if (x->rank == 4)
        return x;
    int64_t start = input * call->x[0]->dims[2];
    x = step_add(call, x, bias ? step_slice(call, bias, 0, start, start + x->dims[2]) : NULL);
    return split_heads(call, x, attr_int(call->attributes, "num_heads", 0));
}

bool eval_multi_head_attention(Call *call)
{
    const Tensor *query = call->x[0], *key = input_tensor(call, 1), *value = input_tensor(call, 2);
    if (query->rank != 3 || !key || !value || key->rank != value->rank || key->rank < 3 || key->rank > 4)
        return lacks_kernel(call, "packed heads");
    if (input_tensor(call, 8) || input_tensor(call, 9))
        return lacks_kernel(call, "a shared cache");
    if (attr_int(call->attributes, "unidirectional", 0) && key->dims[key->rank - 2] != query->dims[1])
        return lacks_kernel(call, "causal attention to another sequence");
    Heads heads = {biased_heads(call, 0), after_past(call, real_input(call, 6), biased_heads(call, 1)),
                   after_past(call, real_input(call, 7), biased_heads(call, 2))};
    return attend_with_padding(call, heads, input_tensor(call, 4), real_input(call, 5)) &&
           deliver(call, 1, heads.keys) && deliver(call, 2, heads.values) && deliver(call, 3, NULL);
}

enum {
    IN_QUERY,
    IN_KEY,
    IN_VALUE,
    IN_PAST_KEY,
    IN_PAST_VALUE,
    IN_LAST_KEYS,
    IN_TOTAL,
    IN_COSINES,
    IN_POSITIONS = 9,
    IN_BIAS
};

static bool is_plain_group_query(Call *call)
{
    for (int i = IN_POSITIONS; i < call->input_count; i++)
        if (i != IN_BIAS && call->x[i])
            return lacks_kernel(call, arena_format(call->arena, "its input %d", i));
    Attributes given = call->attributes;
    if (attr_int(given, "smooth_softmax", 0) == 1 || attr_int(given, "sliding_window_cache", 0) ||
        !attr_int(given, "causal", 1))
        return lacks_kernel(call, "smooth_softmax, sliding_window_cache or attention that is not causal");
    return (call->x[IN_QUERY]->rank == 3 && input_tensor(call, IN_LAST_KEYS) && input_tensor(call, IN_TOTAL)) ||
           invalid(call, "an input is missing, or has the wrong rank");
}

static Heads group_query_heads(Call *call)
{
    int64_t heads = attr_int(call->attributes, "num_heads", 1),
            kv_heads = attr_int(call->attributes, "kv_num_heads", 1);
    const Tensor *query = real_input(call, IN_QUERY);
    if (input_tensor(call, IN_KEY))
        return (Heads){split_heads(call, query, heads), split_heads(call, real_input(call, IN_KEY), kv_heads),
                       split_heads(call, real_input(call, IN_VALUE), kv_heads)};
    int64_t size = query->dims[2] / (heads + 2 * kv_heads);
    return split_projection(call, query, (int64_t[]){heads * size, kv_heads * size, kv_heads * size}, heads, kv_heads);
}

/* Where each new token goes in the cache: [batch, length]. A prompt starts at 0, and may be padded at its end. */
static const Tensor *cache_positions(Call *call, int64_t total)
{
    const Tensor *last_keys = call->x[IN_LAST_KEYS], *past = input_tensor(call, IN_PAST_KEY);
    int64_t batch = call->x[IN_QUERY]->dims[0], length = call->x[IN_QUERY]->dims[1];
    int64_t cached = past && past->rank == 4 ? past->dims[2] : 0;
    Tensor *positions = consecutive_positions(call, batch, length, 0);
    bool fits = last_keys->count == batch && length <= total;
    for (int64_t row = 0; positions && fits && row < batch; row++) {
        int64_t end = tensor_int(last_keys, row) + 1, start = length == total ? 0 : end - length;
        fits = end > 0 && end <= total && start >= 0 && start <= cached;
        /* What a padded token gets is the runtime's own affair. */
        fits &= end == start + length || call->evaluator->follow_specification;
        for (int64_t i = 0; i < length; i++)
            tensor_set_int(positions, row * length + i, start + i);
    }
    if (!fits)
        decline(call, "seqlens_k does not fit the cache");
    return fits ? positions : NULL;
}

/* The cache is a buffer of at least `total` places, with zeros after the tokens. */
static const Tensor *extend_cache(Call *call, const Tensor *past, const Tensor *fresh, const Tensor *positions,
                                  int64_t total)
{
    if (call->reason.kind)
        return NULL;
    const int64_t *dims = fresh->dims, cached = past && past->rank == 4 ? past->dims[2] : 0;
    if (!ints_equal(tensor_dims(positions), INTS(dims[0], dims[2])) ||
        (past &&
         (past->type != fresh->type || !ints_equal(tensor_dims(past), INTS(dims[0], dims[1], cached, dims[3]))))) {
        decline(call, "the cache does not fit the new tokens");
        return NULL;
    }
    int64_t places = max_int(total, cached);
    Tensor *cache = scratch_tensor(call, fresh->type, INTS(dims[0], dims[1], places, dims[3]));
    size_t token = (size_t)(dims[3] * element_width(fresh->type));
    for (int64_t plane = 0; cache && plane < dims[0] * dims[1]; plane++) {
        int64_t start = tensor_int(positions, plane / dims[1] * dims[2]);
        char *to = tensor_at(cache, plane * places * dims[3]);
        memset(to, 0, (size_t)places * token);
        if (past && start)
            memcpy(to, tensor_at(past, plane * cached * dims[3]), (size_t)start * token);
        memcpy(to + (size_t)start * token, tensor_at(fresh, plane * dims[2] * dims[3]), (size_t)dims[2] * token);
    }
    return cache;
}

static const Tensor *causal_bias(Call *call, Heads heads, const Tensor *positions)
{
    Tensor *bias = new_bias(call, heads);
    int64_t window = attr_int(call->attributes, "local_window_size", -1);
    for (int64_t i = 0; bias && i < bias->count; i++) {
        int64_t behind = tensor_int(positions, i / bias->dims[3]) - i % bias->dims[3];
        ((float *)bias->data)[i] = behind < 0 || (window >= 0 && behind >= window) ? -INFINITY : 0;
    }
    return bias;
}

bool eval_group_query_attention(Call *call)
{
    int64_t total;
    if (!is_plain_group_query(call))
        return false;
    if (!input_int(call, IN_TOTAL, &total) || call->x[IN_QUERY]->count == 0)
        return decline(call, "there is nothing to attend to");
    const Tensor *positions = cache_positions(call, total), *cosines = input_tensor(call, IN_COSINES);
    Heads heads = group_query_heads(call);
    if (attr_int(call->attributes, "do_rotary", 0)) {
        int64_t turning = cosines && cosines->rank == 2 ? 2 * cosines->dims[1] : 0;
        int64_t interleaved = attr_int(call->attributes, "rotary_interleaved", 0);
        heads.queries = rotate(call, heads.queries, IN_COSINES, positions, 0, turning, interleaved);
        heads.keys = rotate(call, heads.keys, IN_COSINES, positions, 0, turning, interleaved);
    }
    const Tensor *past_keys = real_input(call, IN_PAST_KEY), *past_values = real_input(call, IN_PAST_VALUE);
    if (past_keys && past_values ? !ints_equal(tensor_dims(past_keys), tensor_dims(past_values))
                                 : past_keys || past_values)
        return invalid(call, "the cache needs keys and values of one shape");
    heads.keys = extend_cache(call, past_keys, heads.keys, positions, total);
    heads.values = extend_cache(call, past_values, heads.values, positions, total);
    return attend(call, heads, step_add(call, causal_bias(call, heads, positions), real_input(call, IN_BIAS))) &&
           deliver(call, 1, heads.keys) && deliver(call, 2, heads.values) && deliver(call, 3, NULL);
}
