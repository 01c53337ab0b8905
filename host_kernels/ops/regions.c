/* Pools over regions of an image. Coordinates are in float, as in runtimes: they decide which pixels count. */
#include "host_kernels/loops/pattern.h"

#include <math.h>

/* Past this a float cannot tell one pixel from the next. */
#define MAX_COORDINATE 0x1p24f

typedef struct Image {
    const double *pixels;
    int64_t height, width;
} Image;

static Image channel_of(const Tensor *x, const double *elements, int64_t batch, int64_t channel)
{
    return (Image){elements + (batch * x->dims[1] + channel) * x->dims[2] * x->dims[3], x->dims[2], x->dims[3]};
}

static bool infer_roi_align(Call *call)
{
    Dim *dims = output_rank(call, 0, 4);
    dims[2] = dim_of(attr_int(call->attributes, "output_height", 1));
    dims[3] = dim_of(attr_int(call->attributes, "output_width", 1));
    return MATCH(call, 0, NULL, &dims[1], NULL, NULL) && MATCH(call, 1, &dims[0], LENGTH(dim_of(4))) &&
           MATCH(call, 2, &dims[0]);
}

/* One axis of a region, cut into bins of `samples` points each. */
typedef struct Bins {
    double start, size;
    int64_t samples;
    ElementType precision;
} Bins;

static bool cut_into_bins(Call *call, double from, double to, int64_t count, bool half_pixel, Bins *bins)
{
    ElementType type = call->x[0]->type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT;
    double scale = attr_float(call->attributes, "spatial_scale", 1), shift = half_pixel ? 0.5 : 0;
    double start = round_to(type, round_to(type, from * scale) - shift);
    double length = round_to(type, round_to(type, round_to(type, to * scale) - shift) - start);
    int64_t ratio = attr_int(call->attributes, "sampling_ratio", 0);
    *bins = (Bins){start, round_to(type, (half_pixel ? length : fmax(length, 1)) / (double)count), 0, type};
    if (!(fabs(start) < MAX_COORDINATE && fabs(length) < MAX_COORDINATE) || ratio < 0)
        return decline(call, "a region or sampling_ratio is out of range");
    bins->samples = ratio > 0 ? ratio : (int64_t)fmax(ceil(bins->size), 0);
    return true;
}

static double sample_point(const Bins *bins, int64_t bin, int64_t sample)
{
    ElementType type = bins->precision;
    double within = round_to(type, round_to(type, ((double)sample + 0.5) * bins->size) / (double)bins->samples);
    return round_to(type, round_to(type, bins->start + round_to(type, (double)bin * bins->size)) + within);
}

/* The four weighted pixels around a point: their sum, or their largest, which is what ONNX takes for "max". */
static double sample_bilinear(Image image, double y, double x, bool largest)
{
    if (y < -1 || y > (double)image.height || x < -1 || x > (double)image.width)
        return 0;
    y = fmin(fmax(y, 0), (double)(image.height - 1));
    x = fmin(fmax(x, 0), (double)(image.width - 1));
    double result = largest ? -INFINITY : 0;
    for (int corner = 0; corner < 4; corner++) {
        int64_t row = (int64_t)y + corner / 2, column = (int64_t)x + corner % 2;
        double pixel = image.pixels[min_int(row, image.height - 1) * image.width + min_int(column, image.width - 1)];
        double term = (1 - fabs(y - (double)row)) * (1 - fabs(x - (double)column)) * pixel;
        result = largest && !isnan(term) && !isnan(result) ? fmax(result, term) : result + term;
    }
    return result;
}

static double pool_bin(Image image, const Bins *rows, const Bins *columns, int64_t row, int64_t column, bool largest)
{
    int64_t count = rows->samples * columns->samples;
    double result = 0;
    for (int64_t i = 0; i < count; i++) {
        double value = sample_bilinear(image, sample_point(rows, row, i / columns->samples),
                                       sample_point(columns, column, i % columns->samples), largest);
        result = !largest ? result + value : i == 0 || value > result || isnan(value) ? value : result;
    }
    return largest || count == 0 ? result : result / (double)count;
}

