/* The help and the list of rules, from the library's tables. */
#include "src/cli/cli.h"

#include <string.h>

enum { HELP_WIDTH = 100, SUMMARY_COLUMN = 34 };

static const char introduction[] =
    "Usage: onnxfold IN [OUT [N]] [flags]\n"
    "  Folds the constants of the ONNX model IN, simplifies its graph, and writes it to OUT.\n"
    "\n"
    "Look and simplify\n"
    "  onnxfold in.onnx                                   its inputs, outputs and operators\n"
    "  onnxfold in.onnx out.onnx --check                  simplify, and compare the outputs of both\n"
    "  onnxfold in.onnx out.onnx --html changes.html      see the graph before and after\n"
    "  onnxfold in.onnx --explain Shape                   find out why its Shape nodes stay\n"
    "\n"
    "Fit it to a runtime\n"
    "  onnxfold bert.onnx out.onnx --dim batch=1 seq=32   fix the open dimensions\n"
    "  onnxfold in.onnx out.onnx --target-opset 13        convert to another opset\n"
    "  onnxfold in.onnx out.onnx --dtype fp16             convert to half precision\n"
    "  onnxfold in.onnx out.onnx --target openvino        or onnxruntime, opencv4, opencv5, tract\n"
    "\n"
    "Edit it\n"
    "  onnxfold static.onnx out.onnx --batch 8            change the batch size\n"
    "  onnxfold in.onnx --list-values                     find where to cut, and then cut:\n"
    "  onnxfold in.onnx out.onnx --outputs /head/Conv_output_0\n"
    "\n";

static const char pointer_to_all[] = "For every flag, see onnxfold --help all.\n";

static const char arguments[] =
    "Arguments\n"
    "  OUT may be IN, and - is standard input or output. With IN alone, describes the model.\n"
    "  With flags and no OUT, does everything but write. N is the same as --check N.\n"
    "  A list (...) runs to the next flag.\n";

static const char conclusion[] =
    "\n"
    "Exit status\n"
    "  0  Done.\n"
    "  1  A bad model, a failed check, or a file that cannot be read or written. OUT is untouched.\n"
    "  2  Bad usage, a name that the model lacks, or a shape that it cannot take.\n"
    "\n"
    "  The flags of onnxsim, onnxslim and polygraphy surgeon sanitize work too: see man onnxfold.\n";

/* `column` is where the line stands already. */
static void print_wrapped(const char *text, int column)
{
    if (column + 2 > SUMMARY_COLUMN) {
        putchar('\n');
        column = 0;
    }
    while (*text) {
        int length = (int)strlen(text);
        if (length > HELP_WIDTH - SUMMARY_COLUMN)
            for (length = HELP_WIDTH - SUMMARY_COLUMN; length > 1 && text[length] != ' ';)
                length--;
        printf("%*s%.*s\n", SUMMARY_COLUMN - column, "", length, text);
        text += length + (text[length] == ' ');
        column = 0;
    }
}

static void print_option(const onnxfold_option *option)
{
    int column = printf("  ");
    if (is_one_of(option->key, (const char *[]){"output", "quiet", "version", "help", NULL}))
        column += printf("-%c, ", option->key[0]);
    column += printf("--");
    for (const char *at = option->key; *at; at++, column++)
        putchar(*at == '_' ? '-' : *at);
    column += printf("%s%s", *option->argument ? " " : "", option->argument);
    print_wrapped(option->summary, column);
}

void print_help(bool all)
{
    print_text(stdout, introduction);
    print_text(stdout, all ? arguments : pointer_to_all);
    if (!all)
        return;
    const char *group = "";
    const onnxfold_option *option;
    for (size_t i = 0; (option = onnxfold_option_at(i)); i++) {
        if (!option->group)
            continue;
        if (strcmp(group, option->group) != 0) {
            putchar('\n');
            print_text(stdout, group = option->group);
        }
        print_option(option);
    }
    print_text(stdout, conclusion);
}

void print_rules(Action action)
{
    for (size_t i = 0; onnxfold_rule_name(i); i++) {
        bool other = strcmp(onnxfold_rule_level(i), "aggressive") == 0;
        if (action == ACTION_LIST_RULES)
            printf("%-28s %-10s  %s\n", onnxfold_rule_name(i), onnxfold_rule_level(i), onnxfold_rule_summary(i));
        else if (other == (action == ACTION_LIST_OTHER_RULES))
            puts(onnxfold_rule_name(i));
    }
}

void print_targets(void)
{
    for (size_t i = 0; onnxfold_target_name(i); i++)
        printf("%-12s  %s\n", onnxfold_target_name(i), onnxfold_target_summary(i));
}

Exit print_target(onnxfold_context *context)
{
    char *json;
    Exit exit = exit_for(context, onnxfold_target_json(context, &json));
    if (!exit)
        puts(json);
    onnxfold_free(json);
    return exit;
}
