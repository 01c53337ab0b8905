#include "src/page/page.h"

#include "passes/rule.h"
#include "src/os/path.h"
#include "src/page/graphs.h"
#include "src/report/report.h"

#include <string.h>

static void put_rows(const Job *job, json_t *data)
{
    Arena *arena = job->arena;
    Rows rows = make_rows(job);
    json_t *list = put_json(arena, data, "rows", json_array());
    for (const onnxfold_row *row = rows.at; row < rows.at + rows.count; row++) {
        json_t *entry = put_json(arena, list, NULL, json_object());
        put_text(arena, entry, "section", row->section);
        put_text(arena, entry, "name", row->name);
        put_integer(arena, entry, "before", row->before);
        put_integer(arena, entry, "after", row->after);
        if (strcmp(row->section, "rule") == 0)
            put_text(arena, entry, "summary", rule_at(rule_named(row->name))->summary);
    }
}

static void put_explanation(const Job *job, json_t *data)
{
    Text explanation = {job->arena};
    write_explanation(&explanation, job);
    put_json(job->arena, data, "explanation", json_string(text_chars(&explanation)));
}

static void append(Text *text, const void *string)
{
    text_append(text, string, strlen(string));
}

/* Only a "<" can end a script element, and JSON has one only inside a string, where it may be escaped. */
static void append_for_script(Text *text, const json_t *data)
{
    size_t size = json_dumpb(data, NULL, 0, JSON_COMPACT);
    char *dump = NEW(text->arena, char, size);
    if (!size || json_dumpb(data, dump, size, JSON_COMPACT) != size)
        env_fail(text->arena->env, STATUS_NO_MEMORY, "out of memory");
    for (const char *at = dump; at < dump + size; at++) {
        if (*at == '<')
            append(text, "\\u003c");
        else
            text_append(text, at, 1);
    }
}

void write_page(Text *text, const Job *job)
{
    Arena *arena = job->arena;
    const History *history = job->history;
    if (!history->optimized)
        job_refuse(job, "there is nothing to compare before onnxfold_optimize");
    json_t *data = root_object(arena);
    /* Without its folder, since a page is passed around. */
    put_text(arena, data, "model", history->path ? path_file_name(history->path) : "the model");
    put_text(arena, data, "verdict", history->verdict);
    put_rows(job, data);
    put_explanation(job, data);
    put_graphs(job, data);
    append(text, page_opening);
    append_for_script(text, data);
    append(text, page_closing);
}
