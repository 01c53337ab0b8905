/* Convolutions, each as a matrix product of its weights with the columns that a window covers. */
#include "host_kernels/loops/product.h"
#include "host_kernels/loops/quantized_product.h"
#include "host_kernels/loops/window.h"

#include <math.h>
#include <string.h>

/* Which inputs hold what. NO_INPUT is past the last. */
typedef struct ConvInputs {
    int weights, bias;
} ConvInputs;

enum { NO_INPUT = 99 };

typedef struct Conv {
    Window window;
    int64_t groups;
    int64_t inputs, outputs; /* channels in each group, once they are fixed */
} Conv;

static const Dim *spatial_dims(Call *call, const Fact *fact, int rank)
{
    return (fact_has_rank(fact) ? fact->dims : fact_of_rank(call->arena, TYPE_UNKNOWN, rank).dims) + 2;
}

static bool read_kernel(Call *call, const Fact *weights, int rank, Window *window)
{
    Dim *kernel = COPY(call->arena, Dim, spatial_dims(call, weights, rank), rank - 2);
    Ints stated = attr_ints(call->attributes, "kernel_shape");
    if (stated.count != 0 && stated.count != rank - 2)
        return decline(call, "kernel_shape has the wrong length");
    for (int i = 0; i < stated.count; i++)
        if (!unify(call, &kernel[i], dim_of(stated.at[i])))
            return false;
    return read_window(call, (Dims){kernel, rank - 2}, window);
}

/* Infers the output. Of constant inputs, it also describes the convolution in full. */
static bool plan_conv(Call *call, Conv *conv)
{
    const ConvInputs *where = call->op->detail;
    const Fact *x = call->in[0], *weights = call->in[where->weights];
    bool transposed = call->op->kind == OP_CONV_TRANSPOSE;
    int rank = fact_has_rank(x) ? x->rank : weights->rank;
    *conv = (Conv){.groups = attr_int(call->attributes, "group", 1)};
    if (rank == UNKNOWN_RANK)
        return true;
    if (rank < 3)
        return decline(call, "the image has no spatial axes");
    Dim groups, leading_each;
    if (!require_rank(call, where->weights, rank, rank) || !count_attribute(call, "group", &groups) ||
        !divide_evenly(call, fact_dim(weights, 0), dim_of(conv->groups), &leading_each))
        return false;
    Dim following = dim_mul(fact_dim(weights, 1), dim_of(conv->groups));
    Dim channels = transposed ? fact_dim(weights, 0) : following;
    if (weights->constant && !dim_is_constant(following))
        return decline(call, "there are too many channels");
    Dim *dims = output_rank(call, 0, rank);
    dims[0] = fact_dim(x, 0);
    dims[1] = transposed ? following : fact_dim(weights, 0);
    if (!unify(call, &channels, fact_dim(x, 1)) || !MATCH(call, where->bias, &dims[1]) ||
        !read_kernel(call, weights, rank, &conv->window) ||
        !(transposed ? unslide_window : slide_window)(call, &conv->window, spatial_dims(call, x, rank), dims + 2))
        return false;
    conv->inputs = fixed_length(channels) / conv->groups;
    conv->outputs = fixed_length(dims[1]) / conv->groups;
    int64_t images = saturating_mul(fixed_length(dims[0]), conv->groups);
    int64_t unfolded = transposed ? conv->outputs : conv->inputs, other = transposed ? conv->inputs : conv->outputs;
    call->work = saturating_add(
        window_work(&conv->window, saturating_mul(images, unfolded)),
        product_work(images, other, saturating_mul(unfolded, conv->window.taps), conv->window.positions));
    return true;
}

static bool infer_conv(Call *call)
{
    Conv conv;
    return plan_conv(call, &conv);
}

typedef struct Unfolding {
    const Window *window;
    int width;
} Unfolding;

/* Row (channel, tap) of the matrix of columns, straight from the image. */
static void read_unfolded(const void *context, const void *image, int64_t row, int64_t column, int64_t count, void *run)
{
    const Unfolding *unfolding = context;
    const Window *window = unfolding->window;
    const char *channel = (const char *)image + row / window->taps * window->image * unfolding->width;
    window_gather(window, row % window->taps, column, count, channel, unfolding->width, run);
}

/* Whether the image is its own matrix of columns. */
static bool is_pointwise(const Window *window)
{
    for (const WindowAxis *axis = window->axes; axis < window->axes + window->rank; axis++)
        if (axis->kernel.offset != 1 || axis->stride != 1 || axis->before != 0 || axis->positions != axis->image)
            return false;
    return true;
}

static void add_bias(Call *call, Tensor *y)
{
    const ConvInputs *where = call->op->detail;
    scale_and_add(call->arena, 1, y, 1, along_axis(call->arena, input_tensor(call, where->bias), y->rank - 2));
}

