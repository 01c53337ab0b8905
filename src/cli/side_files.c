/* The files beside the model: the depfile, the JSON report and the page. */
#include "src/cli/cli.h"

#include "src/os/file.h"
#include "src/os/path.h"
#include "src/os/system.h"

#include <errno.h>
#include <jansson.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

/* Raised when a member changes its meaning or goes. */
enum { REPORT_VERSION = 1 };

/* A device or a pipe, which many may write to. */
static bool is_special(const char *path)
{
    FileStatus status;
    return path_status(path, &status) == 0 && status.kind != FILE_REGULAR;
}

typedef struct Place {
    char folder[MAX_PATH_SIZE];
    const char *name;
} Place;

static Place place_of(const char *path)
{
    Place place = {.name = path_file_name(path)};
    snprintf(place.folder, sizeof place.folder, "%.*s.", (int)(place.name - path), path);
    return place;
}

/* Whether the path is the other, or with `or_data` one of its data files. Neither need exist yet. */
static bool collides(const char *path, const char *other, bool or_data)
{
    if (!path || !other || is_special(path))
        return false;
    Place one = place_of(path), two = place_of(other);
    size_t length = strlen(two.name);
    const char *rest =
        (NAMES_IGNORE_CASE ? strncasecmp : strncmp)(one.name, two.name, length) == 0 ? one.name + length : NULL;
    bool is_data = or_data && rest && *rest == '.' && strcmp(rest + strspn(rest, ".0123456789"), "data") == 0;
    return paths_same_file(path, other) || (rest && (!*rest || is_data) && paths_same_file(one.folder, two.folder));
}

Exit check_destinations(const Request *request)
{
    const char *output = request->output;
    FileStatus status;
    if (output && !is_dash(output)) {
        Place place = place_of(output);
        if (!*place.name || (path_status(output, &status) == 0 && status.kind == FILE_FOLDER))
            return complain(EXIT_FAILED, "cannot write %s: OUT is the name of a file, not of a folder", output);
        int error = is_special(output) ? 0 : path_status(place.folder, &status);
        if (error)
            return complain(EXIT_FAILED, "cannot write %s: %s", output,
                            error == ENOENT ? "its folder does not exist" : error_text(error).text);
    }
    char target[MAX_PATH_SIZE];
    bool resolved = output && !is_dash(output) && real_path(output, target) == 0;
    const char *const flags[] = {"--html", "--report", "--depfile"};
    const char *const paths[] = {request->html, request->report, request->depfile};
    for (size_t i = 0; i < sizeof paths / sizeof *paths; i++) {
        bool shared = collides(paths[i], output, true) || (resolved && collides(paths[i], target, true));
        for (size_t j = i + 1; j < sizeof paths / sizeof *paths; j++)
            shared |= collides(paths[i], paths[j], false);
        if (shared)
            return complain(EXIT_USAGE, "%s needs a file of its own, not %s", flags[i], paths[i]);
    }
    return EXIT_DONE;
}

static Exit cannot_write(const SideFile *file, int error)
{
    return complain(EXIT_FAILED, "cannot write %s: %s", file->path, error_text(error).text);
}

/* Beside the file that the path leads to. */
static int create_temporary(SideFile *file, File *created)
{
    char resolved[MAX_PATH_SIZE];
    const char *target = real_path(file->path, resolved) == 0 ? resolved : file->path;
    size_t size = strlen(target) + 32;
    file->target = strdup(target);
    file->temporary = malloc(size);
    if (!file->target || !file->temporary)
        return ENOMEM;
    snprintf(file->temporary, size, "%s.%ld~", target, process_id());
    return file_create(file->temporary, NULL, created);
}

Exit side_file_open(SideFile *file, const char *path, const onnxfold_model *model)
{
    *file = (SideFile){path};
    if (!path)
        return EXIT_DONE;
    bool special = is_special(path), taken = false;
    for (size_t i = 0; onnxfold_model_dependency(model, i); i++)
        taken |= paths_same_file(path, onnxfold_model_dependency(model, i));
    if (taken && !special)
        return complain(EXIT_USAGE, "cannot write %s: the model needs that file", path);
    if (is_dash(path) || paths_same_file(path, "/dev/stdout")) {
        file->stream = stdout;
        return EXIT_DONE;
    }
    File opened;
    int error = special ? file_open_to_write(path, &opened) : create_temporary(file, &opened);
    error = error ? error : file_stream(&opened, "wb", &file->stream);
    return error ? cannot_write(file, error) : EXIT_DONE;
}

