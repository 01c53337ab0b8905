#include "passes/legalize/lowering.h"

/* clang-format off */
const Lowering loss_lowerings[] = {
    {OP_SOFTMAX_CROSS_ENTROPY_LOSS,
     "log_prob = LogSoftmax(scores, axis=1); NegativeLogLikelihoodLoss(log_prob, labels, weights, ...)", IN_FLOAT},
    {OP_NEGATIVE_LOG_LIKELIHOOD_LOSS,
     "label = cast(target, INT64); ignored = given(ignore_index) ? label == ignore_index : NONE;"
     "label = given(ignored) ? Where(ignored, 0, label) : label;"
     "picked = Squeeze(GatherElements(input, Unsqueeze(label, [1]), axis=1), [1]);"
     "share = given(weight) ? weight[label] : Expand(1.0, Shape(label));"
     "share = given(ignored) ? Where(ignored, 0, share) : share;"
     "each = -(given(ignored) ? Where(ignored, 0, picked) : picked) * share;"
     "total = ReduceSum(each, keepdims=0);"
     "reduction == 'none' ? each : reduction == 'sum' ? total : total / ReduceSum(share, keepdims=0)", IN_FLOAT},
    {0},
};
/* clang-format on */
