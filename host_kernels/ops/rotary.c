/* RotaryEmbedding: pairs of a head's elements turn by an angle that depends on the position. */
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/working.h"

/* The head size and the number of pairs that turn. */
static bool plan_rotation(Call *call, Dim *size, Dim *pairs)
{
    const Fact *x = call->in[0];
    Dim heads = dim_of(attr_int(call->attributes, "num_heads", 0));
    Dim batch = fact_dim(x, 0), length = fact_dim(x, -2);
    int64_t turning = attr_int(call->attributes, "rotary_embedding_dim", 0);
    *size = fact_dim(x, -1);
    if (!require_rank(call, 0, 3, 4))
        return false;
    if (x->rank == 3 && (heads.offset <= 0 || !divide_evenly(call, *size, heads, size)))
        return decline(call, "num_heads does not fit the input");
    if (turning < 0 || turning > fixed_length(*size))
        return decline(call, "rotary_embedding_dim is out of range");
    if (!divide_evenly(call, turning ? dim_of(turning) : *size, dim_of(2), pairs))
        return false;
    if (!input_fact(call, 3))
        return MATCH(call, 1, &batch, &length, pairs) && MATCH(call, 2, &batch, &length, pairs);
    return MATCH(call, 1, NULL, pairs) && MATCH(call, 2, LENGTH(fact_dim(call->in[1], 0)), pairs) &&
           MATCH(call, 3, &batch, &length);
}

static bool eval_rotary_embedding(Call *call)
{
    Dim size = {0}, half = {0};
    if (!plan_rotation(call, &size, &half))
        return false;
    const Tensor *x = call->x[0], *positions = input_tensor(call, 3);
    Tensor *y = call->y[0];
    bool interleaved = attr_int(call->attributes, "interleaved", 0);
    int64_t pairs = half.offset, rows = x->count / size.offset, length = x->dims[x->rank - 2],
            heads = rows / x->dims[0] / length;
    convert_into(y, x);
    for (int64_t row = 0; row < rows; row++) {
        int64_t token = x->rank == 3 ? row / heads : row / length / heads * length + row % length;
        int64_t angles = positions ? tensor_int(positions, token) : token;
        if (positions && (angles < 0 || angles >= call->x[1]->dims[0]))
            return decline(call, "a position is out of range");
        for (int64_t i = 0; i < pairs; i++) {
            int64_t first = row * size.offset + (interleaved ? 2 * i : i), second = first + (interleaved ? 1 : pairs);
            double cosine = tensor_real(call->x[1], angles * pairs + i),
                   sine = tensor_real(call->x[2], angles * pairs + i);
            tensor_set_real(y, first, cosine * tensor_real(x, first) - sine * tensor_real(x, second));
            tensor_set_real(y, second, sine * tensor_real(x, first) + cosine * tensor_real(x, second));
        }
    }
    return true;
}

const Operator rotary_operators[] = {
    {OP_ROTARY_EMBEDDING, 1, 0, infer_same_shape, eval_rotary_embedding},
    {0},
};
