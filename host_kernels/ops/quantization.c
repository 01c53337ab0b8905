/* Linear quantization, with a scale and zero point for the tensor, for each index of an axis, or for each block. */
#include "host_kernels/loops/groups.h"
#include "host_kernels/loops/real_math.h"
#include "host_kernels/loops/spans.h"
#include "src/tensor/compare.h"

#include <string.h>

static bool is_per_tensor(const Fact *scale)
{
    return scale->rank <= 1 && dim_is(fact_count(scale), 1);
}

static int64_t block_size(const Call *call)
{
    return attr_int(call->attributes, "block_size", 0);
}

static bool quantized_axis(const Call *call, int *axis)
{
    return call->version >= 13 && normalize_axis(attr_int(call->attributes, "axis", 1), call->in[0]->rank, axis);
}

static bool scale_fits(const Call *call, const Fact *x, const Fact *scale)
{
    int64_t block = block_size(call);
    int axis;
    if (is_per_tensor(scale))
        return true;
    if (!quantized_axis(call, &axis) || block < 0 || scale->rank != (block ? x->rank : 1))
        return false;
    if (!block)
        return dim_same(scale->dims[0], x->dims[axis]);
    for (int i = 0; i < x->rank; i++)
        if (scale->dims[i].offset != (i == axis ? ceil_div(x->dims[i].offset, block) : x->dims[i].offset))
            return false;
    return true;
}

/* Shapes matter only to `eval`, so they are checked once they are static. */
static bool infer_linear(Call *call, ElementType type)
{
    const Fact *x = call->in[0];
    const Fact *scale = call->in[1];
    const Fact *zero = input_fact(call, 2);
    call->out[0].type = type;
    infer_same_shape(call);
    if (type && !parameter_accepts(signature_output(call->signature, 0), type))
        return decline(call, "the result cannot be %s", element_name(type));
    if (!fact_is_static(x) || !fact_is_static(scale) || (zero && !fact_is_static(zero)))
        return true;
    bool paired = !zero || facts_same_shape(scale, zero) || (is_per_tensor(scale) && is_per_tensor(zero));
    return (paired && scale_fits(call, x, scale)) || decline(call, "the scale or zero point has the wrong shape");
}

/* A blocked parameter, with an element for each index of the axis. */
static Tensor *repeat_blocks(Call *call, const Tensor *parameter, Ints dims, int64_t block)
{
    Tensor *repeated = tensor_new(call->arena, parameter->type, dims);
    int64_t length = dims.at[1];
    int64_t inner = dims.at[3];
    for (int64_t line = 0; line < dims.at[0] * length; line++) {
        int64_t source = line / length * ceil_div(length, block) + line % length / block;
        memcpy(tensor_at(repeated, line * inner), tensor_at(parameter, source * inner),
               (size_t)(inner * element_width(parameter->type)));
    }
    return repeated;
}

/* Maps the input, scale and zero point, viewed as [outer, block, within the block, inner] so that they broadcast. */
static bool map_linear(Call *call, Tensor *y, SpanBody *body, const void *data)
{
    Arena *arena = call->arena;
    const Tensor *x = call->x[0];
    const Tensor *zero = input_tensor(call, 2);
    const Tensor *operands[] = {x, call->x[1], zero ? zero : tensor_zeros(arena, TYPE_UINT8, NO_INTS)};
    int axis;
    if (is_per_tensor(call->in[1]) || !quantized_axis(call, &axis))
        return map_spans(call, y, 3, operands, body, data);
    int64_t block = block_size(call);
    bool ragged = block && x->dims[axis] % block != 0;
    int64_t within = block && !ragged ? block : 1;
    Ints dims = INTS(tensor_span(x, 0, axis), x->dims[axis] / within, within, tensor_span(x, axis + 1, x->rank));
    Ints shape = INTS(block ? dims.at[0] : 1, dims.at[1], 1, block ? dims.at[3] : 1);
    operands[0] = tensor_view(arena, x, dims);
    for (int k = 1; k <= (zero ? 2 : 1); k++)
        operands[k] = ragged ? repeat_blocks(call, operands[k], dims, block) : tensor_view(arena, operands[k], shape);
    return map_spans(call, tensor_view(arena, y, dims), 3, operands, body, data);
}

static ElementType named_type(const Call *call, const char *attribute, ElementType fallback)
{
    int64_t number = attr_int(call->attributes, attribute, 0);
    return number ? element_type_of(number) : fallback;
}

static bool infer_dequantize(Call *call)
{
    return infer_linear(call, named_type(call, "output_dtype", call->version < 19 ? TYPE_FLOAT : call->in[1]->type));
}

