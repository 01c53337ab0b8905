/* Going through a whole tensor in blocks that fit in little memory, of the shape that is quickest to get. */
#ifndef ONNXFOLD_TENSOR_BLOCKS_H
#define ONNXFOLD_TENSOR_BLOCKS_H

#include "src/tensor/parts.h"

typedef enum BlockOrder {
    BLOCKS_IN_ORDER, /* each is one run, and follows the one before */
    BLOCKS_PLACED,   /* any shape, but each run costs a write */
    BLOCKS_ANYHOW,   /* any shape */
} BlockOrder;

/* The block is in memory until the call returns. */
typedef void BlockVisitor(void *data, const Tensor *block, const Runs *runs);

void for_each_block(Arena *arena, const Tensor *tensor, BlockOrder order, BlockVisitor *visit, void *data);

#endif
