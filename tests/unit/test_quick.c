#include "host_kernels/loops/quick.h"
#include "tests/unit/support.h"

#include <math.h>

/* No length is a whole number of vectors. */
enum { ROWS = 211, LENGTH = 333 };

static Tensor *random_reals(Ints dims)
{
    Tensor *tensor = tensor_new(test_arena, TYPE_FLOAT, dims);
    for (int64_t i = 0; i < tensor->count; i++)
        tensor_set_real(tensor, i, (double)random_below(12001) / 1000 - 6);
    return tensor;
}

static double worst_error(const Tensor *y, int64_t first, const double *expected)
{
    double worst = 0;
    for (int64_t i = 0; i < LENGTH; i++) {
        double error = fabs(tensor_real(y, first + i) - expected[i]);
        worst = error <= worst ? worst : error;
    }
    return worst;
}

START_TEST(only_a_quick_run_takes_them)
{
    Tensor *x = random_reals(INTS(ROWS, LENGTH)), *y = random_reals(INTS(ROWS, LENGTH));
    ck_assert(!quick_gelu(test_env, x, y));
    test_env->quick = true;
    ck_assert(!quick_gelu(test_env, random_reals(INTS(LENGTH)), y));
    ck_assert(quick_gelu(test_env, x, y));
    for (int64_t first = 0; first < x->count; first += LENGTH) {
        double expected[LENGTH];
        for (int64_t i = 0; i < LENGTH; i++)
            expected[i] = tensor_real(x, first + i) * (1 + erf(tensor_real(x, first + i) / sqrt(2))) / 2;
        ck_assert_double_lt(worst_error(y, first, expected), 2e-6);
    }
}
END_TEST

START_TEST(softmax_does_not_overflow)
{
    Tensor *x = random_reals(INTS(ROWS, LENGTH)), *y = random_reals(INTS(ROWS, LENGTH));
    tensor_set_real(x, LENGTH - 1, 500);
    tensor_set_real(x, LENGTH, 500);
    test_env->quick = true;
    ck_assert(quick_softmax(test_env, x, LENGTH, y));
    for (int64_t first = 0; first < x->count; first += LENGTH) {
        double expected[LENGTH], sum = 0;
        for (int64_t i = 0; i < LENGTH; i++)
            sum += exp(tensor_real(x, first + i));
        for (int64_t i = 0; i < LENGTH; i++)
            expected[i] = exp(tensor_real(x, first + i)) / sum;
        ck_assert_double_lt(worst_error(y, first, expected), 1e-7);
    }
}
END_TEST

START_TEST(layer_norm_follows_its_formula)
{
    Tensor *x = random_reals(INTS(ROWS, LENGTH)), *y = random_reals(INTS(ROWS, LENGTH));
    const Tensor *scale = random_reals(INTS(LENGTH)), *bias = random_reals(INTS(LENGTH));
    test_env->quick = true;
    ck_assert(quick_layer_norm(test_env, x, scale, bias, 0.5F, y));
    for (int64_t first = 0; first < x->count; first += LENGTH) {
        double expected[LENGTH], mean = 0, variance = 0;
        for (int64_t i = 0; i < LENGTH; i++)
            mean += tensor_real(x, first + i) / LENGTH;
        for (int64_t i = 0; i < LENGTH; i++)
            variance += pow(tensor_real(x, first + i) - mean, 2) / LENGTH;
        for (int64_t i = 0; i < LENGTH; i++)
            expected[i] = (tensor_real(x, first + i) - mean) / sqrt(variance + 0.5) * tensor_real(scale, i) +
                          tensor_real(bias, i);
        ck_assert_double_lt(worst_error(y, first, expected), 1e-5);
    }
}
END_TEST

SUITE(quick, only_a_quick_run_takes_them, softmax_does_not_overflow, layer_norm_follows_its_formula)
