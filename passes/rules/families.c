/* All passes and rules, numbered. Within a stage, a node's rules are tried in this order. */
#include "passes/rule.h"

#include <string.h>

static const Rule passes[] = {
    [PASS_INLINE_FUNCTIONS] = {"inline-functions",
                               .summary = "Inlines calls of local functions, and drops unused ones."},
    [PASS_INLINE_BRANCH] = {"inline-branch", .summary = "An If on a known condition becomes its branch."},
    [PASS_FOLD] = {"fold-constants", .summary = "Stores what is known before run time, within the limits on growth."},
    [PASS_DEAD_CODE] = {"remove-dead-code", .summary = "Removes the model's nodes that no output needs."},
    [PASS_MERGE_NODES] = {"merge-nodes", .summary = "Nodes with the same operator, attributes and inputs become one."},
    [PASS_MERGE_CONSTANTS] = {"merge-constants", .summary = "Equal constants become one."},
    [PASS_CONVERT] = {"convert-opset", .summary = "A node becomes the version that the target's opset has."},
    [PASS_LOWER] = {"lower-operators", .summary = "An operator that the target lacks is written in those that it has."},
    [PASS_PRECISION] = {"convert-precision", .summary = "Real values take the type that --dtype names."},
    {0},
};

/* clang-format off */
#define FAMILIES(X) \
    X(no_op_rules) \
    X(symbolic_value_rules) \
    X(real_dim_rules) \
    X(view_rules) \
    X(argument_rules) \
    X(sequence_rules) \
    X(control_rules) \
    X(loop_rules) \
    X(activation_rules) \
    X(clip_rules) \
    X(reduction_rules) \
    X(normalization_rules) \
    X(layer_rules) \
    X(scale_rules) \
    X(cast_rules) \
    X(algebra_rules) \
    X(broadcasting_rules) \
    X(repeat_rules) \
    X(upsampling_rules) \
    X(padding_rules) \
    X(convolution_rules) \
    X(channel_rules) \
    X(transpose_rules) \
    X(layout_rules) \
    X(view_region_rules) \
    X(batch_rules) \
    X(slice_rules) \
    X(assignment_rules) \
    X(concat_rules) \
    X(split_rules) \
    X(gather_rules) \
    X(attention_rules) \
    X(rotary_rules) \
    X(head_rules) \
    X(einsum_rules) \
    X(gemm_rules) \
    X(join_rules) \
    X(shuffle_rules) \
    X(flatten_rules) \
    /* end */
/* clang-format on */

#define DECLARE(family) extern const Rule family[];
#define LIST(family) family,

FAMILIES(DECLARE)

static const Rule *const families[] = {passes, FAMILIES(LIST)};

const Rule *rule_at(int number)
{
    for (int i = 0; i < COUNT_OF(families); i++)
        for (const Rule *rule = families[i]; rule->name; rule++)
            if (number-- == 0)
                return rule;
    return NULL;
}

int rule_named(const char *name)
{
    const Rule *rule;
    for (int number = 0; (rule = rule_at(number)); number++)
        if (strcmp(rule->name, name) == 0)
            return number;
    return -1;
}
