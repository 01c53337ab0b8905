/* Faults and habits of runtimes that the result must allow for. */
#ifndef ONNXFOLD_TARGET_QUIRKS_H
#define ONNXFOLD_TARGET_QUIRKS_H

#include <stdbool.h>

typedef enum Quirk {
    QUIRK_STORED_ZERO_DIVISOR,
    QUIRK_CHECKS_DEAD_BRANCHES,
    QUIRK_SHARED_STATISTICS,
    QUIRK_CONCAT_SKIPS_EMPTY,
    QUIRK_MISSING_KERNELS,
    QUIRK_QUANTIZED_PATTERNS,
    QUIRK_INSTANCE_NORM_EMPTY_IMAGE,
    QUIRK_INSTANCE_NORM_EPSILON,
    QUIRK_GROUP_NORM_VARIANCE,
    QUIRK_SATURATING_PRODUCTS,
    QUIRK_SCALAR_EXPONENT,
    QUIRK_EMPTY_ZERO_DIVISOR,
    QUIRK_POOL_OF_PADDING,
    QUIRK_RANGE_GATHER_FUSION,
    QUIRK_DIV_MUL_FUSION,
    QUIRK_RESHAPE_FUSION,
    QUIRK_CAST_TRANSPOSE_FUSION,
    QUIRK_TRANSPOSED_PAD,
    QUIRK_CEIL_MODE_INFERENCE,
    QUIRK_BACKWARD_SLICE_END,
    QUIRK_OPEN_BATCH_NEEDS_STATE,
    QUIRK_GRU_NEEDS_STATE,
    QUIRK_STORED_EMPTY_LOOP_STATE,
    QUIRK_UNCHECKED_FUSIONS,
    QUIRK_SHARED_CONSTANT,
    QUIRK_REGISTERED_KERNELS,
    QUIRK_COMPUTES_IN_FLOAT,
    QUIRK_STORED_BOOL,
    QUIRK_VECTORS_ARE_COLUMNS,
    QUIRK_UNSQUEEZE_ONE_AXIS,
    QUIRK_OLD_SOFTMAX_AXIS,
    QUIRK_FORWARD_SLICES,
    QUIRK_SHAPES_AT_LOAD,
    QUIRK_PARTIAL_OPERATORS,
    QUIRK_IGNORED_ALPHA,
    QUIRK_RESIZE_NEEDS_MODE,
    QUIRK_UNREAD_INPUTS,
    QUIRK_NO_EXTERNAL_DATA,
    QUIRK_SYMBOLIC_FACTOR,
    QUIRK_UNNAMED_DIMENSIONS,
    QUIRK_COMPUTED_CELL_STATE,
    QUIRK_COUNT
} Quirk;

/* One bit each. */
typedef enum Runtime { ONNXRUNTIME = 1, OPENVINO = 2, OPENCV4 = 4, OPENCV5 = 8, TRACT = 16 } Runtime;

typedef enum QuirkScope {
    QUIRK_OF_ALL,   /* simplifying can expose it, so the default target allows for it */
    QUIRK_OF_NAMED, /* only the targets that name it do */
} QuirkScope;

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): a row reads best in this order. */
typedef struct QuirkInfo {
    const char *name;  /* stable: target files name it */
    unsigned runtimes; /* that show it */
    const char *summary;
    QuirkScope scope;
} QuirkInfo;

extern const QuirkInfo quirk_infos[QUIRK_COUNT];

#endif
