/* What follows for the elements of an output from an operator's traits, when its inputs are known only in part. */
#include "host_kernels/stages.h"

#include "src/tensor/walk.h"

/* Arithmetic on dimensions is taken not to overflow its type, unless its constants are far larger than sizes need. */
#define INT32_COEFFICIENTS ((int64_t)1 << 16)
#define INT64_COEFFICIENTS ((int64_t)1 << 32)

static bool can_be_symbolic(const Fact *fact)
{
    bool typed = fact->type == TYPE_INT64 || fact->type == TYPE_INT32 || fact->type == TYPE_BOOL;
    Dim count = typed && fact_is_static(fact) ? fact_count(fact) : dim_unknown();
    return dim_is_constant(count) && count.offset <= MAX_SYMBOLIC_ELEMENTS;
}

static bool fits_type(Dim element, ElementType type)
{
    if (dim_is_constant(element))
        return element.offset >= integer_min(type) && element.offset <= (int64_t)integer_max(type);
    return type != TYPE_BOOL &&
           dim_has_small_coefficients(element, type == TYPE_INT32 ? INT32_COEFFICIENTS : INT64_COEFFICIENTS);
}

void output_symbolic_value(Call *call, int index, Dims elements)
{
    Fact *out = &call->out[index];
    Dim *symbolic = COPY(call->arena, Dim, elements.at, elements.count);
    int64_t *values = NEW(call->arena, int64_t, elements.count);
    int constants = 0;
    int unknowns = 0;
    for (int i = 0; i < elements.count; i++) {
        if (!fits_type(symbolic[i], out->type))
            symbolic[i] = dim_unknown();
        constants += dim_is_constant(symbolic[i]);
        unknowns += dim_is_unknown(symbolic[i]);
        values[i] = symbolic[i].offset;
    }
    Ints dims;
    if (!fact_static_dims(call->arena, out, &dims) || ints_product(dims) != elements.count ||
        unknowns == elements.count)
        return;
    if (constants == elements.count)
        *out = fact_of_tensor(call->arena, tensor_of_ints(call->arena, out->type, dims, values));
    else if (can_be_symbolic(out))
        out->symbolic = symbolic;
}

static int data_inputs(const Call *call)
{
    return call->op->traits & MOVES_ALL_DATA ? call->input_count : 1;
}

/* Runs the kernel on the positions of the elements, in place of the elements, to see where each goes. */
static void move_symbolic(Call *call)
{
    Arena *arena = call->arena;
    VEC(Dim) pool = {0};
    const Fact **in = COPY(arena, const Fact *, call->in, call->input_count);
    for (int i = 0; i < call->input_count; i++) {
        Dims elements;
        Ints dims;
        if (!in[i] || (i >= data_inputs(call) && in[i]->constant))
            continue;
        if (i >= data_inputs(call) || !fact_elements(arena, in[i], MAX_SYMBOLIC_ELEMENTS, &elements) ||
            !fact_static_dims(arena, in[i], &dims) || !shape_count(dims, &(int64_t){0}))
            return;
        Ints positions = ints_range(arena, (int)pool.count, (int)pool.count + elements.count);
        Fact stand_in = fact_of_tensor(arena, tensor_of_ints(arena, TYPE_INT64, dims, positions.at));
        in[i] = COPY(arena, Fact, &stand_in, 1);
        for (int j = 0; j < elements.count; j++)
            VEC_PUSH(arena, &pool, elements.at[j]);
    }
    Call again;
    if (!pool.at || evaluate_again(call, in, &again) != OUTCOME_KNOWN)
        return;
    for (int i = 0; i < call->output_count; i++) {
        const Tensor *positions = again.out[i].constant;
        if (!can_be_symbolic(&call->out[i]) || !facts_same_shape(&call->out[i], &again.out[i]))
            continue;
        Dim *moved = NEW(arena, Dim, positions->count);
        for (int j = 0; j < positions->count; j++)
            moved[j] = pool.at[tensor_int(positions, j)];
        output_symbolic_value(call, i, (Dims){moved, (int)positions->count});
    }
}

