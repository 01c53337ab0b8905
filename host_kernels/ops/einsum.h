/* An Einsum's equation, for its kernel and for the rule that rewrites it. */
#ifndef ONNXFOLD_HOST_KERNELS_OPS_EINSUM_H
#define ONNXFOLD_HOST_KERNELS_OPS_EINSUM_H

#include "host_kernels/operator.h"

/* A label names an axis: the letters in ASCII order, then the axes of the ellipsis from last to first. */
enum { LETTERS = 52, MAX_LABELS = 64 };

typedef uint64_t Labels; /* a set */

typedef struct Subscripts {
    int rank;
    uint8_t labels[MAX_LABELS];
} Subscripts;

typedef struct Equation {
    Subscripts *inputs, output;
    Dim lengths[MAX_LABELS];
    int uses[MAX_LABELS];
    int ellipsis_rank;
} Equation;

static inline Labels only_label(int label)
{
    return (Labels)1 << label;
}

Labels labels_of(const Subscripts *subscripts);
/* -1 if it has no such label. */
int axis_with(const Subscripts *subscripts, int label);
/* False if it does not fit what is known of the inputs. */
bool read_equation(Call *call, Equation *equation);

#endif
