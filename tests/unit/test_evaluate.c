/* onnxfold_evaluate: one operator on the caller's tensors. */
#include "tests/unit/public.h"

static const float six[] = {2, 3, 3, 1, 5, 3};

static onnxfold_call *call_on_six(onnxfold_context *context, const char *op_type, Ints dims)
{
    onnxfold_call *call = new_call(context, NULL, op_type, 0);
    onnxfold_call_add_input(call, ONNXFOLD_FLOAT, dims.count, dims.at, six);
    return call;
}

static const char *outputs_of(onnxfold_context *context, onnxfold_call *call, int count)
{
    assert_status(context, onnxfold_evaluate(call, count), ONNXFOLD_OK);
    const char *text = value_text(onnxfold_call_output(call, 0));
    for (int i = 1; i < count; i++)
        text = arena_format(test_arena, "%s; %s", text, value_text(onnxfold_call_output(call, i)));
    ck_assert_ptr_null(onnxfold_call_output(call, count));
    return text;
}

static void assert_fails(onnxfold_context *context, onnxfold_call *call, onnxfold_status status, const char *cause)
{
    assert_status(context, onnxfold_evaluate(call, 1), status);
    assert_error_has(context, cause);
}

START_TEST(attributes_take_their_declared_types)
{
    onnxfold_context *context = new_context();
    onnxfold_call *transpose = call_on_six(context, "Transpose", INTS(1, 2, 3));
    onnxfold_call_set_attribute(transpose, "perm", ONNXFOLD_INT32, 1, (int64_t[]){3}, (int32_t[]){0, 2, 1});
    ck_assert_str_eq(outputs_of(context, transpose, 1), "float[1,3,2] = 2 1 3 5 3 3");

    onnxfold_call *shrink = call_on_six(context, "Shrink", INTS(6));
    onnxfold_call_set_int(shrink, "lambd", 2);
    onnxfold_call_set_float(shrink, "bias", 0.5F);
    ck_assert_str_eq(outputs_of(context, shrink, 1), "float[6] = 0 2.5 2.5 0 4.5 2.5");

    onnxfold_call *einsum = call_on_six(context, "Einsum", INTS(2, 3));
    onnxfold_call_set_string(einsum, "equation", "ij->i");
    ck_assert_str_eq(outputs_of(context, einsum, 1), "float[2] = 8 9");
    onnxfold_call_set_int(einsum, "equation", 1);
    assert_fails(context, einsum, ONNXFOLD_BAD_ARGUMENT, "equation has the wrong type");
}
END_TEST

START_TEST(the_opset_chooses_the_version_and_inputs_can_be_omitted)
{
    onnxfold_context *context = new_context();
    onnxfold_call *old = new_call(context, "ai.onnx", "Clip", 6);
    onnxfold_call_add_input(old, ONNXFOLD_FLOAT, 1, (int64_t[]){6}, six);
    onnxfold_call_set_float(old, "max", 2);
    ck_assert_str_eq(outputs_of(context, old, 1), "float[6] = 2 2 2 1 2 2");

    onnxfold_call *newest = call_on_six(context, "Clip", INTS(6));
    onnxfold_call_add_input(newest, ONNXFOLD_UNDEFINED, 0, NULL, NULL);
    onnxfold_call_add_input(newest, ONNXFOLD_FLOAT, 0, NULL, six);
    ck_assert_str_eq(outputs_of(context, newest, 1), "float[6] = 2 2 2 1 2 2");
    ck_assert_ptr_null(onnxfold_call_input(newest, 1));
    ck_assert_ptr_null(onnxfold_value_data(onnxfold_call_output(newest, 0), ONNXFOLD_INT32));
}
END_TEST

