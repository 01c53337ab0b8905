#include "passes/analysis/int32.h"

#include "host_kernels/operator.h"

#include <math.h>

/* Open dimensions are reckoned at this size. Their sums, and the product of two, then fit, and a hash of one does not.
 */
enum { LIKELY_DIMENSION = 1 << 15, LARGEST_COEFFICIENT = 1 << 20 };

typedef struct Interval {
    double low, high;
} Interval;

static const Interval unbounded = {-INFINITY, INFINITY};

/* What the readers of a value need of it, from most to least. */
typedef enum Demand {
    DEMAND_ALL,
    DEMAND_LOW_BITS, /* sums and products of it end as indices, so they may wrap around on the way */
    DEMAND_INDEX,    /* it is an index, and so fits on every valid run */
} Demand;

static bool is_data(const Node *node, int input)
{
    const Parameter *result = signature_output(node->signature, 0);
    return node_input(node, input) && result->variable &&
           signature_input(node->signature, input)->variable == result->variable;
}

/* ---- Intervals, from the inputs on ---- */

static Interval hull(Interval a, Interval b)
{
    return (Interval){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static double magnitude(Interval interval)
{
    return fmax(-interval.low, interval.high);
}

static Interval of_constant(Arena *arena, const Tensor *tensor)
{
    ArenaMark mark = arena_mark(arena);
    const double *numbers = tensor_reals(arena, tensor);
    Interval interval = {0};
    for (int64_t i = 0; i < tensor->count; i++)
        interval = hull(interval, (Interval){numbers[i], numbers[i]});
    arena_rewind(arena, mark);
    return interval;
}

static Interval interval_of(const Int32Analysis *analysis, const Value *value)
{
    const Interval *found = side_get(&analysis->intervals, value->id);
    ElementType type = value->fact.type;
    if (found)
        return *found;
    if (type == TYPE_BOOL)
        return (Interval){0, 1};
    if (!is_integer(type))
        return unbounded;
    if (value->fact.constant)
        return of_constant(analysis->arena, value->fact.constant);
    if (type == TYPE_INT64 && value->kind == VALUE_INPUT && !value->graph->owner && !value->has_default)
        type = TYPE_INT32;
    return (Interval){(double)integer_min(type), (double)integer_max(type)};
}

static bool size_is_one(void *data, const char *symbol, int64_t *size)
{
    (void)data;
    (void)symbol;
    *size = 1;
    return true;
}

/* Of their product. An open one is no smaller than its fixed factors. */
static double size_of(Int32Analysis *analysis, Dims dims)
{
    double fixed = 1;
    bool open = false;
    for (int i = 0; i < dims.count; i++) {
        int64_t least;
        open |= !dim_is_constant(dims.at[i]);
        fixed *= dim_evaluate(dims.at[i], size_is_one, NULL, &least) ? fmax(fabs((double)least), 1) : 1;
    }
    analysis->rests_on_dimensions |= open;
    return open ? fmax(fixed, LIKELY_DIMENSION) : fixed;
}

/* From 0 to the number of its elements. */
static Interval up_to_count(Int32Analysis *analysis, const Value *value)
{
    return (Interval){0,
                      size_of(analysis, fact_has_rank(&value->fact) ? fact_dims(&value->fact) : DIMS(dim_unknown()))};
}

static Interval of_dimensions(Int32Analysis *analysis, const Fact *fact)
{
    Interval interval = {0};
    for (int64_t i = 0; i < fact_count(fact).offset; i++) {
        Dim dim = fact->symbolic[i];
        if (dim_is_unknown(dim) || (!dim_is_constant(dim) && !dim_has_small_coefficients(dim, LARGEST_COEFFICIENT)))
            return unbounded;
        double size = size_of(analysis, DIMS(dim));
        interval = hull(interval, (Interval){dim_at_most(dim_of(0), dim) ? 0 : -size, size});
    }
    return interval;
}

static Interval scaled(Interval a, Interval b)
{
    if (isinf(magnitude(a)) || isinf(magnitude(b)))
        return unbounded;
    return hull((Interval){fmin(a.low * b.low, a.low * b.high), fmax(a.low * b.low, a.low * b.high)},
                (Interval){fmin(a.high * b.low, a.high * b.high), fmax(a.high * b.low, a.high * b.high)});
}

/* Of all the data, and 0, which some operators fill with. */
static Interval of_data(const Int32Analysis *analysis, const Node *node)
{
    Interval interval = {0};
    for (int i = 0; i < node->input_count; i++)
        if (is_data(node, i) && !(node->kind == OP_RANGE && i == 2))
            interval = hull(interval, interval_of(analysis, node_input(node, i)));
    return interval;
}

static Interval of_result(Int32Analysis *analysis, const Node *node, int output)
{
    const Value *first = node_input(node, 0), *second = node_input(node, 1);
    switch (node->kind) {
    case OP_CONSTANT_OF_SHAPE:
        return of_constant(analysis->arena, attr_tensor(node->attributes, "value"));
    case OP_CAST:
        return interval_of(analysis, first);
    case OP_SHAPE:
    case OP_SIZE:
    case OP_ARG_MAX:
    case OP_ARG_MIN:
    case OP_NON_ZERO:
    case OP_NON_MAX_SUPPRESSION:
        return up_to_count(analysis, first);
    case OP_TOP_K:
        return output ? up_to_count(analysis, first) : of_data(analysis, node);
    case OP_ADD:
    case OP_SUB: {
        Interval a = interval_of(analysis, first), b = interval_of(analysis, second);
        return node->kind == OP_ADD ? (Interval){a.low + b.low, a.high + b.high}
                                    : (Interval){a.low - b.high, a.high - b.low};
    }
    case OP_MUL:
        return scaled(interval_of(analysis, first), interval_of(analysis, second));
    case OP_CUM_SUM:
    case OP_REDUCE_SUM:
        return scaled(interval_of(analysis, first), up_to_count(analysis, first));
    case OP_DIV:
        return scaled(interval_of(analysis, first), (Interval){interval_of(analysis, second).low < 0 ? -1 : 0, 1});
    case OP_NEG:
    case OP_ABS:
        return scaled(interval_of(analysis, first), (Interval){-1, 1});
    case OP_REDUCE_MAX:
    case OP_REDUCE_MIN: /* of no elements, it is the limit of the type */
        return dim_at_most(dim_of(1), fact_count(&first->fact)) ? of_data(analysis, node) : unbounded;
    case OP_MOD:
    case OP_MIN:
    case OP_MAX:
    case OP_CLIP:
    case OP_RELU:
    case OP_SIGN:
    case OP_WHERE:
    case OP_RANGE:
    case OP_PAD:
    case OP_TRILU:
        return of_data(analysis, node);
    default:
        return node->traits & (MOVES_DATA | MOVES_ALL_DATA | VIEW) ? of_data(analysis, node) : unbounded;
    }
}

static bool fits(Interval interval)
{
    return interval.low >= INT32_MIN && interval.high <= INT32_MAX;
}

static void find_intervals(Node *node, void *data)
{
    Int32Analysis *analysis = data;
    for (int i = 0; i < node->output_count && node->state >= NODE_INFERRED; i++) {
        const Value *value = node->outputs[i];
        if (value->fact.type != TYPE_INT64 || value->fact.kind != FACT_TENSOR || value->fact.constant)
            continue;
        Interval interval = value->fact.symbolic ? of_dimensions(analysis, &value->fact) : unbounded;
        interval = fits(interval) ? interval : of_result(analysis, node, i);
        side_set(&analysis->intervals, value->id, COPY(analysis->arena, Interval, &interval, 1));
    }
}

/* ---- Demands, from the outputs back ---- */

static Demand demand_on(const Int32Analysis *analysis, const Value *value)
{
    const Demand *demand = side_get(&analysis->demands, value->id);
    return demand ? *demand : DEMAND_ALL;
}

static bool is_index(const Node *node, int input)
{
    return input == 1 &&
           (node->kind == OP_GATHER || node->kind == OP_GATHER_ELEMENTS || node->kind == OP_SCATTER_ELEMENTS);
}

/* Whether the low bits of its result follow from the low bits of its data. */
static bool may_wrap(const Int32Analysis *analysis, const Node *node)
{
    bool wraps = node->kind == OP_ADD || node->kind == OP_SUB || node->kind == OP_MUL || node->kind == OP_WHERE ||
                 node->kind == OP_CUM_SUM || node->traits & (MOVES_DATA | MOVES_ALL_DATA | VIEW);
    return wraps && node->output_count == 1 && parameter_accepts(signature_output(node->signature, 0), TYPE_INT32) &&
           demand_on(analysis, node->outputs[0]) != DEMAND_ALL;
}

static Demand demand_of(const Int32Analysis *analysis, const Use *use)
{
    const Node *reader = use->user;
    if (!reader->signature || reader->state < NODE_INFERRED)
        return DEMAND_ALL;
    if (is_index(reader, use_index(use)))
        return DEMAND_INDEX;
    if (!is_data(reader, use_index(use)) || !may_wrap(analysis, reader))
        return DEMAND_ALL;
    return reader->traits & VIEW ? demand_on(analysis, reader->outputs[0]) : DEMAND_LOW_BITS;
}

static void find_demands(Int32Analysis *analysis, const Graph *graph)
{
    for (const Node *node = graph->sink->previous; node; node = node->previous) {
        const Graph *inner;
        for (int i = 0; (inner = node_subgraph(node, i)); i++)
            find_demands(analysis, inner);
        if (node->output_count != 1 || node->outputs[0]->fact.type != TYPE_INT64)
            continue;
        Demand least = DEMAND_INDEX;
        FOR_EACH_USE (use, node->outputs[0])
            least = (Demand)min_int(least, demand_of(analysis, use));
        side_set(&analysis->demands, node->outputs[0]->id, COPY(analysis->arena, Demand, &least, 1));
    }
}

Int32Analysis *analyse_int32(Arena *arena, const Graph *graph)
{
    Int32Analysis *analysis = COPY(arena, Int32Analysis, (&(Int32Analysis){arena, {arena}, {arena}}), 1);
    for_all_nodes(graph, find_intervals, analysis);
    find_demands(analysis, graph);
    return analysis;
}

void inherit_interval(Int32Analysis *analysis, const Value *value, const Value *replaced)
{
    Interval interval = interval_of(analysis, replaced);
    side_set(&analysis->intervals, value->id, COPY(analysis->arena, Interval, &interval, 1));
}

bool fits_int32(const Int32Analysis *analysis, const Value *value)
{
    return fits(interval_of(analysis, value));
}

bool works_in_int32(const Int32Analysis *analysis, const Node *node, int variable)
{
    const Signature *signature = node->signature;
    if (signature_output(signature, 0)->variable == variable) {
        Demand demand = demand_on(analysis, node->outputs[0]);
        bool from_integer = node->kind == OP_CAST && !is_real(node_input(node, 0)->fact.type);
        if (may_wrap(analysis, node) ||
            (node->kind == OP_CAST && demand >= (from_integer ? DEMAND_LOW_BITS : DEMAND_INDEX)))
            return true;
    }
    for (int i = 0; i < node->input_count; i++) {
        const Value *input = node_input(node, i);
        /* A stored bound of a Slice is clamped. */
        if (input && signature_input(signature, i)->variable == variable && !is_index(node, i) &&
            !(node->kind == OP_SLICE && i > 0 && input->fact.constant) && !fits_int32(analysis, input))
            return false;
    }
    for (int i = 0; i < node->output_count; i++)
        if (signature_output(signature, i)->variable == variable && !fits_int32(analysis, node->outputs[i]))
            return false;
    return true;
}
