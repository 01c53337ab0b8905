/* Builds the messages of a model. Whatever the graph does not speak of is carried over from the records. */
#include "proto/writer.h"

#define APPEND(message, field, item) ((message)->field[(message)->n_##field++] = (item))

static GraphProto *build_graph(Writer *writer, Graph *graph);

/* Whatever reads a short list of integers may be, or be simplified to, an operator whose shape inference reads it. */
static bool is_short_list(const Tensor *tensor)
{
    enum { LONGEST = 1 << 16 };
    return (tensor->type == TYPE_INT64 || tensor->type == TYPE_INT32) && tensor->rank <= 1 && tensor->count <= LONGEST;
}

static bool inference_reads(const Value *value)
{
    FOR_EACH_USE (use, value) {
        OpKind kind = use->user->kind;
        if (((kind == OP_SPLIT || kind == OP_SPLIT_TO_SEQUENCE) && use_index(use) == 1) ||
            (kind == OP_ONE_HOT && use_index(use) == 0 && value->graph->model->opsets.onnx < 11))
            return true;
    }
    return false;
}

static void list_tensor(Writer *writer, TensorProto *proto, const Tensor *tensor, bool was_inline, bool sparse)
{
    VEC_PUSH(writer->arena, &writer->tensors,
             ((Stored){proto, tensor, tensor_file_size(tensor), -1, was_inline, sparse || is_short_list(tensor)}));
}

static bool holds_its_data(const TensorProto *proto)
{
    return proto->data_location != LOCATION_EXTERNAL &&
           (proto->raw_data.len || proto->n_float_data || proto->n_double_data || proto->n_int32_data ||
            proto->n_int64_data || proto->n_uint64_data);
}

static void list_recorded_tensor(TensorProto *proto, bool sparse, void *data)
{
    Writer *writer = data;
    const Tensor *tensor = ((const ModelFile *)writer->model->record)->tensors.at[proto->handle];
    proto->has_handle = false;
    if (tensor && tensor->type != TYPE_STRING)
        list_tensor(writer, proto, tensor, holds_its_data(proto), sparse);
}

static void *carry_over(Writer *writer, const void *record)
{
    return visit_tensors(writer->arena, (void *)record, list_recorded_tensor, writer);
}

static TensorProto *build_tensor(Writer *writer, const Tensor *tensor, const char *name)
{
    TensorProto *proto = MESSAGE(writer->arena, tensor_proto, NULL);
    proto->name = (char *)name;
    proto->has_data_type = true;
    proto->data_type = (int32_t)tensor->type;
    proto->n_dims = (size_t)tensor->rank;
    proto->dims = (int64_t *)tensor->dims;
    if (tensor->type != TYPE_STRING) {
        list_tensor(writer, proto, tensor, false, false);
        return proto;
    }
    proto->string_data = NEW(writer->arena, ProtobufCBinaryData, tensor->count);
    for (const String *item = tensor->data; proto->n_string_data < (size_t)tensor->count; item++)
        APPEND(proto, string_data, ((ProtobufCBinaryData){item->size, (uint8_t *)(item->size ? item->data : "")}));
    return proto;
}

static AttributeProto *build_new_attribute(Writer *writer, const Attribute *attribute)
{
    AttributeProto *proto = MESSAGE(writer->arena, attribute_proto, NULL);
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
    } else if (attribute->type == ATTRIBUTE_STRINGS) {
        proto->strings = NEW(writer->arena, ProtobufCBinaryData, attribute->strings.count);
        for (const String *item = attribute->strings.at; proto->n_strings < (size_t)attribute->strings.count; item++)
            APPEND(proto, strings, ((ProtobufCBinaryData){item->size, (uint8_t *)item->data}));
    } else if (attribute->type == ATTRIBUTE_TENSOR) {
        proto->t = build_tensor(writer, attribute->tensor, NULL);
    }
    return proto;
}

static AttributeProto *build_attribute(Writer *writer, const Attribute *attribute)
{
    bool graphs = attribute->type == ATTRIBUTE_GRAPH || attribute->type == ATTRIBUTE_GRAPHS;
    AttributeProto *proto;
    if (graphs && attribute->record) {
        AttributeProto bare = *(const AttributeProto *)attribute->record;
        bare.g = NULL;
        bare.n_graphs = 0;
        proto = carry_over(writer, &bare);
    } else {
        proto = attribute->record ? carry_over(writer, attribute->record) : build_new_attribute(writer, attribute);
    }
    proto->name = (char *)attribute->name;
    if (graphs)
        proto->graphs = NEW(writer->arena, GraphProto *, attribute->graphs.count);
    for (int i = 0; graphs && i < attribute->graphs.count; i++) {
        GraphProto *inner = build_graph(writer, attribute->graphs.at[i]);
        if (attribute->type == ATTRIBUTE_GRAPH)
            proto->g = inner;
        else
            APPEND(proto, graphs, inner);
    }
    return proto;
}

