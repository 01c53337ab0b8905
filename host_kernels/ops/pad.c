/* Operators that put a border around a tensor, or blank a part of it. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/operator.h"

#include <string.h>

enum { DATA, PADS, VALUE, AXES };
typedef enum PadMode { PAD_CONSTANT, PAD_REFLECT, PAD_EDGE, PAD_WRAP } PadMode;

/* Elements added before and after one axis; removed, if negative. */
typedef struct Margin {
    Dim before, after;
} Margin;

static int pad_mode(const Call *call)
{
    return attr_choice(call->attributes, "mode", CHOICES("constant", "reflect", "edge", "wrap"));
}

static bool pads_argument(Call *call, Dims *pads)
{
    if (input_fact(call, PADS))
        return input_dims(call, PADS, pads);
    *pads = attribute_dims(call, call->version == 1 ? "paddings" : "pads");
    return true;
}

/* One for each axis of the data, unknown where it is not known. NULL after `invalid`. */
static Margin *find_margins(Call *call, int rank)
{
    Margin *margins = NEW(call->arena, Margin, rank);
    Ints axes;
    Dims pads;
    Given given = ints_argument(call, "axes", AXES, &axes);
    if (given != GIVEN_KNOWN)
        axes = ints_range(call->arena, 0, rank);
    if (!checked_axes(call, axes, rank, &axes))
        return NULL;
    bool known = given != GIVEN_UNKNOWN && pads_argument(call, &pads);
    if (known && pads.count != 2 * axes.count) {
        invalid(call, "%d pads do not fit %d axes", pads.count, axes.count);
        return NULL;
    }
    for (int i = 0; i < axes.count; i++)
        margins[axes.at[i]] =
            known ? (Margin){pads.at[i], pads.at[axes.count + i]} : (Margin){dim_unknown(), dim_unknown()};
    return margins;
}

/* How much of an axis is left once negative margins have cropped it. Negative if they overlap. */
static int64_t kept_length(int64_t length, Margin margin)
{
    return saturating_add(length + min_int(margin.before.offset, 0), min_int(margin.after.offset, 0));
}

static bool can_extend(Call *call, int64_t length, Margin margin)
{
    int64_t kept = kept_length(length, margin);
    int64_t widest = max_int(margin.before.offset, margin.after.offset);
    if (widest > 0 && kept <= 0)
        return decline(call, "nothing is left of an axis to pad it with");
    return widest <= 0 || pad_mode(call) != PAD_REFLECT || widest < kept ||
           !disputed(call, "a reflecting Pad as wide as its axis");
}

static bool infer_pad(Call *call)
{
    const Fact *data = call->in[DATA];
    const Fact *value = input_fact(call, VALUE);
    if (pad_mode(call) < 0)
        return invalid(call, "its mode is not known");
    if (!fact_has_rank(data))
        return true;
    const Margin *margins = find_margins(call, data->rank);
    if (!margins)
        return false;
    Dim *dims = output_rank(call, 0, data->rank);
    for (int i = 0; i < data->rank; i++)
        dims[i] = dim_add(data->dims[i], dim_add(margins[i].before, margins[i].after));
    if (pad_mode(call) == PAD_CONSTANT)
        return !value || dim_equal(fact_count(value), dim_of(1)) != ANSWER_NO ||
               decline(call, "its constant is not one element");
    for (int i = 0; data->constant && i < data->rank; i++)
        if (dim_is_constant(margins[i].before) && dim_is_constant(margins[i].after) &&
            !can_extend(call, data->dims[i].offset, margins[i]))
            return false;
    return true;
}

static void copy_within_margins(Arena *arena, Tensor *y, const Tensor *x, const Margin *margins)
{
    Box to = whole_box(arena, y);
    Box from = whole_box(arena, x);
    int64_t *kept = NEW(arena, int64_t, x->rank);
    for (int i = 0; i < x->rank; i++) {
        kept[i] = kept_length(x->dims[i], margins[i]);
        if (kept[i] <= 0)
            return;
        to.first += max_int(margins[i].before.offset, 0) * to.strides[i];
        from.first -= min_int(margins[i].before.offset, 0) * from.strides[i];
    }
    copy_box(arena, (Ints){kept, x->rank}, to, from);
}

/* The position in [0, length) whose element stands at `position`. */
static int64_t source_position(PadMode mode, int64_t position, int64_t length)
{
    if (mode == PAD_EDGE || length == 1)
        return position < 0 ? 0 : length - 1;
    int64_t period = mode == PAD_WRAP ? length : 2 * (length - 1);
    int64_t phase = position - floor_div(position, period) * period;
    return phase < length ? phase : period - phase;
}

