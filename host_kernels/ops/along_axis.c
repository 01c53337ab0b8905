/* Operators that keep the shape and work along an axis: running totals, Softmax and its kin. */
#include "host_kernels/loops/groups.h"
#include "host_kernels/loops/quick.h"
#include "host_kernels/loops/real_math.h"
#include "host_kernels/loops/spans.h"

static bool is_softmax(OpKind kind)
{
    return kind == OP_SOFTMAX || kind == OP_LOG_SOFTMAX || kind == OP_HARDMAX;
}

/* Before opset 13, Softmax and its kin treat all axes from the given one on as one. */
static bool flattens(const Call *call)
{
    return is_softmax(call->op->kind) && call->version < 13;
}

/* Leaves `axis` as it is if the axis or the rank is not known. */
static bool find_axis(Call *call, int *axis)
{
    const Fact *input = input_fact(call, 1);
    int64_t given = attr_int(call->attributes, "axis",
                             call->op->kind == OP_LOG_CUM_SUM_EXP ? 0
                             : flattens(call)                     ? 1
                                                                  : -1);
    if (input && dim_equal(fact_count(input), dim_of(1)) == ANSWER_NO)
        return decline(call, "the axis is not one number");
    if (!fact_has_rank(call->in[0]) || (input && !input_int(call, 1, &given)))
        return true;
    return normalize_axis(given, call->in[0]->rank, axis) || decline(call, "the axis is out of range");
}

static bool infer_along_axis(Call *call)
{
    return infer_same_shape(call) && find_axis(call, &(int){0});
}

static int axis_of(Call *call)
{
    int axis = 0;
    find_axis(call, &axis);
    return axis;
}

static Groups axis_groups(Call *call)
{
    int axis = axis_of(call);
    return groups_along(call->arena, call->x[0],
                        ints_range(call->arena, axis, flattens(call) ? call->x[0]->rank : axis + 1));
}

static double shifted_exp(const double *x, const void *data)
{
    (void)data;
    return real_exp(x[0] - x[1]);
}

static double share(const double *x, const void *data)
{
    (void)data;
    return x[0] / x[1];
}

static double log_share(const double *x, const void *data)
{
    (void)data;
    return x[0] - x[1] - x[2];
}

static double add_ones(double total, double x)
{
    return x == 1 ? total + 1 : total;
}

static double add_others(double total, double x)
{
    return x == 1 ? total : total + x;
}

static bool eval_softmax(Call *call)
{
    Groups groups = axis_groups(call);
    const Tensor *x = groups.x;
    if (call->op->kind == OP_SOFTMAX && groups.size == tensor_span(x, axis_of(call), x->rank) &&
        quick_softmax(call->arena->env, x, groups.size, call->y[0]))
        return true;
    Tensor *largest = fold_groups(&groups, -INFINITY, real_larger);
    Tensor *powers = tensor_new(call->arena, x->type == TYPE_DOUBLE ? TYPE_DOUBLE : TYPE_FLOAT, tensor_dims(x));
    map_formula(call, powers, 2, (const Tensor *[]){x, largest}, shifted_exp, NULL);
    groups.x = powers;
    if (call->op->kind == OP_SOFTMAX) {
        map_formula(call, call->y[0], 2, (const Tensor *[]){powers, fold_groups(&groups, 0, real_add)}, share, NULL);
        return true;
    }
    /* The largest element's power is 1, which would swamp tiny ones if it were added to them. */
    const double *further_ones = fold_groups(&groups, -1, add_ones)->data;
    Tensor *logs = fold_groups(&groups, 0, add_others);
    for (int64_t i = 0; i < logs->count; i++)
        tensor_set_real(logs, i, real_log1p(further_ones[i] + tensor_real(logs, i)));
    map_formula(call, call->y[0], 3, (const Tensor *[]){x, largest, logs}, log_share, NULL);
    return true;
}

