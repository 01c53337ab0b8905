#include "host_kernels/stages.h"

/* clang-format off */
#define FAMILIES(X) \
    X(constant_operators) \
    X(view_operators) \
    X(along_axis_operators) \
    X(arithmetic_operators) \
    X(cast_operators) \
    X(comparison_operators) \
    X(loss_operators) \
    X(normalization_operators) \
    X(power_operators) \
    X(quantization_operators) \
    X(random_operators) \
    X(reduction_operators) \
    X(transform_operators) \
    X(matmul_operators) \
    X(conv_operators) \
    X(pool_operators) \
    X(resize_operators) \
    X(region_operators) \
    X(suppression_operators) \
    X(recurrent_operators) \
    X(rearranging_operators) \
    X(concat_operators) \
    X(slice_operators) \
    X(pad_operators) \
    X(gather_operators) \
    X(scatter_operators) \
    X(generator_operators) \
    X(search_operators) \
    X(unique_operators) \
    X(sequence_operators) \
    X(block_format_operators) \
    X(packing_operators) \
    X(einsum_operators) \
    X(grid_operators) \
    X(attention_operators) \
    X(rotary_operators) \
    X(stateful_operators) \
    X(signal_operators) \
    X(microsoft_operators) \
    X(string_operators) \
    X(regex_operators) \
    X(ngram_operators) \
    X(ml_encoder_operators) \
    X(ml_feature_operators) \
    X(ml_linear_operators) \
    X(ml_tree_operators) \
    /* end */
/* clang-format on */

#define DECLARE(family) extern const Operator family[];
#define LIST(family) family,

FAMILIES(DECLARE)

const Operator *const operator_families[] = {FAMILIES(LIST) NULL};
