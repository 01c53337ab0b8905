/* Scaled dot-product attention, in double. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/product.h"
#include "host_kernels/loops/real_math.h"

enum { IN_Q, IN_K, IN_V, IN_MASK, IN_PAST_K, IN_PAST_V, IN_LENGTHS };
enum { OUT_Y, OUT_PRESENT_K, OUT_PRESENT_V, OUT_SCORES };
/* What qk_matmul_output_mode picks. */
enum { STAGE_PRODUCT, STAGE_CAPPED, STAGE_MASKED, STAGE_SOFTMAX };

typedef struct Sizes {
    Dim batch, heads, kv_heads, queries, keys, past, total, size, v_size;
    bool packed; /* as [batch, length, heads * size], not [batch, heads, length, size] */
} Sizes;

static bool match_heads(Call *call, int input, Sizes *s, Dim *heads, Dim *length, Dim *size)
{
    if (!s->packed)
        return MATCH(call, input, &s->batch, heads, length, size);
    Dim each;
    return MATCH(call, input, &s->batch, length, NULL) &&
           divide_evenly(call, fact_dim(call->in[input], 2), *heads, &each) && unify(call, size, each);
}

static bool read_sizes(Call *call, Sizes *s)
{
    Dim open = dim_unknown(), group;
    bool cached = input_fact(call, IN_PAST_K);
    *s = (Sizes){open, open, open, open, open, cached ? open : dim_of(0), open, open, open, call->in[IN_Q]->rank == 3};
    if (!count_attribute(call, "q_num_heads", &s->heads) || !count_attribute(call, "kv_num_heads", &s->kv_heads))
        return false;
    if (s->packed && (dim_is_unknown(s->heads) || dim_is_unknown(s->kv_heads)))
        return decline(call, "packed inputs need the numbers of heads");
    if (cached != (input_fact(call, IN_PAST_V) != NULL) || (cached && input_fact(call, IN_LENGTHS)))
        return decline(call, "the inputs of the cache do not go together");
    if (!match_heads(call, IN_Q, s, &s->heads, &s->queries, &s->size) ||
        !match_heads(call, IN_K, s, &s->kv_heads, &s->keys, &s->size) ||
        !match_heads(call, IN_V, s, &s->kv_heads, &s->keys, &s->v_size) ||
        !MATCH(call, IN_PAST_K, &s->batch, &s->kv_heads, &s->past, &s->size) ||
        !MATCH(call, IN_PAST_V, &s->batch, &s->kv_heads, &s->past, &s->v_size) || !MATCH(call, IN_LENGTHS, &s->batch))
        return false;
    s->total = dim_add(s->past, s->keys);
    return divide_evenly(call, s->heads, s->kv_heads, &group);
}

static bool infer_attention(Call *call)
{
    Sizes s;
    if (!fact_has_rank(call->in[IN_Q]))
        return true;
    if (!read_sizes(call, &s))
        return false;
    output_shape(call, OUT_Y,
                 s.packed ? DIMS(s.batch, s.queries, dim_mul(s.heads, s.v_size))
                          : DIMS(s.batch, s.heads, s.queries, s.v_size));
    output_shape(call, OUT_PRESENT_K, DIMS(s.batch, s.kv_heads, s.total, s.size));
    output_shape(call, OUT_PRESENT_V, DIMS(s.batch, s.kv_heads, s.total, s.v_size));
    output_shape(call, OUT_SCORES, DIMS(s.batch, s.heads, s.queries, s.total));
    return true;
}

/* The input as [batch, heads, length, size], after its past if it has one. */
static Tensor *unpack_heads(Call *call, const Sizes *s, int input, const Tensor *past, int64_t heads)
{
    Arena *arena = call->arena;
    const Tensor *x = call->x[input];
    int64_t length = x->dims[x->rank - 2], size = (input == IN_V ? s->v_size : s->size).offset;
    int64_t before = past ? past->dims[2] : 0;
    Tensor *joined = tensor_new(arena, x->type, INTS(x->dims[0], heads, before + length, size));
    Box to = whole_box(arena, joined), from = whole_box(arena, x);
    if (past)
        copy_box(arena, tensor_dims(past), to, whole_box(arena, past));
    to.first = before * size;
    const int64_t packed_strides[] = {length * heads * size, size, heads * size, 1};
    from.strides = s->packed ? packed_strides : from.strides;
    copy_box(arena, INTS(x->dims[0], heads, length, size), to, from);
    return joined;
}

/* Which keys the query at one position sees, and with what bias. */
typedef struct Sight {
    int64_t first, last;
    const Tensor *mask;
    int64_t mask_row;
} Sight;

