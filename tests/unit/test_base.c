/* Arenas, tables and strided loops. */
#include "tests/unit/support.h"

#include "src/base/closure.h"
#include "src/base/table.h"
#include "src/tensor/walk.h"

START_TEST(arena_memory_is_zeroed_aligned_and_apart)
{
    enum { PIECES = 200 };
    for (int round = 0; round < 3; round++) {
        ArenaMark mark = arena_mark(test_arena);
        unsigned char *pieces[PIECES];
        size_t sizes[PIECES];
        for (int i = 0; i < PIECES; i++) {
            sizes[i] = (size_t)random_below(i % 40 ? 3000 : 200000) + 1;
            pieces[i] = NEW(test_arena, unsigned char, sizes[i]);
            ck_assert_uint_eq((uintptr_t)pieces[i] % 8, 0);
            ck_assert(pieces[i][0] == 0 && memcmp(pieces[i], pieces[i] + 1, sizes[i] - 1) == 0);
            memset(pieces[i], i + 1, sizes[i]);
        }
        for (int i = 0; i < PIECES; i++)
            ck_assert(pieces[i][0] == i + 1 && memcmp(pieces[i], pieces[i] + 1, sizes[i] - 1) == 0);
        arena_rewind(test_arena, mark);
    }
}

static void double_it(void *number)
{
    *(int *)number *= 2;
}

static void add_one(void *number)
{
    ++*(int *)number;
}

START_TEST(cleanups_run_once_and_the_latest_first)
{
    Arena *arena = arena_new(test_env);
    int number = 5;
    arena_defer(arena, add_one, &number);
    ArenaMark mark = arena_mark(arena);
    arena_defer(arena, double_it, &number);
    arena_defer(arena, add_one, &number);
    arena_rewind(arena, mark);
    ck_assert_int_eq(number, 12);
    arena_free(arena);
    ck_assert_int_eq(number, 13);
}

static void allocate_words(void *count)
{
    NEW(test_arena, uint64_t, *(size_t *)count);
}

START_TEST(a_size_that_overflows_is_out_of_memory)
{
    size_t counts[] = {SIZE_MAX / 8 + 2, SIZE_MAX / 8};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        ck_assert(!env_try(test_env, allocate_words, &counts[i]));
        ck_assert_int_eq(test_env->status, STATUS_NO_MEMORY);
    }
}

START_TEST(a_vector_keeps_its_items_as_it_grows)
{
    VEC(int) numbers = {0};
    for (int i = 0; i < 50000; i++)
        VEC_PUSH(test_arena, &numbers, 3 * i);
    int right = 0;
    for (int i = 0; i < (int)numbers.count; i++)
        right += numbers.at[i] == 3 * i;
    ck_assert_int_eq(right, 50000);
}

START_TEST(names_are_found_by_their_text)
{
    static int items[2000];
    Table table = {test_arena};
    ck_assert_ptr_null(names_get(&table, ""));
    for (int i = 0; i < COUNT_OF(items); i += 2) {
        void **slot = names_slot(&table, arena_format(test_arena, "v%d", i));
        ck_assert_ptr_null(*slot);
        *slot = &items[i];
    }
    for (int i = 0; i < COUNT_OF(items); i++)
        ck_assert_ptr_eq(names_get(&table, arena_format(test_arena, "v%d", i)), i % 2 ? NULL : &items[i]);
    ck_assert_ptr_eq(*names_slot(&table, "v10"), &items[10]);
    ck_assert_uint_eq(table.count, COUNT_OF(items) / 2);
}

static bool same_address(const void *stored, const void *sought)
{
    return stored == sought;
}

START_TEST(keys_that_share_a_hash_stay_apart)
{
    static int keys[100];
    const uint64_t hashes[] = {0, 1, UINT64_MAX};
    Table table = {test_arena};
    for (int i = 1; i < COUNT_OF(keys); i++)
        table_slot(&table, hashes[i % 3], &keys[i], same_address)->item = &keys[i];
    for (int i = 0; i < COUNT_OF(keys); i++)
        ck_assert_ptr_eq(table_get(&table, hashes[i % 3], &keys[i], same_address), i ? &keys[i] : NULL);
}