static bool eval_hardmax(Call *call)
{
    Groups groups = axis_groups(call);
    double *largest = fold_groups(&groups, -INFINITY, real_larger)->data;
    for (Member m = first_member(&groups); next_member(&m);) {
        if (isnan(m.real))
            return decline(call, "an element is NaN");
        bool chosen = m.real == largest[m.group];
        tensor_set_real(call->y[0], m.position, chosen);
        if (chosen) /* so that only the first is */
            largest[m.group] = NAN;
    }
    return true;
}

static bool infer_lp_normalization(Call *call)
{
    int64_t p = attr_int(call->attributes, "p", 2);
    return infer_along_axis(call) && (p == 1 || p == 2 || invalid(call, "p is neither 1 nor 2"));
}

static double share_of_norm(const double *x, const void *squared)
{
    return x[1] == 0 ? 0 : x[0] / (*(const bool *)squared ? sqrt(x[1]) : x[1]);
}

static bool eval_lp_normalization(Call *call)
{
    Groups groups = axis_groups(call);
    bool squared = attr_int(call->attributes, "p", 2) == 2;
    Tensor *sums = fold_groups(&groups, 0, squared ? real_add_square : real_add_magnitude);
    map_formula(call, call->y[0], 2, (const Tensor *[]){groups.x, sums}, share_of_norm, &squared);
    return true;
}

typedef struct Total {
    double real;
    uint64_t integer;
} Total;

static Total advance(OpKind kind, Total total, const Tensor *x, int64_t position)
{
    if (!is_real(x->type)) {
        uint64_t integer = (uint64_t)tensor_int(x, position);
        return (Total){.integer = kind == OP_CUM_PROD ? total.integer * integer : total.integer + integer};
    }
    double real = tensor_real(x, position);
    if (kind == OP_LOG_CUM_SUM_EXP)
        return (Total){real_log_add_exp(total.real, real)};
    /* Runtimes keep the total in the output, so it is rounded at each step. */
    real = kind == OP_CUM_PROD ? total.real * real : total.real + real;
    return (Total){x->type == TYPE_DOUBLE ? real : (float)real};
}

static bool eval_running_total(Call *call)
{
    const Tensor *x = call->x[0];
    OpKind kind = call->op->kind;
    bool exclusive = attr_int(call->attributes, "exclusive", 0);
    bool reverse = attr_int(call->attributes, "reverse", 0);
    int axis = axis_of(call);
    int64_t length = x->dims[axis];
    int64_t stride = tensor_span(x, axis + 1, x->rank);
    for (int64_t line = 0; line < x->count / length; line++) {
        int64_t first = line / stride * stride * length + line % stride;
        Total total = {kind == OP_LOG_CUM_SUM_EXP ? -INFINITY : (float)(kind == OP_CUM_PROD), kind == OP_CUM_PROD};
        for (int64_t i = 0; i < length; i++) {
            int64_t position = first + (reverse ? length - 1 - i : i) * stride;
            Total next = advance(kind, total, x, position);
            if (is_real(x->type))
                tensor_set_real(call->y[0], position, exclusive ? total.real : next.real);
            else
                tensor_set_int(call->y[0], position, (int64_t)(exclusive ? total.integer : next.integer));
            total = next;
        }
    }
    return true;
}

const Operator along_axis_operators[] = {
    {OP_SOFTMAX, 1, DEFERRABLE, infer_along_axis, eval_softmax},
    {OP_LOG_SOFTMAX, 1, DEFERRABLE, infer_along_axis, eval_softmax},
    {OP_HARDMAX, 1, 0, infer_along_axis, eval_hardmax},
    {OP_LP_NORMALIZATION, 1, DEFERRABLE, infer_lp_normalization, eval_lp_normalization},
    {OP_CUM_SUM, 1, DEFERRABLE, infer_along_axis, eval_running_total},
    {OP_CUM_PROD, 1, DEFERRABLE, infer_along_axis, eval_running_total},
    {OP_LOG_CUM_SUM_EXP, 1, DEFERRABLE, infer_along_axis, eval_running_total},
    {0},
};
