/* Floating-point formats of 16 bits and fewer, all from one description. */
#ifndef ONNXFOLD_TENSOR_MINIFLOAT_H
#define ONNXFOLD_TENSOR_MINIFLOAT_H

#include "src/tensor/element.h"

double minifloat_decode(const ElementInfo *format, uint32_t bits);
uint32_t minifloat_encode(const ElementInfo *format, double real);
double minifloat_max(const ElementInfo *format);

#endif
