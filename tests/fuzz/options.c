/* Sets an option for each line, "key value" or "key", and simplifies a small model, which is when shapes, names and
 * values are parsed. Nothing that a user can type is an internal error, and what is written must be readable. */
#include "tests/fuzz/fuzz.h"

#include "onnxfold.h"
#include "tests/wire.h"

#include <stdio.h>

Arena *test_arena;

/* A few digits ask for gigabytes, so let that be an error that the library reports. */
const char *__asan_default_options(void); /* NOLINT */
const char *__asan_default_options(void)  /* NOLINT */
{
    return "allocator_may_return_null=1:max_allocation_size_mb=32";
}

static String small_model(void)
{
    static const float w[] = {1, 2, 3};
    return model_fields(JOIN(
        initializer_field("w", ONNXFOLD_FLOAT, INTS(3), RAW_DATA(w)),
        port_field(GRAPH_INPUT, "x", ONNXFOLD_FLOAT, "batch,3"), port_field(GRAPH_INPUT, "c", ONNXFOLD_BOOL, ""),
        port_field(GRAPH_INPUT, "i:0", ONNXFOLD_INT64, "n"), port_field(GRAPH_INPUT, "t", ONNXFOLD_STRING, "n"),
        port_field(GRAPH_INPUT, "h", ONNXFOLD_FLOAT16, NULL), port_field(GRAPH_OUTPUT, "y", ONNXFOLD_FLOAT, "batch,3"),
        port_field(GRAPH_OUTPUT, "z", ONNXFOLD_FLOAT, NULL), port_field(GRAPH_OUTPUT, "u", ONNXFOLD_STRING, "n"),
        port_field(GRAPH_OUTPUT, "g", ONNXFOLD_FLOAT16, NULL),
        node_fields("Neg w -> v\nAdd x v -> a\nShape a -> s\nReshape a s -> r\nWhere c r x -> y\n"
                    "Gather w i:0 -> z\nIdentity t -> u\nAbs h -> g")));
}

static void require(const onnxfold_context *context, bool holds)
{
    if (!holds) {
        fprintf(stderr, "%s\n", onnxfold_error(context));
        abort();
    }
}

static void read_log(void *length, onnxfold_log_level level, const char *text)
{
    (void)level;
    *(size_t *)length += strlen(text);
}

static void set_options(onnxfold_context *context, const char *text)
{
    Names lines = split_text(test_arena, text, "\n");
    for (size_t i = 0; i < lines.count; i++) {
        const char *line = lines.at[i];
        size_t length = strcspn(line, " ");
        onnxfold_status status =
            onnxfold_set_option(context, arena_text(test_arena, line, length), line[length] ? line + length + 1 : NULL);
        require(context, status == ONNXFOLD_OK || status == ONNXFOLD_BAD_ARGUMENT);
    }
}

/* `check` takes any number of runs. */
static int has_run_long(void *polls)
{
    return ++*(int *)polls > 1000;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static String model;
    if (!test_arena) {
        test_arena = env_new()->lasting;
        model = small_model();
    }
    if (memchr(data, '/', size)) /* a value may name a .npy file, which must then be in this folder */
        return -1;
    ArenaMark mark = arena_mark(test_arena);
    onnxfold_context *context = onnxfold_context_new();
    size_t logged = 0, output_size;
    int polls = 0;
    onnxfold_on_log(context, read_log, &logged);
    onnxfold_on_cancel(context, has_run_long, &polls);
    set_options(context, arena_format(test_arena, "verify_ir\n%.*s\nthreads 1", (int)size, (const char *)data));
    void *output;
    onnxfold_status status = onnxfold_simplify_bytes(context, model.data, model.size, &output, &output_size);
    require(context, status != ONNXFOLD_INTERNAL_ERROR && status != ONNXFOLD_BAD_MODEL);
    onnxfold_on_cancel(context, NULL, NULL);
    onnxfold_model *again = NULL;
    require(context, status != ONNXFOLD_OK || onnxfold_load_bytes(context, output, output_size, &again) == ONNXFOLD_OK);
    onnxfold_model_free(again);
    onnxfold_free(output);
    onnxfold_context_free(context);
    arena_rewind(test_arena, mark);
    return 0;
}
