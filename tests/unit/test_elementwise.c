#include "tests/unit/support.h"

#include "src/base/parallel.h"

#include <math.h>
#include <string.h>

/* Enough for three threads, in rows that fill no whole vector. */
enum { ROWS = 397, COLUMNS = 1003 };

static const Tensor *result_of(OpKind kind, Attributes attributes, int count, const Tensor *const *inputs)
{
    Call call;
    ck_assert_int_eq(run_operator(&call, kind, attributes, 1, count, inputs), OUTCOME_KNOWN);
    return call.out[0].constant;
}

/* Runs on every instruction set and several counts of threads, and demands the same bits of each. */
static const Tensor *on_every_path(OpKind kind, Attributes attributes, int count, const Tensor *const *inputs)
{
    test_env->cpu = CPU_BASELINE;
    test_env->threads = 2;
    const Tensor *first = result_of(kind, attributes, count, inputs);
    test_env->cpu = detect_cpu();
    for (test_env->threads = 1; test_env->threads <= 3; test_env->threads += 2) {
        const Tensor *other = result_of(kind, attributes, count, inputs);
        ck_assert_msg(memcmp(first->data, other->data, (size_t)tensor_file_size(first)) == 0, "%s", op_name(kind));
    }
    return first;
}

/* Special values, arbitrary bits and moderate numbers, mixed. */
static Tensor *random_floats(Ints dims)
{
    static const float specials[] = {0.0F, -0.0F, 1, -1, INFINITY, -INFINITY, NAN, -NAN, 0x1p-149F, 65520, 0x1p-25F};
    Tensor *tensor = tensor_new(test_arena, TYPE_FLOAT, dims);
    float *floats = tensor->data;
    for (int64_t i = 0; i < tensor->count; i++) {
        int64_t sort = random_below(8);
        uint32_t bits = (uint32_t)random_below(1LL << 32);
        floats[i] = sort == 0 ? specials[bits % COUNT_OF(specials)] : (float)bits * 0x1p-28F - 8;
        if (sort == 1)
            memcpy(&floats[i], &bits, sizeof bits);
    }
    return tensor;
}

static const Tensor *cast(const Tensor *x, ElementType to)
{
    return result_of(OP_CAST, ATTRIBUTES(int_attribute("to", to)), 1, &x);
}

static void assert_close(const Tensor *actual, int64_t i, double exact, double relative)
{
    double got = tensor_real(actual, i);
    double want = round_to(actual->type, exact);
    bool close = isfinite(want) && fabs(got - want) <= relative * (fabs(want) + 0x1p-100);
    if (!close && got != want && !(isnan(got) && isnan(want)))
        ck_abort_msg("element %d is %a, not %a", (int)i, got, want);
}

static double logistic(double x)
{
    return 1 / (1 + exp(-x));
}

static double negated(double x)
{
    return -x;
}

static double inverted(double x)
{
    return 1 / x;
}

static double rectified(double x)
{
    return x < 0 ? 0 : x;
}

START_TEST(transforms_agree_on_every_path_and_with_libm)
{
    static const struct {
        OpKind kind;
        double (*exact)(double);
    } cases[] = {{OP_ABS, fabs},  {OP_NEG, negated}, {OP_RELU, rectified}, {OP_RECIPROCAL, inverted},
                 {OP_SQRT, sqrt}, {OP_EXP, exp},     {OP_LOG, log},        {OP_SIN, sin},
                 {OP_COS, cos},   {OP_TANH, tanh},   {OP_ERF, erf},        {OP_SIGMOID, logistic}};
    const Tensor *x = random_floats(INTS(ROWS, COLUMNS));
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const Tensor *y = on_every_path(cases[i].kind, NO_ATTRIBUTES, 1, &x);
        for (int64_t j = 0; j < x->count; j++)
            if (cases[i].kind != OP_SIGMOID || !(tensor_real(x, j) < -87)) /* there it underflows to 0 */
                assert_close(y, j, cases[i].exact(tensor_real(x, j)), 0x1p-21);
    }
}
END_TEST

START_TEST(arithmetic_agrees_on_every_path_and_with_doubles)
{
    static const OpKind kinds[] = {OP_ADD, OP_SUB, OP_MUL, OP_DIV, OP_MIN, OP_MAX};
    const Tensor *weights = random_floats(INTS(ROWS, COLUMNS));
    const Tensor *factors[] = {random_floats(INTS(ROWS, 1)), random_floats(INTS(COLUMNS))};
    for (int i = 0; i < COUNT_OF(kinds) * 2; i++) {
        ElementType type = i % 5 == 0 ? TYPE_FLOAT16 : i % 5 == 1 ? TYPE_BFLOAT16 : TYPE_FLOAT;
        const Tensor *x[] = {cast(weights, type), cast(factors[i % 2], type)};
        const Tensor *wide[] = {cast(x[0], TYPE_DOUBLE), cast(x[1], TYPE_DOUBLE)};
        const Tensor *y = on_every_path(kinds[i / 2], NO_ATTRIBUTES, 2, x);
        const Tensor *exact = result_of(kinds[i / 2], NO_ATTRIBUTES, 2, wide);
        for (int64_t j = 0; j < y->count; j++)
            assert_close(y, j, tensor_real(exact, j), 0);
    }
}
END_TEST

