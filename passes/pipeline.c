/* Prepares the model, and runs the stages. */
#include "passes/optimizer.h"

/* A file may grow by the larger of 2 MiB and a twentieth. The budgets for memory and work grow with the model. */
enum {
    FREE_GROWTH = 2 << 20,
    GROWTH_DIVISOR = 20,
    LARGEST_TENSOR_FACTOR = 4,
    WORK_PER_BYTE = 128,
    REWRITES_PER_LINK = 64
};

static void make_opaque(Node *node, void *data)
{
    const Optimizer *optimizer = data;
    for (int i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        if (input && input->kind == VALUE_CONSTANT && input->record)
            constant_make_opaque(optimizer->scratch, input);
    }
}

static void distrust_shape(const Optimizer *optimizer, Value *input)
{
    Fact vaguer = optimizer->options->ignore_shapes ? fact_of_type(input->fact.type)
                                                    : fact_copy(optimizer->scratch, &input->fact);
    for (int axis = 0; axis < vaguer.rank; axis++)
        vaguer.dims[axis] = dim_is_constant(vaguer.dims[axis]) ? vaguer.dims[axis] : dim_unknown();
    value_declare(optimizer->scratch, input, &vaguer);
}

static void prepare_inputs(Optimizer *optimizer)
{
    const Options *options = optimizer->options;
    Graph *graph = optimizer->model->graph;
    if (options->opaque_initializers) {
        for_all_nodes(graph, make_opaque, optimizer);
    } else if (!options->mutable_initializers) {
        int64_t count = (int64_t)inputs_take_defaults(graph);
        optimizer->report->initializers_unlisted += optimizer->model->ir_version >= 4 ? count : 0;
    }
    for (size_t i = graph->inputs.count; (options->distinct_dims || options->ignore_shapes) && i-- > 0;)
        if (graph->inputs.at[i]->fact.kind == FACT_TENSOR)
            distrust_shape(optimizer, graph->inputs.at[i]);
}

/* From the last node back, so that nothing dead is ever computed. What is to stay is pinned instead. */
static void remove_dead_code(Optimizer *optimizer, const Graph *graph)
{
    for (Node *node = graph->sink->previous; node; node = node->previous) {
        if (node_is_dead(node) && may_apply(optimizer, PASS_DEAD_CODE)) {
            const char *label = rewrite_label(optimizer, node);
            node_remove(node);
            record_rewrite(optimizer, PASS_DEAD_CODE, label);
            continue;
        }
        for (int i = 0; i < node->output_count && node_is_dead(node); i++)
            if (node->outputs[i]->name)
                value_pin(node->outputs[i]);
        const Graph *inner;
        for (int i = 0; control_operator(node->kind) && (inner = node_subgraph(node, i)); i++)
            remove_dead_code(optimizer, inner);
    }
}

static void set_budgets(Optimizer *optimizer)
{
    const Model *model = optimizer->model;
    const Options *options = optimizer->options;
    Evaluator *evaluator = optimizer->interpreter.evaluator;
    evaluator->defer = true;
    evaluator->computed_zeros_copy = options->level == LEVEL_EXACT;
    evaluator->follow_specification = optimizer->interpreter.dequantize = options->fold_all;
    int64_t large = saturating_mul(min_int(model->largest_tensor, model->file_size), LARGEST_TENSOR_FACTOR);
    evaluator->budget.result_bytes = max_int(evaluator->budget.result_bytes, large);
    evaluator->budget.resident_bytes =
        saturating_add(evaluator->budget.resident_bytes, large + (int64_t)model->env->tensor_bytes);
    evaluator->budget.work = saturating_add(evaluator->budget.work, saturating_mul(model->file_size, WORK_PER_BYTE));
    int64_t divisor = max_int(options->budget_divisor, 1);
    evaluator->budget.result_bytes /= divisor;
    evaluator->budget.resident_bytes /= divisor;
    evaluator->budget.work /= divisor;
    optimizer->interpreter.steps_left /= divisor;
    cache_busy_inputs(evaluator, model->arena, evaluator->budget.result_bytes);

    int64_t growth = max_int(FREE_GROWTH, model->file_size / GROWTH_DIVISOR);
    optimizer->constant_bytes_limit = model->constant_bytes + growth - growth / 8; /* names take room too */
    optimizer->report->size_limit = options->fold_all ? 0 : model->file_size + growth;
}

