/* What the models of ai.onnx.ml share: samples in, and scores and labels out. */
#ifndef ONNXFOLD_HOST_KERNELS_OPS_ML_H
#define ONNXFOLD_HOST_KERNELS_OPS_ML_H

#include "host_kernels/operator.h"

/* A matrix with a sample in each row, or a vector that is one sample. */
typedef struct Samples {
    const double *features;
    int64_t count, width;
} Samples;

/* False after declining, unless the input may be such. */
bool count_samples(Call *call, int input, Dim *count);
/* With the features rounded to `type`. */
Samples samples_of(Call *call, int input, ElementType type);

/* Output 0 has `columns` scores for each sample. */
bool infer_regressor(Call *call, Dim columns);
/* Output 0 has a label for each sample, and output 1 `columns` scores. */
bool infer_classifier(Call *call, Dim columns);
/* NULL if the node has none. */
const Tensor *class_labels(Call *call);
int64_t class_count(const Call *call);

/* Numbered as TreeEnsemble's attribute. */
typedef enum ScoreTransform {
    SCORES_AS_THEY_ARE,
    SCORES_SOFTMAX,
    SCORES_LOGISTIC,
    SCORES_SOFTMAX_ZERO,
    SCORES_PROBIT,
    SCORES_UNKNOWN,
} ScoreTransform;

ScoreTransform score_transform(const Call *call);

/* Each is false after declining. */

/* Transforms one sample's scores in place, and stores them in the last output if that is read. */
bool output_scores(Call *call, int64_t sample, double *scores);
/* Passes unless the two are so close that rounding decides which is the larger. */
bool clearly_differ(Call *call, double a, double b);
bool highest_score(Call *call, const double *scores, int64_t count, int64_t *highest);

void output_label(Call *call, int64_t sample, const Tensor *labels, int64_t chosen);

#endif
