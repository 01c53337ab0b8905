/* The rows and the texts that tell about a model. */
#include "src/api/handles.h"
#include "src/page/page.h"
#include "src/report/report.h"

static void list_rows(onnxfold_model *model, Arena *scratch, void *rows)
{
    Job job = job_on(model, scratch);
    *(Rows *)rows = make_rows(&job);
}

onnxfold_status onnxfold_model_rows(onnxfold_model *model, const onnxfold_row **rows, size_t *count)
{
    if (!rows || !count)
        return NULL_ARGUMENT(model ? model->context : NULL);
    Rows made = {0};
    onnxfold_status status = model_attempt(model, list_rows, &made);
    *rows = made.at;
    *count = made.count;
    return status;
}

typedef struct TextRequest {
    onnxfold_text_kind kind;
    const char **text;
} TextRequest;

static void make_text(onnxfold_model *model, Arena *scratch, void *data)
{
    static void (*const writers[])(Text *, const Job *) = {
        [ONNXFOLD_TEXT_SUMMARY] = write_summary,         [ONNXFOLD_TEXT_DESCRIPTION] = write_description,
        [ONNXFOLD_TEXT_EXPLANATION] = write_explanation, [ONNXFOLD_TEXT_VALUES] = write_values,
        [ONNXFOLD_TEXT_GRAPH_DIFF] = write_graph_diff,   [ONNXFOLD_TEXT_HTML] = write_page,
    };
    const TextRequest *request = data;
    if ((unsigned)request->kind >= (unsigned)COUNT_OF(writers))
        env_fail(model->env, STATUS_BAD_ARGUMENT, "there is no text of kind %d", (int)request->kind);
    Text text = {scratch};
    Job job = job_on(model, scratch);
    writers[request->kind](&text, &job);
    *request->text = arena_format(model->env->lasting, "%s", text_chars(&text));
}

onnxfold_status onnxfold_model_text(onnxfold_model *model, onnxfold_text_kind kind, const char **text)
{
    if (!text)
        return NULL_ARGUMENT(model ? model->context : NULL);
    *text = "";
    return model_attempt(model, make_text, &(TextRequest){kind, text});
}
