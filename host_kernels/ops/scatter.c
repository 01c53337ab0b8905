/* Operators that write updates into a copy of their data. Updates are applied in order, so the last of several wins. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/targets.h"

#include <math.h>
#include <string.h>

typedef enum Combination { REPLACE, ADD, MULTIPLY, MAXIMUM, MINIMUM, MEAN } Combination;

static int combination_of(const Call *call)
{
    return attr_choice(call->attributes, "reduction", CHOICES("none", "add", "mul", "max", "min", "mean"));
}

static bool check_combination(Call *call)
{
    int combination = combination_of(call);
    ElementClass class = element_info(call->in[0]->type)->class;
    int last = class == CLASS_STRING                       ? REPLACE
               : class == CLASS_COMPLEX                    ? MULTIPLY
               : class == CLASS_BOOL || call->version < 29 ? MINIMUM
                                                           : MEAN;
    return (combination >= 0 && combination <= last) ||
           decline(call, "its reduction is not defined for this type or opset");
}

static bool require_shape(Call *call, const Fact *fact, Fact *expected)
{
    if (!fact_has_rank(fact) || !fact_has_rank(expected))
        return true;
    if (fact->rank != expected->rank)
        return invalid(call, "the updates have rank %d, not %d", fact->rank, expected->rank);
    for (int i = 0; i < fact->rank; i++)
        if (!unify(call, &expected->dims[i], fact->dims[i]))
            return false;
    return true;
}

static bool infer_scatter_elements(Call *call)
{
    Fact indices = fact_without_values(call->arena, call->in[1]);
    return infer_same_shape(call) && check_element_indices(call, &indices) &&
           require_shape(call, call->in[2], &indices) && check_combination(call);
}

static bool infer_scatter_nd(Call *call)
{
    Fact selected;
    return infer_same_shape(call) && selected_by_tuples(call, &selected) &&
           require_shape(call, call->in[2], &selected) && check_combination(call);
}

static int64_t combine_integers(Combination combination, ElementType type, int64_t a, int64_t b)
{
    if (combination == ADD || combination == MULTIPLY)
        return (int64_t)(combination == ADD ? (uint64_t)a + (uint64_t)b : (uint64_t)a * (uint64_t)b);
    bool less = type == TYPE_UINT64 ? (uint64_t)a < (uint64_t)b : a < b;
    return less == (combination == MAXIMUM) ? b : a;
}

static double combine_reals(Combination combination, double a, double b)
{
    if (combination == ADD || combination == MULTIPLY)
        return combination == ADD ? a + b : a * b;
    return isnan(b) || (combination == MAXIMUM ? a < b : b < a) ? b : a;
}

static void combine_complex(Combination combination, ElementType type, void *target, const void *update)
{
    ElementType part = type == TYPE_COMPLEX64 ? TYPE_FLOAT : TYPE_DOUBLE;
    double a[2];
    double b[2];
    load_reals(part, target, 1, 2, a);
    load_reals(part, update, 1, 2, b);
    double sum[] = {a[0] + b[0], a[1] + b[1]};
    double product[] = {a[0] * b[0] - a[1] * b[1], a[0] * b[1] + a[1] * b[0]};
    store_reals(part, target, 1, 2, combination == ADD ? sum : product);
}

/* The element of the output that an element of the updates goes to. */
static int64_t target_of(Targets targets, int64_t update)
{
    return targets.slices[update / targets.size] * targets.size + update % targets.size;
}

static bool combine_updates(Call *call, Combination combination, Targets targets, const Tensor *updates)
{
    Tensor *y = call->y[0];
    for (int64_t i = 0; i < updates->count; i++) {
        int64_t at = target_of(targets, i);
        if (element_info(y->type)->class == CLASS_COMPLEX) {
            combine_complex(combination, y->type, tensor_at(y, at), tensor_at(updates, i));
        } else if (is_real(y->type)) {
            double a = tensor_real(y, at);
            double b = tensor_real(updates, i);
            if (combination >= MAXIMUM && isunordered(a, b) && disputed(call, "NaN in a scatter's max or min"))
                return false;
            tensor_set_real(y, at, combine_reals(combination, a, b));
        } else {
            tensor_set_int(y, at, combine_integers(combination, y->type, tensor_int(y, at), tensor_int(updates, i)));
        }
    }
    return true;
}

/* A running mean of a known number of terms, kept so that it cannot overflow. */
typedef struct Mean {
    uint64_t terms;
    union {
        struct {
            double sum, sum_of_shares;
        };
        struct {
            uint64_t quotient, remainder;
        };
    };
} Mean;

/* Adding it makes a signed integer unsigned, in the same order, so that division rounds down. */
static uint64_t bias_of(ElementType type)
{
    return is_signed(type) ? UINT64_C(1) << 63 : 0;
}

