/* Einsum, as a chain of matrix products from left to right. */
#include "host_kernels/ops/einsum.h"

#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/pattern.h"
#include "host_kernels/loops/product.h"

#include <string.h>

Labels labels_of(const Subscripts *subscripts)
{
    Labels set = 0;
    for (int i = 0; i < subscripts->rank; i++)
        set |= only_label(subscripts->labels[i]);
    return set;
}

int axis_with(const Subscripts *subscripts, int label)
{
    const uint8_t *at = memchr(subscripts->labels, label, (size_t)subscripts->rank);
    return at ? (int)(at - subscripts->labels) : -1;
}

static void append_ellipsis(Subscripts *subscripts, int rank)
{
    while (rank > 0)
        subscripts->labels[subscripts->rank++] = (uint8_t)(LETTERS + --rank);
}

/* Reads up to `end`, with an ellipsis for `hidden` axes. */
static bool parse_term(const char *text, const char *end, int hidden, Subscripts *subscripts)
{
    if (hidden < 0 || hidden > MAX_LABELS - LETTERS || end - text > LETTERS)
        return false;
    for (bool dotted = false; text < end; text++) {
        if (!dotted && strncmp(text, "...", 3) == 0) {
            append_ellipsis(subscripts, hidden);
            dotted = true;
            text += 2;
        } else if ((*text >= 'A' && *text <= 'Z') || (*text >= 'a' && *text <= 'z')) {
            subscripts->labels[subscripts->rank++] = (uint8_t)(*text < 'a' ? *text - 'A' : *text - 'a' + LETTERS / 2);
        } else {
            return false;
        }
    }
    return true;
}

static const char *without_spaces(Arena *arena, String text)
{
    char *kept = NEW(arena, char, text.size + 1);
    for (size_t i = 0, length = 0; i < text.size; i++)
        if (text.data[i] != ' ')
            kept[length++] = text.data[i] ? text.data[i] : '?';
    return kept;
}

static bool parse_output(const char *text, Equation *equation)
{
    Subscripts *output = &equation->output;
    if (!*text) {
        append_ellipsis(output, equation->ellipsis_rank);
        for (int label = 0; label < LETTERS; label++)
            if (equation->uses[label] == 1)
                output->labels[output->rank++] = (uint8_t)label;
        return true;
    }
    if (strncmp(text, "->", 2) != 0 || !parse_term(text + 2, text + strlen(text), equation->ellipsis_rank, output))
        return false;
    for (int i = 0; i < output->rank; i++)
        if (equation->uses[output->labels[i]] == 0)
            return false;
    return __builtin_popcountll(labels_of(output)) == output->rank;
}

static bool parse_equation(Call *call, Equation *equation)
{
    const char *text = without_spaces(call->arena, attr_string(call->attributes, "equation", ""));
    *equation = (Equation){NEW(call->arena, Subscripts, call->input_count)};
    for (int i = 0; i < call->input_count; i++) {
        if (i > 0 && *text++ != ',')
            return false;
        size_t length = strcspn(text, ",-");
        int rank = call->in[i]->rank,
            hidden = memchr(text, '.', length) ? rank + 3 - (int)min_int((int64_t)length, INT32_MAX) : 0;
        Subscripts *term = &equation->inputs[i];
        if (!parse_term(text, text + length, hidden, term) || (rank != UNKNOWN_RANK && term->rank != rank) ||
            (rank == UNKNOWN_RANK && memchr(text, '.', length)))
            return false;
        equation->ellipsis_rank = (int)max_int(equation->ellipsis_rank, hidden);
        for (int axis = 0; axis < term->rank; axis++)
            equation->uses[term->labels[axis]]++;
        text += length;
    }
    return parse_output(text, equation);
}

/* Between operands a length of 1 broadcasts; along a diagonal it does not. */
static bool find_lengths(Call *call, Equation *equation)
{
    for (int label = 0; label < MAX_LABELS; label++)
        equation->lengths[label] = dim_of(1);
    for (int i = 0; i < call->input_count; i++) {
        const Subscripts *term = &equation->inputs[i];
        for (int axis = 0; axis < term->rank; axis++) {
            Dim length = fact_dim(call->in[i], axis);
            const uint8_t *first = memchr(term->labels, term->labels[axis], (size_t)term->rank);
            if (!unify(call, &length, fact_dim(call->in[i], first - term->labels)))
                return false;
            Fact known = fact_of_shape(call->arena, TYPE_UNKNOWN, DIMS(equation->lengths[*first]));
            Fact here = fact_of_shape(call->arena, TYPE_UNKNOWN, DIMS(length));
            if (!broadcast_with(call, &known, &here))
                return false;
            equation->lengths[*first] = known.dims[0];
        }
    }
    return true;
}

bool read_equation(Call *call, Equation *equation)
{
    return parse_equation(call, equation) ? find_lengths(call, equation)
                                          : decline(call, "the equation does not fit what is known of its inputs");
}

static bool plan_einsum(Call *call, Equation *equation)
{
    if (!read_equation(call, equation))
        return false;
    Dim *dims = output_rank(call, 0, equation->output.rank);
    for (int i = 0; i < equation->output.rank; i++)
        dims[i] = equation->lengths[equation->output.labels[i]];
    return true;
}

