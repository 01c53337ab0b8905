/* How much of a constant or an attribute a page may show: what describes the graph, and never a weight. */
#ifndef ONNXFOLD_PAGE_SHOWN_H
#define ONNXFOLD_PAGE_SHOWN_H

#include "src/ir/ir.h"

/* "[0, -1]" for a short int64 tensor, as shapes and axes are. Otherwise NULL, also for NULL. */
const char *shown_elements(Arena *arena, const Tensor *tensor);
/* Its value, or else only its kind and size. */
const char *shown_attribute(Arena *arena, const Node *node, const Attribute *attribute);

#endif
