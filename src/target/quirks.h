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
    QUIRK_CEIL_MODE_INFERENCE,
    QUIRK_BACKWARD_SLICE_END,
    QUIRK_OPEN_BATCH_NEEDS_STATE,
    QUIRK_GRU_NEEDS_STATE,
    QUIRK_STORED_EMPTY_LOOP_STATE,
    QUIRK_COUNT
} Quirk;

typedef enum QuirkScope {
    QUIRK_OF_ALL,   /* it decides whether a model loads or is right, so every target allows for it */
    QUIRK_OF_NAMED, /* only the targets that name it do */
} QuirkScope;

typedef struct QuirkInfo {
    const char *name;    /* stable: target files name it */
    const char *runtime; /* one that shows it, with the version */
    const char *summary;
    QuirkScope scope;
} QuirkInfo;

extern const QuirkInfo quirk_infos[QUIRK_COUNT];

#endif
