/* Counts of what a model held when it was loaded, and of what it holds now. */
#include "src/api/report.h"

#include "src/base/table.h"

#include <stdlib.h>
#include <string.h>

const char *operator_label(Arena *arena, const Node *node)
{
    bool standard = domain_named(node->domain) == DOMAIN_ONNX;
    return standard ? node->op_type : arena_format(arena, "%s.%s", node->domain, node->op_type);
}

static void record_node(Node *node, void *data)
{
    onnxfold_model *model = data;
    Arena *arena = model->env->lasting;
    LoadedNode loaded = {node,
                         node_label(node),
                         NEW(arena, Value *, node->input_count),
                         NEW(arena, const char *, node->output_count),
                         node->input_count,
                         node->output_count};
    for (int i = 0; i < node->input_count; i++)
        loaded.inputs[i] = node_input(node, i);
    for (int i = 0; i < node->output_count; i++)
        loaded.output_names[i] = node->outputs[i]->name;
    VEC_PUSH(arena, &model->loaded_nodes, loaded);
}

/* An input with a default is a weight to most users. */
static int64_t count_inputs(const Graph *graph)
{
    int64_t count = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        count += !graph->inputs.at[i]->record;
    return count;
}

void record_loaded_nodes(onnxfold_model *model)
{
    const Graph *graph = model->model->graph;
    model->loaded_nodes.capacity = model->model->nodes_made;
    model->loaded_nodes.at = NEW(model->env->lasting, LoadedNode, model->loaded_nodes.capacity);
    for_all_nodes(graph, record_node, model);
    model->loaded_inputs = count_inputs(graph);
    model->loaded_outputs = graph->output_count;
}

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

Rows make_rows(onnxfold_model *model, Arena *scratch)
{
    if (model->added_identities < 0)
        model->added_identities = (int64_t)names_needing_identity(scratch, model->model).count;
    Arena *arena = model->env->lasting;
    const Graph *graph = model->model->graph;
    const onnxfold_row totals[] = {
        [ROW_NODES] = {"total", "nodes", (int64_t)model->loaded_nodes.count,
                       count_nodes(graph) + model->added_identities},
        [ROW_BYTES] = {"total", "bytes", model->model->file_size, model->saved_bytes},
        [ROW_MILLISECONDS] = {"total", "milliseconds", 0, (int64_t)(model->seconds * 1000 + 1)},
        [ROW_INPUTS] = {"total", "inputs", model->loaded_inputs, count_inputs(graph)},
        [ROW_OUTPUTS] = {"total", "outputs", model->loaded_outputs, graph->output_count},
    };
    Rows rows = {0};
    for (int i = 0; i < COUNT_OF(totals); i++)
        VEC_PUSH(arena, &rows, totals[i]);

    Census census = {{scratch}};
    for (size_t i = 0; i < model->loaded_nodes.count; i++)
        operator_row(&census, operator_label(scratch, model->loaded_nodes.at[i].node))->before++;
    for_all_nodes(graph, count_operator, &census);
    if (model->added_identities)
        operator_row(&census, "Identity")->after += model->added_identities;
    for (size_t i = 0; i < census.rows.count; i++)
        VEC_PUSH(arena, &rows, *census.rows.at[i]);
    qsort(rows.at + FIRST_OPERATOR_ROW, census.rows.count, sizeof *rows.at, by_name);

    for (int number = 0; number < MAX_RULES; number++)
        if (model->report.fired[number])
            VEC_PUSH(arena, &rows, ((onnxfold_row){"rule", rule_at(number)->name, 0, model->report.fired[number]}));
    return rows;
}

static void list_rows(onnxfold_model *model, Arena *scratch, void *rows)
{
    *(Rows *)rows = make_rows(model, scratch);
}

onnxfold_status onnxfold_model_rows(onnxfold_model *model, const onnxfold_row **rows, size_t *count)
{
    if (!rows || !count)
        return NULL_ARGUMENT(model ? model->context : NULL);
    Rows made = {0};
    onnxfold_status status = model_attempt(model, list_rows, &made);
    *rows = made.at;
    *count = made.count;
    return status;
}
