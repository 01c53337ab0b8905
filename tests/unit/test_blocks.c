/* A recipe gives the same elements by blocks as its kernels do on whole tensors. */
#include "tests/unit/support.h"

#include "src/base/checked.h"
#include "src/tensor/blocks.h"

#include <string.h>

enum { CHAINS = 400, LONGEST_CHAIN = 6, MOST_ELEMENTS = 60000, MOST_OPERANDS = 5 };

/* One value, as a recipe and as it was computed at once. */
typedef struct Twin {
    const Tensor *lazy, *eager;
} Twin;

static Evaluator *lazy_evaluator, *eager_evaluator;

static Twin weight(ElementType type, Ints dims)
{
    int64_t size = packed_size(type, ints_product(dims));
    uint8_t *bytes = NEW(test_arena, uint8_t, size);
    for (int64_t i = 0; i < size; i++) /* no real is then a NaN */
        bytes[i] = (uint8_t)(is_real(type) && i % 2 ? 0x3c + random_below(4) : random_below(256));
    const Tensor *in_file = tensor_in_source(test_arena, type, dims, source_of_bytes(test_env, "", bytes, size), 0);
    return (Twin){in_file, tensor_load(test_arena, in_file)};
}

static Twin list(Ints numbers)
{
    const Tensor *tensor = tensor_of_ints(test_arena, TYPE_INT64, INTS(numbers.count), numbers.at);
    return (Twin){tensor, tensor};
}

/* Gives the last output. */
static Twin step(OpKind kind, Attributes attributes, int output_count, int input_count, const Twin *inputs)
{
    const Tensor *results[2];
    for (int lazy = 0; lazy < 2; lazy++) {
        Fact facts[MOST_OPERANDS];
        const Fact *in[MOST_OPERANDS];
        for (int i = 0; i < input_count; i++) {
            facts[i] = fact_of_tensor(test_arena, lazy ? inputs[i].lazy : inputs[i].eager);
            in[i] = &facts[i];
        }
        Call call = {newest_signature(kind), attributes_copy(test_arena, attributes), input_count, output_count, in};
        Outcome outcome = evaluate(lazy ? lazy_evaluator : eager_evaluator, test_arena, &call, INFER_AND_COMPUTE);
        ck_assert_msg(outcome == OUTCOME_KNOWN, "%s: %s", op_name(kind), call.reason.text);
        results[lazy] = call.out[output_count - 1].constant;
    }
    return (Twin){results[1], results[0]};
}
#define STEP(kind, attributes, ...) step(kind, attributes, 1, COUNT_OF(((Twin[]){__VA_ARGS__})), (Twin[]){__VA_ARGS__})

