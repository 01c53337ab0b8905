#include "tests/unit/failing.h"

#include "src/base/arena.h"

#include <check.h>
#include <errno.h>
#include <stdatomic.h>
#include <string.h>

enum { MOST_PLACES = 1 << 13 };

static bool armed;
static Allocations failing_kind;
static atomic_llong countdown, live_blocks; /* the writer's thread allocates too */
static uintptr_t places_seen[MOST_PLACES];

void fail_allocation(Allocations kind, int64_t number)
{
    memset(places_seen, 0, sizeof places_seen);
    failing_kind = kind;
    countdown = number;
    live_blocks = 0;
    armed = true;
}

bool stop_failing(void)
{
    armed = false;
    ck_assert_int_eq(live_blocks, 0);
    return countdown < 0;
}

static bool heap_fails(void)
{
    return armed && failing_kind == FROM_HEAP && countdown-- == 0;
}

static void *counted(void *block, int change)
{
    if (armed && block)
        live_blocks += change;
    return block;
}

static Arena *unless_failing(Arena *arena, const void *caller)
{
    if (!armed || failing_kind != FROM_ARENA)
        return arena;
    size_t at = (uintptr_t)caller % MOST_PLACES;
    for (; places_seen[at]; at = (at + 1) % MOST_PLACES)
        if (places_seen[at] == (uintptr_t)caller)
            return arena;
    places_seen[at] = (uintptr_t)caller;
    if (countdown-- == 0)
        env_fail(arena->env, STATUS_NO_MEMORY, "out of memory");
    return arena;
}

#define UNLESS_FAILING(arena) unless_failing(arena, __builtin_return_address(0))
#define WRAP(Result, name, ...)        \
    Result __real_##name(__VA_ARGS__); \
    Result __wrap_##name(__VA_ARGS__); \
    Result __wrap_##name(__VA_ARGS__)

WRAP(void *, malloc, size_t size)
{
    return heap_fails() ? NULL : counted(__real_malloc(size), 1);
}

WRAP(void *, calloc, size_t count, size_t size)
{
    return heap_fails() ? NULL : counted(__real_calloc(count, size), 1);
}

WRAP(void *, realloc, void *block, size_t size)
{
    return heap_fails() ? NULL : counted(__real_realloc(block, size), !block);
}

WRAP(void *, allocate_huge, size_t size)
{
    return heap_fails() ? NULL : counted(__real_allocate_huge(size), 1);
}

WRAP(void, free_huge, void *block, size_t size)
{
    __real_free_huge(counted(block, -1), size);
}

WRAP(void, free, void *block)
{
    __real_free(counted(block, -1));
}

WRAP(void *, arena_alloc, Arena *arena, size_t count, size_t size)
{
    return __real_arena_alloc(UNLESS_FAILING(arena), count, size);
}

WRAP(void *, arena_copy, Arena *arena, const void *items, size_t count, size_t size)
{
    return __real_arena_copy(UNLESS_FAILING(arena), items, count, size);
}

WRAP(void, arena_defer, Arena *arena, void (*cleanup)(void *), void *data)
{
    __real_arena_defer(UNLESS_FAILING(arena), cleanup, data);
}

WRAP(void *, vec_reserve, Arena *arena, void *items, size_t count, size_t *capacity, size_t size)
{
    return __real_vec_reserve(UNLESS_FAILING(arena), items, count, capacity, size);
}
