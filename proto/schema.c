#include "proto/schema.h"

void *message_copy(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *from)
{
    if (from)
        return arena_copy(arena, from, 1, descriptor->sizeof_message);
    void *message = arena_alloc(arena, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

static bool can_hold_tensors(const ProtobufCMessageDescriptor *type)
{
    return type == DESCRIPTOR(tensor_proto) || type == DESCRIPTOR(sparse_tensor_proto) ||
           type == DESCRIPTOR(attribute_proto) || type == DESCRIPTOR(node_proto) || type == DESCRIPTOR(graph_proto) ||
           type == DESCRIPTOR(function_proto) || type == DESCRIPTOR(training_info_proto);
}

static void *visit_within(Arena *copy_to, void *message, bool sparse, TensorVisitor *visit, void *data)
{
    const ProtobufCMessageDescriptor *descriptor = ((ProtobufCMessage *)message)->descriptor;
    if (copy_to)
        message = message_copy(copy_to, descriptor, message);
    if (descriptor == DESCRIPTOR(tensor_proto)) {
        visit(message, sparse, data);
        return message;
    }
    for (const ProtobufCFieldDescriptor *field = descriptor->fields; field < descriptor->fields + descriptor->n_fields;
         field++) {
        if (field->type != PROTOBUF_C_TYPE_MESSAGE || !can_hold_tensors(field->descriptor))
            continue;
        void **children = (void **)((char *)message + field->offset);
        size_t count = *children != NULL;
        if (count && field->label == PROTOBUF_C_LABEL_REPEATED) {
            count = *(size_t *)((char *)message + field->quantifier_offset);
            if (copy_to)
                *children = COPY(copy_to, void *, *children, count);
            children = *children;
        }
        for (size_t i = 0; i < count; i++)
            children[i] =
                visit_within(copy_to, children[i], descriptor == DESCRIPTOR(sparse_tensor_proto), visit, data);
    }
    return message;
}

void *visit_tensors(Arena *copy_to, void *message, TensorVisitor *visit, void *data)
{
    return visit_within(copy_to, message, false, visit, data);
}
