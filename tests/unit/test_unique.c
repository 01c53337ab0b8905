#include "tests/unit/support.h"

#include <math.h>

static const Tensor *vector_of(ElementType type, Ints values)
{
    return tensor_of_ints(test_arena, type, INTS(values.count), values.at);
}

static void assert_output(const Call *call, int index, Ints expected)
{
    const Tensor *actual = call->out[index].constant;
    ck_assert(ints_equal((Ints){tensor_ints(test_arena, actual), (int)actual->count}, expected));
}

static Outcome unique(Call *call, const Tensor *x, bool sorted)
{
    return run_operator(call, OP_UNIQUE, ATTRIBUTES(int_attribute("sorted", sorted)), 4, 1, &x);
}

START_TEST(first_seen_order_in_every_number_type)
{
    for (ElementType type = TYPE_FLOAT; type <= TYPE_UINT64; type++) {
        if (!is_real(type) && !is_integer(type))
            continue;
        Call call;
        ck_assert_int_eq(unique(&call, vector_of(type, INTS(2, 3, 3, 1, 5, 3)), false), OUTCOME_KNOWN);
        ck_assert_int_eq(call.out[0].type, type);
        assert_output(&call, 0, INTS(2, 3, 1, 5));
        assert_output(&call, 1, INTS(0, 1, 3, 4));
        assert_output(&call, 2, INTS(0, 1, 1, 2, 3, 1));
        assert_output(&call, 3, INTS(1, 3, 1, 1));
    }
}
END_TEST

START_TEST(microsoft_form_has_three_outputs)
{
    Call call;
    const Tensor *x = vector_of(TYPE_FLOAT, INTS(2, 3, 3, 1, 5, 3));
    ck_assert_int_eq(run_operator(&call, OP_MS_UNIQUE, NO_ATTRIBUTES, 3, 1, &x), OUTCOME_KNOWN);
    assert_output(&call, 0, INTS(2, 3, 1, 5));
    assert_output(&call, 1, INTS(0, 1, 1, 2, 3, 1));
    assert_output(&call, 2, INTS(1, 3, 1, 1));
}
END_TEST

START_TEST(sorting_respects_the_sign)
{
    Call call;
    unique(&call, vector_of(TYPE_INT64, INTS(INT64_MAX, -1, INT64_MIN, 0, -1)), true);
    assert_output(&call, 0, INTS(INT64_MIN, -1, 0, INT64_MAX));
    assert_output(&call, 2, INTS(3, 1, 0, 2, 1));
    unique(&call, vector_of(TYPE_UINT64, INTS(-1, 0, INT64_MAX)), true);
    assert_output(&call, 1, INTS(1, 2, 0));
}
END_TEST

START_TEST(zeros_are_equal_and_nan_declines)
{
    Call call;
    const double reals[] = {-0.0, -INFINITY, 0.0, NAN};
    unique(&call, tensor_of_reals(test_arena, TYPE_FLOAT, INTS(3), reals), true);
    assert_output(&call, 3, INTS(1, 2));
    ck_assert_int_eq(unique(&call, tensor_of_reals(test_arena, TYPE_FLOAT, INTS(4), reals), true), OUTCOME_DECLINED);
}
END_TEST

/* Multiples of 2^32 would all share a slot under a weak hash, and the work charged would show it. */
START_TEST(many_values_take_linear_work)
{
    enum { COUNT = 200000, DISTINCT = 50000 };
    Tensor *x = tensor_new(test_arena, TYPE_INT64, INTS(COUNT));
    for (int64_t i = 0; i < COUNT; i++)
        tensor_set_int(x, i, (DISTINCT - i % DISTINCT) << 32);
    Call call;
    ck_assert_int_eq(unique(&call, x, true), OUTCOME_KNOWN);
    ck_assert_int_lt(evaluator_new(test_arena)->budget.work - call.evaluator->budget.work, 64 * COUNT);
    ck_assert_int_eq(call.out[0].constant->count, DISTINCT);
    int64_t faults = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        int64_t group = tensor_int(call.out[2].constant, i);
        faults += group != DISTINCT - 1 - i % DISTINCT || tensor_int(call.out[0].constant, group) != tensor_int(x, i) ||
                  tensor_int(call.out[1].constant, group) != i % DISTINCT ||
                  tensor_int(call.out[3].constant, group) != COUNT / DISTINCT;
    }
    ck_assert_int_eq(faults, 0);
}
END_TEST

/* Each range lies unbroken in the table, so they overlap there. */
START_TEST(ranges_of_identifiers_take_linear_work)
{
    enum { RANGES = 16, LENGTH = 4000, COUNT = 2 * RANGES * LENGTH };
    Tensor *x = tensor_new(test_arena, TYPE_INT64, INTS(COUNT));
    for (int64_t i = 0; i < COUNT; i++)
        tensor_set_int(x, i, (i / LENGTH % RANGES << 40) + i % LENGTH);
    Call call;
    ck_assert_int_eq(unique(&call, x, false), OUTCOME_KNOWN);
    ck_assert_int_lt(evaluator_new(test_arena)->budget.work - call.evaluator->budget.work, 32 * COUNT);
    int64_t faults = 0;
    for (int64_t i = 0; i < COUNT; i++)
        faults += tensor_int(call.out[2].constant, i) != i % (RANGES * LENGTH);
    ck_assert_int_eq(faults, 0);
}
END_TEST

START_TEST(unread_outputs_are_not_computed)
{
    Fact x = fact_of_tensor(test_arena, vector_of(TYPE_INT32, INTS(7, 4, 7)));
    Call call = {.signature = newest_signature(OP_UNIQUE),
                 .input_count = 1,
                 .output_count = 4,
                 .in = (const Fact *[]){&x},
                 .wanted = (const bool[]){false, false, false, true}};
    ck_assert_int_eq(evaluate(evaluator_new(test_arena), test_arena, &call, INFER_AND_COMPUTE), OUTCOME_KNOWN);
    ck_assert(!call.out[0].constant && !call.out[1].constant && !call.out[2].constant);
    assert_output(&call, 3, INTS(1, 2));
}
END_TEST

SUITE(unique, first_seen_order_in_every_number_type, microsoft_form_has_three_outputs, sorting_respects_the_sign,
      zeros_are_equal_and_nan_declines, many_values_take_linear_work, ranges_of_identifiers_take_linear_work,
      unread_outputs_are_not_computed)
