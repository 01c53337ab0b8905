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

/* A tensor whose data was left behind has a `handle`: its place in `payloads`. */
ModelProto *scan_model(Env *env, const Source *source, Payloads *payloads);

#endif
