/* Builds the messages of a model. Whatever the graph does not speak of is carried over from the records. */
#include "proto/writer.h"

#define APPEND(message, field, item) ((message)->field[(message)->n_##field++] = (item))

typedef struct Builder {
    Writer *writer;
    Arena *arena;
    Naming *naming;
} Builder;

static GraphProto *build_graph(Builder *builder, Graph *graph);

static void list_tensor(Writer *writer, TensorProto *proto, const Tensor *tensor, bool was_inline)
{
    VEC_PUSH(writer->arena, &writer->tensors, ((Stored){proto, tensor, tensor_file_size(tensor), -1, was_inline}));
}

static bool holds_its_data(const TensorProto *proto)
{
    return proto->data_location != LOCATION_EXTERNAL &&
           (proto->raw_data.len || proto->n_float_data || proto->n_double_data || proto->n_int32_data ||
            proto->n_int64_data || proto->n_uint64_data);
}

static void list_recorded_tensor(TensorProto *proto, void *data)
{
    Writer *writer = data;
    const Tensor *tensor = ((const ModelFile *)writer->model->record)->tensors.at[proto->handle];
    proto->has_handle = false;
    if (tensor && tensor->type != TYPE_STRING)
        list_tensor(writer, proto, tensor, holds_its_data(proto));
}

static void *carry_over(Builder *builder, const void *record)
{
    return visit_tensors(builder->arena, (void *)record, list_recorded_tensor, builder->writer);
}

static TensorProto *build_tensor(Builder *builder, const Tensor *tensor, const char *name)
{
    TensorProto *proto = MESSAGE(builder->arena, tensor_proto, NULL);
    proto->name = (char *)name;
    proto->has_data_type = true;
    proto->data_type = (int32_t)tensor->type;
    proto->n_dims = (size_t)tensor->rank;
    proto->dims = (int64_t *)tensor->dims;
    if (tensor->type != TYPE_STRING) {
        list_tensor(builder->writer, proto, tensor, false);
        return proto;
    }
    proto->string_data = NEW(builder->arena, ProtobufCBinaryData, tensor->count);
    for (const String *item = tensor->data; proto->n_string_data < (size_t)tensor->count; item++)
        APPEND(proto, string_data, ((ProtobufCBinaryData){item->size, (uint8_t *)(item->size ? item->data : "")}));
    return proto;
}

static AttributeProto *build_new_attribute(Builder *builder, const Attribute *attribute)
{
    AttributeProto *proto = MESSAGE(builder->arena, attribute_proto, NULL);
    proto->has_type = true;
    proto->type = (int32_t)attribute->type;
    if ((proto->has_i = attribute->type == ATTRIBUTE_INT)) {
        proto->i = attribute->i;
    } else if ((proto->has_f = attribute->type == ATTRIBUTE_FLOAT)) {
        proto->f = attribute->f;
    } else if ((proto->has_s = attribute->type == ATTRIBUTE_STRING)) {
        proto->s = (ProtobufCBinaryData){attribute->s.size, (uint8_t *)attribute->s.data};
    } else if (attribute->type == ATTRIBUTE_INTS) {
        proto->n_ints = (size_t)attribute->ints.count;
        proto->ints = (int64_t *)attribute->ints.at;
    } else if (attribute->type == ATTRIBUTE_FLOATS) {
        proto->n_floats = (size_t)attribute->floats.count;
        proto->floats = (float *)attribute->floats.at;
    } else if (attribute->type == ATTRIBUTE_TENSOR) {
        proto->t = build_tensor(builder, attribute->tensor, NULL);
    }
    return proto;
}

