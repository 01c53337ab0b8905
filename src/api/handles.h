/* What the public handles hold, and how a public function runs its work. Private to src/api/. */
#ifndef ONNXFOLD_API_HANDLES_H
#define ONNXFOLD_API_HANDLES_H

#include "onnxfold.h"
#include "src/api/settings.h"

typedef struct Registration Registration;
typedef struct NamedValues NamedValues;

struct onnxfold_context {
    Env *env;
    Arena *settings_arena; /* NULL while no option is set */
    Settings settings;
    onnxfold_log_callback *log;
    onnxfold_progress_callback *progress;
    onnxfold_cancel_callback *cancelled;
    onnxfold_fold_callback *veto;
    void *log_data, *progress_data, *cancelled_data, *veto_data;
    Registration *registrations;
    char error[ENV_MESSAGE_SIZE];
};

/* A node as it was loaded. Removed nodes stay in memory, so the pointers hold. */
typedef struct LoadedNode {
    const Node *node;
    const char *label;
    Value **inputs;
    const char **output_names;
    int input_count, output_count;
} LoadedNode;

struct onnxfold_model {
    onnxfold_context *context;
    Env *env;
    Model *model;
    const Source *source;
    const char *path; /* NULL if it came as bytes */
    Names files;
    NamedValues *named_values; /* NULL until a value is sought */
    const char *activity;      /* for the progress callback; NULL outside the steps */
    bool optimized;
    onnxfold_status failure; /* of onnxfold_optimize, which every later call returns */
    char failure_message[ENV_MESSAGE_SIZE];

    VEC(LoadedNode) loaded_nodes;
    int64_t loaded_inputs, loaded_outputs;
    Report report;
    int64_t saved_bytes;
    int64_t added_identities; /* by the writer, to carry names; -1 until they are counted */
    double seconds;
};

/* Each runs `step` under env_try, with an arena that is freed afterwards, and makes a failure the context's error.
 * A NULL handle, or a model that has failed, gives an error without running it. */
typedef void ContextStep(onnxfold_context *context, Arena *scratch, void *data);
typedef void ModelStep(onnxfold_model *model, Arena *scratch, void *data);
onnxfold_status context_attempt(onnxfold_context *context, ContextStep *step, void *data);
onnxfold_status model_attempt(onnxfold_model *model, ModelStep *step, void *data);

/* Sets the context's error, if there is a context, and returns the status. */
onnxfold_status context_fail(onnxfold_context *context, onnxfold_status status, const char *message);
/* The error for a NULL argument of the public function around it. */
#define NULL_ARGUMENT(context) null_argument(context, __func__)
onnxfold_status null_argument(onnxfold_context *context, const char *function);

/* The custom operators and the veto, as they are whenever it is asked. */
Extensions extensions_of(onnxfold_context *context);

/* Asks the callback of a context. */
bool is_cancelled(void *context);
int threads_of(const onnxfold_context *context);

void log_text(const onnxfold_context *context, onnxfold_log_level level, Text *text);
void log_line(const onnxfold_model *model, onnxfold_log_level level, const char *format, ...) PRINTF_LIKE(3);

/* The name or formula of an open dimension, if all its parts have names; otherwise NULL. */
const char *dim_name(Arena *arena, Dim dim);

/* From malloc. */
typedef struct Bytes {
    char *at;
    size_t size, capacity;
} Bytes;

/* The model as a file's bytes, which the arena frees unless `at` is taken from it and cleared. */
Bytes *model_bytes(Arena *arena, Model *model, const WriteOptions *options);

/* The step of onnxfold_optimize. */
void run_job(onnxfold_model *model, Arena *scratch, void *unused);

/* Notes the nodes as they are before any change. */
void record_loaded_nodes(onnxfold_model *model);

#endif
