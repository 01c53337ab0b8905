/* onnxfold: a constant-folding optimizer for ONNX graphs.
 *
 *     onnxfold_context *context = onnxfold_context_new();
 *     onnxfold_set_option(context, "dim", "batch=1");
 *     if (onnxfold_simplify_file(context, "in.onnx", "out.onnx") != ONNXFOLD_OK)
 *         fprintf(stderr, "%s\n", onnxfold_error(context));
 *     onnxfold_context_free(context);
 *
 * The library never prints or exits. A NULL where something is needed gives ONNXFOLD_BAD_ARGUMENT. Messages, texts
 * and rows are UTF-8, with a model's control characters written as \xNN. Enumerations may gain members. */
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
    ONNXFOLD_BAD_ARGUMENT, /* also a name that the model lacks, or a shape that it cannot take */
    ONNXFOLD_IO_ERROR,
    ONNXFOLD_NO_MEMORY,
    ONNXFOLD_OVER_LIMIT,
    ONNXFOLD_CHECK_FAILED, /* of the options check, require_static or forbid_op */
    ONNXFOLD_CANCELLED,
    ONNXFOLD_INTERNAL_ERROR
} onnxfold_status;

ONNXFOLD_API const char *onnxfold_version(void);

/* ---- Contexts ---- */

/* Options, callbacks and the last error. One thread at a time may use a context and its models. */
typedef struct onnxfold_context onnxfold_context;

/* NULL when memory is short. */
ONNXFOLD_API onnxfold_context *onnxfold_context_new(void);
/* Free its models first. */
ONNXFOLD_API void onnxfold_context_free(onnxfold_context *context);
/* One line on the last failure. Valid until the next call on the context or its models. */
ONNXFOLD_API const char *onnxfold_error(const onnxfold_context *context);

/* ---- Options ---- */

/* Keys are the command's long flags with underscores, and values are what follows the flag. A switch takes NULL,
 * "true" or "false". A list is set once for each item. Each step on a model reads the options as they then are. */
ONNXFOLD_API onnxfold_status onnxfold_set_option(onnxfold_context *context, const char *key, const char *value);
/* Callbacks stay. */
ONNXFOLD_API void onnxfold_reset_options(onnxfold_context *context);

typedef enum onnxfold_option_kind {
    ONNXFOLD_OPTION_SWITCH,
    ONNXFOLD_OPTION_VALUE,
    ONNXFOLD_OPTION_LIST,
    ONNXFOLD_OPTION_SWITCH_OR_VALUE,
    ONNXFOLD_OPTION_SWITCH_OR_LIST
} onnxfold_option_kind;

/* May gain members at its end. */
typedef struct onnxfold_option {
    const char *key;
    onnxfold_option_kind kind;
    const char *group;    /* NULL, like the next two, for one that is there for other tools' scripts or for tests */
    const char *argument; /* as help shows it; empty for a switch */
    const char *summary;
    int command_only; /* it is about the command's own files and printing, so the library refuses it */
} onnxfold_option;

/* NULL past the last. */
ONNXFOLD_API const onnxfold_option *onnxfold_option_at(size_t index);

/* The rules that skip_optimization names. NULL past the last. A level is "exact", "default" or "aggressive". */
ONNXFOLD_API const char *onnxfold_rule_name(size_t index);
ONNXFOLD_API const char *onnxfold_rule_level(size_t index);
ONNXFOLD_API const char *onnxfold_rule_summary(size_t index);

/* ---- Callbacks. They run on the calling thread and must not use the context. NULL removes one. ---- */

typedef enum onnxfold_log_level {
    ONNXFOLD_LOG_ERROR,  /* lines that detail the failure about to be returned */
    ONNXFOLD_LOG_NOTICE, /* one line on something done that the user may not expect */
    ONNXFOLD_LOG_REPORT, /* lines that explain or graph_diff asked for */
    ONNXFOLD_LOG_REWRITE /* with verbose, "rule-name: node" for each rewrite */
} onnxfold_log_level;

/* The text has no final newline. */
typedef void onnxfold_log_callback(void *data, onnxfold_log_level level, const char *text);
/* Called often. `step` is "reading", "optimizing", "checking" or "writing"; `done` is in [0, 1], or negative where
 * that cannot be told. */
