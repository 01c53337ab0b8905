/* Numbers with a decimal point, though the host program's locale may have a comma. */
#ifndef ONNXFOLD_OS_LOCALE_H
#define ONNXFOLD_OS_LOCALE_H

#include <stdbool.h>

/* Runs `body` in the C locale, on this thread alone. It must return, not unwind. False when memory is short. */
bool in_c_locale(void (*body)(void *data), void *data);

/* The number at the start of the text. NaN if there is none. */
double leading_number(const char *text, const char **rest);

#endif
