/* The shapes of ONNX Runtime's own operators, which carry inference on to the nodes after them. */
#include "host_kernels/ops/microsoft.h"

#include "host_kernels/loops/pattern.h"

static const Fact *bare_shape(Call *call, const Fact *fact)
{
    Fact shape =
        fact_has_rank(fact) ? fact_of_shape(call->arena, TYPE_UNKNOWN, fact_dims(fact)) : fact_of_type(TYPE_UNKNOWN);
    return COPY(call->arena, Fact, &shape, 1);
}

/* The shape that a standard operator gives for inputs of these shapes. */
static bool infer_like_many(Call *call, OpKind kind, Attributes attributes, int count, const Fact *const *inputs)
{
    const Fact **shapes = NEW(call->arena, const Fact *, count);
    for (int i = 0; i < count; i++)
        shapes[i] = bare_shape(call, inputs[i]);
    const Fact *y = apply_to_facts(call, kind, attributes, count, shapes, 1);
    if (y)
        output_shape_like(call, 0, y);
    return y != NULL;
}

static bool infer_like(Call *call, OpKind kind, Attributes attributes, const Fact *a, const Fact *b)
{
    return infer_like_many(call, kind, attributes, 2, (const Fact *[]){a, b});
}

static bool infer_matmul(Call *call)
{
    return infer_like(call, OP_MATMUL, NO_ATTRIBUTES, call->in[0], call->in[1]);
}

Ints fused_permutation(Call *call, int rank, const char *turns, const char *turns_batch)
{
    int64_t *axes = NEW(call->arena, int64_t, rank);
    /* Turning the batch moves the first axis to just before the last. */
    for (int i = 0; i < rank; i++)
        axes[i] = attr_int(call->attributes, turns_batch, 0) && i < rank - 1 ? (i + 1) % (rank - 1) : i;
    if (attr_int(call->attributes, turns, 0)) {
        axes[rank - 1] = axes[rank - 2];
        axes[rank - 2] = rank - 1;
    }
    return (Ints){axes, rank};
}

static const Fact *fused_operand(Call *call, int input, const char *turns, const char *turns_batch)
{
    const Fact *x = call->in[input];
    if (x->rank < 2)
        return x;
    Ints axes = fused_permutation(call, x->rank, turns, turns_batch);
    Fact turned = fact_of_rank(call->arena, TYPE_UNKNOWN, x->rank);
    for (int i = 0; i < x->rank; i++)
        turned.dims[i] = x->dims[axes.at[i]];
    return COPY(call->arena, Fact, &turned, 1);
}

static bool infer_fused_matmul(Call *call)
{
    return infer_like(call, OP_MATMUL, NO_ATTRIBUTES, fused_operand(call, 0, "transA", "transBatchA"),
                      fused_operand(call, 1, "transB", "transBatchB"));
}

static bool infer_gemm_with(Call *call, int second)
{
    Dim *dims = output_rank(call, 0, 2);
    if (!MATCH(call, 0, NULL, NULL) || !MATCH(call, second, NULL, NULL))
        return false;
    dims[0] = fact_dim(call->in[0], attr_int(call->attributes, "transA", 0) ? 1 : 0);
    dims[1] = fact_dim(call->in[second], attr_int(call->attributes, "transB", 0) ? 0 : 1);
    return true;
}

static bool infer_fused_gemm(Call *call)
{
    return infer_gemm_with(call, 1);
}

static bool infer_quantized_gemm(Call *call)
{
    call->out[0].type = input_fact(call, 8) ? call->in[8]->type : input_fact(call, 7) ? TYPE_UNKNOWN : TYPE_FLOAT;
    return infer_gemm_with(call, 3);
}

Attributes convolution_attributes(Call *call)
{
    return attributes_without(call->arena, attributes_without(call->arena, call->attributes, "activation"),
                              "activation_params");
}

static bool infer_fused_conv(Call *call)
{
    return infer_like(call, OP_CONV, convolution_attributes(call), call->in[0], call->in[1]);
}

static bool infer_quantized_binary(Call *call)
{
    output_shape_like(call, 0, call->in[0]);
    return broadcast_with(call, &call->out[0], call->in[3]);
}

/* The output's scale and zero point come first, then each part with its own. */
static bool infer_quantized_concat(Call *call)
{
    int count = call->input_count / 3;
    if (call->input_count % 3 != 2 || count == 0)
        return invalid(call, "each part needs a scale and a zero point");
    const Fact **parts = NEW(call->arena, const Fact *, count);
    for (int i = 0; i < count; i++)
        parts[i] = call->in[2 + 3 * i];
    return infer_like_many(call, OP_CONCAT, call->attributes, count, parts);
}

static bool infer_quantized_global_pool(Call *call)
{
    const Fact *x = call->in[0];
    int channels = attr_int(call->attributes, "channels_last", 0) ? x->rank - 1 : 1;
    infer_same_shape(call);
    for (int i = 1; i < x->rank; i++)
        call->out[0].dims[i] = i == channels ? x->dims[i] : dim_of(1);
    return require_rank(call, 0, 3, INT32_MAX);
}