static int64_t offset_at(Ints dims, const int64_t *strides, int64_t position)
{
    int64_t offset = 0;
    for (int axis = dims.count; axis-- > 0; position /= dims.at[axis])
        offset += position % dims.at[axis] * strides[axis];
    return offset;
}

START_TEST(a_walk_visits_each_position_of_its_range_once)
{
    for (int trial = 0; trial < 2000; trial++) {
        int64_t sizes[4], random_strides[4];
        Ints dims = {sizes, (int)random_below(5)};
        for (int axis = 0; axis < dims.count; axis++) {
            sizes[axis] = random_below(20) ? random_below(4) + 1 : 0;
            random_strides[axis] = random_below(7) - 2;
        }
        const int64_t *strides[] = {dense_strides(test_arena, dims), random_strides};
        int operands = 1 + (trial % 4 > 0);
        const Walk *walk = walk_new(test_arena, dims, operands, strides);
        int64_t to = random_below(ints_product(dims) + 1), next = random_below(to + 1), wrong = 0;
        for (Row row = walk_rows(walk, next, to, 0); walk_next(&row); next += row.length) {
            wrong += row.position != next;
            for (int64_t i = 0; i < row.length; i++)
                for (int k = 0; k < operands; k++)
                    wrong += row.offsets[k] + i * row.steps[k] != offset_at(dims, strides[k], next + i);
        }
        ck_assert_msg(!wrong && next == to && (operands > 1 || walk->rank == 1 || !to), "trial %d", trial);
    }
}

START_TEST(a_broadcast_axis_has_no_stride)
{
    ck_assert(ints_equal((Ints){broadcast_strides(test_arena, INTS(2, 1, 3), 4), 4}, INTS(0, 3, 0, 1)));
}

START_TEST(the_best_closure_is_that_of_trying_every_choice)
{
    enum { ITEMS = 8, EDGES = 9 };
    for (int trial = 0; trial < 500; trial++) {
        Closure closure = {test_arena};
        ClosureItem *items[ITEMS];
        int64_t gains[ITEMS], from[EDGES], to[EDGES], best = 0;
        for (int i = 0; i < ITEMS; i++)
            items[i] = closure_add(&closure, gains[i] = random_below(11) - 5);
        for (int i = 0; i < EDGES; i++)
            closure_require(&closure, items[from[i] = random_below(ITEMS)], items[to[i] = random_below(ITEMS)]);
        unsigned smallest = 0; /* a subset of every other best choice, so it comes first */
        for (unsigned choice = 1; choice < 1U << ITEMS; choice++) {
            int64_t gain = 0;
            for (int i = 0; i < ITEMS; i++)
                gain += choice >> i & 1 ? gains[i] : 0;
            for (int i = 0; i < EDGES; i++)
                gain = choice >> from[i] & 1 && !(choice >> to[i] & 1) ? 0 : gain;
            smallest = gain > best ? choice : smallest;
            best = gain > best ? gain : best;
        }
        ck_assert_int_eq(closure_solve(&closure), best);
        for (int i = 0; i < ITEMS; i++)
            ck_assert_int_eq(is_chosen(items[i]), smallest >> i & 1);
    }
}

SUITE(base, the_best_closure_is_that_of_trying_every_choice, arena_memory_is_zeroed_aligned_and_apart,
      cleanups_run_once_and_the_latest_first, a_size_that_overflows_is_out_of_memory,
      a_vector_keeps_its_items_as_it_grows, names_are_found_by_their_text, keys_that_share_a_hash_stay_apart,
      a_walk_visits_each_position_of_its_range_once, a_broadcast_axis_has_no_stride)
