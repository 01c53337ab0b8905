/* The operators that can compute a part of their result, and which parts of their inputs they need for it. */
#include "host_kernels/step.h"

#include "host_kernels/loops/copy.h"
#include "host_kernels/ops/slice.h"
#include "src/tensor/parts.h"

static const Step *step_of(const Deferred *deferred)
{
    return (const Step *)deferred;
}

static int axis_of(const Deferred *deferred, int64_t fallback)
{
    int64_t axis = attr_int(step_of(deferred)->attributes, "axis", fallback);
    return (int)(axis < 0 ? axis + deferred->dims.count : axis);
}

static void take_axis(Part *input, int to, const Part *part, int from)
{
    input->starts[to] = part->starts[from];
    input->dims[to] = part->dims[from];
}

/* For an operator that gives a part of its result when it is run on the parts of its inputs. */
static Tensor *run_on_parts(Arena *arena, const Deferred *deferred, Part part, Tensor *const *inputs)
{
    (void)part;
    return run_step(arena, step_of(deferred), inputs);
}

/* ---- Elementwise, Expand and ConstantOfShape ---- */

static void select_broadcast(const Part *part, Part *input)
{
    for (int axis = 0; axis < input->rank; axis++)
        if (input->dims[axis] != 1)
            take_axis(input, axis, part, axis + part->rank - input->rank);
}

static void select_elementwise(Arena *arena, const Deferred *deferred, Part *part, Part *inputs)
{
    (void)arena;
    for (int i = 0; i < deferred->input_count; i++)
        select_broadcast(part, &inputs[i]);
}

static void select_filling(Arena *arena, const Deferred *deferred, Part *part, Part *inputs)
{
    (void)arena;
    if (step_of(deferred)->op->kind == OP_EXPAND)
        select_broadcast(part, &inputs[0]);
}

/* The shape is the last input of both. */
static Tensor *compute_filling(Arena *arena, const Deferred *deferred, Part part, Tensor *const *inputs)
{
    Tensor **changed = COPY(arena, Tensor *, inputs, deferred->input_count);
    changed[deferred->input_count - 1] = tensor_of_ints(arena, TYPE_INT64, INTS(part.rank), part.dims);
    return run_step(arena, step_of(deferred), changed);
}

/* ---- Transpose and Concat ---- */

static void select_transposed(Arena *arena, const Deferred *deferred, Part *part, Part *inputs)
{
    (void)arena;
    Ints order = attr_ints(step_of(deferred)->attributes, "perm");
    for (int axis = 0; axis < part->rank; axis++) {
        int64_t from = order.count ? order.at[axis] : part->rank - 1 - axis;
        take_axis(&inputs[0], (int)(from < 0 ? from + part->rank : from), part, axis);
    }
}

static void select_joined(Arena *arena, const Deferred *deferred, Part *part, Part *inputs)
{
    int axis = axis_of(deferred, 1);
    int64_t start = part->starts[axis], end = start + part->dims[axis];
    for (int i = 0; i < deferred->input_count; i++) {
        int64_t length = inputs[i].dims[axis];
        inputs[i] = part_copy(arena, *part);
        inputs[i].starts[axis] = max_int(start, 0);
        inputs[i].dims[axis] = max_int(min_int(end, length) - max_int(start, 0), 0);
        start -= length;
        end -= length;
    }
}

/* ---- Slice and Split ---- */

static const SliceRange *ranges_of(Arena *arena, const Deferred *deferred)
{
    const Step *step = step_of(deferred);
    Call call = infer_step(arena, step);
    SliceRange *ranges = NEW(arena, SliceRange, deferred->dims.count);
    if (step->op->kind == OP_SLICE) {
        slice_ranges(arena, step->attributes, call.input_count, call.in, &ranges);
        return ranges;
    }
    int split = axis_of(deferred, 0);
    int64_t start = 0;
    for (int i = 0; i < step->output; i++)
        start += call.out[i].dims[split].offset;
    for (int axis = 0; axis < deferred->dims.count; axis++)
        ranges[axis] = (SliceRange){dim_of(axis == split ? start : 0), .step = 1};
    return ranges;
}

static void select_sliced(Arena *arena, const Deferred *deferred, Part *part, Part *inputs)
{
    const SliceRange *ranges = ranges_of(arena, deferred);
    for (int axis = 0; axis < part->rank; axis++) {
        int64_t step = deferred->dims.at[axis] > 1 ? ranges[axis].step : 1;
        int64_t first = ranges[axis].start.offset + step * part->starts[axis],
                last = first + step * (part->dims[axis] - 1);
        inputs[0].starts[axis] = min_int(first, last);
        inputs[0].dims[axis] = max_int(first, last) - min_int(first, last) + 1;
    }
}

