/* Elementwise operators, and those that work along axes. */
#include "compiler.h"

static Text element(Node node, int input, int rank)
{
    return text("x%d[%s]", input,
                index_of('i', broadcast_strides(shape_of(onnxfold_node_input(node, input)), rank)).at);
}

/* The formula is in terms of a, b and c. */
static void write_elementwise(FILE *out, Node node, const char *formula)
{
    Numbers shape = shape_of(onnxfold_node_output(node, 0));
    open_loops(out, 'i', shape);
    for (int i = 0; i < onnxfold_node_input_count(node); i++)
        line(out, "%s %c = %s;", c_type(onnxfold_node_input(node, i)), 'a' + i, element(node, i, shape.count).at);
    line(out, "*y++ = %s;", formula);
    close_loops(out, shape);
}

/* For any number of inputs: `a` is the result so far, and `b` the next. */
static void write_variadic(FILE *out, Node node, const char *formula)
{
    Numbers shape = shape_of(onnxfold_node_output(node, 0));
    open_loops(out, 'i', shape);
    line(out, "%s a = %s, b;", c_type(onnxfold_node_output(node, 0)), element(node, 0, shape.count).at);
    for (int i = 1; i < onnxfold_node_input_count(node); i++)
        line(out, "b = %s, a = %s;", element(node, i, shape.count).at, formula);
    line(out, "*y++ = a;");
    close_loops(out, shape);
}

/* An input's axes in two groups: the loops i go over those that stay, and the loops k over the others. */
typedef struct Reduction {
    Numbers kept, reduced;
    Text index;
} Reduction;

static Reduction reduce_over(Node node, Numbers axes)
{
    Numbers shape = shape_of(onnxfold_node_input(node, 0)), strides = strides_of(shape);
    bool is_reduced[MAX_RANK] = {false};
    for (int i = 0; i < axes.count; i++)
        is_reduced[axis_of(axes.at[i], shape.count)] = true;
    bool all = !axes.count && !int_attribute(node, "noop_with_empty_axes");
    Numbers shapes[2] = {{0}}, steps[2] = {{0}};
    for (int axis = 0; axis < shape.count; axis++) {
        int group = all || is_reduced[axis];
        shapes[group].at[shapes[group].count++] = shape.at[axis];
        steps[group].at[steps[group].count++] = strides.at[axis];
    }
    return (Reduction){shapes[0], shapes[1], text("%s + %s", index_of('i', steps[0]).at, index_of('k', steps[1]).at)};
}

/* The statement sees each element of one group as `b`. */
static void for_each_reduced(FILE *out, Node node, const Reduction *reduction, const char *statement)
{
    line(out, "{");
    open_loops(out, 'k', reduction->reduced);
    line(out, "int64_t at = %s;", reduction->index.at);
    line(out, "%s b = x0[at];", c_type(onnxfold_node_input(node, 0)));
    line(out, "%s", statement);
    close_loops(out, reduction->reduced);
    line(out, "}");
}

/* Sums of floats are made in double, since a plain loop would lose digits that a runtime's blocks keep. */
static void write_reduction(FILE *out, Node node, const char *formula)
{
    Value input = onnxfold_node_input(node, 0), axes = onnxfold_node_input(node, 1);
    Reduction reduction =
        reduce_over(node, numbers_of(node, axes ? axes : onnxfold_node_attribute(node, "axes"), 0, 0));
    if (onnxfold_value_count(input) == 0)
        refuse(node, "its input is empty");
    open_loops(out, 'i', reduction.kept);
    line(out, "%s a = 0;", onnxfold_value_type(input) == ONNXFOLD_FLOAT ? "double" : c_type(input));
    line(out, "int first = 1;");
    for_each_reduced(out, node, &reduction, text("a = first ? b : %s, first = 0;", formula).at);
    line(out, "*y++ = a;");
    close_loops(out, reduction.kept);
}

static void write_arg_max(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Reduction reduction = reduce_over(node, (Numbers){1, {int_attribute(node, "axis")}});
    const char *beats = int_attribute(node, "select_last_index") ? ">=" : ">";
    open_loops(out, 'i', reduction.kept);
    line(out, "%s best = 0;", c_type(onnxfold_node_input(node, 0)));
    for_each_reduced(out, node, &reduction, text("if (k0 == 0 || b %s best) best = b, *y = k0;", beats).at);
    line(out, "y++;");
    close_loops(out, reduction.kept);
}

static void write_softmax(FILE *out, Node node, const char *detail)
{
    (void)detail;
    Reduction reduction = reduce_over(node, (Numbers){1, {int_attribute(node, "axis")}});
    open_loops(out, 'i', reduction.kept);
    line(out, "double largest = -INFINITY, sum = 0;");
    for_each_reduced(out, node, &reduction, "largest = b > largest ? b : largest;");
    for_each_reduced(out, node, &reduction, "sum += exp(b - largest);");
    for_each_reduced(out, node, &reduction, "y[at] = exp(b - largest) / sum;");
    close_loops(out, reduction.kept);
}

/* In ONNX, a NaN wins. */
#define SMALLER "b < a || b != b ? b : a"
#define LARGER "b > a || b != b ? b : a"

/* clang-format off */
const Operator arithmetic_operators[] = {
    {"Add", write_elementwise, "a + b"},
    {"Sub", write_elementwise, "a - b"},
    {"Mul", write_elementwise, "a * b"},
    {"Div", write_elementwise, "a / b"},
    {"Pow", write_elementwise, "pow(a, b)"},
    {"Sqrt", write_elementwise, "sqrt(a)"},
    {"Exp", write_elementwise, "exp(a)"},
    {"Log", write_elementwise, "log(a)"},
    {"Erf", write_elementwise, "erf(a)"},
    {"Tanh", write_elementwise, "tanh(a)"},
    {"Sin", write_elementwise, "sin(a)"},
    {"Cos", write_elementwise, "cos(a)"},
    {"Floor", write_elementwise, "floor(a)"},
    {"Equal", write_elementwise, "a == b"},
    {"Less", write_elementwise, "a < b"},
    {"And", write_elementwise, "a && b"},
    {"Not", write_elementwise, "!a"},
    {"Where", write_elementwise, "a ? b : c"},
    {"Cast", write_elementwise, "a"},
    {"Min", write_variadic, SMALLER},
    {"Max", write_variadic, LARGER},
    {"ReduceSum", write_reduction, "a + b"},
    {"ReduceMax", write_reduction, LARGER},
    {"ArgMax", write_arg_max, NULL},
    {"Softmax", write_softmax, NULL},
    {0},
};
/* clang-format on */
