/* Operators that move elements. Most are one copy, with strides of their own on one side. */
#include "compiler.h"

static void read_strided(FILE *out, Node node, long long first, Numbers strides)
{
    Numbers shape = shape_of(onnxfold_node_output(node, 0));
    open_loops(out, 'i', shape);
    line(out, "*y++ = x0[%lld + %s];", first, index_of('i', strides).at);
    close_loops(out, shape);
}

static void write_expand(FILE *out, Node node, const char *detail)
{
    (void)detail;
    int rank = onnxfold_value_rank(onnxfold_node_output(node, 0));
    read_strided(out, node, 0, broadcast_strides(shape_of(onnxfold_node_input(node, 0)), rank));
}

static void write_transpose(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Numbers own = strides_of(shape_of(onnxfold_node_input(node, 0))), strides = own;
    Numbers order = numbers_of(node, onnxfold_node_attribute(node, "perm"), 0, 0);
    for (int axis = 0; axis < own.count; axis++)
        strides.at[axis] = own.at[order.count ? order.at[axis] : own.count - 1 - axis];
    read_strided(out, node, 0, strides);
}

/* The result's shape says where each axis ends. */
static void write_slice(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Numbers shape = shape_of(onnxfold_node_input(node, 0)), strides = strides_of(shape);
    Numbers starts = numbers_of(node, onnxfold_node_input(node, 1), 0, 0);
    Numbers axes = numbers_of(node, onnxfold_node_input(node, 3), 0, 0);
    Numbers steps = numbers_of(node, onnxfold_node_input(node, 4), starts.count, 1);
    long long first = 0;
    for (int i = 0; i < starts.count; i++) {
        int axis = axes.count ? axis_of(axes.at[i], shape.count) : i;
        long long start = starts.at[i] < 0 ? starts.at[i] + shape.at[axis] : starts.at[i];
        first += strides.at[axis] * (start < 0 ? 0 : start >= shape.at[axis] ? shape.at[axis] - 1 : start);
        strides.at[axis] *= onnxfold_value_dim(onnxfold_node_output(node, 0), axis) > 1 ? steps.at[i] : 0;
    }
    read_strided(out, node, first, strides);
}

static void write_concat(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Numbers strides = strides_of(shape_of(onnxfold_node_output(node, 0)));
    int axis = axis_of(int_attribute(node, "axis"), strides.count);
    long long first = 0;
    for (int i = 0; i < onnxfold_node_input_count(node); i++) {
        Numbers shape = shape_of(onnxfold_node_input(node, i));
        open_loops(out, 'i', shape);
        line(out, "y[%lld + %s] = *x%d++;", first, index_of('i', strides).at, i);
        close_loops(out, shape);
        first += shape.at[axis] * strides.at[axis];
    }
}

static void write_gather(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Numbers data = shape_of(onnxfold_node_input(node, 0));
    int axis = axis_of(int_attribute(node, "axis"), data.count);
    long long length = data.at[axis], inner = strides_of(data).at[axis];
    Numbers loops = {2, {1, onnxfold_value_count(onnxfold_node_input(node, 1))}};
    for (int i = 0; i < axis; i++)
        loops.at[0] *= data.at[i];
    open_loops(out, 'i', loops);
    line(out, "int64_t index = x1[i1] < 0 ? x1[i1] + %lld : x1[i1];", length);
    line(out, "if (index < 0 || index >= %lld) abort();", length);
    line(out, "memcpy(y, x0 + (i0 * %lld + index) * %lld, %lld * sizeof *y);", length, inner, inner);
    line(out, "y += %lld;", inner);
    close_loops(out, loops);
}

static void write_pad(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Numbers data = shape_of(onnxfold_node_input(node, 0)), shape = shape_of(onnxfold_node_output(node, 0));
    Numbers pads = numbers_of(node, onnxfold_node_input(node, 1), 0, 0);
    bool is_constant = attribute_is(node, "mode", "constant"), is_edge = attribute_is(node, "mode", "edge");
    open_loops(out, 'i', shape);
    line(out, "int outside = 0;");
    for (int axis = 0; axis < shape.count; axis++) {
        long long last = data.at[axis] - 1, before = pads.at[axis], after = pads.at[shape.count + axis];
        if (!is_constant && (before < 0 || after < 0 || (!is_edge && (before > last || after > last))))
            refuse(node, "it crops, or reflects more than once");
        Text j = text("j%d", axis);
        line(out, "int64_t %s = i%d - %lld;", j.at, axis, before);
        if (is_constant)
            line(out, "outside |= %s < 0 || %s > %lld;", j.at, j.at, last);
        else if (is_edge)
            line(out, "%s = %s < 0 ? 0 : %s > %lld ? %lld : %s;", j.at, j.at, j.at, last, last, j.at);
        else
            line(out, "%s = %lld - llabs(%lld - llabs(%s));", j.at, last, last, j.at);
    }
    line(out, "*y++ = outside ? %s : x0[%s];", onnxfold_node_input(node, 2) ? "*x2" : "0",
         index_of('j', strides_of(data)).at);
    close_loops(out, shape);
}

/* clang-format off */
const Operator movement_operators[] = {
    {"Identity", NULL, NULL},
    {"Reshape", NULL, NULL},
    {"Expand", write_expand, NULL},
    {"Transpose", write_transpose, NULL},
    {"Slice", write_slice, NULL},
    {"Concat", write_concat, NULL},
    {"Gather", write_gather, NULL},
    {"Pad", write_pad, NULL},
    {0},
};
/* clang-format on */
