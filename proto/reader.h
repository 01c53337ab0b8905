/* What the parts of the reader share. Private to proto/. */
#ifndef ONNXFOLD_PROTO_READER_H
#define ONNXFOLD_PROTO_READER_H

#include "proto/scan.h"
#include "src/base/table.h"

typedef struct Reader {
    Env *env;
    Arena *scratch;
    Model *model;
    ModelFile *file;
    const char *path;
    Scanner *scanner;
    Arena *records;          /* for the main graph's nodes and initializers, until they prove plain */
    Table data_files;        /* by location */
    Table functions;         /* by domain, name and overload */
    Table trained;           /* initializers that training changes */
    VEC(const char *) cited; /* names that training records use */
} Reader;

#define bad_model(reader, ...) env_fail((reader)->env, STATUS_BAD_MODEL, __VA_ARGS__)

/* Checks a tensor, and gives it a handle. */
void read_tensor(TensorProto *proto, bool in_sparse_tensor, void *reader);
/* Checks a tensor, and leaves it in the arena's care. */
Tensor *decode_tensor(Reader *reader, Arena *arena, const TensorProto *proto);
/* NULL if its element type is unknown. */
Tensor *known_tensor(const Reader *reader, const TensorProto *proto);
/* Its dense form, deferred; NULL if that cannot be had. */
Tensor *read_sparse_tensor(Reader *reader, const SparseTensorProto *proto);

typedef struct Extent {
    const Source *source;
    uint64_t offset, size;
} Extent;

/* Where an external tensor lies. `size` is what its shape needs, or -1 if that is not known. */
Extent locate_external(Reader *reader, const TensorProto *proto, int64_t size);

/* A deferred tensor for the list of 8-bit or 16-bit elements in a packed int32_data. `count` gets how many there are.
 */
const Deferred *deferred_varints(Arena *arena, ElementType type, Extent extent, int64_t *count);

/* A record is plain if the writer would make the same one from the graph, so that it need not be kept. */
bool is_plain_node(const NodeProto *proto);
bool is_plain_tensor(const TensorProto *proto);
/* Moves into the arena what the graph will point to. */
void move_node_contents(Arena *arena, NodeProto *proto);

Fact read_type(Reader *reader, const TypeProto *proto);

Graph *read_main_graph(Reader *reader, const GraphProto *proto);
void read_function_body(Reader *reader, Function *function);
Function **function_slot(Reader *reader, const char *domain, const char *name, const char *overload);

#endif
