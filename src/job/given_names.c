/* Names, and lists of NAME:TEXT, as users type them. */
#include "src/job/given.h"

#include <string.h>

/* What may stand between two items in one word. */
#define BETWEEN ",; "

Names split_list(Arena *arena, const char *item, bool is_one_name)
{
    Names parts = is_one_name ? (Names){0} : split_text(arena, item, BETWEEN);
    if (!parts.count)
        VEC_PUSH(arena, &parts, item);
    return parts;
}

Names input_names(const Job *job)
{
    const Graph *graph = job->model->graph;
    Names names = {0};
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.at[i]->has_default)
            VEC_PUSH(job->arena, &names, graph->inputs.at[i]->name);
    return names;
}

Value *input_named(const Job *job, const char *name)
{
    const Graph *graph = job->model->graph;
    for (size_t i = 0; name && i < graph->inputs.count; i++)
        if (strcmp(graph->inputs.at[i]->name, name) == 0)
            return graph->inputs.at[i];
    return NULL;
}

Value *require_input(const Job *job, const char *name)
{
    Names names = input_names(job);
    if (!name && names.count != 1)
        job_refuse(job, "name the input that is meant: the model has %s",
                   names.count ? join_names(job->arena, names, MOST_NAMES_LISTED) : "none");
    Value *input = input_named(job, name ? name : names.at[0]);
    if (!input)
        job_refuse_name(job, "input", name, names);
    return input;
}

static const char *trimmed(Arena *arena, const char *text, size_t length)
{
    for (; length && strchr(BETWEEN, *text); length--)
        text++;
    while (length && strchr(BETWEEN, text[length - 1]))
        length--;
    return arena_text(arena, text, length);
}

/* At the separator that leaves the longest known name, or else at the last one. */
static Assignment split_one(Arena *arena, const char *item, Names known)
{
    const char *split = NULL;
    bool found = false;
    for (const char *at = item; (at = strpbrk(at, ":=[")); at++) {
        bool is_known = names_contain(known, trimmed(arena, item, (size_t)(at - item)));
        split = is_known || (!found && *at != '[') ? at : split;
        found |= is_known;
    }
    const char *text = split ? split + (*split != '[') : item;
    return (Assignment){split ? trimmed(arena, item, (size_t)(split - item)) : NULL,
                        trimmed(arena, text, strlen(text))};
}

/* Where another "NAME:" or "NAME=" starts after a comma or a space; NULL if none does. */
static const char *next_assignment(Arena *arena, const char *item, Names known)
{
    const char *at = strpbrk(item, ":=");
    while (at && (at = strpbrk(at, BETWEEN))) {
        at += strspn(at, BETWEEN);
        size_t length = strcspn(at, BETWEEN);
        if (strcspn(at, ":=") < length && !names_contain(known, arena_text(arena, item, (size_t)(at - item) + length)))
            return at;
    }
    return NULL;
}

Assignments split_assignments(Arena *arena, Names items, Names known)
{
    Assignments all = {0};
    for (size_t i = 0; i < items.count; i++) {
        for (const char *item = items.at[i], *next; item; item = next) {
            Assignment whole = split_one(arena, item, known);
            bool single = whole.name && names_contain(known, whole.name) && !strpbrk(whole.text, ":=");
            next = single ? NULL : next_assignment(arena, item, known);
            VEC_PUSH(arena, &all,
                     next ? split_one(arena, arena_text(arena, item, (size_t)(next - item)), known) : whole);
        }
    }
    return all;
}

Assignments split_input_assignments(const Job *job, const char *flag, const char *form, Names items)
{
    Names known = input_names(job);
    Assignments all = split_assignments(job->arena, items, known);
    Table seen = {job->arena};
    for (size_t i = 0; i < all.count; i++) {
        Assignment one = all.at[i];
        int64_t size;
        if (!one.name && names_contain(known, one.text) && !parse_count(one.text, &size))
            job_refuse(job, "%s takes %s, not \"%s\" alone", flag, form, one.text);
        const char *name = one.name ? one.name : known.count == 1 ? known.at[0] : NULL;
        if (name && names_get(&seen, name))
            job_refuse(job, "%s is given twice for the input %s", flag, name);
        if (name)
            *names_slot(&seen, name) = (void *)name;
    }
    return all;
}
