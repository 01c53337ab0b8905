/* Arithmetic on broadcast operands, from left to right. With any number of them this is the mergeadd kernel. */
#include "host_kernels/loops/real_math.h"
#include "host_kernels/ops/binary.h"

/* False if there is no safe result. Overflow wraps, as it does in runtimes. */
typedef bool IntegerStep(ElementType type, int64_t *a, int64_t b);

typedef struct Arithmetic {
    double (*real)(double a, double b);
    IntegerStep *integer;
    FloatOp tuned;
} Arithmetic;

static double subtract(double a, double b)
{
    return a - b;
}

static double divide(double a, double b)
{
    return a / b;
}

static double floored_remainder(double a, double b)
{
    double remainder = fmod(a, b);
    return remainder == 0 ? copysign(0, b) : (remainder < 0) != (b < 0) ? remainder + b : remainder;
}

static double prelu(double x, double slope)
{
    return x < 0 ? x * slope : x;
}

static bool add_integers(ElementType type, int64_t *a, int64_t b)
{
    (void)type;
    *a = (int64_t)((uint64_t)*a + (uint64_t)b);
    return true;
}

static bool subtract_integers(ElementType type, int64_t *a, int64_t b)
{
    return add_integers(type, a, (int64_t)(0 - (uint64_t)b));
}

static bool multiply_integers(ElementType type, int64_t *a, int64_t b)
{
    (void)type;
    *a = (int64_t)((uint64_t)*a * (uint64_t)b);
    return true;
}

/* Processors trap on both of these. */
static bool can_divide(ElementType type, int64_t a, int64_t b)
{
    return b != 0 && !(b == -1 && is_signed(type) && a == integer_min(type));
}

static bool divide_integers(ElementType type, int64_t *a, int64_t b)
{
    if (!can_divide(type, *a, b))
        return false;
    *a = type == TYPE_UINT64 ? (int64_t)((uint64_t)*a / (uint64_t)b) : *a / b;
    return true;
}

static bool truncated_integer_remainder(ElementType type, int64_t *a, int64_t b)
{
    if (b == 0)
        return false;
    *a = type == TYPE_UINT64 ? (int64_t)((uint64_t)*a % (uint64_t)b) : b == -1 ? 0 : *a % b;
    return true;
}

static bool floored_integer_remainder(ElementType type, int64_t *a, int64_t b)
{
    if (!truncated_integer_remainder(type, a, b))
        return false;
    if (type != TYPE_UINT64 && *a != 0 && (*a < 0) != (b < 0))
        *a += b;
    return true;
}

static bool is_below(ElementType type, int64_t a, int64_t b)
{
    return type == TYPE_UINT64 ? (uint64_t)a < (uint64_t)b : a < b;
}

static bool smaller_integer(ElementType type, int64_t *a, int64_t b)
{
    *a = is_below(type, b, *a) ? b : *a;
    return true;
}

static bool larger_integer(ElementType type, int64_t *a, int64_t b)
{
    *a = is_below(type, *a, b) ? b : *a;
    return true;
}

static bool prelu_integer(ElementType type, int64_t *x, int64_t slope)
{
    return !is_below(type, *x, 0) || multiply_integers(type, x, slope);
}

static bool and_bits(ElementType type, int64_t *a, int64_t b)
{
    (void)type;
    *a &= b;
    return true;
}

static bool or_bits(ElementType type, int64_t *a, int64_t b)
{
    (void)type;
    *a |= b;
    return true;
}

static bool xor_bits(ElementType type, int64_t *a, int64_t b)
{
    (void)type;
    *a ^= b;
    return true;
}

static bool shift_left(ElementType type, int64_t *a, int64_t b)
{
    (void)type;
    *a = (uint64_t)b < 64 ? (int64_t)((uint64_t)*a << b) : 0;
    return true;
}

static bool shift_right(ElementType type, int64_t *a, int64_t b)
{
    uint64_t sign = is_below(type, *a, 0) ? UINT64_MAX : 0;
    *a = (int64_t)((uint64_t)b < 64 ? (((uint64_t)*a ^ sign) >> b) ^ sign : sign);
    return true;
}

static bool real_span(const Span *span, const void *data)
{
    const Arithmetic *arithmetic = data;
    double a[MAX_SPAN], b[MAX_SPAN];
    span_reals(span, 0, a);
    for (int k = 1; k < span->operands; k++) {
        span_reals(span, k, b);
        for (int i = 0; i < span->length; i++)
            a[i] = arithmetic->real(k == 1 ? a[i] : round_to(span->y->type, a[i]), b[i]);
    }
    span_put_reals(span, a);
    return true;
}

