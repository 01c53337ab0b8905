/* What ONNX Runtime's quantizers leave. Its own kernels take short cuts, and may differ from these by a step. */
#include "host_kernels/evaluator.h"
#include "host_kernels/loops/steps.h"
#include "host_kernels/loops/working.h"
#include "host_kernels/ops/microsoft.h"

bool computes_quantized(Call *call)
{
    return call->evaluator->follow_specification || decline_for(call, REASON_QUANTIZED, "");
}

const Tensor *step_dequantize(Call *call, const Tensor *x, const Tensor *scale, const Tensor *zero)
{
    const Tensor *centred = step_cast(call, x, TYPE_FLOAT);
    if (zero)
        centred = STEP(call, OP_SUB, centred, step_cast(call, zero, TYPE_FLOAT));
    return STEP(call, OP_MUL, centred, step_cast(call, scale, TYPE_FLOAT));
}

/* An input that is followed by its scale and zero point. */
static const Tensor *dequantized_input(Call *call, int input)
{
    return step_dequantize(call, call->x[input], input_tensor(call, input + 1), input_tensor(call, input + 2));
}

/* The output's scale is the input `scale`, and its zero point the next. */
static bool deliver_quantized(Call *call, const Tensor *y, int scale)
{
    const Tensor *zero = input_tensor(call, scale + 1);
    zero = zero ? step_reshape(call, zero, NO_INTS) : tensor_zeros(call->arena, call->out[0].type, NO_INTS);
    return deliver(call, 0,
                   STEP(call, OP_QUANTIZE_LINEAR, y, step_reshape(call, real_input(call, scale), NO_INTS), zero));
}

static Attributes axis_attribute(Call *call, int64_t fallback)
{
    return attributes_copy(call->arena,
                           ATTRIBUTES(int_attribute("axis", attr_int(call->attributes, "axis", fallback))));
}

bool eval_linear_quantization(Call *call)
{
    OpKind kind = call->op->kind == OP_MS_QUANTIZE_LINEAR ? OP_QUANTIZE_LINEAR : OP_DEQUANTIZE_LINEAR;
    return computes_quantized(call) &&
           deliver(call, 0, APPLY(call, kind, axis_attribute(call, 1), call->x[0], call->x[1], input_tensor(call, 2)));
}

bool eval_quantized_binary(Call *call)
{
    OpKind kind = call->op->kind == OP_MS_QLINEAR_ADD ? OP_ADD : OP_MUL;
    return computes_quantized(call) &&
           deliver_quantized(call, STEP(call, kind, dequantized_input(call, 0), dequantized_input(call, 3)), 6);
}

bool eval_quantized_activation(Call *call)
{
    OpKind kind = call->op->kind == OP_MS_QLINEAR_SIGMOID ? OP_SIGMOID : OP_LEAKY_RELU;
    return computes_quantized(call) &&
           deliver_quantized(call, APPLY(call, kind, call->attributes, dequantized_input(call, 0)), 3);
}

/* Before opset 13, a Softmax spans all the axes from `axis` on. */
bool eval_quantized_softmax(Call *call)
{
    if (!computes_quantized(call))
        return false;
    const Tensor *x = dequantized_input(call, 0);
    Attributes axis = axis_attribute(call, -1);
    const Tensor *y =
        attr_int(call->attributes, "opset", 13) >= 13
            ? APPLY(call, OP_SOFTMAX, axis, x)
            : step_reshape(call, STEP(call, OP_SOFTMAX, APPLY(call, OP_FLATTEN, axis, x)), tensor_dims(call->x[0]));
    return deliver_quantized(call, y, 3);
}

bool eval_quantized_global_pool(Call *call)
{
    if (!computes_quantized(call))
        return false;
    int count = call->x[0]->rank - 2, first = attr_int(call->attributes, "channels_last", 0) ? 1 : 2;
    Tensor *axes = tensor_new(call->arena, TYPE_INT64, INTS(count));
    for (int i = 0; i < count; i++)
        tensor_set_int(axes, i, first + i);
    return deliver_quantized(call, STEP(call, OP_REDUCE_MEAN, dequantized_input(call, 0), axes), 3);
}

