/* Facts as ONNX's types. */
#include "proto/writer.h"

static bool is_open(const DimensionProto *dimension)
{
    return dimension->value_case == DIMENSION_CASE(_NOT_SET) ||
           (dimension->value_case == DIMENSION_CASE(DIM_VALUE) && dimension->dim_value < 0);
}

static bool same_dim(const void *stored, const void *sought)
{
    return dim_same(*(const Dim *)stored, *(const Dim *)sought);
}

/* Whether the name stands for this dimension. The first to ask has it. */
static bool claim_name(Writer *writer, const char *name, Dim dim)
{
    Dim **owner = (Dim **)names_slot(&writer->named_dims, name);
    *owner = *owner ? *owner : COPY(writer->arena, Dim, &dim, 1);
    return dim_same(**owner, dim);
}

static void claim_declared_names(Writer *writer, const ValueInfoProto *info, const Fact *fact)
{
    bool is_tensor = info && info->type && info->type->value_case == TYPE_CASE(TENSOR_TYPE);
    const ShapeProto *shape = is_tensor ? info->type->tensor_type->shape : NULL;
    for (size_t i = 0; shape && i < shape->n_dim; i++)
        if (shape->dim[i]->value_case == DIMENSION_CASE(DIM_PARAM))
            claim_name(writer, shape->dim[i]->dim_param, fact_dim(fact, (int64_t)i));
}

void reserve_dim_names(Writer *writer)
{
    const Graph *graph = writer->model->graph;
    for (size_t i = 0; i < graph->inputs.count; i++)
        claim_declared_names(writer, graph->inputs.at[i]->info, &graph->inputs.at[i]->fact);
    for (int i = 0; i < graph->output_count; i++)
        claim_declared_names(writer, graph->ports.at[i].info, &graph_output(graph, i)->fact);
}

/* NULL if an open dimension is to have none. Runtimes take equal names for equal sizes, so a formula such as
 * "past + 1" gives way to an input's dimension of that very name. */
static char *name_of_dim(Writer *writer, Dim dim)
{
    if (dim_is_constant(dim) || !dim_is_nameable(dim) || writer->options->recording != RECORD_ALL)
        return NULL;
    Slot *slot = table_slot(&writer->dim_names, dim_hash(dim), &dim, same_dim);
    if (!slot->item) {
        const char *name = dim_text(writer->arena, dim);
        slot->key = COPY(writer->arena, Dim, &dim, 1);
        slot->item = (char *)(claim_name(writer, name, dim) ? name : "");
    }
    return *(char *)slot->item ? slot->item : NULL;
}

/* A declared name stays. A declared number that is proved wrong would now fail a runtime's checks, so it goes. */
static DimensionProto *write_dimension(Writer *writer, const DimensionProto *declared, Dim dim)
{
    DimensionProto *dimension = MESSAGE(writer->arena, tensor_shape_proto__dimension, declared);
    bool named = dimension->value_case == DIMENSION_CASE(DIM_PARAM);
    bool anew = writer->model->shapes_changed;
    if (dim_is_constant(dim) && (!named || anew || writer->model->shapes_narrowed)) {
        dimension->value_case = DIMENSION_CASE(DIM_VALUE);
        dimension->dim_value = dim.offset;
    } else if ((is_open(dimension) || (anew && !named)) && name_of_dim(writer, dim)) {
        dimension->value_case = DIMENSION_CASE(DIM_PARAM);
        dimension->dim_param = name_of_dim(writer, dim);
    } else if (anew && !named) {
        dimension->value_case = DIMENSION_CASE(_NOT_SET);
    }
    return dimension;
}

static TensorTypeProto *write_tensor_type(Writer *writer, const TensorTypeProto *declared, const Fact *fact)
{
    TensorTypeProto *type = MESSAGE(writer->arena, type_proto__tensor, declared);
    if (!type->elem_type) {
        type->has_elem_type = true;
        type->elem_type = (int32_t)fact->type;
    }
    const ShapeProto *old =
        type->shape && (!fact_has_rank(fact) || type->shape->n_dim == (size_t)fact->rank) ? type->shape : NULL;
    if (!fact_has_rank(fact) && !(old && writer->model->shapes_changed))
        return type;
    type->shape = MESSAGE(writer->arena, tensor_shape_proto, old);
    type->shape->n_dim = old ? old->n_dim : (size_t)fact->rank;
    type->shape->dim = NEW(writer->arena, DimensionProto *, type->shape->n_dim);
    for (size_t i = 0; i < type->shape->n_dim; i++)
        type->shape->dim[i] = write_dimension(writer, old ? old->dim[i] : NULL, fact_dim(fact, (int64_t)i));
    return type;
}

static bool is_typed(const Fact *fact)
{
    return fact->element ? is_typed(fact->element) : fact->kind == FACT_TENSOR && fact->type;
}

static TypeProto *write_type(Writer *writer, const TypeProto *declared, const Fact *fact)
{
    bool given = declared && declared->value_case != TYPE_CASE(_NOT_SET);
    if (given ? declared->value_case != TYPE_CASE(TENSOR_TYPE) || fact->element : !is_typed(fact))
        return (TypeProto *)declared;
    TypeProto *type = MESSAGE(writer->arena, type_proto, declared);
    if (!fact->element) {
        type->tensor_type = write_tensor_type(writer, given ? declared->tensor_type : NULL, fact);
        type->value_case = TYPE_CASE(TENSOR_TYPE);
        return type;
    }
    Fact item = fact->element->element ? *fact->element : fact_of_type(fact->element->type);
    if (fact->kind == FACT_SEQUENCE) {
        type->value_case = TYPE_CASE(SEQUENCE_TYPE);
        type->sequence_type = MESSAGE(writer->arena, type_proto__sequence, NULL);
        type->sequence_type->elem_type = write_type(writer, NULL, &item);
    } else {
        type->value_case = TYPE_CASE(OPTIONAL_TYPE);
        type->optional_type = MESSAGE(writer->arena, type_proto__optional, NULL);
        type->optional_type->elem_type = write_type(writer, NULL, &item);
    }
    return type;
}

