/* Operators that give one element for each group along some axes. */
#include "host_kernels/loops/groups.h"
#include "host_kernels/loops/real_math.h"
#include "host_kernels/operator.h"

typedef struct Reduction {
    double start;
    double (*step)(double total, double x);
    /* The same step on integers. False on overflow, where runtimes differ. */
    bool (*integer_step)(int64_t *total, int64_t x);
    Dim (*symbolic_step)(Dim total, Dim x);
    double (*finish)(double total);
} Reduction;

static bool plus_integer(int64_t *total, int64_t x)
{
    return checked_add(*total, x, total);
}

static bool plus_integer_magnitude(int64_t *total, int64_t x)
{
    return checked_mul(x, x < 0 ? -1 : 1, &x) && plus_integer(total, x);
}

static bool plus_integer_square(int64_t *total, int64_t x)
{
    return checked_mul(x, x, &x) && plus_integer(total, x);
}

static bool times_integer(int64_t *total, int64_t x)
{
    return checked_mul(*total, x, total);
}

/* An empty list of axes means all of them, unless an attribute makes it mean none. */
static bool reduced_axes(Call *call, Ints given, Ints *axes)
{
    int rank = call->in[0]->rank;
    if (given.count == 0 && !attr_int(call->attributes, "noop_with_empty_axes", 0))
        given = ints_range(call->arena, 0, rank);
    return normalize_axes(call->arena, given, rank, axes) || decline(call, "an axis repeats, or is out of range");
}

static bool keeps_dims(const Call *call)
{
    return attr_int(call->attributes, "keepdims", 1) != 0;
}

static void output_reduced(Call *call, Ints axes)
{
    const Fact *data = call->in[0];
    bool *reduced = NEW(call->arena, bool, data->rank);
    for (int i = 0; i < axes.count; i++)
        reduced[axes.at[i]] = true;
    bool keep = keeps_dims(call);
    Dim *dims = output_rank(call, 0, keep ? data->rank : data->rank - axes.count);
    for (int i = 0; i < data->rank; i++)
        if (keep || !reduced[i])
            *dims++ = reduced[i] ? dim_of(1) : data->dims[i];
}

static void reduce_symbolic(Call *call)
{
    const Reduction *reduction = call->op->detail;
    Dims elements;
    if (!reduction->symbolic_step || call->in[0]->constant || !dim_is(fact_count(&call->out[0]), 1) ||
        !fact_elements(call->arena, call->in[0], MAX_SYMBOLIC_ELEMENTS, &elements) || elements.count == 0)
        return;
    Dim total = elements.at[0];
    for (int i = 1; i < elements.count; i++)
        total = reduction->symbolic_step(total, elements.at[i]);
    output_symbolic_value(call, 0, DIMS(total));
}

static bool infer_reduction(Call *call)
{
    const Fact *data = call->in[0];
    Ints axes;
    if (ints_argument(call, "axes", 1, &axes) == GIVEN_UNKNOWN) {
        if (keeps_dims(call) && fact_has_rank(data))
            output_rank(call, 0, data->rank);
        return true;
    }
    if (!fact_has_rank(data)) {
        if (axes.count == 0 && !keeps_dims(call) && !attr_int(call->attributes, "noop_with_empty_axes", 0))
            output_rank(call, 0, 0);
        return true;
    }
    if (!reduced_axes(call, axes, &axes))
        return false;
    output_reduced(call, axes);
    reduce_symbolic(call);
    return true;
}

static Groups reduced_groups(Call *call)
{
    Ints axes;
    ints_argument(call, "axes", 1, &axes);
    reduced_axes(call, axes, &axes);
    return groups_along(call->arena, call->x[0], axes);
}

static bool reduce_integers(Call *call, const Groups *groups)
{
    const Reduction *reduction = call->op->detail;
    Tensor *y = call->y[0];
    if (!reduction->integer_step)
        return decline(call, "its result on integers is not defined");
    int64_t *totals = NEW(call->arena, int64_t, groups->count);
    for (int64_t i = 0; i < groups->count; i++)
        totals[i] = (int64_t)reduction->start;
    bool fits = true;
    bool huge = false;
    for (Member m = first_member(groups); fits && next_member(&m);) {
        fits = m.real < 0x1p63 && reduction->integer_step(&totals[m.group], tensor_int(groups->x, m.position));
        huge |= fmax(fabs(m.real), fabs((double)totals[m.group])) >= EXACT_IN_DOUBLE;
    }
    if (fits && huge && disputed(call, "reductions of integers beyond 2^53"))
        return false;
    for (int64_t i = 0; fits && i < groups->count; i++) {
        int64_t total = totals[i];
        fits = total < 0 ? total >= integer_min(y->type) : (uint64_t)total <= integer_max(y->type);
        total = call->op->kind == OP_REDUCE_MEAN ? total / groups->size : total;
        tensor_set_int(y, i, reduction->finish ? (int64_t)reduction->finish((double)total) : total);
    }
    return fits || decline(call, "an integer overflows");
}

