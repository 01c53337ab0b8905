/* Comparisons, and the operators that choose between their operands: Where and Clip. */
#include "host_kernels/loops/real_math.h"
#include "host_kernels/ops/binary.h"

#include <float.h>
#include <string.h>

/* A comparison is the set of outcomes for which it holds. A NaN has none of them. */
enum { BELOW = 1, SAME = 2, ABOVE = 4 };
#define OUTCOME(a, b) ((a) < (b) ? BELOW : (a) > (b) ? ABOVE : (a) == (b) ? SAME : 0)

static int holds_for(const Call *call)
{
    return *(const int *)call->op->detail;
}

static bool compare_span(const Span *span, const void *data)
{
    int holds = *(const int *)data;
    ElementType type = span->x[0]->type;
    uint8_t *y = span_result(span, 0);
    if (type == TYPE_STRING) {
        for (int i = 0; i < span->length; i++)
            y[i] = string_equal(*(const String *)span_operand(span, 0, i), *(const String *)span_operand(span, 1, i));
    } else if (is_real(type)) {
        double a[MAX_SPAN], b[MAX_SPAN];
        span_reals(span, 0, a);
        span_reals(span, 1, b);
        for (int i = 0; i < span->length; i++)
            y[i] = (holds & OUTCOME(a[i], b[i])) != 0;
    } else {
        int64_t a[MAX_SPAN], b[MAX_SPAN];
        int64_t flip = type == TYPE_UINT64 ? INT64_MIN : 0;
        span_ints(span, 0, a);
        span_ints(span, 1, b);
        for (int i = 0; i < span->length; i++)
            y[i] = (holds & OUTCOME(a[i] ^ flip, b[i] ^ flip)) != 0;
    }
    return true;
}

static bool eval_comparison(Call *call)
{
    return map_operands(call, compare_span, call->op->detail);
}

/* 1 or 0 if the comparison is the same for all `possible` outcomes. */
static Dim verdict(const Call *call, int possible)
{
    int holds = holds_for(call) & possible;
    return holds == possible ? dim_of(1) : holds == 0 ? dim_of(0) : dim_unknown();
}

static Dim symbolic_comparison(const Call *call, const Dim *x)
{
    return verdict(call, (dim_less(x[0], x[1]) != ANSWER_NO ? BELOW : 0) |
                             (dim_equal(x[0], x[1]) != ANSWER_NO ? SAME : 0) |
                             (dim_less(x[1], x[0]) != ANSWER_NO ? ABOVE : 0));
}

/* A tensor with no negative element, against a bound of at most 0. */
static bool infer_comparison(Call *call)
{
    for (int i = 0; i < 2; i++) {
        const Tensor *bound = call->in[i]->nonnegative ? fact_fill(call->arena, call->in[1 - i]) : NULL;
        if (!bound || tensor_real(bound, 0) > 0)
            continue;
        Dim result = verdict(call, (i == 0 ? ABOVE : BELOW) | (tensor_real(bound, 0) == 0 ? SAME : 0));
        if (dim_is_constant(result))
            call->out[0].fill = tensor_of_ints(call->arena, TYPE_BOOL, NO_INTS, &result.offset);
    }
    return infer_broadcast(call);
}

static bool infer_where(Call *call)
{
    const Fact *condition = call->in[0];
    const Tensor *choice = condition->constant && condition->constant->count > SMALL_TENSOR_BYTES
                               ? NULL
                               : fact_fill(call->arena, condition);
    const Fact *chosen = choice ? call->in[tensor_int(choice, 0) ? 1 : 2] : NULL;
    if (chosen && (chosen->fill || dim_is(fact_count(chosen), 1)))
        call->out[0].fill = fact_fill(call->arena, chosen);
    call->out[0].nonnegative = is_nonnegative(call, call->in[1]) && is_nonnegative(call, call->in[2]);
    return infer_broadcast(call);
}

static inline void choose_elements(const Span *span, size_t width)
{
    const int64_t *steps = span->row->steps;
    const uint8_t *condition = span_operand(span, 0, 0);
    const char *yes = span_operand(span, 1, 0);
    const char *no = span_operand(span, 2, 0);
    char *y = span_result(span, 0);
    for (size_t i = 0; i < (size_t)span->length; i++)
        memcpy(y + i * width, condition[i * steps[0]] ? yes + i * steps[1] * width : no + i * steps[2] * width, width);
}

