/* Conversions between element types. */
#include "host_kernels/evaluator.h"
#include "host_kernels/loops/spans.h"
#include "src/os/locale.h"

#include <errno.h>
#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

typedef enum Rounding { ROUND_UP, ROUND_DOWN, ROUND_NEAREST } Rounding;

typedef struct Conversion {
    ElementType to;
    bool saturate;
    bool saturate_infinity;
    int rounding; /* for float8e8m0 */
    bool must_run;
} Conversion;

enum { MAX_NUMBER_TEXT = 128 };

static Conversion conversion_of(const Call *call)
{
    ElementType to = call->out[0].type;
    return (Conversion){to, attr_int(call->attributes, "saturate", 1) != 0,
                        call->version >= 24 || element_info(to)->specials != SPECIALS_NAN_FOR_MINUS,
                        attr_choice(call->attributes, "round_mode", CHOICES("up", "down", "nearest")),
                        call->evaluator->must_run};
}

static bool is_float8(ElementType type)
{
    return is_real(type) && element_info(type)->bits == 8;
}

static bool is_narrow_integer(ElementType type)
{
    return is_integer(type) && element_info(type)->bits < 8;
}

/* A power of two in the range of float8e8m0, or NaN. */
static double round_to_exponent(const Conversion *conversion, double x)
{
    if (x < 0x1p-127 || x > 0x1p127)
        return !conversion->saturate ? NAN : x < 1 ? 0x1p-127 : 0x1p127;
    int exponent = 0;
    double fraction = frexp(x, &exponent);
    bool up =
        conversion->rounding == ROUND_UP ? fraction > 0.5 : conversion->rounding == ROUND_NEAREST && fraction >= 0.75;
    return isnan(x) ? NAN : ldexp(up ? 1 : 0.5, exponent);
}

static bool fits_integer(ElementType type, double x)
{
    return trunc(x) >= (double)integer_min(type) && x < (double)integer_max(type) + 1;
}

/* Prepares reals for store_reals. False if one has no defined result. */
static bool convert_reals(const Conversion *conversion, double *reals, int count)
{
    ElementType to = conversion->to;
    bool defined = true;
    if (to == TYPE_FLOAT8E8M0) {
        for (int i = 0; i < count; i++) {
            defined &= !(reals[i] < 0);
            reals[i] = round_to_exponent(conversion, reals[i]);
        }
    } else if (is_float8(to) && conversion->saturate) {
        double largest = real_max(to);
        for (int i = 0; i < count; i++)
            if (fabs(reals[i]) > largest && (isfinite(reals[i]) || conversion->saturate_infinity))
                reals[i] = copysign(largest, reals[i]);
    } else if (is_integer(to)) {
        /* Integers of under 8 bits wrap, as in ONNX Runtime. */
        ElementType range = is_narrow_integer(to) ? TYPE_INT32 : to;
        for (int i = 0; i < count && !conversion->must_run; i++)
            defined &= fits_integer(range, reals[i]);
    }
    return defined;
}

static bool real_span(const Span *span, const void *data)
{
    double reals[MAX_SPAN];
    int64_t ints[MAX_SPAN];
    span_reals(span, 0, reals);
    if (!convert_reals(data, reals, span->length))
        return false;
    if (is_narrow_integer(span->y->type)) {
        load_ints(TYPE_DOUBLE, reals, 1, span->length, ints);
        span_put_ints(span, ints);
    } else {
        span_put_reals(span, reals);
    }
    return true;
}

static bool integer_span(const Span *span, const void *data)
{
    (void)data;
    int64_t ints[MAX_SPAN];
    span_ints(span, 0, ints);
    span_put_ints(span, ints);
    return true;
}

/* The host program's locale may have a decimal comma. */
static void run_in_c_locale(const Call *call, void (*body)(void *data), void *data)
{
    if (!in_c_locale(body, data))
        env_fail(call->arena->env, STATUS_NO_MEMORY, "out of memory");
}

typedef struct Printing {
    const Tensor *x;
    int64_t index;
    char text[MAX_NUMBER_TEXT];
} Printing;

