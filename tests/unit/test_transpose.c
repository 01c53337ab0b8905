#include "src/tensor/walk.h"
#include "tests/unit/support.h"

#include <string.h>

static Tensor *random_bytes(ElementType type, Ints dims)
{
    Tensor *tensor = tensor_new(test_arena, type, dims);
    uint64_t state = (uint64_t)random_below(INT64_MAX);
    for (int64_t i = 0; i < tensor->count * element_width(type); i++) {
        state = state * 6364136223846793005U + 1;
        ((uint8_t *)tensor->data)[i] = (uint8_t)(state >> 56);
    }
    return tensor;
}

static const Tensor *transposed_by_definition(const Tensor *x, Ints order)
{
    Tensor *y = tensor_new(test_arena, x->type, INTS(x->count));
    const int64_t *strides = dense_strides(test_arena, tensor_dims(x));
    for (int64_t to = 0; to < x->count; to++) {
        int64_t from = 0;
        for (int64_t axis = x->rank - 1, rest = to; axis >= 0; rest /= x->dims[order.at[axis--]])
            from += rest % x->dims[order.at[axis]] * strides[order.at[axis]];
        memcpy(tensor_at(y, to), tensor_at(x, from), (size_t)element_width(x->type));
    }
    return y;
}

static void check_on_every_path(ElementType type, Ints dims, Ints order)
{
    const Tensor *x = random_bytes(type, dims);
    const Tensor *expected = transposed_by_definition(x, order);
    CpuLevel best = test_env->cpu;
    for (int path = 0; path < 4; path++) {
        test_env->cpu = path % 2 ? best : CPU_BASELINE;
        test_env->threads = path < 2 ? 1 : path;
        Call call;
        ck_assert_int_eq(run_operator(&call, OP_TRANSPOSE, ATTRIBUTES(ints_attribute("perm", order)), 1, 1, &x),
                         OUTCOME_KNOWN);
        ck_assert(memcmp(call.out[0].constant->data, expected->data, (size_t)(x->count * element_width(type))) == 0);
    }
}

static const ElementType widths[] = {TYPE_UINT8, TYPE_FLOAT16, TYPE_FLOAT, TYPE_INT64, TYPE_COMPLEX128};

START_TEST(ragged_tiles_come_out_right)
{
    for (int i = 0; i < COUNT_OF(widths); i++) {
        check_on_every_path(widths[i], INTS(64, 64), INTS(1, 0));
        check_on_every_path(widths[i], INTS(9, 301), INTS(1, 0));
        check_on_every_path(widths[i], INTS(3, 37, 2, 45), INTS(2, 3, 0, 1));
        check_on_every_path(widths[i], INTS(35, 3, 41), INTS(2, 1, 0));
        check_on_every_path(widths[i], INTS(5, 40, 33), INTS(1, 0, 2));
    }
}
END_TEST

START_TEST(threads_share_a_large_one)
{
    for (int i = 0; i < COUNT_OF(widths); i++)
        check_on_every_path(widths[i], INTS(1031, 3100 / element_width(widths[i])), INTS(1, 0));
}
END_TEST

SUITE(transpose, ragged_tiles_come_out_right, threads_share_a_large_one)
