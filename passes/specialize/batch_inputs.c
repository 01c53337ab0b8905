#include "passes/specialize/batch_inputs.h"

#include "src/ir/edit.h"

static const Value *first_input_of_rank(const Graph *graph, int least)
{
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.at[i]->has_default && graph->inputs.at[i]->fact.rank >= least)
            return graph->inputs.at[i];
    return NULL;
}

int64_t exported_batch(const Job *job)
{
    const Value *input = first_input_of_rank(job->model->graph, 2);
    input = input ? input : first_input_of_rank(job->model->graph, 1);
    if (!input)
        job_refuse(job, "--batch needs an input with a known shape, whose first dimension is the batch");
    Dim first = input->fact.dims[0];
    if (!dim_is_constant(first) || first.offset < 1)
        job_refuse(job, "the input %s is %s, whose batch is not fixed; --dim or --input-shape sets it", input->name,
                   shape_text(job->arena, &input->fact));
    return first.offset;
}

Dim wanted_batch(const Job *job)
{
    int64_t size;
    if (parse_count(job->settings->batch, &size))
        return dim_of(size);
    Dim named = dim_named(job->model->dims, arena_format(job->model->arena, "%s", job->settings->batch));
    const Graph *graph = job->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        for (int axis = 0; axis < graph->inputs.at[i]->fact.rank; axis++)
            if (dim_same(graph->inputs.at[i]->fact.dims[axis], named))
                job_refuse(job, "--batch %s: the input %s has a dimension of that name already", job->settings->batch,
                           graph->inputs.at[i]->name);
    return named;
}

bool holds_batch(const Value *input, Dim batch)
{
    return !input->has_default && dim_same(fact_dim(&input->fact, 0), batch);
}

void declare_batch(const Job *job, Value *input, Dim batch)
{
    Fact fact = fact_copy(job->arena, &input->fact);
    fact.dims[0] = batch;
    value_declare(job->arena, input, &fact);
    input->info = redeclared_info(job->model, input->info, &input->fact);
}
