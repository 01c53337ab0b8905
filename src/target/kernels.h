/* What ONNX Runtime's CPU provider can run, which is less than the specification allows. */
#ifndef ONNXFOLD_TARGET_KERNELS_H
#define ONNXFOLD_TARGET_KERNELS_H

#include "src/ir/ir.h"

/* The types that one parameter of one version has kernels for. A version without a row has no kernel. */
/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads best in this order. */
typedef struct KernelTypes {
    OpKind kind;
    int since;
    int parameter; /* among the inputs, then the outputs */
    TypeSet types;
    int until; /* if not 0, the last opset in which it runs, as a function whose operators change after that */
} KernelTypes;

/* Sorted by kind. */
extern const KernelTypes ort_kernels[];
extern const int ort_kernel_count;

/* True too for an operator of another domain, and for a type that is not known. */
bool has_ort_kernel(const Node *node, int64_t opset);
/* In the opset that the model was read with. */
bool had_ort_kernel(const Node *node);

#endif
