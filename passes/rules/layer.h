/* Nodes whose every output channel is linear in a stored weight, plus a bias: Conv, ConvTranspose, Gemm,
 * BatchNormalization and InstanceNormalization. Their channels are on axis 1. */
#ifndef ONNXFOLD_PASSES_RULES_LAYER_H
#define ONNXFOLD_PASSES_RULES_LAYER_H

#include "passes/rewriter.h"

enum { LAYER_WEIGHT = 1, LAYER_BIAS = 2 };

/* Whether it is one, and its weight and any bias can be remade. */
bool is_layer(Rewriter *rw, const Node *node);
/* A constant that is broadcast against the layer's output, as a scalar or a list; NULL if it varies off the channels.
 */
Value *per_channel(Rewriter *rw, const Node *layer, Value *constant);
/* The weight after a Mul or Div of each channel by a factor from per_channel, which may be of a wider type. */
Value *scaled_weight(Rewriter *rw, const Node *layer, OpKind kind, Value *factor);

#endif
