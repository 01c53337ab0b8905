/* Pools, and the operators that put windows back into an image. */
#include "host_kernels/loops/real_math.h"
#include "host_kernels/loops/window.h"
#include "host_kernels/loops/working.h"

#include <string.h>

typedef enum Pooling { POOL_MAX, POOL_AVERAGE, POOL_NORM } Pooling;

typedef struct Pool {
    Pooling pooling;
    bool counts_padding;
    double power;
} Pool;

/* What a window has seen so far. */
typedef struct Tally {
    double value;
    int64_t count;
    int64_t offset; /* of the first maximum */
    bool overhangs; /* the padding, under ceil_mode */
} Tally;

static bool read_pool(Call *call, Pool *pool)
{
    Attributes attributes = call->attributes;
    *pool = (Pool){*(const Pooling *)call->op->detail, attr_int(attributes, "count_include_pad", 0) != 0,
                   call->version == 1 ? attr_float(attributes, "p", 2) : (double)attr_int(attributes, "p", 2)};
    return pool->power > 0 || decline(call, "p is not positive");
}

static double power_of(double base, double power)
{
    return power == 1 ? base : power == 2 ? base * base : power == 0.5 ? sqrt(base) : real_pow(base, power);
}

static inline void tally_element(const Pool *pool, Tally *tally, const double *image, int64_t offset)
{
    if (offset < 0) {
        tally->count += pool->counts_padding;
        tally->overhangs |= offset == PAST_PADDING;
        return;
    }
    double x = image[offset];
    if (pool->pooling != POOL_MAX) {
        tally->value += pool->pooling == POOL_NORM ? power_of(fabs(x), pool->power) : x;
    } else if (tally->count == 0 || x > tally->value || isnan(x)) {
        tally->value = x;
        tally->offset = offset;
    }
    tally->count++;
}

static bool store_tally(Call *call, const Pool *pool, Tally tally, int64_t index)
{
    if (tally.count == 0)
        return decline(call, "a window holds no element");
    if (pool->pooling == POOL_MAX && !(tally.value > -INFINITY))
        return decline(call, "runtimes differ on the maximum of a window that has NaN, or only minus infinity");
    if (pool->counts_padding && tally.overhangs)
        return decline(call, "releases of ONNX differ on whether count_include_pad counts what ceil_mode adds");
    if (pool->pooling == POOL_AVERAGE)
        tally.value /= (double)tally.count;
    if (pool->pooling == POOL_NORM)
        tally.value = power_of(tally.value, 1 / pool->power);
    tensor_set_real(call->y[0], index, tally.value);
    return true;
}

/* The window of kernel_shape, and an output with the input's batch and channels. */
static bool start_pool(Call *call, Window *window, const Dim **image, Dim **dims)
{
    Dims kernel = attribute_dims(call, "kernel_shape");
    int rank = kernel.count + 2;
    if (!read_window(call, kernel, window) || !require_rank(call, 0, rank, rank))
        return false;
    window->pools = true;
    window->has_images = dim_at_most(dim_of(1), fact_dim(call->in[0], 0));
    *dims = output_rank(call, 0, rank);
    (*dims)[0] = fact_dim(call->in[0], 0);
    (*dims)[1] = fact_dim(call->in[0], 1);
    *image = (fact_has_rank(call->in[0]) ? call->in[0]->dims : COPY(call->arena, Dim, *dims, rank)) + 2;
    return true;
}

static bool plan_pool(Call *call, Window *window)
{
    const Dim *image;
    Dim *dims;
    if (!start_pool(call, window, &image, &dims))
        return false;
    bool settled = slide_window(call, window, image, dims + 2);
    output_shape_like(call, 1, &call->out[0]);
    call->work = saturating_mul(window_work(window, fixed_length(dim_mul(dims[0], dims[1]))), 4);
    return settled;
}

static bool infer_pool(Call *call)
{
    Window window;
    return plan_pool(call, &window);
}

static int64_t column_major(const Window *window, int64_t offset)
{
    int64_t turned = 0;
    for (int i = window->rank - 1; i >= 0; i--) {
        turned = turned * window->axes[i].image + offset % window->axes[i].image;
        offset /= window->axes[i].image;
    }
    return turned;
}

static bool pool_run(Call *call, const Pool *pool, const Window *window, const double *image, int64_t plane,
                     int64_t position)
{
    int64_t count = min_int(WINDOW_RUN, window->positions - position);
    int64_t offsets[WINDOW_RUN];
    Tally tallies[WINDOW_RUN];
    memset(tallies, 0, (size_t)count * sizeof *tallies);
    for (int64_t tap = 0; tap < window->taps; tap++) {
        window_offsets(window, tap, position, count, offsets);
        for (int64_t i = 0; i < count; i++)
            tally_element(pool, &tallies[i], image, offsets[i]);
    }
    Tensor *indices = output_tensor(call, 1);
    bool turned = attr_int(call->attributes, "storage_order", 0) != 0;
    for (int64_t i = 0, index = plane * window->positions + position; i < count; i++, index++) {
        if (!store_tally(call, pool, tallies[i], index))
            return false;
        if (indices)
            tensor_set_int(indices, index,
                           plane * window->image +
                               (turned ? column_major(window, tallies[i].offset) : tallies[i].offset));
    }
    return true;
}

static bool eval_pool(Call *call)
{
    Window window;
    Pool pool;
    if (!plan_pool(call, &window) || !read_pool(call, &pool))
        return false;
    const double *x = tensor_reals(call->arena, call->x[0]);
    for (int64_t plane = 0; plane < tensor_span(call->x[0], 0, 2); plane++)
        for (int64_t position = 0; position < window.positions; position += WINDOW_RUN)
            if (!pool_run(call, &pool, &window, x + plane * window.image, plane, position))
                return false;
    return true;
}

