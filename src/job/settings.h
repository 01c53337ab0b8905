/* The options of a context, parsed as far as they can be without a model. */
#ifndef ONNXFOLD_JOB_SETTINGS_H
#define ONNXFOLD_JOB_SETTINGS_H

#include "proto/model_io.h"
#include "src/base/text.h"
#include "src/job/options.h"

enum { OPSET_LATEST = -1 };

typedef enum Fill { FILL_RANDOM, FILL_ONES, FILL_ZEROS, FILL_ARANGE } Fill;

/* Lists hold their items as they were given, since only the model's names tell how to split them. */
typedef struct Settings {
    Options options;
    WriteOptions write;
    bool allow_missing_data;
    int64_t threads; /* 0 for all the cores */
    bool verbose, graph_diff, explain;
    Names explained;

    Names input_shapes, dims, set_inputs;
    const char *batch; /* a number or a name; NULL to leave it */
    Names renames;
    Names inputs, outputs, unused_outputs, kept, kept_functions;
    bool dynamic_input_shape; /* input_shapes are for the check alone */
    bool drop_unused_inputs;

    int64_t check_runs;
    Names check_inputs;
    double rtol, atol; /* negative for the default of the model's types */
    Fill fill;

    bool require_static;

    /* These override `options.target`, whichever came first. */
    Names allowed_ops, forbidden_ops;
    int64_t target_opset;
    Recording recording;

    ElementType dtype; /* TYPE_UNKNOWN to leave the precision as it is */
    bool keep_io_types;
    Names kept_fp32, samples;
} Settings;

#endif
