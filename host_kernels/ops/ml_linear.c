/* Linear models and support vector machines. The specification leaves their layout open; this is ONNX Runtime's. */
#include "host_kernels/loops/real_math.h"
#include "host_kernels/ops/ml.h"

#include <math.h>

typedef enum KernelType { KERNEL_LINEAR, KERNEL_POLYNOMIAL, KERNEL_RADIAL, KERNEL_SIGMOID } KernelType;

/* Samples, and the vectors that each is compared with: rows of coefficients, or support vectors. */
typedef struct Comparison {
    Samples samples;
    const float *vectors;
    int64_t count;
    KernelType kernel;
    double gamma, offset, degree;
    double *results; /* one for each vector */
} Comparison;

static bool prepare_comparison(Call *call, const char *attribute, int64_t count, Comparison *comparison)
{
    enum { STEPS_PER_KERNEL = 32 };
    Floats vectors = attr_floats(call->attributes, attribute);
    Samples samples = samples_of(call, 0, TYPE_FLOAT);
    if (count < 1 || samples.width < 1 || saturating_mul(count, samples.width) != vectors.count) {
        decline(call, "its %s do not fit its input", attribute);
        return false;
    }
    *comparison = (Comparison){samples, vectors.at, count, .results = NEW(call->arena, double, count)};
    return spend_work(call, saturating_mul(samples.count, vectors.count + count * STEPS_PER_KERNEL));
}

static bool prepare_support_vectors(Call *call, int64_t count, Comparison *comparison)
{
    int kernel = attr_choice(call->attributes, "kernel_type", CHOICES("LINEAR", "POLY", "RBF", "SIGMOID"));
    Floats parameters = attr_floats(call->attributes, "kernel_params");
    if (!prepare_comparison(call, "support_vectors", count, comparison))
        return false;
    if (kernel < 0 || (parameters.count != 0 && parameters.count != 3))
        return decline(call, "its kernel is not known");
    comparison->kernel = (KernelType)kernel;
    if (parameters.count > 0) {
        comparison->gamma = parameters.at[0];
        comparison->offset = parameters.at[1];
        comparison->degree = parameters.at[2];
    }
    return true;
}

static double *compare_sample(const Comparison *c, int64_t sample)
{
    const double *features = c->samples.features + sample * c->samples.width;
    for (int64_t v = 0; v < c->count; v++) {
        const float *vector = c->vectors + v * c->samples.width;
        double sum = 0;
        for (int64_t i = 0; i < c->samples.width; i++)
            sum += c->kernel == KERNEL_RADIAL ? real_add_square(0, features[i] - vector[i]) : features[i] * vector[i];
        c->results[v] = c->kernel == KERNEL_LINEAR    ? sum
                        : c->kernel == KERNEL_RADIAL  ? real_exp(-c->gamma * sum)
                        : c->kernel == KERNEL_SIGMOID ? real_tanh(c->gamma * sum + c->offset)
                                                      : real_pow(c->gamma * sum + c->offset, c->degree);
    }
    return c->results;
}

/* `intercepts` has none, one for all scores, or one for each. Without labels it is a regression. */
static bool run_linear_model(Call *call, int64_t columns, Floats intercepts, const Tensor *labels)
{
    Comparison rows;
    if (!prepare_comparison(call, "coefficients", columns, &rows))
        return false;
    for (int64_t sample = 0; sample < rows.samples.count; sample++) {
        double *scores = compare_sample(&rows, sample);
        for (int64_t i = 0; intercepts.count > 0 && i < columns; i++)
            scores[i] += intercepts.at[i % intercepts.count];
        int64_t highest;
        if (labels && !highest_score(call, scores, columns, &highest))
            return false;
        if (labels)
            output_label(call, sample, labels, highest);
        if (!output_scores(call, sample, scores))
            return false;
    }
    return true;
}

static bool infer_linear_regressor(Call *call)
{
    return infer_regressor(call, dim_of(attr_int(call->attributes, "targets", 1)));
}

static bool eval_linear_regressor(Call *call)
{
    int64_t targets = call->y[0]->dims[1];
    Floats intercepts = attr_floats(call->attributes, "intercepts");
    if (intercepts.count != 0 && intercepts.count != targets)
        return decline(call, "it needs one intercept for each target");
    return run_linear_model(call, targets, intercepts, NULL);
}

static bool infer_linear_classifier(Call *call)
{
    int64_t classes = class_count(call);
    bool defined = classes > 1 && attr_floats(call->attributes, "intercepts").count == classes;
    return infer_classifier(call, defined ? dim_of(classes) : dim_unknown()) &&
           (defined || decline(call, "its scores are not defined without an intercept for each of several classes"));
}

static bool eval_linear_classifier(Call *call)
{
    return run_linear_model(call, class_count(call), attr_floats(call->attributes, "intercepts"), class_labels(call));
}

