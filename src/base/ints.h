/* Borrowed lists of integers (dimensions, axes, permutations) and of bytes. */
#ifndef ONNXFOLD_BASE_INTS_H
#define ONNXFOLD_BASE_INTS_H

#include "src/base/arena.h"

typedef struct Ints {
    const int64_t *at;
    int count;
} Ints;

/* A literal list, valid to the end of the enclosing block. */
#define INTS(...) ((Ints){(const int64_t[]){__VA_ARGS__}, COUNT_OF(((const int64_t[]){__VA_ARGS__}))})
#define NO_INTS ((Ints){NULL, 0})

/* Bytes that may hold NULs and need not end in one. */
typedef struct String {
    const char *data;
    size_t size;
} String;

bool ints_equal(Ints a, Ints b);
bool ints_contain(Ints list, int64_t item);
/* Saturates at INT64_MAX. Zero if any item is. */
int64_t ints_product(Ints list);
Ints ints_slice(Ints list, int from, int to);
/* from, from + 1, ..., to - 1 */
Ints ints_range(Arena *arena, int from, int to);

/* Turns an axis in [-rank, rank) into one in [0, rank). False if it is out of range. */
bool normalize_axis(int64_t axis, int rank, int *normal);
/* The same for each, keeping their order. False also if one repeats. */
bool normalize_axes(Arena *arena, Ints axes, int rank, Ints *normal);

String string_of(const char *text);
bool string_equal(String a, String b);
/* Orders by unsigned bytes. */
int string_compare(String a, String b);

#endif
