/* Normalizations. The variance is taken around the mean, since the mean of squares cancels. */
#include "passes/legalize/lowering.h"

#define TRAILING_AXES "over = axis < 0 ? range(axis, 0) : range(axis, rank(X));"

/* clang-format off */
const Lowering normalization_lowerings[] = {
    {OP_LAYER_NORMALIZATION,
     TRAILING_AXES "Mean = ReduceMean(X, over); centered = X - Mean;"
     "deviation = Sqrt(ReduceMean(centered * centered, over) + epsilon); InvStdDev = Reciprocal(deviation);"
     "centered / deviation * Scale + B", IN_FLOAT},
    {OP_RMS_NORMALIZATION, TRAILING_AXES "X / Sqrt(ReduceMean(X * X, over) + epsilon) * scale", IN_FLOAT},
    {OP_SIMPLIFIED_LAYER_NORMALIZATION, "RMSNormalization($1, $2, ...)"},
    {OP_INSTANCE_NORMALIZATION,
     "r = rank(input); over = range(2, r); centered = input - ReduceMean(input, over);"
     "centered * (along(scale, 1, r) / Sqrt(ReduceMean(centered * centered, over) + epsilon)) + along(B, 1, r)", IN_FLOAT},
    {OP_GROUP_NORMALIZATION,
     "r = rank(X); size = dim(X, 1) / num_groups * ReduceProd(Shape(X, start=2), keepdims=0);"
     "groups = Reshape(X, [0, num_groups, known(size) ? size : -1]);"
     "normal = InstanceNormalization(groups, like(repeat(1, num_groups), X), like(repeat(0, num_groups), X), ...);"
     "Reshape(normal, Shape(X)) * along(scale, 1, r) + along(bias, 1, r)", IN_FLOAT},
    {OP_BATCH_NORMALIZATION,
     "r = rank(X); over = [0, range(2, r)]; count = training_mode ? like(Size(X) / dim(X, 1), X) : NONE;"
     "mean = training_mode ? ReduceSum(X, over, keepdims=0) / count : like(input_mean, X);"
     "centered = X - along(mean, 1, r);"
     "variance = training_mode ? ReduceSumSquare(centered, over, keepdims=0) / count : like(input_var, X);"
     "running_mean = like(input_mean, X) * momentum + mean * (1 - momentum);"
     "running_var = like(input_var, X) * momentum + variance * (1 - momentum);"
     "centered * along(like(scale, X) / Sqrt(variance + epsilon), 1, r) + along(like(B, X), 1, r)", IN_FLOAT},
    {OP_BATCH_NORMALIZATION,
     "require(!spatial & OUTPUTS == 1, 'it is in training mode'); (X - mean) * (scale / Sqrt(var + epsilon)) + B",
     IN_FLOAT, .until = 8},
    {OP_MEAN_VARIANCE_NORMALIZATION,
     "centered = X - ReduceMean(X, axes); centered / (Sqrt(ReduceMean(centered * centered, axes)) + epsilon)", IN_FLOAT},
    {OP_LP_NORMALIZATION,
     "norm = p == 1 ? ReduceL1(input, [axis]) : ReduceL2(input, [axis]); input / (norm + like(norm == 0, norm))", IN_FLOAT},
    {OP_LRN,
     "squares = Pad(X * X, [(size - 1) / 2, size / 2], NONE, [1]); sum = NONE;"
     "for i < size { sum = sum + Slice(squares, [i], [i + dim(X, 1)], [1]) };"
     "X / Pow(sum * (alpha / size) + bias, beta)", IN_FLOAT},
    {0},
};
/* clang-format on */
