/* A deferred tensor is not computed again for each of its many readers. */
#include "tests/unit/support.h"

#include "src/tensor/compare.h"

enum { ROWS = 40, TABLES = 3, SHORT_ROW = 8, DEFERRED_ROW = 1 << 14 };

typedef struct Counted {
    Deferred deferred;
    int64_t first, count;
    int *runs;
} Counted;

static Tensor *count_upwards(Arena *arena, const Deferred *deferred)
{
    const Counted *counted = (const Counted *)deferred;
    Tensor *numbers = tensor_new(arena, TYPE_INT32, INTS(counted->count));
    for (int64_t i = 0; i < counted->count; i++)
        tensor_set_int(numbers, i, counted->first + i);
    ++*counted->runs;
    return numbers;
}

static Tensor *gather_row(Evaluator *evaluator, const Tensor *table, int64_t row)
{
    Fact data = fact_of_tensor(test_arena, table);
    Fact index = fact_of_tensor(test_arena, tensor_of_ints(test_arena, TYPE_INT64, NO_INTS, &row));
    Call call = {.signature = newest_signature(OP_GATHER),
                 .input_count = 2,
                 .output_count = 1,
                 .in = (const Fact *[]){&data, &index}};
    ck_assert_int_eq(evaluate(evaluator, test_arena, &call, INFER_AND_COMPUTE), OUTCOME_KNOWN);
    return call.out[0].constant;
}

/* Takes each row of each table, by turns, and returns how often a table was computed. */
static int runs_for_rows(int64_t length, int tables_kept)
{
    Evaluator *evaluator = evaluator_new(test_arena);
    evaluator->defer = true;
    int64_t count = ROWS * length;
    cache_busy_inputs(evaluator, test_arena, tables_kept * count * (int64_t)sizeof(int32_t));
    int runs = 0;
    Tensor *tables[TABLES];
    for (int i = 0; i < TABLES; i++) {
        Counted counted = {{.compute = count_upwards, .size = sizeof counted}, i * count, count, &runs};
        tables[i] = tensor_deferred(test_arena, TYPE_INT32, INTS(ROWS, length), &counted.deferred);
    }
    for (int i = 0; i < ROWS * TABLES; i++) {
        const Tensor *row = gather_row(evaluator, tables[i % TABLES], i / TABLES);
        ck_assert_int_eq(row->data == NULL, length == DEFERRED_ROW);
        ck_assert_int_eq(tensor_int(tensor_load(test_arena, row), 1), i % TABLES * count + i / TABLES * length + 1);
    }
    clear_input_cache(evaluator);
    return runs;
}

START_TEST(tables_that_are_read_by_turns_are_kept)
{
    ck_assert_int_lt(runs_for_rows(SHORT_ROW, TABLES), ROWS / 2);
}
END_TEST

START_TEST(deferred_rows_share_their_table)
{
    ck_assert_int_lt(runs_for_rows(DEFERRED_ROW, TABLES), ROWS / 2);
}
END_TEST

START_TEST(no_more_is_kept_than_allowed)
{
    ck_assert_int_gt(runs_for_rows(SHORT_ROW, 1), ROWS);
}
END_TEST

START_TEST(a_divisor_is_searched_for_zeros_once)
{
    for (int first = -ROWS; first <= 1; first++) {
        int runs = 0;
        Counted counted = {{.compute = count_upwards, .size = sizeof counted}, first, ROWS, &runs};
        const Tensor *divisor = tensor_deferred(test_arena, TYPE_INT32, INTS(ROWS), &counted.deferred);
        for (int reader = 0; reader < 2; reader++)
            ck_assert_int_eq(tensor_holds_zero(test_arena, divisor), first > -ROWS && first <= 0);
        ck_assert_int_eq(runs, 1);
    }
}
END_TEST

SUITE(input_cache, a_divisor_is_searched_for_zeros_once, tables_that_are_read_by_turns_are_kept,
      deferred_rows_share_their_table, no_more_is_kept_than_allowed)
