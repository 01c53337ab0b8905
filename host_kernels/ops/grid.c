/* Sampling an image at a grid of points in [-1, 1], and making such a grid. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/interpolation.h"
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/working.h"

typedef enum Padding { ZEROS, BORDER, REFLECTION } Padding;

enum { MAX_GRID_AXES = 8, MAX_TAPS = 2 * CUBIC };

typedef struct Sampler {
    Interpolation mode;
    Padding padding;
    bool aligned;
    int rank; /* spatial */
    int taps; /* along each axis */
    /* For the point at hand. An index is -1 where the padding is zero. */
    int64_t indices[MAX_GRID_AXES][MAX_TAPS];
    double weights[MAX_GRID_AXES][MAX_TAPS];
} Sampler;

static bool infer_grid_sample(Call *call)
{
    const Fact *x = call->in[0], *grid = call->in[1];
    int rank = fact_has_rank(x) ? x->rank : grid->rank;
    if (rank == UNKNOWN_RANK)
        return true;
    if (rank < 3)
        return invalid(call, "the image has no spatial axes");
    Dim *dims = output_rank(call, 0, rank), axes = dim_of(rank - 2);
    Dim **pattern = NEW(call->arena, Dim *, rank);
    dims[0] = fact_dim(x, 0);
    dims[1] = fact_dim(x, 1);
    for (int i = 0; i < rank; i++)
        pattern[i] = i == 0 ? dims : i < rank - 1 ? &dims[i + 1] : &axes;
    return match_shape(call, 1, rank, pattern);
}

static int64_t padded_index(const Sampler *sampler, int64_t index, int64_t length)
{
    if (index >= 0 && index < length)
        return index;
    if (sampler->padding == ZEROS)
        return -1;
    if (sampler->padding == BORDER || length == 1)
        return index < 0 ? 0 : length - 1;
    /* The mirrors stand on the centres of the outer pixels if the corners are aligned, and otherwise on their edges. */
    int64_t period = 2 * (length - sampler->aligned);
    int64_t phase = index - floor_div(index, period) * period;
    return phase < length ? phase : period - phase - !sampler->aligned;
}

/* Rounded at each step as runtimes do, since that decides which pixel is nearest. */
static double pixel_coordinate(const Sampler *sampler, ElementType type, double normal, int64_t length)
{
    double shifted = round_to(type, normal + 1);
    if (sampler->aligned)
        return round_to(type, shifted / 2 * (double)(length - 1));
    return round_to(type, round_to(type, shifted * (double)length) - 1) / 2;
}

static bool aim_sampler(Call *call, Sampler *sampler, int64_t point)
{
    const Tensor *grid = call->x[1];
    for (int axis = 0; axis < sampler->rank; axis++) {
        int64_t length = call->x[0]->dims[axis + 2];
        double at = pixel_coordinate(sampler, grid->type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT,
                                     tensor_real(grid, (point + 1) * sampler->rank - 1 - axis), length);
        if (!(fabs(at) < 0x1p24))
            return decline(call, "a point of the grid is too far out, or NaN");
        double first = sampler->mode == NEAREST ? nearbyint(at) : floor(at) + 1 - sampler->mode;
        for (int tap = 0; tap < sampler->taps; tap++) {
            sampler->indices[axis][tap] = padded_index(sampler, (int64_t)first + tap, length);
            sampler->weights[axis][tap] =
                sampler->mode == NEAREST ? 1 : sample_weight(sampler->mode, -0.75, first + tap - at);
        }
    }
    return true;
}

/* Where one combination of taps lies in the image, or -1. */
static int64_t corner_offset(const Sampler *sampler, const Tensor *x, int64_t plane, int corner, double *weight)
{
    int64_t offset = plane;
    *weight = 1;
    for (int axis = 0; axis < sampler->rank; axis++, corner /= sampler->taps) {
        int tap = corner % sampler->taps;
        if (sampler->indices[axis][tap] < 0)
            return -1;
        offset = offset * x->dims[axis + 2] + sampler->indices[axis][tap];
        *weight *= sampler->weights[axis][tap];
    }
    return offset;
}

