/* The tuned loop over float32 and the 16-bit reals. It gives the same bits on every CPU. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_FLOATS_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_FLOATS_H

#include "src/tensor/element.h"

typedef enum FloatOp {
    FLOAT_NONE, /* only converts the first operand */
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

/* float32, and the two 16-bit types that are computed by way of it. */
static inline bool fits_float(ElementType type)
{
    return type == TYPE_FLOAT || type == TYPE_FLOAT16 || type == TYPE_BFLOAT16;
}

/* Elements of a type for which fits_float holds. */
typedef struct FloatRun {
    const void *at;
    ElementType type;
    bool repeats; /* its first element throughout */
} FloatRun;

typedef struct FloatJob {
    FloatOp op;
    FloatRun a, b; /* an operation of one operand has it as both */
    void *y;       /* may be an operand */
    ElementType y_type;
    int64_t count;
} FloatJob;

/* Computes in float32. All NaNs that arithmetic gives come out alike, since CPUs differ in which one they pass on. */
void compute_floats(CpuLevel cpu, const FloatJob *job);

#endif