static TypeProto *with_element_type(Writer *writer, TypeProto *declared, const Fact *fact)
{
    if (!declared || !is_typed(fact))
        return declared;
    TypeProto *type = MESSAGE(writer->arena, type_proto, declared);
    if (type->value_case == TYPE_CASE(TENSOR_TYPE) && !fact->element) {
        type->tensor_type = MESSAGE(writer->arena, type_proto__tensor, type->tensor_type);
        type->tensor_type->has_elem_type = true;
        type->tensor_type->elem_type = (int32_t)fact->type;
    } else if (type->value_case == TYPE_CASE(SEQUENCE_TYPE) && fact->element) {
        type->sequence_type = MESSAGE(writer->arena, type_proto__sequence, type->sequence_type);
        type->sequence_type->elem_type = with_element_type(writer, type->sequence_type->elem_type, fact->element);
    } else if (type->value_case == TYPE_CASE(OPTIONAL_TYPE) && fact->element) {
        type->optional_type = MESSAGE(writer->arena, type_proto__optional, type->optional_type);
        type->optional_type->elem_type = with_element_type(writer, type->optional_type->elem_type, fact->element);
    }
    return type;
}

ValueInfoProto *retyped(Writer *writer, ValueInfoProto *info, const Value *value)
{
    if (writer->model->types_changed)
        info->type = with_element_type(writer, info->type, &value->fact);
    return info;
}

ValueInfoProto *describe_port(Writer *writer, const ValueInfoProto *declared, const Fact *fact, const char *name)
{
    ValueInfoProto *info = MESSAGE(writer->arena, value_info_proto, declared);
    info->name = (char *)name;
    if (fact)
        info->type = write_type(writer, info->type, fact);
    return info;
}

static bool same_type(const void *stored, const void *sought)
{
    const Fact *a = stored;
    const Fact *b = sought;
    return a->type == b->type && facts_same_shape(a, b);
}

/* A ValueInfoProto's `type`, as a field that protobuf-c copies without looking inside. It would otherwise measure each
 * of the five nested messages again for every one around it, and most values share a few types. */
static ProtobufCMessageUnknownField *packed_type(Writer *writer, const Fact *fact)
{
    enum { TYPE_FIELD = 2 };
    uint64_t hash = hash_bytes(fact->dims, (size_t)fact->rank * sizeof(Dim), fact->type);
    Slot *slot = table_slot(&writer->packed_types, hash, fact, same_type);
    if (slot->item)
        return slot->item;
    ValueInfoProto *alone = MESSAGE(writer->arena, value_info_proto, NULL);
    alone->type = write_type(writer, NULL, fact);
    size_t size = protobuf_c_message_get_packed_size(&alone->base);
    uint8_t *bytes = NEW(writer->arena, uint8_t, size);
    protobuf_c_message_pack(&alone->base, bytes);
    ProtobufCMessageUnknownField after_tag = {TYPE_FIELD, PROTOBUF_C_WIRE_TYPE_LENGTH_PREFIXED, size - 1, bytes + 1};
    return slot->item = COPY(writer->arena, ProtobufCMessageUnknownField, &after_tag, 1);
}

static bool is_plain(const ValueInfoProto *info)
{
    return !info->base.n_unknown_fields &&
           !(info->type && (info->type->denotation || info->type->base.n_unknown_fields));
}

ValueInfoProto *describe_value(Writer *writer, const Value *value, const char *name)
{
    const ValueInfoProto *recorded = value->info;
    const Fact *fact = &value->fact;
    bool inferred = is_typed(fact) && !writer->options->recorded_shapes_only;
    bool repeats_inference = is_typed(fact) && fact_has_rank(fact) && recorded && is_plain(recorded);
    if (writer->options->recording == RECORD_NONE ? !recorded || repeats_inference : !recorded && !inferred)
        return NULL;
    ValueInfoProto *info = describe_port(writer, recorded, NULL, name);
    bool stale = writer->model->shapes_changed;
    if (inferred && fact_has_rank(fact) && is_plain(info)) {
        info->type = NULL;
        info->base.n_unknown_fields = 1;
        info->base.unknown_fields = packed_type(writer, fact);
    } else if (inferred && (fact_has_rank(fact) || !info->type || stale)) {
        TypeProto *bare = MESSAGE(writer->arena, type_proto, info->type);
        bare->value_case = TYPE_CASE(_NOT_SET);
        info->type = write_type(writer, bare, fact);
    } else if (stale && info->type && info->type->value_case == TYPE_CASE(TENSOR_TYPE)) {
        info->type = write_type(writer, info->type, (Fact[]){fact_of_type(TYPE_UNKNOWN)});
    }
    return retyped(writer, info, value);
}

const void *info_with_fact(Model *model, const void *info, const Fact *fact)
{
    Writer writer = writer_new(model, model->arena, &(WriteOptions){.recording = RECORD_ALL});
    ValueInfoProto *copy = MESSAGE(model->arena, value_info_proto, info);
    TypeProto *bare = MESSAGE(model->arena, type_proto, copy->type);
    bare->value_case = TYPE_CASE(_NOT_SET);
    copy->type = write_type(&writer, bare, fact);
    return copy;
}