static void add_term(Mean *mean, const Tensor *tensor, int64_t index)
{
    if (is_real(tensor->type)) {
        mean->sum += tensor_real(tensor, index);
        mean->sum_of_shares += tensor_real(tensor, index) / (double)mean->terms;
    } else {
        uint64_t term = (uint64_t)tensor_int(tensor, index) + bias_of(tensor->type);
        mean->remainder += term % mean->terms;
        mean->quotient += term / mean->terms + mean->remainder / mean->terms;
        mean->remainder %= mean->terms;
    }
}

static bool average_updates(Call *call, Targets targets, const Tensor *updates)
{
    Tensor *y = call->y[0];
    Mean *means = allocate_scratch(call, y->count, sizeof *means);
    if (!means)
        return false;
    for (int64_t i = 0; i < updates->count; i++)
        means[target_of(targets, i)].terms++;
    for (int64_t at = 0; at < y->count; at++) {
        means[at].terms++;
        add_term(&means[at], y, at);
    }
    for (int64_t i = 0; i < updates->count; i++)
        add_term(&means[target_of(targets, i)], updates, i);
    for (int64_t at = 0; at < y->count; at++) {
        const Mean *mean = &means[at];
        if (mean->terms > 1 && is_real(y->type))
            tensor_set_real(y, at, isfinite(mean->sum) ? mean->sum / (double)mean->terms : mean->sum_of_shares);
        else if (mean->terms > 1)
            tensor_set_int(y, at, (int64_t)(mean->quotient - bias_of(y->type)));
    }
    return true;
}

static bool scatter(Call *call, Targets targets, const Tensor *updates)
{
    Tensor *y = call->y[0];
    int width = element_width(y->type);
    Combination combination = (Combination)combination_of(call);
    memcpy(y->data, call->x[0]->data, (size_t)(y->count * width));
    if (combination == MEAN)
        return average_updates(call, targets, updates);
    if (combination != REPLACE)
        return combine_updates(call, combination, targets, updates);
    for (int64_t i = 0; i < targets.count; i++)
        copy_elements(width, tensor_at(y, targets.slices[i] * targets.size), 1, tensor_at(updates, i * targets.size), 1,
                      targets.size);
    return true;
}

static bool eval_scatter_elements(Call *call)
{
    Targets targets;
    return element_targets(call, &targets) && scatter(call, targets, call->x[2]);
}

static bool eval_scatter_nd(Call *call)
{
    Targets targets;
    return tuple_targets(call, &targets) && scatter(call, targets, call->x[2]);
}

enum { LINEAR, CIRCULAR };

static int cache_mode(const Call *call)
{
    return attr_choice(call->attributes, "mode", CHOICES("linear", "circular"));
}

static bool infer_tensor_scatter(Call *call)
{
    const Fact *cache = call->in[0];
    const Fact *starts = input_fact(call, 2);
    int axis;
    infer_same_shape(call);
    if (!fact_has_rank(cache))
        return true;
    if (!checked_axis(call, attr_int(call->attributes, "axis", -2), cache->rank, &axis))
        return false;
    Fact update = fact_without_values(call->arena, cache);
    update.dims[axis] = dim_unknown();
    if (!require_shape(call, call->in[1], &update) || !require_rank(call, 2, 1, 1) ||
        (starts && !unify(call, &update.dims[0], fact_dim(starts, 0))))
        return false;
    if (axis == 0 || cache_mode(call) < 0 || dim_less(cache->dims[axis], update.dims[axis]) == ANSWER_YES)
        return invalid(call, "its axis, its mode or the length of its update is not valid");
    return true;
}

static bool eval_tensor_scatter(Call *call)
{
    const Tensor *cache = call->x[0];
    const Tensor *update = call->x[1];
    const Tensor *starts = input_tensor(call, 2);
    int axis = attribute_axis(call, -2, cache->rank);
    int64_t capacity = cache->dims[axis];
    int64_t length = update->dims[axis];
    int64_t per_batch = tensor_span(cache, 1, axis);
    Targets targets = {.count = tensor_span(update, 0, axis + 1), .size = tensor_span(cache, axis + 1, cache->rank)};
    targets.slices = allocate_scratch(call, targets.count, sizeof *targets.slices);
    if (!targets.slices)
        return false;
    bool circular = cache_mode(call) == CIRCULAR;
    for (int64_t i = 0; i < targets.count; i++) {
        int64_t row = i / length;
        int64_t start = starts ? tensor_int(starts, row / per_batch) : 0;
        if (start < 0 || (!circular && start > capacity - length))
            return decline(call, "a write index is out of range");
        targets.slices[i] = row * capacity + (start % capacity + i % length) % capacity;
    }
    return scatter(call, targets, update);
}

const Operator scatter_operators[] = {
    {OP_SCATTER, 9, 0, infer_scatter_elements, eval_scatter_elements},
    {OP_SCATTER_ELEMENTS, 11, 0, infer_scatter_elements, eval_scatter_elements},
    {OP_SCATTER_ND, 11, 0, infer_scatter_nd, eval_scatter_nd},
    {OP_TENSOR_SCATTER, 24, 0, infer_tensor_scatter, eval_tensor_scatter},
    {0},
};
