/* Tells the user what keeps a model from its target. */
#include "src/report/report.h"

#include "src/target/kernels.h"

#include <inttypes.h>

void refuse_for_obstacles(const Job *job, Obstacles obstacles)
{
    Arena *arena = job->arena;
    Text text = {arena};
    Names operators = {0};
    int64_t lowest = 0;
    bool opset_helps = true;
    for (size_t i = 0; i < obstacles.count; i++) {
        const Obstacle *obstacle = &obstacles.at[i];
        const char *name = operator_label(arena, obstacle->node);
        const char *others =
            obstacle->count > 1 ? arena_format(arena, " and %" PRId64 " more", obstacle->count - 1) : "";
        const char *remedy =
            obstacle->lowest_opset ? arena_format(arena, "; opset %" PRId64 " would do", obstacle->lowest_opset) : "";
        text_line(&text, "%s (%s%s): %s%s", name, node_label(obstacle->node), others, obstacle->why, remedy);
        if (!names_contain(operators, name))
            VEC_PUSH(arena, &operators, name);
        lowest = max_int(lowest, obstacle->lowest_opset);
        opset_helps &= obstacle->lowest_opset != 0;
    }
    log_text(job, ONNXFOLD_LOG_NOTICE, &text);
    const Target *target = &job->options->target;
    const char *where = target->name    ? target->name
                        : target->opset ? arena_format(arena, "opset %" PRId64, target->opset)
                                        : "the target";
    job_fall_short(job, "%s cannot be converted for %s%s", join_names(arena, operators, 8), where,
                   opset_helps ? arena_format(arena, "; the lowest opset that would do is %" PRId64, lowest) : "");
}

typedef struct Missing {
    Arena *arena;
    Names kernels;
    bool open_attention;
} Missing;

/* One that a rule made, and whose queries or keys may be empty. */
static bool is_open_attention(const Node *node)
{
    if (node->kind != OP_ATTENTION || node->from_file)
        return false;
    return !dim_at_most(dim_of(1), fact_count(&node_input(node, 0)->fact)) ||
           !dim_at_most(dim_of(1), fact_count(&node_input(node, 1)->fact));
}

static void note_missing_kernel(Node *node, void *data)
{
    Missing *missing = data;
    missing->open_attention |= is_open_attention(node);
    if (has_ort_kernel(node, node->graph->model->opsets.onnx))
        return;
    const char *kernel = arena_format(missing->arena, "%s %d on %s", node->op_type, node->signature->since,
                                      element_name(main_type(node)));
    if (!names_contain(missing->kernels, kernel))
        VEC_PUSH(missing->arena, &missing->kernels, kernel);
}

void warn_of_missing_kernels(const Job *job)
{
    Missing missing = {job->arena};
    for_all_nodes(job->model->graph, note_missing_kernel, &missing);
    if (missing.kernels.count)
        log_line(job, ONNXFOLD_LOG_NOTICE, "the result is valid, but ONNX Runtime has no kernel for %s",
                 join_names(job->arena, missing.kernels, 8));
    if (missing.open_attention)
        log_line(job, ONNXFOLD_LOG_NOTICE,
                 "ONNX Runtime's Attention refuses an empty batch or sequence; if you have those, "
                 "add --skip-optimization fuse-attention cache-in-attention pack-heads");
}