static Tensor *compute_sliced(Arena *arena, const Deferred *deferred, Part part, Tensor *const *inputs)
{
    const SliceRange *ranges = ranges_of(arena, deferred);
    Box box = whole_box(arena, inputs[0]);
    int64_t *strides = NEW(arena, int64_t, part.rank);
    bool is_whole = true;
    for (int axis = 0; axis < part.rank; axis++) {
        int64_t step = part.dims[axis] > 1 ? ranges[axis].step : 1;
        box.first += step < 0 ? (inputs[0]->dims[axis] - 1) * box.strides[axis] : 0;
        strides[axis] = step * box.strides[axis];
        is_whole &= step == 1;
    }
    if (is_whole)
        return inputs[0];
    Tensor *sliced = tensor_new(arena, inputs[0]->type, part_dims(part));
    copy_from_box(arena, sliced, part_dims(part), (Box){inputs[0], box.first, strides});
    return sliced;
}

/* ---- DequantizeLinear ---- */

/* With a scale for each block, a part starts where a block does. */
static void select_dequantized(Arena *arena, const Deferred *deferred, Part *part, Part *inputs)
{
    int64_t block = attr_int(step_of(deferred)->attributes, "block_size", 0);
    bool per_tensor = deferred->inputs[1]->count == 1 && deferred->inputs[1]->rank <= 1;
    int axis = axis_of(deferred, 1);
    if (block && !per_tensor) {
        part->dims[axis] += part->starts[axis] % block;
        part->starts[axis] -= part->starts[axis] % block;
    }
    inputs[0] = part_copy(arena, *part);
    for (int i = 1; i < deferred->input_count && deferred->inputs[i] && !per_tensor; i++) {
        if (block) {
            inputs[i] = part_copy(arena, *part);
            inputs[i].starts[axis] /= block;
            inputs[i].dims[axis] = ceil_div(part->dims[axis], block);
        } else {
            take_axis(&inputs[i], 0, part, axis);
        }
    }
}

/* ---- Which calls stream ---- */

static const Streaming *streaming_of_operator(const Call *call)
{
    static const Streaming elementwise = {select_elementwise, run_on_parts},
                           filling = {select_filling, compute_filling}, transposed = {select_transposed, run_on_parts},
                           joined = {select_joined, run_on_parts}, sliced = {select_sliced, compute_sliced},
                           dequantized = {select_dequantized, run_on_parts};
    switch (call->op->kind) {
    case OP_EXPAND:
    case OP_CONSTANT_OF_SHAPE:
        return &filling;
    case OP_TRANSPOSE:
        return &transposed;
    case OP_CONCAT:
        return &joined;
    case OP_SLICE:
    case OP_SPLIT:
        return &sliced;
    case OP_DEQUANTIZE_LINEAR:
        return &dequantized;
    default:
        return call->op->traits & ELEMENTWISE ? &elementwise : NULL;
    }
}

static int64_t bytes_of(const Fact *fact)
{
    return saturating_mul(fact_count(fact).offset, element_width(fact->type));
}

/* Many narrow columns of one weight are better cut from a copy in memory: see input_cache.c. */
static bool takes_short_runs(const Call *call)
{
    enum { FEW_PIECES = 16, LONG_RUN_BYTES = 4096 };
    const Fact *whole = call->in[0], *piece = &call->out[0];
    int64_t run = element_width(piece->type);
    for (int axis = piece->rank; axis-- > 0 && run;) {
        run = saturating_mul(run, piece->dims[axis].offset);
        if (piece->dims[axis].offset != whole->dims[axis].offset)
            break;
    }
    return run < min_int(LONG_RUN_BYTES, bytes_of(piece)) && bytes_of(piece) < bytes_of(whole) / FEW_PIECES;
}

const Streaming *streaming_of(const Call *call)
{
    const Streaming *streaming = streaming_of_operator(call);
    int64_t small = call->evaluator->env->block_bytes / 8, largest = 0;
    for (int i = 0; streaming && i < call->output_count; i++) {
        if (!fact_is_static(&call->out[i]) || !fact_count(&call->out[i]).offset)
            return NULL;
        largest = max_int(largest, bytes_of(&call->out[i]));
    }
    for (int i = 0; streaming && i < call->input_count; i++) {
        const Tensor *input = call->in[i] ? call->in[i]->constant : NULL;
        const Deferred *deferred = input ? input->buffer->deferred : NULL;
        if (input && (!input->count || (deferred && !deferred->streaming && bytes_of(call->in[i]) > small)))
            return NULL;
        largest = max_int(largest, input && !input->data ? bytes_of(call->in[i]) : 0);
    }
    bool cuts = call->op->kind == OP_SLICE || call->op->kind == OP_SPLIT;
    return largest > small && !(cuts && takes_short_runs(call)) ? streaming : NULL;
}
