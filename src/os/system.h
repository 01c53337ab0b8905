/* Cores, the clock, the process and large allocations. */
#ifndef ONNXFOLD_OS_SYSTEM_H
#define ONNXFOLD_OS_SYSTEM_H

#include <stddef.h>

/* Those that this process may use; at least 1. */
int available_cores(void);
/* From an arbitrary start; it never runs backwards. */
double clock_seconds(void);

long process_id(void);

enum { HUGE_PAGE_SIZE = 1 << 21 };
/* In huge pages where the system has them. NULL when memory is short; `free` frees it. */
void *allocate_huge(size_t size);

#endif
