/* A job: one model, what was asked for it, and where to send messages. */
#ifndef ONNXFOLD_JOB_JOB_H
#define ONNXFOLD_JOB_JOB_H

#include "onnxfold.h"
#include "src/base/table.h"
#include "src/job/history.h"
#include "src/job/settings.h"

enum { MOST_NAMES_LISTED = 8 }; /* in a message */

typedef struct Log {
    onnxfold_log_callback *callback; /* may be NULL */
    void *data;
} Log;

/* Where an output holds the items of a batch: along `axis`, in `runs` runs that each have a part of every item. */
typedef struct OutputItems {
    int axis; /* -1 if it is the same for every item */
    int64_t runs;
} OutputItems;

typedef struct Job {
    Model *model;
    History *history;
    const Settings *settings;
    const Options *options;
    const Log *log; /* NULL for the check's second reading of the model, which would say everything again */
    Arena *arena;
    size_t listed_inputs;            /* the first inputs are those that --inputs named */
    int64_t simplified_at;           /* the count of rewrites when the phase `simplify` ended */
    const char *declared_batch;      /* what --input-shape has put in the place of a fixed first dimension */
    const OutputItems *output_items; /* one for each output, once --batch has changed the model */
} Job;

void log_line(const Job *job, onnxfold_log_level level, const char *format, ...) PRINTF_LIKE(3);
void log_text(const Job *job, onnxfold_log_level level, Text *text);

/* Adds a file that the result depends on, for the depfile. */
void note_dependency(const Job *job, const char *path);

/* Fails with STATUS_BAD_ARGUMENT. */
_Noreturn void job_refuse(const Job *job, const char *format, ...) PRINTF_LIKE(2);
/* The request is sound, but the result cannot meet it. */
_Noreturn void job_fall_short(const Job *job, const char *format, ...) PRINTF_LIKE(2);
/* "the model has no `what` `name`", with the nearest candidates, or else the first few. */
_Noreturn void job_refuse_name(const Job *job, const char *what, const char *name, Names candidates);

#endif