static bool dequantize_span(const Span *span, const void *data)
{
    (void)data;
    double x[MAX_SPAN], scale[MAX_SPAN], zero[MAX_SPAN];
    float y[MAX_SPAN];
    span_reals(span, 0, x);
    span_reals(span, 1, scale);
    span_reals(span, 2, zero);
    for (int i = 0; i < span->length; i++)
        y[i] = (float)(x[i] - zero[i]) * (float)scale[i];
    span_put_floats(span, y);
    return true;
}

static bool eval_dequantize(Call *call)
{
    return map_linear(call, call->y[0], dequantize_span, NULL);
}

typedef struct Quantizer {
    ElementType precision; /* of the division */
    bool saturate;
} Quantizer;

static bool infer_quantize(Call *call)
{
    const Fact *zero = input_fact(call, 2);
    ElementType type = named_type(call, "output_dtype", zero ? zero->type : TYPE_UINT8);
    if (zero && zero->type && zero->type != type)
        return decline(call, "output_dtype is not the zero point's type");
    return infer_linear(call, type);
}

/* False if an integer would have to hold a NaN. */
static bool quantize_span(const Span *span, const void *data)
{
    const Quantizer *quantizer = data;
    ElementType precision = quantizer->precision;
    bool integer = is_integer(span->y->type);
    double limit = !integer && quantizer->saturate ? real_max(span->y->type) : INFINITY;
    double x[MAX_SPAN], scale[MAX_SPAN], zero[MAX_SPAN];
    span_reals(span, 0, x);
    span_reals(span, 1, scale);
    span_reals(span, 2, zero);
    for (int i = 0; i < span->length; i++) {
        double steps = round_to(precision, round_to(precision, x[i]) / round_to(precision, scale[i]));
        if (integer && isnan(steps))
            return false;
        steps = integer ? rint(steps) : steps;
        steps = zero[i] == 0 ? steps : steps + zero[i];
        x[i] = fabs(steps) > limit ? copysign(limit, steps) : steps;
    }
    span_put_reals(span, x);
    return true;
}

static bool quantize(Call *call, Tensor *y, ElementType precision)
{
    Quantizer quantizer = {precision, attr_int(call->attributes, "saturate", 1) != 0};
    return map_linear(call, y, quantize_span, &quantizer) || decline(call, "an element is NaN");
}

/* ONNX Runtime always divides in float32. From opset 23 the specification names a precision. */
static bool eval_quantize(Call *call)
{
    Tensor *y = call->y[0];
    ElementType scale = call->x[1]->type;
    ElementType precision =
        named_type(call, "precision", call->version >= 23 && fits_float(scale) ? scale : TYPE_FLOAT);
    if (!is_real(precision))
        return decline(call, "the precision is not a real type");
    if (precision == TYPE_FLOAT)
        return quantize(call, y, precision);
    Tensor *by_float = tensor_new(call->arena, y->type, tensor_dims(y));
    return quantize(call, y, precision) && quantize(call, by_float, TYPE_FLOAT) &&
           (tensor_equal(y, by_float) || !disputed(call, "QuantizeLinear in a precision other than float32"));
}

static bool infer_dynamic_quantize(Call *call)
{
    output_rank(call, 1, 0);
    output_rank(call, 2, 0);
    return infer_same_shape(call);
}

static bool eval_dynamic_quantize(Call *call)
{
    Arena *arena = call->arena;
    const Tensor *x = call->x[0];
    Groups whole = groups_along(arena, x, ints_range(arena, 0, x->rank));
    float low = (float)tensor_real(fold_groups(&whole, 0, real_smaller), 0);
    float high = (float)tensor_real(fold_groups(&whole, 0, real_larger), 0);
    float step = high == low ? 1 : (high - low) / UINT8_MAX;
    if (!isnormal(step))
        return decline(call, "the range gives no usable scale");
    Tensor *scale = call->y[1] = tensor_of_reals(arena, TYPE_FLOAT, NO_INTS, &(double){step});
    Tensor *zero = call->y[2] = tensor_of_reals(arena, TYPE_UINT8, NO_INTS, &(double){rintf(-low / step)});
    return map_spans(call, call->y[0], 3, (const Tensor *[]){x, scale, zero}, quantize_span, &(Quantizer){TYPE_FLOAT});
}

const Operator quantization_operators[] = {
    {OP_QUANTIZE_LINEAR, 1, 0, infer_quantize, eval_quantize},
    {OP_DEQUANTIZE_LINEAR, 1, DEFERRABLE, infer_dequantize, eval_dequantize},
    {OP_DYNAMIC_QUANTIZE_LINEAR, 1, 0, infer_dynamic_quantize, eval_dynamic_quantize},
    {0},
};
