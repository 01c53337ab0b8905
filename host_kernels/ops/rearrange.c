/* Operators that read one tensor in another order, or more than once. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/operator.h"

static bool transpose_order(Call *call, int rank, Ints *order)
{
    if (attr_find(call->attributes, "perm")) {
        Ints perm = attr_ints(call->attributes, "perm");
        if (perm.count != rank)
            return invalid(call, "perm has %d axes, not %d", perm.count, rank);
        return checked_axes(call, perm, rank, order) &&
               (ints_equal(perm, *order) || invalid(call, "perm cannot hold a negative axis"));
    }
    int64_t *reversed = NEW(call->arena, int64_t, rank);
    for (int i = 0; i < rank; i++)
        reversed[i] = rank - 1 - i;
    *order = (Ints){reversed, rank};
    return true;
}

static bool infer_transpose(Call *call)
{
    const Fact *data = call->in[0];
    if (!fact_has_rank(data) && !attr_find(call->attributes, "perm"))
        return true;
    Ints order = NO_INTS;
    if (!transpose_order(call, fact_has_rank(data) ? data->rank : attr_ints(call->attributes, "perm").count, &order))
        return false;
    Dim *dims = output_rank(call, 0, order.count);
    for (int i = 0; i < order.count; i++)
        dims[i] = fact_dim(data, order.at[i]);
    return true;
}

static bool eval_transpose(Call *call)
{
    Ints order = NO_INTS;
    transpose_order(call, call->x[0]->rank, &order);
    copy_transposed(call->arena, call->y[0], call->x[0], tensor_dims(call->x[0]), order);
    return true;
}

static bool none_negative(Call *call, Dims lengths, const char *what)
{
    for (int i = 0; i < lengths.count; i++)
        if (dim_is_constant(lengths.at[i]) && lengths.at[i].offset < 0)
            return decline(call, "%s is negative", what);
    return true;
}

static bool infer_expand(Call *call)
{
    Dims target;
    if (!require_rank(call, 1, 0, 1))
        return false;
    if (!input_dims(call, 1, &target))
        return true;
    if (!none_negative(call, target, "a length"))
        return false;
    Fact shape = fact_of_shape(call->arena, TYPE_UNKNOWN, target);
    output_shape_like(call, 0, call->in[0]);
    return broadcast_with(call, &call->out[0], &shape);
}

static bool eval_expand(Call *call)
{
    Tensor *y = call->y[0];
    Box from = {call->x[0], 0, broadcast_strides(call->arena, tensor_dims(call->x[0]), y->rank)};
    copy_from_box(call->arena, y, tensor_dims(y), from);
    return true;
}

/* The first version repeats one axis, and takes its arguments as reals. */
static bool infer_tile_axis(Call *call)
{
    const Fact *data = call->in[0];
    int64_t repeats;
    int64_t given;
    int axis;
    if (!fact_has_rank(data))
        return true;
    if (!input_int(call, 1, &repeats) || !input_int(call, 2, &given))
        return decline(call, "its arguments are not known scalars");
    if (!checked_axis(call, given, data->rank, &axis) || !none_negative(call, DIMS(dim_of(repeats)), "a count"))
        return false;
    output_shape_like(call, 0, data);
    call->out[0].dims[axis] = dim_mul(data->dims[axis], dim_of(repeats));
    return true;
}

static bool infer_tile(Call *call)
{
    const Fact *data = call->in[0];
    Dims repeats;
    if (!require_rank(call, 1, 1, 1))
        return false;
    if (!input_dims(call, 1, &repeats)) {
        if (fact_has_rank(data))
            output_rank(call, 0, data->rank);
        return true;
    }
    if (!require_rank(call, 0, repeats.count, repeats.count) || !none_negative(call, repeats, "a count"))
        return false;
    Dim *dims = output_rank(call, 0, repeats.count);
    for (int i = 0; i < repeats.count; i++)
        dims[i] = dim_mul(fact_dim(data, i), repeats.at[i]);
    return true;
}

/* Each axis is read as two: the repeat, with a stride of 0, and the original. */
static bool eval_tile(Call *call)
{
    const Tensor *x = call->x[0];
    if (!call->y[0])
        return decline(call, "a result would be too large");
    const int64_t *dense = dense_strides(call->arena, tensor_dims(x));
    int64_t *dims = NEW(call->arena, int64_t, 2 * x->rank);
    int64_t *strides = NEW(call->arena, int64_t, 2 * x->rank);
    for (int i = 0; i < x->rank; i++) {
        dims[2 * i] = call->y[0]->dims[i] / x->dims[i];
        dims[2 * i + 1] = x->dims[i];
        strides[2 * i + 1] = dense[i];
    }
    copy_from_box(call->arena, call->y[0], (Ints){dims, 2 * x->rank}, (Box){x, 0, strides});
    return true;
}

enum { DEPTH_FIRST, CHANNELS_FIRST };

static int block_mode(const Call *call)
{
    return attr_choice(call->attributes, "mode", CHOICES("DCR", "CRD"));
}

