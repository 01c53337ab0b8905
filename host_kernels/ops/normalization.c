/* Normalisation: y = (x - mean) * factor * scale + bias, with the mean and factor taken over groups of elements. */
#include "host_kernels/loops/groups.h"
#include "host_kernels/loops/quick.h"
#include "host_kernels/loops/real_math.h"
#include "host_kernels/loops/spans.h"

/* Tensors of doubles that broadcast to the input. */
typedef struct Moments {
    Tensor *mean, *variance;
} Moments;

static void divide_all(Tensor *totals, int64_t count)
{
    for (int64_t i = 0; i < totals->count; i++)
        ((double *)totals->data)[i] /= (double)count;
}

/* Unless `centred`, the mean is taken as 0. */
static Moments moments_along(Call *call, const Tensor *x, Ints axes, bool centred)
{
    Groups groups = groups_along(call->arena, x, axes);
    Moments moments = {centred ? fold_groups(&groups, 0, real_add) : group_values(&groups, 0),
                       group_values(&groups, 0)};
    divide_all(moments.mean, groups.size);
    const double *means = moments.mean->data;
    double *squares = moments.variance->data;
    for (Member m = first_member(&groups); next_member(&m);)
        squares[m.group] = real_add_square(squares[m.group], m.real - means[m.group]);
    divide_all(moments.variance, groups.size);
    return moments;
}

/* 1 / (sqrt(variance + inside) + outside) */
static Tensor *inverse_deviation(Call *call, const Tensor *variance, double inside, double outside)
{
    Tensor *factors = tensor_new(call->arena, TYPE_DOUBLE, tensor_dims(variance));
    for (int64_t i = 0; i < factors->count; i++)
        tensor_set_real(factors, i, 1 / (sqrt(tensor_real(variance, i) + inside) + outside));
    return factors;
}

static float epsilon_of(const Call *call)
{
    return attr_float(call->attributes, "epsilon", 1e-5F);
}

static Tensor *factors_of(Call *call, const Tensor *variance)
{
    return inverse_deviation(call, variance, epsilon_of(call), 0);
}

static double normalized(const double *x, const void *data)
{
    (void)data;
    return (x[0] - x[1]) * x[2] * x[3] + x[4];
}

static const Tensor *or_scalar(Call *call, const Tensor *tensor, double fallback)
{
    return tensor ? tensor : tensor_of_reals(call->arena, TYPE_DOUBLE, NO_INTS, &fallback);
}

/* `x` is the input under any shape. The last three may be NULL. */
static bool normalize(Call *call, const Tensor *x, const Tensor *mean, const Tensor *factors, const Tensor *scale,
                      const Tensor *bias)
{
    const Tensor *operands[] = {x, mean, or_scalar(call, factors, 1), or_scalar(call, scale, 1),
                                or_scalar(call, bias, 0)};
    map_formula(call, tensor_view(call->arena, call->y[0], tensor_dims(x)), COUNT_OF(operands), operands, normalized,
                NULL);
    return true;
}

static void store_statistic(Call *call, int index, const Tensor *statistic)
{
    Tensor *y = output_tensor(call, index);
    if (y)
        store_reals(y->type, y->data, 1, y->count, statistic->data);
}

/* Inputs 1 and up hold `count` elements each. */
static bool require_parameters(Call *call, Dim count)
{
    for (int i = 1; i < call->input_count; i++)
        if (dim_equal(fact_count(call->in[i]), count) == ANSWER_NO)
            return decline(call, "input %d does not have %s elements", i, dim_text(call->arena, count));
    return true;
}

/* LayerNormalization, and RMSNormalization under both of its names. */
static bool infer_layer(Call *call)
{
    const Fact *x = call->in[0];
    int axis;
    infer_same_shape(call);
    for (int i = 1; i < call->output_count; i++)
        call->out[i].type = element_type_of(attr_int(call->attributes, "stash_type", TYPE_FLOAT));
    if (!fact_has_rank(x))
        return true;
    if (!checked_axis(call, attr_int(call->attributes, "axis", -1), x->rank, &axis))
        return false;
    for (int i = 1; i < call->output_count; i++) {
        if (!is_real(call->out[i].type))
            return decline(call, "the type of the statistics is not a real one");
        Dim *dims = output_rank(call, i, x->rank);
        for (int j = 0; j < x->rank; j++)
            dims[j] = j < axis ? x->dims[j] : dim_of(1);
    }
    for (int i = 1; i < call->input_count; i++) {
        if (call->in[i] && !require_broadcasts_to(call, call->in[i], x)) {
            call->is_invalid = false; /* ONNX Runtime takes any shape of the right size */
            return false;
        }
    }
    return true;
}

