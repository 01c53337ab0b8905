#include "host_kernels/ops/binary.h"

static bool broadcasts_the_old_way(const Call *call)
{
    return call->op->infer == infer_old_broadcast;
}

/* The axis of the first operand at which the second begins. Old PRelu has one slope for each channel. */
static int64_t first_shared_axis(const Call *call)
{
    const Fact *a = call->in[0];
    const Fact *b = call->in[1];
    int64_t suffix = a->rank - b->rank;
    if (dim_is(fact_count(b), 1))
        return suffix;
    if (call->op->kind == OP_PRELU)
        return b->rank == 1 && a->rank > 1 ? 1 : suffix;
    return attr_int(call->attributes, "broadcast", 0) ? attr_int(call->attributes, "axis", suffix) : suffix;
}

bool infer_old_broadcast(Call *call)
{
    const Fact *a = call->in[0];
    const Fact *b = call->in[1];
    if (fact_has_rank(a) && fact_has_rank(b)) {
        int64_t axis = first_shared_axis(call);
        bool fits = axis >= 0 && axis <= a->rank - b->rank;
        for (int i = 0; fits && i < b->rank; i++)
            fits =
                dim_equal(b->dims[i], a->dims[axis + i]) != ANSWER_NO || dim_equal(b->dims[i], dim_of(1)) != ANSWER_NO;
        if (!fits)
            return decline(call, "%s does not stretch to %s", fact_text(call->arena, b), fact_text(call->arena, a));
    }
    return infer_same_shape(call);
}

bool map_operands(Call *call, SpanBody *body, const void *data)
{
    if (!broadcasts_the_old_way(call))
        return map_inputs(call, body, data);
    const Tensor *b = call->x[1];
    int rank = call->x[0]->rank - (int)first_shared_axis(call);
    int64_t *dims = NEW(call->arena, int64_t, rank);
    for (int i = 0; i < rank; i++)
        dims[i] = i < b->rank ? b->dims[i] : 1;
    const Tensor *operands[] = {call->x[0], tensor_view(call->arena, b, (Ints){dims, rank})};
    return map_spans(call, call->y[0], 2, operands, body, data);
}

static bool is_size(Dim element)
{
    return dim_at_most(dim_of(0), element) && dim_has_small_coefficients(element, MAX_OPEN_DIM);
}

bool holds_sizes(Call *call, const Fact *fact)
{
    Dims elements;
    if (!is_integer(fact->type))
        return false;
    if (fact->fill)
        return is_size(dim_of(tensor_int(fact->fill, 0)));
    bool sizes = fact_elements(call->arena, fact, MAX_SYMBOLIC_ELEMENTS, &elements);
    for (int i = 0; sizes && i < elements.count; i++)
        sizes = is_size(elements.at[i]);
    return sizes;
}

bool is_nonnegative(Call *call, const Fact *fact)
{
    return fact->nonnegative || holds_sizes(call, fact);
}
