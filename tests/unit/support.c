#include "tests/unit/support.h"

#include "src/base/table.h"

Env *test_env;
Arena *test_arena;
static uint64_t draws;

static void set_up(void)
{
    test_env = env_new();
    ck_assert_ptr_nonnull(test_env);
    test_arena = arena_new(test_env);
    draws = 0;
}

static void tear_down(void)
{
    arena_free(test_arena);
    env_free(test_env);
}

Suite *suite_of(const char *name, const TTest *const *tests)
{
    Suite *suite = suite_create(name);
    TCase *group = tcase_create(name);
    tcase_add_checked_fixture(group, set_up, tear_down);
    tcase_set_timeout(group, 300);
    for (; *tests; tests++)
        tcase_add_test(group, *tests);
    suite_add_tcase(suite, group);
    return suite;
}

int64_t random_below(int64_t bound)
{
    return (int64_t)(hash_mix(1, draws++) % (uint64_t)bound);
}

Outcome run_operator(Call *call, OpKind kind, Attributes attributes, int output_count, int input_count,
                     const Tensor *const *inputs)
{
    const Fact **in = NEW(test_arena, const Fact *, input_count);
    for (int i = 0; i < input_count; i++) {
        if (inputs[i]) {
            Fact fact = fact_of_tensor(test_arena, inputs[i]);
            in[i] = COPY(test_arena, Fact, &fact, 1);
        }
    }
    *call = (Call){.signature = newest_signature(kind),
                   .attributes = attributes,
                   .input_count = input_count,
                   .output_count = output_count,
                   .in = in};
    return evaluate(evaluator_new(test_arena), test_arena, call, INFER_AND_COMPUTE);
}
