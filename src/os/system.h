/* Cores, the clock, large allocations, and what C libraries do not all have. */
#ifndef ONNXFOLD_OS_SYSTEM_H
#define ONNXFOLD_OS_SYSTEM_H

#include <stddef.h>

/* Those that this process may use; at least 1. */
int available_cores(void);
/* From an arbitrary start; it never runs backwards. */
double clock_seconds(void);

long process_id(void);

enum { HUGE_PAGE_SIZE = 1 << 21 };
/* In huge pages where the system has them. NULL when memory is short. */
void *allocate_huge(size_t size);
void free_huge(void *memory, size_t size);

typedef struct ErrorText {
    char text[512];
} ErrorText;

/* Of an errno, or of an error from src/os/file.h. */
ErrorText error_text(int error);

/* As memmem. */
const char *find_bytes(const char *text, size_t text_size, const char *sought, size_t size);

#endif