static const char *written_name(const Value *value)
{
    return value && value->name ? value->name : "";
}

static NodeProto *build_node(Writer *writer, const Node *node)
{
    NodeProto *proto = MESSAGE(writer->arena, node_proto, node->record);
    proto->op_type = (char *)node->op_type;
    proto->name = (char *)node->name;
    proto->input = NEW(writer->arena, char *, node->input_count);
    proto->output = NEW(writer->arena, char *, node->output_count);
    proto->n_input = proto->n_output = proto->n_attribute = 0;
    proto->domain = proto->domain || *node->domain ? (char *)node->domain : NULL;
    for (int i = 0; i < node->input_count; i++)
        APPEND(proto, input, (char *)written_name(node_input(node, i)));
    for (int i = 0; i < node->output_count; i++)
        APPEND(proto, output, (char *)written_name(node->outputs[i]));
    proto->attribute = NEW(writer->arena, AttributeProto *, node->attributes.count);
    for (int i = 0; i < node->attributes.count; i++) {
        AttributeProto *attribute = build_attribute(writer, &node->attributes.at[i]);
        APPEND(proto, attribute, attribute);
    }
    return proto;
}

/* A message of no fields but an unknown one, which is all the bytes of another after its first tag. */
typedef struct Packed {
    ProtobufCMessage base;
    ProtobufCMessageUnknownField bytes;
} Packed;

/* Most nodes become bytes at once: their messages are ten times as large, and would be measured at each level. One
 * with a tensor or a graph must wait until it is known where the data goes. */
static NodeProto *pack_node(Writer *writer, const Node *node)
{
    static const ProtobufCMessageDescriptor no_fields = {.magic = PROTOBUF_C__MESSAGE_DESCRIPTOR_MAGIC};
    for (int i = 0; i < node->attributes.count; i++) {
        const Attribute *attribute = &node->attributes.at[i];
        if (attribute->record || attribute->type == ATTRIBUTE_TENSOR || attribute->type == ATTRIBUTE_GRAPH)
            return build_node(writer, node);
    }
    Writer brief = {writer->env, writer->scratch, writer->model, writer->options};
    ArenaMark mark = arena_mark(brief.arena);
    const ProtobufCMessage *message = &build_node(&brief, node)->base;
    uint8_t *bytes = NEW(writer->arena, uint8_t, protobuf_c_message_get_packed_size(message));
    size_t size = protobuf_c_message_pack(message, bytes);
    arena_rewind(brief.arena, mark);
    Packed *packed = NEW(writer->arena, Packed, 1);
    *packed = (Packed){{&no_fields, 1, &packed->bytes}, {bytes[0] >> 3, bytes[0] & 7, size - 1, bytes + 1}};
    return (NodeProto *)packed;
}

static void add_initializer(Writer *writer, GraphProto *proto, const Value *value)
{
    const char *name = value->name;
    if (value->sparse) {
        SparseTensorProto *sparse = carry_over(writer, value->record);
        sparse->values->name = (char *)name;
        APPEND(proto, sparse_initializer, sparse);
        return;
    }
    size_t listed = writer->tensors.count;
    TensorProto *tensor =
        value->record
            ? carry_over(writer, value->record)
            : build_tensor(writer, value->kind == VALUE_CONSTANT ? value->fact.constant : value->initializer, name);
    if (listed < writer->tensors.count && inference_reads(value))
        writer->tensors.at[listed].needed_inline = true;
    tensor->name = (char *)name;
    APPEND(proto, initializer, tensor);
}

static void add_inputs(Writer *writer, GraphProto *proto, const Graph *graph)
{
    for (size_t i = 0; i < graph->inputs.count; i++) {
        const Value *value = graph->inputs.at[i];
        ValueInfoProto *info = describe_port(writer, value->info, NULL, written_name(value));
        if (graph->owner &&
            (writer->model->shapes_changed || facts_contradict(&graph->declared_inputs[i], &value->fact)))
            info = describe_port(writer, info, &value->fact, info->name);
        APPEND(proto, input, retyped(writer, info, value));
        if (value->has_default)
            add_initializer(writer, proto, value);
    }
    for (size_t i = 0; i < graph->initializers.count; i++) {
        const Value *value = graph->initializers.at[i];
        add_initializer(writer, proto, value);
        if (writer->model->ir_version < 4)
            APPEND(proto, input, retyped(writer, describe_port(writer, value->info, &value->fact, value->name), value));
    }
}