static AttributeProto *build_attribute(Builder *builder, const Attribute *attribute)
{
    bool graphs = attribute->type == ATTRIBUTE_GRAPH || attribute->type == ATTRIBUTE_GRAPHS;
    AttributeProto *proto;
    if (graphs) {
        AttributeProto bare = *(const AttributeProto *)attribute->record;
        bare.g = NULL;
        bare.n_graphs = 0;
        proto = carry_over(builder, &bare);
        proto->graphs = NEW(builder->arena, GraphProto *, attribute->graphs.count);
    } else {
        proto = attribute->record ? carry_over(builder, attribute->record) : build_new_attribute(builder, attribute);
    }
    proto->name = (char *)attribute->name;
    for (int i = 0; graphs && i < attribute->graphs.count; i++) {
        GraphProto *inner = build_graph(builder, attribute->graphs.at[i]);
        if (attribute->type == ATTRIBUTE_GRAPH)
            proto->g = inner;
        else
            APPEND(proto, graphs, inner);
    }
    return proto;
}

static NodeProto *start_node(Builder *builder, const void *record, const char *op_type, int inputs, int outputs)
{
    NodeProto *proto = MESSAGE(builder->arena, node_proto, record);
    proto->op_type = (char *)op_type;
    proto->input = NEW(builder->arena, char *, inputs);
    proto->output = NEW(builder->arena, char *, outputs);
    proto->n_input = proto->n_output = proto->n_attribute = 0;
    return proto;
}

static NodeProto *build_node(Builder *builder, const Node *node)
{
    NodeProto *proto = start_node(builder, node->record, node->op_type, node->input_count, node->output_count);
    proto->name = (char *)unique_node_name(builder->naming, node);
    proto->domain = proto->domain || *node->domain ? (char *)node->domain : NULL;
    for (int i = 0; i < node->input_count; i++)
        APPEND(proto, input, (char *)written_name(node_input(node, i)));
    for (int i = 0; i < node->output_count; i++)
        APPEND(proto, output, (char *)written_name(node->outputs[i]));
    proto->attribute = NEW(builder->arena, AttributeProto *, node->attributes.count);
    for (int i = 0; i < node->attributes.count; i++) {
        AttributeProto *attribute = build_attribute(builder, &node->attributes.at[i]);
        APPEND(proto, attribute, attribute);
    }
    return proto;
}

static void add_initializer(Builder *builder, GraphProto *proto, const Value *value, const char *name)
{
    if (value->sparse) {
        SparseTensorProto *sparse = carry_over(builder, value->record);
        sparse->values->name = (char *)name;
        APPEND(proto, sparse_initializer, sparse);
        return;
    }
    TensorProto *tensor =
        value->record ? carry_over(builder, value->record) : build_tensor(builder, value->fact.constant, name);
    tensor->name = (char *)name;
    APPEND(proto, initializer, tensor);
}

static void add_alias(Builder *builder, GraphProto *proto, const Alias *alias)
{
    const Value *value = alias->value;
    if (is_copied_for_output(value)) {
        add_initializer(builder, proto, value, alias->name);
        return;
    }
    NodeProto *identity = start_node(builder, NULL, "Identity", 1, 1);
    APPEND(identity, input, (char *)written_name(value));
    APPEND(identity, output, (char *)alias->name);
    APPEND(proto, node, identity);
    builder->writer->identities++;
    ValueInfoProto *info =
        alias->is_output ? NULL : describe_value(builder->writer, &(Value){.fact = value->fact}, alias->name);
    if (info)
        APPEND(proto, value_info, info);
}

static void add_inputs(Builder *builder, GraphProto *proto, const Graph *graph, const Layout *layout)
{
    Writer *writer = builder->writer;
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *value = graph->inputs.at[i];
        ValueInfoProto *info = describe_port(writer, value->info, NULL, written_name(value));
        if (graph->owner &&
            (writer->model->shapes_changed || facts_contradict(&graph->declared_inputs[i], &value->fact)))
            info = describe_port(writer, info, &value->fact, info->name);
        APPEND(proto, input, info);
        if (value->record)
            add_initializer(builder, proto, value, written_name(value));
    }
    for (size_t i = 0; i < layout->initializers.count; i++) {
        const Value *value = layout->initializers.at[i];
        add_initializer(builder, proto, value, written_name(value));
        if (writer->model->ir_version < 4)
            APPEND(proto, input, describe_port(writer, value->info, &value->fact, written_name(value)));
    }
}

