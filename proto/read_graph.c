/* Graphs: names become links, and nodes are put in order. */
#include "proto/reader.h"

#include "proto/model_io.h"
#include "src/ir/edit.h"

#include <string.h>

/* A node that is yet to be connected and placed. */
typedef struct Entry Entry;
struct Entry {
    Node *node;
    VEC(Entry *) needs; /* the nodes of its graph that it, or a graph inside it, reads from */
    size_t next_need;
    enum { WAITING, ON_PATH, PLACED } progress;
};

typedef struct Scope Scope;
struct Scope {
    Reader *reader;
    Scope *outer;
    const Opsets *opsets;
    Graph *graph;
    Table values;
    Table entries; /* by node */
    Entry *current;
};

static Graph *read_graph(Scope *outer, const GraphProto *proto, Node *owner);

static Value *find(Scope *scope, const char *name)
{
    for (; scope; scope = scope->outer) {
        Value *value = names_get(&scope->values, name);
        Entry *needed = value && scope->current ? address_get(&scope->entries, value->producer) : NULL;
        if (needed)
            VEC_PUSH(scope->reader->scratch, &scope->current->needs, needed);
        if (value)
            return value;
    }
    return NULL;
}

static Value *resolve(Scope *scope, const char *name)
{
    Value *value = find(scope, name);
    if (!value)
        bad_model(scope->reader, "the value \"%s\" is used but never defined", name);
    return value;
}

static void define(Scope *scope, Value *value, const char *name)
{
    void **slot = names_slot(&scope->values, name);
    if (*slot)
        bad_model(scope->reader, "the value \"%s\" is defined twice", name);
    value->name = name;
    *slot = value;
}

static void pin(Scope *scope, const char *name)
{
    Value *value = find(scope, text_or_empty(name));
    if (value)
        value_pin(value);
}

/* Files from before IR version 2 do not say. */
static AttributeType type_of(const AttributeProto *proto)
{
    if (proto->type > 0)
        return proto->type <= ATTRIBUTE_TYPES ? (AttributeType)proto->type : ATTRIBUTE_OTHER;
    const bool present[] = {false,          proto->has_f,    proto->has_i,  proto->has_s,     proto->t,
                            proto->g,       proto->n_floats, proto->n_ints, proto->n_strings, proto->n_tensors,
                            proto->n_graphs};
    for (int type = 0; type < COUNT_OF(present); type++)
        if (present[type])
            return (AttributeType)type;
    return ATTRIBUTE_OTHER;
}

static Attribute read_attribute(Scope *scope, const AttributeProto *proto, Node *owner)
{
    Reader *reader = scope->reader;
    Arena *arena = reader->model->arena;
    Attribute attribute = {.name = text_or_empty(proto->name), .type = type_of(proto), .record = proto};
    if (proto->ref_attr_name && *proto->ref_attr_name) {
        attribute.reference = proto->ref_attr_name;
        attribute.type = ATTRIBUTE_OTHER;
    }
    switch (attribute.type) {
    case ATTRIBUTE_FLOAT:
        attribute.f = proto->f;
        break;
    case ATTRIBUTE_INT:
        attribute.i = proto->i;
        break;
    case ATTRIBUTE_STRING:
        attribute.s = (String){proto->s.len ? (const char *)proto->s.data : "", proto->s.len};
        break;
    case ATTRIBUTE_FLOATS:
        attribute.floats = (Floats){proto->floats, (int)proto->n_floats};
        break;
    case ATTRIBUTE_INTS:
        attribute.ints = (Ints){proto->ints, (int)proto->n_ints};
        break;
    case ATTRIBUTE_STRINGS: {
        String *strings = NEW(arena, String, proto->n_strings);
        for (size_t i = 0; i < proto->n_strings; i++)
            strings[i] =
                (String){proto->strings[i].len ? (const char *)proto->strings[i].data : "", proto->strings[i].len};
        attribute.strings = (Strings){strings, (int)proto->n_strings};
        break;
    }
    case ATTRIBUTE_TENSOR:
        attribute.tensor = known_tensor(reader, proto->t);
        break;
    case ATTRIBUTE_SPARSE_TENSOR:
        attribute.tensor = read_sparse_tensor(reader, proto->sparse_tensor);
        break;
    case ATTRIBUTE_TYPE: {
        Fact fact = read_type(reader, proto->tp);
        attribute.fact = COPY(arena, Fact, &fact, 1);
        break;
    }
    case ATTRIBUTE_GRAPH:
    case ATTRIBUTE_GRAPHS: {
        bool one = attribute.type == ATTRIBUTE_GRAPH;
        attribute.graphs.count = one ? proto->g != NULL : (int)proto->n_graphs;
        attribute.graphs.at = NEW(arena, Graph *, attribute.graphs.count);
        for (int i = 0; i < attribute.graphs.count; i++)
            attribute.graphs.at[i] = read_graph(scope, one ? proto->g : proto->graphs[i], owner);
        break;
    }
    default:
        break;
    }
    return attribute;
}