bool eval_quantized_concat(Call *call)
{
    if (!computes_quantized(call))
        return false;
    int count = call->input_count / 3;
    const Tensor **parts = NEW(call->arena, const Tensor *, count);
    for (int i = 0; i < count; i++)
        parts[i] = dequantized_input(call, 2 + 3 * i);
    return deliver_quantized(call, apply(call, OP_CONCAT, call->attributes, count, parts), 0);
}

const Tensor *scaled_product(Call *call, Quantized a, Quantized b, const Tensor *integer_bias)
{
    const Tensor *sums = step_add(call, STEP(call, OP_MATMUL_INTEGER, a.codes, b.codes, a.zero, b.zero), integer_bias);
    const Tensor *scale =
        STEP(call, OP_MUL, step_cast(call, a.scale, TYPE_FLOAT), step_cast(call, b.scale, TYPE_FLOAT));
    return step_dequantize(call, sums, scale, NULL);
}

Quantized quantized_input(const Call *call, int codes, int scale, int zero)
{
    return (Quantized){input_tensor(call, codes), input_tensor(call, scale), input_tensor(call, zero)};
}

bool eval_integer_to_float(Call *call)
{
    if (!computes_quantized(call))
        return false;
    const Tensor *y = scaled_product(call, quantized_input(call, 0, 2, 4), quantized_input(call, 1, 3, 5), NULL);
    return deliver(call, 0, step_add(call, y, real_input(call, 6)));
}

bool eval_dynamic_matmul(Call *call)
{
    const Fact *parts = computes_quantized(call)
                            ? apply_to_facts(call, OP_DYNAMIC_QUANTIZE_LINEAR, NO_ATTRIBUTES, 1, call->in, 3)
                            : NULL;
    if (!parts)
        return false;
    if (!parts[0].constant || !parts[1].constant || !parts[2].constant)
        return decline(call, "its input cannot be quantized");
    Quantized a = {parts[0].constant, parts[1].constant, parts[2].constant};
    return deliver(call, 0,
                   step_add(call, scaled_product(call, a, quantized_input(call, 1, 2, 3), NULL), real_input(call, 4)));
}

bool eval_quantized_gemm(Call *call)
{
    if (!computes_quantized(call))
        return false;
    Quantized a = quantized_input(call, 0, 1, 2), b = quantized_input(call, 3, 4, 5);
    a.codes = attr_int(call->attributes, "transA", 0) ? STEP(call, OP_TRANSPOSE, a.codes) : a.codes;
    b.codes = attr_int(call->attributes, "transB", 0) ? STEP(call, OP_TRANSPOSE, b.codes) : b.codes;
    const Tensor *y =
        step_scale(call, scaled_product(call, a, b, input_tensor(call, 6)), attr_float(call->attributes, "alpha", 1));
    return input_tensor(call, 7) ? deliver_quantized(call, y, 7) : deliver(call, 0, y);
}

/* A matrix whose rows are quantized in blocks, each with a scale and a zero point. */
typedef struct Blocks {
    Quantized parts;
    int64_t rows, columns, size;
    int bits; /* of each number that a uint8 packs, from its low end */
} Blocks;

static int64_t row_capacity(const Blocks *blocks, const Tensor *part)
{
    return part->count % blocks->rows ? 0
                                      : part->count / blocks->rows * (part->type == TYPE_UINT8 ? 8 / blocks->bits : 1);
}

static double unpacked(const Blocks *blocks, const Tensor *part, int64_t index)
{
    if (part->type != TYPE_UINT8)
        return tensor_real(part, index);
    int64_t bit = index * blocks->bits;
    return ((const uint8_t *)part->data)[bit / 8] >> bit % 8 & ((1 << blocks->bits) - 1);
}

