/* The transform kernel: every operator that maps each element by itself. One row and one scalar function each. */
#include "host_kernels/loops/quick.h"
#include "host_kernels/loops/real_math.h"
#include "host_kernels/loops/spans.h"

typedef struct Coefficient {
    const char *attribute;
    float fallback;
} Coefficient;

typedef struct Transform {
    double (*plain)(double x);
    FloatOp tuned; /* takes over for the types that fit a float32 */
    int64_t (*integer)(int64_t x, bool has_sign);
    /* In place of `plain`: a function of up to two attributes. */
    double (*shaped)(double x, double alpha, double beta);
    Coefficient alpha, beta;
} Transform;

static double negate(double x)
{
    return -x;
}

static double reciprocal(double x)
{
    return 1 / x;
}

static double sign(double x)
{
    return x > 0 ? 1 : x < 0 ? -1 : fabs(x);
}

static double is_nan(double x)
{
    return isnan(x) != 0;
}

static double is_inf(double x, double negative, double positive)
{
    return isinf(x) && (x < 0 ? negative : positive) != 0;
}

static double relu(double x)
{
    return x < 0 ? 0 : x;
}

static double softplus(double x)
{
    return real_log_add_exp(x, 0);
}

static double softsign(double x)
{
    return x / (1 + fabs(x));
}

static double mish(double x)
{
    return x * real_tanh(softplus(x));
}

static double gelu(double x)
{
    return 0.5 * x * (1 + real_erf(x * M_SQRT1_2));
}

static double gelu_by_tanh(double x)
{
    return 0.5 * x * (1 + real_tanh(M_2_SQRTPI * M_SQRT1_2 * (x + 0.044715 * x * x * x)));
}

static double hard_sigmoid(double x, double alpha, double beta)
{
    return real_larger(real_smaller(alpha * x + beta, 1), 0);
}

static double hard_swish(double x)
{
    return x * hard_sigmoid(x, 1.0 / 6, 0.5);
}

/* Elu is the case of gamma = 1. */
static double selu(double x, double alpha, double gamma)
{
    return gamma * (x < 0 ? alpha * real_expm1(x) : x);
}

static double celu(double x, double alpha, double unused)
{
    (void)unused;
    return x > 0 ? x : alpha * real_expm1(x / alpha);
}

static double leaky_relu(double x, double alpha, double unused)
{
    (void)unused;
    return x < 0 ? alpha * x : x;
}

static double thresholded_relu(double x, double threshold, double below)
{
    return x > threshold ? x : below;
}

static double swish(double x, double alpha, double unused)
{
    (void)unused;
    return x * real_sigmoid(alpha * x);
}

static double shrink(double x, double lambda, double bias)
{
    return x < -lambda ? x + bias : x > lambda ? x - bias : 0;
}

static double scaled_tanh(double x, double alpha, double beta)
{
    return alpha * real_tanh(beta * x);
}

static double parametric_softplus(double x, double alpha, double beta)
{
    return alpha * softplus(beta * x);
}

static double affine(double x, double scale, double offset)
{
    return offset == 0 ? scale * x : scale * x + offset;
}

static int64_t negate_integer(int64_t x, bool has_sign)
{
    return has_sign ? (int64_t)(0 - (uint64_t)x) : x;
}

static int64_t abs_integer(int64_t x, bool has_sign)
{
    return x < 0 ? negate_integer(x, has_sign) : x;
}

static int64_t sign_integer(int64_t x, bool has_sign)
{
    return has_sign && x < 0 ? -1 : x != 0;
}

static int64_t relu_integer(int64_t x, bool has_sign)
{
    return has_sign && x < 0 ? 0 : x;
}

static int64_t invert_bits(int64_t x, bool has_sign)
{
    (void)has_sign;
    return ~x;
}

static double is_zero(double x)
{
    return x == 0;
}

static Dim symbolic_neg(const Call *call, const Dim *x)
{
    (void)call;
    return dim_sub(dim_of(0), x[0]);
}