static bool integer_span(const Span *span, const void *data)
{
    const Arithmetic *arithmetic = data;
    int64_t a[MAX_SPAN], b[MAX_SPAN];
    span_ints(span, 0, a);
    for (int k = 1; k < span->operands; k++) {
        span_ints(span, k, b);
        for (int i = 0; i < span->length; i++)
            if (!arithmetic->integer(span->y->type, &a[i], b[i]))
                return false;
    }
    span_put_ints(span, a);
    return true;
}

static SpanBody *choose_body(const Arithmetic *arithmetic, ElementType type, const void **data)
{
    bool tuned = arithmetic->tuned && fits_float(type);
    *data = tuned ? (const void *)&arithmetic->tuned : arithmetic;
    return tuned ? float_span : is_real(type) ? real_span : integer_span;
}

static bool run(Call *call, const Arithmetic *arithmetic)
{
    const void *data;
    SpanBody *body = choose_body(arithmetic, call->y[0]->type, &data);
    return map_operands(call, body, data) || decline(call, "an integer division is by zero, or overflows");
}

static bool eval_arithmetic(Call *call)
{
    return run(call, call->op->detail);
}

static bool all_nonnegative(Call *call)
{
    for (int i = 0; i < call->input_count; i++)
        if (!is_nonnegative(call, call->in[i]))
            return false;
    return true;
}

static bool infer_add(Call *call)
{
    call->out[0].nonnegative = call->out[0].type == TYPE_INT64 && all_nonnegative(call) &&
                               (holds_sizes(call, call->in[0]) || holds_sizes(call, call->in[1]));
    return infer_broadcast(call);
}

static bool infer_division(Call *call)
{
    call->may_decline = !is_real(call->out[0].type);
    call->out[0].nonnegative = all_nonnegative(call);
    return infer_broadcast(call);
}

static bool truncates(const Call *call)
{
    return attr_int(call->attributes, "fmod", 0);
}

static bool infer_mod(Call *call)
{
    return infer_division(call) && (truncates(call) || call->version >= 28 || !is_real(call->out[0].type) ||
                                    decline(call, "before opset 28, reals need fmod=1"));
}

static bool eval_mod(Call *call)
{
    if (truncates(call))
        return run(call, &(Arithmetic){fmod, truncated_integer_remainder});
    return run(call, &(Arithmetic){floored_remainder, floored_integer_remainder});
}

static int shift_direction(const Call *call)
{
    return attr_choice(call->attributes, "direction", CHOICES("LEFT", "RIGHT"));
}

static bool infer_shift(Call *call)
{
    return shift_direction(call) >= 0 ? infer_broadcast(call) : invalid(call, "the direction is not LEFT or RIGHT");
}

static bool eval_shift(Call *call)
{
    return run(call, &(Arithmetic){.integer = shift_direction(call) ? shift_right : shift_left});
}

/* And and Or: one operand that is all false, or all true, decides the result. */
static bool infer_logic(Call *call)
{
    for (int i = 0; i < 2; i++) {
        Tensor *fill = call->in[1 - i]->constant ? call->in[i]->fill : fact_fill(call->arena, call->in[i]);
        if (fill && tensor_int(fill, 0) == (call->op->kind == OP_OR))
            call->out[0].fill = fill;
    }
    return infer_broadcast(call);
}

static bool infer_merge(Call *call)
{
    if (call->input_count == 1) {
        call->out[0] = *call->in[0];
        return true;
    }
    if (!infer_broadcast(call))
        return false;
    if (fact_is_static(&call->out[0]) && dim_is_constant(fact_count(&call->out[0])))
        call->work = saturating_mul(fact_count(&call->out[0]).offset, call->input_count);
    call->out[0].nonnegative = (call->op->kind == OP_MIN || call->op->kind == OP_MAX) && all_nonnegative(call);
    return true;
}

static const Arithmetic addition = {real_add, add_integers, FLOAT_ADD};
static const Arithmetic division = {divide, divide_integers, FLOAT_DIV};

static bool eval_mean(Call *call)
{
    Tensor *y = call->y[0];
    Tensor *count =
        tensor_of_ints(call->arena, is_real(y->type) ? TYPE_FLOAT : TYPE_INT64, NO_INTS, &(int64_t){call->input_count});
    const void *data;
    SpanBody *body = choose_body(&division, y->type, &data);
    return run(call, &addition) && map_spans(call, y, 2, (const Tensor *[]){y, count}, body, data);
}

static Dim fold_dims(const Call *call, const Dim *x, Dim (*step)(Dim a, Dim b))
{
    Dim result = x[0];
    for (int i = 1; i < call->input_count; i++)
        result = step(result, x[i]);
    return result;
}

