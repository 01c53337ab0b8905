/* Slice. Its clamping is done on Dims, in forms chosen so that slices of equal length get equal expressions. */
#include "host_kernels/ops/slice.h"

#include "host_kernels/evaluator.h"
#include "host_kernels/loops/copy.h"

enum { DATA, STARTS, ENDS, AXES, STEPS };

/* A start or end counted from the front of its axis, but not yet clamped. */
typedef struct Position {
    Dim at;
    bool not_before; /* proved: at >= 0 */
    bool not_past;   /* proved: at <= the axis's length */
} Position;

/* An axis's length is not negative and, unless constant, not above MAX_OPEN_DIM, whatever its expression suggests. */
static Position position_of(Dim given, bool nonnegative, Dim length)
{
    Dim zero = dim_of(0);
    int64_t longest = dim_is_constant(length) ? length.offset : MAX_OPEN_DIM;
    if (dim_same(given, length) || (dim_is_constant(given) && given.offset >= longest))
        return (Position){length, true, true};
    if (dim_is_constant(given) && given.offset < -longest)
        return (Position){dim_of(-1), false, true};
    if (nonnegative || dim_at_most(zero, given))
        return (Position){given, true, dim_is(given, 0)};
    if (dim_at_most(given, dim_of(-1)))
        return (Position){dim_add(given, length), false, true};
    /* As with length - 1, it is negative only if the axis is empty, and then adding the length changes nothing. */
    if (dim_at_most(length, dim_add(given, dim_of(1))))
        return (Position){given, false, false};
    Dim is_negative = dim_min(dim_max(dim_sub(zero, given), zero), dim_of(1));
    return (Position){dim_add(given, dim_mul(is_negative, length)), false, dim_at_most(given, zero)};
}

static SliceRange forward_range(Position start, Position end, int64_t step, Dim length)
{
    Dim zero = dim_of(0);
    if (!start.not_before && dim_at_most(start.at, zero))
        start = (Position){zero, true, true};
    Dim stop = end.not_past ? end.at : dim_min(end.at, length);
    Dim span = dim_sub(stop, start.at);
    if (!start.not_before)
        span = dim_min(span, stop);
    bool in_order = (dim_is(start.at, 0) && end.not_before) || (start.not_past && dim_same(stop, length));
    Dim first = start.not_before ? start.at : dim_max(start.at, zero);
    Dim count = dim_ceil_div(span, dim_of(step));
    return (SliceRange){start.not_past ? first : dim_min(first, length), in_order ? count : dim_max(count, zero), step};
}

static SliceRange backward_range(Position start, Position end, int64_t step, Dim length)
{
    Dim last = dim_sub(length, dim_of(1));
    Dim first = dim_min(start.not_before ? start.at : dim_max(start.at, dim_of(0)), last);
    Dim span = dim_sub(first, end.not_before ? end.at : dim_max(end.at, dim_of(-1)));
    Dim count = dim_ceil_div(span, dim_of(-max_int(step, -INT64_MAX)));
    return (SliceRange){first, dim_same(span, length) ? count : dim_max(count, dim_of(0)), step};
}

typedef struct Bounds {
    Dims list;
    bool known; /* the length of the list is */
    bool nonnegative;
} Bounds;

static Bounds bounds_argument(Call *call, const char *attribute, int input)
{
    Bounds bounds = {0};
    const Fact *fact = input_fact(call, input);
    if (fact) {
        bounds.known = input_dims(call, input, &bounds.list);
        bounds.nonnegative = fact->nonnegative;
        return bounds;
    }
    return (Bounds){attribute_dims(call, attribute), true, false};
}

static Position bound_at(const Bounds *bounds, int index, Dim length)
{
    return position_of(bounds->known ? bounds->list.at[index] : dim_unknown(), bounds->nonnegative, length);
}

static bool is_largest_integer(Dim end)
{
    return dim_is(end, INT32_MAX) || dim_is(end, INT64_MAX);
}