/* Fills one axis's margins from the rest of it. The corners come right once every axis has had its turn. */
static void extend_axis(Tensor *y, int axis, PadMode mode, Margin margin)
{
    int64_t before = max_int(margin.before.offset, 0);
    int64_t added = before + max_int(margin.after.offset, 0);
    int64_t kept = y->dims[axis] - added;
    if (added == 0)
        return;
    int64_t inner = tensor_span(y, axis + 1, y->rank);
    for (int64_t base = 0; base < y->count; base += y->dims[axis] * inner) {
        for (int64_t i = 0; i < added; i++) {
            int64_t to = i < before ? i : i + kept;
            int64_t from = before + source_position(mode, to - before, kept);
            copy_elements(element_width(y->type), tensor_at(y, base + to * inner), 1, tensor_at(y, base + from * inner),
                          1, inner);
        }
    }
}

static bool eval_pad(Call *call)
{
    const Tensor *x = call->x[DATA];
    Tensor *y = call->y[0];
    const Margin *margins = find_margins(call, x->rank);
    if (!y || !margins)
        return decline(call, "a result would be too large");
    PadMode mode = (PadMode)pad_mode(call);
    const Tensor *value = input_tensor(call, VALUE);
    if (attr_find(call->attributes, "value"))
        value = tensor_of_reals(call->arena, y->type, NO_INTS, &(double){attr_float(call->attributes, "value", 0)});
    if (mode == PAD_CONSTANT)
        fill_elements(y, 0, y->count, value ? value->data : NULL);
    copy_within_margins(call->arena, y, x, margins);
    for (int axis = 0; mode != PAD_CONSTANT && axis < y->rank; axis++)
        extend_axis(y, axis, mode, margins[axis]);
    return true;
}

static bool infer_center_crop_pad(Call *call)
{
    const Fact *data = call->in[0];
    if (!fact_has_rank(data))
        return true;
    Ints axes = attr_find(call->attributes, "axes") ? attr_ints(call->attributes, "axes")
                                                    : ints_range(call->arena, 0, data->rank);
    if (!require_rank(call, 1, 1, 1) || !checked_axes(call, axes, data->rank, &axes))
        return false;
    Dims target;
    bool known = input_dims(call, 1, &target);
    if (known && target.count != axes.count)
        return invalid(call, "%d lengths do not fit %d axes", target.count, axes.count);
    output_shape_like(call, 0, data);
    for (int i = 0; i < axes.count; i++)
        call->out[0].dims[axes.at[i]] = known ? target.at[i] : dim_unknown();
    return true;
}

static bool eval_center_crop_pad(Call *call)
{
    const Tensor *x = call->x[0];
    Tensor *y = call->y[0];
    Margin *margins = NEW(call->arena, Margin, x->rank);
    for (int i = 0; i < x->rank; i++) {
        int64_t growth = y->dims[i] - x->dims[i];
        margins[i] = (Margin){dim_of(growth / 2), dim_of(growth - growth / 2)};
    }
    fill_elements(y, 0, y->count, NULL);
    copy_within_margins(call->arena, y, x, margins);
    return true;
}

static bool infer_trilu(Call *call)
{
    return require_rank(call, 0, 2, INT32_MAX) && require_count(call, 1, 1) && infer_same_shape(call);
}

static bool eval_trilu(Call *call)
{
    Tensor *y = call->y[0];
    int64_t rows = y->dims[y->rank - 2];
    int64_t columns = y->dims[y->rank - 1];
    bool upper = attr_int(call->attributes, "upper", 1) != 0;
    int64_t diagonal = 0;
    input_int(call, 1, &diagonal);
    memcpy(y->data, call->x[0]->data, (size_t)(y->count * element_width(y->type)));
    for (int64_t row = 0; row < y->count / columns; row++) {
        int64_t edge = min_int(max_int(saturating_add(diagonal, row % rows + !upper), 0), columns);
        fill_elements(y, row * columns + (upper ? 0 : edge), upper ? edge : columns - edge, NULL);
    }
    return true;
}

const Operator pad_operators[] = {
    {OP_PAD, 1, DEFERRABLE, infer_pad, eval_pad},
    {OP_CENTER_CROP_PAD, 18, DEFERRABLE, infer_center_crop_pad, eval_center_crop_pad},
    {OP_TRILU, 14, DEFERRABLE, infer_trilu, eval_trilu},
    {0},
};