typedef struct Survey {
    int64_t links;
    bool has_quantizer, has_inner_graph, updates_statistics;
} Survey;

static void survey_node(Node *node, void *data)
{
    Survey *survey = data;
    survey->links += (int64_t)node->input_count + node->output_count;
    survey->has_inner_graph |= node->graph->owner != NULL;
    survey->has_quantizer |= is_quantizer(node);
    survey->updates_statistics |= updates_statistics(node);
}

static Survey survey_model(const Model *model)
{
    Survey survey = {0};
    for_all_nodes(model->graph, survey_node, &survey);
    return survey;
}

/* Before opset 11 both must give one shape, but a runtime runs those that it cannot see to differ. */
static bool branches_disagree(const Node *node)
{
    bool old_if = node->kind == OP_IF && node->signature->since < 11 && node->state == NODE_INFERRED;
    for (int i = 0; old_if && i < node->output_count; i++)
        if (facts_contradict(&graph_output(node_subgraph(node, 0), i)->fact,
                             &graph_output(node_subgraph(node, 1), i)->fact))
            return true;
    return false;
}

static void note_misfit_branch(Node *node, void *unused)
{
    (void)unused;
    node->graph->model->has_misfit_branch |=
        (node->state == NODE_INVALID && node->graph->owner) || branches_disagree(node);
}

void optimize(Model *model, const Options *options, Report *report)
{
    Arena *arena = arena_new(model->env);
    Optimizer *optimizer = NEW(arena, Optimizer, 1);
    /* The evaluator outlives the run: deferred results need it. */
    *optimizer = (Optimizer){model,
                             options,
                             report,
                             arena,
                             arena_new(model->env),
                             interpreter_new(model->arena),
                             .settled_at = -1,
                             .nodes = {arena},
                             .constants = {arena},
                             .crowded_constants = {arena},
                             .symbolic = {arena}};
    for (int number = 0; number < MAX_RULES; number++)
        optimizer->rule_table[number] = rule_at(number);
    optimizer->interpreter.extensions = options->extensions;
    optimizer->rewrite_cap = options->stop_after ? options->stop_after : INT64_MAX;

    prepare_inputs(optimizer);
    set_budgets(optimizer);
    inline_functions(optimizer);
    Survey survey = survey_model(model);
    optimizer->opset = opset_version(&model->opsets, "");
    optimizer->has_quantizer = survey.has_quantizer;
    optimizer->updates_statistics = survey.updates_statistics;
    /* Far more than any graph needs, so that rules that undid each other would still end. */
    int64_t runaway = optimizer->rewrites + REWRITES_PER_LINK * (survey.links + REWRITES_PER_LINK);
    optimizer->rewrite_cap = min_int(optimizer->rewrite_cap, runaway);
    remove_dead_code(optimizer, model->graph);
    for (Stage stage = 0; stage < STAGE_COUNT; stage++)
        run_stage(optimizer, stage);
    settle_afresh(optimizer);
    drop_unused_functions(optimizer);
    if (survey.has_inner_graph)
        for_all_nodes(model->graph, note_misfit_branch, NULL);
    clear_input_cache(optimizer->interpreter.evaluator);

    if (options->verify && optimizer->rewrites >= runaway)
        env_fail(model->env, STATUS_INTERNAL, "internal error: the rules do not settle");
    verify_model(model);
    arena_free(optimizer->scratch);
    arena_free(arena);
}
