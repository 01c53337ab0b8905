/* Short names for the generated protobuf types, and what the reader leaves for the writer. Private to proto/. */
#ifndef ONNXFOLD_PROTO_SCHEMA_H
#define ONNXFOLD_PROTO_SCHEMA_H

#include "proto/onnx.pb-c.h"
#include "src/ir/ir.h"

typedef OnnxfoldPb__ModelProto ModelProto;
typedef OnnxfoldPb__GraphProto GraphProto;
typedef OnnxfoldPb__NodeProto NodeProto;
typedef OnnxfoldPb__AttributeProto AttributeProto;
typedef OnnxfoldPb__FunctionProto FunctionProto;
typedef OnnxfoldPb__TensorProto TensorProto;
typedef OnnxfoldPb__SparseTensorProto SparseTensorProto;
typedef OnnxfoldPb__ValueInfoProto ValueInfoProto;
typedef OnnxfoldPb__TypeProto TypeProto;
typedef OnnxfoldPb__TypeProto__Tensor TensorTypeProto;
typedef OnnxfoldPb__TensorShapeProto ShapeProto;
typedef OnnxfoldPb__TensorShapeProto__Dimension DimensionProto;
typedef OnnxfoldPb__OperatorSetIdProto OpsetProto;
typedef OnnxfoldPb__StringStringEntryProto EntryProto;

#define DESCRIPTOR(message) (&onnxfold_pb__##message##__descriptor)
#define TYPE_CASE(name) ONNXFOLD_PB__TYPE_PROTO__VALUE_##name
#define DIMENSION_CASE(name) ONNXFOLD_PB__TENSOR_SHAPE_PROTO__DIMENSION__VALUE_##name

/* The largest message that protobuf allows. */
#define MAX_MESSAGE_BYTES ((int64_t)INT32_MAX)
enum { LOCATION_EXTERNAL = 1 };

/* A Model's record. */
typedef struct ModelFile {
    const ModelProto *proto;
    const Source *source;
    VEC(const Source *) data_files;
    bool lacks_data; /* it has external tensors that were left unread */
    bool replaced;   /* by a save in place */
    /* By a TensorProto's `handle`. Of an unknown element type: its bytes, or NULL if it has them in a typed field. */
    VEC(Tensor *) tensors;
} ModelFile;

/* A copy of `from`, sharing what that points to, or an empty message if it is NULL. */
void *message_copy(Arena *arena, const ProtobufCMessageDescriptor *descriptor, const void *from);
#define MESSAGE(arena, message, from) message_copy(arena, DESCRIPTOR(message), from)

/* Calls `visit` on each TensorProto inside the message. With an arena, the messages on the way there are copied first
 * and the copy is returned, so `visit` may change the tensors without touching the originals. */
typedef void TensorVisitor(TensorProto *tensor, bool in_sparse_tensor, void *data);
void *visit_tensors(Arena *copy_to, void *message, TensorVisitor *visit, void *data);

static inline const char *text_or_empty(const char *text)
{
    return text ? text : "";
}

#endif
