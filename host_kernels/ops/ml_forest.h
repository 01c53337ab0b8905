/* Decision trees in one form, read from either of the two that ai.onnx.ml has. */
#ifndef ONNXFOLD_HOST_KERNELS_OPS_ML_FOREST_H
#define ONNXFOLD_HOST_KERNELS_OPS_ML_FOREST_H

#include "host_kernels/operator.h"

/* Numbered as TreeEnsemble's nodes_modes. */
typedef enum TreeTest {
    TEST_AT_MOST,
    TEST_BELOW,
    TEST_AT_LEAST,
    TEST_ABOVE,
    TEST_EQUAL,
    TEST_UNEQUAL,
    TEST_MEMBER,
    TEST_NONE, /* a leaf */
} TreeTest;

typedef struct LeafWeight LeafWeight;
struct LeafWeight {
    int64_t column;
    double value;
    const LeafWeight *next;
};

typedef struct TreeNode TreeNode;
struct TreeNode {
    TreeTest test;
    bool missing_passes;
    int64_t feature;
    const double *values; /* the threshold, or the members */
    int64_t value_count;
    const TreeNode *if_true, *if_false;
    const LeafWeight *weights;
};

/* Its features and columns are in range, but its branches may run in a circle. */
typedef struct Forest {
    const TreeNode **roots;
    int tree_count;
    int64_t node_count;
    const LeafWeight *weights;
    int weight_count;
} Forest;

/* False after declining. */
bool read_forest(Call *call, int64_t features, int64_t columns, Forest *forest);

#endif