static const Tensor *dequantize_blocks(Call *call, const Blocks *blocks)
{
    const Tensor *codes = blocks->parts.codes, *scales = blocks->parts.scale, *zeros = blocks->parts.zero;
    if (blocks->rows < 1 || blocks->size < 1 || (blocks->bits != 2 && blocks->bits != 4 && blocks->bits != 8)) {
        decline(call, "an attribute is out of range");
        return NULL;
    }
    int64_t count = ceil_div(blocks->columns, blocks->size);
    int64_t code_stride = row_capacity(blocks, codes), zero_stride = zeros ? row_capacity(blocks, zeros) : count;
    if (code_stride < blocks->columns || row_capacity(blocks, scales) != count || zero_stride < count) {
        decline(call, "the blocks do not fit their scales");
        return NULL;
    }
    Tensor *matrix = scratch_tensor(call, TYPE_FLOAT, INTS(blocks->rows, blocks->columns));
    double middle = codes->type == TYPE_UINT8 ? 1 << (blocks->bits - 1) : 0;
    for (int64_t row = 0; matrix && row < blocks->rows; row++) {
        float *reals = tensor_at(matrix, row * blocks->columns);
        for (int64_t block = 0, column = 0; block < count; block++) {
            double scale = tensor_real(scales, row * count + block);
            double zero = zeros ? unpacked(blocks, zeros, row * zero_stride + block) : middle;
            for (int64_t i = 0; i < blocks->size && column < blocks->columns; i++, column++)
                reals[column] = (float)((unpacked(blocks, codes, row * code_stride + column) - zero) * scale);
        }
    }
    return matrix;
}

static Blocks blocks_of(const Call *call, Quantized parts, int64_t rows, int64_t columns, int64_t usual_size)
{
    int64_t bits = attr_int(call->attributes, "bits", 4);
    return (Blocks){parts, rows, columns, attr_int(call->attributes, "block_size", usual_size),
                    bits > 0 && bits <= 8 ? (int)bits : 0};
}

bool eval_matmul_nbits(Call *call)
{
    if (!computes_quantized(call))
        return false;
    if (input_tensor(call, 4) || attr_int(call->attributes, "weight_prepacked", 0))
        return decline_for(call, REASON_NO_KERNEL, " for reordered weights");
    const Tensor *x = real_input(call, 0);
    int64_t depth = x->dims[x->rank - 1];
    if (depth != attr_int(call->attributes, "K", 0))
        return invalid(call, "the input does not have K columns");
    Blocks blocks = blocks_of(call, quantized_input(call, 1, 2, 3), attr_int(call->attributes, "N", 0), depth, 0);
    const Tensor *weights = dequantize_blocks(call, &blocks);
    const Tensor *y = APPLY(call, OP_GEMM, ATTRIBUTES(int_attribute("transB", 1)),
                            step_reshape(call, x, INTS(-1, depth)), weights, real_input(call, 5));
    return y && call->y[0] && deliver(call, 0, step_reshape(call, y, tensor_dims(call->y[0])));
}

/* Gather takes no 4-bit type, and here a uint8 would mean packed numbers. */
static ElementType byte_type(const Tensor *codes)
{
    return codes->type == TYPE_UINT8 ? TYPE_UINT8 : TYPE_INT8;
}

bool eval_quantized_gather(Call *call)
{
    const Tensor *table = call->x[0], *rows = call->x[1], *zeros = input_tensor(call, 3), *y = call->y[0];
    int64_t axis = attr_int(call->attributes, "quantize_axis", 1);
    if (!computes_quantized(call))
        return false;
    if (!y || table->rank != 2 || attr_int(call->attributes, "gather_axis", 0) != 0 || (axis != 1 && axis != -1))
        return decline_for(call, REASON_NO_KERNEL, " for anything but the rows of a matrix");
    Quantized picked = {STEP(call, OP_GATHER, step_cast(call, table, byte_type(table)), rows),
                        STEP(call, OP_GATHER, call->x[2], rows),
                        zeros ? STEP(call, OP_GATHER, step_cast(call, zeros, byte_type(zeros)), rows) : NULL};
    if (call->reason.kind)
        return false;
    Blocks blocks = blocks_of(call, picked, rows->count, y->dims[y->rank - 1], 128);
    return deliver(call, 0, step_reshape(call, dequantize_blocks(call, &blocks), tensor_dims(y)));
}