/* The data's rank must be known. A step is left 0 where it is not known. False after `invalid` or `decline`. */
static bool find_ranges(Call *call, SliceRange *ranges)
{
    const Fact *data = call->in[DATA];
    Bounds starts = bounds_argument(call, "starts", STARTS);
    Bounds ends = bounds_argument(call, "ends", ENDS);
    Ints axes;
    Ints steps;
    Given axes_given = ints_argument(call, "axes", AXES, &axes);
    Given steps_given = ints_argument(call, "steps", STEPS, &steps);
    SliceRange unknown = {dim_unknown(), dim_unknown(), 0};
    bool axes_known = axes_given == GIVEN_KNOWN || (axes_given == GIVEN_NOT && (starts.known || ends.known));
    for (int i = 0; i < data->rank; i++)
        ranges[i] = axes_known ? (SliceRange){dim_of(0), data->dims[i], 1} : unknown;
    if (!axes_known)
        return true;
    if (axes_given == GIVEN_NOT)
        axes = ints_range(call->arena, 0, starts.known ? starts.list.count : ends.list.count);
    if ((starts.known && starts.list.count != axes.count) || (ends.known && ends.list.count != axes.count) ||
        (steps_given == GIVEN_KNOWN && steps.count != axes.count))
        return decline(call, "its lists differ in length");
    if (!checked_axes(call, axes, data->rank, &axes))
        return false;
    if (ints_contain(steps, 0))
        return invalid(call, "a step cannot be 0");
    for (int i = 0; i < axes.count; i++) {
        int64_t step = steps_given == GIVEN_KNOWN ? steps.at[i] : steps_given == GIVEN_NOT;
        if (step < 0 && ends.known && is_largest_integer(ends.list.at[i]) &&
            disputed(call, "a backward Slice that ends at the largest integer"))
            return false;
        Dim length = data->dims[axes.at[i]];
        Position start = bound_at(&starts, i, length);
        Position end = bound_at(&ends, i, length);
        ranges[axes.at[i]] = step > 0   ? forward_range(start, end, step, length)
                             : step < 0 ? backward_range(start, end, step, length)
                                        : unknown;
    }
    return true;
}

bool slice_ranges(Arena *arena, Attributes attributes, int input_count, const Fact *const *in, SliceRange **ranges)
{
    if (input_count < 1 || !in[DATA] || !fact_has_rank(in[DATA]))
        return false;
    Evaluator cautious = {.env = arena->env};
    Call call = {
        .attributes = attributes, .input_count = input_count, .in = in, .evaluator = &cautious, .arena = arena};
    *ranges = NEW(arena, SliceRange, in[DATA]->rank);
    bool known = find_ranges(&call, *ranges);
    for (int i = 0; i < in[DATA]->rank; i++)
        known &= (*ranges)[i].step != 0;
    return known;
}

/* Whether it takes single places of the first axes, then a range of one, and the rest whole. */
static bool takes_one_run(const Tensor *data, const SliceRange *ranges, int64_t *first)
{
    bool whole_from_here = false;
    *first = 0;
    for (int i = 0; i < data->rank; i++) {
        const SliceRange *range = &ranges[i];
        if (range->step != 1 || !dim_is_constant(range->start) || !dim_is_constant(range->length) ||
            range->length.offset == 0 || (whole_from_here && range->length.offset != data->dims[i]))
            return false;
        whole_from_here |= range->length.offset > 1;
        *first = *first * data->dims[i] + range->start.offset;
    }
    return true;
}

static bool infer_slice(Call *call)
{
    const Fact *data = call->in[DATA];
    if (!require_rank(call, STARTS, 1, 1) || !require_rank(call, ENDS, 1, 1))
        return false;
    if (!fact_has_rank(data))
        return true;
    Dim *dims = output_rank(call, 0, data->rank);
    SliceRange *ranges = NEW(call->arena, SliceRange, data->rank);
    if (!find_ranges(call, ranges))
        return false;
    for (int i = 0; i < data->rank; i++)
        dims[i] = ranges[i].length;
    int64_t first;
    return !data->constant || !takes_one_run(data->constant, ranges, &first) || output_is_run(call, 0, first);
}

static bool eval_slice(Call *call)
{
    const Tensor *x = call->x[DATA];
    Tensor *y = call->y[0];
    SliceRange *ranges = NEW(call->arena, SliceRange, x->rank);
    if (!y || !find_ranges(call, ranges))
        return decline(call, "its lists are too long");
    int64_t *strides = dense_strides(call->arena, tensor_dims(x));
    int64_t first = 0;
    for (int i = 0; i < x->rank; i++) {
        first += ranges[i].start.offset * strides[i];
        strides[i] *= y->dims[i] > 1 ? ranges[i].step : 1; /* a step that is never taken may be huge */
    }
    copy_from_box(call->arena, y, tensor_dims(y), (Box){x, first, strides});
    return true;
}

const Operator slice_operators[] = {
    {OP_SLICE, 1, MOVES_DATA | DEFERRABLE, infer_slice, eval_slice},
    {0},
};
