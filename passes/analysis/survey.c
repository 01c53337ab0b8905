#include "passes/analysis/survey.h"

#include "passes/analysis/run_graph.h"

static void note_result(void *data, const Value *value, const Fact *fact)
{
    Table *facts = data;
    Fact bare = fact_without_values(facts->arena, fact);
    if (value->name)
        *names_slot(facts, value->name) = COPY(facts->arena, Fact, &bare, 1);
}

Table survey_values(const Job *job)
{
    const Graph *graph = job->model->graph;
    Table facts = {job->arena};
    Fact *inputs = NEW(job->arena, Fact, graph->inputs.count);
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.at[i];
        bool fixed = input->initializer && !job->options->mutable_initializers && !job->options->opaque_initializers;
        inputs[i] = fixed ? fact_of_tensor(job->arena, input->initializer) : input->fact;
    }
    Run run = run_for_shapes(job->arena, &job->options->extensions);
    run.on_result = note_result;
    run.data = &facts;
    run_graph(&run, job->arena, graph, inputs);
    return facts;
}