static bool sample_plane(Call *call, const Sampler *sampler, int corners, int64_t plane, int64_t index)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    double sum = 0, weight;
    if (sampler->mode == NEAREST) {
        int64_t offset = corner_offset(sampler, x, plane, 0, &weight);
        fill_elements(y, index, 1, offset < 0 ? NULL : tensor_at(x, offset));
        return true;
    }
    for (int corner = 0; corner < corners; corner++) {
        int64_t offset = corner_offset(sampler, x, plane, corner, &weight);
        sum += offset < 0 ? 0 : weight * tensor_real(x, offset);
    }
    tensor_set_real(y, index, sum);
    if (is_integer(y->type) && !(fabs(tensor_real(y, index) - sum) < 1))
        return decline(call, "a sample is out of range for %s", element_name(y->type));
    return require_finite(call, &sum, 1);
}

static bool eval_grid_sample(Call *call)
{
    const Tensor *x = call->x[0], *y = call->y[0];
    int mode = attr_choice(call->attributes, "mode",
                           call->version < 20 ? CHOICES("bilinear", "nearest", "bicubic")
                                              : CHOICES("linear", "nearest", "cubic"));
    int padding = attr_choice(call->attributes, "padding_mode", CHOICES("zeros", "border", "reflection"));
    if (mode < 0 || padding < 0 || x->count == 0 || x->rank - 2 > MAX_GRID_AXES)
        return decline(call, "a mode is not known, or the image is empty or has too many axes");
    Sampler sampler = {(const Interpolation[]){LINEAR, NEAREST, CUBIC}[mode], (Padding)padding,
                       attr_int(call->attributes, "align_corners", 0) != 0, x->rank - 2};
    if (sampler.mode != NEAREST && !is_real(x->type) && !is_integer(x->type))
        return decline(call, "it cannot interpolate elements of type %s", element_name(x->type));
    sampler.taps = sampler.mode == NEAREST ? 1 : 2 * (int)sampler.mode;
    int corners = 1 << sampler.mode * sampler.rank;
    int64_t points = tensor_span(y, 2, y->rank), channels = y->dims[1];
    if (!spend_work(call, ints_product(INTS(y->count, corners, 8, sampler.rank))))
        return false;
    for (int64_t point = 0; point < y->dims[0] * points; point++) {
        if (!aim_sampler(call, &sampler, point))
            return false;
        for (int64_t channel = 0, plane = point / points * channels; channel < channels; channel++, plane++)
            if (!sample_plane(call, &sampler, corners, plane, plane * points + point % points))
                return false;
    }
    return true;
}

static bool infer_affine_grid(Call *call)
{
    Dims size;
    if (!input_dims(call, 1, &size))
        return true;
    if (size.count != 4 && size.count != 5)
        return invalid(call, "size must have four or five values");
    int axes = size.count - 2;
    Dim *dims = output_rank(call, 0, size.count);
    dims[0] = size.at[0];
    for (int i = 0; i < axes; i++)
        dims[i + 1] = size.at[i + 2];
    dims[axes + 1] = dim_of(axes);
    return MATCH(call, 0, &dims[0], LENGTH(dim_of(axes)), LENGTH(dim_of(axes + 1)));
}

static bool eval_affine_grid(Call *call)
{
    Tensor *y = call->y[0];
    int axes = y->rank - 2;
    bool aligned = attr_int(call->attributes, "align_corners", 0) != 0;
    if (aligned && ints_contain(ints_slice(tensor_dims(y), 1, axes + 1), 1) &&
        disputed(call, "AffineGrid with aligned corners along an axis of length 1"))
        return false;
    const double *theta = tensor_reals(call->arena, call->x[0]);
    int64_t each = tensor_span(y, 1, y->rank);
    for (int64_t i = 0; i < y->count; i++) {
        const double *row = theta + (i / each * axes + i % axes) * (axes + 1);
        double sum = row[axes];
        int64_t point = i / axes;
        for (int j = 0; j < axes; point /= y->dims[axes - j++]) {
            double at = (double)(point % y->dims[axes - j]), length = (double)y->dims[axes - j];
            sum += row[j] * ((aligned ? 2 * at / fmax(length - 1, 1) : (2 * at + 1) / length) - 1);
        }
        tensor_set_real(y, i, sum);
    }
    return true;
}

const Operator grid_operators[] = {
    {OP_GRID_SAMPLE, 1, 0, infer_grid_sample, eval_grid_sample},
    {OP_AFFINE_GRID, 1, 0, infer_affine_grid, eval_affine_grid},
    {0},
};
