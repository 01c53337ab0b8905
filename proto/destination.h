/* Which files a model is written to, given the path that was asked for. Private to proto/. */
#ifndef ONNXFOLD_PROTO_DESTINATION_H
#define ONNXFOLD_PROTO_DESTINATION_H

#include "proto/schema.h"

typedef struct Destination {
    const char *named; /* as it was asked for */
    const char *model, *data;
    bool in_place; /* the model takes the place of the input */
} Destination;

/* Fails if the model cannot go there, or would take the place of the input's data. */
Destination choose_destination(Arena *arena, const ModelFile *input, const char *path, bool reuse_external_data);
/* Likewise for the data file, once one is needed. */
void require_room_for_data(Arena *arena, const ModelFile *input, const Destination *destination);

#endif
