/* Resize and Upsample, one axis at a time.
 *
 * ONNX Runtime finds lengths and coordinates in float, where the specification is exact. Both are worked out here, and
 * where they lead to another length or another pixel the node is disputed. */
#include "host_kernels/loops/interpolation.h"
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/working.h"

#include <float.h>
#include <string.h>

typedef enum Mapping {
    HALF_PIXEL,
    HALF_PIXEL_SYMMETRIC,
    PYTORCH_HALF_PIXEL,
    ALIGN_CORNERS,
    ASYMMETRIC,
    TF_HALF_PIXEL_FOR_NN,
    TF_CROP_AND_RESIZE,
} Mapping;

typedef enum Rounding { PREFER_FLOOR, PREFER_CEIL, FLOOR, CEIL } Rounding;
typedef enum Aspect { STRETCH, NOT_LARGER, NOT_SMALLER } Aspect;

typedef struct Axis {
    int64_t input, output;
    double over, under; /* the scale, as a fraction */
    double start, end;  /* of the region */
    bool *outside;      /* for each output index, once the axis is resized: it takes extrapolation_value */
} Axis;

typedef struct Resize {
    Interpolation mode;
    Mapping mapping;
    Rounding rounding;
    bool legacy; /* before opset 11 */
    bool antialias, keeps_shape;
    Axis *axes;
} Resize;

#define MAX_LENGTH 0x1p40

