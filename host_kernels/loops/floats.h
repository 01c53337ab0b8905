/* The tuned loops over float32. Each takes a multiple of FLOAT_LANES elements, and gives the same bits on every CPU. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_FLOATS_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_FLOATS_H

#include "src/tensor/element.h"

enum { FLOAT_LANES = 8 };

typedef enum FloatOp {
    FLOAT_NONE,
    /* Of two operands. */
    FLOAT_ADD,
    FLOAT_SUB,
    FLOAT_MUL,
    FLOAT_DIV,
    FLOAT_MIN,
    FLOAT_MAX,
    /* Of the first alone. */
    FLOAT_ABS,
    FLOAT_NEG,
    FLOAT_RELU,
    FLOAT_RECIPROCAL,
    FLOAT_SQRT,
    FLOAT_EXP,
    FLOAT_LOG,
    FLOAT_SIN,
    FLOAT_COS,
    FLOAT_TANH,
    FLOAT_ERF,
    FLOAT_SIGMOID,
} FloatOp;

/* `y` may be an operand. All NaNs come out alike, since CPUs differ in which one they pass on. */
void compute_floats(CpuLevel cpu, FloatOp op, const float *a, const float *b, float *y, int count);

/* float32, and the two 16-bit types that are computed by way of it. */
static inline bool fits_float(ElementType type)
{
    return type == TYPE_FLOAT || type == TYPE_FLOAT16 || type == TYPE_BFLOAT16;
}

/* Between float32 and `type`, which is float16 or bfloat16. */
void widen_halves(CpuLevel cpu, ElementType type, const uint16_t *restrict halves, float *restrict floats, int count);
void narrow_floats(CpuLevel cpu, ElementType type, const float *restrict floats, uint16_t *restrict halves, int count);

#endif
