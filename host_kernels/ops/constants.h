#ifndef ONNXFOLD_HOST_KERNELS_OPS_CONSTANTS_H
#define ONNXFOLD_HOST_KERNELS_OPS_CONSTANTS_H

#include "src/op/attribute.h"

/* Of an attribute that holds a number, a string, a list of those, or a tensor. NULL if its element type is unknown. */
Tensor *tensor_of_attribute(Arena *arena, const Attribute *attribute);

#endif
