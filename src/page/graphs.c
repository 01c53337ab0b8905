#include "src/page/graphs.h"

#include "passes/analysis/survey.h"
#include "src/page/kinship.h"
#include "src/page/shown.h"

/* One of the two models. */
typedef struct Side {
    Arena *arena;
    Model *model;
    const Table *survey; /* of a model that has not been inferred; otherwise NULL */
    json_t *values;
    SideTable entries, value_places;
} Side;

static Fact best_fact(const Side *side, const Value *value)
{
    bool surveyed = side->survey && value->producer && value->name && !value->graph->owner;
    const Fact *inferred = surveyed ? names_get(side->survey, value->name) : &value->fact;
    Fact recorded = recorded_fact(side->model, value->info);
    return fact_has_rank(inferred) || !side->survey || !recorded.type ? *inferred : recorded;
}

static const Tensor *stored_tensor(const Value *value)
{
    const Node *producer = value->producer;
    if (producer)
        return producer->kind == OP_CONSTANT ? attr_tensor(producer->attributes, "value") : NULL;
    return value->fact.constant;
}

static bool is_stored(const Value *value)
{
    return value->producer ? value->producer->kind == OP_CONSTANT : value->kind != VALUE_INPUT || value->has_default;
}

static int64_t place_of_value(Side *side, const Value *value)
{
    Arena *arena = side->arena;
    const int64_t *known = side_get(&side->value_places, value->id);
    if (known)
        return *known;
    int64_t place = (int64_t)json_array_size(side->values);
    side_set(&side->value_places, value->id, COPY(arena, int64_t, &place, 1));
    Fact fact = best_fact(side, value);
    json_t *entry = put_json(arena, side->values, NULL, json_array());
    put_text(arena, entry, NULL, value->name ? value->name : "");
    put_text(arena, entry, NULL, fact.type || fact.element ? shape_text(arena, &fact) : "");
    if (is_stored(value)) {
        const char *elements = shown_elements(arena, stored_tensor(value));
        put_text(arena, entry, NULL, elements ? elements : "");
    }
    return place;
}

static void put_value(Side *side, json_t *list, const Value *value)
{
    put_integer(side->arena, list, NULL, value ? place_of_value(side, value) : -1);
}

static void put_attributes(const Side *side, json_t *entry, const Node *node)
{
    Arena *arena = side->arena;
    json_t *list = node->attributes.count ? put_json(arena, entry, "attributes", json_array()) : NULL;
    for (int i = 0; i < node->attributes.count; i++) {
        json_t *pair = put_json(arena, list, NULL, json_array());
        put_text(arena, pair, NULL, node->attributes.at[i].name);
        put_text(arena, pair, NULL, shown_attribute(arena, node, &node->attributes.at[i]));
    }
}

static void put_graph(Side *side, json_t *entry, const Graph *graph);

static void put_inner_graphs(Side *side, json_t *entry, const Node *node)
{
    json_t *list = node_subgraph(node, 0) ? put_json(side->arena, entry, "graphs", json_array()) : NULL;
    for (int i = 0; list && i < node->attributes.count; i++) {
        const Attribute *attribute = &node->attributes.at[i];
        bool holds_graphs = attribute->type == ATTRIBUTE_GRAPH || attribute->type == ATTRIBUTE_GRAPHS;
        for (int j = 0; holds_graphs && j < attribute->graphs.count; j++) {
            json_t *inner = put_json(side->arena, list, NULL, json_object());
            put_text(side->arena, inner, "name", attribute->name);
            put_graph(side, inner, attribute->graphs.at[j]);
        }
    }
}

static void put_node(Side *side, json_t *list, const Node *node)
{
    Arena *arena = side->arena;
    json_t *entry = put_json(arena, list, NULL, json_object());
    side_set(&side->entries, node->id, entry);
    put_integer(arena, entry, "id", (int64_t)node->id);
    put_text(arena, entry, "op", operator_label(arena, node));
    put_text(arena, entry, "name", node_label(node));
    put_text(arena, entry, "modules", node_metadata(arena, node, "pkg.torch.onnx.name_scopes"));
    json_t *inputs = put_json(arena, entry, "in", json_array()), *outputs = put_json(arena, entry, "out", json_array());
    for (int i = 0; i < node->input_count; i++)
        put_value(side, inputs, node_input(node, i));
    for (int i = 0; i < node->output_count; i++)
        put_value(side, outputs, node->outputs[i]->name ? node->outputs[i] : NULL);
    put_attributes(side, entry, node);
    put_inner_graphs(side, entry, node);
}

