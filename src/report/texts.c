/* The texts that tell people about a model. */
#include "src/report/report.h"

#include "passes/analysis/survey.h"
#include "src/base/checked.h"

#include <inttypes.h>
#include <string.h>

enum { WIDEST_COLUMN = 48 };

static const char *size_text(Arena *arena, int64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB"};
    int unit = (bytes >= 1 << 20) + (bytes >= 1 << 30);
    if (bytes < 1024)
        return bytes < 0 ? "not saved" : arena_format(arena, "%" PRId64 " B", bytes);
    return arena_format(arena, "%.1f %s", (double)bytes / (double)((int64_t)1024 << 10 * unit), units[unit]);
}

static int widen(int width, const char *name)
{
    return (int)max_int(width, (int64_t)strnlen(name, WIDEST_COLUMN));
}

static bool is_operator_row(const onnxfold_row *row)
{
    return strcmp(row->section, "operator") == 0;
}

void write_summary(Text *text, const Job *job)
{
    Arena *arena = text->arena;
    Rows rows = make_rows(job);
    int width = 12;
    for (size_t i = 0; i < rows.count; i++)
        if (is_operator_row(&rows.at[i]) && rows.at[i].before != rows.at[i].after)
            width = widen(width, rows.at[i].name);
    text_line(text, "%*s %11s %11s", width + 2, "", "before", "after");
    for (const onnxfold_row *row = rows.at; row < rows.at + rows.count; row++)
        if (is_operator_row(row) && row->before != row->after)
            text_line(text, "  %-*s %11" PRId64 " %11" PRId64, width, row->name, row->before, row->after);
    static const int counts[] = {ROW_INPUTS, ROW_OUTPUTS, ROW_NODES};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        const onnxfold_row *row = &rows.at[counts[i]];
        if (counts[i] == ROW_NODES || row->before != row->after)
            text_line(text, "%-*s %11" PRId64 " %11" PRId64, width + 2, row->name, row->before, row->after);
    }
    write_shares(text, job, width + 2);
    text_line(text, "%-*s %11s %11s", width + 2, "size", size_text(arena, rows.at[ROW_BYTES].before),
              size_text(arena, rows.at[ROW_BYTES].after));
    text_line(text, "%-*s %21.3f s", width + 2, "time", job->history->seconds);
    if (job->history->verdict)
        text_line(text, "%s", job->history->verdict);
}

static void describe_ports(Text *text, const Job *job, int64_t listed_inputs)
{
    const Graph *graph = job->model->graph;
    int width = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        width = graph->inputs.at[i]->has_default ? width : widen(width, graph->inputs.at[i]->name);
    for (int i = 0; i < graph->output_count; i++)
        width = widen(width, graph->ports.at[i].name);
    text_line(text, "inputs");
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.at[i];
        Fact declared = recorded_fact(job->model, input->info);
        if (!input->has_default)
            text_line(text, "  %-*s  %s", width, input->name, shape_text(text->arena, &declared));
    }
    int64_t defaults = (int64_t)graph->inputs.count - listed_inputs;
    if (defaults)
        text_line(text, "  and %s", counted(text->arena, defaults, "initializer"));
    text_line(text, "outputs");
    for (int i = 0; i < graph->output_count; i++) {
        Fact declared = recorded_fact(job->model, graph->ports.at[i].info);
        const Fact *inferred = &graph_output(graph, i)->fact;
        text_line(text, "  %-*s  %s", width, graph->ports.at[i].name,
                  shape_text(text->arena, job->history->optimized && fact_has_rank(inferred) ? inferred : &declared));
    }
}

void write_description(Text *text, const Job *job)
{
    Arena *arena = text->arena;
    Rows rows = make_rows(job);
    const Model *ir = job->model;
    Names opsets = {0};
    for (const Opset *opset = ir->opsets.imports.at; opset && opset < ir->opsets.imports.at + ir->opsets.imports.count;
         opset++)
        VEC_PUSH(arena, &opsets,
                 arena_format(arena, "%s %" PRId64, *opset->domain ? opset->domain : "opset", opset->version));
    text_line(text, "%s", job->history->path ? job->history->path : "the model");
    text_line(text, "  %s, %s%s", counted(arena, rows.at[ROW_NODES].after, "node"), size_text(arena, ir->file_size),
              model_data_file(ir, 0) ? " with external data" : "");
    text_line(text, "  IR version %" PRId64 ", %s", ir->ir_version, join_names(arena, opsets, 8));
    describe_ports(text, job, rows.at[ROW_INPUTS].after);
    int width = 0;
    for (size_t i = 0; i < rows.count; i++)
        width = is_operator_row(&rows.at[i]) ? widen(width, rows.at[i].name) : width;
    text_line(text, "operators");
    for (const onnxfold_row *row = rows.at; row < rows.at + rows.count; row++)
        if (is_operator_row(row) && row->after)
            text_line(text, "  %-*s %6" PRId64, width, row->name, row->after);
}

typedef struct Differ {
    Text *text;
    Table loaded;
} Differ;

static void list_if_new(Node *node, void *data)
{
    const Differ *differ = data;
    const LoadedNode *loaded = address_get(&differ->loaded, node);
    bool same = loaded && loaded->input_count == node->input_count && loaded->output_count == node->output_count;
    for (int i = 0; same && i < node->input_count; i++)
        same = loaded->inputs[i] == node_input(node, i);
    if (!same)
        text_line(differ->text, "  %c %s %s", loaded ? '~' : '+', operator_label(differ->text->arena, node),
                  node_label(node));
}

void write_graph_diff(Text *text, const Job *job)
{
    Differ differ = {text, {text->arena}};
    text_line(text, "Nodes removed (-), added (+) and rewired (~):");
    for (size_t i = 0; i < job->history->loaded_nodes.count; i++) {
        LoadedNode *loaded = &job->history->loaded_nodes.at[i];
        *address_slot(&differ.loaded, loaded->node) = loaded;
        if (loaded->node->removed)
            text_line(text, "  - %s %s", operator_label(text->arena, loaded->node), loaded->label);
    }
    for_all_nodes(job->model->graph, list_if_new, &differ);
}

void write_values(Text *text, const Job *job)
{
    Table survey = survey_values(job);
    FOR_EACH_NODE (node, job->model->graph) {
        for (int i = 0; node->kind != OP_CONSTANT && i < node->output_count; i++) {
            const char *name = node->outputs[i]->name;
            if (name && node->outputs[i]->uses)
                text_line(text, "  %-20s %s  %s", node->op_type, name,
                          shape_text(job->arena, names_get(&survey, name)));
        }
    }
}
