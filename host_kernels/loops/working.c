#include "host_kernels/loops/working.h"

#include "host_kernels/evaluator.h"
#include "host_kernels/loops/floats.h"
#include "src/tensor/walk.h"

#include <math.h>

enum { CHUNK = 256 };

ElementType working_type(ElementType type)
{
    bool wide = element_width(type) == 8;
    if (is_real(type))
        return wide ? TYPE_DOUBLE : TYPE_FLOAT;
    return wide ? TYPE_INT64 : TYPE_INT32;
}

const Tensor *working_input(Arena *arena, const Tensor *x)
{
    if (!x || x->type == working_type(x->type))
        return x;
    Tensor *copy = tensor_new(arena, working_type(x->type), tensor_dims(x));
    convert_into(copy, x);
    return copy;
}

Tensor *working_output(Arena *arena, Tensor *y)
{
    return y->type == working_type(y->type) ? y : tensor_new(arena, working_type(y->type), tensor_dims(y));
}

void convert_into(Tensor *to, const Tensor *from)
{
    if (to == from)
        return;
    if (fits_float(to->type) && fits_float(from->type)) {
        FloatRun run = {from->data, from->type};
        compute_floats(to->buffer->env->cpu, &(FloatJob){FLOAT_NONE, run, run, to->data, to->type, to->count});
        return;
    }
    for (int64_t at = 0; at < to->count; at += CHUNK) {
        int64_t count = min_int(CHUNK, to->count - at);
        if (is_real(to->type)) {
            double reals[CHUNK];
            load_reals(from->type, tensor_at(from, at), 1, count, reals);
            store_reals(to->type, tensor_at(to, at), 1, count, reals);
        } else {
            int64_t ints[CHUNK];
            load_ints(from->type, tensor_at(from, at), 1, count, ints);
            store_ints(to->type, tensor_at(to, at), 1, count, ints);
        }
    }
}

typedef struct Run {
    ElementType type;
    void *elements;
    int64_t step;
} Run;

static void add_reals(double alpha, Run y, double beta, Run addend, int64_t count)
{
    double sums[CHUNK], terms[CHUNK];
    load_reals(y.type, y.elements, 1, count, sums);
    load_reals(addend.type, addend.elements, addend.step, count, terms);
    for (int64_t i = 0; i < count; i++)
        sums[i] = alpha * sums[i] + beta * terms[i];
    store_reals(y.type, y.elements, 1, count, sums);
}

static void add_ints(int64_t alpha, Run y, int64_t beta, Run addend, int64_t count)
{
    int64_t sums[CHUNK], terms[CHUNK];
    load_ints(y.type, y.elements, 1, count, sums);
    load_ints(addend.type, addend.elements, addend.step, count, terms);
    for (int64_t i = 0; i < count; i++)
        sums[i] = (int64_t)((uint64_t)alpha * (uint64_t)sums[i] + (uint64_t)beta * (uint64_t)terms[i]);
    store_ints(y.type, y.elements, 1, count, sums);
}

void scale_and_add(Arena *arena, double alpha, Tensor *y, double beta, const Tensor *addend)
{
    if (y->count == 0 || (!addend && alpha == 1))
        return;
    if (!addend) {
        addend = tensor_zeros(arena, y->type, NO_INTS);
        beta = 0;
    }
    Walk *walk = walk_broadcast(arena, tensor_dims(y), 1, &addend);
    for (Row row = walk_rows(walk, 0, y->count, 0); walk_next(&row);) {
        for (int64_t at = 0; at < row.length; at += CHUNK) {
            Run sums = {y->type, tensor_at(y, row.position + at), 1};
            Run terms = {addend->type, tensor_at(addend, row.offsets[0] + at * row.steps[0]), row.steps[0]};
            int64_t count = min_int(CHUNK, row.length - at);
            if (y->type == TYPE_FLOAT && terms.type == TYPE_FLOAT && terms.step <= 1 && alpha == 1 && beta == 1)
                compute_floats(arena->env->cpu, &(FloatJob){FLOAT_ADD,
                                                            {sums.elements, TYPE_FLOAT},
                                                            {terms.elements, TYPE_FLOAT, terms.step == 0},
                                                            sums.elements,
                                                            TYPE_FLOAT,
                                                            count});
            else if (is_real(y->type))
                add_reals(alpha, sums, beta, terms, count);
            else
                add_ints((int64_t)alpha, sums, (int64_t)beta, terms, count);
        }
    }
}

const Tensor *along_axis(Arena *arena, const Tensor *list, int later_axes)
{
    if (!list)
        return NULL;
    int64_t *dims = NEW(arena, int64_t, later_axes + 1);
    for (int i = 0; i <= later_axes; i++)
        dims[i] = i == 0 ? list->count : 1;
    return tensor_view(arena, list, (Ints){dims, list->count == 1 ? 0 : later_axes + 1});
}

Tensor *scratch_tensor(Call *call, ElementType type, Ints dims)
{
    int64_t count;
    if (!shape_count(dims, &count) || count * element_width(type) > call->evaluator->budget.result_bytes) {
        decline_for(call, REASON_RESULT_BUDGET, "");
        return NULL;
    }
    return spend_work(call, count) ? tensor_new(call->arena, type, dims) : NULL;
}

bool require_finite(Call *call, const double *reals, int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        if (!isfinite(reals[i]))
            return decline(call, "how far an infinity or NaN spreads depends on the runtime");
    return true;
}
