#include "src/os/locale.h"

#include <locale.h>
#include <math.h>
#include <stdlib.h>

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