typedef void onnxfold_progress_callback(void *data, const char *step, double done);
/* Called often. Once it returns non-zero, the call fails with ONNXFOLD_CANCELLED and leaves no file behind. */
typedef int onnxfold_cancel_callback(void *data);

ONNXFOLD_API void onnxfold_on_log(onnxfold_context *context, onnxfold_log_callback *callback, void *data);
ONNXFOLD_API void onnxfold_on_progress(onnxfold_context *context, onnxfold_progress_callback *callback, void *data);
ONNXFOLD_API void onnxfold_on_cancel(onnxfold_context *context, onnxfold_cancel_callback *callback, void *data);

/* ---- In one call: load, optimize and save ---- */

/* `output` may be `input`. */
ONNXFOLD_API onnxfold_status onnxfold_simplify_file(onnxfold_context *context, const char *input, const char *output);
/* Free the result with onnxfold_free. */
ONNXFOLD_API onnxfold_status onnxfold_simplify_bytes(onnxfold_context *context, const void *input, size_t input_size,
                                                     void **output, size_t *output_size);
ONNXFOLD_API void onnxfold_free(void *bytes);

/* ---- Step by step ---- */

typedef struct onnxfold_model onnxfold_model;

/* Weights stay in the files, which must not change until the model is freed, except by onnxfold_save_file. */
ONNXFOLD_API onnxfold_status onnxfold_load_file(onnxfold_context *context, const char *path, onnxfold_model **model);
/* Borrows the bytes until the model is freed. Refuses a model with external data. */
ONNXFOLD_API onnxfold_status onnxfold_load_bytes(onnxfold_context *context, const void *bytes, size_t size,
                                                 onnxfold_model **model);
/* Pins, cuts, optimizes and checks, as the options say. Once for each model. After a failure the model can only be
 * freed: every other call on it returns that failure again. */
ONNXFOLD_API onnxfold_status onnxfold_optimize(onnxfold_model *model);
/* Replaces the file, and `path`.data if it needs one, whole or not at all. */
ONNXFOLD_API onnxfold_status onnxfold_save_file(onnxfold_model *model, const char *path);
/* With all weights inline, so under 2 GiB. Free the result with onnxfold_free. */
ONNXFOLD_API onnxfold_status onnxfold_save_bytes(onnxfold_model *model, void **bytes, size_t *size);
ONNXFOLD_API void onnxfold_model_free(onnxfold_model *model);

/* ---- Reports. What these return is valid until the model is freed. ---- */

/*   section      name                                     before           after
 *   "total"      "nodes", "inputs", "outputs"             as loaded        now
 *   "total"      "bytes", external data included          as loaded        as last saved, or -1
 *   "total"      "milliseconds"                           0                spent in the steps so far
 *   "operator"   "Conv", "com.microsoft.Gelu", sorted     nodes as loaded  nodes now
 *   "rule"       each rule that fired                     0                how often
 * More rows and sections may come. */
typedef struct onnxfold_row {
    const char *section, *name;
    int64_t before, after;
} onnxfold_row;

ONNXFOLD_API onnxfold_status onnxfold_rows(onnxfold_model *model, const onnxfold_row **rows, size_t *count);

typedef enum onnxfold_text_kind {
    ONNXFOLD_TEXT_SUMMARY,     /* operators that changed, nodes, size and time */
    ONNXFOLD_TEXT_DESCRIPTION, /* opsets, inputs, outputs and operators, as they are now */
    ONNXFOLD_TEXT_EXPLANATION, /* after onnxfold_optimize: why nodes stayed; the option explain narrows it */
    ONNXFOLD_TEXT_GRAPH_DIFF,  /* nodes removed, added and changed */
    ONNXFOLD_TEXT_VALUES       /* each result of the main graph, with its operator and shape */
} onnxfold_text_kind;

/* Lines for people, each with its newline. Their wording may change. */
ONNXFOLD_API onnxfold_status onnxfold_text(onnxfold_model *model, onnxfold_text_kind kind, const char **text);

/* The path of each file that the result depends on: the model, its external data, and the .npy files that options
 * named. NULL past the last. */
ONNXFOLD_API const char *onnxfold_input_file(const onnxfold_model *model, size_t index);

#ifdef __cplusplus
}
#endif

#endif
