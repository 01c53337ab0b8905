/* Ensembles of decision trees. */
#include "host_kernels/loops/lookup.h"
#include "host_kernels/ops/ml.h"
#include "host_kernels/ops/ml_forest.h"

#include <math.h>

/* Numbered as TreeEnsemble's aggregate_function. */
typedef enum Aggregate { AGGREGATE_AVERAGE, AGGREGATE_SUM, AGGREGATE_MIN, AGGREGATE_MAX } Aggregate;

typedef struct Ensemble {
    Forest forest;
    Samples samples;
    Aggregate aggregate;
    int64_t columns;
    const Tensor *bases; /* for the first columns; NULL for none */
    double *scores;      /* of the latest sample */
    bool *scored;        /* whether a leaf or a base spoke for each of them */
} Ensemble;

static int64_t aggregate_of(const Call *call)
{
    if (call->op->kind == OP_ML_TREE_ENSEMBLE)
        return attr_int(call->attributes, "aggregate_function", AGGREGATE_SUM);
    int choice = attr_choice(call->attributes, "aggregate_function", CHOICES("SUM", "AVERAGE", "MIN", "MAX"));
    return choice == 0 ? AGGREGATE_SUM : choice == 1 ? AGGREGATE_AVERAGE : choice;
}

static bool prepare_ensemble(Call *call, int64_t columns, Ensemble *ensemble)
{
    int64_t aggregate = aggregate_of(call);
    const Tensor *bases = FIRST_ATTRIBUTE(call, "base_values_as_tensor", "base_values");
    *ensemble = (Ensemble){.samples = samples_of(call, 0, call->x[0]->type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT),
                           .columns = columns,
                           .bases = bases && bases->count > 0 ? bases : NULL,
                           .scores = NEW(call->arena, double, columns),
                           .scored = NEW(call->arena, bool, columns)};
    if (aggregate < 0 || aggregate > AGGREGATE_MAX || (bases && (!is_real(bases->type) || bases->count > columns)))
        return decline(call, "its aggregate_function or its base values are not valid");
    ensemble->aggregate = (Aggregate)aggregate;
    return read_forest(call, ensemble->samples.width, columns, &ensemble->forest);
}

static bool passes(const TreeNode *node, double feature)
{
    if (isnan(feature))
        return node->missing_passes;
    switch (node->test) {
    case TEST_AT_MOST:
        return feature <= *node->values;
    case TEST_BELOW:
        return feature < *node->values;
    case TEST_AT_LEAST:
        return feature >= *node->values;
    case TEST_ABOVE:
        return feature > *node->values;
    case TEST_UNEQUAL:
        return feature != *node->values;
    default:
        for (int64_t i = 0; i < node->value_count; i++)
            if (feature == node->values[i])
                return true;
        return false;
    }
}

/* NULL after declining. */
static const TreeNode *find_leaf(Call *call, const Forest *forest, const TreeNode *node, const double *features)
{
    enum { STEPS_PER_NODE = 8 };
    for (int64_t depth = 0; node->test != TEST_NONE; depth++) {
        double feature = features[node->feature];
        if (depth == forest->node_count) {
            decline(call, "a tree runs in a circle");
            return NULL;
        }
        if (!spend_work(call, STEPS_PER_NODE + node->value_count))
            return NULL;
        if (isnan(feature) && node->test == TEST_UNEQUAL && !node->missing_passes &&
            disputed(call, "a missing feature at a tree's BRANCH_NEQ"))
            return NULL;
        bool by_category = node->test == TEST_MEMBER || node->test == TEST_EQUAL;
        if (by_category && !passes(node, feature) && passes(node, trunc(feature)) &&
            disputed(call, "a fractional feature where a tree tests for a whole category"))
            return NULL;
        node = passes(node, feature) ? node->if_true : node->if_false;
    }
    return node;
}

static bool add_leaf(Call *call, const Ensemble *e, const TreeNode *leaf)
{
    if (e->columns == 1 && leaf->weights && leaf->weights->next &&
        disputed(call, "a leaf with several weights for the only target"))
        return false;
    int64_t steps = 1;
    for (const LeafWeight *weight = leaf->weights; weight; weight = weight->next, steps++) {
        double *score = &e->scores[weight->column];
        *score = !e->scored[weight->column]      ? weight->value
                 : e->aggregate == AGGREGATE_MIN ? fmin(*score, weight->value)
                 : e->aggregate == AGGREGATE_MAX ? fmax(*score, weight->value)
                                                 : *score + weight->value;
        e->scored[weight->column] = true;
    }
    return spend_work(call, steps);
}

