/* Tells the user what keeps a model from its target. */
#include "src/report/report.h"

#include "src/target/kernels.h"

#include <inttypes.h>

static void list_obstacles(Text *text, Obstacles obstacles)
{
    Arena *arena = text->arena;
    for (size_t i = 0; i < obstacles.count; i++) {
        const Obstacle *obstacle = &obstacles.at[i];
        size_t more = obstacle->nodes.count - 1;
        const char *remedy =
            obstacle->lowest_opset ? arena_format(arena, "; opset %" PRId64 " would do", obstacle->lowest_opset) : "";
        text_line(text, "%s (%s%s): %s%s", operator_label(arena, obstacle->node), node_label(obstacle->node),
                  more ? arena_format(arena, " and %zu more", more) : "", obstacle->why, remedy);
    }
}

static const char *operators_of(Arena *arena, Obstacles obstacles)
{
    Names operators = {0};
    for (size_t i = 0; i < obstacles.count; i++)
        if (!names_contain(operators, operator_label(arena, obstacles.at[i].node)))
            VEC_PUSH(arena, &operators, operator_label(arena, obstacles.at[i].node));
    return join_names(arena, operators, MOST_NAMES_LISTED);
}

/* That takes them all; 0 if there is none. */
static int64_t lowest_opset(Obstacles obstacles)
{
    int64_t lowest = 0;
    for (size_t i = 0; i < obstacles.count; i++) {
        if (!obstacles.at[i].lowest_opset)
            return 0;
        lowest = max_int(lowest, obstacles.at[i].lowest_opset);
    }
    return lowest;
}

static void explain_obstacles(const Job *job, Obstacles obstacles)
{
    Text text = {job->arena};
    list_obstacles(&text, obstacles);
    suggest_pins(&text, job, obstacles);
    suggest_cut(&text, job, obstacles);
    log_text(job, ONNXFOLD_LOG_NOTICE, &text);
}

void refuse_for_obstacles(const Job *job, Obstacles obstacles)
{
    Arena *arena = job->arena;
    explain_obstacles(job, obstacles);
    const Target *target = &job->options->target;
    const char *where = target->name    ? target->name
                        : target->opset ? arena_format(arena, "opset %" PRId64, target->opset)
                                        : "the target";
    int64_t lowest = lowest_opset(obstacles);
    job_fall_short(job, "%s cannot be converted for %s%s", operators_of(arena, obstacles), where,
                   lowest ? arena_format(arena, "; the lowest opset that would do is %" PRId64, lowest) : "");
}

void give_verdict(const Job *job, Obstacles doubts)
{
    Arena *arena = job->model->arena;
    const char *name = job->options->target.name;
    if (doubts.count)
        explain_obstacles(job, doubts);
    job->history->verdict = doubts.count ? arena_format(arena, "%s may refuse the result, or get its %s wrong", name,
                                                        operators_of(job->arena, doubts))
                                         : arena_format(arena, "%s has all that the result needs", name);
}

typedef struct Missing {
    Arena *arena;
    Names kernels;
    bool open_attention;
} Missing;

/* One that is new to ONNX Runtime's kernel, and whose queries or keys may be empty. */
static bool is_open_attention(const Node *node)
{
    enum { LAST_OPSET_WITH_KERNEL = 24 };
    const Model *model = node->graph->model;
    bool was_spelled_out = !node->from_file ||
                           (model->read_opset > LAST_OPSET_WITH_KERNEL && model->opsets.onnx <= LAST_OPSET_WITH_KERNEL);
    if (node->kind != OP_ATTENTION || !was_spelled_out)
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
                 "ONNX Runtime's Attention refuses an empty batch or sequence; if you have those, add --forbid-op "
                 "Attention");
}
