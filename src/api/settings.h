/* The options of a context, parsed as far as they can be without a model. Private to src/api/. */
#ifndef ONNXFOLD_API_SETTINGS_H
#define ONNXFOLD_API_SETTINGS_H

#include "passes/optimize.h"
#include "proto/model_io.h"
#include "src/base/text.h"

typedef enum Fill { FILL_RANDOM, FILL_ONES, FILL_ZEROS, FILL_ARANGE } Fill;

/* Lists hold their items as they were given, since only the model's names tell how to split them. */
typedef struct Settings {
    Options options;
    WriteOptions write;
    int64_t threads; /* 0 for all the cores */
    bool verbose, graph_diff, explain;
    Names explained;

    Names input_shapes, dims, set_inputs;
    Names inputs, outputs, unused_outputs, kept;
    bool dynamic_input_shape; /* input_shapes are for the check alone */
    bool drop_unused_inputs;

    int64_t check_runs;
    Names check_inputs;
    double rtol, atol; /* negative for the default of the model's types */
    Fill fill;

    bool require_static;
    Names forbidden_ops;
    int64_t target_opset;
    ElementType dtype;
} Settings;

Settings default_settings(void);
/* Fails with STATUS_BAD_ARGUMENT. What the settings keep is put in the arena. */
void settings_set(Arena *arena, Settings *settings, const char *key, const char *value);

/* Skips one of our rules, or those with the effect of one of onnxsim's or onnxslim's. Fails for any other name. */
void skip_rule(Arena *scratch, Options *options, const char *name);
/* All but the passes that folding consists of. */
void skip_all_rules(Options *options);

/* A whole decimal number that is not negative. */
bool parse_count(const char *text, int64_t *count);
/* The number at the start of the text, with a point whatever the host program's locale. NaN if there is none. */
double leading_number(const char *text, const char **rest);

#endif
