#include "host_kernels/loops/nans.h"

#include <math.h>

/* Of a fixed length, so that the compiler vectorizes the search. */
enum { RUN = 64 };

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be bracketed. */
#define STANDARDIZE(Type, IS_NAN, standard)                        \
    for (int64_t start = 0; start < tensor->count; start += RUN) { \
        Type *run = (Type *)tensor->data + start;                  \
        int64_t left = tensor->count - start;                      \
        int found = left < RUN;                                    \
        if (!found)                                                \
            for (int i = 0; i < RUN; i++)                          \
                found |= IS_NAN(run[i]);                           \
        for (int i = 0; found && i < RUN && i < left; i++)         \
            run[i] = IS_NAN(run[i]) ? (standard) : run[i];         \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define IS_REAL_NAN(real) (isnan(real) != 0)
#define IS_FLOAT16_NAN(bits) (((bits)&0x7fff) > 0x7c00)
#define IS_BFLOAT16_NAN(bits) (((bits)&0x7fff) > 0x7f80)

void standardize_nans(Tensor *tensor)
{
    if (tensor->type == TYPE_FLOAT) {
        STANDARDIZE(float, IS_REAL_NAN, NAN)
    } else if (tensor->type == TYPE_DOUBLE) {
        STANDARDIZE(double, IS_REAL_NAN, (double)NAN)
    } else if (tensor->type == TYPE_FLOAT16) {
        STANDARDIZE(uint16_t, IS_FLOAT16_NAN, 0x7e00)
    } else if (tensor->type == TYPE_BFLOAT16) {
        STANDARDIZE(uint16_t, IS_BFLOAT16_NAN, 0x7fc0)
    }
}