static bool infer_global_pool(Call *call)
{
    const Fact *x = call->in[0];
    if (!fact_has_rank(x))
        return true;
    if (x->rank < 2)
        return invalid(call, "the input has no channels");
    Dim *dims = output_rank(call, 0, x->rank);
    for (int i = 0; i < x->rank; i++)
        dims[i] = i < 2 ? x->dims[i] : dim_of(1);
    return true;
}

static bool eval_global_pool(Call *call)
{
    Pool pool;
    if (!read_pool(call, &pool))
        return false;
    const double *x = tensor_reals(call->arena, call->x[0]);
    int64_t size = tensor_span(call->x[0], 2, call->x[0]->rank);
    for (int64_t plane = 0; plane < call->y[0]->count; plane++) {
        Tally tally = {0};
        for (int64_t i = 0; i < size; i++)
            tally_element(&pool, &tally, x + plane * size, i);
        if (!store_tally(call, &pool, tally, plane))
            return false;
    }
    return true;
}

static bool infer_max_unpool(Call *call)
{
    Window window;
    const Dim *positions;
    Dim *dims;
    if (!start_pool(call, &window, &positions, &dims))
        return false;
    int rank = window.rank + 2;
    if (!input_fact(call, 2))
        return unslide_window(call, &window, positions, dims + 2);
    Dims natural = {dims, rank}, stated;
    if (!unslide_window(call, &window, positions, dims + 2))
        return false;
    output_rank(call, 0, rank);
    if (!input_dims(call, 2, &stated))
        return true;
    if (stated.count != rank)
        return invalid(call, "output_shape has the wrong length");
    output_shape(call, 0, stated);
    return dims_same(natural, stated) || !call->in[0]->constant ||
           decline(call, "releases of ONNX differ on whether the indices count through output_shape");
}

static bool eval_max_unpool(Call *call)
{
    const Tensor *x = call->x[0], *indices = call->x[1];
    Tensor *y = call->y[0];
    if (!ints_equal(tensor_dims(x), tensor_dims(indices)))
        return invalid(call, "the indices have another shape than the input");
    size_t width = (size_t)element_width(y->type);
    memset(y->data, 0, (size_t)y->count * width);
    for (int64_t i = 0; i < x->count; i++) {
        int64_t index = tensor_int(indices, i);
        if (index < 0 || index >= y->count)
            return decline(call, "an index is out of range");
        memcpy(tensor_at(y, index), tensor_at(x, i), width);
    }
    return true;
}

static bool plan_col2im(Call *call, Window *window)
{
    Dims image, block;
    *window = (Window){0};
    if (!MATCH(call, 0, NULL, NULL, NULL) || !MATCH(call, 1, NULL) || !MATCH(call, 2, LENGTH(fact_dim(call->in[1], 0))))
        return false;
    if (!input_dims(call, 1, &image))
        return true;
    Dim *dims = output_rank(call, 0, image.count + 2);
    dims[0] = fact_dim(call->in[0], 0);
    for (int i = 0; i < image.count; i++)
        dims[i + 2] = image.at[i];
    if (!input_dims(call, 2, &block))
        return true;
    Dim *positions = fact_of_rank(call->arena, TYPE_UNKNOWN, image.count).dims;
    if (!read_window(call, block, window) || !slide_window(call, window, image.at, positions) ||
        !divide_evenly(call, fact_dim(call->in[0], 1), dims_product(block), &dims[1]) ||
        !MATCH(call, 0, NULL, NULL, LENGTH(dims_product((Dims){positions, image.count}))))
        return false;
    call->work = window_work(window, fixed_length(dim_mul(dims[0], dims[1])));
    return (window->taps < INT64_MAX && window->positions < INT64_MAX) || decline(call, "the window is too large");
}

static bool infer_col2im(Call *call)
{
    Window window;
    return plan_col2im(call, &window);
}

static bool eval_col2im(Call *call)
{
    Window window;
    ElementType type = call->x[0]->type;
    if (!is_real(type) && !is_integer(type))
        return decline(call, "it cannot add elements of type %s", element_name(type));
    if (!plan_col2im(call, &window))
        return false;
    for (int i = 0; window.rank != 2 && i < window.rank; i++)
        if (window.axes[i].dilation > 1 && disputed(call, "a dilated Col2Im that is not two-dimensional"))
            return false;
    Tensor *y = working_output(call->arena, call->y[0]);
    memset(y->data, 0, (size_t)(y->count * element_width(y->type)));
    window_scatter(&window, tensor_span(y, 0, 2), working_input(call->arena, call->x[0])->data, y->type, y->data);
    convert_into(call->y[0], y);
    return true;
}

static const Pooling maximum = POOL_MAX, average = POOL_AVERAGE, norm = POOL_NORM;

const Operator pool_operators[] = {
    {OP_MAX_POOL, 1, 0, infer_pool, eval_pool, &maximum},
    {OP_AVERAGE_POOL, 1, 0, infer_pool, eval_pool, &average},
    {OP_LP_POOL, 1, 0, infer_pool, eval_pool, &norm},
    {OP_GLOBAL_MAX_POOL, 1, 0, infer_global_pool, eval_global_pool, &maximum},
    {OP_GLOBAL_AVERAGE_POOL, 1, 0, infer_global_pool, eval_global_pool, &average},
    {OP_GLOBAL_LP_POOL, 1, 0, infer_global_pool, eval_global_pool, &norm},
    {OP_MAX_UNPOOL, 1, 0, infer_max_unpool, eval_max_unpool},
    {OP_COL2IM, 1, 0, infer_col2im, eval_col2im},
    {0},
};