static bool is_output(const Value *value, const Layout *layout)
{
    FOR_EACH_USE (use, value)
        if (use->user == value->graph->sink && use_index(use) < value->graph->output_count &&
            layout->port_names[use_index(use)] == written_name(value))
            return true;
    return false;
}

static GraphProto *build_graph(Builder *builder, Graph *graph)
{
    Writer *writer = builder->writer;
    Arena *arena = builder->arena;
    const Layout *layout = names_enter(builder->naming, graph);
    size_t nodes = layout->aliases.count;
    size_t results = 0;
    size_t stored = graph->inputs.count + layout->initializers.count + layout->aliases.count;
    FOR_EACH_NODE (node, graph) {
        nodes++;
        results += (size_t)node->output_count;
    }
    GraphProto *proto = MESSAGE(arena, graph_proto, graph->record);
    proto->n_node = proto->n_initializer = proto->n_sparse_initializer = 0;
    proto->n_input = proto->n_output = proto->n_value_info = 0;
    proto->node = NEW(arena, NodeProto *, nodes);
    proto->initializer = NEW(arena, TensorProto *, stored);
    proto->sparse_initializer = NEW(arena, SparseTensorProto *, stored);
    proto->input = NEW(arena, ValueInfoProto *, stored);
    proto->output = NEW(arena, ValueInfoProto *, graph->output_count);
    proto->value_info = NEW(arena, ValueInfoProto *, results + layout->aliases.count);

    add_inputs(builder, proto, graph, layout);
    FOR_EACH_NODE (node, graph) {
        NodeProto *built = build_node(builder, node);
        APPEND(proto, node, built);
        for (int i = 0; i < node->output_count; i++) {
            const Value *value = node->outputs[i];
            bool inner = *written_name(value) && !is_output(value, layout);
            ValueInfoProto *info = inner ? describe_value(writer, value, written_name(value)) : NULL;
            if (info)
                APPEND(proto, value_info, info);
        }
    }
    for (size_t i = 0; i < layout->aliases.count; i++)
        add_alias(builder, proto, &layout->aliases.at[i]);
    for (int i = 0; i < graph->output_count; i++) {
        const ValueInfoProto *declared = graph->ports.at[i].info;
        bool as_declared =
            declared && declared->type && writer->options->recorded_shapes_only && !writer->model->shapes_changed;
        APPEND(
            proto, output,
            describe_port(writer, declared, as_declared ? NULL : &graph_output(graph, i)->fact, layout->port_names[i]));
    }
    names_leave(builder->naming, graph);
    return proto;
}

void build_model(Writer *writer)
{
    const Model *model = writer->model;
    const ModelProto *record = ((const ModelFile *)model->record)->proto;
    Builder builder = {writer, writer->arena, names_start(writer->arena, model)};

    ModelProto *proto = writer->proto = MESSAGE(writer->arena, model_proto, record);
    proto->graph = build_graph(&builder, model->graph);
    proto->n_opset_import = proto->n_functions = proto->n_training_info = 0;
    proto->opset_import = NEW(writer->arena, OpsetProto *, model->opsets.count);
    for (size_t i = 0; i < model->opsets.count; i++) {
        OpsetProto *opset =
            MESSAGE(writer->arena, operator_set_id_proto, i < record->n_opset_import ? record->opset_import[i] : NULL);
        opset->domain = opset->domain || *model->opsets.at[i].domain ? (char *)model->opsets.at[i].domain : NULL;
        opset->has_version = true;
        opset->version = model->opsets.at[i].version;
        APPEND(proto, opset_import, opset);
    }
    proto->functions = NEW(writer->arena, FunctionProto *, model->functions.count);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.at[i]->dropped)
            APPEND(proto, functions, carry_over(&builder, model->functions.at[i]->record));
    proto->training_info = NEW(writer->arena, OnnxfoldPb__TrainingInfoProto *, record->n_training_info);
    for (size_t i = 0; i < record->n_training_info; i++)
        APPEND(proto, training_info, carry_over(&builder, record->training_info[i]));
}
