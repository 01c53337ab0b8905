/* Numbers of any type as unsigned keys, which are ordered and equal as the numbers are. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_ORDER_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_ORDER_H

#include "src/tensor/element.h"

/* Of `count` reals, integers or bools, `stride` elements apart. False if one is NaN, which has no place. */
bool order_keys(ElementType type, const void *elements, int64_t stride, int64_t count, uint64_t *keys);

/* The inverse, for signed integers. */
int64_t int_of_key(uint64_t key);

#endif