static bool eval_roi_align(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    int largest = attr_choice(call->attributes, "mode", CHOICES("avg", "max"));
    int unshifted =
        attr_choice(call->attributes, "coordinate_transformation_mode", CHOICES("half_pixel", "output_half_pixel"));
    if (largest < 0 || unshifted < 0 || x->count == 0)
        return decline(call, "a mode is not known, or the image is empty");
    bool half_pixel = call->version >= 16 && !unshifted;
    const double *pixels = tensor_reals(call->arena, x), *box = tensor_reals(call->arena, call->x[1]);
    int64_t bins = y->dims[2] * y->dims[3], each = y->dims[1] * bins;
    for (int64_t region = 0; region < y->dims[0]; region++, box += 4) {
        int64_t batch = tensor_int(call->x[2], region);
        Bins rows, columns;
        if (batch < 0 || batch >= x->dims[0])
            return decline(call, "a batch index is out of range");
        if (!cut_into_bins(call, box[0], box[2], y->dims[3], half_pixel, &columns) ||
            !cut_into_bins(call, box[1], box[3], y->dims[2], half_pixel, &rows) ||
            !spend_work(call, ints_product(INTS(each, rows.samples, columns.samples, 64))))
            return false;
        for (int64_t i = 0; i < each; i++) {
            double value = pool_bin(channel_of(x, pixels, batch, i / bins), &rows, &columns, i % bins / y->dims[3],
                                    i % y->dims[3], largest);
            if (largest && isnan(value))
                return decline(call, "runtimes differ on a maximum with NaN");
            tensor_set_real(y, region * each + i, value);
        }
    }
    return true;
}

static bool infer_max_roi_pool(Call *call)
{
    Ints pooled = attr_ints(call->attributes, "pooled_shape");
    if (pooled.count != 2)
        return invalid(call, "pooled_shape must have two values");
    Dim *dims = output_rank(call, 0, 4);
    dims[2] = dim_of(pooled.at[0]);
    dims[3] = dim_of(pooled.at[1]);
    return MATCH(call, 0, NULL, &dims[1], NULL, NULL) && MATCH(call, 1, &dims[0], LENGTH(dim_of(5)));
}

typedef struct Span {
    int64_t from, to;
} Span;

/* The pixels of one of `count` bins between two pixels, both included. */
static Span whole_bin(float first, float last, int64_t bin, int64_t count, int64_t length)
{
    float size = fmaxf(last - first + 1, 1) / (float)count;
    int64_t from = (int64_t)(floorf((float)bin * size) + first), to = (int64_t)(ceilf((float)(bin + 1) * size) + first);
    return (Span){max_int(from, 0), min_int(to, length)};
}

static double largest_in(Image image, Span rows, Span columns)
{
    double largest = rows.from < rows.to && columns.from < columns.to ? -INFINITY : 0;
    for (int64_t row = rows.from; row < rows.to; row++) {
        for (int64_t column = columns.from; column < columns.to; column++) {
            double pixel = image.pixels[row * image.width + column];
            largest = pixel > largest || isnan(pixel) ? pixel : largest;
        }
    }
    return largest;
}

static bool eval_max_roi_pool(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    const double *pixels = tensor_reals(call->arena, x), *box = tensor_reals(call->arena, call->x[1]);
    int64_t bins = y->dims[2] * y->dims[3], each = y->dims[1] * bins;
    if (!spend_work(
            call, ints_product(INTS(y->dims[0], y->dims[1], x->dims[2] + 2 * y->dims[2], x->dims[3] + 2 * y->dims[3]))))
        return false;
    for (int64_t region = 0; region < y->dims[0]; region++, box += 5) {
        float edges[4];
        for (int i = 0; i < 4; i++) {
            edges[i] = roundf((float)box[i + 1] * attr_float(call->attributes, "spatial_scale", 1));
            if (!(fabsf(edges[i]) < MAX_COORDINATE && box[0] >= 0 && box[0] < (double)x->dims[0]))
                return decline(call, "a region is out of range");
        }
        for (int64_t i = 0; i < each; i++) {
            double value = largest_in(channel_of(x, pixels, (int64_t)box[0], i / bins),
                                      whole_bin(edges[1], edges[3], i % bins / y->dims[3], y->dims[2], x->dims[2]),
                                      whole_bin(edges[0], edges[2], i % y->dims[3], y->dims[3], x->dims[3]));
            if (!(value > -INFINITY))
                return decline(call, "runtimes differ on the maximum of a bin that has NaN, or only minus infinity");
            tensor_set_real(y, region * each + i, value);
        }
    }
    return true;
}

const Operator region_operators[] = {
    {OP_ROI_ALIGN, 1, 0, infer_roi_align, eval_roi_align},
    {OP_MAX_ROI_POOL, 1, 0, infer_max_roi_pool, eval_max_roi_pool},
    {0},
};
