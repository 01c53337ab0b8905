/* Memory that is freed all at once, with whatever else was entrusted to it. */
#ifndef ONNXFOLD_BASE_ARENA_H
#define ONNXFOLD_BASE_ARENA_H

#include "src/base/env.h"

#include <stdarg.h>

typedef struct Chunk Chunk;
typedef struct Cleanup Cleanup;

typedef struct ArenaMark {
    Chunk *chunk;
    size_t used;
    Cleanup *cleanups;
} ArenaMark;

struct Arena {
    Env *env;
    ArenaMark top;
    Chunk *spare;
};

Arena *arena_new(Env *env);
void arena_free(Arena *arena);

/* Zeroed room for `count` items. Never NULL. */
void *arena_alloc(Arena *arena, size_t count, size_t size) __attribute__((returns_nonnull));
void *arena_copy(Arena *arena, const void *items, size_t count, size_t size) __attribute__((returns_nonnull));
#define NEW(arena, Type, count) ((Type *)arena_alloc(arena, (size_t)(count), sizeof(Type)))
#define COPY(arena, Type, items, count) ((Type *)arena_copy(arena, items, (size_t)(count), sizeof(Type)))

char *arena_text(Arena *arena, const char *text, size_t length);
char *arena_format(Arena *arena, const char *format, ...) PRINTF_LIKE(2);
char *arena_vformat(Arena *arena, const char *format, va_list arguments);

/* Calls `cleanup(data)` when the arena is freed or rewound past this point. */
void arena_defer(Arena *arena, void (*cleanup)(void *data), void *data);

ArenaMark arena_mark(const Arena *arena);
/* Frees all that came after the mark. */
void arena_rewind(Arena *arena, ArenaMark mark);

/* A growing array in an arena. Zero is the empty one. */
#define VEC(Type)               \
    struct {                    \
        Type *at;               \
        size_t count, capacity; \
    }
#define VEC_PUSH(arena, vec, item)                                                                 \
    ((vec)->at = vec_reserve(arena, (vec)->at, (vec)->count, &(vec)->capacity, sizeof *(vec)->at), \
     (void)((vec)->at[(vec)->count++] = (item)))

void *vec_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
    __attribute__((returns_nonnull));

#endif
