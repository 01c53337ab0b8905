/* Einsum, as a chain of matrix products from left to right. */
#include "host_kernels/ops/einsum.h"
#include "passes/legalize/lowering.h"

/* A tensor, with a label for each axis. */
typedef struct Operand {
    Term x;
    Subscripts subscripts;
} Operand;

/* Appends the labels of the set, in ascending order. */
static void append_labels(Subscripts *subscripts, Labels set)
{
    for (int label = 0; label < MAX_LABELS; label++)
        if (set & only_label(label))
            subscripts->labels[subscripts->rank++] = (uint8_t)label;
}

static Subscripts in_groups(Labels first, Labels second, Labels third)
{
    Subscripts subscripts = {0};
    append_labels(&subscripts, first);
    append_labels(&subscripts, second);
    append_labels(&subscripts, third);
    return subscripts;
}

static Term arranged(Form *form, Operand operand, Subscripts wanted)
{
    int64_t order[MAX_LABELS];
    for (int i = 0; i < wanted.rank; i++)
        order[i] = axis_with(&operand.subscripts, wanted.labels[i]);
    Ints perm = {order, wanted.rank};
    return ints_equal(perm, ints_range(form->arena, 0, wanted.rank))
               ? operand.x
               : CALL(form, OP_TRANSPOSE, ATTRIBUTES(ints_attribute("perm", perm)), operand.x);
}

/* Takes the diagonal of each pair of axes with one label. It becomes the last axis. */
static Operand without_repeats(Form *form, Operand operand)
{
    for (int second = 1; second < operand.subscripts.rank; second++) {
        uint8_t label = operand.subscripts.labels[second];
        int first = axis_with(&operand.subscripts, label);
        if (first == second)
            continue;
        bind(form, "x", operand.x);
        bind(form, "first", int_term(first));
        bind(form, "second", int_term(second));
        Operand diagonal = {run_formula(form, "x = move(move(x, second, -1), first, -1); n = dim(x, -1);"
                                              "x = Reshape(x, [Shape(x, end=-2), n * n], allowzero=1);"
                                              "Gather(x, range(0, n) * (n + 1), axis=-1)")};
        for (int axis = 0; axis < operand.subscripts.rank; axis++)
            if (axis != first && axis != second)
                diagonal.subscripts.labels[diagonal.subscripts.rank++] = operand.subscripts.labels[axis];
        diagonal.subscripts.labels[diagonal.subscripts.rank++] = label;
        return without_repeats(form, diagonal);
    }
    return operand;
}

/* Sums over the labels that are not kept. */
static Operand summed(Form *form, Operand operand, Labels kept)
{
    Operand sum = {operand.x};
    int64_t axes[MAX_LABELS];
    int count = 0;
    for (int axis = 0; axis < operand.subscripts.rank; axis++) {
        if (kept & only_label(operand.subscripts.labels[axis]))
            sum.subscripts.labels[sum.subscripts.rank++] = operand.subscripts.labels[axis];
        else
            axes[count++] = axis;
    }
    if (count)
        sum.x = CALL(form, OP_REDUCE_SUM, ATTRIBUTES(int_attribute("keepdims", 0)), sum.x,
                     ints_term(form, (Ints){axes, count}));
    return sum;
}

/* a[batch..., rows..., inner...] and b[batch..., columns..., inner...] give [batch..., rows..., columns...]. */
static Operand product(Form *form, Operand a, Operand b, Labels kept)
{
    Labels left = labels_of(&a.subscripts), right = labels_of(&b.subscripts);
    Labels batch = left & right & kept, inner = left & right & ~kept, rows = left & ~right, columns = right & ~left;
    bind(form, "a", arranged(form, a, in_groups(batch, rows, inner)));
    bind(form, "b", arranged(form, b, in_groups(batch, columns, inner)));
    bind(form, "batch", int_term(__builtin_popcountll(batch)));
    bind(form, "inner", int_term(__builtin_popcountll(inner)));
    Term y = run_formula(
        form,
        "a_end = rank(a) - inner; b_end = rank(b) - inner; rows = Shape(a, start=batch, end=a_end);"
        "columns = Shape(b, start=batch, end=b_end); fits = surely(Shape(a, start=a_end) == Shape(b, start=b_end));"
        "a = fits ? a : Expand(a, Shape(b, start=b_end)); b = fits ? b : Expand(b, Shape(a, start=a_end));"
        "k = ReduceProd(Shape(a, start=a_end));"
        "y = MatMul(Reshape(a, [Shape(a, end=batch), ReduceProd(rows), k], allowzero=1),"
        "           move(Reshape(b, [Shape(b, end=batch), ReduceProd(columns), k], allowzero=1), -1, -2));"
        "Reshape(y, [Shape(y, end=batch), rows, columns], allowzero=1)");
    return (Operand){y, in_groups(batch, rows, columns)};
}

static bool contract(Form *form)
{
    Equation equation;
    if (!read_equation(call_of(form->rw, form->node), &equation))
        return give_up(form, "the ranks of its inputs are not known");
    int count = (int)form->inputs.count;
    /* What the output and the inputs from each on still need. */
    Labels *needed = NEW(form->arena, Labels, count + 1);
    needed[count] = labels_of(&equation.output);
    for (int i = count; i-- > 0;)
        needed[i] = needed[i + 1] | labels_of(&equation.inputs[i]);
    Operand total = {0};
    for (int i = 0; i < count; i++) {
        Operand next = without_repeats(form, (Operand){value_term(form_input(form, i)), equation.inputs[i]});
        next = summed(form, next, needed[i + 1] | labels_of(&total.subscripts));
        total = i ? product(form, total, next, needed[i + 1]) : next;
    }
    form->results[0] = arranged(form, total, equation.output);
    return true;
}

/* clang-format off */
const Lowering einsum_lowerings[] = {
    {OP_EINSUM, .flags = IN_FLOAT, .prepare = contract},
    {0},
};
/* clang-format on */
