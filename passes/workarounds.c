#include "passes/workarounds.h"

#include "host_kernels/loops/window.h"
#include "passes/rewriter.h"
#include "src/ir/edit.h"

/* ---- ceil-mode-inference ---- */

/* How far the padded image reaches past the last whole window; -1 if that is not known. */
static int64_t leftover(const WindowAxis *axis, Dim image)
{
    int64_t span = (axis->kernel.offset - 1) * axis->dilation + 1;
    int64_t room = saturating_add(fixed_length(image), axis->before + axis->after - span);
    return axis->stride == 1 ? 0 : dim_is_constant(image) && room >= 0 ? room % axis->stride : -1;
}

/* Whether the window that ceil_mode adds for the leftover would start past the image. Runtimes drop that one. */
static bool adds_empty_window(const WindowAxis *axis, int64_t left)
{
    return left > 0 && axis->after + axis->stride - left > (axis->kernel.offset - 1) * axis->dilation;
}

static void set_attribute(Rewriter *rw, Node *node, Attribute attribute)
{
    node->attributes = attributes_copy(rw->model->arena, attributes_with(rw->arena, node->attributes, attribute));
}

/* Takes the leftovers that no window reads off the padding, and then off the image. */
static bool trim_leftovers(Rewriter *rw, Node *pool, const Window *window)
{
    Value *image = node_input(pool, 0);
    int64_t *pads = NEW(rw->arena, int64_t, 2 * window->rank);
    int64_t *starts = NEW(rw->arena, int64_t, window->rank), *ends = NEW(rw->arena, int64_t, window->rank);
    bool crops = false;
    for (int i = 0; i < window->rank; i++) {
        const WindowAxis *axis = &window->axes[i];
        int64_t left = leftover(axis, fact_dim(&image->fact, 2 + i));
        int64_t after = axis->after - (adds_empty_window(axis, left) ? left : 0);
        pads[i] = axis->before;
        pads[window->rank + i] = max_int(after, 0);
        ends[i] = after < 0 ? after : INT64_MAX;
        crops |= after < 0;
    }
    if (crops) {
        bool gives_indices = pool->output_count > 1 && pool->outputs[1]->uses; /* which a crop would shift */
        if (gives_indices ||
            !rewrite_input(pool, 0,
                           EMIT(rw, OP_SLICE, NO_ATTRIBUTES, image, emit_ints(rw, (Ints){starts, window->rank}),
                                emit_ints(rw, (Ints){ends, window->rank}),
                                emit_ints(rw, ints_range(rw->arena, 2, 2 + window->rank)))))
            return false;
    }
    if (window->auto_pad == PAD_EXPLICIT)
        set_attribute(rw, pool, ints_attribute("pads", (Ints){pads, 2 * window->rank}));
    return true;
}

/* Pool(x, ceil_mode) => Pool(x), or the same with less to pool where another axis needs the ceil_mode */
static bool drop_empty_windows(Rewriter *rw, Node *pool)
{
    Call *call = call_of(rw, pool);
    Window window;
    if (!call->in[0] || !read_window(call, attribute_dims(call, "kernel_shape"), &window) || !window.ceil_mode ||
        call->in[0]->rank != window.rank + 2 || (window.auto_pad != PAD_EXPLICIT && window.auto_pad != PAD_VALID))
        return false;
    bool any_empty = false, needs_ceil_mode = false;
    for (int i = 0; i < window.rank; i++) {
        int64_t left = leftover(&window.axes[i], call->in[0]->dims[2 + i]);
        bool empty = adds_empty_window(&window.axes[i], left);
        any_empty |= empty;
        needs_ceil_mode |= left != 0 && !empty;
    }
    if (any_empty && needs_ceil_mode)
        return trim_leftovers(rw, pool, &window);
    if (any_empty)
        set_attribute(rw, pool, int_attribute("ceil_mode", 0));
    return any_empty;
}

/* ---- backward-slice-end ---- */

