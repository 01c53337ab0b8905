#include "src/base/env.h"

#include "src/base/arena.h"
#include "src/base/parallel.h"

#include <errno.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct Block {
    _Alignas(max_align_t) Block *previous;
    Block *next;
    size_t size;
};

_Static_assert(sizeof(Block) <= ENV_BLOCK_OVERHEAD, "a block that is meant to fill huge pages would spill over");

struct Trap {
    jmp_buf landing;
};

/* Faulting in fresh pages costs more than filling them, so large blocks are kept for the next tensor of their size. */
enum { SPARE_FROM = 1 << 18, USUAL_SPARES = 4, QUICK_SPARE_BYTES = 1 << 29 };
/* Three blocks are in memory at once: an operand, a result, and the one before, which is being written. */
enum { BLOCK_BYTES = 1 << 24 };

/* One huge page saves 512 page faults, and as many misses of the TLB each time that it is walked. */
static bool is_huge(size_t size)
{
    return sizeof(Block) + size >= HUGE_PAGE_SIZE - ENV_BLOCK_OVERHEAD;
}

static Block *allocate_block(size_t size)
{
    return is_huge(size) ? allocate_huge(sizeof(Block) + size + ENV_BLOCK_OVERHEAD) : malloc(sizeof(Block) + size);
}

static void free_block(Block *block)
{
    if (block && is_huge(block->size))
        free_huge(block, sizeof(Block) + block->size + ENV_BLOCK_OVERHEAD);
    else
        free(block);
}

static void create_lasting_arena(void *data)
{
    Env *env = data;
    env->lasting = arena_new(env);
}

Env *env_new(void)
{
    Env *env = calloc(1, sizeof *env);
    if (!env)
        return NULL;
    env->threads = default_threads();
    env->cpu = detect_cpu();
    env->block_bytes = BLOCK_BYTES;
    if (env_try(env, create_lasting_arena, env))
        return env;
    env_free(env);
    return NULL;
}

static void drop_spares(Env *env)
{
    for (int i = 0; i < ENV_SPARE_BLOCKS; i++) {
        free_block(env->spares[i]);
        env->spares[i] = NULL;
    }
}

void env_free(Env *env)
{
    if (!env)
        return;
    if (env->lasting)
        arena_free(env->lasting);
    drop_spares(env);
    for (Block *block = env->blocks, *next; block; block = next) {
        next = block->next;
        free_block(block);
    }
    free(env);
}

bool env_try(Env *env, void (*body)(void *data), void *data)
{
    Trap trap;
    Trap *const outer = env->trap;
    env->trap = &trap;
    if (setjmp(trap.landing)) {
        env->trap = outer;
        return false;
    }
    body(data);
    env->trap = outer;
    return true;
}

void env_fail_again(Env *env)
{
    longjmp(env->trap->landing, 1);
}

static void record(Env *env, Status status, const char *format, va_list arguments)
{
    char message[ENV_MESSAGE_SIZE]; /* an argument may be the previous message */
    vsnprintf(message, sizeof message, format, arguments);
    memcpy(env->message, message, strlen(message) + 1);
    env->status = status;
}

void env_fail(Env *env, Status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(env, status, format, arguments);
    va_end(arguments);
    env_fail_again(env);
}

void env_fail_errno(Env *env, int error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    record(env, STATUS_IO, format, arguments);
    va_end(arguments);
    env_fail(env, error == ENOMEM ? STATUS_NO_MEMORY : STATUS_IO, "%s: %s", env->message, error_text(error).text);
}

void env_poll(Env *env)
{
    if (env->cancelled && env->cancelled(env->cancelled_data))
        env_fail(env, STATUS_CANCELLED, "cancelled");
}

static Block *take_spare(Env *env, size_t size)
{
    Block **best = NULL;
    size_t total = 0;
    for (Block **spare = env->spares; spare < env->spares + ENV_SPARE_BLOCKS; spare++) {
        size_t held = *spare ? (*spare)->size : 0;
        if ((held == size || (env->quick && held > size && held / 4 <= size)) && (!best || held < (*best)->size))
            best = spare;
        total += held;
    }
    Block *block = best ? *best : NULL;
    if (best)
        *best = NULL;
    else if (!env->quick || total > QUICK_SPARE_BYTES || env->spares[ENV_SPARE_BLOCKS - 1])
        drop_spares(env); /* so that spares do not raise the peak */
    return block;
}

void *env_alloc(Env *env, size_t size)
{
    Block *block = size >= SPARE_FROM ? take_spare(env, size) : NULL;
    if (block)
        size = block->size;
    else if (size <= PTRDIFF_MAX - sizeof(Block))
        block = allocate_block(size);
    if (!block)
        env_fail(env, STATUS_NO_MEMORY, "out of memory");
    *block = (Block){.next = env->blocks, .size = size};
    if (env->blocks)
        env->blocks->previous = block;
    env->blocks = block;
    return block + 1;
}

void env_release(Env *env, void *memory)
{
    if (!memory)
        return;
    Block *block = (Block *)memory - 1;
    *(block->previous ? &block->previous->next : &env->blocks) = block->next;
    if (block->next)
        block->next->previous = block->previous;
    for (int i = 0; block->size >= SPARE_FROM && i < (env->quick ? ENV_SPARE_BLOCKS : USUAL_SPARES); i++) {
        if (!env->spares[i]) {
            env->spares[i] = block;
            return;
        }
    }
    free_block(block);
}