/* All three have one working type. */
static bool convolve(Call *call, const Tensor *x, const Tensor *weights, Tensor *y)
{
    Conv conv;
    if (!x || !weights || !plan_conv(call, &conv))
        return false;
    int64_t depth = conv.inputs * conv.window.taps, group_size = conv.inputs * conv.window.image;
    multiply(call->arena,
             &(Product){.type = y->type,
                        .batches = INTS(x->dims[0], conv.groups),
                        .rows = conv.outputs,
                        .depth = depth,
                        .columns = conv.window.positions,
                        .a = {weights->data, depth, 1, INTS(0, conv.outputs * depth).at},
                        .b = {x->data, conv.window.image, 1, INTS(conv.groups * group_size, group_size).at},
                        .y = y->data,
                        .read_b = is_pointwise(&conv.window) ? NULL : read_unfolded,
                        .context = &(Unfolding){&conv.window, element_width(y->type)}});
    add_bias(call, y);
    return true;
}

static bool eval_conv(Call *call)
{
    Tensor *y = working_output(call->arena, call->y[0]);
    if (!convolve(call, working_input(call->arena, call->x[0]), working_input(call->arena, call->x[1]), y))
        return false;
    convert_into(call->y[0], y);
    return true;
}

static bool convolve_quantized(Call *call, int x_zero, int weights_zero, Tensor *sums)
{
    const Tensor *weights = call->x[((const ConvInputs *)call->op->detail)->weights];
    const Tensor *zero = input_tensor(call, x_zero);
    if (zero && zero->count != 1)
        return decline(call, "the image takes one zero point");
    const Tensor *zeros = along_axis(call->arena, input_tensor(call, weights_zero), weights->rank - 1);
    return convolve(call, without_zero_point(call, call->x[0], zero), without_zero_point(call, weights, zeros), sums);
}

static bool eval_conv_integer(Call *call)
{
    return convolve_quantized(call, 2, 3, call->y[0]);
}

static bool eval_qlinear_conv(Call *call)
{
    const Tensor *const *x = call->x;
    if (x[1]->count != 1 || x[6]->count != 1 || x[7]->count != 1)
        return decline(call, "an image takes one scale and zero point");
    Tensor *sums = working_output(call->arena, call->y[0]);
    Requantization by = {x[1], along_axis(call->arena, x[4], sums->rank - 2), x[6], x[7]};
    return convolve_quantized(call, 2, 5, sums) && requantize(call, sums, by, call->y[0]);
}

static bool eval_conv_transpose(Call *call)
{
    Conv conv;
    if (!plan_conv(call, &conv))
        return false;
    const Tensor *x = working_input(call->arena, call->x[0]), *weights = working_input(call->arena, call->x[1]);
    Tensor *y = working_output(call->arena, call->y[0]);
    int64_t rows = conv.outputs * conv.window.taps, positions = conv.window.positions;
    void *columns = allocate_scratch(call, saturating_mul(rows, positions), (size_t)element_width(y->type));
    if (!columns)
        return false;
    memset(y->data, 0, (size_t)(y->count * element_width(y->type)));
    for (int64_t i = 0; i < x->dims[0] * conv.groups; i++) {
        multiply(call->arena, &(Product){.type = y->type,
                                         .rows = rows,
                                         .depth = conv.inputs,
                                         .columns = positions,
                                         .a = {tensor_at(weights, i % conv.groups * conv.inputs * rows), 1, rows},
                                         .b = {tensor_at(x, i * conv.inputs * positions), positions, 1},
                                         .y = columns});
        window_scatter(&conv.window, conv.outputs, columns, y->type,
                       tensor_at(y, i * conv.outputs * conv.window.image));
    }
    add_bias(call, y);
    convert_into(call->y[0], y);
    return true;
}

/* DeformConv's offsets have `each` channels for each tap of each offset group, and its mask has one. */
static bool match_tap_channels(Call *call, int input, const Conv *conv, int64_t each)
{
    const Fact *y = &call->out[0];
    Dim channels = dim_mul(dim_of(attr_int(call->attributes, "offset_group", 1)), dim_of(each));
    Dim **pattern = NEW(call->arena, Dim *, y->rank);
    for (int i = 0; i < y->rank; i++)
        pattern[i] = i == 1 ? &channels : &y->dims[i];
    for (int i = 0; i < conv->window.rank; i++)
        channels = dim_mul(channels, conv->window.axes[i].kernel);
    if (call->in[1]->constant && !dim_is_constant(channels))
        return decline(call, "there are too many channels");
    return match_shape(call, input, y->rank, pattern);
}

enum { MAX_DEFORMED_AXES = 8 };

