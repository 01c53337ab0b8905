#include "src/base/text.h"

#include "src/base/checked.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* The length of the UTF-8 character here; 0 if it is a control character or malformed. */
static size_t printable_length(const unsigned char *at)
{
    static const uint32_t least[] = {0, 0, 0xA0, 0x800, 0x10000};
    if (*at < 0x80)
        return *at >= ' ' && *at != 0x7F;
    size_t length = *at >= 0xF8 ? 0 : *at >= 0xF0 ? 4 : *at >= 0xE0 ? 3 : *at >= 0xC0 ? 2 : 0;
    uint32_t code = *at & (0x7FU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((at[i] & 0xC0) != 0x80)
            return 0;
        code = code << 6 | (at[i] & 0x3FU);
    }
    return code >= least[length] && code <= 0x10FFFF && (code < 0xD800 || code > 0xDFFF) ? length : 0;
}

void copy_printable(char *into, size_t size, const char *text)
{
    size_t used = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at && used + 4 < size;) {
        size_t length = printable_length(at);
        memcpy(into + used, at, length);
        used += length ? length : (size_t)snprintf(into + used, 5, "\\x%02x", *at);
        at += length ? length : 1;
    }
    into[used] = 0;
}

const char *printable(Arena *arena, const char *text)
{
    size_t size = 4 * strlen(text) + 1;
    char *copy = NEW(arena, char, size);
    copy_printable(copy, size, text);
    return copy;
}

void text_append(Text *text, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        VEC_PUSH(text->arena, &text->bytes, bytes[i]);
}

void text_line(Text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *line = arena_vformat(text->arena, format, arguments);
    va_end(arguments);
    for (line = printable(text->arena, line); *line; line++)
        VEC_PUSH(text->arena, &text->bytes, *line);
    VEC_PUSH(text->arena, &text->bytes, '\n');
}

const char *text_chars(Text *text)
{
    VEC_PUSH(text->arena, &text->bytes, 0);
    text->bytes.count--;
    return text->bytes.at;
}

bool names_contain(Names names, const char *name)
{
    for (size_t i = 0; i < names.count; i++)
        if (strcmp(names.at[i], name) == 0)
            return true;
    return false;
}

Names split_text(Arena *arena, const char *text, const char *separators)
{
    Names pieces = {0};
    while (*(text += strspn(text, separators))) {
        size_t length = strcspn(text, separators);
        VEC_PUSH(arena, &pieces, arena_text(arena, text, length));
        text += length;
    }
    return pieces;
}

const char *join_names(Arena *arena, Names names, size_t most)
{
    const char *text = "";
    for (size_t i = 0; i < names.count && i < most; i++)
        text = arena_format(arena, "%s%s%s", text, i ? ", " : "", names.at[i]);
    return names.count > most ? arena_format(arena, "%s and %zu more", text, names.count - most) : text;
}

enum { LONGEST_COMPARED = 256, MOST_SUGGESTED = 3 };

/* Levenshtein's distance, blind to case. */
static int64_t edit_distance(const char *a, const char *b)
{
    int64_t row[LONGEST_COMPARED + 1];
    size_t length = strnlen(b, LONGEST_COMPARED);
    for (size_t j = 0; j <= length; j++)
        row[j] = (int64_t)j;
    for (size_t i = 0; a[i] && i < LONGEST_COMPARED; i++) {
        int64_t diagonal = row[0]++;
        for (size_t j = 0; j < length; j++) {
            int64_t replaced = diagonal + (tolower((unsigned char)a[i]) != tolower((unsigned char)b[j]));
            diagonal = row[j + 1];
            row[j + 1] = min_int(replaced, min_int(row[j], row[j + 1]) + 1);
        }
    }
    return row[length];
}

/* A name that is a part of the other, or holds it, counts as near, and one that it begins as very near. */
const char *suggest_names(Arena *arena, const char *name, Names candidates)
{
    int64_t limit = min_int((int64_t)strlen(name) / 3 + 1, 8);
    int64_t best = INT64_MAX;
    int64_t *distances = NEW(arena, int64_t, candidates.count);
    for (size_t i = 0; i < candidates.count; i++) {
        const char *candidate = candidates.at[i];
        bool part = strlen(name) > 2 && strlen(candidate) > 2 && (strstr(candidate, name) || strstr(name, candidate));
        bool begins = part && strncmp(candidate, name, strlen(name)) == 0;
        distances[i] = min_int(begins ? 2 : INT64_MAX, edit_distance(name, candidate));
        distances[i] = distances[i] <= limit || part ? distances[i] : INT64_MAX;
        best = min_int(best, distances[i]);
    }
    Names near = {0};
    for (int64_t distance = best; best < INT64_MAX && distance <= best + best / 2; distance++)
        for (size_t i = 0; i < candidates.count && near.count < MOST_SUGGESTED; i++)
            if (distances[i] == distance && !names_contain(near, candidates.at[i]))
                VEC_PUSH(arena, &near, candidates.at[i]);
    return near.count ? arena_format(arena, "; did you mean %s?", join_names(arena, near, MOST_SUGGESTED)) : "";
}

const char *counted(Arena *arena, int64_t count, const char *noun)
{
    return arena_format(arena, "%" PRId64 " %s%s", count, noun, count == 1 ? "" : "s");
}

bool parse_count(const char *text, int64_t *count)
{
    char *end;
    errno = 0;
    *count = strtoll(text, &end, 10);
    return isdigit((unsigned char)*text) && !*end && !errno;
}

/* Not fnmatch: names are full of brackets and backslashes, which must stand for themselves. */
bool name_matches(const char *pattern, const char *name)
{
    const char *star = NULL, *resume = NULL;
    while (*name) {
        if (*pattern == '*') {
            star = ++pattern;
            resume = name;
        } else if (*pattern == *name) {
            pattern++;
            name++;
        } else if (star) {
            pattern = star;
            name = ++resume;
        } else {
            return false;
        }
    }
    return pattern[strspn(pattern, "*")] == '\0';
}
