#define _GNU_SOURCE /* sched_getaffinity, madvise, memmem */
#define _DARWIN_C_SOURCE
#include "src/os/system.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

int available_cores(void)
{
#ifdef __linux__
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
#else
    long cores = sysconf(_SC_NPROCESSORS_ONLN);
    return cores > 1 ? (int)cores : 1;
#endif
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
#ifdef __linux__
    madvise(memory, size - size % HUGE_PAGE_SIZE, MADV_HUGEPAGE); /* only advice */
#endif
    return memory;
}

ErrorText error_text(int error)
{
    ErrorText result = {""};
#ifdef __GLIBC__ /* its strerror_r may return the text and leave the buffer alone */
    char buffer[sizeof result.text];
    snprintf(result.text, sizeof result.text, "%s", strerror_r(error, buffer, sizeof buffer));
#else
    strerror_r(error, result.text, sizeof result.text);
#endif
    return result;
}

const char *find_bytes(const char *text, size_t text_size, const char *sought, size_t size)
{
    return memmem(text, text_size, sought, size);
}
