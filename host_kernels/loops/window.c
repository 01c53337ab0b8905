#include "host_kernels/loops/window.h"
#include <string.h>

/* With attributes and sizes below this, no position overflows. */
#define MAX_EXTENT ((int64_t)1 << 30)

/* An absent or empty list holds `least` throughout. */
static bool read_list(Call *call, const char *name, int count, int64_t least, const int64_t **values)
{
    Ints given = attr_ints(call->attributes, name);
    int64_t *list = NEW(call->arena, int64_t, count);
    *values = list;
    if (given.count != 0 && given.count != count)
        return decline(call, "the attribute %s has %d values, not %d", name, given.count, count);
    for (int i = 0; i < count; i++) {
        list[i] = given.count ? given.at[i] : least;
        if (list[i] < least || list[i] > MAX_EXTENT)
            return decline(call, "the attribute %s is out of range", name);
    }
    return true;
}

static bool in_extent(Call *call, Dim size, int64_t least)
{
    return !dim_is_constant(size) || (size.offset >= least && size.offset <= MAX_EXTENT) ||
           decline(call, "a size of %s is out of range", dim_text(call->arena, size));
}

bool read_window(Call *call, Dims kernel, Window *window)
{
    int rank = kernel.count;
    int auto_pad =
        attr_choice(call->attributes, "auto_pad", CHOICES("NOTSET", "SAME_UPPER", "SAME_LOWER", "VALID", ""));
    *window = (Window){.rank = rank,
                       .axes = NEW(call->arena, WindowAxis, rank),
                       .auto_pad = auto_pad > PAD_VALID || auto_pad < 0 ? PAD_EXPLICIT : (AutoPad)auto_pad,
                       .ceil_mode = attr_int(call->attributes, "ceil_mode", 0) == 1};
    if (rank < 1 || auto_pad < 0)
        return decline(call, "the window has no axes, or an unknown auto_pad");
    const int64_t *strides, *dilations, *pads;
    if (!read_list(call, "strides", rank, 1, &strides) || !read_list(call, "dilations", rank, 1, &dilations) ||
        !read_list(call, "pads", 2 * rank, 0, &pads))
        return false;
    for (int i = 0; i < rank; i++) {
        window->axes[i] = (WindowAxis){kernel.at[i], strides[i], dilations[i], pads[i], pads[rank + i]};
        if (window->auto_pad != PAD_EXPLICIT && (pads[i] || pads[rank + i]))
            return decline(call, "it has both pads and auto_pad");
        if (!in_extent(call, kernel.at[i], 1))
            return false;
    }
    return true;
}

/* The elements from an axis's first tap to its last. */
static Dim window_span(const WindowAxis *axis)
{
    return dim_add(dim_mul(dim_sub(axis->kernel, dim_of(1)), dim_of(axis->dilation)), dim_of(1));
}

static bool pads_to_same(const Window *window)
{
    return window->auto_pad == PAD_SAME_UPPER || window->auto_pad == PAD_SAME_LOWER;
}

static void split_padding(WindowAxis *axis, int64_t total, bool more_after)
{
    total = max_int(total, 0);
    axis->before = more_after ? total / 2 : total - total / 2;
    axis->after = total - axis->before;
}

static void fix_sizes(Window *window, const Dim *image, const Dim *positions)
{
    window->taps = window->image = window->positions = 1;
    for (int i = 0; i < window->rank; i++) {
        WindowAxis *axis = &window->axes[i];
        axis->image = max_int(fixed_length(image[i]), 0);
        axis->positions = max_int(fixed_length(positions[i]), 0);
        window->taps = saturating_mul(window->taps, fixed_length(axis->kernel));
        window->image = saturating_mul(window->image, axis->image);
        window->positions = saturating_mul(window->positions, axis->positions);
    }
}

static bool slide_same(Call *call, const Window *window, WindowAxis *axis, Dim image, Dim *positions)
{
    if (window->pools && axis->dilation > 1 && disputed(call, "a dilated pool with SAME padding"))
        return false;
    *positions = dim_ceil_div(image, dim_of(axis->stride));
    Dim total =
        dim_sub(dim_add(dim_mul(dim_sub(*positions, dim_of(1)), dim_of(axis->stride)), window_span(axis)), image);
    split_padding(axis, fixed_length(total), window->auto_pad == PAD_SAME_UPPER);
    return !dim_is_constant(image) || fixed_length(total) >= -1 ||
           !disputed(call, "SAME padding where the stride skips the end of the image");
}

static Dim positions_in(Dim room, int64_t stride, bool ceil_mode)
{
    return dim_add((ceil_mode ? dim_ceil_div : dim_floor_div)(room, dim_of(stride)), dim_of(1));
}