/* As ONNX Runtime writes it; the specification leaves the digits open. */
static void print_number(void *data)
{
    Printing *printing = data;
    const Tensor *x = printing->x;
    int64_t index = printing->index;
    char *text = printing->text;
    double real = tensor_real(x, index);
    if (x->type == TYPE_UINT64)
        snprintf(text, MAX_NUMBER_TEXT, "%" PRIu64, (uint64_t)tensor_int(x, index));
    else if (!is_real(x->type))
        snprintf(text, MAX_NUMBER_TEXT, "%" PRId64, tensor_int(x, index));
    else if (isfinite(real))
        snprintf(text, MAX_NUMBER_TEXT, "%.8g", real);
    else
        snprintf(text, MAX_NUMBER_TEXT, "%s", isnan(real) ? "NaN" : real < 0 ? "-INF" : "INF");
}

static bool print_numbers(Call *call)
{
    String *strings = call->y[0]->data;
    for (int64_t i = 0; i < call->x[0]->count; i++) {
        Printing printing = {call->x[0], i};
        run_in_c_locale(call, print_number, &printing);
        strings[i] = tensor_string(call->arena->env, printing.text, strlen(printing.text));
    }
    return true;
}

/* False unless the whole string is a number that the type can hold. */
static bool parse_number(const Conversion *conversion, String string, Tensor *y, int64_t index)
{
    char text[MAX_NUMBER_TEXT] = "";
    char *end;
    bool fits;
    if (string.size == 0 || string.size >= sizeof text)
        return false;
    memcpy(text, string.data, string.size);
    errno = 0;
    if (is_real(y->type)) {
        double real = strtod(text, &end);
        fits = convert_reals(conversion, &real, 1);
        tensor_set_real(y, index, real);
    } else {
        bool negative = strchr(text, '-') != NULL;
        int64_t integer = negative ? strtoll(text, &end, 10) : (int64_t)strtoull(text, &end, 10);
        fits = negative ? integer >= integer_min(y->type) : (uint64_t)integer <= integer_max(y->type);
        tensor_set_int(y, index, integer);
    }
    return fits && errno == 0 && end == text + string.size;
}

typedef struct Parsing {
    const Conversion *conversion;
    const Tensor *x;
    Tensor *y;
    bool parsed;
} Parsing;

static void parse_each(void *data)
{
    Parsing *job = data;
    const String *strings = job->x->data;
    for (int64_t i = 0; job->parsed && i < job->x->count; i++)
        job->parsed = parse_number(job->conversion, strings[i], job->y, i);
}

static bool parse_numbers(Call *call, const Conversion *conversion)
{
    Parsing job = {conversion, call->x[0], call->y[0], true};
    run_in_c_locale(call, parse_each, &job);
    return job.parsed || decline(call, "a string is not a number of type %s", element_name(conversion->to));
}

static bool is_fraction(double x)
{
    return x != trunc(x);
}

static bool is_infinite(double x)
{
    return isinf(x);
}

static bool has_element(const Tensor *x, bool (*holds)(double x))
{
    for (int64_t i = 0; i < x->count; i++)
        if (holds(tensor_real(x, i)))
            return true;
    return false;
}

static bool eval_cast(Call *call)
{
    Conversion conversion = conversion_of(call);
    ElementType from = call->x[0]->type;
    ElementType to = conversion.to;
    if (from == TYPE_STRING || to == TYPE_STRING)
        return to == TYPE_STRING ? print_numbers(call) : parse_numbers(call, &conversion);
    if (is_real(from) && is_narrow_integer(to) && has_element(call->x[0], is_fraction) &&
        disputed(call, "Cast of a fraction to an integer of under 8 bits"))
        return false;
    if (conversion.saturate && !conversion.saturate_infinity && has_element(call->x[0], is_infinite) &&
        disputed(call, "Cast of infinity to a float8 type without minus zero, before opset 24"))
        return false;
    if (fits_float(from) && fits_float(to))
        return map_spans(call, call->y[0], 1, call->x, float_span, &(FloatOp){FLOAT_NONE});
    /* By way of double, an int64 would be rounded to float twice. */
    bool by_integers = !is_real(from) && (!is_real(to) || (from == TYPE_INT64 && to == TYPE_FLOAT));
    return map_spans(call, call->y[0], 1, call->x, by_integers ? integer_span : real_span, &conversion) ||
           decline(call, "a value is out of the range of %s", element_name(to));
}

