/* The parts of onnxfold_optimize around the optimizer itself. Private to src/api/. */
#ifndef ONNXFOLD_API_JOB_H
#define ONNXFOLD_API_JOB_H

#include "src/api/report.h"
#include "src/base/table.h"

enum { MOST_NAMES_LISTED = 8 }; /* in a message */

typedef struct Job {
    onnxfold_model *handle;
    Model *model; /* the handle's, or a second reading of it for the check */
    const Settings *settings;
    const Options *options;
    Arena *arena;
    size_t listed_inputs; /* the first inputs are those that --inputs named */
} Job;

Job job_on(onnxfold_model *model, Arena *arena);
/* Fails with STATUS_BAD_ARGUMENT. */
_Noreturn void job_refuse(const Job *job, const char *format, ...) PRINTF_LIKE(2);
/* "the model has no `what` `name`", with the nearest candidates, or else the first few. */
_Noreturn void job_refuse_name(const Job *job, const char *what, const char *name, Names candidates);

/* ---- given_names.c, given_shapes.c and given_tensors.c: what users type, read against the model ---- */

/* The names in "a,b", unless that is one name itself. Never none. */
Names split_list(Arena *arena, const char *item, bool is_one_name);
/* Those without a default. */
Names input_names(const Job *job);
/* NULL if there is none. */
Value *input_named(const Job *job, const char *name);
/* The same, but it fails; for a NULL name, the sole input. */
Value *require_input(const Job *job, const char *name);

typedef struct Assignment {
    const char *name; /* NULL if none was given */
    const char *text;
} Assignment;
typedef VEC(Assignment) Assignments;

/* Splits items such as "x:0:1,3", "a=1,b=2" or "x:in.npy" where that leaves one of the known names. */
Assignments split_assignments(Arena *arena, Names items, Names known);
/* The same for the model's inputs, each of which may come once. */
Assignments split_input_assignments(const Job *job, const char *flag, const char *form, Names items);
/* The input's fact with the shape that the text gives. */
Fact parse_shape(const Job *job, const Value *input, const char *text);
bool names_a_file(const char *text);
/* A tensor that the input accepts, from a .npy file or from numbers. */
Tensor *parse_tensor(const Job *job, const Value *input, const char *text);
/* Fails unless the input's declared shape allows these dimensions. */
void require_fit(const Job *job, const Value *input, Ints dims, const char *origin);

/* `sizes` maps names to int64_t. Also reads a name such as "past + 1" as the arithmetic that it spells. */
bool size_of_name(Arena *arena, const Table *sizes, const char *name, int64_t *size);

/* ---- specialize.c and cut.c ---- */

/* Pins shapes and inputs, and cuts the graph. Returns whether anything was pinned. */
bool specialize(Job *job);
/* After optimizing: drops unread inputs if that was asked for, and fails if a cut left an unlisted one in use. */
void settle_inputs(const Job *job);

void cut_inputs(Job *job);
void cut_outputs(const Job *job);
void keep_values(const Job *job);
void remove_dead_nodes(const Graph *graph);
/* Maps the name of each result of the main graph to its Fact, inferred from the inputs as they are declared. */
Table survey_values(const Job *job);

/* ---- requirements.c ---- */

void write_explanation(Text *text, onnxfold_model *model);
/* Fails with STATUS_CHECK_FAILED if require_static or forbid_op is not met. */
void enforce_requirements(const Job *job);

/* ---- check.c ---- */

/* Fails with STATUS_CHECK_FAILED unless the model computes what its source does. */
void check_model(const Job *job);

#endif
