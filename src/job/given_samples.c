/* The inputs that --sample gives. */
#include "src/job/given.h"

#include "src/tensor/npy.h"

Table read_sample(const Job *job, const char *path)
{
    Arena *arena = job->arena;
    const Graph *graph = job->model->graph;
    Npz *npz = open_npz(arena, path);
    Names names = npz_names(npz);
    /* numpy.savez(file, x) makes up the name, and with one input there is no doubt. */
    bool is_sole = names.count == 1 && count_required_inputs(graph) == 1 && names_contain(names, "arr_0");
    Table sample = {arena};
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.at[i];
        const char *name = is_sole && !input->has_default ? names.at[0] : input->name;
        if (!names_contain(names, name) && (input->has_default || !input->uses))
            continue;
        if (input->fact.kind != FACT_TENSOR || !input->fact.type)
            job_refuse(job, "the input %s is not a tensor, so --sample cannot give it", input->name);
        if (!names_contain(names, name))
            job_refuse(job, "%s has no array for the input %s; it holds %s", path, name,
                       names.count ? join_names(arena, names, MOST_NAMES_LISTED) : "none");
        Fact fact = fact_of_tensor(arena, fit_to_input(job, input, read_npz_array(npz, name), path));
        *names_slot(&sample, input->name) = COPY(arena, Fact, &fact, 1);
    }
    return sample;
}