static Dim symbolic_abs(const Call *call, const Dim *x)
{
    return dim_max(x[0], symbolic_neg(call, x));
}

static Dim symbolic_relu(const Call *call, const Dim *x)
{
    (void)call;
    return dim_max(x[0], dim_of(0));
}

static Dim symbolic_sign(const Call *call, const Dim *x)
{
    (void)call;
    return dim_min(dim_max(x[0], dim_of(-1)), dim_of(1));
}

static Dim symbolic_not(const Call *call, const Dim *x)
{
    (void)call;
    return dim_sub(dim_of(1), x[0]);
}

static float coefficient_value(const Call *call, Coefficient coefficient)
{
    const Attribute *given = coefficient.attribute ? attr_find(call->attributes, coefficient.attribute) : NULL;
    return !given ? coefficient.fallback : given->type == ATTRIBUTE_INT ? (float)given->i : given->f;
}

/* The row's transform, with this call's attributes as its fallbacks. */
static Transform bound_transform(const Call *call)
{
    Transform transform = *(const Transform *)call->op->detail;
    transform.alpha.fallback = coefficient_value(call, transform.alpha);
    transform.beta.fallback = coefficient_value(call, transform.beta);
    return transform;
}

/* Shrink and old Erf take integers, and runtimes compute them in float32. */
static bool survives_float(ElementType type, double x, double y)
{
    return fabs(x) <= 0x1p24 && fabs(y) <= 0x1p24 && round_to(type, y) == truncf((float)y);
}

static bool real_span(const Span *span, const void *data)
{
    const Transform *transform = data;
    bool to_integer = is_integer(span->y->type);
    double reals[MAX_SPAN];
    span_reals(span, 0, reals);
    for (int i = 0; i < span->length; i++) {
        double x = reals[i];
        reals[i] = transform->plain ? transform->plain(x)
                                    : transform->shaped(x, transform->alpha.fallback, transform->beta.fallback);
        if (to_integer && !survives_float(span->y->type, x, reals[i]))
            return false;
    }
    span_put_reals(span, reals);
    return true;
}

static bool integer_span(const Span *span, const void *data)
{
    const Transform *transform = data;
    bool has_sign = is_signed(span->y->type);
    int64_t ints[MAX_SPAN];
    span_ints(span, 0, ints);
    for (int i = 0; i < span->length; i++)
        ints[i] = transform->integer(ints[i], has_sign);
    span_put_ints(span, ints);
    return true;
}

static bool infer_transform(Call *call)
{
    const Transform *transform = call->op->detail;
    call->may_decline = is_integer(call->out[0].type) && !transform->integer;
    return infer_same_shape(call);
}

static bool eval_transform(Call *call)
{
    Transform transform = bound_transform(call);
    ElementType type = call->x[0]->type;
    if (transform.tuned && fits_float(type))
        return map_inputs(call, float_span, &transform.tuned);
    return map_inputs(call, transform.integer && is_integer(type) ? integer_span : real_span, &transform) ||
           decline(call, "an integer result would depend on the runtime's precision");
}

/* The identity kernel: scaling by exactly 1 shares the buffer. */
static bool infer_affine(Call *call)
{
    Transform transform = bound_transform(call);
    if (transform.alpha.fallback != 1 || transform.beta.fallback != 0)
        return infer_same_shape(call);
    call->out[0] = *call->in[0];
    return true;
}

static bool infer_without_defaults(Call *call)
{
    return infer_same_shape(call) && (call->attributes.count == 2 || decline(call, "alpha and beta have no defaults"));
}

static bool infer_celu(Call *call)
{
    return infer_same_shape(call) && (attr_float(call->attributes, "alpha", 1) != 0 || decline(call, "alpha is 0"));
}

static int gelu_approximation(const Call *call)
{
    return attr_choice(call->attributes, "approximate", CHOICES("none", "tanh"));
}

static bool infer_gelu(Call *call)
{
    return infer_same_shape(call) && (gelu_approximation(call) >= 0 || decline(call, "the approximation is not known"));
}