/* Whether a pool has the same length by the specification and in ONNX Runtime, whatever the image's is. */
static bool pool_is_settled(const Window *window, const WindowAxis *axis, Dim image)
{
    Dim span = window_span(axis);
    if (window->ceil_mode)
        return (window->auto_pad != PAD_VALID || axis->stride == 1) &&
               dim_at_most(dim_of(axis->after + axis->stride), span);
    /* Where the window is larger than the padded image, the runtime rounds towards zero and not down. */
    Dim shortest = dim_sub(span, dim_of(axis->before + axis->after));
    return axis->stride == 1 || dim_at_most(shortest, dim_of(window->has_images)) || dim_at_most(shortest, image);
}

static bool slide_pool(Call *call, const Window *window, const WindowAxis *axis, int64_t room, Dim *positions)
{
    bool uneven = room % axis->stride != 0;
    if (uneven && room < 0 && !window->ceil_mode && disputed(call, "a pool whose window is larger than the image"))
        return false;
    bool valid = window->auto_pad == PAD_VALID;
    if (uneven && window->ceil_mode && valid && disputed(call, "ceil_mode with VALID padding"))
        return false;
    int64_t count = positions_in(dim_of(room), axis->stride, window->ceil_mode && !valid).offset;
    int64_t last_start_inside = room + window_span(axis).offset - axis->after - 1;
    bool starts_in_padding = window->ceil_mode && (count - 1) * axis->stride > last_start_inside;
    if (starts_in_padding && disputed(call, "ceil_mode windows that start in the padding"))
        return false;
    *positions = dim_of(count - starts_in_padding);
    return true;
}

static bool slide_axis(Call *call, const Window *window, WindowAxis *axis, Dim image, Dim *positions)
{
    if (!in_extent(call, image, 0))
        return false;
    if (pads_to_same(window))
        return slide_same(call, window, axis, image, positions);
    Dim room = dim_sub(dim_add(image, dim_of(axis->before + axis->after)), window_span(axis));
    if (window->pools && dim_is_constant(room))
        return slide_pool(call, window, axis, room.offset, positions);
    if (fixed_length(room) < 0)
        return decline(call, "the window is larger than the image");
    if (!window->pools || pool_is_settled(window, axis, image))
        *positions = positions_in(room, axis->stride, window->ceil_mode);
    else
        *positions = dim_derived(image, INTS(OP_MAX_POOL, window_span(axis).offset, axis->stride, axis->before,
                                             axis->after, window->ceil_mode, window->auto_pad == PAD_VALID));
    return true;
}

bool slide_window(Call *call, Window *window, const Dim *image, Dim *positions)
{
    bool settled = true;
    for (int i = 0; i < window->rank; i++)
        settled &= slide_axis(call, window, &window->axes[i], image[i], &positions[i]);
    fix_sizes(window, image, positions);
    return settled;
}

/* Pads the `full` length down to the one that output_shape asks for. */
static bool crop_to(Call *call, const Window *window, WindowAxis *axis, Dim full, int64_t wanted, Dim *image)
{
    if (!in_extent(call, dim_of(wanted), 1))
        return false;
    *image = dim_of(wanted);
    int64_t total = fixed_length(dim_sub(full, *image));
    split_padding(axis, total, (window->auto_pad == PAD_SAME_UPPER) == (call->version >= 11));
    if (total <= -axis->stride && total < 0)
        return decline(call, "output_shape is longer than the input can fill");
    return call->version >= 11 || axis->before == axis->after ||
           !disputed(call, "the side of ConvTranspose's odd padding before opset 11");
}

static bool unslide_axis(Call *call, const Window *window, WindowAxis *axis, Dim full, Dim positions, Dim *image)
{
    if (!pads_to_same(window)) {
        *image = dim_sub(full, dim_of(axis->before + axis->after));
        return true;
    }
    Dim same = dim_mul(positions, dim_of(axis->stride));
    Dim total = dim_sub(full, same);
    if (fixed_length(total) < 0 && disputed(call, "ConvTranspose with SAME padding and a stride beyond its kernel"))
        return false;
    if (dim_is_constant(total))
        *image = same;
    split_padding(axis, fixed_length(total), window->auto_pad == PAD_SAME_UPPER);
    return true;
}

bool unslide_window(Call *call, Window *window, const Dim *positions, Dim *image)
{
    const int64_t *extra;
    Ints wanted = attr_ints(call->attributes, "output_shape");
    if (!read_list(call, "output_padding", window->rank, 0, &extra))
        return false;
    if (wanted.count != 0 && wanted.count != window->rank && wanted.count != window->rank + 2)
        return decline(call, "output_shape has the wrong length");
    for (int i = 0; i < window->rank; i++) {
        WindowAxis *axis = &window->axes[i];
        if (!in_extent(call, positions[i], 0))
            return false;
        Dim last_start = dim_mul(dim_sub(positions[i], dim_of(1)), dim_of(axis->stride));
        Dim full = dim_add(dim_add(last_start, window_span(axis)), dim_of(extra[i]));
        if (wanted.count ? !crop_to(call, window, axis, full, wanted.at[wanted.count - window->rank + i], &image[i])
                         : !unslide_axis(call, window, axis, full, positions[i], &image[i]))
            return false;
    }
    fix_sizes(window, image, positions);
    return true;
}

