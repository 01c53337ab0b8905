/* Reads, optimizes and writes a model. Whatever is read must come through, and the result must be readable. */
#include "tests/fuzz/fuzz.h"

#include "passes/phases/phases.h"
#include "proto/model_io.h"
#include "src/target/target_file.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BUDGET_DIVISOR = 1 << 11, OUTPUT_ROOM = 1 << 24 };

typedef struct Trial {
    Env *env;
    const uint8_t *input;
    size_t input_size;
    Model *model;
    uint8_t *output;
    size_t output_size;
} Trial;

static void read_input(void *data)
{
    Trial *trial = data;
    trial->model = read_model(trial->env, source_of_bytes(trial->env, "input", trial->input, trial->input_size), NULL);
}

static int collect(void *data, const void *bytes, size_t size)
{
    Trial *trial = data;
    if (size > OUTPUT_ROOM - trial->output_size)
        return EFBIG;
    memcpy(trial->output + trial->output_size, bytes, size);
    trial->output_size += size;
    return 0;
}

/* Half of the inputs are converted too. Their size chooses how, so that each is still a plain model. */
static Settings conversions_for(const Trial *trial, Options *options)
{
    static const char *const targets[] = {"default", "opencv4", "tract", "openvino", "onnxruntime"};
    static const ElementType types[] = {TYPE_UNKNOWN, TYPE_FLOAT16,  TYPE_UNKNOWN, TYPE_FLOAT,
                                        TYPE_UNKNOWN, TYPE_BFLOAT16, TYPE_UNKNOWN};
    size_t choice = trial->input_size;
    if (choice % 2 == 0)
        return (Settings){0};
    options->target = load_target(trial->env->lasting, targets[choice % COUNT_OF(targets)]);
    if (choice % 11 == 0) {
        options->target.max_rank = 3;
        options->target.lacks_scalars = true;
    }
    return (Settings){.target_opset = choice % 37 < 21 ? 7 + (int64_t)(choice % 37) : 0,
                      .dtype = types[choice % COUNT_OF(types)],
                      .batch = choice % 13 == 0 ? "N" : NULL};
}

/* A model may not fit what was asked for, and the result may not fit the room. */
static bool is_excused(const Trial *trial)
{
    Status status = trial->env->status;
    return status == STATUS_IO ||
           (trial->input_size % 2 && (status == STATUS_BAD_ARGUMENT || status == STATUS_CHECK_FAILED));
}

static void simplify(void *data)
{
    Trial *trial = data;
    Options options = {.level = (Level)(trial->input_size % 3),
                       .fold_all = trial->input_size % 4 == 0,
                       .verify = true,
                       .budget_divisor = BUDGET_DIVISOR};
    History history = {0};
    Settings settings = conversions_for(trial, &options);
    run_phases(&(Job){trial->model, &history, &settings, &options, .arena = arena_new(trial->env)});
    write_model_stream(trial->model, collect, trial, &(WriteOptions){.size_limit = history.report.size_limit});
    read_model(trial->env, source_of_bytes(trial->env, "output", trial->output, trial->output_size), NULL);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static uint8_t output[OUTPUT_ROOM];
    Trial trial = {env_new(), data, size, .output = output};
    trial.env->threads = 1;
    bool refused = !env_try(trial.env, read_input, &trial);
    bool failed = refused ? trial.env->status != STATUS_BAD_MODEL && trial.env->status != STATUS_LIMIT
                          : !env_try(trial.env, simplify, &trial) && !is_excused(&trial);
    if (failed) {
        fprintf(stderr, "%s\n", trial.env->message);
        abort();
    }
    env_free(trial.env);
    return 0;
}
