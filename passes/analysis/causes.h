/* Traces what is not known of each value of an optimized model back to where that begins. */
#ifndef ONNXFOLD_PASSES_ANALYSIS_CAUSES_H
#define ONNXFOLD_PASSES_ANALYSIS_CAUSES_H

#include "src/base/table.h"
#include "src/job/options.h"

typedef enum CauseKind {
    CAUSE_NAMED_DIM,   /* of an input */
    CAUSE_INPUT_SHAPE, /* an input's unnamed dimensions, or its rank */
    CAUSE_DATA_SHAPE,  /* an operator whose shape depends on data */
    CAUSE_UNINFERRED,  /* an operator for which no shape is inferred */
    CAUSE_WEIGHTS,     /* initializers that may not be used */
    CAUSE_NO_SHAPES,   /* Options.ignore_shapes */
    CAUSE_OTHERS,      /* all that there was no room for */
} CauseKind;

typedef struct Cause {
    CauseKind kind;
    const char *name; /* of the dimension, input or operator */
    const Value *input;
    int axis;
    const Node *node; /* the first */
} Cause;

enum { MAX_CAUSES = 64 };
/* One bit for each cause. */
typedef uint64_t CauseSet;

typedef struct Trace {
    CauseSet shape;     /* why its shape is open */
    CauseSet elements;  /* why its elements are not known, if they come from no data */
    bool from_data;     /* they come from run-time data instead */
    const Value *input; /* the first input of the model that this data comes from, if any */
    bool from_several;
} Trace;

typedef struct Causes {
    Cause at[MAX_CAUSES];
    int count;
    const Options *options;
    Table traces, symbols;
} Causes;

Causes *trace_causes(Arena *arena, const Model *model, const Options *options);
Trace trace_of(const Causes *causes, const Value *value);
bool shape_is_open(const Value *value);

#endif
