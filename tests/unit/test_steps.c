/* Options, callbacks and the steps on a model, through the public interface. */
#include "config.h"
#include "src/base/text.h"
#include "tests/unit/files.h"
#include "tests/unit/public.h"

#include <string.h>

static const char foldable[] = "Neg w -> v\nIdentity x -> i\nAdd i v -> y";

static void set(onnxfold_context *context, const char *key, const char *value)
{
    assert_status(context, onnxfold_set_option(context, key, value), ONNXFOLD_OK);
}

START_TEST(the_one_call_forms_write_what_the_steps_do)
{
    enter_new_folder();
    onnxfold_context *context = new_context();
    String input = new_model_bytes(foldable);
    write_file("in.onnx", input.data, input.size);
    assert_status(context, onnxfold_simplify_file(context, "in.onnx", "out.onnx"), ONNXFOLD_OK);
    String written = read_file("out.onnx");

    void *bytes;
    size_t size;
    assert_status(context, onnxfold_simplify_bytes(context, input.data, input.size, &bytes, &size), ONNXFOLD_OK);
    ck_assert(size == written.size && memcmp(bytes, written.data, size) == 0);
    onnxfold_free(bytes);

    onnxfold_model *model;
    assert_status(context, onnxfold_load_file(context, "out.onnx", &model), ONNXFOLD_OK);
    ck_assert(nodes_of(model, "Add") == 1 && nodes_of(model, "Neg") == 0 && nodes_of(model, "Identity") == 0);
    ck_assert_str_eq(onnxfold_model_dependency(model, 0), "out.onnx");
    ck_assert_ptr_null(onnxfold_model_dependency(model, 1));
    onnxfold_model_free(model);
}
END_TEST

START_TEST(a_failure_leaves_no_result)
{
    enter_new_folder();
    onnxfold_context *context = new_context();
    void *bytes = &bytes;
    size_t size = 1;
    assert_status(context, onnxfold_simplify_bytes(context, "junk", 4, &bytes, &size), ONNXFOLD_BAD_MODEL);
    ck_assert(!bytes && !size);
    assert_status(context, onnxfold_simplify_file(context, "absent.onnx", "out.onnx"), ONNXFOLD_IO_ERROR);
    assert_error_has(context, "absent.onnx");
    assert_status(context, onnxfold_simplify_file(context, "absent.onnx", NULL), ONNXFOLD_BAD_ARGUMENT);
    assert_status(context, onnxfold_simplify_file(NULL, "absent.onnx", "out.onnx"), ONNXFOLD_BAD_ARGUMENT);
    assert_status(context, onnxfold_save_file(new_model(context, foldable), "absent/out.onnx"), ONNXFOLD_IO_ERROR);
    assert_error_has(context, "cannot write absent/out.onnx: No such file");
    ck_assert_int_eq(for_each_file(".", NULL), 0);
}
END_TEST

START_TEST(inputs_and_outputs_are_named_as_they_now_are)
{
    onnxfold_context *context = new_context();
    onnxfold_model *model = new_model(context, "Exp x -> a\nSin a -> b\nCos b -> y");
    ck_assert_str_eq(onnxfold_model_input_name(model, 0), "x");
    ck_assert_str_eq(onnxfold_model_output_name(model, 0), "y");
    set(context, "inputs", "a");
    set(context, "outputs", "y,b");
    assert_status(context, onnxfold_optimize(model), ONNXFOLD_OK);
    ck_assert_str_eq(onnxfold_model_input_name(model, 0), "a");
    ck_assert_str_eq(onnxfold_model_output_name(model, 1), "b");
    ck_assert(!onnxfold_model_input_name(model, 1) && !onnxfold_model_output_name(model, 2));
    ck_assert(!onnxfold_model_input_name(NULL, 0) && !onnxfold_model_output_name(NULL, 0));
}
END_TEST

static void note_log(void *lines, onnxfold_log_level level, const char *text)
{
    VEC_PUSH(test_arena, (Names *)lines, arena_format(test_arena, "%d %s", (int)level, text));
}

static void note_step(void *steps, const char *step, double done)
{
    ck_assert(done <= 1);
    if (!names_contain(*(Names *)steps, step))
        VEC_PUSH(test_arena, (Names *)steps, step);
}