Exit side_file_close(SideFile *file, Exit exit)
{
    bool opened = file->stream && file->stream != stdout, staged = opened && file->temporary;
    int error = opened && fclose(file->stream) != 0 ? errno : 0;
    if (staged && !exit && !error)
        error = file_rename(file->temporary, file->target);
    exit = exit || !error ? exit : cannot_write(file, error);
    if (staged && exit)
        file_delete(file->temporary);
    free(file->temporary);
    free(file->target);
    return exit;
}

/* As compilers write it, which Make, Ninja and CMake all read. False if that syntax cannot say it. To Make, a
 * % is a pattern in a target, and plain elsewhere. */
static bool write_make_path(FILE *stream, const char *path, bool is_target)
{
    const char *at = starts_with_drive(path) ? path + 2 : path;
    fwrite(path, 1, (size_t)(at - path), stream);
    for (; *at; at++) {
        int c = is_separator(*at) ? '/' : (unsigned char)*at;
        if (c < ' ' || strchr("\\;|=", c))
            return false;
        if (strchr(is_target ? " #:$%" : " #:$", c))
            fputc(c == '$' ? '$' : '\\', stream);
        fputc(c, stream);
    }
    return true;
}

/* Each data file is also a target without a recipe, so that a build goes on after the model has stopped using it. */
Exit write_depfile(const SideFile *file, const onnxfold_model *model, const char *output)
{
    if (!file->stream)
        return EXIT_DONE;
    bool expressible = write_make_path(file->stream, output, true);
    fputc(':', file->stream);
    const char *path;
    for (size_t i = 0; (path = onnxfold_model_dependency(model, i)); i++) {
        if (paths_same_file(path, output))
            continue;
        fputs(" \\\n ", file->stream);
        expressible &= write_make_path(file->stream, path, false);
    }
    fputc('\n', file->stream);
    for (size_t i = 1; (path = onnxfold_model_dependency(model, i)); i++) {
        write_make_path(file->stream, path, true);
        fputs(":\n", file->stream);
    }
    if (!expressible)
        return complain(EXIT_FAILED,
                        "cannot write %s: a path holds a control character or one of \\ ; | =", file->path);
    return fflush(file->stream) == 0 ? EXIT_DONE : cannot_write(file, errno);
}

static json_t *json_of_row(const onnxfold_row *row)
{
    if (strcmp(row->section, "rule") == 0 || (strcmp(row->section, "total") == 0 && !strcmp(row->name, "milliseconds")))
        return json_integer(row->after);
    return json_pack("{s:I, s:o}", "before", (json_int_t)row->before, "after",
                     row->after < 0 ? json_null() : json_integer(row->after));
}

Exit write_report(const SideFile *file, const onnxfold_row *rows, size_t count)
{
    if (!file->stream)
        return EXIT_DONE;
    json_t *report = json_pack("{s:i, s:s}", "version", REPORT_VERSION, "onnxfold", onnxfold_version());
    json_t *operators = json_object(), *rules = json_object(), *precision = json_object();
    int failed = 0;
    for (const onnxfold_row *row = rows; row < rows + count; row++) {
        json_t *section = strcmp(row->section, "operator") == 0    ? operators
                          : strcmp(row->section, "rule") == 0      ? rules
                          : strcmp(row->section, "precision") == 0 ? precision
                                                                   : report;
        failed |= json_object_set_new(section, row->name, json_of_row(row));
    }
    failed |= json_object_set_new(report, "operators", operators);
    failed |= json_object_set_new(report, "rules", rules);
    failed |= json_object_size(precision) && json_object_set(report, "precision", precision);
    json_decref(precision);
    failed = failed || json_dumpf(report, file->stream, JSON_INDENT(2)) || fputc('\n', file->stream) == EOF;
    json_decref(report);
    return failed || fflush(file->stream) != 0 ? cannot_write(file, errno) : EXIT_DONE;
}

Exit write_text(const SideFile *file, const char *text)
{
    return file->stream && (fputs(text, file->stream) == EOF || fflush(file->stream) != 0) ? cannot_write(file, errno)
                                                                                           : EXIT_DONE;
}
