/* What the public handles hold, and how a public function runs its work. Private to src/api/. */
#ifndef ONNXFOLD_API_HANDLES_H
#define ONNXFOLD_API_HANDLES_H

#include "onnxfold.h"
#include "src/job/job.h"

typedef struct Registration Registration;
typedef struct View View;

struct onnxfold_context {
    Env *env;
    Arena *settings_arena; /* NULL while no option is set */
    Settings settings;
    Log log;
    onnxfold_progress_callback *progress;
    onnxfold_cancel_callback *cancelled;
    onnxfold_fold_callback *veto;
    void *progress_data, *cancelled_data, *veto_data;
    Registration *registrations;
    struct HostCallbacks {
        onnxfold_size_callback *size;
        onnxfold_read_callback *read;
        void *data;
    } host;
    char error[ENV_MESSAGE_SIZE];
};

struct onnxfold_model {
    onnxfold_context *context;
    Env *env;
    Model *model;
    History history;
    View *view;              /* NULL until a value or the graph is sought */
    onnxfold_status failure; /* of onnxfold_optimize, which every later call returns */
    char failure_message[ENV_MESSAGE_SIZE];
};

/* Each runs `step` under env_try, with an arena that is freed afterwards, and makes a failure the context's error.
 * A NULL handle, or a model that has failed, gives an error without running it. */
typedef void ContextStep(onnxfold_context *context, Arena *scratch, void *data);
typedef void ModelStep(onnxfold_model *model, Arena *scratch, void *data);
onnxfold_status context_attempt(onnxfold_context *context, ContextStep *step, void *data);
onnxfold_status model_attempt(onnxfold_model *model, ModelStep *step, void *data);

Job job_on(onnxfold_model *model, Arena *arena);

/* Sets the context's error, if there is a context, and returns the status. */
onnxfold_status context_fail(onnxfold_context *context, onnxfold_status status, const char *message);
/* The error for a NULL argument of the public function around it. */
#define NULL_ARGUMENT(context) null_argument(context, __func__)
onnxfold_status null_argument(onnxfold_context *context, const char *function);

/* Calls the destructor of each. */
void destroy_registrations(const onnxfold_context *context);
/* The callbacks for external data as they now are, for as long as the arena; NULL if there are none. */
const HostFiles *host_files_of(const onnxfold_context *context, Arena *arena);
/* The custom operators and the veto, as they are whenever it is asked. */
Extensions extensions_of(onnxfold_context *context);

/* Asks the callback of a context. */
bool is_cancelled(void *context);
int threads_of(const onnxfold_context *context);

#endif