static bool eval_layer(Call *call)
{
    const Tensor *x = call->x[0];
    bool centred = call->op->kind == OP_LAYER_NORMALIZATION;
    if (x->count == 0)
        return decline(call, "the mean of nothing is not defined");
    int axis = attribute_axis(call, -1, x->rank);
    const Tensor *scale = call->x[1], *bias = input_tensor(call, 2);
    bool by_last_axis =
        axis == x->rank - 1 && scale->rank == 1 && scale->count == x->dims[axis] && (!bias || bias->rank == 1);
    if (centred && by_last_axis && call->output_count == 1 &&
        quick_layer_norm(call->arena->env, x, scale, bias, epsilon_of(call), call->y[0]))
        return true;
    Moments moments = moments_along(call, x, ints_range(call->arena, axis, x->rank), centred);
    Tensor *factors = factors_of(call, moments.variance);
    store_statistic(call, 1, centred ? moments.mean : factors);
    store_statistic(call, 2, factors);
    return normalize(call, x, moments.mean, factors, scale, bias);
}

/* Before opset 14, asking for the statistics is what selects training. */
static bool is_training(const Call *call)
{
    return call->version >= 14 ? attr_int(call->attributes, "training_mode", 0) != 0 : call->output_count > 1;
}

/* Parameters are per channel, or with spatial=0 per element of a sample. */
static Dim batch_parameter_count(const Call *call)
{
    const Fact *x = call->in[0];
    if (x->rank < 2)
        return fact_has_rank(x) ? dim_of(1) : dim_unknown();
    return attr_int(call->attributes, "spatial", 1) ? x->dims[1] : dims_product((Dims){x->dims + 1, x->rank - 1});
}

static bool infer_batch(Call *call)
{
    infer_same_shape(call);
    for (int i = 1; i < call->output_count; i++)
        output_shape_like(call, i, call->in[3]);
    if (!require_rank(call, 0, 1, INT32_MAX) || !require_parameters(call, batch_parameter_count(call)))
        return false;
    if (call->output_count > 1 && !is_training(call))
        return decline(call, "it has statistics only in training");
    if (call->version < 7 && !is_training(call) && !attr_int(call->attributes, "is_test", 0))
        return decline(call, "is_test says training, and the outputs do not");
    return !(output_wanted(call, 3) || output_wanted(call, 4)) || decline(call, "saved statistics are not specified");
}

static void update_running(Call *call, int output, const Tensor *running, const Tensor *current)
{
    double momentum = attr_float(call->attributes, "momentum", 0.9F);
    Tensor *y = output_tensor(call, output);
    for (int64_t i = 0; y && i < y->count; i++)
        tensor_set_real(y, i, tensor_real(running, i) * momentum + tensor_real(current, i) * (1 - momentum));
}

static bool eval_batch(Call *call)
{
    const Tensor *x = call->x[0];
    if (x->count == 0)
        return decline(call, "the mean of nothing is not defined");
    int64_t channels = call->x[1]->count;
    x = tensor_view(call->arena, x, INTS(x->dims[0], channels, x->count / x->dims[0] / channels));
    Tensor *given[5];
    for (int i = 1; i < COUNT_OF(given); i++)
        given[i] = tensor_view(call->arena, call->x[i], INTS(channels, 1));
    Moments moments = {given[3], given[4]};
    if (is_training(call)) {
        moments = moments_along(call, x, INTS(0, 2), true);
        update_running(call, 1, given[3], moments.mean);
        update_running(call, 2, given[4], moments.variance);
    }
    return normalize(call, x, moments.mean, factors_of(call, moments.variance), given[1], given[2]);
}

/* InstanceNormalization is GroupNormalization with a group for each channel. */
static bool infer_group(Call *call)
{
    Dim channels = fact_dim(call->in[0], 1);
    int64_t groups = attr_int(call->attributes, "num_groups", 1);
    if (!infer_same_shape(call) || !require_rank(call, 0, 2, INT32_MAX))
        return false;
    if (groups < 1 || (dim_is_constant(channels) && channels.offset % groups != 0))
        return invalid(call, "the channels do not divide into that many groups");
    bool per_group = call->op->kind == OP_GROUP_NORMALIZATION && call->version < 21;
    return require_parameters(call, per_group ? dim_of(groups) : channels);
}