static bool eval_gelu(Call *call)
{
    if (!gelu_approximation(call) && quick_gelu(call->arena->env, call->x[0], call->y[0]))
        return true;
    return map_inputs(call, real_span, &(Transform){gelu_approximation(call) ? gelu_by_tanh : gelu});
}

/* SwiGLU and GeGLU. */
static bool infer_gated(Call *call)
{
    const Fact *linear = call->in[1];
    Fact *out = &call->out[0];
    if (!infer_gelu(call) || (fact_has_rank(out) && !require_rank(call, 1, out->rank, out->rank)))
        return false;
    for (int i = 0; i < out->rank; i++)
        if (!unify(call, &out->dims[i], fact_dim(linear, i)))
            return false;
    return true;
}

static double gate(const double *x, const void *data)
{
    const Transform *activation = data;
    return (activation->plain ? activation->plain(x[0]) : swish(x[0], activation->alpha.fallback, 0)) * x[1];
}

static bool eval_gated(Call *call)
{
    Transform activation = {.alpha.fallback = attr_float(call->attributes, "alpha", 1)};
    if (call->op->kind == OP_GEGLU)
        activation.plain = gelu_approximation(call) ? gelu_by_tanh : gelu;
    map_formula(call, call->y[0], 2, call->x, gate, &activation);
    return true;
}

static bool infer_image_scaler(Call *call)
{
    int biases = attr_floats(call->attributes, "bias").count;
    return require_rank(call, 0, 4, 4) && infer_same_shape(call) &&
           (dim_equal(fact_dim(call->in[0], 1), dim_of(biases)) != ANSWER_NO ||
            decline(call, "there is not one bias for each channel"));
}

static double scale_pixel(const double *x, const void *scale)
{
    return affine(x[0], *(const float *)scale, x[1]);
}

static bool eval_image_scaler(Call *call)
{
    Floats biases = attr_floats(call->attributes, "bias");
    float scale = attr_float(call->attributes, "scale", 1);
    Tensor *bias = tensor_new(call->arena, TYPE_FLOAT, INTS(biases.count, 1, 1));
    for (int i = 0; i < biases.count; i++)
        tensor_set_real(bias, i, biases.at[i]);
    map_formula(call, call->y[0], 2, (const Tensor *[]){call->x[0], bias}, scale_pixel, &scale);
    return true;
}

#define TRANSFORM(...)                                             \
    POINTWISE, infer_transform, eval_transform, &(const Transform) \
    {                                                              \
        __VA_ARGS__                                                \
    }
#define SHAPED(infer, ...)                               \
    POINTWISE, infer, eval_transform, &(const Transform) \
    {                                                    \
        .shaped = __VA_ARGS__                            \
    }