static bool infer_quantize(Call *call)
{
    call->out[0].type = input_fact(call, 2) ? call->in[2]->type : TYPE_UINT8;
    return infer_same_shape(call);
}

/* Input 0's shape, with another last dimension. */
static bool infer_with_last(Call *call, Dim last)
{
    output_shape_like(call, 0, call->in[0]);
    if (call->out[0].rank > 0)
        call->out[0].dims[call->out[0].rank - 1] = last;
    return require_rank(call, 0, 1, INT32_MAX);
}

static bool infer_packed_matmul(Call *call)
{
    Dim columns;
    return count_attribute(call, attr_int(call->attributes, "transB", 1) ? "N" : "K", &columns) &&
           infer_with_last(call, columns);
}

static bool infer_split_gelu(Call *call)
{
    return infer_with_last(call, dim_floor_div(fact_dim(call->in[0], -1), dim_of(2)));
}

/* The runtime's CPU kernel does not fill the mean and the deviation. */
static bool infer_skip_normalization(Call *call)
{
    output_shape_like(call, 3, call->in[0]);
    return infer_same_shape(call);
}

static bool infer_embedding(Call *call)
{
    Dim *dims = output_rank(call, 0, 3);
    if (!MATCH(call, 0, &dims[0], &dims[1]) || !MATCH(call, 2, NULL, &dims[2]))
        return false;
    if (attr_int(call->attributes, "mask_index_type", 1) == 1)
        output_shape(call, 1, DIMS(dims[0]));
    output_shape_like(call, 2, &call->out[0]);
    return true;
}

static bool infer_quantized_gather(Call *call)
{
    const Fact *data = call->in[0];
    int64_t bits = attr_int(call->attributes, "bits", 4);
    Attributes axis = ATTRIBUTES(int_attribute("axis", attr_int(call->attributes, "gather_axis", 0)));
    if (!data->type || data->rank < 1 ||
        (data->type == TYPE_UINT8 && (data->rank < 2 || (bits != 2 && bits != 4 && bits != 8))))
        return true;
    Fact unpacked = fact_of_shape(call->arena, TYPE_UNKNOWN, fact_dims(data));
    if (data->type == TYPE_UINT8)
        unpacked.dims[data->rank - 1] = dim_mul(unpacked.dims[data->rank - 1], dim_of(8 / bits));
    return infer_like(call, OP_GATHER, axis, &unpacked, call->in[1]);
}

/* Attention and QAttention project their input themselves. The length of a shared cache is its buffer's. */
static bool infer_projecting_attention(Call *call)
{
    Ints sizes = attr_ints(call->attributes, "qkv_hidden_sizes");
    const Fact *past = input_fact(call, call->op->kind == OP_MS_ATTENTION ? 4 : 8);
    Dim *dims = output_rank(call, 0, 3), heads;
    if (!MATCH(call, 0, &dims[0], &dims[1], NULL) || !count_attribute(call, "num_heads", &heads))
        return false;
    if (sizes.count == 0)
        dims[2] = dim_floor_div(fact_dim(call->in[1], 1), dim_of(3));
    else if (sizes.count == 3)
        dims[2] = dim_of(sizes.at[2]);
    Dim total = attr_int(call->attributes, "past_present_share_buffer", 0)
                    ? dim_unknown()
                    : dim_add(past ? fact_dim(past, 3) : dim_of(0), dims[1]);
    if (past)
        output_shape(call, 1, DIMS(dim_of(2), dims[0], heads, total, fact_dim(past, 4)));
    return true;
}

static bool infer_multi_head_attention(Call *call)
{
    const Fact *query = call->in[0], *key = input_fact(call, 1), *value = input_fact(call, 2);
    if (query->rank != 3 && query->rank != 5)
        return true;
    Dim heads, hidden = dim_unknown();
    if (!count_attribute(call, "num_heads", &heads))
        return false;
    if (query->rank == 5)
        hidden = dim_mul(query->dims[2], query->dims[4]);
    else if (key && key->rank == 5)
        hidden = query->dims[2];
    else if (value && (value->rank == 3 || value->rank == 4))
        hidden = value->rank == 3 ? value->dims[2] : dim_mul(value->dims[1], value->dims[3]);
    output_shape(call, 0, DIMS(query->dims[0], query->dims[1], hidden));
    /* With past_sequence_length, the cache is a buffer that the caller sizes. */
    bool grows = key && key->rank == 3 && !input_fact(call, 8);
    for (int i = 1; i <= 2; i++) {
        const Fact *past = input_fact(call, 5 + i);
        if (past && past->rank == 4)
            output_shape(call, i,
                         DIMS(query->dims[0], heads, grows ? dim_add(past->dims[2], key->dims[1]) : dim_unknown(),
                              past->dims[3]));
    }
    return true;
}