typedef struct Attention {
    Sizes s;
    double scale, cap;
    int64_t stage; /* whose scores are an output; -1 if none */
    int64_t left, right;
    const int64_t *mask_strides;
} Attention;

static bool read_mask(Call *call, Attention *attention)
{
    const Tensor *mask = input_tensor(call, IN_MASK);
    const Sizes *s = &attention->s;
    if (!mask)
        return true;
    const int64_t full[] = {s->batch.offset, s->heads.offset, s->queries.offset};
    bool fits = mask->rank >= 1 && mask->rank <= 4 && mask->dims[mask->rank - 1] <= s->total.offset;
    for (int i = 0; fits && i < mask->rank - 1; i++)
        fits = mask->dims[i] == 1 || mask->dims[i] == full[4 - mask->rank + i];
    if (!fits)
        return decline(call, "the mask has the wrong shape");
    attention->mask_strides = broadcast_strides(call->arena, tensor_dims(mask), 4);
    return mask->dims[mask->rank - 1] == s->total.offset ||
           !disputed(call, "an Attention mask that is shorter than the keys");
}

static bool read_attention(Call *call, Attention *attention)
{
    Attributes attributes = call->attributes;
    *attention =
        (Attention){.cap = attr_float(attributes, "softcap", 0),
                    .stage = output_tensor(call, OUT_SCORES) ? attr_int(attributes, "qk_matmul_output_mode", 0) : -1,
                    .left = attr_int(attributes, "left_window_size", -1),
                    .right = attr_int(attributes, "right_window_size", -1)};
    if (attr_find(attributes, "score_mod") || attr_find(attributes, "prob_mod"))
        return decline(call, "it has a subgraph");
    if (!read_sizes(call, &attention->s))
        return false;
    attention->scale = attr_find(attributes, "scale") ? attr_float(attributes, "scale", 0)
                                                      : 1 / sqrt((double)attention->s.size.offset);
    if (!(attention->scale > 0 && attention->cap >= 0) || attention->left < -1 || attention->right < -1 ||
        attention->stage > STAGE_SOFTMAX || (output_tensor(call, OUT_SCORES) && attention->stage < 0))
        return decline(call, "an attribute is out of range");
    if (attr_int(attributes, "is_causal", 0))
        attention->right = 0;
    if (attention->right == 0 && attention->s.past.offset > 0 &&
        attention->s.queries.offset < attention->s.keys.offset &&
        disputed(call, "causal Attention with a cache and fewer queries than new keys"))
        return false;
    if ((attention->cap != 0 || attention->stage >= 0) && disputed(call, "Attention's softcap and qk_matmul_output"))
        return false;
    return read_mask(call, attention);
}

static Sight sight_of(const Call *call, const Attention *attention, int64_t batch, int64_t head, int64_t query)
{
    const Sizes *s = &attention->s;
    const Tensor *lengths = input_tensor(call, IN_LENGTHS);
    int64_t valid = lengths ? tensor_int(lengths, batch) : s->total.offset;
    int64_t position = query + (lengths ? valid - s->queries.offset : s->past.offset);
    Sight sight = {0, valid - 1, input_tensor(call, IN_MASK)};
    if (attention->left >= 0)
        sight.first = saturating_add(position, -attention->left);
    if (attention->right >= 0)
        sight.last = min_int(sight.last, saturating_add(position, attention->right));
    if (sight.mask) {
        const int64_t *strides = attention->mask_strides;
        sight.mask_row = batch * strides[0] + head * strides[1] + query * strides[2];
        sight.last = min_int(sight.last, sight.mask->dims[sight.mask->rank - 1] - 1);
    }
    return sight;
}

static double bias_of(const Sight *sight, int64_t key)
{
    if (key < sight->first || key > sight->last)
        return -INFINITY;
    double bias = sight->mask ? tensor_real(sight->mask, sight->mask_row + key) : 0;
    return !sight->mask || sight->mask->type != TYPE_BOOL ? bias : bias != 0 ? 0 : -INFINITY;
}

