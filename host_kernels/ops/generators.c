/* Operators that make a tensor from a few numbers. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/ops/binary.h"

#include <math.h>

static bool infer_constant_of_shape(Call *call)
{
    const Tensor *value = attr_find(call->attributes, "value") ? attr_tensor(call->attributes, "value")
                                                               : tensor_zeros(call->arena, TYPE_FLOAT, NO_INTS);
    if (!value)
        return decline(call, "its element type is not known");
    if (value->count != 1 || !parameter_accepts(signature_output(call->signature, 0), value->type))
        return decline(call, "its value must be one number of a type that this version has");
    if (!require_rank(call, 0, 0, 1))
        return false;
    Fact *out = &call->out[0];
    out->type = value->type;
    out->fill = tensor_view(call->arena, tensor_load(call->arena, value), NO_INTS);
    out->nonnegative = holds_sizes(call, out);
    Dims shape;
    if (input_dims(call, 0, &shape))
        output_shape(call, 0, shape);
    return true;
}

static bool eval_constant_of_shape(Call *call)
{
    Tensor *y = call->y[0];
    if (!y)
        return decline(call, "its shape is too long");
    fill_elements(y, 0, y->count, call->out[0].fill->data);
    return true;
}

enum { START, LIMIT, DELTA };

static bool is_at_least_zero(Call *call, int input)
{
    return call->in[input]->nonnegative || dim_at_most(dim_of(0), input_dim(call, input));
}

static bool infer_integer_range(Call *call, Dim *length)
{
    Dim zero = dim_of(0);
    Dim start = input_dim(call, START);
    Dim limit = input_dim(call, LIMIT);
    Dim delta = input_dim(call, DELTA);
    if (dim_is(delta, 0))
        return decline(call, "its step is 0");
    bool rises = is_at_least_zero(call, DELTA);
    if (!rises && !dim_at_most(delta, zero))
        return true;
    call->out[0].nonnegative = rises ? is_at_least_zero(call, START) : dim_at_most(dim_of(-1), limit);
    Dim span = rises ? dim_sub(limit, start) : dim_sub(start, limit);
    /* ONNX Runtime counts in doubles, which hold no more than this exactly. */
    Dim exact = dim_of((int64_t)1 << 53);
    bool rounded = dim_less(exact, span) == ANSWER_YES || dim_less(exact, dim_max(start, limit)) == ANSWER_YES ||
                   dim_less(dim_min(start, limit), dim_sub(zero, exact)) == ANSWER_YES;
    if (rounded && disputed(call, "the length of a Range beyond 2^53"))
        return false;
    *length = dim_ceil_div(span, rises ? delta : dim_sub(zero, delta));
    if (!(rises && dim_is(start, 0) && is_at_least_zero(call, LIMIT)))
        *length = dim_max(*length, zero);
    if (dim_is_constant(*length) && length->offset > 0 && length->offset <= MAX_SYMBOLIC_ELEMENTS) {
        Dim *elements = NEW(call->arena, Dim, length->offset);
        for (int i = 0; i < length->offset; i++)
            elements[i] = dim_add(start, dim_mul(delta, dim_of(i)));
        output_symbolic_value(call, 0, (Dims){elements, (int)length->offset});
    }
    return true;
}

/* The type in which a Range of reals computes. */
static ElementType stash_type(const Call *call)
{
    ElementType type = call->out[0].type;
    bool narrow = type == TYPE_FLOAT16 || type == TYPE_BFLOAT16;
    return narrow ? element_type_of(attr_int(call->attributes, "stash_type", TYPE_FLOAT)) : type;
}

static bool infer_real_range(Call *call, Dim *length)
{
    double start;
    double limit;
    double delta;
    if (!input_real(call, START, &start) || !input_real(call, LIMIT, &limit) || !input_real(call, DELTA, &delta))
        return true;
    ElementType type = stash_type(call);
    if (type != TYPE_FLOAT && type != TYPE_DOUBLE)
        return decline(call, "its stash_type is not float or double");
    double steps = ceil((limit - start) / delta);
    if (!isfinite(steps) || !isfinite(delta) || steps > 0x1p53)
        return decline(call, "its length is not finite");
    if (steps > 0 && steps != ceil(round_to(type, limit - start) / delta) &&
        disputed(call, "the length of a Range that rounding decides"))
        return false;
    *length = dim_of(steps > 0 ? (int64_t)steps : 0);
    return true;
}

static bool infer_range(Call *call)
{
    for (int i = START; i <= DELTA; i++)
        if (!require_count(call, i, 1))
            return false;
    Dim *length = output_rank(call, 0, 1);
    return is_integer(call->out[0].type) ? infer_integer_range(call, length) : infer_real_range(call, length);
}

