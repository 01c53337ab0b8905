/* Loads models, and describes and compares them. */
#include "src/cli/cli.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static Exit load_standard_input(onnxfold_context *context, Input *input)
{
    if (is_terminal(stdin))
        return complain(EXIT_USAGE, "standard input is a terminal, not a model");
    size_t size = 0;
    for (size_t capacity = 1 << 20; !feof(stdin); capacity *= 2) {
        char *moved = size <= INT32_MAX ? realloc(input->bytes, capacity) : NULL;
        if (!moved)
            return complain(EXIT_FAILED, "standard input: %s", size <= INT32_MAX ? "out of memory" : "over 2 GiB");
        input->bytes = moved;
        size += fread(moved + size, 1, capacity - size, stdin);
        if (ferror(stdin))
            return complain(EXIT_FAILED, "cannot read standard input: %s", strerror(errno));
    }
    if (onnxfold_load_bytes(context, input->bytes, size, &input->model) != ONNXFOLD_OK)
        return complain(EXIT_FAILED, "standard input: %s", onnxfold_error(context));
    return EXIT_DONE;
}

Exit load(onnxfold_context *context, const char *path, Input *input)
{
    return is_dash(path) ? load_standard_input(context, input)
                         : exit_for(context, onnxfold_load_file(context, path, &input->model));
}

Exit show(onnxfold_context *context, onnxfold_model *model, onnxfold_text_kind kind, FILE *stream)
{
    const char *text;
    Exit exit = exit_for(context, onnxfold_model_text(model, kind, &text));
    print_text(stream, text);
    return exit;
}

typedef struct Column {
    const onnxfold_row *at, *end;
} Column;

/* Operators come sorted, so the columns are merged. NULL when all are at their end. */
static const char *next_operator(Column *columns, int count)
{
    const char *least = NULL;
    for (Column *column = columns; column < columns + count; column++) {
        while (column->at < column->end && strcmp(column->at->section, "operator") != 0)
            column->at++;
        if (column->at < column->end && (!least || strcmp(column->at->name, least) < 0))
            least = column->at->name;
    }
    return least;
}

static Exit compare(onnxfold_context *context, const Input *inputs, int count)
{
    Column *columns = calloc((size_t)count, sizeof *columns);
    if (!columns)
        return complain(EXIT_FAILED, "out of memory");
    Exit exit = EXIT_DONE;
    print_text(stdout, "\noperators of each model, in that order");
    for (int i = 0; !exit && i < count; i++) {
        size_t rows;
        exit = exit_for(context, onnxfold_model_rows(inputs[i].model, &columns[i].at, &rows));
        columns[i].end = exit ? NULL : columns[i].at + rows;
    }
    for (const char *name; !exit && (name = next_operator(columns, count)); putchar('\n')) {
        printf("  %-28s", name);
        for (Column *column = columns; column < columns + count; column++)
            printf(" %8" PRId64,
                   column->at < column->end && !strcmp(column->at->name, name) ? column->at++->before : 0);
    }
    free(columns);
    return exit;
}

Exit inspect(onnxfold_context *context, const Request *request, Input *inputs)
{
    onnxfold_text_kind kind = request->action == ACTION_INSPECT ? ONNXFOLD_TEXT_DESCRIPTION : ONNXFOLD_TEXT_VALUES;
    Exit exit = EXIT_DONE;
    if (request->has_options)
        print_notice("--inspect and --list-values show a model as it is, whatever the other flags say");
    for (int i = 0; !exit && i < request->path_count; i++)
        exit = load(context, request->paths[i], &inputs[i]);
    for (int i = 0; !exit && i < request->path_count; i++) {
        print_text(stdout, i ? "\n" : "");
        exit = show(context, inputs[i].model, kind, stdout);
    }
    return exit || request->path_count < 2 ? exit : compare(context, inputs, request->path_count);
}
