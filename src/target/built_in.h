/* The targets that have a name. */
#ifndef ONNXFOLD_TARGET_BUILT_IN_H
#define ONNXFOLD_TARGET_BUILT_IN_H

#include "src/target/target.h"

typedef struct BuiltInTarget {
    const char *name;
    const char *summary;
    void (*fill)(Target *target); /* turns the default target into this one; NULL for the default itself */
} BuiltInTarget;

/* NULL past the last. */
const BuiltInTarget *built_in_target(size_t index);

#endif
