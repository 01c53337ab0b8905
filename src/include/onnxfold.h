/* onnxfold: a constant-folding optimizer for ONNX graphs. */
#ifndef ONNXFOLD_H
#define ONNXFOLD_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#if defined(__GNUC__)
#define ONNXFOLD_API __attribute__((visibility("default")))
#else
#define ONNXFOLD_API
#endif

typedef enum onnxfold_status {
    ONNXFOLD_OK,
    ONNXFOLD_BAD_MODEL,
    ONNXFOLD_BAD_ARGUMENT,
    ONNXFOLD_IO_ERROR,
    ONNXFOLD_NO_MEMORY,
    ONNXFOLD_OVER_LIMIT,
    ONNXFOLD_CHECK_FAILED,
    ONNXFOLD_CANCELLED,
    ONNXFOLD_INTERNAL_ERROR
} onnxfold_status;

/* Options, callbacks and the last error. One thread at a time may use a context and its models. */
typedef struct onnxfold_context onnxfold_context;
typedef struct onnxfold_model onnxfold_model;

ONNXFOLD_API const char *onnxfold_version(void);

/* NULL when memory is short. */
ONNXFOLD_API onnxfold_context *onnxfold_context_new(void);
/* Free its models first. */
ONNXFOLD_API void onnxfold_context_free(onnxfold_context *context);
/* One line on the last failure. Valid until the next call on the context or its models. */
ONNXFOLD_API const char *onnxfold_error(const onnxfold_context *context);

ONNXFOLD_API onnxfold_status onnxfold_set_option(onnxfold_context *context, const char *key, const char *value);
/* `cancelled` is asked often during a call; once it returns non-zero, the call fails with ONNXFOLD_CANCELLED. */
ONNXFOLD_API void onnxfold_on_cancel(onnxfold_context *context, int (*cancelled)(void *data), void *data);

/* Weights stay in the files, which must not change until the model is freed. */
ONNXFOLD_API onnxfold_status onnxfold_load_file(onnxfold_context *context, const char *path, onnxfold_model **model);
ONNXFOLD_API onnxfold_status onnxfold_optimize(onnxfold_model *model);
/* Replaces the file, and `path`.data if it needs one, whole or not at all. */
ONNXFOLD_API onnxfold_status onnxfold_save_file(onnxfold_model *model, const char *path);
/* A table of the operators, nodes and size before and after. Valid until the model is freed. */
ONNXFOLD_API onnxfold_status onnxfold_summary(onnxfold_model *model, const char **text);
ONNXFOLD_API void onnxfold_model_free(onnxfold_model *model);

#ifdef __cplusplus
}
#endif

#endif