START_TEST(mergeadd_has_synonyms_and_takes_integers)
{
    static const char *const names[] = {"mergeadd", "mergesum",     "add_n",       "addn",
                                        "AddN",     "accumulate_n", "accumulaten", "Sum"};
    onnxfold_context *context = new_context();
    for (int i = 0; i < COUNT_OF(names); i++) {
        onnxfold_call *call = new_call(context, "", names[i], 0);
        onnxfold_call_add_input(call, ONNXFOLD_INT32, 2, (int64_t[]){2, 1}, (int32_t[]){10, 20});
        onnxfold_call_add_input(call, ONNXFOLD_INT32, 1, (int64_t[]){2}, (int32_t[]){1, 2});
        onnxfold_call_add_input(call, ONNXFOLD_INT32, 0, NULL, (int32_t[]){100});
        ck_assert_str_eq(outputs_of(context, call, 1), "int32[2,2] = 111 112 121 122");
    }
}
END_TEST

START_TEST(unique_with_counts_has_either_index_type)
{
    onnxfold_context *context = new_context();
    onnxfold_call *call = call_on_six(context, "unique_with_counts", INTS(6));
    ck_assert_str_eq(outputs_of(context, call, 3), "float[4] = 2 3 1 5; int64[6] = 0 1 1 2 3 1; int64[4] = 1 3 1 1");
    onnxfold_call_set_int(call, "index_type", ONNXFOLD_INT32);
    ck_assert_str_eq(outputs_of(context, call, 3), "float[4] = 2 3 1 5; int32[6] = 0 1 1 2 3 1; int32[4] = 1 3 1 1");
    ck_assert_str_eq(outputs_of(context, call, 1), "float[4] = 2 3 1 5");
    assert_status(context, onnxfold_evaluate(call, 4), ONNXFOLD_BAD_ARGUMENT);
    onnxfold_call_set_int(call, "index_type", ONNXFOLD_INT8);
    assert_fails(context, call, ONNXFOLD_BAD_ARGUMENT, "index_type");

    onnxfold_call *empty = call_on_six(context, "UniqueWithCounts", INTS(0));
    ck_assert_str_eq(outputs_of(context, empty, 3), "float[0] =; int64[0] =; int64[0] =");
    assert_fails(context, new_call(context, NULL, "unique_with_counts", 0), ONNXFOLD_BAD_ARGUMENT, "too few");
}
END_TEST

START_TEST(identity_scales_and_transform_names_its_function)
{
    onnxfold_context *context = new_context();
    onnxfold_call *identity = call_on_six(context, "identity", INTS(3));
    onnxfold_call_set_float(identity, "scale", 1);
    ck_assert_str_eq(outputs_of(context, identity, 1), "float[3] = 2 3 3");
    onnxfold_call_set_float(identity, "scale", 0.5F);
    ck_assert_str_eq(outputs_of(context, identity, 1), "float[3] = 1 1.5 1.5");

    onnxfold_call *transform = call_on_six(context, "transform", INTS(2, 2));
    assert_fails(context, transform, ONNXFOLD_BAD_ARGUMENT, "function");
    onnxfold_call_set_string(transform, "function", "Softmax");
    assert_fails(context, transform, ONNXFOLD_BAD_ARGUMENT, "Softmax is not an elementwise");
    onnxfold_call_set_string(transform, "function", "thresholded_relu");
    onnxfold_call_set_float(transform, "alpha", 2);
    ck_assert_str_eq(outputs_of(context, transform, 1), "float[2,2] = 0 3 3 0");
}
END_TEST

START_TEST(elements_are_copied_and_cleaned)
{
    onnxfold_context *context = new_context();
    char text[] = "a\0b";
    onnxfold_call *concat = new_call(context, NULL, "StringConcat", 0);
    onnxfold_call_add_input(concat, ONNXFOLD_STRING, 0, NULL, &(onnxfold_string){text, 3});
    text[0] = 'z';
    onnxfold_call_add_input(concat, ONNXFOLD_STRING, 0, NULL, &(onnxfold_string){text, 1});
    ck_assert_str_eq(outputs_of(context, concat, 1), "string[]");
    const onnxfold_string *joined = onnxfold_value_data(onnxfold_call_output(concat, 0), ONNXFOLD_STRING);
    ck_assert(string_equal((String){joined->data, joined->size}, (String){"a\0bz", 4}));

    onnxfold_call *equal = new_call(context, NULL, "Equal", 0);
    onnxfold_call_add_input(equal, ONNXFOLD_BOOL, 1, (int64_t[]){2}, (uint8_t[]){255, 0});
    onnxfold_call_add_input(equal, ONNXFOLD_BOOL, 0, NULL, (uint8_t[]){1});
    ck_assert_str_eq(outputs_of(context, equal, 1), "bool[2] = 1 0");
}
END_TEST