/* Slice(x, start, largest, step < 0) => Slice(x, start, smallest, step < 0), which is how ONNX Runtime reads it. Only
 * where ONNX's inference has all that it needs to say otherwise. */
static bool end_at_the_front(Rewriter *rw, Node *slice)
{
    enum { DATA, STARTS, ENDS, AXES, STEPS };
    Ints starts, ends, steps;
    if (!node_input(slice, DATA) || !known_ints(rw, node_input(slice, STARTS), &starts) ||
        !known_ints(rw, node_input(slice, ENDS), &ends) || !known_ints(rw, node_input(slice, STEPS), &steps) ||
        ends.count != steps.count)
        return false;
    Ints axes = ints_range(rw->arena, 0, ends.count);
    if ((node_input(slice, AXES) && !known_ints(rw, node_input(slice, AXES), &axes)) || axes.count != ends.count)
        return false;
    ElementType type = node_input(slice, ENDS)->fact.type;
    int64_t *turned = COPY(rw->arena, int64_t, ends.at, ends.count);
    for (int i = 0; i < ends.count; i++)
        if (steps.at[i] < 0 && (ends.at[i] == INT32_MAX || ends.at[i] == INT64_MAX) &&
            dim_is_constant(fact_dim(&node_input(slice, DATA)->fact, axes.at[i])))
            turned[i] = -(int64_t)integer_max(type);
    return !ints_equal(ends, (Ints){turned, ends.count}) &&
           rewrite_input(slice, ENDS, emit_constant(rw, tensor_of_ints(rw->arena, type, INTS(ends.count), turned)));
}

/* ---- concat-skips-empty ---- */

/* Concat(a, empty) => Concat(a), where the empty part does not fit: ONNX's inference refuses that once it can see it.
 */
static bool drop_misfit_empties(Rewriter *rw, Node *concat)
{
    int64_t axis = attr_int(concat->attributes, "axis", 1);
    Value **parts = NEW(rw->arena, Value *, concat->input_count);
    int count = 0;
    bool has_elements = false;
    for (int i = 0; i < concat->input_count; i++) {
        Value *part = node_input(concat, i);
        if (!part)
            return false;
        has_elements |= dim_at_most(dim_of(1), fact_count(&part->fact));
        if (!dim_is(fact_dim(&part->fact, part->fact.rank == 1 ? 0 : axis), 0))
            parts[count++] = part;
    }
    return has_elements && count < concat->input_count &&
           rewrite_to(rw, concat, count == 1 ? parts[0] : emit(rw, OP_CONCAT, concat->attributes, count, parts));
}

static bool respell(Rewriter *rw, Node *node, bool fold_all)
{
    /* A dispute leaves a node opaque. --fold-all takes the specification's side, which on a pool is the runtime's. */
    bool disputed = node->state == NODE_OPAQUE;
    switch (node->kind) {
    case OP_MAX_POOL:
    case OP_AVERAGE_POOL:
    case OP_LP_POOL:
        return (disputed || (fold_all && node->state == NODE_INFERRED)) &&
               has_quirk(rw->target, QUIRK_CEIL_MODE_INFERENCE) && drop_empty_windows(rw, node);
    case OP_SLICE:
        return disputed && has_quirk(rw->target, QUIRK_BACKWARD_SLICE_END) && end_at_the_front(rw, node);
    case OP_CONCAT:
        return disputed && has_quirk(rw->target, QUIRK_CONCAT_SKIPS_EMPTY) && drop_misfit_empties(rw, node);
    default:
        return false;
    }
}

void settle_disputed_length(Optimizer *optimizer, Node *node)
{
    bool fold_all = optimizer->options->fold_all;
    if (node->state != NODE_OPAQUE && !fold_all)
        return;
    Rewriter rw = rewriter_at(optimizer, node);
    if (end_rewrite(&rw, node, respell(&rw, node, fold_all)) && !node->removed)
        infer_node(&optimizer->inferrer, node);
}