static bool infer_group_query_attention(Call *call)
{
    const Fact *query = call->in[0];
    Dim heads, kv_heads;
    if (query->rank != 3)
        return true;
    if (!count_attribute(call, "num_heads", &heads) || !count_attribute(call, "kv_num_heads", &kv_heads))
        return false;
    /* Without a key, the query holds all three. */
    Dim packed_size = dim_floor_div(query->dims[2], dim_add(heads, dim_add(kv_heads, kv_heads)));
    output_shape(
        call, 0,
        DIMS(query->dims[0], query->dims[1], input_fact(call, 1) ? query->dims[2] : dim_mul(heads, packed_size)));
    for (int i = 1; i <= 2; i++) {
        const Fact *past = input_fact(call, 2 + i);
        if (!past && i < call->output_count)
            call->out[i].type = query->type;
        if (past && past->rank == 4)
            output_shape(call, i, DIMS(query->dims[0], kv_heads, dim_unknown(), past->dims[3]));
    }
    return true;
}

const Operator microsoft_operators[] = {
    {OP_MS_ATTENTION, 1, 0, infer_projecting_attention, eval_projecting_attention},
    {OP_MS_BIAS_ADD, 1, 0, infer_same_shape},
    {OP_MS_BIAS_GELU, 1, 0, infer_same_shape, eval_bias_gelu},
    {OP_MS_BIAS_SOFTMAX, 1, 0, infer_same_shape},
    {OP_MS_BIAS_SPLIT_GELU, 1, 0, infer_split_gelu},
    {OP_MS_DEQUANTIZE_LINEAR, 1, 0, infer_same_shape, eval_linear_quantization},
    {OP_MS_DYNAMIC_QUANTIZE_MATMUL, 1, 0, infer_matmul, eval_dynamic_matmul},
    {OP_MS_EMBED_LAYER_NORMALIZATION, 1, 0, infer_embedding, eval_embedding},
    {OP_MS_FAST_GELU, 1, 0, infer_same_shape, eval_fast_gelu},
    {OP_MS_FUSED_CONV, 1, 0, infer_fused_conv, eval_fused_conv},
    {OP_MS_FUSED_GEMM, 1, 0, infer_fused_gemm, eval_fused_gemm},
    {OP_MS_FUSED_MATMUL, 1, 0, infer_fused_matmul, eval_fused_matmul},
    {OP_MS_GATHER_BLOCK_QUANTIZED, 1, 0, infer_quantized_gather, eval_quantized_gather},
    {OP_MS_GELU, 1, 0, infer_same_shape, eval_bias_gelu},
    {OP_MS_GEMM_FAST_GELU, 1, 0, infer_matmul},
    {OP_MS_GROUP_NORM, 1, 0, infer_same_shape},
    {OP_MS_GROUP_QUERY_ATTENTION, 1, 0, infer_group_query_attention, eval_group_query_attention},
    {OP_MS_MATMUL_BNB4, 1, 0, infer_packed_matmul},
    {OP_MS_MATMUL_INTEGER_TO_FLOAT, 1, 0, infer_matmul, eval_integer_to_float},
    {OP_MS_MATMUL_NBITS, 1, 0, infer_packed_matmul, eval_matmul_nbits},
    {OP_MS_MOE, 1, 0, infer_same_shape},
    {OP_MS_MULTI_HEAD_ATTENTION, 1, 0, infer_multi_head_attention, eval_multi_head_attention},
    {OP_MS_Q_ATTENTION, 1, 0, infer_projecting_attention, eval_quantized_attention},
    {OP_MS_Q_EMBED_LAYER_NORMALIZATION, 1, 0, infer_embedding, eval_embedding},
    {OP_MS_QGEMM, 1, 0, infer_quantized_gemm, eval_quantized_gemm},
    {OP_MS_QLINEAR_ADD, 1, 0, infer_quantized_binary, eval_quantized_binary},
    {OP_MS_QLINEAR_CONCAT, 1, 0, infer_quantized_concat, eval_quantized_concat},
    {OP_MS_QLINEAR_GLOBAL_AVERAGE_POOL, 1, 0, infer_quantized_global_pool, eval_quantized_global_pool},
    {OP_MS_QLINEAR_LEAKY_RELU, 1, 0, infer_same_shape, eval_quantized_activation},
    {OP_MS_QLINEAR_MUL, 1, 0, infer_quantized_binary, eval_quantized_binary},
    {OP_MS_QLINEAR_SIGMOID, 1, 0, infer_same_shape, eval_quantized_activation},
    {OP_MS_QLINEAR_SOFTMAX, 1, 0, infer_same_shape, eval_quantized_softmax},
    {OP_MS_QMOE, 1, 0, infer_same_shape},
    {OP_MS_QUANTIZE_LINEAR, 1, 0, infer_quantize, eval_linear_quantization},
    {OP_MS_QUICK_GELU, 1, 0, infer_same_shape, eval_quick_gelu},
    {OP_MS_ROTARY_EMBEDDING, 1, 0, infer_same_shape, eval_runtime_rotary},
    {OP_MS_SKIP_LAYER_NORMALIZATION, 1, 0, infer_skip_normalization, eval_skip_normalization},
    {OP_MS_SKIP_SIMPLIFIED_LAYER_NORMALIZATION, 1, 0, infer_skip_normalization, eval_skip_normalization},
    {0},
};