static bool where_span(const Span *span, const void *data)
{
    (void)data;
    size_t width = (size_t)element_width(span->y->type);
    if (width == sizeof(float))
        choose_elements(span, sizeof(float)); /* a constant width makes each copy one move */
    else
        choose_elements(span, width);
    return true;
}

static bool eval_where(Call *call)
{
    return map_inputs(call, where_span, NULL);
}

static Dim symbolic_where(const Call *call, const Dim *x)
{
    (void)call;
    if (dim_is_constant(x[0]))
        return x[0].offset ? x[1] : x[2];
    return dim_same(x[1], x[2]) ? x[1] : dim_unknown();
}

/* Bound 1 is the lower and bound 2 the upper. One that is not given is the type's largest finite value. */
static double real_bound(Call *call, int index)
{
    double sign = index == 1 ? -1 : 1;
    double bound = sign * real_max(call->in[0]->type);
    if (call->version < 11)
        return attr_float(call->attributes, index == 1 ? "min" : "max", (float)sign * FLT_MAX);
    input_real(call, index, &bound);
    return bound;
}

static bool infer_clip(Call *call)
{
    if (!require_count(call, 1, 1) || !require_count(call, 2, 1))
        return false;
    infer_same_shape(call);
    return !is_real(call->in[0]->type) || !(isnan(real_bound(call, 1)) || isnan(real_bound(call, 2))) ||
           decline(call, "a bound is NaN");
}

static double clip(const double *x, const void *data)
{
    const double *bounds = data;
    return real_smaller(real_larger(x[0], bounds[0]), bounds[1]);
}

static bool clip_integer_span(const Span *span, const void *data)
{
    const int64_t *bounds = data;
    int64_t flip = span->y->type == TYPE_UINT64 ? INT64_MIN : 0;
    int64_t x[MAX_SPAN];
    span_ints(span, 0, x);
    for (int i = 0; i < span->length; i++)
        x[i] = min_int(max_int(x[i] ^ flip, bounds[0] ^ flip), bounds[1] ^ flip) ^ flip;
    span_put_ints(span, x);
    return true;
}

static bool eval_clip(Call *call)
{
    Tensor *y = call->y[0];
    if (is_real(y->type)) {
        map_formula(call, y, 1, call->x, clip, (const double[]){real_bound(call, 1), real_bound(call, 2)});
        return true;
    }
    int64_t bounds[] = {integer_min(y->type), (int64_t)integer_max(y->type)};
    input_int(call, 1, &bounds[0]);
    input_int(call, 2, &bounds[1]);
    return map_spans(call, y, 1, call->x, clip_integer_span, bounds);
}

static Dim symbolic_clip(const Call *call, const Dim *x)
{
    Dim raised = input_fact(call, 1) ? dim_max(x[0], x[1]) : x[0];
    return input_fact(call, 2) ? dim_min(raised, x[2]) : raised;
}

#define HOLDS_FOR(outcomes) \
    &(const int)            \
    {                       \
        outcomes            \
    }

const Operator comparison_operators[] = {
    OLD_AND_NEW(OP_EQUAL, infer_comparison, eval_comparison, HOLDS_FOR(SAME), symbolic_comparison),
    OLD_AND_NEW(OP_LESS, infer_comparison, eval_comparison, HOLDS_FOR(BELOW), symbolic_comparison),
    OLD_AND_NEW(OP_GREATER, infer_comparison, eval_comparison, HOLDS_FOR(ABOVE), symbolic_comparison),
    {OP_LESS_OR_EQUAL, 1, POINTWISE, infer_comparison, eval_comparison, HOLDS_FOR(BELOW | SAME), symbolic_comparison},
    {OP_GREATER_OR_EQUAL, 1, POINTWISE, infer_comparison, eval_comparison, HOLDS_FOR(ABOVE | SAME),
     symbolic_comparison},
    {OP_WHERE, 1, POINTWISE, infer_where, eval_where, NULL, symbolic_where},
    {OP_CLIP, 1, POINTWISE, infer_clip, eval_clip, NULL, symbolic_clip},
    {0},
};