static bool infer_svm_regressor(Call *call)
{
    return infer_regressor(call, dim_of(1));
}

static bool eval_svm_regressor(Call *call)
{
    int64_t supports = attr_int(call->attributes, "n_supports", 0);
    Floats weights = attr_floats(call->attributes, "coefficients");
    Floats rho = attr_floats(call->attributes, "rho");
    bool detects_outliers = attr_int(call->attributes, "one_class", 0) != 0;
    Comparison vectors;
    if (rho.count != 1 || (supports != 0 && weights.count != supports))
        return decline(call, "its lists do not fit each other");
    if (supports ? !prepare_support_vectors(call, supports, &vectors)
                 : !prepare_comparison(call, "coefficients", 1, &vectors))
        return false;
    for (int64_t sample = 0; sample < vectors.samples.count; sample++) {
        const double *kernels = compare_sample(&vectors, sample);
        double score = rho.at[0];
        for (int64_t i = 0; i < vectors.count; i++)
            score += kernels[i] * (supports ? weights.at[i] : 1);
        if (detects_outliers && !clearly_differ(call, score, 0))
            return false;
        if (!output_scores(call, sample, &(double){!detects_outliers ? score : score > 0 ? 1 : -1}))
            return false;
    }
    return true;
}

/* A machine that sets each class against each other one. */
typedef struct Tournament {
    int64_t classes;
    int64_t *firsts;      /* each class's first support vector, and then their number */
    const float *weights; /* a row for each opponent, with a column for each support vector */
    const float *rho;
    double *decisions; /* for each pair, in order; positive if the first wins */
    int64_t *votes;
} Tournament;

static int64_t pair_count(int64_t classes)
{
    return classes * (classes - 1) / 2;
}

static double side_of(const Tournament *t, const double *kernels, int64_t own, int64_t opponent)
{
    const float *weights = t->weights + (opponent - (opponent > own)) * t->firsts[t->classes];
    double sum = 0;
    for (int64_t v = t->firsts[own]; v < t->firsts[own + 1]; v++)
        sum += weights[v] * kernels[v];
    return sum;
}

/* Of classes with equal votes, the first wins. */
static bool hold_tournament(Call *call, const Tournament *t, const double *kernels, int64_t *winner)
{
    for (int64_t i = 0; i < t->classes; i++)
        t->votes[i] = 0;
    *winner = 0;
    for (int64_t i = 0, pair = 0; i < t->classes; i++) {
        for (int64_t j = i + 1; j < t->classes; j++, pair++) {
            t->decisions[pair] = side_of(t, kernels, i, j) + side_of(t, kernels, j, i) + t->rho[pair];
            if (!clearly_differ(call, t->decisions[pair], 0))
                return false;
            t->votes[t->decisions[pair] > 0 ? i : j]++;
        }
        if (t->votes[i] > t->votes[*winner])
            *winner = i;
    }
    return true;
}

enum { MOST_SWEEPS = 100 };

/* Sets `qp` to Qp, and returns p'Qp. */
static double quadratic_form(int64_t k, const double *q, const double *p, double *qp)
{
    double form = 0;
    for (int64_t i = 0; i < k; i++) {
        qp[i] = 0;
        for (int64_t j = 0; j < k; j++)
            qp[i] += q[i * k + j] * p[j];
        form += p[i] * qp[i];
    }
    return form;
}

/* The p of sum 1 that minimises p'Qp, by the coordinate descent of Wu, Lin and Weng (2004). It stops where ONNX
 * Runtime does, which is well short of convergence. */
static void minimise_on_simplex(int64_t k, const double *q, double *p, double *qp)
{
    double tolerance = 0.005 / (double)k;
    for (int64_t i = 0; i < k; i++)
        p[i] = 1 / (double)k;
    for (int sweep = 0; sweep < MOST_SWEEPS; sweep++) {
        double form = quadratic_form(k, q, p, qp);
        bool settled = true;
        for (int64_t i = 0; i < k; i++)
            settled &= fabs(qp[i] - form) < tolerance;
        for (int64_t i = 0; !settled && i < k; i++) {
            double step = (form - qp[i]) / q[i * k + i];
            p[i] += step;
            for (int64_t j = 0; j < k; j++)
                p[j] /= 1 + step;
            form = quadratic_form(k, q, p, qp);
        }
        if (settled)
            return;
    }
}

