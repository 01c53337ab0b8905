/* Evaluates Identity, Sum, Unique and Neg on a program's own tensors, with no model in sight.
 *
 *     cc evaluate.c $(pkg-config --cflags --libs onnxfold) && ./a.out */
#include <onnxfold.h>
#include <stdio.h>

static const float x[] = {2, 3, 3, 1, 5, 3};
static const int64_t x_dims[] = {6};

static onnxfold_call *call_on_x(onnxfold_context *context, const char *op_type)
{
    onnxfold_call *call;
    onnxfold_call_new(context, NULL, op_type, 0, &call);
    onnxfold_call_add_input(call, ONNXFOLD_FLOAT, 1, x_dims, x);
    return call;
}

/* A failure in any earlier step on the call shows here. */
static int evaluate_and_print(onnxfold_context *context, onnxfold_call *call, int output_count)
{
    onnxfold_status status = onnxfold_evaluate(call, output_count);
    if (status)
        fprintf(stderr, "%s\n", onnxfold_error(context));
    for (int index = 0; index < output_count && !status; index++) {
        const onnxfold_value *y = onnxfold_call_output(call, index);
        const float *floats = (const float *)onnxfold_value_data(y, ONNXFOLD_FLOAT);
        const int32_t *ints = (const int32_t *)onnxfold_value_data(y, ONNXFOLD_INT32);
        printf("%s %d:", onnxfold_call_op_type(call), index);
        for (int64_t i = 0; i < onnxfold_value_count(y); i++)
            printf(" %g", floats ? floats[i] : (double)ints[i]);
        printf("\n");
    }
    onnxfold_call_free(call);
    return status != ONNXFOLD_OK;
}

int main(void)
{
    onnxfold_context *context = onnxfold_context_new();
    int failed = evaluate_and_print(context, call_on_x(context, "identity"), 1);

    const float ten = 10;
    onnxfold_call *sum = call_on_x(context, "mergeadd");
    onnxfold_call_add_input(sum, ONNXFOLD_FLOAT, 1, x_dims, x);
    onnxfold_call_add_input(sum, ONNXFOLD_FLOAT, 0, NULL, &ten);
    failed |= evaluate_and_print(context, sum, 1);

    onnxfold_call *unique = call_on_x(context, "unique_with_counts");
    onnxfold_call_set_int(unique, "index_type", ONNXFOLD_INT32);
    failed |= evaluate_and_print(context, unique, 3);

    onnxfold_call *transform = call_on_x(context, "transform");
    onnxfold_call_set_string(transform, "function", "Neg");
    failed |= evaluate_and_print(context, transform, 1);

    onnxfold_context_free(context);
    return failed;
}
