/* usage: compiler IN.onnx OUT.c [KEY=VALUE ...]
 *
 * The options are onnxfold's, such as dim=batch=1. OUT.c needs only libm, and defines
 *
 *     void run(const void *const *inputs, void *const *outputs);
 */
#include "compiler.h"

#include <stdlib.h>
#include <string.h>

static const Operator *const families[] = {arithmetic_operators, movement_operators, layer_operators, NULL};

const Operator *operator_of(Node node)
{
    for (const Operator *const *family = families; *family; family++)
        for (const Operator *row = *family; row->name; row++)
            if (strcmp(row->name, onnxfold_node_op_type(node)) == 0)
                return row;
    refuse(node, "there is no such operator here");
}

/* The library writes every other operator in terms of these, and fails if it cannot. */
static onnxfold_status declare_target(onnxfold_context *context)
{
    onnxfold_status status = onnxfold_set_option(context, "target_opset", text("%d", OPSET).at);
    status = status ? status : onnxfold_set_option(context, "require_static", NULL);
    for (const Operator *const *family = families; *family; family++)
        for (const Operator *row = *family; row->name && !status; row++)
            status = onnxfold_set_option(context, "allow_op", row->name);
    return status;
}

static onnxfold_status take_options(onnxfold_context *context, char **options)
{
    onnxfold_status status = ONNXFOLD_OK;
    for (; *options && !status; options++) {
        char *value = strchr(*options, '=');
        if (value)
            *value++ = '\0';
        status = onnxfold_set_option(context, *options, value);
    }
    return status;
}

static void show_details(void *data, onnxfold_log_level level, const char *details)
{
    (void)data;
    if (level == ONNXFOLD_LOG_ERROR)
        fprintf(stderr, "%s\n", details);
}

static bool save_program(const char *path, const onnxfold_graph *graph)
{
    FILE *out = fopen(path, "w");
    if (out)
        write_program(out, graph);
    bool written = out && !ferror(out);
    if (!out || fclose(out) != 0 || !written) {
        perror(path);
        return false;
    }
    return true;
}

int main(int argc, char **argv)
{
    if (argc < 3) {
        fprintf(stderr, "usage: %s IN.onnx OUT.c [KEY=VALUE ...]\n", argv[0]);
        return 2;
    }
    onnxfold_context *context = onnxfold_context_new();
    onnxfold_on_log(context, show_details, NULL);
    onnxfold_model *model = NULL;
    const onnxfold_graph *graph = NULL;
    bool failed = declare_target(context) || take_options(context, argv + 3) ||
                  onnxfold_load_file(context, argv[1], &model) || onnxfold_optimize(model) ||
                  onnxfold_model_graph(model, &graph);
    if (failed)
        fprintf(stderr, "%s\n", onnxfold_error(context));
    else
        failed = !save_program(argv[2], graph);
    onnxfold_model_free(model);
    onnxfold_context_free(context);
    return failed ? EXIT_FAILURE : EXIT_SUCCESS;
}
