/* What was done to a model, as rows and as texts. */
#include "src/api/handles.h"

#include "src/base/checked.h"
#include "src/base/table.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

typedef VEC(onnxfold_row) Rows;

enum { ROW_NODES, ROW_BYTES, ROW_MILLISECONDS, ROW_INPUTS, ROW_OUTPUTS, FIRST_OPERATOR_ROW };
enum { WIDEST_COLUMN = 48 };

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

static Rows make_rows(const onnxfold_model *model, Arena *scratch)
{
    Arena *arena = model->env->lasting;
    const Graph *graph = model->model->graph;
    const onnxfold_row totals[] = {
        [ROW_NODES] = {"total", "nodes", (int64_t)model->loaded_nodes.count,
                       count_nodes(graph) + model->saved_identities},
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
    if (model->saved_identities)
        operator_row(&census, "Identity")->after += model->saved_identities;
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

onnxfold_status onnxfold_rows(onnxfold_model *model, const onnxfold_row **rows, size_t *count)
{
    if (!rows || !count)
        return NULL_ARGUMENT(model ? model->context : NULL);
    Rows made = {0};
    onnxfold_status status = model_attempt(model, list_rows, &made);
    *rows = made.at;
    *count = made.count;
    return status;
}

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

static void write_summary(Text *text, const onnxfold_model *model)
{
    Arena *arena = text->arena;
    Rows rows = make_rows(model, arena);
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
    text_line(text, "%-*s %11s %11s", width + 2, "size", size_text(arena, rows.at[ROW_BYTES].before),
              size_text(arena, rows.at[ROW_BYTES].after));
    text_line(text, "%-*s %21.3f s", width + 2, "time", model->seconds);
}

const char *shape_text(Arena *arena, const Fact *fact)
{
    Fact shown = fact_without_values(arena, fact);
    for (int axis = 0; axis < shown.rank; axis++) {
        Dim dim = shown.dims[axis];
        if (!dim_is_nameable(dim) || strlen(dim_text(arena, dim)) > WIDEST_COLUMN)
            shown.dims[axis] = dim_unknown();
    }
    return fact_text(arena, &shown);
}

static void describe_ports(Text *text, const onnxfold_model *model)
{
    const Graph *graph = model->model->graph;
    int width = 0;
    for (size_t i = 0; i < graph->inputs.count; i++)
        width = graph->inputs.at[i]->record ? width : widen(width, graph->inputs.at[i]->name);
    for (int i = 0; i < graph->output_count; i++)
        width = widen(width, graph->ports.at[i].name);
    text_line(text, "inputs");
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *input = graph->inputs.at[i];
        Fact declared = recorded_fact(model->model, input->info);
        if (!input->record)
            text_line(text, "  %-*s  %s", width, input->name, shape_text(text->arena, &declared));
    }
    int64_t defaults = (int64_t)graph->inputs.count - count_inputs(graph);
    if (defaults)
        text_line(text, "  and %s", counted(text->arena, defaults, "initializer"));
    text_line(text, "outputs");
    for (int i = 0; i < graph->output_count; i++) {
        Fact declared = recorded_fact(model->model, graph->ports.at[i].info);
        const Fact *inferred = &graph_output(graph, i)->fact;
        text_line(text, "  %-*s  %s", width, graph->ports.at[i].name,
                  shape_text(text->arena, model->optimized && fact_has_rank(inferred) ? inferred : &declared));
    }
}

static void write_description(Text *text, const onnxfold_model *model)
{
    Arena *arena = text->arena;
    Rows rows = make_rows(model, arena);
    const Model *ir = model->model;
    Names opsets = {0};
    for (const Opset *opset = ir->opsets.at; opset && opset < ir->opsets.at + ir->opsets.count; opset++)
        VEC_PUSH(arena, &opsets,
                 arena_format(arena, "%s %" PRId64, *opset->domain ? opset->domain : "opset", opset->version));
    text_line(text, "%s", model->path ? model->path : "the model");
    text_line(text, "  %s, %s%s", counted(arena, rows.at[ROW_NODES].after, "node"), size_text(arena, ir->file_size),
              model_data_file(ir, 0) ? " with external data" : "");
    text_line(text, "  IR version %" PRId64 ", %s", ir->ir_version, join_names(arena, opsets, 8));
    describe_ports(text, model);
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

void write_graph_diff(Text *text, const onnxfold_model *model)
{
    Differ differ = {text, {text->arena}};
    text_line(text, "Nodes removed (-), added (+) and rewired (~):");
    for (size_t i = 0; i < model->loaded_nodes.count; i++) {
        LoadedNode *loaded = &model->loaded_nodes.at[i];
        *address_slot(&differ.loaded, loaded->node) = loaded;
        if (loaded->node->removed)
            text_line(text, "  - %s %s", operator_label(text->arena, loaded->node), loaded->label);
    }
    for_all_nodes(model->model->graph, list_if_new, &differ);
}

typedef struct TextRequest {
    onnxfold_text_kind kind;
    const char **text;
} TextRequest;

static void make_text(onnxfold_model *model, Arena *scratch, void *data)
{
    static void (*const writers[])(Text *, const onnxfold_model *) = {
        [ONNXFOLD_TEXT_SUMMARY] = write_summary,         [ONNXFOLD_TEXT_DESCRIPTION] = write_description,
        [ONNXFOLD_TEXT_EXPLANATION] = write_explanation, [ONNXFOLD_TEXT_VALUES] = write_values,
        [ONNXFOLD_TEXT_GRAPH_DIFF] = write_graph_diff,
    };
    const TextRequest *request = data;
    if ((unsigned)request->kind >= (unsigned)COUNT_OF(writers))
        env_fail(model->env, STATUS_BAD_ARGUMENT, "there is no text of kind %d", (int)request->kind);
    Text text = {scratch};
    writers[request->kind](&text, model);
    *request->text = arena_format(model->env->lasting, "%s", text_chars(&text));
}

onnxfold_status onnxfold_text(onnxfold_model *model, onnxfold_text_kind kind, const char **text)
{
    if (!text)
        return NULL_ARGUMENT(model ? model->context : NULL);
    *text = "";
    return model_attempt(model, make_text, &(TextRequest){kind, text});
}
