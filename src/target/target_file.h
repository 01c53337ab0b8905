/* Targets as JSON files. docs/targets.md has the format. */
#ifndef ONNXFOLD_TARGET_TARGET_FILE_H
#define ONNXFOLD_TARGET_TARGET_FILE_H

#include "src/target/target.h"

enum { TARGET_FILE_VERSION = 1 };

/* A built-in target, or the one that a file describes. The names of its skipped rules are not checked. */
Target load_target(Arena *arena, const char *name_or_path);
/* A file that describes the same target. The caller frees it with `free`. */
char *target_as_json(Arena *scratch, const Target *target);

#endif
