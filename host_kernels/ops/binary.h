/* What the families of operators with two or more broadcast operands share. */
#ifndef ONNXFOLD_HOST_KERNELS_OPS_BINARY_H
#define ONNXFOLD_HOST_KERNELS_OPS_BINARY_H

#include "host_kernels/loops/spans.h"

/* Before opset 7 only the second operand was stretched, and an attribute could say along which axes. */
enum { NUMPY_BROADCASTING_SINCE = 7 };
bool infer_old_broadcast(Call *call);
/* The two rows of an operator that is older than that. The arguments after `infer` are the rest of the row. */
#define OLD_AND_NEW(kind, infer, eval, detail, symbolic)                         \
    {kind, 1, 0, infer_old_broadcast, eval, detail},                             \
    {                                                                            \
        kind, NUMPY_BROADCASTING_SINCE, POINTWISE, infer, eval, detail, symbolic \
    }

/* map_inputs, under the broadcasting of the call's version. */
bool map_operands(Call *call, SpanBody *body, const void *data);

/* Integers that are known, not negative, and no larger than sizes are: adding them to an int64 index cannot overflow.
 */
bool holds_sizes(Call *call, const Fact *fact);
/* An integer tensor that is proved to have no element below 0. One with a known huge element does not count. */
bool is_nonnegative(Call *call, const Fact *fact);

#endif
