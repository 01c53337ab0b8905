#define _GNU_SOURCE /* sched_getaffinity, madvise, memmem */
#define _DARWIN_C_SOURCE
#include "src/os/system.h"

#include <sched.h>
#include <stdint.h>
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

#ifdef __linux__
static size_t in_whole_pages(size_t size)
{
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    return (size + page - 1) / page * page;
}

/* Mapped, since glibc keeps an aligned block that is freed and seldom fits the next one in it: that doubles the peak.
 */
void *allocate_huge(size_t size)
{
    size = in_whole_pages(size);
    char *mapped = mmap(NULL, size + HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED)
        return NULL;
    size_t before = -(uintptr_t)mapped % HUGE_PAGE_SIZE;
    if (before)
        munmap(mapped, before);
    munmap(mapped + before + size, HUGE_PAGE_SIZE - before);
    madvise(mapped + before, size, MADV_HUGEPAGE); /* only advice */
    return mapped + before;
}

void free_huge(void *memory, size_t size)
{
    munmap(memory, in_whole_pages(size));
}
#else
void *allocate_huge(size_t size)
{
    return malloc(size);
}

void free_huge(void *memory, size_t size)
{
    (void)size;
    free(memory);
}
#endif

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