static Ints random_shape(int64_t count)
{
    int rank = 1 + (int)random_below(4);
    int64_t *dims = NEW(test_arena, int64_t, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = 1;
    for (int64_t factor = 2; count > 1; factor++)
        for (; count % factor == 0; count /= factor)
            dims[random_below(rank)] *= factor;
    return (Ints){dims, rank};
}

static Twin random_start(void)
{
    Ints dims = random_shape(2 * 2 * 2 * 2 * 3 * 3 * 5 * (13 + random_below(3)));
    int axis = (int)random_below(dims.count);
    int64_t block = random_below(2) * (1 + random_below(5));
    int64_t *scales = COPY(test_arena, int64_t, dims.at, dims.count);
    scales[axis] = block ? ceil_div(scales[axis], block) : scales[axis];
    Ints scale_dims = block ? (Ints){scales, dims.count} : (Ints){&scales[axis], 1};
    ElementType type = random_below(2) ? TYPE_INT4 : TYPE_UINT8;
    if (random_below(3))
        return weight(TYPE_FLOAT, dims);
    return STEP(OP_DEQUANTIZE_LINEAR, ATTRIBUTES(int_attribute("axis", axis), int_attribute("block_size", block)),
                weight(type, dims), weight(TYPE_FLOAT, scale_dims), weight(type, scale_dims));
}

static Twin random_step(Twin x)
{
    int rank = x.eager->rank, axis = (int)random_below(rank);
    int64_t *dims = COPY(test_arena, int64_t, x.eager->dims, rank), length = dims[axis];
    int64_t *order = NEW(test_arena, int64_t, rank), stride = 1 + random_below(3), skipped = random_below(length) / 3;
    Attribute along = int_attribute("axis", axis - rank * random_below(2));
    bool may_grow = x.eager->count < MOST_ELEMENTS;
    for (int i = 0; i < rank; i++) {
        int64_t other = random_below(i + 1);
        order[i] = order[other];
        order[other] = i;
    }
    switch (random_below(9)) {
    case 0:
        return STEP(OP_TRANSPOSE, ATTRIBUTES(ints_attribute("perm", (Ints){order, rank})), x);
    case 1:
        return STEP(OP_RESHAPE, NO_ATTRIBUTES, x, list(random_shape(x.eager->count)));
    case 2:
        for (int i = 0; i < rank; i++)
            dims[i] = random_below(2) ? dims[i] : 1;
        return STEP(OP_SUB, NO_ATTRIBUTES, weight(x.eager->type, (Ints){dims + axis, rank - axis}), x);
    case 3:
        return STEP(OP_CAST, ATTRIBUTES(int_attribute("to", random_below(2) ? TYPE_FLOAT16 : TYPE_FLOAT)), x);
    case 4:
        dims[axis] = 1 + skipped;
        return may_grow ? STEP(OP_CONCAT, ATTRIBUTES(along), x, weight(x.eager->type, (Ints){dims, rank}), x) : x;
    case 5:
        return random_below(2) ? STEP(OP_SLICE, NO_ATTRIBUTES, x, list(INTS(skipped)), list(INTS(length)),
                                      list(INTS(axis)), list(INTS(stride)))
                               : STEP(OP_SLICE, NO_ATTRIBUTES, x, list(INTS(-1 - skipped)), list(INTS(-1 - length)),
                                      list(INTS(axis)), list(INTS(-stride)));
    case 6:
        return skipped ? step(OP_SPLIT, ATTRIBUTES(along), 2, 2, (Twin[]){x, list(INTS(skipped, length - skipped))})
                       : x;
    case 7:
        dims[axis] = length == 1 && may_grow ? 3 : length;
        return STEP(OP_EXPAND, NO_ATTRIBUTES, x, list((Ints){dims, rank}));
    default: /* which cannot stream */
        return random_below(2) ? STEP(OP_SOFTMAX, ATTRIBUTES(along), x) : STEP(OP_MUL, NO_ATTRIBUTES, x, x);
    }
}

typedef struct Assembly {
    Tensor *tensor;
    BlockOrder order;
    int64_t elements, blocks;
} Assembly;

static void assemble(void *data, const Tensor *block, const Runs *runs)
{
    Assembly *assembly = data;
    if (assembly->order == BLOCKS_IN_ORDER)
        ck_assert(runs->count == 1 && run_start(runs, 0) == assembly->elements);
    for (int64_t run = 0; run < runs->count; run++)
        memcpy(tensor_at(assembly->tensor, run_start(runs, run)), tensor_at(block, run * runs->length),
               (size_t)(runs->length * element_width(block->type)));
    assembly->elements += block->count;
    assembly->blocks++;
}

static void start_evaluators(int64_t block_bytes)
{
    test_env->block_bytes = block_bytes;
    eager_evaluator = evaluator_new(test_arena);
    lazy_evaluator = evaluator_new(test_arena);
    lazy_evaluator->defer = true;
}

START_TEST(random_recipes_agree_by_blocks)
{
    start_evaluators(1 << 13);
    int64_t in_many_blocks = 0;
    for (int chain = 0; chain < CHAINS; chain++) {
        ArenaMark mark = arena_mark(test_arena);
        Twin x = random_start();
        for (int64_t steps = 1 + random_below(LONGEST_CHAIN); steps > 0; steps--)
            x = random_step(x);
        size_t size = (size_t)tensor_file_size(x.eager);
        for (BlockOrder order = BLOCKS_IN_ORDER; order <= BLOCKS_ANYHOW; order++) {
            Assembly assembly = {tensor_zeros(test_arena, x.eager->type, tensor_dims(x.eager)), order};
            for_each_block(test_arena, x.lazy, order, assemble, &assembly);
            ck_assert_int_eq(assembly.elements, x.eager->count);
            ck_assert_msg(memcmp(assembly.tensor->data, x.eager->data, size) == 0, "chain %d, order %d", chain, order);
            in_many_blocks += assembly.blocks > 2;
        }
        ck_assert(memcmp(tensor_load(test_arena, x.lazy)->data, x.eager->data, size) == 0);
        arena_rewind(test_arena, mark);
    }
    ck_assert_int_gt(in_many_blocks, CHAINS);
}
END_TEST

static void note_memory(void *most, const Tensor *block, const Runs *runs)
{
    (void)runs;
    *(int64_t *)most = max_int(*(int64_t *)most, block->count * element_width(block->type));
}

START_TEST(a_transposed_weight_goes_in_blocks_of_the_given_size)
{
    enum { BLOCK = 1 << 18 };
    start_evaluators(BLOCK);
    Twin x = STEP(OP_TRANSPOSE, NO_ATTRIBUTES, weight(TYPE_FLOAT, INTS(3001, 700)));
    int64_t most = 0;
    for_each_block(test_arena, x.lazy, BLOCKS_PLACED, note_memory, &most);
    ck_assert(most > 0 && most <= BLOCK);
}
END_TEST

SUITE(blocks, random_recipes_agree_by_blocks, a_transposed_weight_goes_in_blocks_of_the_given_size)
