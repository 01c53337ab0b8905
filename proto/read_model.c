/* The model around its graph: opsets, types, functions and training records. */
#include "proto/model_io.h"
#include "proto/reader.h"

#include "src/base/checked.h"
#include "src/ir/edit.h"

#include <string.h>

enum { MAX_CALL_DEPTH = 100 };

/* Converters write 0 or -1, and people `None` or `?`, for a dimension that is open. */
static Dim read_dimension(Reader *reader, const DimensionProto *proto)
{
    static const char *const no_names[] = {"", "None", "?", "-1"};
    if (proto->value_case != DIMENSION_CASE(DIM_PARAM))
        return proto->value_case == DIMENSION_CASE(DIM_VALUE) && proto->dim_value > 0 ? dim_of(proto->dim_value)
                                                                                      : dim_unknown();
    for (int i = 0; i < COUNT_OF(no_names); i++)
        if (strcmp(proto->dim_param, no_names[i]) == 0)
            return dim_unknown();
    return dim_named(reader->model->dims, proto->dim_param);
}

/* One item's shape says nothing of another's, and runtimes do not hold items to their declared shape. */
static Fact read_container(Reader *reader, FactKind kind, const TypeProto *element)
{
    Fact item = read_type(reader, element);
    return fact_of_container(reader->model->arena, kind, item.kind == FACT_TENSOR ? fact_of_type(item.type) : item);
}

Fact read_type(Reader *reader, const TypeProto *proto)
{
    Fact fact = fact_unknown();
    switch (proto ? proto->value_case : TYPE_CASE(_NOT_SET)) {
    case TYPE_CASE(TENSOR_TYPE): {
        const ShapeProto *shape = proto->tensor_type->shape;
        ElementType type = element_type_of(proto->tensor_type->elem_type);
        if (!shape || !type)
            return type ? fact_of_type(type) : fact;
        fact = fact_of_rank(reader->model->arena, type, (int)shape->n_dim);
        for (int i = 0; i < fact.rank; i++)
            fact.dims[i] = read_dimension(reader, shape->dim[i]);
        return fact;
    }
    case TYPE_CASE(SEQUENCE_TYPE):
        return read_container(reader, FACT_SEQUENCE, proto->sequence_type->elem_type);
    case TYPE_CASE(OPTIONAL_TYPE):
        return read_container(reader, FACT_OPTIONAL, proto->optional_type->elem_type);
    case TYPE_CASE(_NOT_SET):
        return fact;
    default:
        fact.kind = FACT_OTHER;
        return fact;
    }
}

static Opsets read_opsets(Reader *reader, OpsetProto *const *protos, size_t count)
{
    Opsets opsets = {0};
    for (size_t i = 0; i < count; i++)
        import_opset(reader->model->arena, &opsets, text_or_empty(protos[i]->domain), protos[i]->version);
    return opsets;
}

Function **function_slot(Reader *reader, const char *domain, const char *name, const char *overload)
{
    const char *key = arena_format(reader->scratch, "%zu:%zu:%s%s%s", strlen(domain), strlen(name), domain, name,
                                   text_or_empty(overload));
    return (Function **)names_slot(&reader->functions, key);
}

/* The copies of a Constant become one initializer. */
static void measure_copy(Function *function, const Node *node)
{
    if (node->kind == OP_CONSTANT)
        return;
    NodeProto bare = *(const NodeProto *)node->record;
    bare.n_attribute = 0;
    function->copy_bytes += (int64_t)protobuf_c_message_get_packed_size(&bare.base);
    for (int i = 0; i < node->attributes.count; i++) {
        function->copy_bytes += node->attributes.at[i].stored_size;
        function->references += node->attributes.at[i].reference != NULL;
    }
}

static void measure_function(Reader *reader, Function *function, int depth);

static void measure_graph(Reader *reader, Function *function, const Graph *graph, int nesting, int depth)
{
    FOR_EACH_NODE (node, graph) {
        measure_copy(function, node);
        if (node->callee)
            measure_function(reader, node->callee, depth + 1);
        function->expanded_nodes =
            saturating_add(function->expanded_nodes, 1 + (node->callee ? node->callee->expanded_nodes : 0));
        function->nesting = (int)max_int(function->nesting, nesting + (node->callee ? node->callee->nesting : 0));
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            measure_graph(reader, function, inner, nesting + 1, depth);
    }
}

static void measure_function(Reader *reader, Function *function, int depth)
{
    if (function->being_measured)
        bad_model(reader, "the function %s calls itself", function->name);
    if (function->expanded_nodes)
        return;
    if (depth > MAX_CALL_DEPTH)
        env_fail(reader->env, STATUS_LIMIT, "function calls are nested more than %d deep", MAX_CALL_DEPTH);
    function->being_measured = true;
    function->expanded_nodes = 1;
    measure_graph(reader, function, function->body, 0, depth);
    function->being_measured = false;
}

