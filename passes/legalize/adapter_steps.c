#include "passes/legalize/adapter_steps.h"

#include "src/base/checked.h"

bool needs_no_broadcast(Form *form)
{
    for (size_t i = 1; i < form->inputs.count; i++)
        if (!same_shape(form->inputs.at[0], form->inputs.at[i]))
            return give_up(form, "it did not broadcast before opset 8");
    return true;
}

bool has_branches_of_one_shape(Form *form)
{
    const Graph *a = node_subgraph(form->node, 0), *b = node_subgraph(form->node, 1);
    for (int i = 0; a && b && i < form->node->output_count; i++)
        if (!same_shape(graph_output(a, i), graph_output(b, i)))
            return give_up(form, "its branches had to give the same shapes before opset 11");
    return true;
}

/* Without allowzero, a 0 copies the input's dimension. That is the same if the dimension is then 0 too. */
static bool zeros_may_copy(Form *form)
{
    Dims target;
    if (!form_input(form, 0) || !form_input(form, 1) ||
        !fact_elements(form->arena, &form_input(form, 1)->fact, MAX_SYMBOLIC_ELEMENTS, &target))
        return false;
    const Fact *data = &form_input(form, 0)->fact;
    bool all_copy = true;
    for (int i = 0; i < target.count; i++) {
        if (dim_is(target.at[i], -1)) /* with allowzero, a 0 beside it is an error */
            return true;
        all_copy &= dim_at_most(dim_of(1), target.at[i]) || dim_zero_implies_zero(target.at[i], fact_dim(data, i));
    }
    return all_copy || dim_at_most(dim_of(1), fact_count(data));
}

bool drop_allowzero(Form *form)
{
    if (attr_int(form->attributes, "allowzero", 0) && !zeros_may_copy(form))
        return give_up(form, "allowzero came in opset 14");
    form->attributes = attributes_without(form->arena, form->attributes, "allowzero");
    return true;
}

/* One axis of a pool. */
typedef struct Window {
    int64_t extent, stride, before, after;
    Dim size;
} Window;

static int64_t item_or(const Form *form, const char *name, int index, int64_t fallback)
{
    Ints list = attr_ints(form->attributes, name);
    return index < list.count ? list.at[index] : fallback;
}

static Window window_of(const Form *form, int axis)
{
    Ints kernel = attr_ints(form->attributes, "kernel_shape");
    return (Window){
        saturating_add(saturating_mul(max_int(kernel.at[axis], 1) - 1, max_int(item_or(form, "dilations", axis, 1), 1)),
                       1),
        item_or(form, "strides", axis, 1), item_or(form, "pads", axis, 0),
        item_or(form, "pads", axis + kernel.count, 0), fact_dim(&form_input(form, 0)->fact, axis + 2)};
}

/* How far past its padding the last window reaches, or may reach. */
static int64_t overhang(Window window)
{
    if (!dim_is_constant(window.size) || window.stride < 1)
        return max_int(window.stride, 1) - 1;
    int64_t padded = saturating_add(window.size.offset, saturating_add(window.before, window.after));
    int64_t slack = saturating_add(padded, -window.extent);
    return slack < 0 ? saturating_mul(slack, -1) : (window.stride - slack % window.stride) % window.stride;
}

static bool rounds_up(const Form *form)
{
    return attr_int(form->attributes, "ceil_mode", 0) && form_input(form, 0) &&
           attr_choice(form->attributes, "auto_pad", CHOICES("NOTSET", "VALID")) >= 0;
}

bool pad_instead_of_ceil(Form *form)
{
    Ints kernel = attr_ints(form->attributes, "kernel_shape");

    int64_t *pads = NEW(form->arena, int64_t, 2 * kernel.count);
    bool was_padded = false, grows = false;
    for (int axis = 0; rounds_up(form) && axis < kernel.count; axis++) {
        Window window = window_of(form, axis);
        int64_t after =
            max_int(min_int(saturating_add(window.after, overhang(window)), window.extent - 1), window.after);
        if (after >= kernel.at[axis]) /* runtimes refuse it, even for a dilated kernel */
            return give_up(form, "it would need more padding than its kernel is long");
        pads[axis] = window.before;
        pads[axis + kernel.count] = after;
        was_padded |= window.before || window.after;
        grows |= after > window.after;
    }
    if (grows && attr_int(form->attributes, "count_include_pad", 0) && was_padded)
        return give_up(form, "it counts its padding but not what ceil_mode adds");
    if (grows) {
        Attributes rest = attributes_without(form->arena, form->attributes, "count_include_pad");
        rest = attributes_without(form->arena, rest, "auto_pad");
        form->attributes = attributes_with(form->arena, rest, ints_attribute("pads", (Ints){pads, 2 * kernel.count}));
    }
    form->attributes = attributes_without(form->arena, form->attributes, "ceil_mode");
    return true;
}

bool keep_windows_out_of_padding(Form *form)
{
    int axes = rounds_up(form) ? attr_ints(form->attributes, "kernel_shape").count : 0;
    for (int axis = 0; axis < axes; axis++) {
        Window window = window_of(form, axis);
        if (saturating_add(window.after, overhang(window)) >= window.extent)
            return pad_instead_of_ceil(form);
    }
    return true;
}
