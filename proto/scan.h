/* Parses a model without reading its large tensors. Private to proto/.
 *
 * protobuf-c copies every bytes field, has no limit on recursion, cuts strings at a NUL and merges repeated
 * sub-messages wrongly. So a scan first rewrites the file into a skeleton that it can be trusted with. */
#ifndef ONNXFOLD_PROTO_SCAN_H
#define ONNXFOLD_PROTO_SCAN_H

#include "proto/schema.h"

/* A tensor's data that was left in the file. */
typedef struct Payload {
    uint64_t offset, size;
    bool varints; /* one for each element; otherwise the bytes are as in raw_data */
} Payload;

typedef VEC(Payload) Payloads;

/* Where a message lies in the file. */
typedef struct Span {
    uint32_t start, end;
} Span;

typedef VEC(Span) Spans;

typedef struct Scanner {
    Env *env;
    const Source *source;
    Arena *arena;
    Payloads payloads;         /* a tensor whose data was left behind has a `handle`: its place here */
    Spans nodes, initializers; /* of the main graph */
    uint8_t *window;
    uint64_t window_at, window_end;
    uint8_t *skeleton;
    size_t size, capacity;
    Arena *scratch;
} Scanner;

/* It lasts as long as the arena. */
Scanner *scanner_new(Arena *arena, const Source *source);
/* Without the main graph's nodes and initializers, which are parsed one at a time so as not to be in memory twice. */
ModelProto *scan_model(Scanner *scanner);
NodeProto *scan_node(Scanner *scanner, size_t index, Arena *into);
TensorProto *scan_initializer(Scanner *scanner, size_t index, Arena *into);

#endif
