/* Gathers and scatters, as a Gather from the flattened data. */
#include "passes/legalize/lowering.h"

/* Scatters the positions of the updates, which is known while converting, and gathers by the result. */
#define SCATTER_BY_GATHER                                                                           \
    "require(reduction == 'none' & known(indices) & known(Shape(data)), NONE); count = Size(data);" \
    "from = Self(Reshape(range(0, count), Shape(data)), indices,"                                   \
    "            Reshape(range(count, count + Size(updates)), Shape(updates)), ...);"               \
    "Concat(Reshape(data, [-1]), Reshape(updates, [-1]), axis=0)[from]"

/* clang-format off */
const Lowering indexing_lowerings[] = {
    {OP_GATHER_ELEMENTS,
     "r = rank(data); picked = forward(data, axis); stride = 1; at = NONE;"
     "for i < r {"
     "  a = r - 1 - i;"
     "  at = at + (a == picked | surely(dim(indices, a) == 1) ? NONE : along(range(0, dim(indices, a)) * stride, a, r));"
     "  picked_stride = a >= picked ? stride : picked_stride; stride = stride * dim(data, a)"
     "}; Reshape(data, [-1])[from_front(indices, dim(data, picked)) * picked_stride + at]"},
    {OP_GATHER_ND,
     "depth = batch_dims + dim(indices, -1); require(depth > batch_dims, 'the length of its indices is not known');"
     "for a < depth {"
     "  n = dim(data, a); at = (a ? at * n : NONE) + (a < batch_dims ? along(range(0, n), a, rank(indices) - 1)"
     "                                               : from_front(Gather(indices, a - batch_dims, axis=-1), n));"
     "  rows = a ? rows * n : n"
     "}; (depth == 1 ? data : Reshape(data, [rows, Shape(data, start=depth)], allowzero=1))[at]"},
    {OP_REVERSE_SEQUENCE,
     "r = rank(input); t = along(range(0, dim(input, time_axis)), time_axis, r); n = along(sequence_lens, batch_axis, r);"
     "GatherElements(input, Expand(Where(t < n, n - 1 - t, t), Shape(input)), axis=time_axis)"},

    {OP_SCATTER, "ScatterElements(data, indices, updates, ...)", .until = 10},
    {OP_SCATTER_ELEMENTS, SCATTER_BY_GATHER},
    {OP_SCATTER_ELEMENTS, "require(reduction == 'none', 'nothing else reduces as it scatters');"
                          "at = Where(indices < 0, indices + like(dim(data, axis), indices), indices);"
                          "Scatter(data, nonnegative(indices) ? indices : at, updates, ...)"},
    {OP_SCATTER_ND, SCATTER_BY_GATHER},
    {0},
};
/* clang-format on */
