/* Inputs whose shapes the specification spells out, such as [batch, heads, length, size]. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_PATTERN_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_PATTERN_H

#include "host_kernels/operator.h"

/* Declines if the input is proved to have another shape, and sharpens each dimension by it. NULL matches any length.
 * An omitted input, or one of unknown rank, passes. */
bool match_shape(Call *call, int input, int rank, Dim *const *dims);
#define MATCH(call, input, ...) match_shape(call, input, COUNT_OF(((Dim *[]){__VA_ARGS__})), (Dim *[]){__VA_ARGS__})
/* A length in a pattern that is not wanted back. */
#define LENGTH(dim) ((Dim[]){dim})

/* The value of a constant, and otherwise 0: for estimates of work. */
static inline int64_t fixed_length(Dim dim)
{
    return dim_is_constant(dim) ? dim.offset : 0;
}

/* An attribute that counts something, as heads do; unknown if it is absent. Declines unless it is in [1, 2^30]. */
bool count_attribute(Call *call, const char *name, Dim *count);
/* whole / parts. Declines if that is proved not to be whole. */
bool divide_evenly(Call *call, Dim whole, Dim parts, Dim *each);

#endif
