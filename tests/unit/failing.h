/* Makes allocations fail, and counts them. The linker sends the library's calls here (--wrap). */
#ifndef ONNXFOLD_TESTS_FAILING_H
#define ONNXFOLD_TESTS_FAILING_H

#include <stdbool.h>
#include <stdint.h>

typedef enum Allocations {
    FROM_HEAP,  /* each call of malloc, calloc and realloc */
    FROM_ARENA, /* the first from each place in the code, since any may be the one that finds its arena full */
} Allocations;

/* From now on, the one with this number fails. They count from 0. */
void fail_allocation(Allocations kind, int64_t number);
/* Whether one did fail. Fails the test unless all that was allocated meanwhile has been freed. */
bool stop_failing(void);

#endif