static bool score_sample(Call *call, const Ensemble *e, int64_t sample)
{
    for (int64_t i = 0; i < e->columns; i++) {
        e->scores[i] = 0;
        e->scored[i] = false;
    }
    const double *features = e->samples.features + sample * e->samples.width;
    for (int tree = 0; tree < e->forest.tree_count; tree++) {
        const TreeNode *leaf = find_leaf(call, &e->forest, e->forest.roots[tree], features);
        if (!leaf || !add_leaf(call, e, leaf))
            return false;
    }
    for (int64_t i = 0; e->aggregate == AGGREGATE_AVERAGE && i < e->columns; i++)
        e->scores[i] /= e->forest.tree_count;
    for (int64_t i = 0; e->bases && i < e->bases->count; i++) {
        if (!e->scored[i] && call->op->kind == OP_ML_TREE_ENSEMBLE_REGRESSOR && tensor_real(e->bases, i) != 0 &&
            disputed(call, "the base value of a target that no leaf speaks for"))
            return false;
        e->scores[i] += tensor_real(e->bases, i);
        e->scored[i] = true;
    }
    return spend_work(call, e->columns);
}

static bool infer_tree_regressor(Call *call)
{
    if (!attr_find(call->attributes, "n_targets"))
        return infer_regressor(call, dim_unknown()) && decline(call, "it does not give its number of targets");
    return infer_regressor(call, dim_of(attr_int(call->attributes, "n_targets", 0)));
}

static bool eval_tree_regressor(Call *call)
{
    Ensemble e;
    if (!prepare_ensemble(call, call->y[0]->dims[1], &e))
        return false;
    if (e.bases && e.bases->count != e.columns)
        return decline(call, "it needs one base value for each target");
    for (int64_t sample = 0; sample < e.samples.count; sample++)
        if (!score_sample(call, &e, sample) || !output_scores(call, sample, e.scores))
            return false;
    return true;
}

static bool infer_tree_classifier(Call *call)
{
    return infer_classifier(call, dim_of(class_count(call)));
}

static bool classify_among_many(Call *call, const Ensemble *e, const Tensor *labels)
{
    if (e->bases && e->bases->count != e->columns)
        return decline(call, "it needs one base value for each class");
    for (int64_t sample = 0; sample < e->samples.count; sample++) {
        int64_t highest;
        if (!score_sample(call, e, sample) || !highest_score(call, e->scores, e->columns, &highest))
            return false;
        if (!e->scored[highest] && disputed(call, "whether a class that no leaf speaks for can win"))
            return false;
        output_label(call, sample, labels, highest);
        if (!output_scores(call, sample, e->scores))
            return false;
    }
    return true;
}

/* The specification is silent on two classes. Converters score the second alone, in the first column, and ONNX Runtime
 * reads that as a probability if no weight is negative and as a margin otherwise. Other forms are left alone. */
static bool classify_between_two(Call *call, const Ensemble *e, const Tensor *labels)
{
    bool first_column_only = e->forest.weight_count > 0 && (!e->bases || e->bases->count == 1);
    bool is_margin = false;
    for (int i = 0; i < e->forest.weight_count; i++) {
        first_column_only &= e->forest.weights[i].column == 0;
        is_margin |= e->forest.weights[i].value < 0;
    }
    ScoreTransform transform = score_transform(call);
    if (!first_column_only || (transform != SCORES_AS_THEY_ARE && !(is_margin && transform == SCORES_LOGISTIC)))
        return decline(call, "its scores for two classes are not defined");
    double even = is_margin ? 0 : 0.5;
    for (int64_t sample = 0; sample < e->samples.count; sample++) {
        if (!score_sample(call, e, sample) || !clearly_differ(call, e->scores[0], even))
            return false;
        double score = e->scores[0];
        output_label(call, sample, labels, score > even);
        if (!output_scores(call, sample, (double[]){2 * even - score, score}))
            return false;
    }
    return true;
}

static bool eval_tree_classifier(Call *call)
{
    const Tensor *labels = class_labels(call);
    Ensemble e;
    if (labels->count < 2)
        return decline(call, "its scores for one class are not defined");
    return prepare_ensemble(call, labels->count, &e) &&
           (labels->count == 2 ? classify_between_two : classify_among_many)(call, &e, labels);
}

const Operator ml_tree_operators[] = {
    {OP_ML_TREE_ENSEMBLE, 5, 0, infer_tree_regressor, eval_tree_regressor},
    {OP_ML_TREE_ENSEMBLE_REGRESSOR, 1, 0, infer_tree_regressor, eval_tree_regressor},
    {OP_ML_TREE_ENSEMBLE_CLASSIFIER, 1, 0, infer_tree_classifier, eval_tree_classifier},
    {0},
};