/* Opset 1 names the type. */
static ElementType target_type(const Call *call)
{
    String name = attr_string(call->attributes, "to", "");
    for (ElementType type = TYPE_FLOAT; type < TYPE_COUNT; type++)
        if (name.size == strlen(element_name(type)) && strncasecmp(name.data, element_name(type), name.size) == 0)
            return type;
    return element_type_of(attr_int(call->attributes, "to", 0));
}

/* Types the output. Where nothing changes, it is the input. */
static bool infer_conversion(Call *call, ElementType to)
{
    const Fact *x = call->in[0];
    call->out[0].type = to;
    infer_same_shape(call);
    if (!to || !parameter_accepts(signature_output(call->signature, 0), to))
        return decline(call, "this version cannot convert to %s", element_name(to));
    if (conversion_of(call).rounding < 0)
        return decline(call, "the rounding mode is not known");
    if (x->type == to)
        call->out[0] = *x;
    return true;
}

static bool infer_cast_to(Call *call, ElementType to)
{
    const Fact *x = call->in[0];
    call->may_decline = is_float8(to) || (is_real(x->type) && is_integer(to));
    call->out[0].nonnegative =
        to == TYPE_INT64 && x->type != TYPE_UINT64 && (x->nonnegative || is_unsigned(x->type) || x->type == TYPE_BOOL);
    return infer_conversion(call, to);
}

static bool infer_cast(Call *call)
{
    return infer_cast_to(call, target_type(call));
}

static Dim symbolic_cast(const Call *call, const Dim *x)
{
    if (call->out[0].type != TYPE_BOOL)
        return x[0];
    Answer zero = dim_equal(x[0], dim_of(0));
    return zero == ANSWER_UNKNOWN ? dim_unknown() : dim_of(zero == ANSWER_NO);
}

/* The second input gives only a type, so the result does not wait for it to be known. */
static bool infer_cast_like(Call *call)
{
    ElementType to = call->in[1]->type;
    if (!to)
        return infer_same_shape(call);
    if (call->in[0]->constant && call->in[1]->constant)
        return infer_cast_to(call, to);
    Attributes attributes = attributes_with(call->arena, call->attributes, int_attribute("to", to));
    const Fact *cast = apply_to_facts(call, OP_CAST, attributes, 1, call->in, 1);
    if (cast)
        call->out[0] = *cast;
    return cast != NULL;
}

static bool infer_bit_cast(Call *call)
{
    ElementType from = call->in[0]->type;
    ElementType to = target_type(call);
    call->may_decline = to == TYPE_BOOL;
    return infer_conversion(call, to) &&
           (!from || element_info(from)->bits == element_info(to)->bits ||
            invalid(call, "%s and %s differ in width", element_name(from), element_name(to)));
}

static bool eval_bit_cast(Call *call)
{
    Tensor *y = call->y[0];
    const uint8_t *bytes = call->x[0]->data;
    for (int64_t i = 0; y->type == TYPE_BOOL && i < y->count; i++)
        if (bytes[i] > 1)
            return decline(call, "a byte is neither true nor false");
    memcpy(y->data, bytes, (size_t)(y->count * element_width(y->type)));
    return true;
}

const Operator cast_operators[] = {
    {OP_CAST, 1, POINTWISE, infer_cast, eval_cast, NULL, symbolic_cast},
    {OP_CAST_LIKE, 1, DEFERRABLE, infer_cast_like, eval_cast},
    {OP_BIT_CAST, 1, POINTWISE, infer_bit_cast, eval_bit_cast},
    {0},
};
