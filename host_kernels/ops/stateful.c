/* Layers that carry a state of fixed size from one chunk of a sequence to the next. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/real_math.h"
#include "host_kernels/loops/working.h"

enum { IN_QUERY, IN_KEY, IN_VALUE, IN_STATE, IN_DECAY, IN_BETA };

typedef struct Sizes {
    Dim batch, length, q_heads, k_heads, v_heads, out_heads, k_size, v_size;
} Sizes;

static bool read_heads(Call *call, Sizes *s)
{
    Dim group;
    if (!count_attribute(call, "q_num_heads", &s->q_heads) || !count_attribute(call, "kv_num_heads", &s->k_heads))
        return false;
    s->v_heads = s->k_heads;
    s->out_heads = s->q_heads;
    if (attr_int(call->attributes, "v_num_heads", 0) != 0) {
        if (!count_attribute(call, "v_num_heads", &s->v_heads) || !unify(call, &s->q_heads, s->k_heads))
            return false;
        s->out_heads = s->v_heads;
    }
    return divide_evenly(call, s->out_heads, s->k_heads, &group);
}

static bool read_sizes(Call *call, Sizes *s)
{
    *s = (Sizes){dim_unknown(), dim_unknown()};
    return read_heads(call, s) && MATCH(call, IN_QUERY, &s->batch, &s->length, NULL) &&
           MATCH(call, IN_VALUE, &s->batch, &s->length, NULL) &&
           divide_evenly(call, fact_dim(call->in[IN_QUERY], 2), s->q_heads, &s->k_size) &&
           divide_evenly(call, fact_dim(call->in[IN_VALUE], 2), s->v_heads, &s->v_size) &&
           MATCH(call, IN_KEY, &s->batch, &s->length, LENGTH(dim_mul(s->k_heads, s->k_size))) &&
           MATCH(call, IN_STATE, &s->batch, &s->v_heads, &s->k_size, &s->v_size) &&
           MATCH(call, IN_DECAY, &s->batch, &s->length, NULL) && MATCH(call, IN_BETA, &s->batch, &s->length, NULL);
}

static bool infer_linear_attention(Call *call)
{
    Sizes s;
    for (int i = 1; i < call->output_count; i++)
        call->out[i].type = call->in[input_fact(call, IN_STATE) ? IN_STATE : IN_QUERY]->type;
    if (!read_sizes(call, &s))
        return false;
    output_shape(call, 0, DIMS(s.batch, s.length, dim_mul(s.out_heads, s.v_size)));
    output_shape(call, 1, DIMS(s.batch, s.v_heads, s.k_size, s.v_size));
    output_shape(call, 2, DIMS(s.batch, s.length, s.v_heads, s.k_size, s.v_size));
    call->work = ints_product(INTS(fixed_length(s.batch), max_int(fixed_length(s.length), 1), fixed_length(s.out_heads),
                                   fixed_length(s.k_size), saturating_add(fixed_length(s.v_size), 8), 4));
    return true;
}

static bool gates_fit_rule(Call *call, const Sizes *s)
{
    int rule = attr_choice(call->attributes, "update_rule", CHOICES("gated_delta", "gated", "delta", "linear"));
    const Tensor *decay = input_tensor(call, IN_DECAY), *beta = input_tensor(call, IN_BETA);
    int64_t heads = s->v_heads.offset;
    return rule == 2 * !decay + !beta && (!beta || beta->dims[2] == heads || beta->dims[2] == 1) &&
           (!decay || decay->dims[2] == heads || decay->dims[2] == saturating_mul(heads, s->k_size.offset));
}

/* vector^T state[:, column] */
static double read_column(const Sizes *s, const double *state, const double *vector, int64_t column)
{
    double sum = 0;
    for (int64_t i = 0; i < s->k_size.offset; i++)
        sum += vector[i] * state[i * s->v_size.offset + column];
    return sum;
}

static void update_state(const Call *call, const Sizes *s, const double *const *in, int64_t token, int64_t head,
                         double *state)
{
    int64_t heads = s->v_heads.offset, k_size = s->k_size.offset, v_size = s->v_size.offset,
            slot = token * heads + head;
    for (int64_t i = 0; in[IN_DECAY] && i < k_size; i++) {
        double factor = real_exp(in[IN_DECAY][call->x[IN_DECAY]->dims[2] == heads ? slot : slot * k_size + i]);
        for (int64_t j = 0; j < v_size; j++)
            state[i * v_size + j] *= factor;
    }
    const double *key = in[IN_KEY] + slot / (heads / s->k_heads.offset) * k_size;
    for (int64_t j = 0; j < v_size; j++) {
        double change = in[IN_VALUE][slot * v_size + j];
        if (in[IN_BETA])
            change = in[IN_BETA][call->x[IN_BETA]->dims[2] == heads ? slot : token] *
                     (change - read_column(s, state, key, j));
        for (int64_t i = 0; i < k_size; i++)
            state[i * v_size + j] += key[i] * change;
    }
}

