#include "src/os/locale.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#ifdef __APPLE__
#include <xlocale.h>
#endif

#ifdef _WIN32
bool in_c_locale(void (*body)(void *data), void *data)
{
    if (strcmp(localeconv()->decimal_point, ".") == 0) {
        body(data);
        return true;
    }
    char *previous = strdup(setlocale(LC_NUMERIC, NULL));
    if (!previous)
        return false;
    int scope = _configthreadlocale(_ENABLE_PER_THREAD_LOCALE);
    setlocale(LC_NUMERIC, "C");
    body(data);
    setlocale(LC_NUMERIC, previous);
    _configthreadlocale(scope);
    free(previous);
    return true;
}
#else
bool in_c_locale(void (*body)(void *data), void *data)
{
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain)
        return false;
    locale_t previous = uselocale(plain);
    body(data);
    uselocale(previous);
    freelocale(plain);
    return true;
}
#endif

typedef struct Reading {
    const char *text;
    char *end;
    double number;
} Reading;

static void read_number(void *data)
{
    Reading *reading = data;
    reading->number = strtod(reading->text, &reading->end);
}

double leading_number(const char *text, const char **rest)
{
    Reading reading = {text, (char *)text};
    in_c_locale(read_number, &reading);
    *rest = reading.end;
    return reading.end == text ? NAN : reading.number;
}