static bool infer_deform_conv(Call *call)
{
    Conv conv;
    Dim groups, channels;
    if (!plan_conv(call, &conv) || !count_attribute(call, "offset_group", &groups) ||
        !divide_evenly(call, fact_dim(call->in[0], 1), groups, &channels))
        return false;
    if (conv.window.rank > MAX_DEFORMED_AXES)
        return decline(call, "it has too many axes");
    call->work = saturating_mul(call->work, (int64_t)8 << conv.window.rank);
    return conv.window.rank == 0 ||
           (match_tap_channels(call, 2, &conv, conv.window.rank) && match_tap_channels(call, 4, &conv, 1));
}

/* Linear interpolation over every axis, with zeros outside. `shifts` are `window->positions` apart. */
static double sample_deformed(const Window *window, const double *image, const double *shifts, int64_t tap,
                              int64_t position)
{
    double point[MAX_DEFORMED_AXES];
    for (int i = window->rank - 1; i >= 0; i--) {
        const WindowAxis *axis = &window->axes[i];
        int64_t plain =
            position % axis->positions * axis->stride + tap % axis->kernel.offset * axis->dilation - axis->before;
        point[i] = (double)plain + shifts[i * window->positions];
        if (!(point[i] > -1 && point[i] < (double)axis->image))
            return 0;
        position /= axis->positions;
        tap /= axis->kernel.offset;
    }
    double sum = 0;
    for (unsigned corner = 0; corner < 1u << window->rank; corner++) {
        double weight = 1;
        int64_t offset = 0;
        for (int i = 0; i < window->rank && offset >= 0; i++) {
            int64_t at = (int64_t)floor(point[i]) + (corner >> i & 1);
            weight *= 1 - fabs(point[i] - (double)at);
            offset = at < 0 || at >= window->axes[i].image ? -1 : offset * window->axes[i].image + at;
        }
        sum += offset < 0 ? 0 : weight * image[offset];
    }
    return sum;
}

static bool eval_deform_conv(Call *call)
{
    Arena *arena = call->arena;
    Conv conv;
    if (!plan_conv(call, &conv))
        return false;
    const Window *window = &conv.window;
    const Tensor *weights = working_input(arena, call->x[1]);
    const double *x = tensor_reals(arena, call->x[0]), *shifts = tensor_reals(arena, call->x[2]);
    const double *mask = input_tensor(call, 4) ? tensor_reals(arena, call->x[4]) : NULL;
    if (!require_finite(call, shifts, call->x[2]->count))
        return false;
    Tensor *y = working_output(arena, call->y[0]);
    int64_t depth = conv.inputs * window->taps, positions = window->positions;
    int64_t sharing = call->x[0]->dims[1] / attr_int(call->attributes, "offset_group", 1);
    int width = element_width(y->type);
    char *columns = allocate_scratch(call, saturating_mul(depth, positions), (size_t)width);
    for (int64_t i = 0; columns && i < y->dims[0] * conv.groups; i++) {
        for (int64_t at = 0; at < depth * positions; at++) {
            int64_t position = at % positions, tap = at / positions % window->taps;
            int64_t channel = i * conv.inputs + at / positions / window->taps;
            int64_t shift = channel / sharing * window->taps + tap;
            double value = sample_deformed(window, x + channel * window->image,
                                           shifts + shift * window->rank * positions + position, tap, position);
            value *= mask ? mask[shift * positions + position] : 1;
            store_reals(y->type, columns + at * width, 1, 1, &value);
        }
        multiply(arena, &(Product){.type = y->type,
                                   .rows = conv.outputs,
                                   .depth = depth,
                                   .columns = positions,
                                   .a = {tensor_at(weights, i % conv.groups * conv.outputs * depth), depth, 1},
                                   .b = {columns, positions, 1},
                                   .y = tensor_at(y, i * conv.outputs * positions)});
    }
    if (!columns)
        return false;
    add_bias(call, y);
    convert_into(call->y[0], y);
    return true;
}

static const ConvInputs plain_inputs = {1, 2}, integer_inputs = {1, NO_INPUT}, quantized_inputs = {3, 8},
                        deformed_inputs = {1, 3};

const Operator conv_operators[] = {
    {OP_CONV, 1, 0, infer_conv, eval_conv, &plain_inputs},
    {OP_CONV_INTEGER, 1, 0, infer_conv, eval_conv_integer, &integer_inputs},
    {OP_QLINEAR_CONV, 1, 0, infer_conv, eval_qlinear_conv, &quantized_inputs},
    {OP_CONV_TRANSPOSE, 1, 0, infer_conv, eval_conv_transpose, &plain_inputs},
    {OP_DEFORM_CONV, 1, 0, infer_deform_conv, eval_deform_conv, &deformed_inputs},
    {0},
};
