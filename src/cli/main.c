/* The command: simplifies one model, or does what else was asked. */
#include "src/cli/cli.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>

static volatile sig_atomic_t caught_signal;

static void catch_signal(int number)
{
    caught_signal = number;
}

static int was_signalled(void *unused)
{
    (void)unused;
    return caught_signal;
}

/* Until there are files to clean up, a signal simply ends the process. */
static void defer_signals(onnxfold_context *context)
{
    catch_stop_signals(catch_signal);
    onnxfold_on_cancel(context, was_signalled, NULL);
}

static Exit save(onnxfold_context *context, onnxfold_model *model, const char *output)
{
    if (!is_dash(output))
        return exit_for(context, onnxfold_save_file(model, output));
    void *bytes;
    size_t size;
    Exit exit = exit_for(context, onnxfold_save_bytes(model, &bytes, &size));
    if (!exit && (fwrite(bytes, 1, size, stdout) != size || fflush(stdout) != 0))
        exit = complain(EXIT_FAILED, "cannot write standard output: %s", strerror(errno));
    onnxfold_free(bytes);
    return exit;
}

static Exit write_files(onnxfold_context *context, onnxfold_model *model, const Request *request)
{
    SideFile depfile, report = {0}, html = {0};
    const char *page = NULL;
    const onnxfold_row *rows = NULL;
    size_t row_count = 0;
    defer_signals(context);
    Exit exit = side_file_open(&depfile, request->depfile, model);
    exit = exit ? exit : side_file_open(&report, request->report, model);
    exit = exit ? exit : side_file_open(&html, request->html, model);
    exit = exit ? exit : write_depfile(&depfile, model, request->output);
    exit = exit || !request->output ? exit : save(context, model, request->output);
    exit = exit || !request->report ? exit : exit_for(context, onnxfold_model_rows(model, &rows, &row_count));
    exit = exit ? exit : write_report(&report, rows, row_count);
    exit = exit || !request->html ? exit : exit_for(context, onnxfold_model_text(model, ONNXFOLD_TEXT_HTML, &page));
    exit = exit ? exit : write_text(&html, page);
    return side_file_close(&html, side_file_close(&report, side_file_close(&depfile, exit)));
}

static Exit simplify(onnxfold_context *context, const Request *request, Input *input)
{
    bool piped =
        is_dash(request->output) || is_dash(request->report) || is_dash(request->depfile) || is_dash(request->html);
    Terminal terminal = {piped ? stderr : stdout, request->quiet};
    if (is_dash(request->output) && is_terminal(stdout))
        return complain(EXIT_USAGE, "standard output is a terminal, which is no place for a model");
    Exit exit = check_destinations(request);
    exit = exit ? exit : load(context, request->paths[0], input);
    if (exit)
        return exit;
    if (!request->output && !request->has_options && !request->report && !request->html)
        return request->quiet ? EXIT_DONE : show(context, input->model, ONNXFOLD_TEXT_DESCRIPTION, stdout);
    terminal_attach(&terminal, context);
    exit = exit_for(context, onnxfold_optimize(input->model));
    exit = exit ? exit : write_files(context, input->model, request);
    if (!exit && !request->quiet)
        exit = show(context, input->model, ONNXFOLD_TEXT_SUMMARY, terminal.reports);
    onnxfold_on_log(context, NULL, NULL);
    return exit;
}

static Exit work_on_models(onnxfold_context *context, const Request *request)
{
    Input *inputs = calloc((size_t)request->path_count, sizeof *inputs);
    if (!inputs)
        return complain(EXIT_FAILED, "out of memory");
    Exit exit = (request->action == ACTION_SIMPLIFY ? simplify : inspect)(context, request, inputs);
    clear_progress();
    for (int i = 0; i < request->path_count; i++) {
        onnxfold_model_free(inputs[i].model);
        free(inputs[i].bytes);
    }
    free(inputs);
    return exit;
}

static Exit act(onnxfold_context *context, const Request *request)
{
    if (request->action <= ACTION_LIST_VALUES)
        return work_on_models(context, request);
    if (request->action == ACTION_SHOW_TARGET)
        return print_target(context);
    if (request->action == ACTION_HELP)
        print_help(request->all_help);
    else if (request->action == ACTION_LIST_TARGETS)
        print_targets();
    else if (request->action == ACTION_VERSION)
        printf("onnxfold %s\n", onnxfold_version());
    else
        print_rules(request->action);
    return EXIT_DONE;
}

int main(int argc, char **argv)
{
    onnxfold_context *context = process_start(&argc, &argv) ? onnxfold_context_new() : NULL;
    if (!context)
        return complain(EXIT_FAILED, "out of memory");
    Request request;
    Exit exit = parse_command_line(argc, argv, context, &request);
    exit = exit ? exit : act(context, &request);
    onnxfold_context_free(context);
    /* A reader such as head that has seen enough is no failure, and neither is a lost table once OUT is written. */
    if (fflush(stdout) != 0 && !reader_has_gone() && !exit && !request.output)
        exit = complain(EXIT_FAILED, "cannot write standard output: %s", strerror(errno));
    if (caught_signal) {
        signal(caught_signal, SIG_DFL);
        raise(caught_signal);
    }
    return exit;
}
