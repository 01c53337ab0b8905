/* The operators of ai.onnx.ml that select, join and rescale features. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/lookup.h"
#include "host_kernels/ops/ml.h"

#include <math.h>

static bool infer_feature_extractor(Call *call)
{
    const Fact *data = call->in[0];
    if (!require_rank(call, 0, 1, INT32_MAX))
        return false;
    /* Runtimes make one row of a vector. ONNX's inference does not, so a node that stays may have no shape recorded. */
    if (data->rank == 1) {
        if (disputed(call, "the rank of an ArrayFeatureExtractor of a vector") || !data->constant ||
            !call->in[1]->constant)
            return false;
        output_shape(call, 0, DIMS(dim_of(1), fact_count(call->in[1])));
        return true;
    }
    output_shape_like(call, 0, data);
    if (fact_has_rank(data))
        call->out[0].dims[data->rank - 1] = fact_count(call->in[1]);
    return true;
}

static bool eval_feature_extractor(Call *call)
{
    const Tensor *x = call->x[0];
    const int64_t *picks = call->x[1]->data;
    int64_t length = x->dims[x->rank - 1];
    for (int64_t i = 0; i < call->x[1]->count; i++)
        if (picks[i] < 0 || picks[i] >= length)
            return decline(call, "an index is out of range");
    pick_slices(call->arena->env, call->y[0], x, length, 1, picks, call->x[1]->count);
    return true;
}

static bool infer_feature_vectorizer(Call *call)
{
    Ints widths = attr_ints(call->attributes, "inputdimensions");
    if (widths.count != call->input_count)
        return decline(call, "it needs one width for each input");
    Dim samples = dim_unknown();
    int64_t total = 0;
    for (int i = 0; i < widths.count; i++) {
        Dim count;
        if (!count_samples(call, i, &count))
            return false;
        if (widths.at[i] < 0 || !checked_add(total, widths.at[i], &total) || dim_equal(samples, count) == ANSWER_NO)
            return decline(call, "its inputs and widths do not fit each other");
        samples = dim_sharper(samples, count);
    }
    output_shape(call, 0, DIMS(samples, dim_of(total)));
    return true;
}

/* An input is cut to its width, or padded with zeros. */
static bool eval_feature_vectorizer(Call *call)
{
    Tensor *y = call->y[0];
    Ints widths = attr_ints(call->attributes, "inputdimensions");
    fill_elements(y, 0, y->count, NULL);
    int64_t column = 0;
    for (int i = 0; i < widths.count; i++) {
        Samples part = samples_of(call, i, TYPE_FLOAT);
        int64_t kept = min_int(part.width, widths.at[i]);
        for (int64_t row = 0; kept > 0 && row < part.count; row++)
            store_reals(y->type, tensor_at(y, row * y->dims[1] + column), 1, kept, part.features + row * part.width);
        column += widths.at[i];
    }
    return true;
}

static bool eval_binarizer(Call *call)
{
    double threshold = attr_float(call->attributes, "threshold", 0);
    for (int64_t i = 0; i < call->y[0]->count; i++) {
        double feature = tensor_real(call->x[0], i);
        if (isnan(feature))
            return decline(call, "a feature is NaN");
        tensor_set_int(call->y[0], i, feature > threshold);
    }
    return true;
}

/* A list applies to every feature alike, or has an item for each. */
static bool fits_features(Call *call, int64_t length)
{
    const Tensor *x = call->x[0];
    return length == 1 || ((x->rank == 1 || x->rank == 2) && length == x->dims[x->rank - 1]) ||
           decline(call, "a list has neither one item nor one for each feature");
}

static bool eval_imputer(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    bool real = is_real(x->type);
    const Tensor *substitutes = FIRST_ATTRIBUTE(call, real ? "imputed_value_floats" : "imputed_value_int64s");
    if (!substitutes)
        return decline(call, "it has no values of its input's type");
    if (!fits_features(call, substitutes->count))
        return false;
    double missing_real = attr_float(call->attributes, "replaced_value_float", 0);
    int64_t missing_integer = attr_int(call->attributes, "replaced_value_int64", 0);
    copy_elements(element_width(y->type), y->data, 1, x->data, 1, y->count);
    for (int64_t i = 0; i < y->count; i++) {
        double feature = tensor_real(x, i);
        if (real && (feature == missing_real || (isnan(feature) && isnan(missing_real))))
            tensor_set_real(y, i, tensor_real(substitutes, i % substitutes->count));
        else if (!real && tensor_int(x, i) == missing_integer)
            tensor_set_int(y, i, tensor_int(substitutes, i % substitutes->count));
    }
    return true;
}

static bool eval_scaler(Call *call)
{
    const Tensor *x = call->x[0];
    Floats offsets = attr_floats(call->attributes, "offset");
    Floats scales = attr_floats(call->attributes, "scale");
    if (!fits_features(call, offsets.count) || !fits_features(call, scales.count))
        return false;
    ElementType working = x->type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT;
    for (int64_t i = 0; i < x->count; i++) {
        double centred = round_to(working, round_to(working, tensor_real(x, i)) - offsets.at[i % offsets.count]);
        tensor_set_real(call->y[0], i, centred * scales.at[i % scales.count]);
    }
    return true;
}

enum { BY_MAXIMUM, BY_L1, BY_L2 };

static int norm_of(const Call *call)
{
    return attr_choice(call->attributes, "norm", CHOICES("MAX", "L1", "L2"));
}

static bool infer_normalizer(Call *call)
{
    Dim count;
    return infer_same_shape(call) && count_samples(call, 0, &count) &&
           (norm_of(call) >= 0 || invalid(call, "its norm is not known"));
}

static bool eval_normalizer(Call *call)
{
    Samples samples = samples_of(call, 0, TYPE_FLOAT);
    int norm = norm_of(call);
    ElementType type = call->x[0]->type;
    double largest_square = norm != BY_L2      ? INFINITY
                            : is_integer(type) ? (double)integer_max(type)
                                               : real_max(TYPE_FLOAT);
    for (int64_t row = 0; row < samples.count; row++) {
        const double *features = samples.features + row * samples.width;
        double divisor = norm == BY_MAXIMUM ? -INFINITY : 0;
        for (int64_t i = 0; i < samples.width; i++) {
            if (!isfinite(features[i]))
                return decline(call, "a feature is not finite");
            if (features[i] * features[i] >= largest_square && disputed(call, "a Normalizer whose squares overflow"))
                return false;
            divisor = norm == BY_MAXIMUM ? fmax(divisor, features[i])
                                         : divisor + fabs(features[i]) * (norm == BY_L2 ? fabs(features[i]) : 1);
        }
        divisor = divisor == 0 ? 1 : norm == BY_L2 ? sqrt(divisor) : divisor;
        for (int64_t i = 0; i < samples.width; i++)
            tensor_set_real(call->y[0], row * samples.width + i, features[i] / divisor);
    }
    return true;
}

const Operator ml_feature_operators[] = {
    {OP_ML_ARRAY_FEATURE_EXTRACTOR, 1, MOVES_DATA, infer_feature_extractor, eval_feature_extractor},
    {OP_ML_FEATURE_VECTORIZER, 1, 0, infer_feature_vectorizer, eval_feature_vectorizer},
    {OP_ML_BINARIZER, 1, ELEMENTWISE, infer_same_shape, eval_binarizer},
    {OP_ML_IMPUTER, 1, 0, infer_same_shape, eval_imputer},
    {OP_ML_SCALER, 1, 0, infer_same_shape, eval_scaler},
    {OP_ML_NORMALIZER, 1, 0, infer_normalizer, eval_normalizer},
    {0},
};
