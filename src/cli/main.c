#include "onnxfold.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

static volatile sig_atomic_t caught;

static void catch_signal(int number)
{
    caught = number;
}

static int was_signalled(void *unused)
{
    (void)unused;
    return caught;
}

static void print_log(void *unused, onnxfold_log_level level, const char *text)
{
    (void)unused;
    (void)level;
    puts(text);
}

int main(int argc, char **argv)
{
    onnxfold_context *context = onnxfold_context_new();
    const char *paths[2];
    int count = 0;
    onnxfold_status status = context ? ONNXFOLD_OK : ONNXFOLD_NO_MEMORY;
    for (int i = 1; i < argc && !status; i++) {
        if (strncmp(argv[i], "--", 2) != 0) {
            paths[count++ % 2] = argv[i];
            continue;
        }
        char *value = strchr(argv[i], '=');
        if (value)
            *value++ = 0;
        for (char *dash = argv[i] + 2; (dash = strchr(dash, '-'));)
            *dash = '_';
        status = onnxfold_set_option(context, argv[i] + 2, value);
    }
    if (count != 2 || !context) {
        fputs("usage: onnxfold IN OUT [--flag[=value] ...]\n", stderr);
        onnxfold_context_free(context);
        return 2;
    }
    signal(SIGTERM, catch_signal);
    signal(SIGINT, catch_signal);
    onnxfold_on_log(context, print_log, NULL);
    onnxfold_on_cancel(context, was_signalled, NULL);
    onnxfold_model *model = NULL;
    const char *summary = "";
    status = status ? status : onnxfold_load_file(context, paths[0], &model);
    status = status ? status : onnxfold_optimize(model);
    status = status ? status : onnxfold_save_file(model, paths[1]);
    status = status ? status : onnxfold_text(model, ONNXFOLD_TEXT_SUMMARY, &summary);
    if (status)
        fprintf(stderr, "onnxfold: %s\n", onnxfold_error(context));
    else
        fputs(summary, stdout);
    onnxfold_model_free(model);
    onnxfold_context_free(context);
    return status == ONNXFOLD_OK ? 0 : status == ONNXFOLD_BAD_ARGUMENT ? 2 : 1;
}