static bool divide_exactly(Call *call, Dim *dim, Dim divisor)
{
    if (dim_is_constant(*dim) && dim->offset % divisor.offset != 0)
        return invalid(call, "%s is not a whole number of blocks", dim_text(call->arena, *dim));
    *dim = dim_floor_div(*dim, divisor);
    return true;
}

static bool infer_blocks(Call *call)
{
    int64_t size = attr_int(call->attributes, "blocksize", 0);
    if (size < 1 || size > INT32_MAX || block_mode(call) < 0)
        return invalid(call, "its block size or mode is not valid");
    if (!require_rank(call, 0, 4, 4))
        return false;
    Dim side = dim_of(size);
    Dim area = dim_of(size * size);
    Dim *dims = output_rank(call, 0, 4);
    for (int i = 0; i < 4; i++)
        dims[i] = fact_dim(call->in[0], i);
    if (call->op->kind == OP_SPACE_TO_DEPTH) {
        dims[1] = dim_mul(dims[1], area);
        return divide_exactly(call, &dims[2], side) && divide_exactly(call, &dims[3], side);
    }
    dims[2] = dim_mul(dims[2], side);
    dims[3] = dim_mul(dims[3], side);
    return divide_exactly(call, &dims[1], area);
}

static bool eval_depth_to_space(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    if (!y)
        return decline(call, "a result would be too large");
    int64_t side = attr_int(call->attributes, "blocksize", 0);
    if (block_mode(call) == DEPTH_FIRST)
        copy_transposed(call->arena, y, x, INTS(x->dims[0], side, side, y->dims[1], x->dims[2], x->dims[3]),
                        INTS(0, 3, 4, 1, 5, 2));
    else
        copy_transposed(call->arena, y, x, INTS(x->dims[0], y->dims[1], side, side, x->dims[2], x->dims[3]),
                        INTS(0, 1, 4, 2, 5, 3));
    return true;
}

static bool eval_space_to_depth(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    if (!y)
        return decline(call, "a result would be too large");
    int64_t side = attr_int(call->attributes, "blocksize", 0);
    copy_transposed(call->arena, y, x, INTS(x->dims[0], x->dims[1], y->dims[2], side, y->dims[3], side),
                    block_mode(call) == DEPTH_FIRST ? INTS(0, 3, 5, 1, 2, 4) : INTS(0, 1, 3, 5, 2, 4));
    return true;
}

static bool infer_reverse_sequence(Call *call)
{
    int64_t batch_axis = attr_int(call->attributes, "batch_axis", 1);
    int64_t time_axis = attr_int(call->attributes, "time_axis", 0);
    if ((batch_axis != 0 && batch_axis != 1) || time_axis != 1 - batch_axis)
        return invalid(call, "its axes must be 0 and 1");
    Dim batch = fact_dim(call->in[0], batch_axis);
    return require_rank(call, 0, 2, INT32_MAX) && require_rank(call, 1, 1, 1) &&
           unify(call, &batch, fact_dim(call->in[1], 0)) && infer_same_shape(call);
}

static bool eval_reverse_sequence(Call *call)
{
    const Tensor *x = call->x[0];
    int time_axis = (int)attr_int(call->attributes, "time_axis", 0);
    int64_t time_step = time_axis == 0 ? x->dims[1] : 1;
    int64_t batch_step = time_axis == 0 ? 1 : x->dims[1];
    int64_t count = tensor_span(x, 0, 2);
    int64_t *picks = allocate_scratch(call, count, sizeof *picks);
    if (!picks)
        return false;
    for (int64_t batch = 0; batch < x->dims[1 - time_axis]; batch++) {
        int64_t length = tensor_int(call->x[1], batch);
        if (length < 0 || length > x->dims[time_axis])
            return decline(call, "a length is out of range");
        for (int64_t t = 0; t < x->dims[time_axis]; t++)
            picks[batch * batch_step + t * time_step] =
                batch * batch_step + (t < length ? length - 1 - t : t) * time_step;
    }
    pick_slices(call->arena->env, call->y[0], x, count, x->count / count, picks, count);
    return true;
}

const Operator rearranging_operators[] = {
    {OP_TRANSPOSE, 1, MOVES_DATA | DEFERRABLE, infer_transpose, eval_transpose},
    {OP_EXPAND, 8, MOVES_DATA | DEFERRABLE, infer_expand, eval_expand},
    {OP_TILE, 1, 0, infer_tile_axis, eval_tile},
    {OP_TILE, 6, MOVES_DATA | DEFERRABLE, infer_tile, eval_tile},
    {OP_DEPTH_TO_SPACE, 1, MOVES_DATA | DEFERRABLE, infer_blocks, eval_depth_to_space},
    {OP_SPACE_TO_DEPTH, 1, MOVES_DATA | DEFERRABLE, infer_blocks, eval_space_to_depth},
    {OP_REVERSE_SEQUENCE, 10, MOVES_DATA, infer_reverse_sequence, eval_reverse_sequence},
    {0},
};