const Operator transform_operators[] = {
    {OP_ABS, 1, TRANSFORM(fabs, FLOAT_ABS, abs_integer), symbolic_abs},
    {OP_NEG, 1, TRANSFORM(negate, FLOAT_NEG, negate_integer), symbolic_neg},
    {OP_SIGN, 1, TRANSFORM(sign, FLOAT_NONE, sign_integer), symbolic_sign},
    {OP_RELU, 1, TRANSFORM(relu, FLOAT_RELU, relu_integer), symbolic_relu},
    {OP_NOT, 1, TRANSFORM(is_zero), symbolic_not},
    {OP_BITWISE_NOT, 1, TRANSFORM(.integer = invert_bits)},
    {OP_CEIL, 1, TRANSFORM(ceil)},
    {OP_FLOOR, 1, TRANSFORM(floor)},
    {OP_ROUND, 1, TRANSFORM(rint)},
    {OP_IS_NAN, 1, TRANSFORM(is_nan)},
    {OP_IS_INF, 1, SHAPED(infer_transform, is_inf, {"detect_negative", 1}, {"detect_positive", 1})},

    {OP_RECIPROCAL, 1, TRANSFORM(reciprocal, FLOAT_RECIPROCAL)},
    {OP_SQRT, 1, TRANSFORM(sqrt, FLOAT_SQRT)},
    {OP_EXP, 1, TRANSFORM(real_exp, FLOAT_EXP)},
    {OP_EXPM1, 1, TRANSFORM(real_expm1)},
    {OP_LOG, 1, TRANSFORM(real_log, FLOAT_LOG)},
    {OP_LOG1P, 1, TRANSFORM(real_log1p)},
    {OP_ERF, 1, TRANSFORM(real_erf, FLOAT_ERF)},
    {OP_SIN, 1, TRANSFORM(real_sin, FLOAT_SIN)},
    {OP_COS, 1, TRANSFORM(real_cos, FLOAT_COS)},
    {OP_TAN, 1, TRANSFORM(real_tan)},
    {OP_ASIN, 1, TRANSFORM(real_asin)},
    {OP_ACOS, 1, TRANSFORM(real_acos)},
    {OP_ATAN, 1, TRANSFORM(real_atan)},
    {OP_SINH, 1, TRANSFORM(real_sinh)},
    {OP_COSH, 1, TRANSFORM(real_cosh)},
    {OP_TANH, 1, TRANSFORM(real_tanh, FLOAT_TANH)},
    {OP_ASINH, 1, TRANSFORM(real_asinh)},
    {OP_ACOSH, 1, TRANSFORM(real_acosh)},
    {OP_ATANH, 1, TRANSFORM(real_atanh)},

    {OP_SIGMOID, 1, TRANSFORM(real_sigmoid, FLOAT_SIGMOID)},
    {OP_SOFTPLUS, 1, TRANSFORM(softplus)},
    {OP_SOFTSIGN, 1, TRANSFORM(softsign)},
    {OP_MISH, 1, TRANSFORM(mish)},
    {OP_HARD_SWISH, 1, TRANSFORM(hard_swish)},
    {OP_HARD_SIGMOID, 1, SHAPED(infer_transform, hard_sigmoid, {"alpha", 0.2F}, {"beta", 0.5F})},
    {OP_ELU, 1, SHAPED(infer_transform, selu, {"alpha", 1}, {NULL, 1})},
    {OP_SELU, 1, SHAPED(infer_transform, selu, {"alpha", 1.6732F}, {"gamma", 1.0507F})},
    {OP_SELU, 6, SHAPED(infer_transform, selu, {"alpha", 1.67326319F}, {"gamma", 1.05070102F})},
    {OP_CELU, 1, SHAPED(infer_celu, celu, {"alpha", 1})},
    {OP_LEAKY_RELU, 1, SHAPED(infer_transform, leaky_relu, {"alpha", 0.01F})},
    {OP_THRESHOLDED_RELU, 1, SHAPED(infer_transform, thresholded_relu, {"alpha", 1})},
    {OP_SWISH, 1, SHAPED(infer_transform, swish, {"alpha", 1})},
    {OP_SHRINK, 1, SHAPED(infer_transform, shrink, {"lambd", 0.5F}, {"bias", 0})},
    {OP_GELU, 1, POINTWISE, infer_gelu, eval_gelu},
    {OP_GEGLU, 1, DEFERRABLE, infer_gated, eval_gated},
    {OP_SWIGLU, 1, DEFERRABLE, infer_gated, eval_gated},

    /* ONNX has dropped these, and ONNX Runtime still runs them. */
    {OP_SCALE, 1, SHAPED(infer_affine, affine, {"scale", 1})},
    {OP_AFFINE, 1, SHAPED(infer_affine, affine, {"alpha", 1}, {"beta", 0})},
    {OP_SCALED_TANH, 1, SHAPED(infer_without_defaults, scaled_tanh, {"alpha"}, {"beta"})},
    {OP_PARAMETRIC_SOFTPLUS, 1, SHAPED(infer_without_defaults, parametric_softplus, {"alpha"}, {"beta"})},
    {OP_IMAGE_SCALER, 1, DEFERRABLE, infer_image_scaler, eval_image_scaler},
    {0},
};
