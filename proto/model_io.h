/* Models to and from files. Each function fails through the Env. */
#ifndef ONNXFOLD_PROTO_MODEL_IO_H
#define ONNXFOLD_PROTO_MODEL_IO_H

#include "src/base/text.h"
#include "src/ir/ir.h"
#include "src/target/target.h"

/* Large tensors stay in the source until they are needed. External data is sought beside `path`; with NULL, it is
 * refused. Messages do not name the model's file. */
Model *read_model(Env *env, const Source *source, const char *path);

/* The files that its external data came from, by number; NULL past the last. */
const Source *model_data_file(const Model *model, size_t index);

/* What the `info` of a value or port says of its type. */
Fact recorded_fact(Model *model, const void *info);
/* The same for one item of a sequence or an optional, with the shape that recorded_fact does not trust. */
Fact recorded_item_fact(Model *model, const void *info);
/* A copy of `info`, which may be NULL, that has the fact's type and shape instead. */
const void *info_with_fact(Model *model, const void *info, const Fact *fact);
/* The same for a value that still means what it did, so that its axes keep their denotations. */
const void *redeclared_info(Model *model, const void *info, const Fact *fact);

/* An entry of the node's metadata_props, or NULL. */
const char *node_metadata(Arena *arena, const Node *node, const char *key);

/* A quantization annotation: the name of a value, and those of the tensors that hold its scale and zero point. */
typedef struct Annotation {
    const char *value;
    Names parameters;
} Annotation;
typedef VEC(Annotation) Annotations;

Annotations graph_annotations(Arena *arena, const Graph *graph);
/* Those of the values that the table names. */
void drop_annotations(Graph *graph, const Table *gone);

typedef struct WriteOptions {
    bool external_data; /* otherwise only if the model had some, or is too large without */
    bool one_file;      /* not even if the model had some */
    Recording recording;
    bool recorded_shapes_only; /* nothing inferred is added to what the file had */
    int64_t size_limit;        /* inferred shapes are left out where they would take the file past this */
    bool reuse_external_data;  /* tensors that are as the input's data files hold them stay there */
    int64_t external_above;    /* the size from which a model counts as too large; 0 for protobuf's limit */
} WriteOptions;

/* Replaces the file, and `path`.data if it needs one, whole or not at all. Returns the bytes written or reused. */
int64_t write_model_file(Model *model, const char *path, const WriteOptions *options);

/* Takes the bytes of a file in order. Returns 0, or an errno. It may be called from another thread, one call at a time.
 */
typedef int ByteSink(void *data, const void *bytes, size_t size);
/* With all weights inline. */
int64_t write_model_stream(Model *model, ByteSink *sink, void *data, const WriteOptions *options);

/* From malloc. */
typedef struct Bytes {
    char *at;
    size_t size, capacity;
} Bytes;

/* The model as a file's bytes, which the arena frees unless `at` is taken from it and cleared. */
Bytes *model_bytes(Arena *arena, Model *model, const WriteOptions *options);

#endif
