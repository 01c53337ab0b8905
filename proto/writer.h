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
    int64_t offset;  /* in the data file; -1 if it is inline */
    bool was_inline; /* the message still holds the data as it was read */
} Stored;

typedef struct Writer {
    Env *env;
    Arena *arena;
    Model *model;
    const WriteOptions *options;
    ModelProto *proto;
    VEC(Stored) tensors;
    int64_t identities;
    Table dim_names, packed_types;
} Writer;

static inline Writer writer_new(Model *model, Arena *arena, const WriteOptions *options)
{
    return (Writer){model->env, arena, model, options, .dim_names = {arena}, .packed_types = {arena}};
}

/* Fills `proto`, and lists its tensors, whose data is left to be attached. */
void build_model(Writer *writer);

/* The type of a value inside a graph: what is inferred, or else what was recorded. NULL if there is nothing to say. */
ValueInfoProto *describe_value(Writer *writer, const Value *value, const char *name);
/* A declared input or output, with what `fact` adds to it. */
ValueInfoProto *describe_port(Writer *writer, const ValueInfoProto *declared, const Fact *fact, const char *name);

/* How values are written: where constants are stored, and under which names. */
typedef struct Naming Naming;

/* A graph's output or pin that needs a node or tensor of its own to carry its name. */
typedef struct Alias {
    const Value *value;
    const char *name;
    bool is_output;
} Alias;

typedef struct Layout {
    VEC(Value *) initializers;
    VEC(Alias) aliases;
    const char **port_names;
} Layout;

/* Where an output cannot be the value itself, a small constant is stored again; anything else takes an Identity. */
bool is_copied_for_output(const Value *value);

/* Places every initializer. Until the arena is freed, the scratch of values and graphs is in use. */
Naming *names_start(Arena *arena, const Model *model);
/* Names the graph's values. Its outer graphs must have been entered, and not left. */
const Layout *names_enter(Naming *naming, Graph *graph);
void names_leave(Naming *naming, Graph *graph);
/* Empty for an omitted one. */
const char *written_name(const Value *value);
/* The node's name, made unique in the graph that was entered last. */
const char *unique_node_name(Naming *naming, const Node *node);

#endif
