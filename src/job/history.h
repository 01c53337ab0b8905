/* Where a model came from, what it held, and what has been done to it since. */
#ifndef ONNXFOLD_JOB_HISTORY_H
#define ONNXFOLD_JOB_HISTORY_H

#include "src/base/text.h"
#include "src/job/options.h"

/* A node as it was loaded. Removed nodes stay in memory, so the pointers hold. */
typedef struct LoadedNode {
    const Node *node;
    const char *label;
    Value **inputs;
    const char **output_names;
    int input_count, output_count;
} LoadedNode;

/* Of real weights, in elements, and of the nodes that multiply matrices: all, and those in half precision. */
typedef struct Shares {
    int64_t weights, half_weights, products, half_products;
} Shares;

typedef struct KeptNode {
    const Node *node;
    const char *label, *why;
} KeptNode;

/* Nodes that stayed in float32, and read each other. */
typedef VEC(KeptNode) KeptRegion;
typedef VEC(KeptRegion) KeptRegions;

/* What --dtype did. */
typedef struct Precision {
    ElementType type; /* TYPE_UNKNOWN if it was not given */
    Shares before, after;
    KeptRegions kept;
} Precision;

typedef struct History {
    const Source *source;
    const char *path; /* NULL if it came as bytes */
    Names files;      /* all that the result depends on */
    VEC(LoadedNode) loaded_nodes;
    int64_t loaded_inputs, loaded_outputs;

    bool optimized;
    const char *activity; /* for the progress callback; NULL outside the steps */
    Report report;
    Precision precision;
    const char *verdict; /* whether the named target takes the result; NULL without one */
    int64_t saved_bytes; /* -1 until it is saved */
    double seconds;
} History;

/* Notes the nodes as they are before any change. */
void record_loaded_nodes(History *history, const Model *model);

#endif