static bool read_modes(Call *call, Resize *resize)
{
    Attributes attributes = call->attributes;
    int mode = attr_choice(attributes, "mode", CHOICES("nearest", call->version == 1 ? "bilinear" : "linear", "cubic"));
    int mapping = attr_choice(attributes, "coordinate_transformation_mode",
                              CHOICES("half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                      "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"));
    int rounding =
        attr_choice(attributes, "nearest_mode", CHOICES("round_prefer_floor", "round_prefer_ceil", "floor", "ceil"));
    bool legacy = call->version < 11;
    *resize = (Resize){.legacy = legacy, .antialias = attr_int(attributes, "antialias", 0) != 0};
    if (mode < 0 || mapping < 0 || rounding < 0)
        return decline(call, "a mode is not known");
    resize->mode = (Interpolation)mode;
    resize->mapping = legacy ? ASYMMETRIC : (Mapping)mapping;
    resize->rounding = (Rounding)rounding;
    return true;
}

/* An empty list stands for an omitted one. */
static bool is_omitted(const Call *call, int input)
{
    return !input_fact(call, input) || dim_is(fact_count(call->in[input]), 0);
}

/* NULL unless it is a constant of `count` elements. */
static const double *known_reals(Call *call, int input, int count)
{
    const Tensor *list = input_fact(call, input) ? call->in[input]->constant : NULL;
    return list && list->count == count ? tensor_reals(call->arena, list) : NULL;
}

static const double *known_scales(Call *call, int count)
{
    if (call->version >= 9)
        return known_reals(call, call->version >= 11 ? 2 : 1, count);
    float legacy[] = {1, 1, attr_float(call->attributes, "height_scale", 1),
                      attr_float(call->attributes, "width_scale", 1)};
    Floats list = call->version >= 7 ? attr_floats(call->attributes, "scales") : (Floats){legacy, COUNT_OF(legacy)};
    double *scales = NEW(call->arena, double, list.count);
    for (int i = 0; i < list.count; i++)
        scales[i] = list.at[i];
    return list.count == count ? scales : NULL;
}

static bool scaled_length(Call *call, Axis *axis, Dim input, Dim *output)
{
    double scale = axis->over, extent = axis->end - axis->start;
    if (!(scale > 0 && scale < MAX_LENGTH) || (call->op->kind == OP_UPSAMPLE && scale < 1))
        return decline(call, "a scale is out of range");
    if (extent != 1 && disputed(call, "the length of a cropped Resize with scales"))
        return false;
    if (!dim_is_constant(input)) {
        int exponent;
        if (extent == 1 && scale == floor(scale))
            *output = dim_mul(input, dim_of((int64_t)scale));
        else if (extent == 1 && frexp(scale, &exponent) == 0.5 && scale > 1 / MAX_LENGTH)
            *output = dim_floor_div(input, dim_of((int64_t)(1 / scale)));
        else if (extent == 1)
            *output = dim_derived(input,
                                  INTS(OP_RESIZE, (int64_t)ldexp(frexp(scale, &exponent), FLT_MANT_DIG), ilogb(scale)));
        return true;
    }
    double length = floor((double)input.offset * extent * scale);
    if (!(length >= 0 && length < MAX_LENGTH))
        return decline(call, "a length is out of range");
    if (length != floorf((float)input.offset * (float)scale) && disputed(call, "Resize lengths that float rounds up"))
        return false;
    *output = dim_of((int64_t)length);
    return true;
}

static bool resize_by_scales(Call *call, Resize *resize, Ints axes, Dim *dims)
{
    const double *scales = known_scales(call, axes.count);
    bool settled = true;
    for (int i = 0; scales && i < axes.count; i++) {
        Axis *axis = &resize->axes[axes.at[i]];
        axis->over = scales[i];
        settled &= scaled_length(call, axis, fact_dim(call->in[0], axes.at[i]), &dims[axes.at[i]]);
    }
    return settled;
}

static bool keep_aspect(Call *call, Resize *resize, Ints axes, Aspect aspect, Dim *dims)
{
    Axis chosen = {0};
    for (int i = 0; i < axes.count; i++) {
        const Axis *axis = &resize->axes[axes.at[i]];
        if (axis->over <= 0 || axis->under <= 0)
            return true;
        if (i == 0 || (axis->over / axis->under < chosen.over / chosen.under) == (aspect == NOT_LARGER))
            chosen = *axis;
    }
    for (int i = 0; i < axes.count; i++) {
        Axis *axis = &resize->axes[axes.at[i]];
        axis->over = chosen.over;
        axis->under = chosen.under;
        double length = round((double)axis->input * chosen.over / chosen.under);
        if (!(length < MAX_LENGTH))
            return decline(call, "a length is out of range");
        if (length != roundf((float)chosen.over / (float)chosen.under * (float)axis->input) &&
            disputed(call, "Resize lengths that float rounds up"))
            return false;
        dims[axes.at[i]] = dim_of((int64_t)length);
    }
    return true;
}

static bool resize_to_sizes(Call *call, Resize *resize, Ints axes, Dim *dims)
{
    int aspect =
        attr_choice(call->attributes, "keep_aspect_ratio_policy", CHOICES("stretch", "not_larger", "not_smaller"));
    Dims sizes;
    if (aspect < 0)
        return decline(call, "a mode is not known");
    if (!input_dims(call, 3, &sizes) || sizes.count != axes.count)
        return true;
    for (int i = 0; i < axes.count; i++) {
        Axis *axis = &resize->axes[axes.at[i]];
        axis->over = (double)fixed_length(sizes.at[i]);
        axis->under = (double)axis->input;
        if (aspect == STRETCH)
            dims[axes.at[i]] = sizes.at[i];
    }
    return aspect == STRETCH || keep_aspect(call, resize, axes, (Aspect)aspect, dims);
}

/* A region that is not known has no extent that could be taken for 1. */
static void read_region(Call *call, Resize *resize, Ints axes)
{
    const double *region = known_reals(call, 1, 2 * axes.count);
    for (int i = 0; resize->mapping == TF_CROP_AND_RESIZE && i < axes.count; i++) {
        resize->axes[axes.at[i]].start = region ? region[i] : NAN;
        resize->axes[axes.at[i]].end = region ? region[axes.count + i] : NAN;
    }
}

static bool plan_resize(Call *call, Resize *resize)
{
    const Fact *x = call->in[0];
    Ints axes = attr_ints(call->attributes, "axes");
    if (!read_modes(call, resize))
        return false;
    if (!fact_has_rank(x))
        return true;
    if (!checked_axes(call, axes.count ? axes : ints_range(call->arena, 0, x->rank), x->rank, &axes))
        return false;
    Dim *dims = output_rank(call, 0, x->rank);
    resize->axes = NEW(call->arena, Axis, x->rank);
    for (int i = 0; i < x->rank; i++) {
        resize->axes[i] = (Axis){.input = fixed_length(x->dims[i]), .over = 1, .under = 1, .end = 1};
        if (!ints_contain(axes, i))
            dims[i] = x->dims[i];
    }
    read_region(call, resize, axes);
    if (is_omitted(call, 3))
        return resize_by_scales(call, resize, axes, dims);
    return !is_omitted(call, 2) || resize_to_sizes(call, resize, axes, dims);
}

static bool infer_resize(Call *call)
{
    Resize resize;
    return plan_resize(call, &resize);
}

static double exact_coordinate(Mapping mapping, const Axis *axis, double x)
{
    double input = (double)axis->input, output = (double)axis->output;
    double centred = (x + 0.5) * axis->under / axis->over;
    switch (mapping) {
    case HALF_PIXEL:
        return centred - 0.5;
    case HALF_PIXEL_SYMMETRIC:
        return (x + 0.5 - output / 2) * axis->under / axis->over + (input - 1) / 2;
    case PYTORCH_HALF_PIXEL:
        return output > 1 ? centred - 0.5 : 0;
    case ALIGN_CORNERS:
        return output > 1 ? x * (input - 1) / (output - 1) : 0;
    case ASYMMETRIC:
        return x * axis->under / axis->over;
    case TF_HALF_PIXEL_FOR_NN:
        return centred;
    default:
        return output > 1 ? axis->start * (input - 1) + x * (axis->end - axis->start) * (input - 1) / (output - 1)
                          : (axis->start + axis->end) * (input - 1) / 2;
    }
}

static float runtime_coordinate(const Resize *resize, const Axis *axis, float x)
{
    float input = (float)axis->input, output = (float)axis->output, scale = (float)axis->over / (float)axis->under;
    float start = (float)axis->start, end = (float)axis->end;
    if (scale == 1 || resize->keeps_shape || (resize->antialias && input == output))
        return x;
    switch (resize->mapping) {
    case HALF_PIXEL:
        return (x + 0.5f) / scale - 0.5f;
    case HALF_PIXEL_SYMMETRIC:
        return (float)(input / 2 * (1 - output / (scale * input)) + (x + 0.5) / scale - 0.5);
    case PYTORCH_HALF_PIXEL:
        return output > 1 ? (x + 0.5f) / scale - 0.5f : 0;
    case ALIGN_CORNERS:
        return output > 1 ? x * (input - 1) / (output - 1) : 0;
    case ASYMMETRIC:
        return x / scale;
    case TF_HALF_PIXEL_FOR_NN:
        return (x + 0.5f) / scale;
    default:
        return output > 1 ? start * (input - 1) + x * (end - start) * (input - 1) / (output - 1)
                          : (start + end) * (input - 1) / 2;
    }
}

static int64_t clamped_index(const Axis *axis, double index)
{
    return (int64_t)fmin(fmax(index, 0), (double)(axis->input - 1));
}

static int64_t nearest_index(const Resize *resize, const Axis *axis, double x)
{
    Rounding rounding = !resize->legacy ? resize->rounding : axis->over < axis->under ? CEIL : FLOOR;
    return clamped_index(axis, rounding == PREFER_FLOOR  ? ceil(x - 0.5)
                               : rounding == PREFER_CEIL ? floor(x + 0.5)
                               : rounding == FLOOR       ? floor(x)
                                                         : ceil(x));
}

static bool is_outside(const Resize *resize, const Axis *axis, double x)
{
    return resize->mapping == TF_CROP_AND_RESIZE && !(x >= 0 && x <= (double)(axis->input - 1));
}

static bool source_coordinate(Call *call, const Resize *resize, const Axis *axis, int64_t index, double *x)
{
    *x = exact_coordinate(resize->mapping, axis, (double)index);
    double other = runtime_coordinate(resize, axis, (float)index);
    axis->outside[index] = is_outside(resize, axis, *x);
    bool agree = resize->mode == NEAREST ? nearest_index(resize, axis, *x) == nearest_index(resize, axis, other)
                                         : fabs(*x - other) <= 1e-6 * (double)axis->input;
    return (agree && axis->outside[index] == is_outside(resize, axis, other)) ||
           !disputed(call, "Resize coordinates that float moves, or of an axis that keeps its length");
}

/* One axis of a tensor, between `outer` and `inner` elements. */
typedef struct Pass {
    const Axis *axis;
    int64_t outer, inner;
    const void *from;
    void *to;
} Pass;

static bool pick_nearest(Call *call, const Resize *resize, Pass pass)
{
    const Axis *axis = pass.axis;
    int64_t bytes = pass.inner * element_width(call->y[0]->type);
    for (int64_t index = 0; index < axis->output; index++) {
        double x;
        if (!source_coordinate(call, resize, axis, index, &x))
            return false;
        int64_t source = nearest_index(resize, axis, x);
        for (int64_t i = 0; i < pass.outer; i++)
            memcpy((char *)pass.to + (i * axis->output + index) * bytes,
                   (const char *)pass.from + (i * axis->input + source) * bytes, (size_t)bytes);
    }
    return true;
}

static void add_sample(Pass pass, int64_t index, int64_t source, double weight)
{
    for (int64_t i = 0; weight != 0 && i < pass.outer; i++) {
        double *to = (double *)pass.to + (i * pass.axis->output + index) * pass.inner;
        const double *from = (const double *)pass.from + (i * pass.axis->input + source) * pass.inner;
        for (int64_t j = 0; j < pass.inner; j++)
            to[j] += weight * from[j];
    }
}

static bool interpolate(Call *call, const Resize *resize, Pass pass)
{
    const Axis *axis = pass.axis;
    double a = attr_float(call->attributes, "cubic_coeff_a", -0.75f);
    bool excludes = attr_int(call->attributes, "exclude_outside", 0);
    double stretch = resize->antialias ? fmax(axis->under / axis->over, 1) : 1;
    if (stretch > 1 && axis->input == axis->output &&
        disputed(call, "antialiasing along an axis that keeps its length"))
        return false;
    int64_t taps = 2 * (int64_t)fmin(ceil(resize->mode * stretch), MAX_LENGTH);
    double *weights = allocate_scratch(call, taps, sizeof *weights);
    if (!weights || !spend_work(call, ints_product(INTS(taps, pass.outer, axis->output, pass.inner + 4))))
        return false;
    for (int64_t index = 0; index < axis->output; index++) {
        double x, total = 0;
        if (!source_coordinate(call, resize, axis, index, &x))
            return false;
        double first = floor(x) + 1 - (double)taps / 2;
        for (int64_t tap = 0; tap < taps; tap++) {
            double at = first + (double)tap;
            bool counts = !excludes || (at >= 0 && at < (double)axis->input);
            total += weights[tap] = counts ? sample_weight(resize->mode, a, (at - x) / stretch) : 0;
        }
        for (int64_t tap = 0; tap < taps && !axis->outside[index]; tap++)
            add_sample(pass, index, clamped_index(axis, first + (double)tap), weights[tap] / total);
    }
    return true;
}

static bool is_untouched(const Resize *resize, const Axis *axis)
{
    return axis->over == axis->under && axis->start == 0 && axis->end == 1 && resize->mapping != TF_HALF_PIXEL_FOR_NN;
}

/* Axes that shrink go first, so that no step is larger than the input or the output. NULL after declining. */
static const void *resize_axes(Call *call, const Resize *resize, const void *elements, size_t width)
{
    int rank = call->x[0]->rank;
    int64_t *dims = COPY(call->arena, int64_t, call->x[0]->dims, rank);
    Ints shape = {dims, rank};
    for (int step = 0; step < 2 * rank; step++) {
        int i = step % rank;
        Axis *axis = &resize->axes[i];
        if ((axis->output < axis->input) != (step < rank) || is_untouched(resize, axis))
            continue;
        dims[i] = axis->output;
        Pass pass = {axis, ints_product(ints_slice(shape, 0, i)), ints_product(ints_slice(shape, i + 1, rank)),
                     elements, allocate_scratch(call, ints_product(shape), width)};
        axis->outside = NEW(call->arena, bool, axis->output);
        if (!pass.to || !spend_work(call, ints_product(shape)) ||
            !(resize->mode == NEAREST ? pick_nearest : interpolate)(call, resize, pass))
            return NULL;
        elements = pass.to;
    }
    return elements;
}

static bool interpolate_all(Call *call, const Resize *resize)
{
    Tensor *y = call->y[0];
    if (!is_real(y->type) && !is_integer(y->type))
        return decline(call, "it cannot interpolate elements of type %s", element_name(y->type));
    if (is_integer(y->type) && disputed(call, "how Resize rounds interpolated integers"))
        return false;
    const double *x = tensor_reals(call->arena, call->x[0]);
    if (!require_finite(call, x, call->x[0]->count))
        return false;
    const double *result = resize_axes(call, resize, x, sizeof *x);
    if (result && is_real(y->type))
        store_reals(y->type, y->data, 1, y->count, result);
    for (int64_t i = 0; result && is_integer(y->type) && i < y->count; i++)
        tensor_set_real(y, i, rint(result[i]));
    return result != NULL;
}

static bool extrapolate(Call *call, const Resize *resize)
{
    Tensor *y = call->y[0];
    double value = attr_float(call->attributes, "extrapolation_value", 0);
    bool fits = is_real(y->type) || (is_integer(y->type) && round_to(y->type, value) == value);
    for (int i = 0; resize->mapping == TF_CROP_AND_RESIZE && i < y->rank; i++) {
        int64_t inner = tensor_span(y, i + 1, y->rank);
        for (int64_t at = 0; resize->axes[i].outside && at < y->count; at++) {
            if (!resize->axes[i].outside[at / inner % y->dims[i]])
                continue;
            if (!fits)
                return decline(call, "extrapolation_value is not of type %s", element_name(y->type));
            tensor_set_real(y, at, value);
        }
    }
    return true;
}

static bool eval_resize(Call *call)
{
    Resize resize;
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    if (!plan_resize(call, &resize))
        return false;
    if (!y || !resize.axes || x->count == 0)
        return decline(call, "the input is empty, or its scales or sizes do not fit it");
    resize.keeps_shape = ints_equal(tensor_dims(x), tensor_dims(y));
    for (int i = 0; i < y->rank; i++) {
        Axis *axis = &resize.axes[i];
        axis->output = y->dims[i];
        if (!isfinite(axis->start) || !isfinite(axis->end))
            return decline(call, "the region is missing or not finite");
        if (resize.mapping == ALIGN_CORNERS && (double)axis->output * axis->under != (double)axis->input * axis->over)
            return decline(call, "releases of ONNX differ on align_corners where a length is scaled to a fraction");
    }
    if (resize.mode != NEAREST)
        return interpolate_all(call, &resize) && extrapolate(call, &resize);
    size_t width = (size_t)element_width(y->type);
    const void *result = resize_axes(call, &resize, x->data, width);
    if (result)
        memcpy(y->data, result, (size_t)y->count * width);
    return result && extrapolate(call, &resize);
}

const Operator resize_operators[] = {
    {OP_RESIZE, 1, 0, infer_resize, eval_resize},
    {OP_UPSAMPLE, 1, 0, infer_resize, eval_resize},
    {0},
};
