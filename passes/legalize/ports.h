/* Changes the type or rank of the model's inputs and outputs. The caller declares them anew in the file. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_PORTS_H
#define ONNXFOLD_PASSES_LEGALIZE_PORTS_H

#include "passes/rewriter.h"

typedef VEC(Use *) Uses;

/* Returns the input's readers, which must then be redirected to something that is what the input was. */
Uses redeclare_input(Rewriter *rw, Value *input, Fact fact);
void redirect(Uses readers, Value *value);
/* False if `with` is NULL. */
bool replace_output(Graph *graph, int index, Value *with);

#endif
