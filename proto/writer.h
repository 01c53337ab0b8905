/* What the parts of the writer share. Private to proto/. */
#ifndef ONNXFOLD_PROTO_WRITER_H
#define ONNXFOLD_PROTO_WRITER_H

#include "proto/model_io.h"
#include "proto/schema.h"
#include "src/base/table.h"

/* A tensor of the output, and the message that will say where its data is. */
typedef struct Stored {
    TensorProto *proto;
    const Tensor *tensor;
    int64_t size;
    int64_t offset;     /* in the data file; -1 if it is inline */
    bool was_inline;    /* the message still holds the data as it was read */
    bool needed_inline; /* by the checker or by shape inference, which do not read external data */
} Stored;

typedef struct Writer {
    Env *env;
    Arena *arena;
    Model *model;
    const WriteOptions *options;
    ModelProto *proto;
    VEC(Stored) tensors;
    Table dim_names, named_dims, packed_types;
    Arena *scratch; /* while the graph is built */
} Writer;

static inline Writer writer_new(Model *model, Arena *arena, const WriteOptions *options)
{
    return (Writer){
        model->env, arena, model, options, .dim_names = {arena}, .named_dims = {arena}, .packed_types = {arena}};
}

/* Fills `proto`, and lists its tensors, whose data is left to be attached. */
void build_model(Writer *writer);

/* Keeps the names that inputs and outputs give their dimensions from being used for others. */
void reserve_dim_names(Writer *writer);
/* The type of a value inside a graph: what is inferred, or else what was recorded. NULL if there is nothing to say. */
ValueInfoProto *describe_value(Writer *writer, const Value *value, const char *name);
/* The same message, with the value's element type if a phase has changed types. */
ValueInfoProto *retyped(Writer *writer, ValueInfoProto *info, const Value *value);
/* A declared input or output, with what `fact` adds to it. */
ValueInfoProto *describe_port(Writer *writer, const ValueInfoProto *declared, const Fact *fact, const char *name);

#endif
