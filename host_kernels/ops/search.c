/* Operators that find elements by their values. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/order.h"
#include "host_kernels/operator.h"

#include <stdlib.h>

static bool is_nonzero(const Tensor *tensor, int64_t index)
{
    const void *element = tensor_at(tensor, index);
    switch (tensor->type) {
    case TYPE_STRING:
        return ((const String *)element)->size > 0;
    case TYPE_COMPLEX64:
        return ((const float *)element)[0] != 0 || ((const float *)element)[1] != 0;
    case TYPE_COMPLEX128:
        return ((const double *)element)[0] != 0 || ((const double *)element)[1] != 0;
    default:
        return tensor_real(tensor, index) != 0;
    }
}

static bool infer_non_zero(Call *call)
{
    const Fact *data = call->in[0];
    Dim *dims = output_rank(call, 0, 2);
    call->out[0].nonnegative = true;
    if (data->rank == 0 && disputed(call, "NonZero of a scalar"))
        return false;
    if (fact_has_rank(data))
        dims[0] = dim_of(data->rank);
    if (data->fill)
        dims[1] = is_nonzero(data->fill, 0) ? fact_count(data) : dim_of(0);
    return true;
}

static bool eval_non_zero(Call *call)
{
    const Tensor *x = call->x[0];
    int64_t count = 0;
    for (int64_t i = 0; i < x->count; i++)
        count += is_nonzero(x, i);
    Tensor *y = allocate_output(call, 0, INTS(x->rank, count));
    if (!y)
        return false;
    int64_t *coordinates = y->data;
    for (int64_t i = 0, found = 0; found < count; i++) {
        if (!is_nonzero(x, i))
            continue;
        for (int64_t axis = x->rank - 1, rest = i; axis >= 0; rest /= x->dims[axis--])
            coordinates[axis * count + found] = rest % x->dims[axis];
        found++;
    }
    return true;
}

static bool infer_top_k(Call *call)
{
    enum { STEPS_TO_SORT_ONE = 64 };
    const Fact *data = call->in[0];
    Dim k = call->version >= 10 ? input_dim(call, 1) : dim_of(attr_int(call->attributes, "k", 0));
    if (!require_count(call, 1, 1))
        return false;
    int axis;
    if (!fact_has_rank(data))
        return true;
    if (!checked_axis(call, attr_int(call->attributes, "axis", -1), data->rank, &axis))
        return false;
    if (dim_less(data->dims[axis], k) == ANSWER_YES)
        return decline(call, "k is larger than its axis");
    for (int i = 0; i < call->output_count; i++) {
        output_shape_like(call, i, data);
        call->out[i].dims[axis] = k;
        call->out[i].nonnegative = i == 1 || data->nonnegative;
    }
    call->work = data->constant ? saturating_mul(data->constant->count, STEPS_TO_SORT_ONE) : 0;
    return true;
}

typedef struct Ranked {
    uint64_t key;
    int64_t index;
} Ranked;

static int compare_ranked(const void *left, const void *right)
{
    const Ranked *a = left;
    const Ranked *b = right;
    return a->key != b->key ? (a->key > b->key) - (a->key < b->key) : (a->index > b->index) - (a->index < b->index);
}

/* Leaves the k first in order at the front. Candidates are gathered until there are 2k, and then the worse half is
 * dropped; the last one kept turns away most that follow. */
static void select_first(const uint64_t *keys, int64_t length, uint64_t flip, int64_t k, Ranked *best)
{
    int64_t held = 0;
    for (int64_t i = 0; i < length; i++) {
        if (i >= 2 * k && (keys[i] ^ flip) >= best[k - 1].key)
            continue;
        best[held++] = (Ranked){keys[i] ^ flip, i};
        if (held == 2 * k) {
            qsort(best, (size_t)held, sizeof *best, compare_ranked);
            held = k;
        }
    }
    qsort(best, (size_t)held, sizeof *best, compare_ranked);
}

static bool eval_top_k(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *values = call->y[0];
    Tensor *indices = output_tensor(call, 1);
    int axis = attribute_axis(call, -1, x->rank);
    int64_t length = x->dims[axis];
    int64_t k = values->dims[axis];
    int64_t inner = tensor_span(x, axis + 1, x->rank);
    if (k > 1 && !attr_int(call->attributes, "sorted", 1) && disputed(call, "the order of a TopK that is not sorted"))
        return false;
    uint64_t flip = attr_int(call->attributes, "largest", 1) ? UINT64_MAX : 0;
    uint64_t *keys = allocate_scratch(call, length, sizeof *keys);
    Ranked *best = allocate_scratch(call, min_int(2 * k, length), sizeof *best);
    if (!keys || !best)
        return false;
    for (int64_t line = 0; line < x->count / length; line++) {
        int64_t from = line / inner * length * inner + line % inner;
        int64_t to = line / inner * k * inner + line % inner;
        if (!order_keys(x->type, tensor_at(x, from), inner, length, keys))
            return decline(call, "NaN has no place in the order");
        select_first(keys, length, flip, k, best);
        for (int64_t i = 0; i < k; i++) {
            fill_elements(values, to + i * inner, 1, tensor_at(x, from + best[i].index * inner));
            if (indices)
                tensor_set_int(indices, to + i * inner, best[i].index);
        }
    }
    return true;
}

const Operator search_operators[] = {
    {OP_NON_ZERO, 9, 0, infer_non_zero, eval_non_zero},
    {OP_TOP_K, 1, 0, infer_top_k, eval_top_k},
    {0},
};
