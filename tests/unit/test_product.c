#include "host_kernels/loops/product.h"
#include "src/base/parallel.h"
#include "tests/unit/support.h"

#include <math.h>

static const ElementType working_types[] = {TYPE_FLOAT, TYPE_DOUBLE, TYPE_INT32, TYPE_INT64};

static Tensor *random_matrix(ElementType type, int64_t rows, int64_t columns, bool turned)
{
    Tensor *matrix = tensor_new(test_arena, type, turned ? INTS(columns, rows) : INTS(rows, columns));
    for (int64_t i = 0; i < matrix->count; i++) {
        if (is_real(type))
            tensor_set_real(matrix, i, (double)random_below(2000001) / 1000000 - 1);
        else
            tensor_set_int(matrix, i, random_below(INT64_MAX));
    }
    return matrix;
}

static Tensor *product_of(const Tensor *a, const Tensor *b, unsigned transposed)
{
    Tensor *y =
        tensor_new(test_arena, a->type,
                   INTS(a->dims[transposed & TRANSPOSED_A ? 1 : 0], b->dims[transposed & TRANSPOSED_B ? 0 : 1]));
    multiply_tensors(test_arena, a, b, transposed, y);
    return y;
}

static void check_element(const Tensor *a, const Tensor *b, unsigned transposed, const Tensor *y, int64_t index)
{
    int64_t rows = y->dims[0], columns = y->dims[1], depth = a->count / rows, row = index / columns,
            column = index % columns;
    double real = 0;
    uint64_t wrapped = 0;
    for (int64_t k = 0; k < depth; k++) {
        int64_t i = transposed & TRANSPOSED_A ? k * rows + row : row * depth + k;
        int64_t j = transposed & TRANSPOSED_B ? column * depth + k : k * columns + column;
        if (is_real(y->type))
            real += tensor_real(a, i) * tensor_real(b, j);
        else
            wrapped += (uint64_t)tensor_int(a, i) * (uint64_t)tensor_int(b, j);
    }
    if (is_real(y->type))
        ck_assert_double_eq_tol(tensor_real(y, index), real, y->type == TYPE_FLOAT ? 1e-4 : 1e-12);
    else
        ck_assert_int_eq(tensor_int(y, index), y->type == TYPE_INT32 ? (int32_t)wrapped : (int64_t)wrapped);
}

/* Lengths on both sides of the edges of a tile and of a block. */
START_TEST(products_match_plain_sums)
{
    static const int64_t lengths[] = {1, 5, 6, 17, 128, 257, 385};
    for (unsigned round = 0; round < 48; round++) {
        int64_t rows = lengths[random_below(COUNT_OF(lengths))], depth = lengths[random_below(COUNT_OF(lengths))];
        int64_t columns = lengths[random_below(COUNT_OF(lengths))];
        unsigned transposed = round / 4 % 4;
        const Tensor *a = random_matrix(working_types[round % 4], rows, depth, transposed & TRANSPOSED_A);
        const Tensor *b = random_matrix(a->type, depth, columns, transposed & TRANSPOSED_B);
        const Tensor *y = product_of(a, b, transposed);
        for (int64_t index = y->count - 1; index >= 0; index -= 1 + random_below(y->count / 50 + 1))
            check_element(a, b, transposed, y, index);
    }
}
END_TEST

START_TEST(quick_products_match_plain_sums)
{
    const Tensor *a = random_matrix(TYPE_FLOAT, 77, 300, false), *b = random_matrix(TYPE_FLOAT, 300, 311, false);
    test_env->quick = true;
    for (int cpu = CPU_BASELINE; cpu <= (int)detect_cpu(); cpu++) {
        test_env->cpu = (CpuLevel)cpu;
        const Tensor *y = product_of(a, b, TRANSPOSED_NEITHER);
        for (int64_t index = 0; index < y->count; index += 7)
            check_element(a, b, TRANSPOSED_NEITHER, y, index);
    }
}
END_TEST

START_TEST(bits_do_not_depend_on_cpu_or_threads)
{
    for (int i = 0; i < COUNT_OF(working_types); i++) {
        Tensor *a = random_matrix(working_types[i], 401, 300, false), *b = random_matrix(a->type, 300, 530, false);
        if (is_real(a->type)) {
            /* NaNs of both signs meet in row 0, and infinity times 0 makes one in row 1. */
            tensor_set_real(a, 0, NAN);
            tensor_set_real(a, 1, -NAN);
            tensor_set_real(a, 300, INFINITY);
            tensor_set_real(b, 0, 0);
        }
        test_env->cpu = CPU_BASELINE;
        test_env->threads = 1;
        const Tensor *expected = product_of(a, b, TRANSPOSED_NEITHER);
        for (int cpu = CPU_BASELINE; cpu <= (int)detect_cpu(); cpu++) {
            for (test_env->threads = 2; test_env->threads <= 5; test_env->threads += 3) {
                test_env->cpu = (CpuLevel)cpu;
                const Tensor *y = product_of(a, b, TRANSPOSED_NEITHER);
                ck_assert_mem_eq(y->data, expected->data, (size_t)tensor_file_size(y));
            }
        }
    }
}
END_TEST

SUITE(product, products_match_plain_sums, quick_products_match_plain_sums, bits_do_not_depend_on_cpu_or_threads)
