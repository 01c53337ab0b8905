#define _GNU_SOURCE /* sched_getaffinity, madvise */
#include "src/os/system.h"

#include <sched.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int available_cores(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
}

double clock_seconds(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

long process_id(void)
{
    return getpid();
}

void *allocate_huge(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, HUGE_PAGE_SIZE, size) != 0)
        return NULL;
    madvise(memory, size - size % HUGE_PAGE_SIZE, MADV_HUGEPAGE); /* only advice */
    return memory;
}
