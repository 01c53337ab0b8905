/* Folds a compiler's own operator: com.example.RowSums takes a float matrix to `scale` times the sum of each row.
 *
 *     cc custom_operator.c $(pkg-config --cflags --libs onnxfold) && ./a.out in.onnx out.onnx */
#include <onnxfold.h>
#include <stdio.h>

static onnxfold_status infer_row_sums(void *data, onnxfold_call *call)
{
    (void)data;
    const onnxfold_value *x = onnxfold_call_input(call, 0);
    if (onnxfold_value_type(x) != ONNXFOLD_FLOAT || onnxfold_value_rank(x) != 2)
        return onnxfold_call_decline(call, "it needs a float matrix");
    onnxfold_call_declare(call, 0, ONNXFOLD_FLOAT, 1, NULL);
    return onnxfold_call_copy_dim(call, 0, 0, 0, 0); /* as many as x has rows, even if that is "batch" */
}

static onnxfold_status compute_row_sums(void *data, onnxfold_call *call)
{
    (void)data;
    const onnxfold_value *x = onnxfold_call_input(call, 0), *attribute = onnxfold_call_attribute(call, "scale");
    const float *elements = onnxfold_value_data(x, ONNXFOLD_FLOAT);
    const float *scale = onnxfold_value_data(attribute, ONNXFOLD_FLOAT);
    if (!scale || onnxfold_value_count(attribute) != 1)
        return onnxfold_call_decline(call, "it needs one float for scale");
    float *sums = onnxfold_call_allocate(call, 0, ONNXFOLD_UNKNOWN, NULL);
    if (!sums)
        return ONNXFOLD_DECLINED;
    int64_t rows = onnxfold_value_dim(x, 0), columns = onnxfold_value_dim(x, 1);
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t column = 0; column < columns; column++)
            sums[row] += elements[row * columns + column];
        sums[row] *= *scale;
    }
    return ONNXFOLD_OK;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s IN OUT\n", argv[0]);
        return 2;
    }
    onnxfold_context *context = onnxfold_context_new();
    int failed =
        onnxfold_register_operator(context, "com.example", "RowSums", infer_row_sums, compute_row_sums, NULL) ||
        onnxfold_simplify_file(context, argv[1], argv[2]);
    if (failed)
        fprintf(stderr, "%s\n", onnxfold_error(context));
    onnxfold_context_free(context);
    return failed;
}
