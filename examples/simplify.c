/* Simplifies a model in memory, and prints the shape of each value that is named after the two files.
 *
 *     cc simplify.c $(pkg-config --cflags --libs onnxfold) && ./a.out in.onnx out.onnx logits */
#include <onnxfold.h>
#include <stdio.h>
#include <stdlib.h>

static void *read_file(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rb");
    if (!file)
        return NULL;
    long length = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : -1;
    void *bytes = length >= 0 && fseek(file, 0, SEEK_SET) == 0 ? malloc((size_t)length + 1) : NULL;
    *size = bytes ? fread(bytes, 1, (size_t)length, file) : 0;
    fclose(file);
    return bytes;
}

static int write_file(const char *path, const void *bytes, size_t size)
{
    FILE *file = fopen(path, "wb");
    if (!file)
        return 0;
    size_t written = fwrite(bytes, 1, size, file);
    return fclose(file) == 0 && written == size;
}

static onnxfold_status print_shape(onnxfold_model *model, const char *name)
{
    const onnxfold_value *value;
    onnxfold_status status = onnxfold_model_value(model, name, &value);
    if (status)
        return status;
    printf("%s:", name);
    for (int axis = 0; axis < onnxfold_value_rank(value); axis++) {
        const char *symbol = onnxfold_value_dim_name(value, axis);
        if (symbol)
            printf(" %s", symbol);
        else
            printf(" %lld", (long long)onnxfold_value_dim(value, axis));
    }
    printf("\n");
    return ONNXFOLD_OK;
}

int main(int argc, char **argv)
{
    size_t input_size, output_size = 0;
    void *input = argc >= 3 ? read_file(argv[1], &input_size) : NULL, *output = NULL;
    if (!input) {
        fprintf(stderr, "usage: %s IN OUT [VALUE ...], where IN can be read\n", argv[0]);
        return 2;
    }

    /* onnxfold_simplify_bytes takes these three steps in one call. */
    onnxfold_context *context = onnxfold_context_new();
    onnxfold_model *model;
    onnxfold_status status = onnxfold_load_bytes(context, input, input_size, &model);
    status = status ? status : onnxfold_optimize(model);
    status = status ? status : onnxfold_save_bytes(model, &output, &output_size);
    for (int i = 3; i < argc && !status; i++)
        status = print_shape(model, argv[i]);

    int done = !status && write_file(argv[2], output, output_size);
    if (status)
        fprintf(stderr, "%s\n", onnxfold_error(context));
    else if (!done)
        perror(argv[2]);
    onnxfold_free(output);
    onnxfold_model_free(model);
    onnxfold_context_free(context);
    free(input);
    return !done;
}