START_TEST(mergeadd_adds_from_left_to_right)
{
    const Tensor *x[] = {random_floats(INTS(COLUMNS)), random_floats(INTS(ROWS, COLUMNS)),
                         random_floats(INTS(ROWS, 1))};
    const float *a = x[0]->data, *b = x[1]->data, *c = x[2]->data;
    const Tensor *sum = on_every_path(OP_SUM, NO_ATTRIBUTES, 3, x);
    const Tensor *mean = on_every_path(OP_MEAN, NO_ATTRIBUTES, 3, x);
    for (int i = 0; i < ROWS * COLUMNS; i++) {
        float total = a[i % COLUMNS] + b[i] + c[i / COLUMNS];
        assert_close(sum, i, total, 0);
        assert_close(mean, i, total / 3, 0);
    }
}
END_TEST

START_TEST(a_mean_of_halves_is_rounded_at_each_step)
{
    for (int i = 0; i < 2; i++) {
        ElementType type = i ? TYPE_BFLOAT16 : TYPE_FLOAT16;
        const Tensor *x[] = {cast(random_floats(INTS(9, 1)), type), cast(random_floats(INTS(9, COLUMNS)), type),
                             cast(random_floats(INTS(COLUMNS)), type)};
        const Tensor *mean = on_every_path(OP_MEAN, NO_ATTRIBUTES, 3, x);
        for (int j = 0; j < mean->count; j++) {
            double two = round_to(type, tensor_real(x[0], j / COLUMNS) + tensor_real(x[1], j));
            assert_close(mean, j, round_to(type, two + tensor_real(x[2], j % COLUMNS)) / 3, 0);
        }
    }
}
END_TEST

static double sum_of_three(ElementType type, int64_t a, int64_t b, int64_t c)
{
    const Tensor *x[] = {tensor_of_ints(test_arena, type, NO_INTS, &a), tensor_of_ints(test_arena, type, NO_INTS, &b),
                         tensor_of_ints(test_arena, type, NO_INTS, &c)};
    return tensor_real(result_of(OP_SUM, NO_ATTRIBUTES, 3, x), 0);
}

START_TEST(mergeadd_rounds_after_each_addition_and_takes_integers)
{
    ck_assert(sum_of_three(TYPE_FLOAT16, 2048, 1, 1) == 2048);
    ck_assert(sum_of_three(TYPE_FLOAT16, 1, 1, 2048) == 2050);
    ck_assert(sum_of_three(TYPE_INT8, 100, 100, 1) == -55);
    ck_assert(sum_of_three(TYPE_INT64, INT64_MAX, -1, -INT64_MAX) == -1);
}
END_TEST

START_TEST(sixteen_bit_casts_agree_on_every_path_and_with_the_general_one)
{
    const Tensor *floats = random_floats(INTS(ROWS, COLUMNS));
    for (int i = 0; i < 2; i++) {
        ElementType type = i ? TYPE_BFLOAT16 : TYPE_FLOAT16;
        const Tensor *narrowed = on_every_path(OP_CAST, ATTRIBUTES(int_attribute("to", type)), 1, &floats);
        for (int64_t j = 0; j < floats->count; j++)
            assert_close(narrowed, j, tensor_real(floats, j), 0);
        const Tensor *codes = tensor_new(test_arena, type, INTS(1 << 16));
        for (int code = 0; code < codes->count; code++)
            ((uint16_t *)codes->data)[code] = (uint16_t)code;
        const Tensor *widened = on_every_path(OP_CAST, ATTRIBUTES(int_attribute("to", TYPE_FLOAT)), 1, &codes);
        for (int code = 0; code < codes->count; code++)
            assert_close(widened, code, tensor_real(codes, code), 0);
    }
}
END_TEST

START_TEST(scaling_by_exactly_one_shares_the_buffer)
{
    const Tensor *x = tensor_of_reals(test_arena, TYPE_FLOAT, INTS(2), (const double[]){3, -4});
    ck_assert_ptr_eq(result_of(OP_SCALE, ATTRIBUTES(float_attribute("scale", 1)), 1, &x)->buffer, x->buffer);
    ck_assert_ptr_eq(result_of(OP_AFFINE, NO_ATTRIBUTES, 1, &x)->buffer, x->buffer);
    ck_assert_ptr_eq(result_of(OP_SUM, NO_ATTRIBUTES, 1, &x)->buffer, x->buffer);
    ck_assert(tensor_real(result_of(OP_SCALE, ATTRIBUTES(float_attribute("scale", 1 + 0x1p-23F)), 1, &x), 1) ==
              -4 - 0x1p-21);
    ck_assert(tensor_real(result_of(OP_AFFINE, ATTRIBUTES(float_attribute("beta", 1)), 1, &x), 1) == -3);
}
END_TEST

SUITE(elementwise, transforms_agree_on_every_path_and_with_libm, arithmetic_agrees_on_every_path_and_with_doubles,
      mergeadd_adds_from_left_to_right, a_mean_of_halves_is_rounded_at_each_step,
      mergeadd_rounds_after_each_addition_and_takes_integers,
      sixteen_bit_casts_agree_on_every_path_and_with_the_general_one, scaling_by_exactly_one_shares_the_buffer)
