/* Text for people: lines that are safe on a terminal, and help with names that were mistyped. */
#ifndef ONNXFOLD_BASE_TEXT_H
#define ONNXFOLD_BASE_TEXT_H

#include "src/base/arena.h"

typedef VEC(const char *) Names;

/* Copies as much as fits, with control characters and bytes that are not UTF-8 as \xNN. */
void copy_printable(char *into, size_t size, const char *text);
const char *printable(Arena *arena, const char *text);

/* `(Text){arena}` is an empty one. */
typedef struct Text {
    Arena *arena;
    VEC(char) bytes;
} Text;

/* Appends one printable line. */
void text_line(Text *text, const char *format, ...) PRINTF_LIKE(2);
/* Appends bytes as they are, so never a model's. */
void text_append(Text *text, const char *bytes, size_t size);
/* Valid until the next line is added. */
const char *text_chars(Text *text);

/* A whole decimal number that is not negative. */
bool parse_count(const char *text, int64_t *count);

bool names_contain(Names names, const char *name);
/* In the pattern, `*` stands for any run of characters. */
bool name_matches(const char *pattern, const char *name);
/* The pieces between any of the separators, without empty ones. */
Names split_text(Arena *arena, const char *text, const char *separators);
/* "a, b, c and 5 more" */
const char *join_names(Arena *arena, Names names, size_t most);
/* "; did you mean a, b?" for the nearest few, or "" if none is near. */
const char *suggest_names(Arena *arena, const char *name, Names candidates);
/* "3 nodes", "1 node" */
const char *counted(Arena *arena, int64_t count, const char *noun);

#endif
