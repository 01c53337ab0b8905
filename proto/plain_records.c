/* Most nodes and initializers hold nothing that the graph does not. Their records take more memory than it does. */
#include "proto/reader.h"

#include <string.h>

/* A longer list is left where it is, rather than be in memory twice. */
enum { LONGEST_MOVED = 1024 };

static bool is_plain_attribute(const AttributeProto *proto)
{
    if (!proto->name || proto->ref_attr_name || proto->has_doc_string || proto->base.n_unknown_fields || proto->t ||
        proto->g || proto->sparse_tensor || proto->tp || proto->n_strings || proto->n_tensors || proto->n_graphs ||
        proto->n_sparse_tensors || proto->n_type_protos ||
        proto->n_floats + proto->n_ints + proto->s.len > LONGEST_MOVED)
        return false;
    const bool present[] = {[ATTRIBUTE_FLOAT] = proto->has_f,
                            [ATTRIBUTE_INT] = proto->has_i,
                            [ATTRIBUTE_STRING] = proto->has_s,
                            [ATTRIBUTE_FLOATS] = proto->n_floats,
                            [ATTRIBUTE_INTS] = proto->n_ints};
    for (int type = 0; type < COUNT_OF(present); type++)
        if (present[type] != (type == proto->type))
            return false;
    return proto->type > 0 && proto->type < COUNT_OF(present);
}

bool is_plain_node(const NodeProto *proto)
{
    for (size_t i = 0; i < proto->n_attribute; i++)
        if (!is_plain_attribute(proto->attribute[i]))
            return false;
    return proto->op_type && (!proto->domain || *proto->domain) && !proto->overload && !proto->has_doc_string &&
           !proto->n_metadata_props && !proto->n_device_configurations && !proto->base.n_unknown_fields;
}

bool is_plain_tensor(const TensorProto *proto)
{
    ElementType type = element_type_of(proto->data_type);
    return type && type != TYPE_STRING && element_info(type)->bits >= 8 && !proto->segment && !proto->has_doc_string &&
           !proto->n_metadata_props && !proto->base.n_unknown_fields && !proto->has_data_location &&
           !proto->n_external_data && !proto->n_float_data && !proto->n_double_data && !proto->n_int32_data &&
           !proto->n_int64_data && !proto->n_uint64_data && !proto->n_string_data;
}

static void move_text(Arena *arena, char **text)
{
    if (*text)
        *text = COPY(arena, char, *text, strlen(*text) + 1);
}

void move_node_contents(Arena *arena, NodeProto *proto)
{
    move_text(arena, &proto->name);
    move_text(arena, &proto->op_type);
    move_text(arena, &proto->domain);
    for (size_t i = 0; i < proto->n_output; i++)
        move_text(arena, &proto->output[i]);
    for (size_t i = 0; i < proto->n_attribute; i++) {
        AttributeProto *attribute = proto->attribute[i];
        move_text(arena, &attribute->name);
        attribute->s.data = COPY(arena, uint8_t, attribute->s.data, attribute->s.len);
        attribute->floats = COPY(arena, float, attribute->floats, attribute->n_floats);
        attribute->ints = COPY(arena, int64_t, attribute->ints, attribute->n_ints);
    }
}
