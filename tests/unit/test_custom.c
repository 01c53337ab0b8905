/* Custom operators, the veto, and values by name. */
#include "tests/unit/public.h"

#include <pthread.h>

static onnxfold_status like_input(void *data, onnxfold_call *call)
{
    (void)data;
    return onnxfold_call_declare_like(call, 0, ONNXFOLD_UNDEFINED, 0);
}

static onnxfold_status multiply(void *factor, onnxfold_call *call)
{
    const onnxfold_value *input = onnxfold_call_input(call, 0);
    const float *x = onnxfold_value_data(input, ONNXFOLD_FLOAT);
    float *y = onnxfold_call_allocate(call, 0, ONNXFOLD_UNKNOWN, NULL);
    for (int64_t i = 0; y && i < onnxfold_value_count(input); i++)
        y[i] = x[i] * *(const float *)factor;
    return y ? ONNXFOLD_OK : ONNXFOLD_DECLINED;
}

static onnxfold_context *context_with_multiples(void)
{
    static float two = 2, three = 3;
    onnxfold_context *context = new_context();
    onnxfold_register_operator(context, "com.example", "Twice", like_input, multiply, &three);
    onnxfold_register_operator(context, "com.example", "Twice", like_input, multiply, &two);
    onnxfold_register_operator(context, "com.example", "Thrice", like_input, multiply, &three);
    onnxfold_reset_options(context);
    return context;
}

static onnxfold_context *context_with(onnxfold_kernel *infer, onnxfold_kernel *compute, void *data)
{
    onnxfold_context *context = new_context();
    assert_status(context, onnxfold_register_operator(context, "com.example", "Op", infer, compute, data), ONNXFOLD_OK);
    return context;
}

static onnxfold_model *optimized(onnxfold_context *context, const char *lines)
{
    onnxfold_model *model = new_model(context, lines);
    assert_status(context, onnxfold_optimize(model), ONNXFOLD_OK);
    return model;
}

static const char *named(onnxfold_model *model, const char *name)
{
    const onnxfold_value *value;
    return onnxfold_model_value(model, name, &value) ? "missing" : value_text(value);
}

START_TEST(a_custom_operator_folds_with_its_neighbours)
{
    onnxfold_context *context = context_with_multiples();
    const char *lines = "Neg w -> a\n.Twice a -> b\n.Thrice a -> c\nAdd b c -> y";
    ck_assert_str_eq(named(optimized(context, lines), "y"), "float[3] = -5 -10 -15");
    ck_assert_int_eq(nodes_of(optimized(new_context(), lines), "com.example.Twice"), 1);

    onnxfold_call *call = new_call(context, "com.example", "Twice", 0);
    onnxfold_call_add_input(call, ONNXFOLD_FLOAT, 0, NULL, (float[]){21});
    assert_status(context, onnxfold_evaluate(call, 1), ONNXFOLD_OK);
    ck_assert_str_eq(value_text(onnxfold_call_output(call, 0)), "float[] = 42");
}
END_TEST

START_TEST(shapes_pass_through_and_only_equal_operators_merge)
{
    onnxfold_model *model = optimized(context_with_multiples(), ".Twice x -> a\n.Thrice x -> b\n.Thrice x -> c\n"
                                                                "Shape x -> s\nReshape a s -> d\nMax d b c -> y");
    ck_assert_str_eq(named(model, "y"), "float[batch,3]");
    ck_assert_int_eq(nodes_of(model, "Reshape"), 0);
    ck_assert_int_eq(nodes_of(model, "com.example.Twice"), 1);
    ck_assert_int_eq(nodes_of(model, "com.example.Thrice"), 1);
}
END_TEST

