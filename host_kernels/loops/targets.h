/* Where the indices of a gather or a scatter point. The two differ only in which way the elements then go. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_TARGETS_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_TARGETS_H

#include "host_kernels/operator.h"

/* Slices of the data, each `size` elements long and numbered in order. */
typedef struct Targets {
    int64_t *slices;
    int64_t count, size;
} Targets;

/* Counts a negative index from the end. False after declining, if it is out of range. */
bool checked_index(Call *call, int64_t index, int64_t length, int64_t *normal);

/* Each takes the data from input 0 and the indices from input 1, and is false after declining. */

/* Each index replaces its own coordinate along the attribute `axis`. */
bool element_targets(Call *call, Targets *targets);
/* The indices' last axis holds coordinates on the axes that follow the attribute `batch_dims`. */
bool tuple_targets(Call *call, Targets *targets);

/* For `infer`, what element_targets relies on. `indices` must be the caller's own, and takes the data's rank. */
bool check_element_indices(Call *call, Fact *indices);
/* For `infer`, the shape of what tuple_targets selects, left unknown if its rank is. False after `invalid`. */
bool selected_by_tuples(Call *call, Fact *selected);

#endif
