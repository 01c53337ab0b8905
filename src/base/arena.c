#include "src/base/arena.h"

#include <stdio.h>
#include <string.h>

/* Under the address sanitizer, a poisoned gap follows each allocation. */
#if defined(__has_feature)
#if __has_feature(address_sanitizer)
#define SANITIZED
#endif
#endif
#if defined(SANITIZED) || defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
enum { GAP = 16 };
#else
#define ASAN_POISON_MEMORY_REGION(at, size) ((void)0)
#define ASAN_UNPOISON_MEMORY_REGION(at, size) ((void)0)
enum { GAP = 0 };
#endif

enum { SMALL_CHUNK = 1 << 16, SMALL_ARENA = 1 << 19, ALIGNMENT = 8 };

struct Chunk {
    Chunk *previous;
    size_t size;
    size_t total; /* with the chunks before it */
    unsigned char bytes[];
};

struct Cleanup {
    Cleanup *previous;
    void (*run)(void *data);
    void *data;
};

Arena *arena_new(Env *env)
{
    Arena *arena = env_alloc(env, sizeof *arena);
    *arena = (Arena){.env = env};
    return arena;
}

static void release_chunk(Arena *arena, Chunk *chunk)
{
    if (chunk)
        ASAN_UNPOISON_MEMORY_REGION(chunk->bytes, chunk->size);
    env_release(arena->env, chunk);
}

void arena_free(Arena *arena)
{
    arena_rewind(arena, (ArenaMark){0});
    release_chunk(arena, arena->spare);
    env_release(arena->env, arena);
}

/* An arena that has outgrown small chunks takes huge pages, an eighth of its size at a time. */
static size_t next_chunk_size(size_t total)
{
    if (total < SMALL_ARENA)
        return SMALL_CHUNK;
    return (total / 8 / HUGE_PAGE_SIZE + 1) * HUGE_PAGE_SIZE - ENV_BLOCK_OVERHEAD - sizeof(Chunk);
}

__attribute__((cold, noinline)) static void add_chunk(Arena *arena, size_t size)
{
    size_t total = arena->top.chunk ? arena->top.chunk->total : 0;
    Chunk *chunk = arena->spare;
    if (chunk && size <= chunk->size) {
        arena->spare = NULL;
    } else {
        size = size > next_chunk_size(total) ? size : next_chunk_size(total);
        chunk = env_alloc(arena->env, sizeof *chunk + size);
        chunk->size = size;
    }
    ASAN_POISON_MEMORY_REGION(chunk->bytes, chunk->size);
    chunk->total = total + chunk->size;
    chunk->previous = arena->top.chunk;
    arena->top.chunk = chunk;
    arena->top.used = 0;
}

static inline void *take(Arena *arena, size_t count, size_t size)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, size, &bytes) || bytes > PTRDIFF_MAX / 2)
        env_fail(arena->env, STATUS_NO_MEMORY, "out of memory");
    size_t padded = (bytes + GAP + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!arena->top.chunk || padded > arena->top.chunk->size - arena->top.used)
        add_chunk(arena, padded);
    void *memory = arena->top.chunk->bytes + arena->top.used;
    arena->top.used += padded;
    ASAN_UNPOISON_MEMORY_REGION(memory, bytes);
    return memory;
}

void *arena_alloc(Arena *arena, size_t count, size_t size)
{
    void *memory = take(arena, count, size);
    return memset(memory, 0, count * size);
}

void *arena_copy(Arena *arena, const void *items, size_t count, size_t size)
{
    void *memory = take(arena, count, size);
    return count ? memcpy(memory, items, count * size) : memory;
}

char *arena_text(Arena *arena, const char *text, size_t length)
{
    char *copy = arena_alloc(arena, length + 1, 1);
    return length ? memcpy(copy, text, length) : copy;
}

char *arena_vformat(Arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    int length = vsnprintf(NULL, 0, format, again);
    va_end(again);
    size_t size = (size_t)(length > 0 ? length : 0) + 1;
    char *text = arena_alloc(arena, size, 1);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(Arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}

void arena_defer(Arena *arena, void (*cleanup)(void *data), void *data)
{
    Cleanup *entry = NEW(arena, Cleanup, 1);
    *entry = (Cleanup){arena->top.cleanups, cleanup, data};
    arena->top.cleanups = entry;
}

ArenaMark arena_mark(const Arena *arena)
{
    return arena->top;
}

void arena_rewind(Arena *arena, ArenaMark mark)
{
    for (Cleanup *entry = arena->top.cleanups; entry != mark.cleanups; entry = entry->previous)
        entry->run(entry->data);
    while (arena->top.chunk != mark.chunk) {
        Chunk *chunk = arena->top.chunk;
        arena->top.chunk = chunk->previous;
        if (!arena->spare && chunk->size <= HUGE_PAGE_SIZE)
            arena->spare = chunk;
        else
            release_chunk(arena, chunk);
    }
    if (mark.chunk)
        ASAN_POISON_MEMORY_REGION(mark.chunk->bytes + mark.used, mark.chunk->size - mark.used);
    arena->top = mark;
}

void *vec_reserve(Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    if (count < *capacity)
        return items;
    size_t grown = count ? 2 * count : 4;
    void *room = take(arena, grown, size);
    *capacity = grown;
    return count ? memcpy(room, items, count * size) : room;
}