static bool infer_einsum(Call *call)
{
    Equation equation;
    return plan_einsum(call, &equation);
}

/* A tensor whose axes are reached by label. A repeated label's strides add up, which walks the diagonal. */
typedef struct Term {
    const Tensor *tensor;
    Labels labels;
    int64_t strides[MAX_LABELS];
} Term;

static Term term_of(const Tensor *tensor, const Subscripts *subscripts)
{
    Term term = {tensor};
    for (int i = 0; i < tensor->rank; i++) {
        if (tensor->dims[i] != 1) {
            term.labels |= only_label(subscripts->labels[i]);
            term.strides[subscripts->labels[i]] += tensor_span(tensor, i + 1, tensor->rank);
        }
    }
    return term;
}

/* The labels of three sets, one set after another. */
static Subscripts in_order(Labels first, Labels second, Labels third)
{
    Subscripts order = {0};
    Labels sets[] = {first, second, third};
    for (int i = 0; i < COUNT_OF(sets); i++)
        for (int label = 0; label < MAX_LABELS; label++)
            if (sets[i] & only_label(label))
                order.labels[order.rank++] = (uint8_t)label;
    return order;
}

static Ints lengths_of(Call *call, const Equation *equation, Subscripts order)
{
    int64_t *dims = NEW(call->arena, int64_t, order.rank);
    for (int i = 0; i < order.rank; i++)
        dims[i] = equation->lengths[order.labels[i]].offset;
    return (Ints){dims, order.rank};
}

static int64_t extent_of(Call *call, const Equation *equation, Labels set)
{
    return ints_product(lengths_of(call, equation, in_order(set, 0, 0)));
}

/* A dense copy with these axes. NULL after declining. */
static Tensor *arrange(Call *call, const Equation *equation, const Term *term, Subscripts order)
{
    Ints dims = lengths_of(call, equation, order);
    int64_t strides[MAX_LABELS];
    for (int i = 0; i < order.rank; i++)
        strides[i] = term->strides[order.labels[i]];
    Tensor *dense = scratch_tensor(call, term->tensor->type, dims);
    if (dense)
        copy_from_box(call->arena, dense, dims, (Box){term->tensor, 0, strides});
    return dense;
}

/* Replaces `a` by its product with `b`, summed over every label that is not `kept`. */
static bool contract(Call *call, const Equation *equation, Term *a, const Term *b, Labels kept)
{
    Labels shared = a->labels & b->labels & kept, summed = (a->labels | b->labels) & ~kept;
    Labels down = a->labels & ~b->labels & kept, across = b->labels & ~a->labels & kept;
    int64_t batches = extent_of(call, equation, shared), depth = extent_of(call, equation, summed);
    int64_t rows = extent_of(call, equation, down), columns = extent_of(call, equation, across);
    Subscripts order = in_order(shared, down, across);
    const Tensor *left = arrange(call, equation, a, in_order(shared, down, summed));
    const Tensor *right = arrange(call, equation, b, in_order(shared, summed, across));
    Tensor *y = scratch_tensor(call, a->tensor->type, lengths_of(call, equation, order));
    if (!left || !right || !y || !spend_work(call, product_work(batches, rows, depth, columns)))
        return false;
    multiply_tensors(call->arena, tensor_view(call->arena, left, INTS(batches, rows, depth)),
                     tensor_view(call->arena, right, INTS(batches, depth, columns)), TRANSPOSED_NEITHER, y);
    *a = term_of(y, &order);
    return true;
}

static bool eval_einsum(Call *call)
{
    Equation equation;
    if (!plan_einsum(call, &equation))
        return false;
    for (int label = 0; label < MAX_LABELS; label++) {
        if (dim_is(equation.lengths[label], 0)) {
            fill_elements(call->y[0], 0, call->y[0]->count, NULL);
            return true;
        }
    }
    Labels *later = NEW(call->arena, Labels, call->input_count);
    later[call->input_count - 1] = labels_of(&equation.output);
    for (int i = call->input_count - 1; i > 0; i--)
        later[i - 1] = later[i] | labels_of(&equation.inputs[i]);
    Term one = {tensor_of_reals(call->arena, working_type(call->y[0]->type), NO_INTS, (const double[]){1})};
    Term result = one;
    for (int i = 0; i < call->input_count; i++) {
        /* What this operand alone has is summed first, which keeps the product small. */
        Term next = term_of(working_input(call->arena, call->x[i]), &equation.inputs[i]);
        Labels needed = later[i] | result.labels;
        if (next.labels & ~needed && !contract(call, &equation, &next, &one, needed))
            return false;
        if (i == 0)
            result = next;
        else if (!contract(call, &equation, &result, &next, later[i]))
            return false;
    }
    const Tensor *y = arrange(call, &equation, &result, equation.output);
    if (y)
        convert_into(call->y[0], y);
    return y != NULL;
}

const Operator einsum_operators[] = {
    {OP_EINSUM, 1, 0, infer_einsum, eval_einsum},
    {0},
};
