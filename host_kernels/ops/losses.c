/* The two losses. */
#include "host_kernels/operator.h"

typedef enum LossReduction { LOSS_MEAN, LOSS_SUM, LOSS_NONE } LossReduction;

static int loss_reduction(const Call *call)
{
    return attr_choice(call->attributes, "reduction", CHOICES("mean", "sum", "none"));
}

static bool infer_loss(Call *call)
{
    const Fact *scores = call->in[0];
    const Fact *weights = input_fact(call, 2);
    Dim classes = fact_dim(scores, 1);
    if (loss_reduction(call) < 0)
        return decline(call, "the reduction is not known");
    if (!require_rank(call, 0, 2, INT32_MAX) || !require_rank(call, 2, 1, 1))
        return false;
    output_shape_like(call, 1, scores);
    if (loss_reduction(call) == LOSS_NONE)
        output_shape_like(call, 0, call->in[1]);
    else
        output_rank(call, 0, 0);
    bool fits = !weights || dim_equal(fact_dim(weights, 0), classes) != ANSWER_NO;
    if (fact_has_rank(scores) && fact_has_rank(call->in[1])) {
        fits &= call->in[1]->rank == scores->rank - 1;
        for (int i = 0; fits && i < call->in[1]->rank; i++)
            fits = dim_equal(call->in[1]->dims[i], scores->dims[i + (i > 0)]) != ANSWER_NO;
    }
    return fits || decline(call, "the labels or weights do not fit the scores");
}

static bool weigh_losses(Call *call, const Tensor *log_probabilities)
{
    const Tensor *labels = call->x[1];
    const Tensor *weights = input_tensor(call, 2);
    const Attribute *ignored = attr_find(call->attributes, "ignore_index");
    LossReduction reduction = (LossReduction)loss_reduction(call);
    int64_t classes = log_probabilities->dims[1];
    int64_t stride = tensor_span(labels, 1, labels->rank);
    double total = 0;
    double total_weight = 0;
    for (int64_t i = 0; i < labels->count; i++) {
        int64_t label = tensor_int(labels, i);
        double loss = 0;
        if (!ignored || label != ignored->i) {
            if (label < 0 || label >= classes)
                return decline(call, "a label is out of range");
            double weight = weights ? tensor_real(weights, label) : 1;
            loss = -weight * tensor_real(log_probabilities, (i / stride * classes + label) * stride + i % stride);
            total += loss;
            total_weight += weight;
        }
        if (reduction == LOSS_NONE)
            tensor_set_real(call->y[0], i, loss);
    }
    if (reduction == LOSS_MEAN && total_weight == 0)
        return decline(call, "the mean of nothing is not defined");
    if (reduction != LOSS_NONE)
        tensor_set_real(call->y[0], 0, reduction == LOSS_MEAN ? total / total_weight : total);
    return true;
}

static bool eval_likelihood(Call *call)
{
    return weigh_losses(call, call->x[0]);
}

static bool eval_cross_entropy(Call *call)
{
    Tensor *log_probabilities = APPLY(call, OP_LOG_SOFTMAX, ATTRIBUTES(int_attribute("axis", 1)), call->x[0]);
    if (output_tensor(call, 1))
        call->y[1] = log_probabilities;
    return log_probabilities && weigh_losses(call, log_probabilities);
}

const Operator loss_operators[] = {
    {OP_NEGATIVE_LOG_LIKELIHOOD_LOSS, 1, 0, infer_loss, eval_likelihood},
    {OP_SOFTMAX_CROSS_ENTROPY_LOSS, 1, 0, infer_loss, eval_cross_entropy},
    {0},
};
