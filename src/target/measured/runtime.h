/* What scripts/measure_runtimes.py found a runtime to lack. */
#ifndef ONNXFOLD_TARGET_MEASURED_RUNTIME_H
#define ONNXFOLD_TARGET_MEASURED_RUNTIME_H

#include "src/op/signature.h"

#define T(type) ((TypeSet)1 << TYPE_##type)

typedef enum Certainty {
    FAILS_TESTS, /* it may have other forms of the operator */
    UNKNOWN,     /* it says that it has no such operator */
} Certainty;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads best in this order. */
typedef struct MissingKernels {
    OpKind kind;
    TypeSet types;
    Certainty certainty;
} MissingKernels;

typedef struct MeasuredRuntime {

    const MissingKernels *lacks; /* ends in a row of zeros */
    int max_opset, max_rank;     /* 0 if none was found */
} MeasuredRuntime;

extern const MeasuredRuntime measured_opencv4, measured_opencv5, measured_openvino, measured_tract;

#endif
