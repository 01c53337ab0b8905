/* Operators on boxes in an image. Coordinates are worked out in float, as runtimes do: they decide which pixels count.
 */
#include "host_kernels/loops/pattern.h"

#include <math.h>
#include <stdlib.h>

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

static bool infer_suppression(Call *call)
{
    Dim batch = dim_unknown(), boxes = dim_unknown();
    int64_t most = 0;
    bool none = !input_fact(call, 2) || (input_int(call, 2, &most) && most <= 0);
    output_shape(call, 0, DIMS(dim_unknown(), dim_of(3)));
    if (!MATCH(call, 0, &batch, &boxes, LENGTH(dim_of(4))) || !MATCH(call, 1, &batch, NULL, &boxes))
        return false;
    if (none || dim_is(fact_count(call->in[1]), 0))
        call->out[0].dims[0] = dim_of(0);
    call->out[0].nonnegative = true;
    return true;
}

typedef struct Candidate {
    float score;
    float low[2], high[2];
    int64_t index;
} Candidate;

static Candidate candidate_at(const float *boxes, int64_t index, float score, bool centred)
{
    const float *box = boxes + 4 * index;
    Candidate candidate = {.score = score, .index = index};
    for (int i = 0; i < 2; i++) {
        candidate.low[i] = centred ? box[i] - box[i + 2] / 2 : fminf(box[i], box[i + 2]);
        candidate.high[i] = centred ? box[i] + box[i + 2] / 2 : fmaxf(box[i], box[i + 2]);
    }
    return candidate;
}

static int best_first(const void *left, const void *right)
{
    const Candidate *a = left, *b = right;
    return a->score != b->score ? (a->score < b->score) - (a->score > b->score)
                                : (a->index > b->index) - (a->index < b->index);
}

static float area_of(const Candidate *box)
{
    return (box->high[0] - box->low[0]) * (box->high[1] - box->low[1]);
}

static bool overlaps(const Candidate *a, const Candidate *b, float threshold)
{
    float shared = 1;
    for (int i = 0; i < 2; i++)
        shared *= fmaxf(fminf(a->high[i], b->high[i]) - fmaxf(a->low[i], b->low[i]), 0);
    return shared > 0 && shared / (area_of(a) + area_of(b) - shared) > threshold;
}

/* Moves the boxes that survive to the front, best first, and counts them. -1 after declining. */
static int64_t suppress(Call *call, Candidate *boxes, int64_t count, int64_t most, float threshold)
{
    qsort(boxes, (size_t)count, sizeof *boxes, best_first);
    int64_t kept = 0;
    for (int64_t i = 0; i < count && kept < most; i++) {
        int64_t rival = 0;
        while (rival < kept && !overlaps(&boxes[i], &boxes[rival], threshold))
            rival++;
        if (!spend_work(call, 16 * rival))
            return -1;
        if (rival == kept)
            boxes[kept++] = boxes[i];
    }
    return kept;
}

static bool has_nan(const Tensor *floats)
{
    for (int64_t i = 0; i < floats->count; i++)
        if (isnan(((const float *)floats->data)[i]))
            return true;
    return false;
}

static bool eval_suppression(Call *call)
{
    const Tensor *boxes = call->x[0], *scores = call->x[1];
    int64_t most, centred = attr_int(call->attributes, "center_point_box", 0), count = boxes->dims[1];
    double threshold = 0, least = 0;
    if (!input_int(call, 2, &most) || (input_fact(call, 3) && !input_real(call, 3, &threshold)) ||
        (input_fact(call, 4) && !input_real(call, 4, &least)) || !(threshold >= 0 && threshold <= 1) || centred < 0 ||
        centred > 1)
        return decline(call, "a limit is not one number in its range");
    if (has_nan(boxes) || has_nan(scores))
        return decline(call, "NaN has no place in the order");
    Candidate *candidates = allocate_scratch(call, count, sizeof *candidates);
    int64_t *rows = allocate_scratch(call, tensor_span(scores, 0, 2) * min_int(most, count), 3 * sizeof *rows);
    if (!candidates || !rows)
        return false;
    int64_t selected = 0;
    for (int64_t list = 0; list < tensor_span(scores, 0, 2); list++) {
        int64_t batch = list / scores->dims[1], eligible = 0;
        const float *score = tensor_at(scores, list * count);
        for (int64_t i = 0; i < count; i++)
            if (!input_fact(call, 4) || score[i] > least)
                candidates[eligible++] = candidate_at(tensor_at(boxes, batch * count * 4), i, score[i], centred);
        int64_t kept = suppress(call, candidates, eligible, most, (float)threshold);
        if (kept < 0)
            return false;
        for (int64_t i = 0; i < kept; i++, selected++) {
            rows[3 * selected] = batch;
            rows[3 * selected + 1] = list % scores->dims[1];
            rows[3 * selected + 2] = candidates[i].index;
        }
    }
    Tensor *y = allocate_output(call, 0, INTS(selected, 3));
    if (y)
        store_ints(y->type, y->data, 1, y->count, rows);
    return y != NULL;
}

const Operator region_operators[] = {
    {OP_ROI_ALIGN, 1, 0, infer_roi_align, eval_roi_align},
    {OP_MAX_ROI_POOL, 1, 0, infer_max_roi_pool, eval_max_roi_pool},
    {OP_NON_MAX_SUPPRESSION, 1, 0, infer_suppression, eval_suppression},
    {0},
};
