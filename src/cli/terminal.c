/* Messages, colour and the progress bar. */
#include "src/cli/cli.h"

#include "src/os/system.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum { BAR_WIDTH = 30, PULSE_WIDTH = 4, PROGRESS_AFTER_MS = 1000, REDRAW_EVERY_MS = 100 };

static int64_t started_at, drawn_at;
static bool bar_is_shown;

static int64_t milliseconds(void)
{
    return (int64_t)(clock_seconds() * 1000);
}

static bool takes_colour(FILE *stream)
{
    const char *refusal = getenv("NO_COLOR");
    return !(refusal && *refusal) && takes_escapes(stream);
}

void clear_progress(void)
{
    if (bar_is_shown)
        fprintf(stderr, "\r%*s\r", BAR_WIDTH + 24, "");
    bar_is_shown = false;
}

/* Where the share done is not known, a pulse runs along the bar. */
static void draw_progress(void *unused, const char *step, double done)
{
    (void)unused;
    int64_t now = milliseconds();
    if (now - started_at < PROGRESS_AFTER_MS || now - drawn_at < REDRAW_EVERY_MS)
        return;
    drawn_at = now;
    int from = done < 0 ? (int)(now / REDRAW_EVERY_MS % (BAR_WIDTH - PULSE_WIDTH + 1)) : 0;
    int to = done < 0 ? from + PULSE_WIDTH : (int)(done * BAR_WIDTH);
    char bar[BAR_WIDTH + 1] = "";
    for (int i = 0; i < BAR_WIDTH; i++)
        bar[i] = i >= from && i < to ? '#' : '.';
    fprintf(stderr, "\r%-10s [%s] %4d s", step, bar, (int)((now - started_at) / 1000));
    bar_is_shown = true;
}

void print_text(FILE *stream, const char *text)
{
    clear_progress();
    bool colour = takes_colour(stream);
    while (*text) {
        int length = (int)strcspn(text, "\n");
        fprintf(stream, colour && length && *text != ' ' ? "\033[1m%.*s\033[0m\n" : "%.*s\n", length, text);
        text += length + (text[length] == '\n');
    }
}

/* Whatever is buffered comes first, in case both streams go to one log. */
static void start_message(const char *colour)
{
    clear_progress();
    fflush(stdout);
    if (takes_colour(stderr))
        fprintf(stderr, "\033[%smonnxfold:\033[0m ", colour);
    else
        fputs("onnxfold: ", stderr);
}

void print_notice(const char *text)
{
    start_message("36");
    fprintf(stderr, "%s\n", text);
}

Exit complain(Exit exit, const char *format, ...)
{
    start_message("1;31");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    return exit;
}

Exit exit_for(const onnxfold_context *context, onnxfold_status status)
{
    if (status == ONNXFOLD_OK || status == ONNXFOLD_CANCELLED)
        return status ? EXIT_FAILED : EXIT_DONE;
    return complain(status == ONNXFOLD_BAD_ARGUMENT ? EXIT_USAGE : EXIT_FAILED, "%s", onnxfold_error(context));
}

static void print_log(void *data, onnxfold_log_level level, const char *text)
{
    const Terminal *terminal = data;
    clear_progress();
    if (level == ONNXFOLD_LOG_REWRITE)
        fprintf(terminal->reports, "%s\n", text);
    else if (level != ONNXFOLD_LOG_NOTICE)
        print_text(level == ONNXFOLD_LOG_ERROR ? stderr : terminal->reports, text);
    else if (!terminal->quiet)
        print_notice(text);
}

void terminal_attach(Terminal *terminal, onnxfold_context *context)
{
    started_at = milliseconds();
    onnxfold_on_log(context, print_log, terminal);
    if (!terminal->quiet && takes_escapes(stderr))
        onnxfold_on_progress(context, draw_progress, NULL);
}