static onnxfold_status swap_axes(void *data, onnxfold_call *call)
{
    (void)data;
    ck_assert_str_eq(onnxfold_call_domain(call), "com.example");
    ck_assert_str_eq(onnxfold_call_name(call), "y");
    ck_assert_int_eq(onnxfold_call_opset(call), 2);
    ck_assert_ptr_null(onnxfold_call_attribute(call, "absent"));
    onnxfold_call_declare(call, 0, ONNXFOLD_FLOAT, 4, (int64_t[]){ONNXFOLD_UNKNOWN, 7, ONNXFOLD_UNKNOWN, 1});
    onnxfold_call_declare(call, 1, ONNXFOLD_FLOAT, 0, NULL);
    onnxfold_call_copy_dim(call, 0, 0, 0, -1);
    onnxfold_call_copy_dim(call, 0, 2, 0, 5);
    return onnxfold_call_copy_dim(call, 0, -1, 0, 0);
}

START_TEST(inference_copies_single_dimensions)
{
    ck_assert_str_eq(named(optimized(context_with(swap_axes, NULL, NULL), ".Op x -> y"), "y"), "float[3,7,?,batch]");
}
END_TEST

static onnxfold_status some_floats(void *data, onnxfold_call *call)
{
    (void)data;
    return onnxfold_call_declare(call, 0, ONNXFOLD_FLOAT, 1, NULL);
}

static onnxfold_status zeros(void *length, onnxfold_call *call)
{
    return onnxfold_call_allocate(call, 0, 1, length) ? ONNXFOLD_OK : ONNXFOLD_DECLINED;
}

static onnxfold_status give_up(void *status, onnxfold_call *call)
{
    if (*(onnxfold_status *)status)
        onnxfold_call_decline(call, "not today");
    return *(onnxfold_status *)status;
}

static bool stays(onnxfold_context *context)
{
    return nodes_of(optimized(context, ".Op w -> y"), "com.example.Op") == 1;
}

START_TEST(a_kernel_chooses_its_shape_within_the_budget)
{
    ck_assert_str_eq(named(optimized(context_with(some_floats, zeros, (int64_t[]){2}), ".Op w -> y"), "y"),
                     "float[2] = 0 0");
    ck_assert(stays(context_with(some_floats, zeros, (int64_t[]){INT64_C(1) << 40})));
    ck_assert(stays(context_with(some_floats, zeros, (int64_t[]){INT64_MAX})));
}
END_TEST

START_TEST(a_node_stays_unless_its_kernel_gives_a_result)
{
    ck_assert(stays(context_with(like_input, NULL, NULL)));
    ck_assert(stays(context_with(like_input, give_up, &(onnxfold_status){ONNXFOLD_DECLINED})));
    ck_assert(stays(context_with(like_input, give_up, &(onnxfold_status){ONNXFOLD_OK})));
    ck_assert(stays(context_with(give_up, zeros, &(onnxfold_status){ONNXFOLD_OK})));
}
END_TEST

static onnxfold_status misallocate(void *returned, onnxfold_call *call)
{
    ck_assert_ptr_null(onnxfold_call_allocate(call, 0, 1, (int64_t[]){4}));
    *(bool *)returned = true;
    return ONNXFOLD_OK;
}

START_TEST(a_failure_waits_for_the_callback_to_return)
{
    bool returned = false;
    onnxfold_context *context = context_with(like_input, misallocate, &returned);
    assert_status(context, onnxfold_optimize(new_model(context, ".Op w -> y")), ONNXFOLD_BAD_ARGUMENT);
    assert_error_has(context, "Op y: output 0 is allocated in another shape than the declared float[3]");
    ck_assert(returned);

    context = context_with(like_input, give_up, &(onnxfold_status){ONNXFOLD_NO_MEMORY});
    assert_status(context, onnxfold_optimize(new_model(context, ".Op w -> y")), ONNXFOLD_NO_MEMORY);
    assert_error_has(context, "Op y: not today");
}
END_TEST

static int veto_negation(void *data, onnxfold_call *call)
{
    (void)data;
    if (strcmp(onnxfold_call_op_type(call), "Neg") != 0)
        return 0;
    ck_assert_str_eq(value_text(onnxfold_call_input(call, 0)), "float[3] = 1 4 9");
    ck_assert_str_eq(value_text(onnxfold_call_output(call, 0)), "float[3] = -1 -4 -9");
    return 1;
}

