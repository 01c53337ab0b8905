/* The steps down to an older version that take more than a formula. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_ADAPTER_STEPS_H
#define ONNXFOLD_PASSES_LEGALIZE_ADAPTER_STEPS_H

#include "passes/legalize/form.h"

bool needs_no_broadcast(Form *form);
bool has_branches_of_one_shape(Form *form);
bool drop_allowzero(Form *form);
/* A pool that rounds its size up is one that rounds down, with more padding at the end. */
bool pad_instead_of_ceil(Form *form);
/* Before opset 22, rounding up could start a window in the padding. */
bool keep_windows_out_of_padding(Form *form);

#endif