static void put_graph(Side *side, json_t *entry, const Graph *graph)
{
    Arena *arena = side->arena;
    json_t *inputs = put_json(arena, entry, "in", json_array()), *outputs = put_json(arena, entry, "out", json_array());
    json_t *nodes = put_json(arena, entry, "nodes", json_array());
    for (size_t i = 0; i < graph->inputs.count; i++)
        if (!graph->inputs.at[i]->has_default)
            put_value(side, inputs, graph->inputs.at[i]);
    for (int i = 0; i < graph->output_count; i++)
        put_value(side, outputs, graph_output(graph, i));
    FOR_EACH_NODE (node, graph) {
        env_poll(arena->env);
        if (node->kind != OP_CONSTANT)
            put_node(side, nodes, node);
    }
}

/* Returns the entry of each node, by id. */
static SideTable put_model(Arena *arena, json_t *entry, Model *model, const Table *survey)
{
    Side side = {arena, model, survey, put_json(arena, entry, "values", json_array()), {arena}, {arena}};
    put_integer(arena, entry, "opset", model->opsets.onnx);
    put_graph(&side, entry, model->graph);
    return side.entries;
}

static void put_fates(const Job *job, const SideTable *entries)
{
    SideTable memo = {job->arena};
    for (size_t i = 0; i < job->history->loaded_nodes.count; i++) {
        const Node *node = job->history->loaded_nodes.at[i].node;
        json_t *entry = side_get(entries, node->id);
        if (!entry || !node->removed)
            continue;
        Fate fate = fate_of(&memo, node);
        put_text(job->arena, entry, "rule", step_name(job->model, fate.step));
        if (fate.heir)
            put_integer(job->arena, entry, fate.absorbed ? "absorbedBy" : "heir", (int64_t)fate.heir->id);
    }
}

typedef struct Ancestry {
    const Job *job;
    const SideTable *entries;
    SideTable memo;
} Ancestry;

static void put_ancestry(Node *node, void *data)
{
    Ancestry *ancestry = data;
    Arena *arena = ancestry->job->arena;
    json_t *entry = side_get(ancestry->entries, node->id);
    const Lineage *lineage = &node->lineage;
    const Node *ancestor = ancestor_of(&ancestry->memo, node);
    if (!entry)
        return;
    const Model *model = ancestry->job->model;
    put_text(arena, entry, "rule", step_name(model, lineage->made_in ? lineage->made_in : lineage->changed_in));
    if (ancestor && ancestor != node)
        put_integer(arena, entry, "ancestor", (int64_t)ancestor->id);
}

static void put_kept_precision(const Job *job, const SideTable *entries)
{
    const KeptRegions *regions = &job->history->precision.kept;
    for (size_t i = 0; i < regions->count; i++) {
        for (size_t j = 0; j < regions->at[i].count; j++) {
            const KeptNode *kept = &regions->at[i].at[j];
            json_t *entry = side_get(entries, kept->node->id);
            if (entry)
                put_text(job->arena, entry, "float32", kept->why);
        }
    }
}

/* Its nodes get the ids that they had the first time. Its data files stay unread: saving may have replaced them. */
static Model *read_again(const Job *job)
{
    Env *env = job->model->env;
    Source *source = COPY(env->lasting, Source, job->history->source, 1);
    source->may_lack_data = true;
    return read_model(env, source, NULL);
}

void put_graphs(const Job *job, json_t *data)
{
    Arena *arena = job->arena;
    Job original = *job;
    original.model = read_again(job);
    Table survey = survey_values(&original);
    SideTable before = put_model(arena, put_json(arena, data, "before", json_object()), original.model, &survey);
    SideTable after = put_model(arena, put_json(arena, data, "after", json_object()), job->model, NULL);
    put_fates(job, &before);
    for_all_nodes(job->model->graph, put_ancestry, &(Ancestry){job, &after, {arena}});
    put_kept_precision(job, &after);
}
