/* Lets the compiler check a format string. */
#ifndef ONNXFOLD_OS_FORMAT_H
#define ONNXFOLD_OS_FORMAT_H

#include <stdio.h>

/* To MinGW, plain "printf" means Microsoft's, which lacks %zu and which the build does not use. */
#ifdef __MINGW_PRINTF_FORMAT
#define PRINTF_LIKE(format_at) __attribute__((format(__MINGW_PRINTF_FORMAT, format_at, (format_at) + 1)))
#else
#define PRINTF_LIKE(format_at) __attribute__((format(printf, format_at, (format_at) + 1)))
#endif

#endif