/* Turns one row of products into weights. */
static bool weigh_keys(Call *call, const Attention *attention, Sight sight, double *scores, int64_t row)
{
    int64_t count = attention->s.total.offset;
    double largest = -INFINITY, total = 0;
    for (int64_t key = 0; key < count; key++) {
        double stages[STAGE_SOFTMAX] = {scores[key] * attention->scale};
        stages[STAGE_CAPPED] = attention->cap > 0 ? attention->cap * real_tanh(stages[0] / attention->cap) : stages[0];
        /* A bias such as -1e9 swallows the score at the model's own precision. */
        stages[STAGE_MASKED] = scores[key] = round_to(call->x[IN_Q]->type, stages[STAGE_CAPPED] + bias_of(&sight, key));
        largest = real_larger(largest, scores[key]);
        if (attention->stage >= 0 && attention->stage < STAGE_SOFTMAX)
            tensor_set_real(call->y[OUT_SCORES], row * count + key, stages[attention->stage]);
    }
    if (isnan(largest) || largest == INFINITY)
        return decline(call, "a score is infinite or NaN");
    if (largest == -real_max(call->x[IN_Q]->type) &&
        disputed(call, "Attention rows wholly masked by the lowest finite number"))
        return false;
    for (int64_t key = 0; key < count; key++)
        total += scores[key] = largest == -INFINITY ? 0 : real_exp(scores[key] - largest);
    for (int64_t key = 0; total > 0 && key < count; key++)
        scores[key] /= total;
    if (attention->stage == STAGE_SOFTMAX)
        store_reals(call->y[OUT_SCORES]->type, tensor_at(call->y[OUT_SCORES], row * count), 1, count, scores);
    return true;
}

static bool attend(Call *call, const Attention *attention, const double *q, const double *k, const double *v)
{
    const Sizes *s = &attention->s;
    int64_t heads = s->heads.offset, queries = s->queries.offset, total = s->total.offset;
    int64_t size = s->size.offset, v_size = s->v_size.offset, planes = s->batch.offset * heads;
    if (planes == 0 || queries == 0)
        return true;
    double *scores = allocate_scratch(call, saturating_mul(queries, total), sizeof *scores);
    double *mixed = allocate_scratch(call, queries * v_size, sizeof *mixed);
    /* An exponential costs about as much as 256 multiplications. */
    if (!scores || !mixed || !spend_work(call, product_work(planes, queries, size + v_size + 256, total + 1)))
        return false;
    Tensor *y = call->y[OUT_Y];
    for (int64_t plane = 0; plane < planes; plane++) {
        int64_t batch = plane / heads, head = plane % heads, kv_plane = plane / (heads / s->kv_heads.offset);
        multiply(call->arena, &(Product){TYPE_DOUBLE, .rows = queries, .depth = size, .columns = total,
                                         .a = {q + plane * queries * size, size, 1},
                                         .b = {k + kv_plane * total * size, 1, size}, .y = scores});
        for (int64_t i = 0; i < queries; i++)
            if (!weigh_keys(call, attention, sight_of(call, attention, batch, head, i), scores + i * total,
                            plane * queries + i))
                return false;
        multiply(call->arena,
                 &(Product){TYPE_DOUBLE, .rows = queries, .depth = total, .columns = v_size, .a = {scores, total, 1},
                            .b = {v + kv_plane * total * v_size, v_size, 1}, .y = mixed});
        for (int64_t i = 0; i < queries; i++) {
            int64_t row = s->packed ? (batch * queries + i) * heads + head : plane * queries + i;
            store_reals(y->type, tensor_at(y, row * v_size), 1, v_size, mixed + i * v_size);
        }
    }
    return true;
}

static bool eval_attention(Call *call)
{
    Attention attention;
    if (!read_attention(call, &attention))
        return false;
    const Sizes *s = &attention.s;
    const Tensor *lengths = input_tensor(call, IN_LENGTHS);
    for (int64_t i = 0; lengths && i < lengths->count; i++)
        if (tensor_int(lengths, i) < 0 || tensor_int(lengths, i) > s->total.offset)
            return decline(call, "nonpad_kv_seqlen is out of range");
    if (s->batch.offset == 0 || s->size.offset == 0 || s->v_size.offset == 0 || s->total.offset == 0)
        return decline(call, "there is nothing to attend to");
    const Tensor *q = unpack_heads(call, s, IN_Q, NULL, s->heads.offset);
    const Tensor *k = unpack_heads(call, s, IN_K, input_tensor(call, IN_PAST_K), s->kv_heads.offset);
    const Tensor *v = unpack_heads(call, s, IN_V, input_tensor(call, IN_PAST_V), s->kv_heads.offset);
    if (output_tensor(call, OUT_PRESENT_K))
        convert_into(call->y[OUT_PRESENT_K], k);
    if (output_tensor(call, OUT_PRESENT_V))
        convert_into(call->y[OUT_PRESENT_V], v);
    const double *values = tensor_reals(call->arena, v);
    return require_finite(call, values, v->count) &&
           attend(call, &attention, tensor_reals(call->arena, q), tensor_reals(call->arena, k), values);
}

const Operator attention_operators[] = {
    {OP_ATTENTION, 1, 0, infer_attention, eval_attention},
    {OP_PREVIEW_FLEX_ATTENTION, 1, 0, infer_attention, eval_attention},
    {0},
};