static Dim symbolic_add(const Call *call, const Dim *x)
{
    return fold_dims(call, x, dim_add);
}

static Dim symbolic_sub(const Call *call, const Dim *x)
{
    return fold_dims(call, x, dim_sub);
}

/* Also And. Zero times the unknown is zero. */
static Dim symbolic_mul(const Call *call, const Dim *x)
{
    return dim_is(x[0], 0) || dim_is(x[1], 0) ? dim_of(0) : fold_dims(call, x, dim_mul);
}

static Dim symbolic_div(const Call *call, const Dim *x)
{
    if (dim_at_most(x[1], dim_of(-1)))
        return dim_sub(dim_of(0), dim_trunc_div(x[0], dim_sub(dim_of(0), x[1])));
    return dim_is(x[1], 0) ? dim_unknown() : fold_dims(call, x, dim_trunc_div);
}

static Dim symbolic_mod(const Call *call, const Dim *x)
{
    if (truncates(call) && !dim_at_most(dim_of(0), x[0]))
        return dim_unknown();
    return dim_is(x[1], 0) || !dim_at_most(dim_of(0), x[1]) ? dim_unknown() : dim_mod(x[0], x[1]);
}

static Dim symbolic_min(const Call *call, const Dim *x)
{
    return fold_dims(call, x, dim_min);
}

static Dim symbolic_max(const Call *call, const Dim *x)
{
    return fold_dims(call, x, dim_max);
}

static Dim symbolic_or(const Call *call, const Dim *x)
{
    return dim_is(x[0], 1) || dim_is(x[1], 1) ? dim_of(1) : symbolic_max(call, x);
}

static Dim symbolic_xor(const Call *call, const Dim *x)
{
    return dim_sub(symbolic_max(call, x), symbolic_min(call, x));
}

static const Arithmetic subtraction = {subtract, subtract_integers, FLOAT_SUB};
static const Arithmetic multiplication = {real_multiply, multiply_integers, FLOAT_MUL};
static const Arithmetic minimum = {real_smaller, smaller_integer, FLOAT_MIN};
static const Arithmetic maximum = {real_larger, larger_integer, FLOAT_MAX};
static const Arithmetic rectifier = {prelu, prelu_integer};
static const Arithmetic conjunction = {.integer = and_bits};
static const Arithmetic disjunction = {.integer = or_bits};
static const Arithmetic difference = {.integer = xor_bits};

const Operator arithmetic_operators[] = {
    {OP_SUM, 1, POINTWISE | ACCEPTS_INTEGERS, infer_merge, eval_arithmetic, &addition, symbolic_add},
    {OP_MEAN, 1, POINTWISE | ACCEPTS_INTEGERS, infer_merge, eval_mean},
    {OP_MIN, 1, POINTWISE | ACCEPTS_INTEGERS, infer_merge, eval_arithmetic, &minimum, symbolic_min},
    {OP_MAX, 1, POINTWISE | ACCEPTS_INTEGERS, infer_merge, eval_arithmetic, &maximum, symbolic_max},

    OLD_AND_NEW(OP_ADD, infer_add, eval_arithmetic, &addition, symbolic_add),
    OLD_AND_NEW(OP_SUB, infer_broadcast, eval_arithmetic, &subtraction, symbolic_sub),
    OLD_AND_NEW(OP_MUL, infer_broadcast, eval_arithmetic, &multiplication, symbolic_mul),
    OLD_AND_NEW(OP_DIV, infer_division, eval_arithmetic, &division, symbolic_div),
    OLD_AND_NEW(OP_PRELU, infer_broadcast, eval_arithmetic, &rectifier, NULL),
    {OP_MOD, 1, POINTWISE, infer_mod, eval_mod, NULL, symbolic_mod},

    OLD_AND_NEW(OP_AND, infer_logic, eval_arithmetic, &conjunction, symbolic_mul),
    OLD_AND_NEW(OP_OR, infer_logic, eval_arithmetic, &disjunction, symbolic_or),
    OLD_AND_NEW(OP_XOR, infer_broadcast, eval_arithmetic, &difference, symbolic_xor),
    {OP_BITWISE_AND, 1, POINTWISE, infer_broadcast, eval_arithmetic, &conjunction},
    {OP_BITWISE_OR, 1, POINTWISE, infer_broadcast, eval_arithmetic, &disjunction},
    {OP_BITWISE_XOR, 1, POINTWISE, infer_broadcast, eval_arithmetic, &difference},
    {OP_BIT_SHIFT, 1, POINTWISE, infer_shift, eval_shift},
    {0},
};
