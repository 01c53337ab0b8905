/* What the parts of the command share. It knows the library by its public header alone, and the system by src/os. */
#ifndef ONNXFOLD_CLI_CLI_H
#define ONNXFOLD_CLI_CLI_H

#include "onnxfold.h"
#include "src/os/format.h"
#include "src/os/process.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

typedef enum Exit { EXIT_DONE, EXIT_FAILED, EXIT_USAGE } Exit;

typedef enum Action {
    ACTION_SIMPLIFY,
    ACTION_INSPECT,
    ACTION_LIST_VALUES,
    ACTION_LIST_RULES,
    ACTION_LIST_DEFAULT_RULES,
    ACTION_LIST_OTHER_RULES,
    ACTION_LIST_TARGETS,
    ACTION_SHOW_TARGET,
    ACTION_VERSION,
    ACTION_HELP,
} Action;

/* What the command line asks for, beyond the options that went to the library. */
typedef struct Request {
    Action action;
    char **paths; /* the arguments that are not flags */
    int path_count;
    const char *output, *depfile, *report, *html;
    bool quiet, has_options, all_help;
} Request;

/* Whether the path stands for standard input or output. */
static inline bool is_dash(const char *path)
{
    return path && strcmp(path, "-") == 0;
}

/* `choices` end in NULL. `word` may be NULL. */
bool is_one_of(const char *word, const char *const *choices);

/* Reorders `argv`. */
Exit parse_command_line(int argc, char **argv, onnxfold_context *context, Request *request);

void print_help(bool all);
void print_rules(Action action);
void print_targets(void);
/* The context's own, as a target file. */
Exit print_target(onnxfold_context *context);

/* ---- inspect.c ---- */

typedef struct Input {
    onnxfold_model *model;
    char *bytes; /* of standard input */
} Input;

Exit load(onnxfold_context *context, const char *path, Input *input);
Exit show(onnxfold_context *context, onnxfold_model *model, onnxfold_text_kind kind, FILE *stream);
/* --inspect and --list-values. There is one Input for each path. */
Exit inspect(onnxfold_context *context, const Request *request, Input *inputs);

/* ---- terminal.c ---- */

typedef struct Terminal {
    FILE *reports; /* standard output, unless a file goes there */
    bool quiet;
} Terminal;

/* Sends the library's log and progress to the terminal. */
void terminal_attach(Terminal *terminal, onnxfold_context *context);
/* On a terminal, lines that are not indented are bold. */
void print_text(FILE *stream, const char *text);
void clear_progress(void);
void print_notice(const char *text);
/* Prints one line on standard error, and returns `exit`. */
Exit complain(Exit exit, const char *format, ...) PRINTF_LIKE(2);
/* The same for the context's error, if the status is one. */
Exit exit_for(const onnxfold_context *context, onnxfold_status status);

/* ---- side_files.c ---- */

/* Before any work: refuses an OUT that is a folder or in none, and files that would take each other's place. */
Exit check_destinations(const Request *request);

/* The report, the page or the depfile: opened before the model is saved, and given its name only afterwards. */
typedef struct SideFile {
    const char *path;
    char *target; /* where the path leads */
    char *temporary;
    FILE *stream; /* NULL if it was not asked for */
} SideFile;

Exit side_file_open(SideFile *file, const char *path, const onnxfold_model *model);
/* Publishes it if `exit` is EXIT_DONE, and deletes it otherwise. */
Exit side_file_close(SideFile *file, Exit exit);
Exit write_depfile(const SideFile *file, const onnxfold_model *model, const char *output);
Exit write_report(const SideFile *file, const onnxfold_row *rows, size_t count);
Exit write_text(const SideFile *file, const char *text);

#endif
