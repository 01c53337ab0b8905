/* What a model holds and what was done to it, in counts and in words. */
#ifndef ONNXFOLD_REPORT_REPORT_H
#define ONNXFOLD_REPORT_REPORT_H

#include "src/job/job.h"
#include "src/target/obstacle.h"

typedef VEC(onnxfold_row) Rows;

/* The totals come first, then the operators, then the rules. */
enum { ROW_NODES, ROW_BYTES, ROW_MILLISECONDS, ROW_INPUTS, ROW_OUTPUTS, FIRST_OPERATOR_ROW };

/* They last as long as the model. */
Rows make_rows(const Job *job);

/* One for each onnxfold_text_kind. */
void write_summary(Text *text, const Job *job);
void write_description(Text *text, const Job *job);
void write_explanation(Text *text, const Job *job);
void write_values(Text *text, const Job *job);
void write_graph_diff(Text *text, const Job *job);

/* Fails with STATUS_CHECK_FAILED if require_static or forbid_op is not met. */
void enforce_requirements(const Job *job);

/* ---- precision.c: each adds nothing unless --dtype was given ---- */

void add_precision_rows(Rows *rows, const Job *job);
/* Lines of the summary, whose first column has this width. */
void write_shares(Text *text, const Job *job, int width);
/* Why each region stayed in float32. With subjects, only the regions that hold one. */
void explain_precision(Text *text, const Job *job, Names subjects);

/* ---- obstacles.c ---- */

/* Fails with a line for each, and what would help. */
_Noreturn void refuse_for_obstacles(const Job *job, Obstacles obstacles);
/* For the summary: whether the named target takes the result. `doubts` are the nodes that it may misread. */
void give_verdict(const Job *job, Obstacles doubts);
/* Of nodes that are valid, but that ONNX Runtime cannot run. */
void warn_of_missing_kernels(const Job *job);

/* ---- remedies.c: each adds a line if it has something to try ---- */

void suggest_pins(Text *text, const Job *job, Obstacles obstacles);
void suggest_cut(Text *text, const Job *job, Obstacles obstacles);

#endif