static bool eval_reduction(Call *call)
{
    const Reduction *reduction = call->op->detail;
    Groups groups = reduced_groups(call);
    bool mean = call->op->kind == OP_REDUCE_MEAN;
    if (mean && groups.size == 0)
        return decline(call, "the mean of nothing is not defined");
    if (!is_real(groups.x->type))
        return reduce_integers(call, &groups);
    const double *totals = fold_groups(&groups, reduction->start, reduction->step)->data;
    for (int64_t i = 0; i < groups.count; i++) {
        double total = mean ? totals[i] / (double)groups.size : totals[i];
        tensor_set_real(call->y[0], i, reduction->finish ? reduction->finish(total) : total);
    }
    return true;
}

/* A number that orders as the element does, and is exact for 64-bit integers too. */
static int64_t order_key(const Member *member)
{
    ElementType type = member->x->type;
    if (!is_real(type))
        return tensor_int(member->x, member->position) ^ (type == TYPE_UINT64 ? INT64_MIN : 0);
    union {
        double real;
        int64_t bits;
    } magnitude = {fabs(member->real)};
    return member->real < 0 ? -magnitude.bits : magnitude.bits;
}

/* The position in the tensor of each group's largest or smallest element, or of a NaN. NULL after declining. */
static const int64_t *find_extremes(Call *call, const Groups *groups, bool largest)
{
    bool last = attr_int(call->attributes, "select_last_index", 0) != 0;
    int64_t *best = allocate_scratch(call, groups->count, 2 * sizeof *best);
    if (!best)
        return NULL;
    int64_t *positions = best + groups->count;
    for (int64_t i = 0; i < groups->count; i++)
        positions[i] = -1;
    for (Member m = first_member(groups); next_member(&m);) {
        if (isnan(m.real) && disputed(call, "the largest or smallest of elements that include NaN"))
            return NULL;
        int64_t key = isnan(m.real) ? INT64_MAX : largest ? order_key(&m) : ~order_key(&m);
        if (positions[m.group] < 0 || key > best[m.group] || (last && key == best[m.group])) {
            best[m.group] = key;
            positions[m.group] = m.position;
        }
    }
    return positions;
}

static bool eval_extreme(Call *call)
{
    const Reduction *reduction = call->op->detail;
    Groups groups = reduced_groups(call);
    Tensor *y = call->y[0];
    const int64_t *positions = find_extremes(call, &groups, reduction->start < 0);
    for (int64_t i = 0; positions && i < y->count; i++) {
        if (groups.size == 0) /* an infinity, which saturates to an integer type's end */
            tensor_set_real(y, i, y->type == TYPE_BOOL ? reduction->start > 0 : reduction->start);
        else if (is_real(y->type))
            tensor_set_real(y, i, tensor_real(groups.x, positions[i]));
        else
            tensor_set_int(y, i, tensor_int(groups.x, positions[i]));
    }
    return positions != NULL;
}

static bool infer_arg_extreme(Call *call)
{
    int axis;
    call->out[0].nonnegative = true;
    if (!fact_has_rank(call->in[0]))
        return true;
    if (!normalize_axis(attr_int(call->attributes, "axis", 0), call->in[0]->rank, &axis))
        return decline(call, "the axis is out of range");
    if (dim_is(call->in[0]->dims[axis], 0))
        return decline(call, "there is no element to choose");
    output_reduced(call, INTS(axis));
    return true;
}

static bool eval_arg_extreme(Call *call)
{
    const Tensor *x = call->x[0];
    int axis = attribute_axis(call, 0, x->rank);
    Groups groups = groups_along(call->arena, x, INTS(axis));
    const int64_t *positions = find_extremes(call, &groups, call->op->kind == OP_ARG_MAX);
    int64_t stride = tensor_span(x, axis + 1, x->rank);
    int64_t *indices = call->y[0]->data;
    for (int64_t i = 0; positions && i < groups.count; i++)
        indices[i] = positions[i] / stride % groups.size;
    return positions != NULL;
}

#define REDUCTION(eval, ...)                        \
    1, 0, infer_reduction, eval, &(const Reduction) \
    {                                               \
        __VA_ARGS__                                 \
    }

const Operator reduction_operators[] = {
    {OP_REDUCE_SUM, REDUCTION(eval_reduction, 0, real_add, plus_integer, dim_add)},
    {OP_REDUCE_MEAN, REDUCTION(eval_reduction, 0, real_add, plus_integer)},
    {OP_REDUCE_PROD, REDUCTION(eval_reduction, 1, real_multiply, times_integer, dim_mul)},
    {OP_REDUCE_L1, REDUCTION(eval_reduction, 0, real_add_magnitude, plus_integer_magnitude)},
    {OP_REDUCE_SUM_SQUARE, REDUCTION(eval_reduction, 0, real_add_square, plus_integer_square)},
    {OP_REDUCE_L2, REDUCTION(eval_reduction, 0, real_add_square, plus_integer_square, .finish = sqrt)},
    {OP_REDUCE_LOG_SUM, REDUCTION(eval_reduction, 0, real_add, .finish = real_log)},
    {OP_REDUCE_LOG_SUM_EXP, REDUCTION(eval_reduction, -INFINITY, real_log_add_exp)},
    {OP_REDUCE_MAX, REDUCTION(eval_extreme, -INFINITY, .symbolic_step = dim_max)},
    {OP_REDUCE_MIN, REDUCTION(eval_extreme, INFINITY, .symbolic_step = dim_min)},
    {OP_ARG_MAX, 1, 0, infer_arg_extreme, eval_arg_extreme},
    {OP_ARG_MIN, 1, 0, infer_arg_extreme, eval_arg_extreme},
    {0},
};