static void read_functions(Reader *reader, const ModelProto *proto)
{
    Model *model = reader->model;
    for (size_t i = 0; i < proto->n_functions; i++) {
        const FunctionProto *record = proto->functions[i];
        Function *function = NEW(model->arena, Function, 1);
        *function = (Function){.name = text_or_empty(record->name), .record = record};
        function->shadowed = op_named(domain_named(text_or_empty(record->domain)), function->name) != OP_UNKNOWN;
        function->opsets = read_opsets(reader, record->opset_import, record->n_opset_import);
        Function **slot = function_slot(reader, text_or_empty(record->domain), function->name, record->overload);
        if (*slot)
            bad_model(reader, "the function %s is defined twice", function->name);
        *slot = function;
        VEC_PUSH(model->arena, &model->functions, function);
    }
    for (size_t i = 0; i < model->functions.count; i++)
        read_function_body(reader, model->functions.at[i]);
    for (size_t i = 0; i < model->functions.count; i++)
        measure_function(reader, model->functions.at[i], 0);
}

static void cite_names(Reader *reader, const GraphProto *graph)
{
    for (size_t i = 0; graph && i < graph->n_output; i++)
        VEC_PUSH(reader->scratch, &reader->cited, graph->output[i]->name);
    for (size_t i = 0; graph && i < graph->n_node; i++) {
        const NodeProto *node = graph->node[i];
        for (size_t j = 0; j < node->n_input; j++)
            VEC_PUSH(reader->scratch, &reader->cited, node->input[j]);
        for (size_t j = 0; j < node->n_attribute; j++) {
            /* Gradient names tensors in its attributes. */
            const AttributeProto *attribute = node->attribute[j];
            for (size_t k = 0; k <= attribute->n_strings; k++) {
                ProtobufCBinaryData text = k < attribute->n_strings ? attribute->strings[k] : attribute->s;
                VEC_PUSH(reader->scratch, &reader->cited,
                         arena_text(reader->scratch, (const char *)text.data, text.len));
            }
            cite_names(reader, attribute->g);
        }
    }
}

static void cite_bindings(Reader *reader, EntryProto *const *bindings, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        ProtobufCBinaryData value = bindings[i]->value;
        *names_slot(&reader->trained, text_or_empty(bindings[i]->key)) = bindings[i];
        VEC_PUSH(reader->scratch, &reader->cited, bindings[i]->key);
        VEC_PUSH(reader->scratch, &reader->cited, arena_text(reader->scratch, (const char *)value.data, value.len));
    }
}

Model *read_model(Env *env, const Source *source, const char *path)
{
    Model *model = model_new(env);
    Arena *scratch = arena_new(env);
    ModelFile *file = NEW(model->arena, ModelFile, 1);
    Reader reader = {env,
                     scratch,
                     model,
                     file,
                     path,
                     scanner_new(scratch, source),
                     arena_new(env),
                     .data_files = {scratch},
                     .functions = {scratch},
                     .trained = {scratch}};
    ModelProto *proto = scan_model(reader.scanner);
    *file = (ModelFile){proto, source};
    model->record = file;
    model->file_size = (int64_t)source->size;
    model->ir_version = proto->ir_version;
    model->opsets = read_opsets(&reader, proto->opset_import, proto->n_opset_import);
    if (model->opsets.imports.count == 0 && model->ir_version >= 3)
        bad_model(&reader, "it imports no opset; the file may be truncated");
    visit_tensors(NULL, proto, read_tensor, &reader);
    for (size_t i = 0; i < proto->n_training_info; i++) {
        const OnnxfoldPb__TrainingInfoProto *training = proto->training_info[i];
        cite_names(&reader, training->algorithm);
        cite_bindings(&reader, training->initialization_binding, training->n_initialization_binding);
        cite_bindings(&reader, training->update_binding, training->n_update_binding);
    }
    read_functions(&reader, proto);
    model->graph = read_main_graph(&reader, proto->graph);
    if (file->data_files.count) /* or they might be those of a model that has taken its place */
        source_require_current(env, source);
    model->has_training = proto->n_training_info > 0;
    arena_free(scratch);
    return model;
}

const Source *model_data_file(const Model *model, size_t index)
{
    const ModelFile *file = model->record;
    return index < file->data_files.count ? file->data_files.at[index] : NULL;
}

Fact recorded_fact(Model *model, const void *info)
{
    return read_type(&(Reader){.model = model}, info ? ((const ValueInfoProto *)info)->type : NULL);
}

Fact recorded_item_fact(Model *model, const void *info)
{
    const TypeProto *type = info ? ((const ValueInfoProto *)info)->type : NULL;
    while (type && (type->value_case == TYPE_CASE(SEQUENCE_TYPE) || type->value_case == TYPE_CASE(OPTIONAL_TYPE)))
        type = type->value_case == TYPE_CASE(SEQUENCE_TYPE) ? type->sequence_type->elem_type
                                                            : type->optional_type->elem_type;
    return read_type(&(Reader){.model = model}, type);
}
