/* Products, convolutions and pools. */
#include "compiler.h"

/* A vector counts as one row on the left, and as one column on the right. */
static void write_matmul(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Numbers a = shape_of(onnxfold_node_input(node, 0)), b = shape_of(onnxfold_node_input(node, 1));
    a = a.count == 1 ? (Numbers){2, {1, a.at[0]}} : a;
    b = b.count == 1 ? (Numbers){2, {b.at[0], 1}} : b;
    int rank = a.count > b.count ? a.count : b.count;
    Numbers loops = {rank, {0}}, left = broadcast_strides(a, rank), right = broadcast_strides(b, rank);
    for (int axis = 0; axis < rank - 2; axis++) {
        long long in_a = axis < rank - a.count ? 1 : a.at[axis - rank + a.count];
        loops.at[axis] = in_a != 1 || axis < rank - b.count ? in_a : b.at[axis - rank + b.count];
    }
    loops.at[rank - 2] = a.at[a.count - 2];
    loops.at[rank - 1] = b.at[b.count - 1];
    left.at[rank - 1] = right.at[rank - 2] = 0;
    Value result = onnxfold_node_output(node, 0);
    open_loops(out, 'i', loops);
    line(out, "%s sum = 0;", onnxfold_value_type(result) == ONNXFOLD_FLOAT ? "double" : c_type(result));
    line(out, "for (int64_t k = 0; k < %lld; k++)", a.at[a.count - 1]);
    line(out, "    sum += x0[%s + k] * x1[%s + k * %lld];", index_of('i', left).at, index_of('i', right).at,
         loops.at[rank - 1]);
    line(out, "*y++ = sum;");
    close_loops(out, loops);
}

/* ---- Windows. The loops i go over the result, and the loops k over the kernel. ---- */

typedef struct Window {
    Numbers input, output;                    /* with batch and channels */
    Numbers kernel, strides, dilations, pads; /* without */
} Window;

static Window window_of(Node node, Numbers kernel, bool transposed)
{
    int rank = kernel.count;
    Window window = {shape_of(onnxfold_node_input(node, 0)),
                     shape_of(onnxfold_node_output(node, 0)),
                     kernel,
                     numbers_of(node, onnxfold_node_attribute(node, "strides"), rank, 1),
                     numbers_of(node, onnxfold_node_attribute(node, "dilations"), rank, 1),
                     numbers_of(node, onnxfold_node_attribute(node, "pads"), 2 * rank, 0)};
    bool upper = attribute_is(node, "auto_pad", "SAME_UPPER"), lower = attribute_is(node, "auto_pad", "SAME_LOWER");
    if (transposed && (upper || lower || onnxfold_node_attribute(node, "output_shape")))
        refuse(node, "its pads are not written out");
    for (int axis = 0; axis < rank && (upper || lower); axis++) {
        long long span = (window.output.at[axis + 2] - 1) * window.strides.at[axis] +
                         (kernel.at[axis] - 1) * window.dilations.at[axis] + 1;
        long long total = span > window.input.at[axis + 2] ? span - window.input.at[axis + 2] : 0;
        window.pads.at[axis] = (total + lower) / 2;
        window.pads.at[rank + axis] = total - window.pads.at[axis];
    }
    return window;
}

/* Sets j2, j3, ... to the place in the input, and skips one that is outside it. `on_pad` runs for padding too. */
static void open_window(FILE *out, const Window *window, bool transposed, const char *on_pad)
{
    int rank = window->kernel.count;
    open_loops(out, 'k', window->kernel);
    for (int axis = 0; axis < rank; axis++) {
        int j = axis + 2;
        long long stride = window->strides.at[axis], pad = window->pads.at[axis];
        Text reach = text("k%d * %lld", axis, window->dilations.at[axis]);
        if (transposed) {
            line(out, "if ((i%d + %lld - %s) %% %lld) continue;", j, pad, reach.at, stride);
            line(out, "int64_t j%d = (i%d + %lld - %s) / %lld;", j, j, pad, reach.at, stride);
        } else {
            line(out, "int64_t j%d = i%d * %lld - %lld + %s;", j, j, stride, pad, reach.at);
        }
        if (on_pad)
            line(out, "if (j%d >= %lld) continue;", j, window->input.at[j] + window->pads.at[rank + axis]);
    }
    if (on_pad)
        line(out, "%s", on_pad);
    for (int j = 2; j < rank + 2; j++)
        line(out, "if (j%d < 0 || j%d >= %lld) continue;", j, j, window->input.at[j]);
}

/* The weights are [out, in / group, ...], or for the transposed one [in, out / group, ...]. */
static void write_convolution(FILE *out, Node node, const char *transposed)
{
    Numbers weights = shape_of(onnxfold_node_input(node, 1)), kernel = {weights.count - 2, {0}};
    for (int axis = 0; axis < kernel.count; axis++)
        kernel.at[axis] = weights.at[axis + 2];
    Window window = window_of(node, kernel, transposed);
    long long groups = int_attribute(node, "group");
    long long inputs = window.input.at[1] / groups, outputs = window.output.at[1] / groups;
    Text filter = transposed ? text("j1 * %lld + i1 %% %lld", outputs, outputs) : text("i1 * %lld + c", inputs);
    open_loops(out, 'i', window.output);
    line(out, "double sum = %s;", onnxfold_node_input(node, 2) ? "x2[i1]" : "0");
    open_window(out, &window, transposed, NULL);
    line(out, "for (int64_t c = 0, j0 = i0, j1 = i1 / %lld * %lld; c < %lld; c++, j1++)", outputs, inputs, inputs);
    line(out, "    sum += x0[%s] * x1[(%s) * %lld + %s];", index_of('j', strides_of(window.input)).at, filter.at,
         strides_of(weights).at[1], index_of('k', strides_of(kernel)).at);
    close_loops(out, kernel);
    line(out, "*y++ = sum;");
    close_loops(out, window.output);
}

static void write_pool(FILE *out, Node node, const char *average)
{
    Window window = window_of(node, numbers_of(node, onnxfold_node_attribute(node, "kernel_shape"), 0, 0), false);
    bool counts_pads = int_attribute(node, "count_include_pad");
    open_loops(out, 'i', window.output);
    line(out, "int64_t j0 = i0, j1 = i1, count = 0;");
    line(out, "double a = 0;");
    open_window(out, &window, false, counts_pads ? "count++;" : NULL);
    line(out, "double b = x0[%s];", index_of('j', strides_of(window.input)).at);
    line(out, "a = %s;", average ? "a + b" : "!count || b > a ? b : a");
    if (!counts_pads)
        line(out, "count++;");
    close_loops(out, window.kernel);
    line(out, "*y++ = %s;", average ? "a / count" : "a");
    close_loops(out, window.output);
}

/* clang-format off */
const Operator layer_operators[] = {
    {"MatMul", write_matmul, NULL},
    {"Conv", write_convolution, NULL},
    {"ConvTranspose", write_convolution, "transposed"},
    {"MaxPool", write_pool, NULL},
    {"AveragePool", write_pool, "average"},
    {0},
};
/* clang-format on */
