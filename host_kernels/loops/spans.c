#include "host_kernels/loops/spans.h"

#include "src/base/parallel.h"

#include <stdatomic.h>
#include <string.h>

enum { ELEMENTS_PER_THREAD = 1 << 17 };

typedef struct Mapping {
    Span first;
    const Walk *walk;
    SpanBody *body;
    const void *data;
    atomic_bool failed;
} Mapping;

static void map_range(void *data, int64_t from, int64_t to, int worker)
{
    Mapping *mapping = data;
    Row row = walk_rows(mapping->walk, from, to, worker);
    Span span = mapping->first;
    span.row = &row;
    while (walk_next(&row)) {
        for (span.start = 0; span.start < row.length; span.start += MAX_SPAN) {
            span.length = (int)min_int(row.length - span.start, MAX_SPAN);
            if (!mapping->body(&span, mapping->data)) {
                mapping->failed = true;
                return;
            }
        }
    }
}

bool map_spans(Call *call, Tensor *y, int operands, const Tensor *const *x, SpanBody *body, const void *data)
{
    const Env *env = call->arena->env;
    Mapping mapping = {.first = {.operands = operands, .x = x, .y = y, .cpu = env->cpu},
                       .walk = walk_broadcast(call->arena, tensor_dims(y), operands, x),
                       .body = body,
                       .data = data};
    parallel_for(env, y->count, ELEMENTS_PER_THREAD, map_range, &mapping);
    return !mapping.failed;
}

bool map_inputs(Call *call, SpanBody *body, const void *data)
{
    return map_spans(call, call->y[0], call->input_count, call->x, body, data);
}

typedef struct BoundFormula {
    Formula *formula;
    const void *data;
} BoundFormula;

static bool formula_span(const Span *span, const void *data)
{
    const BoundFormula *bound = data;
    double operands[MAX_FORMULA_OPERANDS][MAX_SPAN];
    double results[MAX_SPAN];
    for (int k = 0; k < span->operands; k++)
        span_reals(span, k, operands[k]);
    for (int i = 0; i < span->length; i++) {
        double x[MAX_FORMULA_OPERANDS];
        for (int k = 0; k < span->operands; k++)
            x[k] = operands[k][i];
        results[i] = bound->formula(x, bound->data);
    }
    span_put_reals(span, results);
    return true;
}

void map_formula(Call *call, Tensor *y, int operands, const Tensor *const *x, Formula *formula, const void *data)
{
    map_spans(call, y, operands, x, formula_span, &(BoundFormula){formula, data});
}

const void *span_operand(const Span *span, int operand, int i)
{
    return tensor_at(span->x[operand], span->row->offsets[operand] + (span->start + i) * span->row->steps[operand]);
}

void *span_result(const Span *span, int i)
{
    return tensor_at(span->y, span->row->position + span->start + i);
}

/* Along a row, an operand either is dense or repeats one element. */
static int distinct_elements(const Span *span, int operand)
{
    return span->row->steps[operand] ? span->length : 1;
}

void span_reals(const Span *span, int operand, double *reals)
{
    int count = distinct_elements(span, operand);
    ElementType type = span->x[operand]->type;
    const uint8_t *bytes = span_operand(span, operand, 0);
    if (type == TYPE_INT8 || type == TYPE_UINT8) { /* quantized weights */
        int sign = type == TYPE_INT8 ? 0x80 : 0;
        for (int i = 0; i < count; i++)
            reals[i] = (bytes[i] ^ sign) - sign;
    } else {
        load_reals(type, bytes, 1, count, reals);
    }
    for (int i = count; i < span->length; i++)
        reals[i] = reals[0];
}

void span_ints(const Span *span, int operand, int64_t *ints)
{
    int count = distinct_elements(span, operand);
    if (span->x[operand]->type == TYPE_INT64)
        memcpy(ints, span_operand(span, operand, 0), (size_t)count * sizeof *ints);
    else
        load_ints(span->x[operand]->type, span_operand(span, operand, 0), 1, count, ints);
    for (int i = count; i < span->length; i++)
        ints[i] = ints[0];
}

void span_put_reals(const Span *span, const double *reals)
{
    store_reals(span->y->type, span_result(span, 0), 1, span->length, reals);
}

void span_put_ints(const Span *span, const int64_t *ints)
{
    if (span->y->type == TYPE_INT64)
        memcpy(span_result(span, 0), ints, (size_t)span->length * sizeof *ints);
    else
        store_ints(span->y->type, span_result(span, 0), 1, span->length, ints);
}

static FloatRun span_floats(const Span *span, int operand)
{
    return (FloatRun){span_operand(span, operand, 0), span->x[operand]->type, span->row->steps[operand] == 0};
}

void span_put_floats(const Span *span, const float *floats)
{
    FloatRun run = {floats, TYPE_FLOAT};
    compute_floats(span->cpu, &(FloatJob){FLOAT_NONE, run, run, span_result(span, 0), span->y->type, span->length});
}

bool float_span(const Span *span, const void *data)
{
    FloatRun first = span_floats(span, 0);
    FloatJob job = {*(const FloatOp *)data, first, first, span_result(span, 0), span->y->type, span->length};
    if (span->operands == 1)
        compute_floats(span->cpu, &job);
    for (int k = 1; k < span->operands; k++) {
        job.b = span_floats(span, k);
        compute_floats(span->cpu, &job);
        job.a = (FloatRun){job.y, job.y_type};
    }
    return true;
}
