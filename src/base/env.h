/* The environment of one job: it owns every allocation and is where a failure lands.
 *
 * A failure that ends the job (no memory, unreadable file, bad model) unwinds to the nearest env_try. Nothing leaks,
 * because the Env frees whatever is left, so code between the two has no error paths. An Env belongs to one thread:
 * the body of a parallel_for neither allocates nor fails. */
#ifndef ONNXFOLD_BASE_ENV_H
#define ONNXFOLD_BASE_ENV_H

#include "src/os/format.h"
#include "src/os/system.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) ((int)(sizeof(array) / sizeof((array)[0])))

typedef enum Status {
    STATUS_OK,
    STATUS_BAD_MODEL,
    STATUS_BAD_ARGUMENT,
    STATUS_IO,
    STATUS_NO_MEMORY,
    STATUS_LIMIT,
    STATUS_CHECK_FAILED,
    STATUS_CANCELLED,
    STATUS_INTERNAL,
    STATUS_DECLINED,
} Status;

/* Instruction sets that tuned loops choose between. Results are the same bits on each, unless `quick`. */
typedef enum CpuLevel { CPU_BASELINE, CPU_AVX2, CPU_AVX512, CPU_NEON = CPU_BASELINE + 1 } CpuLevel;

typedef struct Arena Arena;
typedef struct Block Block;
typedef struct Trap Trap;

enum { ENV_MESSAGE_SIZE = 1024, ENV_SPARE_BLOCKS = 12 };
/* A block of whole huge pages, less this overhead, lies in nothing but those. */
enum { ENV_BLOCK_OVERHEAD = 64 };

typedef struct Env {
    Status status; /* of the last failure */
    char message[ENV_MESSAGE_SIZE];
    int threads;
    CpuLevel cpu;
    bool quick; /* results are only compared: their last bits may vary by CPU, and time counts for more than memory */
    int64_t block_bytes;   /* a larger tensor is handled in blocks of at most this size, where it can be */
    Arena *lasting;        /* lives as long as the Env */
    uint64_t tensor_bytes; /* elements now in memory */
    double progress;       /* of the present work, in [0, 1], for whoever is polled; negative if it cannot be told */
    bool (*cancelled)(void *data);
    void *cancelled_data;

    Trap *trap;
    Block *blocks;
    Block *spares[ENV_SPARE_BLOCKS];
} Env;

/* NULL when memory is short. */
Env *env_new(void);
void env_free(Env *env);

/* Runs `body`. False when it failed; `status` and `message` then say why. */
bool env_try(Env *env, void (*body)(void *data), void *data);
_Noreturn void env_fail(Env *env, Status status, const char *format, ...) PRINTF_LIKE(3);
/* Fails with STATUS_IO, or STATUS_NO_MEMORY for ENOMEM, as "what: the text of `error`". */
_Noreturn void env_fail_errno(Env *env, int error, const char *format, ...) PRINTF_LIKE(3);
/* Passes the failure that env_try caught on to the next one out. */
_Noreturn void env_fail_again(Env *env);
/* Fails if the caller has asked to stop. */
void env_poll(Env *env);

/* Uninitialised memory, aligned for any type. Never NULL. */
void *env_alloc(Env *env, size_t size) __attribute__((returns_nonnull));
void env_release(Env *env, void *memory);

#endif
