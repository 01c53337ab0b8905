/* Decides what counts as constant, sets the budgets, inlines functions and removes dead code. */
#include "passes/phases/steps.h"

#include "passes/functions.h"
#include "passes/shields.h"
#include "src/ir/edit.h"
#include "src/job/given.h"

/* The budgets for memory and work grow with the model. */
enum { LARGEST_TENSOR_FACTOR = 4, WORK_PER_BYTE = 128, REWRITES_PER_LINK = 64 };

static void make_opaque(Node *node, void *data)
{
    const Optimizer *optimizer = data;
    for (int i = 0; i < node->input_count; i++) {
        Value *input = node_input(node, i);
        if (input && input->kind == VALUE_CONSTANT && input->from_file)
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
        optimizer->journal.report->initializers_unlisted += optimizer->model->ir_version >= 4 ? count : 0;
    }
    for (size_t i = graph->inputs.count; (options->distinct_dims || options->ignore_shapes) && i-- > 0;)
        if (graph->inputs.at[i]->fact.kind == FACT_TENSOR)
            distrust_shape(optimizer, graph->inputs.at[i]);
}

/* From the last node back, so that nothing dead is ever computed. What is to stay is pinned instead. */
static void remove_dead_code(Optimizer *optimizer, const Graph *graph)
{
    for (Node *node = graph->sink->previous; node; node = node->previous) {
        if (node_is_dead(node) && may_apply(&optimizer->journal, PASS_DEAD_CODE)) {
            const char *label = rewrite_label(&optimizer->journal, node);
            node_remove(node);
            record_rewrite(&optimizer->journal, PASS_DEAD_CODE, label);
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
    Evaluator *evaluator = optimizer->inferrer.interpreter.evaluator;
    evaluator->defer = true;
    evaluator->computed_zeros_copy = options->level == LEVEL_EXACT;
    evaluator->follow_specification = optimizer->inferrer.interpreter.dequantize = options->fold_all;
    int64_t large = saturating_mul(min_int(model->largest_tensor, model->file_size), LARGEST_TENSOR_FACTOR);
    evaluator->budget.result_bytes = max_int(evaluator->budget.result_bytes, large);
    evaluator->budget.resident_bytes =
        saturating_add(evaluator->budget.resident_bytes, large + (int64_t)model->env->tensor_bytes);
    evaluator->budget.work = saturating_add(evaluator->budget.work, saturating_mul(model->file_size, WORK_PER_BYTE));
    int64_t divisor = max_int(options->budget_divisor, 1);
    evaluator->budget.result_bytes /= divisor;
    evaluator->budget.resident_bytes /= divisor;
    evaluator->budget.work /= divisor;
    optimizer->inferrer.interpreter.steps_left /= divisor;
    cache_busy_inputs(evaluator, model->arena, evaluator->budget.result_bytes);

    int64_t growth = allowed_growth(model);
    int64_t room = growth - growth / 8 - model->inlined_bytes; /* names take room too */
    optimizer->folder.constant_bytes_limit = model->constant_bytes + max_int(room, 0);
    optimizer->journal.report->size_limit = options->fold_all ? 0 : model->file_size + growth;
}

typedef struct Survey {
    int64_t links;
    bool updates_statistics;
} Survey;

static void survey_node(Node *node, void *data)
{
    Survey *survey = data;
    survey->links += (int64_t)node->input_count + node->output_count;
    survey->updates_statistics |= updates_statistics(node);
}

static void keep_callee(Node *node, void *names)
{
    for (size_t i = 0; node->callee && i < ((const Names *)names)->count; i++)
        node->callee->kept |= node_has_operator(node, ((const Names *)names)->at[i]);
}

static void keep_named_functions(const Job *job)
{
    const Model *model = job->model;
    Names names = resolve_subjects(job, job->settings->kept_functions, SUBJECT_OPERATOR);
    if (names.count)
        for_all_nodes(model->graph, keep_callee, &names);
    for (size_t i = 0; names.count && i < model->functions.count; i++)
        for_all_nodes(model->functions.at[i]->body, keep_callee, &names);
}

void prepare_phase(Job *job, Optimizer *optimizer)
{
    Model *model = job->model;
    Journal *journal = &optimizer->journal;
    model->read_opset = model->opsets.onnx;
    prepare_inputs(optimizer);
    keep_named_functions(job);
    inline_functions(journal);
    set_budgets(optimizer);
    Survey survey = {0};
    for_all_nodes(model->graph, survey_node, &survey);
    optimizer->merger.updates_statistics = survey.updates_statistics;
    /* Far more than any graph needs, so that rules that undid each other would still end. */
    journal->cap = min_int(journal->cap, journal->rewrites + REWRITES_PER_LINK * (survey.links + REWRITES_PER_LINK));
    remove_dead_code(optimizer, model->graph);
    waive_shields(optimizer);
}
