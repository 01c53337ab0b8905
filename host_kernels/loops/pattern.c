#include "host_kernels/loops/pattern.h"

bool match_shape(Call *call, int input, int rank, Dim *const *dims)
{
    const Fact *fact = input_fact(call, input);
    if (!fact || !fact_has_rank(fact))
        return true;
    if (fact->rank != rank)
        return decline(call, "input %d has rank %d, not %d", input, fact->rank, rank);
    for (int i = 0; i < rank; i++) {
        if (dims[i] && dim_equal(*dims[i], fact->dims[i]) == ANSWER_NO)
            return decline(call, "axis %d of input %d has length %s, not %s", i, input,
                           dim_text(call->arena, fact->dims[i]), dim_text(call->arena, *dims[i]));
        if (dims[i])
            *dims[i] = dim_sharper(*dims[i], fact->dims[i]);
    }
    return true;
}

bool count_attribute(Call *call, const char *name, Dim *count)
{
    int64_t value = attr_int(call->attributes, name, 1);
    *count = attr_find(call->attributes, name) ? dim_of(value) : dim_unknown();
    return (value >= 1 && value <= 1 << 30) || decline(call, "the attribute %s is out of range", name);
}

bool divide_evenly(Call *call, Dim whole, Dim parts, Dim *each)
{
    *each = dim_floor_div(whole, parts);
    return (!dim_is(parts, 0) && dim_equal(dim_mul(*each, parts), whole) != ANSWER_NO) ||
           decline(call, "%s does not divide by %s", dim_text(call->arena, whole), dim_text(call->arena, parts));
}
