#include "host_kernels/loops/quick.h"

#include "host_kernels/loops/floats.h"
#include "src/base/checked.h"
#include "src/base/parallel.h"

#include <math.h>

/* Smaller tensors go as folding would take them, so that a folded constant compares equal. */
enum { QUICK_FROM = 1 << 16, LANES = 8, GELU_RUN = 2048 };

typedef struct Rows Rows;
struct Rows {
    void (*compute)(const Rows *rows, const float *x, float *y, int64_t length);
    int64_t length; /* of each but the last, which may be shorter */
    const Tensor *x;
    Tensor *y;
    const float *scale, *bias;
    float epsilon;
    CpuLevel cpu;
};

static void apply(const Rows *rows, FloatOp op, const float *a, const float *b, float *y, int64_t length)
{
    compute_floats(rows->cpu, &(FloatJob){op, {a, TYPE_FLOAT}, {b, TYPE_FLOAT}, y, TYPE_FLOAT, length});
}

static void apply_scalar(const Rows *rows, FloatOp op, const float *a, float b, float *y, int64_t length)
{
    compute_floats(rows->cpu, &(FloatJob){op, {a, TYPE_FLOAT}, {&b, TYPE_FLOAT, true}, y, TYPE_FLOAT, length});
}

/* In lanes that do not wait for each other, which the compiler makes a vector of. */
static double sum_of(const float *x, int64_t length)
{
    double lanes[LANES] = {0}, sum = 0;
    int64_t i = 0;
    for (; i + LANES <= length; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] += x[i + lane];
    for (; i < length; i++)
        sum += x[i];
    for (int lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    return sum;
}

/* A NaN is passed over here, and spoils the sum. */
static float largest_of(const float *x, int64_t length)
{
    float lanes[LANES], largest = -INFINITY;
    int64_t i = 0;
    for (int lane = 0; lane < LANES; lane++)
        lanes[lane] = -INFINITY;
    for (; i + LANES <= length; i += LANES)
        for (int lane = 0; lane < LANES; lane++)
            lanes[lane] = x[i + lane] > lanes[lane] ? x[i + lane] : lanes[lane];
    for (; i < length; i++)
        largest = x[i] > largest ? x[i] : largest;
    for (int lane = 0; lane < LANES; lane++)
        largest = lanes[lane] > largest ? lanes[lane] : largest;
    return largest;
}

static void softmax_row(const Rows *rows, const float *x, float *y, int64_t length)
{
    apply_scalar(rows, FLOAT_ADD, x, -largest_of(x, length), y, length);
    apply(rows, FLOAT_EXP, y, y, y, length);
    apply_scalar(rows, FLOAT_MUL, y, (float)(1 / sum_of(y, length)), y, length);
}

static void layer_norm_row(const Rows *rows, const float *x, float *y, int64_t length)
{
    float shift = (float)(-sum_of(x, length) / (double)length);
    apply_scalar(rows, FLOAT_ADD, x, shift, y, length);
    apply(rows, FLOAT_MUL, y, y, y, length);
    double variance = sum_of(y, length) / (double)length;
    apply_scalar(rows, FLOAT_ADD, x, shift, y, length);
    apply_scalar(rows, FLOAT_MUL, y, (float)(1 / sqrt(variance + rows->epsilon)), y, length);
    apply(rows, FLOAT_MUL, y, rows->scale, y, length);
    if (rows->bias)
        apply(rows, FLOAT_ADD, y, rows->bias, y, length);
}

static void gelu_row(const Rows *rows, const float *x, float *y, int64_t length)
{
    apply_scalar(rows, FLOAT_MUL, x, sqrtf(0.5F), y, length);
    apply(rows, FLOAT_ERF, y, y, y, length);
    apply_scalar(rows, FLOAT_ADD, y, 1, y, length);
    apply_scalar(rows, FLOAT_MUL, y, 0.5F, y, length);
    apply(rows, FLOAT_MUL, y, x, y, length);
}

static void run_range(void *data, int64_t from, int64_t to, int worker)
{
    (void)worker;
    const Rows *rows = data;
    for (int64_t at = from * rows->length; at < to * rows->length; at += rows->length)
        rows->compute(rows, (const float *)rows->x->data + at, (float *)rows->y->data + at,
                      min_int(rows->length, rows->x->count - at));
}

static bool run_rows(const Env *env, Rows rows)
{
    if (!env->quick || rows.x->type != TYPE_FLOAT || rows.y->type != TYPE_FLOAT || rows.x->count < QUICK_FROM ||
        rows.x->data == rows.y->data)
        return false;
    rows.cpu = env->cpu;
    parallel_for(env, ceil_div(rows.x->count, rows.length), ceil_div(QUICK_FROM, rows.length), run_range, &rows);
    return true;
}

bool quick_softmax(const Env *env, const Tensor *x, int64_t length, Tensor *y)
{
    return run_rows(env, (Rows){softmax_row, length, x, y});
}

bool quick_layer_norm(const Env *env, const Tensor *x, const Tensor *scale, const Tensor *bias, float epsilon,
                      Tensor *y)
{
    return scale->type == TYPE_FLOAT && (!bias || (bias->type == TYPE_FLOAT && bias->count == scale->count)) &&
           run_rows(env, (Rows){layer_norm_row, scale->count, x, y, scale->data, bias ? bias->data : NULL, epsilon});
}

bool quick_gelu(const Env *env, const Tensor *x, Tensor *y)
{
    return run_rows(env, (Rows){gelu_row, GELU_RUN, x, y});
}