static int64_t stored_size(const Attribute *attribute)
{
    AttributeProto bare = *(const AttributeProto *)attribute->record;
    bool has_tensor = attribute->type == ATTRIBUTE_TENSOR && attribute->tensor;
    bare.t = NULL;
    bare.g = NULL;
    bare.n_graphs = 0;
    return (int64_t)protobuf_c_message_get_packed_size(&bare.base) +
           (has_tensor ? tensor_file_size(attribute->tensor) : 0);
}

static Attributes read_attributes(Scope *scope, AttributeProto *const *protos, size_t count, Node *owner)
{
    Attribute *attributes = NEW(scope->reader->model->arena, Attribute, count);
    for (size_t i = 0; i < count; i++) {
        attributes[i] = read_attribute(scope, protos[i], owner);
        attributes[i].stored_size = scope->reader->functions.count ? stored_size(&attributes[i]) : 0;
    }
    return (Attributes){attributes, (int)count};
}

static Node *declare_node(Scope *scope, const NodeProto *proto)
{
    const char *domain = text_or_empty(proto->domain);
    const char *op_type = text_or_empty(proto->op_type);
    const Signature *signature =
        signature_at(op_named(domain_named(domain), op_type), opset_version(scope->opsets, domain));
    /* A node that is laid out over devices must stay as it is. */
    Node *node = node_new(scope->graph, proto->n_device_configurations ? NULL : signature, (int)proto->n_input,
                          (int)proto->n_output);
    node->name = proto->name;
    node->op_type = op_type;
    node->domain = domain;
    node->record = proto;
    node->from_file = true;
    if (!signature && scope->reader->functions.count)
        node->callee = *function_slot(scope->reader, domain, op_type, proto->overload);
    if (node->callee)
        node->callee->calls++;
    for (int i = 0; i < node->output_count; i++)
        if (*proto->output[i])
            define(scope, node->outputs[i], proto->output[i]);
    return node;
}

const char *node_metadata(Arena *arena, const Node *node, const char *key)
{
    const NodeProto *proto = node->record;
    for (size_t i = 0; proto && i < proto->n_metadata_props; i++)
        if (strcmp(text_or_empty(proto->metadata_props[i]->key), key) == 0)
            return arena_text(arena, (const char *)proto->metadata_props[i]->value.data,
                              proto->metadata_props[i]->value.len);
    return NULL;
}

static void connect_node(Scope *scope, Node *node)
{
    const NodeProto *proto = node->record;
    for (int i = 0; i < node->input_count; i++)
        if (*proto->input[i])
            node_set_input(node, i, resolve(scope, proto->input[i]));
    node->attributes = read_attributes(scope, proto->attribute, proto->n_attribute, node);
    for (int i = 0; proto->n_device_configurations && i < node->input_count + node->output_count; i++) {
        Value *cited = i < node->input_count ? node_input(node, i) : node->outputs[i - node->input_count];
        if (cited && cited->name)
            value_pin(cited);
    }
}

/* Depth first, so that nodes already in order stay so. */
static void place_in_order(Scope *scope, Entry *entries, size_t count)
{
    Entry **path = NEW(scope->reader->scratch, Entry *, count);
    for (size_t start = 0; start < count; start++) {
        size_t depth = 0;
        if (entries[start].progress == WAITING)
            path[depth++] = &entries[start];
        while (depth) {
            Entry *entry = path[depth - 1];
            entry->progress = ON_PATH;
            Entry *needed = entry->next_need < entry->needs.count ? entry->needs.at[entry->next_need++] : NULL;
            if (needed && needed->progress == ON_PATH)
                bad_model(scope->reader, "the graph has a cycle through the node \"%s\"", node_label(needed->node));
            if (needed && needed->progress == WAITING)
                path[depth++] = needed;
            if (needed)
                continue;
            entry->progress = PLACED;
            node_insert_before(entry->node, scope->graph->sink);
            depth--;
        }
    }
}

