/* Matrix products, and the determinant. */
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/product.h"
#include "host_kernels/loops/quantized_product.h"

#include <math.h>

static Fact batch_of(const Fact *matrices)
{
    Fact batch = fact_of_type(TYPE_UNKNOWN);
    batch.rank = (int)max_int(matrices->rank - 2, 0);
    batch.dims = matrices->dims;
    return batch;
}

/* As numpy's matmul. A vector is never transposed. */
static bool infer_product(Call *call, int second, unsigned transposed)
{
    const Fact *a = call->in[0], *b = call->in[second];
    if (!require_rank(call, 0, 1, INT32_MAX) || !require_rank(call, second, 1, INT32_MAX))
        return false;
    if (!fact_has_rank(a) || !fact_has_rank(b))
        return true;
    bool turn_a = transposed & TRANSPOSED_A && a->rank > 1;
    bool turn_b = transposed & TRANSPOSED_B || b->rank == 1;
    Dim depth = fact_dim(a, turn_a ? -2 : -1);
    Dim rows = a->rank > 1 ? fact_dim(a, turn_a ? -1 : -2) : dim_of(1);
    Dim columns = b->rank > 1 ? fact_dim(b, turn_b ? -2 : -1) : dim_of(1);
    Fact batch = batch_of(a), other = batch_of(b);
    if (!unify(call, &depth, fact_dim(b, turn_b ? -1 : -2)) || !broadcast_with(call, &batch, &other))
        return false;
    int rank = batch.rank + (a->rank > 1) + (b->rank > 1);
    Dim *dims = output_rank(call, 0, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = i < batch.rank ? batch.dims[i] : i == batch.rank && a->rank > 1 ? rows : columns;
    call->work =
        product_work(fixed_length(fact_count(&batch)), fixed_length(rows), fixed_length(depth), fixed_length(columns));
    return true;
}

static bool infer_matmul(Call *call)
{
    return infer_product(call, 1, TRANSPOSED_NEITHER);
}

static unsigned gemm_transposed(const Call *call)
{
    return (attr_int(call->attributes, "transA", 0) ? TRANSPOSED_A : 0) |
           (attr_int(call->attributes, "transB", 0) ? TRANSPOSED_B : 0);
}

static bool is_small_integer(float factor)
{
    return factor == truncf(factor) && fabsf(factor) <= 1 << 24;
}

static bool infer_gemm(Call *call)
{
    bool any_rank = call->version >= 29;
    if (!any_rank && !MATCH(call, 0, NULL, NULL))
        return false;
    if (!require_rank(call, 1, 2, 2) || !infer_product(call, 1, gemm_transposed(call)))
        return false;
    if (!any_rank && !fact_has_rank(&call->out[0])) {
        Dim *dims = output_rank(call, 0, 2);
        dims[0] = fact_dim(call->in[0], gemm_transposed(call) & TRANSPOSED_A ? 1 : 0);
        dims[1] = fact_dim(call->in[1], gemm_transposed(call) & TRANSPOSED_B ? 0 : 1);
    }
    const Fact *addend = input_fact(call, 2);
    float alpha = attr_float(call->attributes, "alpha", 1), beta = attr_float(call->attributes, "beta", 1);
    if (addend && beta != 0 && !require_broadcasts_to(call, addend, &call->out[0]))
        return false;
    if (is_integer(call->out[0].type) && !(is_small_integer(alpha) && (!addend || is_small_integer(beta))))
        return decline(call, "how integers round under a fractional alpha or beta is not specified");
    return true;
}

/* MatMul is Gemm without attributes. */
static bool eval_gemm(Call *call)
{
    Arena *arena = call->arena;
    float beta = attr_float(call->attributes, "beta", 1);
    Tensor *y = working_output(arena, call->y[0]);
    multiply_tensors(arena, working_input(arena, call->x[0]), working_input(arena, call->x[1]), gemm_transposed(call),
                     y);
    scale_and_add(arena, attr_float(call->attributes, "alpha", 1), y, beta, beta != 0 ? input_tensor(call, 2) : NULL);
    convert_into(call->y[0], y);
    return true;
}

/* A list of scales or zero points for `a` has one for each row. */
static const Tensor *by_row(Call *call, int input, const Tensor *matrices)
{
    const Tensor *parameter = input_tensor(call, input);
    return parameter && parameter->rank == 1 && matrices->rank > 1 ? along_axis(call->arena, parameter, 1) : parameter;
}

static bool multiply_quantized(Call *call, int a_zero, int second, int b_zero, Tensor *sums)
{
    const Tensor *a = without_zero_point(call, call->x[0], by_row(call, a_zero, call->x[0]));
    const Tensor *b = without_zero_point(call, call->x[second], input_tensor(call, b_zero));
    if (!a || !b)
        return false;
    if (a->type != b->type)
        return decline(call, "it mixes integers and reals");
    multiply_tensors(call->arena, a, b, TRANSPOSED_NEITHER, sums);
    return true;
}

static bool eval_matmul_integer(Call *call)
{
    return multiply_quantized(call, 2, 1, 3, call->y[0]);
}

static bool infer_qlinear_matmul(Call *call)
{
    return infer_product(call, 3, TRANSPOSED_NEITHER);
}

static bool eval_qlinear_matmul(Call *call)
{
    const Tensor *const *x = call->x;
    Tensor *y = call->y[0];
    if (x[3]->rank == 1 && (x[1]->count != 1 || x[4]->count != 1))
        return decline(call, "a product with a vector takes one scale for each operand");
    Tensor *sums = tensor_new(call->arena, working_type(x[0]->type), tensor_dims(y));
    Requantization by = {by_row(call, 1, x[0]), x[4], by_row(call, 6, y), by_row(call, 7, y)};
    return multiply_quantized(call, 2, 3, 5, sums) && requantize(call, sums, by, y);
}

static bool infer_grouped_matmul(Call *call)
{
    Dim *dims = output_rank(call, 0, 3);
    Dim groups = dim_unknown(), depth = dim_unknown();
    bool turned = attr_int(call->attributes, "transB", 0);
    if (!MATCH(call, 0, &dims[0], &depth) ||
        !MATCH(call, 1, &groups, turned ? &dims[2] : &depth, turned ? &depth : &dims[2]) ||
        !MATCH(call, 2, &dims[0], &dims[1]) || !MATCH(call, 3, &groups, &dims[2]))
        return false;
    call->work = product_work(fixed_length(dim_mul(dims[0], dims[1])), 1, fixed_length(depth), fixed_length(dims[2]));
    return true;
}

static bool eval_grouped_matmul(Call *call)
{
    Arena *arena = call->arena;
    const Tensor *rows = working_input(arena, call->x[0]), *weights = working_input(arena, call->x[1]);
    const Tensor *choices = call->x[2], *bias = input_tensor(call, 3);
    Tensor *y = working_output(arena, call->y[0]);
    int64_t depth = rows->dims[1], columns = y->dims[2];
    bool turned = attr_int(call->attributes, "transB", 0);
    for (int64_t i = 0; i < choices->count; i++) {
        int64_t group = tensor_int(choices, i);
        if (group < 0 || group >= weights->dims[0])
            return decline(call, "a group index is out of range");
        multiply(arena, &(Product){.type = y->type,
                                   .rows = 1,
                                   .depth = depth,
                                   .columns = columns,
                                   .a = {tensor_at(rows, i / choices->dims[1] * depth), depth, 1},
                                   .b = {tensor_at(weights, group * depth * columns), turned ? 1 : columns,
                                         turned ? depth : 1},
                                   .y = tensor_at(y, i * columns)});
        for (int64_t j = 0; bias && j < columns; j++)
            tensor_set_real(y, i * columns + j,
                            tensor_real(y, i * columns + j) + tensor_real(bias, group * columns + j));
    }
    convert_into(call->y[0], y);
    return true;
}

static bool infer_det(Call *call)
{
    const Fact *x = call->in[0];
    Dim size = fact_dim(x, -1);
    if (!require_rank(call, 0, 2, INT32_MAX) || !unify(call, &size, fact_dim(x, -2)))
        return false;
    if (fact_has_rank(x))
        output_shape(call, 0, (Dims){x->dims, x->rank - 2});
    call->work = saturating_mul(fixed_length(fact_count(x)), fixed_length(size));
    return true;
}

/* Gaussian elimination with partial pivoting, in place. */
static double determinant(double *matrix, int64_t size)
{
    double product = 1;
    for (int64_t k = 0; k < size; k++) {
        double *top = matrix + k * size, *pivot = top;
        for (double *row = top; row < matrix + size * size; row += size)
            pivot = fabs(row[k]) > fabs(pivot[k]) ? row : pivot;
        if (pivot[k] == 0)
            return 0;
        product *= pivot == top ? pivot[k] : -pivot[k];
        for (int64_t j = k; j < size; j++) {
            double held = top[j];
            top[j] = pivot[j];
            pivot[j] = held;
        }
        for (double *row = top + size; row < matrix + size * size; row += size) {
            double factor = row[k] / top[k];
            for (int64_t j = k + 1; j < size; j++)
                row[j] -= factor * top[j];
        }
    }
    return product;
}

static bool eval_det(Call *call)
{
    const Tensor *x = call->x[0];
    int64_t size = x->dims[x->rank - 1];
    double *matrix = NEW(call->arena, double, size *size);
    for (int64_t i = 0; i < call->y[0]->count; i++) {
        load_reals(x->type, tensor_at(x, i * size * size), 1, size * size, matrix);
        if (!require_finite(call, matrix, size * size))
            return false;
        tensor_set_real(call->y[0], i, determinant(matrix, size));
    }
    return true;
}

const Operator matmul_operators[] = {
    {OP_MATMUL, 1, DEFERRABLE, infer_matmul, eval_gemm},
    {OP_GEMM, 1, DEFERRABLE, infer_gemm, eval_gemm},
    {OP_MATMUL_INTEGER, 1, 0, infer_matmul, eval_matmul_integer},
    {OP_QLINEAR_MATMUL, 1, 0, infer_qlinear_matmul, eval_qlinear_matmul},
    {OP_GROUPED_MATMUL, 1, 0, infer_grouped_matmul, eval_grouped_matmul},
    {OP_DET, 1, 0, infer_det, eval_det},
    {0},
};
