/* Integer arithmetic that cannot overflow unnoticed. */
#ifndef ONNXFOLD_BASE_CHECKED_H
#define ONNXFOLD_BASE_CHECKED_H

#include <stdbool.h>
#include <stdint.h>

/* False on overflow. */
static inline bool checked_add(int64_t a, int64_t b, int64_t *sum)
{
    return !__builtin_add_overflow(a, b, sum);
}

static inline bool checked_mul(int64_t a, int64_t b, int64_t *product)
{
    return !__builtin_mul_overflow(a, b, product);
}

static inline int64_t saturating_add(int64_t a, int64_t b)
{
    int64_t sum;
    return checked_add(a, b, &sum) ? sum : a < 0 ? INT64_MIN : INT64_MAX;
}

static inline int64_t saturating_mul(int64_t a, int64_t b)
{
    int64_t product;
    return checked_mul(a, b, &product) ? product : (a < 0) != (b < 0) ? INT64_MIN : INT64_MAX;
}

static inline int64_t min_int(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max_int(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* For a positive divisor. */
static inline int64_t floor_div(int64_t a, int64_t divisor)
{
    return a / divisor - (a % divisor < 0);
}

static inline int64_t ceil_div(int64_t a, int64_t divisor)
{
    return a / divisor + (a % divisor > 0);
}

#endif