static void map_symbolic(Call *call)
{
    Arena *arena = call->arena;
    Ints shape;
    Dims *elements = NEW(arena, Dims, call->input_count);
    const int64_t **strides = NEW(arena, const int64_t *, call->input_count);
    fact_static_dims(arena, &call->out[0], &shape);
    for (int i = 0; i < call->input_count; i++) {
        Ints dims = NO_INTS;
        if (!call->in[i])
            elements[i] = (Dims){fact_of_rank(arena, TYPE_UNKNOWN, 1).dims, 1};
        else if (!fact_elements(arena, call->in[i], MAX_SYMBOLIC_ELEMENTS, &elements[i]) ||
                 !fact_static_dims(arena, call->in[i], &dims))
            return;
        strides[i] = broadcast_strides(arena, dims, shape.count);
    }
    int64_t count = ints_product(shape);
    Dim *symbolic = NEW(arena, Dim, count);
    Dim *operands = NEW(arena, Dim, call->input_count);
    for (Row row = walk_rows(walk_new(arena, shape, call->input_count, strides), 0, count, 0); walk_next(&row);) {
        for (int64_t j = 0; j < row.length; j++) {
            for (int i = 0; i < call->input_count; i++)
                operands[i] = elements[i].at[row.offsets[i] + j * row.steps[i]];
            symbolic[row.position + j] = call->op->symbolic(call, operands);
        }
    }
    output_symbolic_value(call, 0, (Dims){symbolic, (int)count});
}

static bool any_input_is_symbolic(const Call *call)
{
    for (int i = 0; i < call->input_count; i++)
        if (call->in[i] && (call->in[i]->symbolic || call->in[i]->constant))
            return true;
    return false;
}

static void map_fills(Call *call)
{
    bool any = false;
    for (int i = 0; i < call->input_count; i++) {
        if (call->in[i] && !call->in[i]->fill && !call->in[i]->constant)
            return;
        any |= call->in[i] && call->in[i]->fill;
    }
    const Fact **in = NEW(call->arena, const Fact *, call->input_count);
    for (int i = 0; any && i < call->input_count; i++) {
        const Tensor *fill = call->in[i] ? fact_fill(call->arena, call->in[i]) : NULL;
        if (call->in[i] && !fill)
            return;
        Fact scalar = fill ? fact_of_tensor(call->arena, fill) : fact_unknown();
        in[i] = fill ? COPY(call->arena, Fact, &scalar, 1) : NULL;
    }
    Call again;
    if (any && evaluate_again(call, in, &again) == OUTCOME_KNOWN && again.out[0].rank == 0)
        call->out[0].fill = again.out[0].constant;
}

void propagate_values(Call *call)
{
    unsigned traits = call->op->traits;
    Fact *first = &call->out[0];
    if (traits & VIEW && fact_is_static(first) && dim_same(fact_count(first), fact_count(call->in[0])))
        first->symbolic = call->in[0]->symbolic;
    else if (traits & (MOVES_DATA | MOVES_ALL_DATA) && can_be_symbolic(first) && any_input_is_symbolic(call))
        move_symbolic(call);
    else if (call->op->symbolic && can_be_symbolic(first) && any_input_is_symbolic(call))
        map_symbolic(call);

    if (traits & ELEMENTWISE && !first->constant)
        map_fills(call);
    for (int i = 0; traits & (MOVES_DATA | VIEW) && i < (traits & VIEW ? 1 : call->output_count); i++) {
        const Fact *data = call->in[0];
        if (call->out[i].constant)
            continue;
        bool large = data->constant && data->constant->count > SMALL_TENSOR_BYTES;
        call->out[i].fill = large ? NULL : fact_fill(call->arena, data);
        call->out[i].nonnegative = data->nonnegative;
    }
}