START_TEST(declining_keeps_what_was_inferred)
{
    onnxfold_context *context = new_context();
    onnxfold_call *product = call_on_six(context, "MatMul", INTS(2, 3));
    onnxfold_call_add_input(product, ONNXFOLD_FLOAT, 2, (int64_t[]){3, ONNXFOLD_UNKNOWN}, NULL);
    assert_fails(context, product, ONNXFOLD_DECLINED, "an input is not known");
    ck_assert_str_eq(value_text(onnxfold_call_output(product, 0)), "float[2,?]");

    onnxfold_call *huge = new_call(context, NULL, "ConstantOfShape", 0);
    onnxfold_call_add_input(huge, ONNXFOLD_INT64, 1, (int64_t[]){2}, (int64_t[]){1000000, 1000000});
    assert_fails(context, huge, ONNXFOLD_DECLINED, "budget");
    ck_assert_str_eq(value_text(onnxfold_call_output(huge, 0)), "float[1000000,1000000]");

    assert_fails(context, call_on_six(context, "RandomUniformLike", INTS(6)), ONNXFOLD_DECLINED, "random");
    assert_fails(context, call_on_six(context, "SequenceConstruct", INTS(6)), ONNXFOLD_DECLINED, "not a tensor");
}
END_TEST

static int always(void *data)
{
    return !data;
}

START_TEST(failures_stick_and_name_their_cause)
{
    onnxfold_context *context = new_context();
    onnxfold_call *call;
    assert_status(context, onnxfold_call_new(context, "com.example", "mergeadd", 0, &call), ONNXFOLD_DECLINED);
    assert_error_has(context, "com.example.mergeadd is not known");
    ck_assert_ptr_null(call);
    ck_assert_int_eq(onnxfold_evaluate(call, 1), ONNXFOLD_BAD_ARGUMENT);
    assert_status(context, onnxfold_call_new(context, NULL, "Gelu", 13, &call), ONNXFOLD_DECLINED);

    call = call_on_six(context, "Neg", INTS(-2));
    assert_status(context, onnxfold_call_add_input(call, ONNXFOLD_FLOAT, 0, NULL, six), ONNXFOLD_BAD_ARGUMENT);
    assert_fails(context, call, ONNXFOLD_BAD_ARGUMENT, "cannot be -2");
    assert_fails(context, call_on_six(context, "Neg", INTS(-1)), ONNXFOLD_BAD_ARGUMENT, "fixed shape");
    assert_fails(context, call_on_six(context, "Neg", INTS(INT64_MAX, 2)), ONNXFOLD_BAD_ARGUMENT, "as large as");
    call = call_on_six(context, "Neg", INTS(6));
    ck_assert_ptr_null(onnxfold_call_allocate(call, 0, 0, NULL));
    assert_fails(context, call, ONNXFOLD_BAD_ARGUMENT, "onnxfold_call_allocate cannot be used here");

    onnxfold_on_cancel(context, always, NULL);
    assert_status(context, onnxfold_evaluate(call_on_six(context, "Neg", INTS(6)), 1), ONNXFOLD_CANCELLED);
}
END_TEST

SUITE(evaluate, attributes_take_their_declared_types, the_opset_chooses_the_version_and_inputs_can_be_omitted,
      mergeadd_has_synonyms_and_takes_integers, unique_with_counts_has_either_index_type,
      identity_scales_and_transform_names_its_function, elements_are_copied_and_cleaned,
      declining_keeps_what_was_inferred, failures_stick_and_name_their_cause)