/* Turns each pair's decision into a probability by its sigmoid, and finds the classes' that agree best with those. */
static void couple_probabilities(Call *call, const Tournament *t, double *probabilities)
{
    const double least = 1e-7;
    const float *slopes = attr_floats(call->attributes, "prob_a").at;
    const float *offsets = attr_floats(call->attributes, "prob_b").at;
    int64_t k = t->classes;
    ArenaMark mark = arena_mark(call->arena);
    double *q = NEW(call->arena, double, k *k);
    for (int64_t i = 0, pair = 0; i < k; i++) {
        for (int64_t j = i + 1; j < k; j++, pair++) {
            double wins =
                fmin(fmax(real_sigmoid(-(t->decisions[pair] * slopes[pair] + offsets[pair])), least), 1 - least);
            q[i * k + i] += (1 - wins) * (1 - wins);
            q[j * k + j] += wins * wins;
            q[i * k + j] = q[j * k + i] = -wins * (1 - wins);
        }
    }
    minimise_on_simplex(k, q, probabilities, NEW(call->arena, double, k));
    arena_rewind(call->arena, mark);
}

static bool has_support_vectors(const Call *call)
{
    Ints counts = attr_ints(call->attributes, "vectors_per_class");
    for (int i = 0; i < counts.count; i++)
        if (counts.at[i] != 0)
            return true;
    return false;
}

static bool gives_probabilities(const Call *call)
{
    return attr_floats(call->attributes, "prob_a").count > 0;
}

static bool infer_svm_classifier(Call *call)
{
    int64_t classes = class_count(call);
    bool by_pair = has_support_vectors(call) && !gives_probabilities(call);
    return infer_classifier(call, dim_of(by_pair ? max_int(pair_count(classes), 2) : classes));
}

static bool prepare_tournament(Call *call, Tournament *t)
{
    int64_t classes = class_count(call);
    int64_t pairs = pair_count(classes);
    Ints counts = attr_ints(call->attributes, "vectors_per_class");
    Floats weights = attr_floats(call->attributes, "coefficients");
    Floats rho = attr_floats(call->attributes, "rho");
    int64_t *firsts = NEW(call->arena, int64_t, counts.count + 1);
    for (int i = 0; i < counts.count; i++)
        firsts[i + 1] = saturating_add(firsts[i], counts.at[i] < 0 ? INT64_MAX : counts.at[i]);
    int sigmoids = attr_floats(call->attributes, "prob_a").count;
    if (classes < 2 || counts.count != classes || rho.count != pairs ||
        weights.count != saturating_mul(classes - 1, firsts[classes]) ||
        (sigmoids && (sigmoids != pairs || attr_floats(call->attributes, "prob_b").count != pairs))) {
        decline(call, "its lists do not fit each other");
        return false;
    }
    *t = (Tournament){
        classes, firsts, weights.at, rho.at, NEW(call->arena, double, pairs), NEW(call->arena, int64_t, classes)};
    int64_t coupling = sigmoids ? ints_product(INTS(MOST_SWEEPS, classes, classes, classes)) : 0;
    return spend_work(call, saturating_mul(call->y[0]->count, saturating_add(weights.count + pairs, coupling)));
}

static bool run_tournaments(Call *call, const Tensor *labels)
{
    Tournament t;
    Comparison vectors;
    if (!prepare_tournament(call, &t) || !prepare_support_vectors(call, t.firsts[t.classes], &vectors))
        return false;
    bool one_decision = t.classes == 2 && !gives_probabilities(call);
    if (one_decision && score_transform(call) != SCORES_AS_THEY_ARE)
        return decline(call, "the post_transform of one decision between two classes is not defined");
    double *scores = gives_probabilities(call) || one_decision ? NEW(call->arena, double, t.classes) : t.decisions;
    for (int64_t sample = 0; sample < vectors.samples.count; sample++) {
        int64_t winner;
        if (!hold_tournament(call, &t, compare_sample(&vectors, sample), &winner))
            return false;
        output_label(call, sample, labels, winner);
        if (one_decision) {
            scores[0] = -t.decisions[0];
            scores[1] = t.decisions[0];
        } else if (gives_probabilities(call)) {
            couple_probabilities(call, &t, scores);
        }
        if (!output_scores(call, sample, scores))
            return false;
    }
    return true;
}

static bool eval_svm_classifier(Call *call)
{
    if (has_support_vectors(call))
        return run_tournaments(call, class_labels(call));
    Floats rho = attr_floats(call->attributes, "rho");
    if (class_count(call) <= 2 || rho.count != 1)
        return decline(call, "without support vectors it is defined only for one rho and over two classes");
    return run_linear_model(call, class_count(call), rho, class_labels(call));
}

const Operator ml_linear_operators[] = {
    {OP_ML_LINEAR_REGRESSOR, 1, 0, infer_linear_regressor, eval_linear_regressor},
    {OP_ML_LINEAR_CLASSIFIER, 1, 0, infer_linear_classifier, eval_linear_classifier},
    {OP_ML_SVM_REGRESSOR, 1, 0, infer_svm_regressor, eval_svm_regressor},
    {OP_ML_SVM_CLASSIFIER, 1, 0, infer_svm_classifier, eval_svm_classifier},
    {0},
};
