#include "src/os/system.h"

#include "src/os/windows/win32.h"

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int available_cores(void)
{
    DWORD_PTR allowed = 0, all;
    GetProcessAffinityMask(GetCurrentProcess(), &allowed, &all);
    /* A process that spans several groups of processors has no mask. */
    return allowed ? __builtin_popcountll(allowed) : (int)GetActiveProcessorCount(ALL_PROCESSOR_GROUPS);
}

double clock_seconds(void)
{
    LARGE_INTEGER ticks, rate;
    QueryPerformanceCounter(&ticks);
    QueryPerformanceFrequency(&rate);
    return (double)ticks.QuadPart / (double)rate.QuadPart;
}

long process_id(void)
{
    return (long)GetCurrentProcessId();
}

/* Large pages need a privilege that users lack. */
void *allocate_huge(size_t size)
{
    return malloc(size);
}

void free_huge(void *memory, size_t size)
{
    (void)size;
    free(memory);
}

ErrorText error_text(int error)
{
    ErrorText result = {""};
    wchar_t wide[sizeof result.text / 3];
    if (error < WINDOWS_ERRORS) {
        snprintf(result.text, sizeof result.text, "%s", strerror(error));
        return result;
    }
    DWORD flags = FORMAT_MESSAGE_FROM_SYSTEM | FORMAT_MESSAGE_IGNORE_INSERTS | FORMAT_MESSAGE_MAX_WIDTH_MASK;
    DWORD length = FormatMessageW(flags, NULL, (DWORD)(error - WINDOWS_ERRORS), 0, wide, ARRAYSIZE(wide), NULL);
    while (length > 0 && wcschr(L" .", wide[length - 1]))
        wide[--length] = L'\0';
    if (length == 0 || !to_utf8(wide, result.text, sizeof result.text))
        snprintf(result.text, sizeof result.text, "Windows error %d", error - WINDOWS_ERRORS);
    return result;
}

/* Rabin and Karp's search, which unlike the plain one stays linear on text that repeats itself. */
const char *find_bytes(const char *text, size_t text_size, const char *sought, size_t size)
{
    const uint64_t base = 0x9e3779b97f4a7c15;
    uint64_t wanted = 0, window = 0, leaving = 1;
    if (size > text_size)
        return NULL;
    for (size_t i = 0; i < size; i++) {
        wanted = wanted * base + (uint8_t)sought[i];
        window = window * base + (uint8_t)text[i];
        leaving *= base;
    }
    for (size_t at = 0;; at++) {
        if (window == wanted && memcmp(text + at, sought, size) == 0)
            return text + at;
        if (at + size == text_size)
            return NULL;
        window = window * base + (uint8_t)text[at + size] - leaving * (uint8_t)text[at];
    }
}
