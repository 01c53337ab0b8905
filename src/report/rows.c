/* Counts of what a model held when it was loaded, and of what it holds now. */
#include "src/report/report.h"

#include "passes/rule.h"

#include <stdlib.h>
#include <string.h>

typedef struct Census {
    Table by_name;
    VEC(onnxfold_row *) rows;
} Census;

static onnxfold_row *operator_row(Census *census, const char *name)
{
    Arena *arena = census->by_name.arena;
    void **slot = names_slot(&census->by_name, name);
    if (!*slot) {
        *slot = COPY(arena, onnxfold_row, (&(onnxfold_row){"operator", printable(arena->env->lasting, name)}), 1);
        VEC_PUSH(arena, &census->rows, *slot);
    }
    return *slot;
}

static void count_operator(Node *node, void *data)
{
    Census *census = data;
    operator_row(census, operator_label(census->by_name.arena, node))->after++;
}

static int by_name(const void *a, const void *b)
{
    return strcmp(((const onnxfold_row *)a)->name, ((const onnxfold_row *)b)->name);
}

Rows make_rows(const Job *job)
{
    Arena *arena = job->model->env->lasting;
    const Graph *graph = job->model->graph;
    const onnxfold_row totals[] = {
        [ROW_NODES] = {"total", "nodes", (int64_t)job->history->loaded_nodes.count, count_nodes(graph)},
        [ROW_BYTES] = {"total", "bytes", job->model->file_size, job->history->saved_bytes},
        [ROW_MILLISECONDS] = {"total", "milliseconds", 0, (int64_t)(job->history->seconds * 1000 + 1)},
        [ROW_INPUTS] = {"total", "inputs", job->history->loaded_inputs, count_required_inputs(graph)},
        [ROW_OUTPUTS] = {"total", "outputs", job->history->loaded_outputs, graph->output_count},
    };
    Rows rows = {0};
    for (int i = 0; i < COUNT_OF(totals); i++)
        VEC_PUSH(arena, &rows, totals[i]);

    Census census = {{job->arena}};
    for (size_t i = 0; i < job->history->loaded_nodes.count; i++)
        operator_row(&census, operator_label(job->arena, job->history->loaded_nodes.at[i].node))->before++;
    for_all_nodes(graph, count_operator, &census);
    for (size_t i = 0; i < census.rows.count; i++)
        VEC_PUSH(arena, &rows, *census.rows.at[i]);
    qsort(rows.at + FIRST_OPERATOR_ROW, census.rows.count, sizeof *rows.at, by_name);

    add_precision_rows(&rows, job);
    for (int number = 0; number < MAX_RULES; number++)
        if (job->history->report.fired[number])
            VEC_PUSH(arena, &rows,
                     ((onnxfold_row){"rule", rule_at(number)->name, 0, job->history->report.fired[number]}));
    return rows;
}
