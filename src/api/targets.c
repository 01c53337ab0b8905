/* The built-in targets, and the text of a context's own. */
#include "src/api/handles.h"
#include "src/target/built_in.h"
#include "src/target/target_file.h"

const char *onnxfold_target_name(size_t index)
{
    return built_in_target(index) ? built_in_target(index)->name : NULL;
}

const char *onnxfold_target_summary(size_t index)
{
    return built_in_target(index) ? built_in_target(index)->summary : NULL;
}

static void write_json(onnxfold_context *context, Arena *scratch, void *json)
{
    *(char **)json = target_as_json(scratch, &context->settings.options.target);
}

onnxfold_status onnxfold_target_json(onnxfold_context *context, char **json)
{
    if (!json)
        return NULL_ARGUMENT(context);
    *json = NULL;
    return context_attempt(context, write_json, json);
}