static bool eval_real_range(Call *call, Tensor *y)
{
    const double most_drift = 1e-5;
    ElementType type = stash_type(call);
    double start = tensor_real(call->x[START], 0);
    double delta = tensor_real(call->x[DELTA], 0);
    double scale = fmax(fabs(start), fabs(tensor_real(call->x[LIMIT], 0)));
    double accumulated = start;
    for (int64_t i = 0; i < y->count; i++) {
        double element = round_to(type, start + (double)i * delta);
        if (fabs(accumulated - element) > most_drift * scale &&
            disputed(call, "a long Range of reals, whose rounding errors the runtime lets add up"))
            return false;
        tensor_set_real(y, i, element);
        accumulated = round_to(type, accumulated + delta);
    }
    return true;
}

static bool eval_range(Call *call)
{
    Tensor *y = call->y[0];
    if (!y)
        return decline(call, "its length overflows");
    if (is_real(y->type))
        return eval_real_range(call, y);
    int64_t start = tensor_int(call->x[START], 0);
    int64_t delta = tensor_int(call->x[DELTA], 0);
    for (int64_t i = 0; i < y->count; i++)
        tensor_set_int(y, i, start + i * delta);
    return true;
}

enum { INDICES, DEPTH, VALUES };

static bool infer_one_hot(Call *call)
{
    const Fact *indices = call->in[INDICES];
    if (!require_count(call, DEPTH, 1) || !require_count(call, VALUES, 2))
        return false;
    int axis;
    int64_t depth;
    if (!fact_has_rank(indices))
        return true;
    if (!checked_axis(call, attr_int(call->attributes, "axis", -1), indices->rank + 1, &axis))
        return false;
    Dim *dims = output_rank(call, 0, indices->rank + 1);
    for (int i = 0; i < indices->rank; i++)
        dims[i + (i >= axis)] = indices->dims[i];
    dims[axis] = input_int(call, DEPTH, &depth) ? dim_of(depth) : input_dim(call, DEPTH);
    return true;
}

static bool eval_one_hot(Call *call)
{
    const Tensor *indices = call->x[INDICES];
    Tensor *y = call->y[0];
    int axis = attribute_axis(call, -1, y->rank);
    int64_t depth = y->dims[axis];
    int64_t inner = tensor_span(y, axis + 1, y->rank);
    fill_elements(y, 0, y->count, tensor_at(call->x[VALUES], 0));
    for (int64_t i = 0; i < indices->count; i++) {
        double real = tensor_real(indices, i);
        if (real != trunc(real) && disputed(call, "a fractional index in OneHot"))
            return false;
        if (real < 0 && call->version < 11 && disputed(call, "a negative index in OneHot before opset 11"))
            return false;
        double index = trunc(real) < 0 && call->version >= 11 ? trunc(real) + (double)depth : trunc(real);
        if (index >= 0 && index < (double)depth)
            fill_elements(y, (i / inner * depth + (int64_t)index) * inner + i % inner, 1,
                          tensor_at(call->x[VALUES], 1));
    }
    return true;
}

static void draw_diagonal(const Call *call, Tensor *y)
{
    int64_t diagonal = attr_int(call->attributes, "k", 0);
    fill_elements(y, 0, y->count, NULL);
    for (int64_t row = 0; y->count > 0 && row < y->dims[0]; row++) {
        int64_t column = saturating_add(row, diagonal);
        if (column >= 0 && column < y->dims[1])
            tensor_set_int(y, row * y->dims[1] + column, 1);
    }
}

static bool infer_eye_like(Call *call)
{
    enum { MOST_DRAWN_BY_INFERENCE = 1 << 14 };
    const Fact *like = call->in[0];
    ElementType type = element_type_of(attr_int(call->attributes, "dtype", like->type));
    if (!require_rank(call, 0, 2, 2))
        return false;
    output_shape(call, 0, DIMS(fact_dim(like, 0), fact_dim(like, 1)));
    if (!type || !parameter_accepts(signature_output(call->signature, 0), type))
        return decline(call, "its element type is not known");
    call->out[0].type = type;
    /* The input's elements do not matter, so its shape is enough. */
    Ints dims;
    int64_t count;
    if (fact_static_dims(call->arena, like, &dims) && shape_count(dims, &count) && count <= MOST_DRAWN_BY_INFERENCE) {
        call->out[0].constant = tensor_new(call->arena, type, dims);
        draw_diagonal(call, call->out[0].constant);
    }
    return true;
}

static bool eval_eye_like(Call *call)
{
    draw_diagonal(call, call->y[0]);
    return true;
}

const Operator generator_operators[] = {
    {OP_CONSTANT_OF_SHAPE, 9, DEFERRABLE, infer_constant_of_shape, eval_constant_of_shape},
    {OP_RANGE, 11, 0, infer_range, eval_range},
    {OP_ONE_HOT, 9, 0, infer_one_hot, eval_one_hot},
    {OP_EYE_LIKE, 9, DEFERRABLE, infer_eye_like, eval_eye_like},
    {0},
};