static bool is_output(const Value *value)
{
    FOR_EACH_USE (use, value)
        if (use->user == value->graph->sink && use_index(use) < value->graph->output_count)
            return true;
    return false;
}

static GraphProto *build_graph(Writer *writer, Graph *graph)
{
    Arena *arena = writer->arena;
    size_t nodes = 0;
    size_t results = 0;
    size_t stored = graph->inputs.count + graph->initializers.count;
    FOR_EACH_NODE (node, graph) {
        nodes++;
        results += (size_t)node->output_count;
    }
    GraphProto *proto = MESSAGE(arena, graph_proto, graph->record);
    proto->name = graph->record ? proto->name : "graph"; /* the checker wants one */
    proto->n_node = proto->n_initializer = proto->n_sparse_initializer = 0;
    proto->n_input = proto->n_output = proto->n_value_info = 0;
    proto->node = NEW(arena, NodeProto *, nodes);
    proto->initializer = NEW(arena, TensorProto *, stored);
    proto->sparse_initializer = NEW(arena, SparseTensorProto *, stored);
    proto->input = NEW(arena, ValueInfoProto *, stored);
    proto->output = NEW(arena, ValueInfoProto *, graph->output_count);
    proto->value_info = NEW(arena, ValueInfoProto *, results);

    add_inputs(writer, proto, graph);
    FOR_EACH_NODE (node, graph) {
        NodeProto *built = pack_node(writer, node);
        APPEND(proto, node, built);
        for (int i = 0; i < node->output_count; i++) {
            const Value *value = node->outputs[i];
            bool inner = *written_name(value) && !is_output(value);
            ValueInfoProto *info = inner ? describe_value(writer, value, written_name(value)) : NULL;
            if (info)
                APPEND(proto, value_info, info);
        }
    }
    for (int i = 0; i < graph->output_count; i++) {
        const ValueInfoProto *declared = graph->ports.at[i].info;
        bool as_declared =
            declared && declared->type && writer->options->recorded_shapes_only && !writer->model->shapes_changed;
        const Value *output = graph_output(graph, i);
        ValueInfoProto *info = describe_port(writer, declared, as_declared ? NULL : &output->fact, output->name);
        APPEND(proto, output, retyped(writer, info, output));
    }
    return proto;
}

static OpsetProto **build_opsets(Writer *writer, const Opsets *opsets, OpsetProto *const *records, size_t recorded)
{
    OpsetProto **protos = NEW(writer->arena, OpsetProto *, opsets->imports.count);
    for (size_t i = 0; i < opsets->imports.count; i++) {
        const Opset *opset = &opsets->imports.at[i];
        protos[i] = MESSAGE(writer->arena, operator_set_id_proto, i < recorded ? records[i] : NULL);
        protos[i]->domain = protos[i]->domain || *opset->domain ? (char *)opset->domain : NULL;
        protos[i]->has_version = true;
        protos[i]->version = opset->version;
    }
    return protos;
}

/* No phase edits a body: a function that must change is inlined. */
static FunctionProto *build_function(Writer *writer, const Function *function)
{
    FunctionProto *proto = carry_over(writer, function->record);
    proto->opset_import = build_opsets(writer, &function->opsets, proto->opset_import, proto->n_opset_import);
    proto->n_opset_import = function->opsets.imports.count;
    return proto;
}

void build_model(Writer *writer)
{
    const Model *model = writer->model;
    const ModelProto *record = ((const ModelFile *)model->record)->proto;

    ModelProto *proto = writer->proto = MESSAGE(writer->arena, model_proto, record);
    writer->scratch = arena_new(writer->env);
    reserve_dim_names(writer);
    proto->graph = build_graph(writer, model->graph);
    arena_free(writer->scratch);
    proto->has_ir_version |= model->ir_version != record->ir_version;
    proto->ir_version = model->ir_version;
    proto->opset_import = build_opsets(writer, &model->opsets, record->opset_import, record->n_opset_import);
    proto->n_opset_import = model->opsets.imports.count;
    proto->n_functions = proto->n_training_info = 0;
    proto->functions = NEW(writer->arena, FunctionProto *, model->functions.count);
    for (size_t i = 0; i < model->functions.count; i++)
        if (!model->functions.at[i]->dropped)
            APPEND(proto, functions, build_function(writer, model->functions.at[i]));
    proto->training_info = NEW(writer->arena, OnnxfoldPb__TrainingInfoProto *, record->n_training_info);
    for (size_t i = 0; i < record->n_training_info; i++)
        APPEND(proto, training_info, carry_over(writer, record->training_info[i]));
}