static bool eval_group(Call *call)
{
    const Tensor *x = call->x[0];
    int64_t groups = attr_int(call->attributes, "num_groups", x->dims[1]);
    x = tensor_view(call->arena, x, INTS(x->dims[0], groups, x->dims[1] / groups, tensor_span(x, 2, x->rank)));
    Moments moments = moments_along(call, x, INTS(2, 3), true);
    Ints shape = INTS(groups, call->x[1]->count / groups, 1);
    return normalize(call, x, moments.mean, factors_of(call, moments.variance),
                     tensor_view(call->arena, call->x[1], shape), tensor_view(call->arena, call->x[2], shape));
}

static bool mean_variance_axes(Call *call, Ints *axes)
{
    int rank = call->in[0]->rank;
    Ints usual = attr_int(call->attributes, "across_channels", 0) ? INTS(0, 1, 2, 3) : INTS(0, 2, 3);
    Ints given = attr_find(call->attributes, "axes") ? attr_ints(call->attributes, "axes") : usual;
    return normalize_axes(call->arena, given.count ? given : ints_range(call->arena, 0, rank), rank, axes) ||
           decline(call, "an axis repeats, or is out of range");
}

static bool infer_mean_variance(Call *call)
{
    return infer_same_shape(call) && (!fact_has_rank(call->in[0]) || mean_variance_axes(call, &(Ints){0}));
}

static bool eval_mean_variance(Call *call)
{
    Ints axes;
    mean_variance_axes(call, &axes);
    Moments moments = moments_along(call, call->x[0], axes, true);
    for (int64_t i = 0; call->version < 29 && i < moments.variance->count; i++)
        if (tensor_real(moments.variance, i) == 0 && disputed(call, "MeanVarianceNormalization of equal elements"))
            return false;
    Tensor *factors = inverse_deviation(call, moments.variance, 0, attr_float(call->attributes, "epsilon", 1e-9F));
    bool scaled = attr_int(call->attributes, "normalize_variance", 1) != 0;
    return normalize(call, call->x[0], moments.mean, scaled ? factors : NULL, NULL, NULL);
}

static bool infer_lrn(Call *call)
{
    int64_t size = attr_int(call->attributes, "size", 0);
    const Tensor *x = call->in[0]->constant;
    if (!infer_same_shape(call) || !require_rank(call, 0, 2, INT32_MAX))
        return false;
    call->work = x && size > 0 ? saturating_mul(x->count, min_int(size, x->dims[1])) : 0;
    return size > 0 || invalid(call, "the size is not positive");
}

static bool eval_lrn(Call *call)
{
    const Tensor *x = call->x[0];
    int64_t size = attr_int(call->attributes, "size", 1);
    double alpha = attr_float(call->attributes, "alpha", 1e-4F) / (double)size;
    double beta = attr_float(call->attributes, "beta", 0.75F);
    double bias = attr_float(call->attributes, "bias", 1);
    const double *reals = tensor_reals(call->arena, x);
    int64_t channels = x->dims[1];
    int64_t stride = tensor_span(x, 2, x->rank);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t channel = i / stride % channels;
        double sum = 0;
        for (int64_t d = -min_int((size - 1) / 2, channel); d <= min_int(size / 2, channels - 1 - channel); d++)
            sum = real_add_square(sum, reals[i + d * stride]);
        tensor_set_real(call->y[0], i, reals[i] / real_pow(bias + alpha * sum, beta));
    }
    return true;
}

const Operator normalization_operators[] = {
    {OP_LAYER_NORMALIZATION, 1, 0, infer_layer, eval_layer},
    {OP_RMS_NORMALIZATION, 1, 0, infer_layer, eval_layer},
    {OP_SIMPLIFIED_LAYER_NORMALIZATION, 1, 0, infer_layer, eval_layer},
    {OP_BATCH_NORMALIZATION, 1, 0, infer_batch, eval_batch},
    {OP_INSTANCE_NORMALIZATION, 1, DEFERRABLE, infer_group, eval_group},
    {OP_GROUP_NORMALIZATION, 1, DEFERRABLE, infer_group, eval_group},
    {OP_MEAN_VARIANCE_NORMALIZATION, 1, 0, infer_mean_variance, eval_mean_variance},
    {OP_LRN, 1, 0, infer_lrn, eval_lrn},
    {0},
};