/* Whether all that the node reads has been placed in its own graph. */
static bool is_ready(const Scope *scope, const NodeProto *proto)
{
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (proto->attribute[i]->g || proto->attribute[i]->n_graphs)
            return false;
    for (size_t i = 0; i < proto->n_input; i++)
        if (*proto->input[i] && !names_get(&scope->values, proto->input[i]))
            return false;
    return true;
}

static Node *append_node(Scope *scope, const NodeProto *proto)
{
    Node *node = declare_node(scope, proto);
    connect_node(scope, node);
    node_insert_before(node, scope->graph->sink);
    return node;
}

/* A node that reads ahead, or may do so, and all that follow it, are connected once every name is known. */
static void read_nodes(Scope *scope, NodeProto *const *protos, size_t count)
{
    for (; count && is_ready(scope, *protos); protos++, count--)
        append_node(scope, *protos);
    Entry *entries = NEW(scope->reader->scratch, Entry, count);
    for (size_t i = 0; i < count; i++) {
        entries[i].node = declare_node(scope, protos[i]);
        *address_slot(&scope->entries, entries[i].node) = &entries[i];
    }
    for (size_t i = 0; i < count; i++) {
        scope->current = &entries[i];
        connect_node(scope, entries[i].node);
    }
    scope->current = NULL;
    place_in_order(scope, entries, count);
}

static void append_plain_node(Scope *scope, NodeProto *proto)
{
    move_node_contents(scope->reader->model->arena, proto);
    Node *node = append_node(scope, proto);
    node->record = NULL;
    for (int i = 0; i < node->attributes.count; i++)
        ((Attribute *)node->attributes.at)[i].record = NULL;
}

static void read_main_nodes(Scope *scope)
{
    Reader *reader = scope->reader;
    VEC(NodeProto *) waiting = {0};
    for (size_t i = 0; i < reader->scanner->nodes.count; i++) {
        ArenaMark mark = arena_mark(reader->records);
        NodeProto *proto = scan_node(reader->scanner, i, reader->records);
        bool ready = !waiting.count && is_ready(scope, proto);
        if (ready && is_plain_node(proto)) {
            append_plain_node(scope, proto);
            arena_rewind(reader->records, mark);
            continue;
        }
        visit_tensors(NULL, proto, read_tensor, reader);
        if (ready)
            append_node(scope, proto);
        else
            VEC_PUSH(reader->scratch, &waiting, proto);
    }
    read_nodes(scope, waiting.at, waiting.count);
}

static Fact fact_of_unread(Arena *arena, const TensorProto *proto)
{
    ElementType type = element_type_of(proto->data_type);
    if (!type || proto->segment)
        return fact_unknown();
    Fact fact = fact_of_rank(arena, type, (int)proto->n_dims);
    for (int axis = 0; axis < fact.rank; axis++)
        fact.dims[axis] = dim_of(proto->dims[axis]);
    return fact;
}

static void read_initializer(Scope *scope, const char *name, Tensor *tensor, const void *record, int64_t sparse_size)
{
    Reader *reader = scope->reader;
    bool usable = tensor && !names_get(&reader->trained, name);
    Value *value = names_get(&scope->values, name);
    if (value && value->kind == VALUE_INPUT && !value->has_default) {
        value->has_default = true;
        value->initializer = usable ? tensor : NULL;
    } else {
        value = usable ? constant_new(scope->graph, tensor) : value_new(scope->graph, VALUE_OPAQUE, NULL);
        if (tensor && !usable)
            value->fact = fact_without_values(reader->model->arena, (Fact[]){fact_of_tensor(reader->scratch, tensor)});
        else if (!tensor && record && sparse_size < 0)
            value->fact = fact_of_unread(reader->model->arena, record);
        define(scope, value, name);
    }
    value->record = record;
    value->from_file = true;
    value->sparse = sparse_size >= 0;
    if (value->sparse)
        value->stored_size = sparse_size;
}

static void read_main_initializers(Scope *scope)
{
    Reader *reader = scope->reader;
    for (size_t i = 0; i < reader->scanner->initializers.count; i++) {
        ArenaMark mark = arena_mark(reader->records);
        TensorProto *proto = scan_initializer(reader->scanner, i, reader->records);
        const char *name = text_or_empty(proto->name);
        if (is_plain_tensor(proto) && !names_get(&scope->values, name) && !names_get(&reader->trained, name)) {
            read_initializer(scope, arena_text(reader->model->arena, name, strlen(name)),
                             decode_tensor(reader, reader->records, proto), NULL, -1);
            arena_rewind(reader->records, mark);
        } else {
            read_tensor(proto, false, reader);
            read_initializer(scope, name, known_tensor(reader, proto), proto, -1);
        }
    }
}