static void read_state(Call *call, const Sizes *s, const double *queries, int64_t slot, const double *state)
{
    double scale = attr_float(call->attributes, "scale", 0);
    int64_t readers = s->out_heads.offset / s->v_heads.offset, v_size = s->v_size.offset;
    scale = scale != 0 ? scale : 1 / sqrt((double)s->k_size.offset);
    for (int64_t row = slot * readers; row < (slot + 1) * readers; row++) {
        const double *query = queries + row / (s->out_heads.offset / s->q_heads.offset) * s->k_size.offset;
        for (int64_t j = 0; j < v_size; j++)
            tensor_set_real(call->y[0], row * v_size + j, scale * read_column(s, state, query, j));
    }
}

static void store_state(Tensor *states, int64_t index, int64_t size, const double *state)
{
    if (states)
        store_reals(states->type, tensor_at(states, index * size), 1, size, state);
}

static bool eval_linear_attention(Call *call)
{
    Sizes s;
    if (!read_sizes(call, &s))
        return false;
    if (!call->y[0] || !gates_fit_rule(call, &s) || s.k_size.offset == 0 || s.v_size.offset == 0)
        return decline(call, "the inputs do not fit update_rule, or a head is empty");
    const double *in[IN_BETA + 1] = {0};
    for (int i = 0; i <= IN_BETA; i++)
        in[i] = i <= IN_VALUE || input_tensor(call, i) ? tensor_reals(call->arena, call->x[i]) : NULL;
    int64_t heads = s.v_heads.offset, length = s.length.offset, size = saturating_mul(s.k_size.offset, s.v_size.offset);
    double *state = allocate_scratch(call, size, sizeof *state);
    for (int64_t plane = 0; state && plane < s.batch.offset * heads; plane++) {
        for (int64_t i = 0; i < size; i++)
            state[i] = in[IN_STATE] ? in[IN_STATE][plane * size + i] : 0;
        for (int64_t token = plane / heads * length, end = token + length; token < end; token++) {
            int64_t slot = token * heads + plane % heads;
            update_state(call, &s, in, token, plane % heads, state);
            read_state(call, &s, in[IN_QUERY], slot, state);
            store_state(output_tensor(call, 2), slot, size, state);
        }
        store_state(output_tensor(call, 1), plane, size, state);
    }
    return state != NULL;
}

static bool infer_causal_conv(Call *call)
{
    Dim *dims = output_rank(call, 0, 3), kernel = dim_unknown();
    int64_t dilation = attr_int(call->attributes, "dilation", 1);
    if (!MATCH(call, 0, &dims[0], &dims[1], &dims[2]) || !MATCH(call, 1, &dims[1], LENGTH(dim_of(1)), &kernel) ||
        !MATCH(call, 2, &dims[1]))
        return false;
    Dim history = dim_mul(dim_sub(kernel, dim_of(1)), dim_of(dilation));
    if (dilation < 1 || dim_is(kernel, 0) || (dim_is_constant(kernel) && !dim_is_constant(history)))
        return decline(call, "the kernel is empty, or its dilation is out of range");
    if (!MATCH(call, 3, &dims[0], &dims[1], &history))
        return false;
    output_shape(call, 1, DIMS(dims[0], dims[1], history));
    return true;
}

static bool eval_causal_conv(Call *call)
{
    Arena *arena = call->arena;
    const Tensor *x = call->x[0], *past = input_tensor(call, 3);
    int activation = attr_choice(call->attributes, "activation", CHOICES("none", "silu", "swish"));
    int64_t dilation = attr_int(call->attributes, "dilation", 1), history = (call->x[1]->dims[2] - 1) * dilation;
    if (activation < 0)
        return decline(call, "the activation is not known");
    const Tensor *samples = past ? APPLY(call, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 2)), past, x)
                                 : APPLY(call, OP_PAD, NO_ATTRIBUTES, x,
                                         tensor_of_ints(arena, TYPE_INT64, INTS(6), INTS(0, 0, history, 0, 0, 0).at));
    if (!samples)
        return false;
    Box recent = whole_box(arena, samples);
    recent.first = x->dims[2];
    if (output_tensor(call, 1))
        copy_from_box(arena, call->y[1], tensor_dims(call->y[1]), recent);
    if (x->count == 0)
        return true;
    const Tensor *sums = APPLY(
        call, OP_CONV,
        ATTRIBUTES(int_attribute("group", x->dims[1]), ints_attribute("dilations", (Ints){&dilation, 1})),
        working_input(arena, samples), working_input(arena, call->x[1]), working_input(arena, input_tensor(call, 2)));
    for (int64_t i = 0; sums && i < sums->count; i++) {
        double sum = tensor_real(sums, i);
        tensor_set_real(call->y[0], i, activation ? sum * real_sigmoid(sum) : sum);
    }
    return sums != NULL;
}

const Operator stateful_operators[] = {
    {OP_LINEAR_ATTENTION, 1, 0, infer_linear_attention, eval_linear_attention},
    {OP_CAUSAL_CONV_WITH_STATE, 1, 0, infer_causal_conv, eval_causal_conv},
    {0},
};
