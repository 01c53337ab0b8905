/* What was done to a model: rows.c counts it, and texts.c puts it in words. Private to src/api/. */
#ifndef ONNXFOLD_API_REPORT_H
#define ONNXFOLD_API_REPORT_H

#include "src/api/handles.h"

typedef VEC(onnxfold_row) Rows;

/* The totals come first, then the operators, then the rules. */
enum { ROW_NODES, ROW_BYTES, ROW_MILLISECONDS, ROW_INPUTS, ROW_OUTPUTS, FIRST_OPERATOR_ROW };

/* They last as long as the model. */
Rows make_rows(onnxfold_model *model, Arena *scratch);
/* "Conv", "com.microsoft.Gelu" */
const char *operator_label(Arena *arena, const Node *node);

/* As fact_text, with "?" for a dimension that has no name or short formula. */
const char *shape_text(Arena *arena, const Fact *fact);
void write_graph_diff(Text *text, onnxfold_model *model);

#endif