int64_t window_work(const Window *window, int64_t images)
{
    /* Each row of positions costs a few divisions for each axis. */
    int64_t row = max_int(window->axes[window->rank - 1].positions, 1);
    int64_t each =
        saturating_add(window->positions, saturating_mul(window->positions / row, 8 * (int64_t)window->rank));
    return ints_product(INTS(images, window->taps, each));
}

static int64_t offset_or_mark(const WindowAxis *axis, int64_t at)
{
    return at >= 0 && at < axis->image ? at : at < axis->image + axis->after ? IN_PADDING : PAST_PADDING;
}

/* The same for the start of a row, over all axes but the last. */
static int64_t row_offset(const Window *window, int64_t tap, int64_t row)
{
    int64_t offset = 0, mark = 0;
    int64_t step = window->axes[window->rank - 1].image;
    for (int i = window->rank - 2; i >= 0; i--) {
        const WindowAxis *axis = &window->axes[i];
        int64_t at = offset_or_mark(axis, row % axis->positions * axis->stride +
                                              tap % axis->kernel.offset * axis->dilation - axis->before);
        mark = min_int(mark, at);
        offset += max_int(at, 0) * step;
        step *= axis->image;
        row /= axis->positions;
        tap /= axis->kernel.offset;
    }
    return mark < 0 ? mark : offset;
}

void window_offsets(const Window *window, int64_t tap, int64_t position, int64_t count, int64_t *offsets)
{
    const WindowAxis last = window->axes[window->rank - 1];
    int64_t first = tap % last.kernel.offset * last.dilation - last.before;
    int64_t row = position / last.positions, column = position % last.positions;
    for (int64_t done = 0; done < count; row++, column = 0) {
        int64_t start = row_offset(window, tap / last.kernel.offset, row);
        for (; column < last.positions && done < count; column++) {
            int64_t at = offset_or_mark(&last, first + column * last.stride);
            offsets[done++] = at < 0 || start < 0 ? min_int(at, start) : start + at;
        }
    }
}

static void copy_strided(char *to, const char *from, int64_t count, int64_t stride, int width)
{
    if (stride == 1)
        memcpy(to, from, (size_t)(count * width));
    for (int64_t i = 0; stride > 1 && width == 4 && i < count; i++)
        memcpy(to + i * 4, from + i * stride * 4, 4);
    for (int64_t i = 0; stride > 1 && width == 8 && i < count; i++)
        memcpy(to + i * 8, from + i * stride * 8, 8);
}

void window_gather(const Window *window, int64_t tap, int64_t position, int64_t count, const void *image, int width,
                   void *run)
{
    const WindowAxis last = window->axes[window->rank - 1];
    int64_t first = tap % last.kernel.offset * last.dilation - last.before;
    /* The columns at which the tap is inside the image. */
    int64_t enters = first < 0 ? ceil_div(-first, last.stride) : 0;
    int64_t leaves = min_int(first < last.image ? ceil_div(last.image - first, last.stride) : 0, last.positions);
    memset(run, 0, (size_t)(count * width));
    for (int64_t row = position / last.positions, done = -(position % last.positions); done < count;
         row++, done += last.positions) {
        int64_t start = row_offset(window, tap / last.kernel.offset, row);
        int64_t from = max_int(enters, -done), to = min_int(leaves, count - done);
        if (start >= 0 && from < to)
            copy_strided((char *)run + (done + from) * width,
                         (const char *)image + (start + first + from * last.stride) * width, to - from, last.stride,
                         width);
    }
}

static void add_element(ElementType type, void *sums, int64_t to, const void *terms, int64_t from)
{
    if (type == TYPE_FLOAT)
        ((float *)sums)[to] += ((const float *)terms)[from];
    else if (type == TYPE_DOUBLE)
        ((double *)sums)[to] += ((const double *)terms)[from];
    else if (type == TYPE_INT32)
        ((uint32_t *)sums)[to] += ((const uint32_t *)terms)[from];
    else
        ((uint64_t *)sums)[to] += ((const uint64_t *)terms)[from];
}

void window_scatter(const Window *window, int64_t image_count, const void *columns, ElementType type, void *images)
{
    int64_t offsets[WINDOW_RUN];
    for (int64_t tap = 0; window->positions > 0 && tap < window->taps; tap++) {
        for (int64_t position = 0; position < window->positions; position += WINDOW_RUN) {
            int64_t count = min_int(WINDOW_RUN, window->positions - position);
            window_offsets(window, tap, position, count, offsets);
            for (int64_t image = 0; image < image_count; image++) {
                int64_t from = (image * window->taps + tap) * window->positions + position;
                for (int64_t i = 0; i < count; i++)
                    if (offsets[i] >= 0)
                        add_element(type, images, image * window->image + offsets[i], columns, from + i);
            }
        }
    }
}