START_TEST(callbacks_follow_the_work)
{
    onnxfold_context *context = new_context();
    Names lines = {0}, steps = {0};
    onnxfold_on_log(context, note_log, &lines);
    onnxfold_on_progress(context, note_step, &steps);
    set(context, "verbose", NULL);
    set(context, "check", NULL);
    set(context, "explain", "Neg");
    assert_status(context, onnxfold_optimize(new_model(context, foldable)), ONNXFOLD_OK);
    ck_assert(names_contain(lines, "3 remove-identity: i") && names_contain(lines, "2 No Neg is left."));
    ck_assert_ptr_nonnull(strstr(lines.at[lines.count - 1], "1 the check passed"));
    ck_assert(names_contain(steps, "optimizing") && names_contain(steps, "checking"));

    lines.count = steps.count = 0;
    onnxfold_on_progress(context, NULL, NULL);
    onnxfold_reset_options(context);
    set(context, "require_static", NULL);
    assert_status(context, onnxfold_optimize(new_model(context, foldable)), ONNXFOLD_CHECK_FAILED);
    ck_assert(lines.count == 1 && lines.at[0][0] == '0' && strstr(lines.at[0], "--dim batch=N") && !steps.count);
}
END_TEST

static int note_arity(void *arity, onnxfold_call *call)
{
    *(int *)arity = 10 * onnxfold_call_input_count(call) + onnxfold_call_output_count(call);
    return 0;
}

START_TEST(a_lent_call_has_the_nodes_arity)
{
    onnxfold_context *context = new_context();
    int arity = 0;
    onnxfold_on_fold(context, note_arity, &arity);
    assert_status(context, onnxfold_optimize(new_model(context, "Sum w w w -> y")), ONNXFOLD_OK);
    ck_assert_int_eq(arity, 31);
}
END_TEST

START_TEST(listed_options_are_taken_as_their_kinds_say)
{
    onnxfold_context *context = new_context();
    size_t count = 0;
    for (const onnxfold_option *option; (option = onnxfold_option_at(count)); count++) {
        if (!option->group)
            continue;
        bool needs_value = option->kind == ONNXFOLD_OPTION_VALUE || option->kind == ONNXFOLD_OPTION_LIST;
        ck_assert(*option->summary && (option->kind == ONNXFOLD_OPTION_SWITCH) == !*option->argument);
        onnxfold_reset_options(context);
        assert_status(context, onnxfold_set_option(context, option->key, NULL),
                      needs_value || option->command_only ? ONNXFOLD_BAD_ARGUMENT : ONNXFOLD_OK);
    }
    ck_assert_uint_gt(count, 30);
    set(context, "input-shape", "x:1,3");
    set(context, "--fold-all", "0");
    ck_assert_str_eq(onnxfold_version(), PACKAGE_VERSION);
}
END_TEST

START_TEST(listed_rules_can_be_skipped)
{
    onnxfold_context *context = new_context();
    Names levels = split_text(test_arena, "exact default aggressive", " ");
    size_t count = 0;
    for (; onnxfold_rule_name(count); count++) {
        ck_assert(names_contain(levels, onnxfold_rule_level(count)) && *onnxfold_rule_summary(count));
        set(context, "skip_optimization", onnxfold_rule_name(count));
    }
    ck_assert(!onnxfold_rule_level(count) && !onnxfold_rule_summary(count) && !onnxfold_rule_name(SIZE_MAX));
    onnxfold_model *model = new_model(context, foldable);
    assert_status(context, onnxfold_optimize(model), ONNXFOLD_OK);
    ck_assert(nodes_of(model, "Neg") == 1 && nodes_of(model, "Identity") == 1);
}
END_TEST

START_TEST(listed_targets_can_be_chosen_and_shown)
{
    onnxfold_context *context = new_context();
    size_t count = 0;
    char *json;
    for (; onnxfold_target_name(count); count++) {
        ck_assert(*onnxfold_target_summary(count));
        set(context, "target", onnxfold_target_name(count));
        assert_status(context, onnxfold_target_json(context, &json), ONNXFOLD_OK);
        ck_assert(strstr(json, "\"version\": 1"));
        onnxfold_free(json);
    }
    ck_assert(count > 0 && !onnxfold_target_summary(count) && !onnxfold_target_name(SIZE_MAX));
    assert_status(context, onnxfold_target_json(context, NULL), ONNXFOLD_BAD_ARGUMENT);
}
END_TEST

SUITE(steps, the_one_call_forms_write_what_the_steps_do, a_failure_leaves_no_result,
      inputs_and_outputs_are_named_as_they_now_are, callbacks_follow_the_work, a_lent_call_has_the_nodes_arity,
      listed_options_are_taken_as_their_kinds_say, listed_rules_can_be_skipped, listed_targets_can_be_chosen_and_shown)
