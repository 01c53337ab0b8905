#include "host_kernels/ops/ml.h"

#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/lookup.h"
#include "host_kernels/loops/real_math.h"

#include <math.h>

bool count_samples(Call *call, int input, Dim *count)
{
    const Fact *samples = call->in[input];
    *count = samples->rank == 1 ? dim_of(1) : fact_dim(samples, 0);
    return samples->rank == UNKNOWN_RANK || samples->rank == 1 || samples->rank == 2 ||
           decline(call, "input %d must have one or two axes", input);
}

Samples samples_of(Call *call, int input, ElementType type)
{
    const Tensor *x = call->x[input];
    double *features = NEW(call->arena, double, x->count);
    for (int64_t i = 0; i < x->count; i++)
        features[i] = round_to(type, tensor_real(x, i));
    return (Samples){features, x->rank == 1 ? 1 : x->dims[0], x->dims[x->rank - 1]};
}

static bool infer_scores(Call *call, Dim columns, Dim *count)
{
    if (score_transform(call) == SCORES_UNKNOWN)
        return invalid(call, "its post_transform is not known");
    if (!count_samples(call, 0, count))
        return false;
    output_shape(call, call->output_count - 1, DIMS(*count, columns));
    return true;
}

bool infer_regressor(Call *call, Dim columns)
{
    Dim count;
    return infer_scores(call, columns, &count);
}

static const char *labels_attribute(const Call *call)
{
    return attr_strings(call->attributes, "classlabels_strings").count > 0 ? "classlabels_strings"
           : attr_find(call->attributes, "classlabels_ints")               ? "classlabels_ints"
                                                                           : "classlabels_int64s";
}

const Tensor *class_labels(Call *call)
{
    return FIRST_ATTRIBUTE(call, labels_attribute(call));
}

int64_t class_count(const Call *call)
{
    const char *name = labels_attribute(call);
    return attr_strings(call->attributes, name).count + attr_ints(call->attributes, name).count;
}

bool infer_classifier(Call *call, Dim columns)
{
    Dim count = dim_unknown();
    if (class_count(call) == 0)
        return decline(call, "it has no labels");
    call->out[0].type = attr_strings(call->attributes, "classlabels_strings").count > 0 ? TYPE_STRING : TYPE_INT64;
    if (!infer_scores(call, columns, &count))
        return false;
    output_shape(call, 0, DIMS(count));
    return true;
}

ScoreTransform score_transform(const Call *call)
{
    int64_t choice = call->op->kind == OP_ML_TREE_ENSEMBLE
                         ? attr_int(call->attributes, "post_transform", SCORES_AS_THEY_ARE)
                         : attr_choice(call->attributes, "post_transform",
                                       CHOICES("NONE", "SOFTMAX", "LOGISTIC", "SOFTMAX_ZERO", "PROBIT"));
    return choice >= 0 && choice < SCORES_UNKNOWN ? (ScoreTransform)choice : SCORES_UNKNOWN;
}

static void softmax(double *scores, int64_t count, bool zeros_stay)
{
    const double least_nonzero = 1e-7; /* ONNX Runtime's */
    double highest = -INFINITY;
    double sum = 0;
    for (int64_t i = 0; i < count; i++)
        highest = real_larger(highest, scores[i]);
    for (int64_t i = 0; i < count; i++) {
        scores[i] = zeros_stay && fabs(scores[i]) <= least_nonzero ? 0 : real_exp(scores[i] - highest);
        sum += scores[i];
    }
    for (int64_t i = 0; i < count; i++)
        scores[i] /= sum;
}

/* The inverse of the normal distribution, by bisection. */
static double probit(double probability)
{
    enum { HALVINGS = 60 };
    if (!(probability > 0 && probability < 1))
        return probability == 0 ? -INFINITY : probability == 1 ? INFINITY : NAN;
    double middle = 0;
    for (int i = 0; i < HALVINGS; i++)
        middle += ldexp(real_erf(middle) < 2 * probability - 1 ? 4 : -4, -i);
    return M_SQRT2 * middle;
}

bool output_scores(Call *call, int64_t sample, double *scores)
{
    enum { STEPS_PER_PROBIT = 4096 };
    Tensor *y = call->y[call->output_count - 1];
    if (!y)
        return true;
    int64_t count = y->dims[1];
    ScoreTransform transform = score_transform(call);
    if (transform == SCORES_PROBIT &&
        (disputed(call, "PROBIT, which the runtime only approximates") || !spend_work(call, count * STEPS_PER_PROBIT)))
        return false;
    if (call->op->kind == OP_ML_TREE_ENSEMBLE && (transform == SCORES_SOFTMAX || transform == SCORES_LOGISTIC) &&
        disputed(call, "which of TreeEnsemble's post_transforms 1 and 2 is softmax"))
        return false;
    if (transform != SCORES_AS_THEY_ARE && count == 1 && disputed(call, "the post_transform of a single score"))
        return false;
    if (transform == SCORES_SOFTMAX || transform == SCORES_SOFTMAX_ZERO)
        softmax(scores, count, transform == SCORES_SOFTMAX_ZERO);
    for (int64_t i = 0; (transform == SCORES_LOGISTIC || transform == SCORES_PROBIT) && i < count; i++)
        scores[i] = transform == SCORES_LOGISTIC ? real_sigmoid(scores[i]) : probit(scores[i]);
    store_reals(y->type, tensor_at(y, sample * count), 1, count, scores);
    return true;
}

bool clearly_differ(Call *call, double a, double b)
{
    const double rounding = 1e-5;
    if (isunordered(a, b))
        return decline(call, "a score is NaN");
    return fabs(a - b) > rounding * fmax(fmin(fabs(a), fabs(b)), 1) ||
           !disputed(call, "a classifier's label where rounding decides it");
}

bool highest_score(Call *call, const double *scores, int64_t count, int64_t *highest)
{
    *highest = 0;
    for (int64_t i = 1; i < count; i++)
        if (scores[i] > scores[*highest])
            *highest = i;
    for (int64_t i = 0; i < count; i++)
        if (i != *highest && !clearly_differ(call, scores[i], scores[*highest]))
            return false;
    return true;
}

void output_label(Call *call, int64_t sample, const Tensor *labels, int64_t chosen)
{
    fill_elements(call->y[0], sample, 1, tensor_at(labels, chosen));
}
