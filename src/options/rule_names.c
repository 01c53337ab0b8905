/* The names by which rules are skipped. */
#include "src/options/options.h"

#include "passes/rule.h"

#include <string.h>

/* Names of onnxsim's passes and of onnxslim's stages and patterns, and all our rules that have their effect. */
static const struct {
    const char *theirs, *ours;
} counterparts[] = {
    {"constant_folding", "fold-constants"},
    {"dead_node_elimination",
     "remove-dead-code remove-identity remove-dropout remove-same-cast remove-empty-pad remove-neutral-operand "
     "remove-added-zero remove-single-operand remove-same-size-repeat remove-idle-views"},
    {"eliminate_deadend", "remove-dead-code drop-unread-outputs"},
    {"subexpression_elimination eliminate_common_subexpression", "merge-nodes share-contents"},
    {"weight_tying eliminate_duplicate_initializer", "merge-constants"},
    {"eliminate_if_with_const_cond", "inline-branch"},
    {"eliminate_identity", "remove-identity"},
    {"eliminate_nop_cast", "remove-same-cast"},
    {"eliminate_nop_dropout", "remove-dropout"},
    {"eliminate_nop_pad", "remove-empty-pad"},
    {"eliminate_nop_concat eliminate_nop_split", "remove-single-operand"},
    {"eliminate_nop_expand", "remove-same-size-repeat broadcast-implicitly"},
    {"eliminate_nop_transpose", "remove-idle-transpose transpose-to-view"},
    {"eliminate_nop_with_unit", "remove-neutral-operand remove-added-zero"},
    {"eliminate_consecutive_idempotent_ops", "remove-repeated-unary merge-clips merge-views"},
    {"eliminate_nop_flatten eliminate_nop_reshape fuse_consecutive_squeezes fuse_consecutive_unsqueezes "
     "fuse_consecutive_squeeze_unsqueeze fuse_consecutive_reshapes fuse_reshape_family EliminationReshape "
     "EliminationUnsqueeze",
     "remove-idle-views merge-views"},
    {"eliminate_reshape_around_elementwise", "cancel-views"},
    {"eliminate_sequence_at_construct", "read-sequence-item"},
    {"eliminate_optional_get_element", "unwrap-optional"},
    {"fuse_concat_into_reshape FusionConcatReshape EliminationReshapeAs", "make-target-constant"},
    {"fuse_consecutive_concats EliminationConcat", "merge-concats drop-empty-operands"},
    {"fuse_consecutive_slices EliminationSlice", "merge-slices"},
    {"fuse_consecutive_transposes EliminationTranspose", "compose-transposes cancel-transposes"},
    {"EliminationTransposeViewTranspose", "view-between-transposes"},
    {"EliminationTransposeAsReshape", "transpose-to-view"},
    {"fuse_consecutive_log_softmax", "fuse-log-softmax"},
    {"fuse_consecutive_reduce_unsqueeze FusionReduce", "toggle-keepdims"},
    {"fuse_consecutive_mul", "gather-constants"},
    {"fuse_bn_into_conv FusionConvBN FusionConvTransposeBN", "fuse-batch-norm"},
    {"fuse_add_bias_into_conv FusionConvAdd FusionConvTransposeAdd FusionGemmAdd", "fuse-bias"},
    {"fuse_mul_into_conv fuse_preceding_mul_into_conv FusionConvMul FusionConvTransposeMul FusionGemmMul",
     "absorb-scale"},
    {"fuse_matmul_add_bias_into_gemm FusionGemm", "matmul-add-to-gemm flatten-to-gemm"},
    {"fuse_matmul_add_bias_into_gemm_batched", "flatten-to-gemm"},
    {"fuse_transpose_into_gemm", "transpose-into-gemm"},
    {"fuse_pad_into_conv fuse_pad_into_pool FusionPadConv", "fuse-pad"},
    {"fuse_qkv", "join-projections"},
    {"fuse_gelu FusionGelu", "fuse-gelu"},
    {"fuse_layer_norm", "fuse-layer-norm"},
    {"fuse_rms_norm", "fuse-rms-norm"},
    {"fuse_split_gather_concat", "rejoin-split"},
    {"eliminate_nop_reduce", "remove-idle-reduction"},
    {"rewrite_where", "swap-where"},
    {"nop extract_constant_to_initializer eliminate_unused_initializer eliminate_nop_monotone_argmax "
     "eliminate_nop_softmax eliminate_loop_with_const_trip_count eliminate_optional_has_element "
     "eliminate_sequence_length_construct eliminate_reshape_family_on_constant eliminate_shape_op "
     "eliminate_shape_gather eliminate_slice_after_shape fuse_attention fuse_gqa fuse_rope fuse_consecutive_reduce "
     "fuse_lp_normalization fuse_matmul_into_conv fuse_reduce_sum_into_conv adjust_add adjust_slice_and_matmul "
     "rename_input_output set_unique_name_for_nodes replace_einsum_with_matmul lift_lexical_references split_init "
     "split_predict rewrite_input_dtype rewrite_bool_where rewrite_arg_reduce_select_last_index",
     ""},
};

void skip_all_rules(Options *options)
{
    for (int number = 0; rule_at(number); number++)
        options->skipped[number] |= rule_at(number)->apply != NULL;
}

void skip_rule(Arena *scratch, Options *options, const char *name)
{
    if (strcmp(name, "graph_fusion") == 0) {
        skip_all_rules(options);
        return;
    }
    Names known = {0};
    const char *ours = rule_named(name) >= 0 ? name : NULL;
    for (int number = 0; rule_at(number); number++)
        VEC_PUSH(scratch, &known, rule_at(number)->name);
    for (int i = 0; i < COUNT_OF(counterparts); i++) {
        Names theirs = split_text(scratch, counterparts[i].theirs, " ");
        ours = names_contain(theirs, name) ? counterparts[i].ours : ours;
        for (size_t j = 0; j < theirs.count; j++)
            VEC_PUSH(scratch, &known, theirs.at[j]);
    }
    if (!ours)
        env_fail(scratch->env, STATUS_BAD_ARGUMENT, "there is no rule %s%s", name, suggest_names(scratch, name, known));
    Names rules = split_text(scratch, ours, " ");
    for (size_t i = 0; i < rules.count; i++) {
        int number = rule_named(rules.at[i]);
        if (number < 0)
            env_fail(scratch->env, STATUS_INTERNAL, "internal error: %s stands for no rule %s", name, rules.at[i]);
        options->skipped[number] = true;
    }
}

void check_skipped_rules(Arena *scratch, const Target *target)
{
    Names known = {0};
    for (int number = 0; rule_at(number); number++)
        VEC_PUSH(scratch, &known, rule_at(number)->name);
    for (size_t i = 0; i < target->skipped_rules.count; i++) {
        const char *name = target->skipped_rules.at[i];
        if (!names_contain(known, name))
            env_fail(scratch->env, STATUS_BAD_ARGUMENT, "%s: there is no rule \"%s\"%s", target->name, name,
                     suggest_names(scratch, name, known));
    }
}