START_TEST(a_vetoed_node_outlives_its_readers_folds)
{
    const char *lines = "Mul w w -> a\nNeg a -> b\nExp b -> y";
    onnxfold_context *context = new_context();
    onnxfold_on_fold(context, veto_negation, NULL);
    onnxfold_model *model = optimized(context, lines);
    ck_assert_int_eq(nodes_of(model, "Mul"), 0);
    ck_assert_int_eq(nodes_of(model, "Neg"), 1);
    ck_assert_str_eq(named(model, "y"), "float[3]");
    onnxfold_on_fold(context, NULL, NULL);
    ck_assert_int_eq(nodes_of(optimized(context, lines), "Neg"), 0);
}
END_TEST

START_TEST(values_are_found_by_name)
{
    onnxfold_context *context = new_context();
    onnxfold_model *model =
        new_model(context, "Identity x -> gone\nMatMul gone w -> dot\n.Op dot -> odd\nExp odd -> y");
    ck_assert_str_eq(named(model, "x"), "float[batch,3]");
    ck_assert_str_eq(named(model, "gone"), "?");
    assert_status(context, onnxfold_optimize(model), ONNXFOLD_OK);
    ck_assert_str_eq(named(model, "w"), "float[3] = 1 2 3");
    ck_assert_str_eq(named(model, "dot"), "float[batch]");
    ck_assert_str_eq(named(model, "odd"), "?");
    ck_assert_str_eq(named(model, "gone"), "missing");
    assert_error_has(context, "no value named gone");
    ck_assert_str_eq(value_text(NULL), "?");
}
END_TEST

START_TEST(values_are_inferred_without_rewriting)
{
    onnxfold_context *context = new_context();
    onnxfold_set_option(context, "stop_after", "0");
    ck_assert_str_eq(named(optimized(context, "Identity x -> copy\nExp copy -> y"), "copy"), "float[batch,3]");
}
END_TEST

START_TEST(the_check_runs_custom_operators_and_vetoed_nodes)
{
    onnxfold_context *context = context_with_multiples();
    onnxfold_set_option(context, "check", NULL);
    onnxfold_on_fold(context, veto_negation, NULL);
    ck_assert_int_eq(nodes_of(optimized(context, "Mul w w -> a\nNeg a -> b\n.Twice x -> c\nAdd b c -> y"), "Neg"), 1);
}
END_TEST

typedef struct Worker {
    pthread_t thread;
    onnxfold_model *models[50];
    float factor;
} Worker;

static void *work(void *data)
{
    Worker *worker = data;
    for (int i = 0; i < COUNT_OF(worker->models); i++)
        onnxfold_optimize(worker->models[i]);
    return NULL;
}

START_TEST(contexts_work_on_separate_threads_at_once)
{
    Worker workers[4];
    for (int i = 0; i < COUNT_OF(workers); i++) {
        workers[i].factor = (float)i + 1;
        onnxfold_context *context = context_with(like_input, multiply, &workers[i].factor);
        for (int j = 0; j < COUNT_OF(workers[i].models); j++)
            workers[i].models[j] = new_model(context, ".Op w -> a\nMatMul a w -> y");
    }
    for (int i = 0; i < COUNT_OF(workers); i++)
        ck_assert_int_eq(pthread_create(&workers[i].thread, NULL, work, &workers[i]), 0);
    for (int i = 0; i < COUNT_OF(workers); i++) {
        pthread_join(workers[i].thread, NULL);
        for (int j = 0; j < COUNT_OF(workers[i].models); j++)
            ck_assert_str_eq(named(workers[i].models[j], "y"), arena_format(test_arena, "float[] = %d", 14 * (i + 1)));
    }
}
END_TEST

SUITE(custom, a_custom_operator_folds_with_its_neighbours, shapes_pass_through_and_only_equal_operators_merge,
      inference_copies_single_dimensions, a_kernel_chooses_its_shape_within_the_budget,
      a_node_stays_unless_its_kernel_gives_a_result, a_failure_waits_for_the_callback_to_return,
      a_vetoed_node_outlives_its_readers_folds, values_are_found_by_name, values_are_inferred_without_rewriting,
      the_check_runs_custom_operators_and_vetoed_nodes, contexts_work_on_separate_threads_at_once)
