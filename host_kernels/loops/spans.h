/* The elementwise loop. It broadcasts operands to a result, cuts that into short spans, and shares them among threads.
 * A span's body reads operands and writes the result as reals, integers or float32, whatever their types. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_SPANS_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_SPANS_H

#include "host_kernels/loops/floats.h"
#include "host_kernels/operator.h"
#include "src/tensor/walk.h"

/* The traits of an operator that runs on this loop alone. */
#define POINTWISE (ELEMENTWISE | DEFERRABLE)

enum { MAX_SPAN = 512, MAX_FORMULA_OPERANDS = 5 };

typedef struct Span {
    int length;
    int operands;
    const Tensor *const *x;
    Tensor *y;
    CpuLevel cpu;
    const Row *row;
    int64_t start; /* within the row */
} Span;

/* False if some element has no safe result. */
typedef bool SpanBody(const Span *span, const void *data);

/* Each operand must broadcast to `y`. False if any body was. */
bool map_spans(Call *call, Tensor *y, int operands, const Tensor *const *x, SpanBody *body, const void *data);
/* From all of the call's inputs to its first output. */
bool map_inputs(Call *call, SpanBody *body, const void *data);

/* One element of a result, from the same position of each operand. */
typedef double Formula(const double *x, const void *data);
void map_formula(Call *call, Tensor *y, int operands, const Tensor *const *x, Formula *formula, const void *data);

/* Where element `i` of the span is, in an operand and in the result. */
const void *span_operand(const Span *span, int operand, int i);
void *span_result(const Span *span, int i);

/* Each buffer has room for MAX_SPAN elements. */
void span_reals(const Span *span, int operand, double *reals);
void span_ints(const Span *span, int operand, int64_t *ints);
void span_put_reals(const Span *span, const double *reals);
void span_put_ints(const Span *span, const int64_t *ints);

/* The next two take types for which fits_float holds. */
void span_put_floats(const Span *span, const float *floats);
/* A body that applies a FloatOp, which `data` points to, to one operand, or to any number from left to right. */
bool float_span(const Span *span, const void *data);

#endif