static void read_initializers(Scope *scope, const GraphProto *proto)
{
    Reader *reader = scope->reader;
    for (size_t i = 0; i < proto->n_initializer; i++) {
        const TensorProto *tensor = proto->initializer[i];
        read_initializer(scope, text_or_empty(tensor->name), known_tensor(reader, tensor), tensor, -1);
    }
    for (size_t i = 0; i < proto->n_sparse_initializer; i++) {
        const SparseTensorProto *sparse = proto->sparse_initializer[i];
        if (!sparse->values)
            bad_model(reader, "a sparse initializer has no values");
        const Tensor *values = known_tensor(reader, sparse->values);
        read_initializer(scope, text_or_empty(sparse->values->name), read_sparse_tensor(reader, sparse), sparse,
                         values ? tensor_file_size(values) : 0);
    }
}

static void read_input(Scope *scope, const char *name, const ValueInfoProto *info)
{
    Value *value = value_new(scope->graph, VALUE_INPUT, NULL);
    value->info = info;
    define(scope, value, name);
    VEC_PUSH(scope->reader->model->arena, &scope->graph->inputs, value);
}

static void read_annotations(Scope *scope, const GraphProto *proto)
{
    for (size_t i = 0; i < proto->n_value_info; i++) {
        Value *value = names_get(&scope->values, text_or_empty(proto->value_info[i]->name));
        if (value && !value->info)
            value->info = proto->value_info[i];
    }
    Annotations annotations = graph_annotations(scope->reader->scratch, scope->graph);
    for (size_t i = 0; i < annotations.count; i++) {
        pin(scope, annotations.at[i].value);
        for (size_t j = 0; j < annotations.at[i].parameters.count; j++)
            pin(scope, annotations.at[i].parameters.at[j]);
    }
    for (size_t i = 0; !scope->outer->graph && i < scope->reader->cited.count; i++)
        pin(scope, scope->reader->cited.at[i]);
}

static Scope open_scope(Scope *outer, Node *owner)
{
    Reader *reader = outer->reader;
    return (Scope){reader, outer, outer->opsets, graph_new(reader->model, owner), {reader->scratch}, {reader->scratch}};
}

static Graph *read_graph(Scope *outer, const GraphProto *proto, Node *owner)
{
    Reader *reader = outer->reader;
    Scope scope = open_scope(outer, owner);
    Fact *declared = NEW(reader->model->arena, Fact, proto->n_input);
    bool is_main = !outer->graph;
    size_t unparsed = is_main ? reader->scanner->initializers.count + reader->scanner->nodes.count : 0;
    table_reserve(&scope.values, proto->n_input + proto->n_initializer + proto->n_node + unparsed);
    scope.graph->record = proto;
    scope.graph->declared_inputs = declared;
    for (size_t i = 0; i < proto->n_input; i++) {
        read_input(&scope, text_or_empty(proto->input[i]->name), proto->input[i]);
        declared[i] = read_type(reader, proto->input[i]->type);
    }
    if (is_main)
        read_main_initializers(&scope);
    read_initializers(&scope, proto);
    if (is_main)
        read_main_nodes(&scope);
    else
        read_nodes(&scope, proto->node, proto->n_node);
    for (size_t i = 0; i < proto->n_output; i++) {
        const char *name = text_or_empty(proto->output[i]->name);
        graph_add_output(scope.graph, resolve(&scope, name), (Port){name, proto->output[i]});
    }
    read_annotations(&scope, proto);
    return scope.graph;
}

Graph *read_main_graph(Reader *reader, const GraphProto *proto)
{
    Graph *graph = read_graph(&(Scope){reader, NULL, &reader->model->opsets}, proto, NULL);
    for (size_t i = 0; i < graph->inputs.count; i++)
        value_declare(reader->scratch, graph->inputs.at[i], &graph->declared_inputs[i]);
    return graph;
}

void read_function_body(Reader *reader, Function *function)
{
    const FunctionProto *proto = function->record;
    Scope outermost = {reader, NULL, &function->opsets};
    Scope scope = open_scope(&outermost, NULL);
    for (size_t i = 0; i < proto->n_input; i++)
        read_input(&scope, proto->input[i], NULL);
    read_nodes(&scope, proto->node, proto->n_node);
    for (size_t i = 0; i < proto->n_output; i++)
        graph_add_output(scope.graph, resolve(&scope, proto->output[i]), (Port){proto->output[i], NULL});
    function->defaults = read_attributes(&scope, proto->attribute_proto, proto->n_attribute_proto, NULL);
    function->body = scope.graph;
}
