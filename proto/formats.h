/* Other formats, which people take for ONNX's binary one. Private to proto/. */
#ifndef ONNXFOLD_PROTO_FORMATS_H
#define ONNXFOLD_PROTO_FORMATS_H

#include "src/tensor/source.h"

/* What a file that does not parse is instead, and what to do about it. NULL if that cannot be told. */
const char *other_format(Env *env, const Source *source);
/* Fails if readers would take a file of this name to be in another format. */
void refuse_name_of_other_format(Env *env, const char *path);

#endif
