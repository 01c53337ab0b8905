/* An Einsum as the operator that it spells, which the other rules and more runtimes know. Measure: the Einsums. */
#include "host_kernels/ops/einsum.h"

#include "passes/match/match.h"

#include <limits.h>

/* Beside the MatMul, Mul or ReduceSum itself. */
enum { MAX_EXTRA_NODES = 1 };

/* A tensor, with a label for each axis. */
typedef struct Term {
    Value *value;
    Subscripts subscripts;
} Term;

/* The axes that a tensor is to have. Each is a set of labels, merged in the order of `sequence`; or none, for a 1. */
typedef struct Arrangement {
    Labels axes[MAX_LABELS + 2];
    int rank;
} Arrangement;

typedef struct Spelling {
    Rewriter *rw;
    Equation equation;
    Subscripts sequence; /* the output's labels, then those that are summed */
} Spelling;

static void append_labels(Subscripts *to, const Subscripts *from, Labels set)
{
    for (int i = 0; i < from->rank; i++)
        if (set & only_label(from->labels[i]))
            to->labels[to->rank++] = from->labels[i];
}

/* An axis for each label of the set. One that the term lacks is a 1, which broadcasting supplies at the front. */
static Arrangement axes_for(const Spelling *spelling, const Term *term, Labels set)
{
    Arrangement arrangement = {0};
    for (int i = 0; i < spelling->sequence.rank; i++) {
        Labels label = set & only_label(spelling->sequence.labels[i]), own = label & labels_of(&term->subscripts);
        if (own || (label && arrangement.rank))
            arrangement.axes[arrangement.rank++] = own;
    }
    return arrangement;
}

static Value *transposed(Rewriter *rw, Term term, const Subscripts *wanted)
{
    int64_t order[MAX_LABELS];
    for (int i = 0; i < wanted->rank; i++)
        order[i] = axis_with(&term.subscripts, wanted->labels[i]);
    return emit_transpose(rw, term.value, (Ints){order, wanted->rank});
}

static Value *arranged(const Spelling *spelling, Term term, const Arrangement *arrangement)
{
    Subscripts order = {0};
    Dim shape[COUNT_OF(arrangement->axes)];
    for (int axis = 0; axis < arrangement->rank; axis++) {
        int first = order.rank;
        append_labels(&order, &spelling->sequence, arrangement->axes[axis]);
        shape[axis] = dim_of(1);
        for (int i = first; i < order.rank; i++)
            shape[axis] = dim_mul(shape[axis], term.value->fact.dims[axis_with(&term.subscripts, order.labels[i])]);
    }
    return emit_view(spelling->rw, transposed(spelling->rw, term, &order), (Dims){shape, arrangement->rank});
}

/* a[batch..., rows, summed] @ b[batch..., summed, columns]. The rest of the output's labels are the batch. */
static Value *emit_product(const Spelling *spelling, Term a, Term b, Labels rows, Labels columns)
{
    Rewriter *rw = spelling->rw;
    const Subscripts *output = &spelling->equation.output;
    Labels batch = labels_of(output) & ~rows & ~columns, summed = labels_of(&spelling->sequence) & ~labels_of(output);
    Arrangement left = axes_for(spelling, &a, batch), right = axes_for(spelling, &b, batch);
    bool right_is_vector = !columns && right.rank == 0;
    if (rows || left.rank)
        left.axes[left.rank++] = rows;
    left.axes[left.rank++] = right.axes[right.rank++] = summed;
    if (!right_is_vector)
        right.axes[right.rank++] = columns;
    Term product = {if_runnable(
        rw, EMIT(rw, OP_MATMUL, NO_ATTRIBUTES, arranged(spelling, a, &left), arranged(spelling, b, &right)))};
    append_labels(&product.subscripts, output, batch);
    append_labels(&product.subscripts, output, rows);
    append_labels(&product.subscripts, output, columns);
    Dim shape[MAX_LABELS];
    for (int i = 0; i < output->rank; i++)
        shape[i] = spelling->equation.lengths[product.subscripts.labels[i]];
    product.value = emit_view(rw, product.value, (Dims){shape, output->rank});
    return transposed(rw, product, output);
}

/* The nodes emitted so far that will run. A Transpose of a Transpose takes that one's place. */
static int emitted_cost(const Rewriter *rw)
{
    int cost = 0;
    for (size_t i = 0; i < rw->emitted.count; i++) {
        const Node *node = rw->emitted.at[i];
        const Value *data = node_input(node, 0);
        bool folds = node->state == NODE_KNOWN && (data->producer || can_remake(rw, data));
        cost += !folds && !(is_transpose(node) && is_transpose(data->producer) && data->use_count == 2);
    }
    return cost;
}

/* All of the set, or else only the last of it in the output. */
static Labels all_or_last(const Subscripts *output, Labels set, bool all)
{
    for (int i = output->rank - 1; i >= 0 && !all; i--)
        if (set & only_label(output->labels[i]))
            return only_label(output->labels[i]);
    return set;
}

/* Either operand may come first, and the labels that only one has may be merged or broadcast: eight ways in all. */
static Value *emit_product_one_way(const Spelling *spelling, const Term *terms, int way)
{
    Term a = terms[way >> 2], b = terms[!(way >> 2)];
    const Subscripts *output = &spelling->equation.output;
    Labels left = labels_of(&a.subscripts), right = labels_of(&b.subscripts);
    return emit_product(spelling, a, b, all_or_last(output, left & ~right, way & 2),
                        all_or_last(output, right & ~left, !(way & 1)));
}

static Value *emit_shortest_product(const Spelling *spelling, const Term *terms, Node *node)
{
    enum { WAYS = 8 };
    int best = 0, least = INT_MAX;
    for (int way = 0; way < WAYS; way++) {
        int cost = emit_product_one_way(spelling, terms, way) ? emitted_cost(spelling->rw) : INT_MAX;
        end_rewrite(spelling->rw, node, false);
        best = cost < least ? way : best;
        least = cost < least ? cost : least;
    }
    return emit_product_one_way(spelling, terms, best);
}

/* Sums over the labels that are not in `kept`. */
static Term summed_over(Rewriter *rw, Term term, Labels kept)
{
    int64_t axes[MAX_LABELS];
    int count = 0;
    Term sum = {term.value};
    append_labels(&sum.subscripts, &term.subscripts, kept);
    for (int axis = 0; axis < term.subscripts.rank; axis++)
        if (!(kept & only_label(term.subscripts.labels[axis])))
            axes[count++] = axis;
    if (count)
        sum.value = if_runnable(rw, emit_reduction(rw, OP_REDUCE_SUM, term.value, (Ints){axes, count}, false));
    return sum;
}

static Value *emit_pair(Spelling *spelling, Term *terms, Node *node)
{
    Rewriter *rw = spelling->rw;
    Labels output = labels_of(&spelling->equation.output);
    Labels left = labels_of(&terms[0].subscripts), right = labels_of(&terms[1].subscripts);
    if ((left ^ right) & ~output)
        return NULL;
    append_labels(&spelling->sequence, &terms[0].subscripts, ~output);
    for (int i = spelling->equation.output.rank; i < spelling->sequence.rank; i++) /* MatMul would not broadcast it */
        if (!dim_same(terms[0].value->fact.dims[axis_with(&terms[0].subscripts, spelling->sequence.labels[i])],
                      terms[1].value->fact.dims[axis_with(&terms[1].subscripts, spelling->sequence.labels[i])]))
            return NULL;
    if (left & ~output)
        return emit_shortest_product(spelling, terms, node);
    Arrangement first = axes_for(spelling, &terms[0], output), second = axes_for(spelling, &terms[1], output);
    return if_runnable(rw, EMIT(rw, OP_MUL, NO_ATTRIBUTES, arranged(spelling, terms[0], &first),
                                arranged(spelling, terms[1], &second)));
}

/* Einsum("bsi,oi->bso", x, w) => MatMul(x, Transpose(w)) */
static bool spell_einsum(Rewriter *rw, Node *node)
{
    Spelling spelling = {rw};
    Term terms[2];
    if (node->input_count < 1 || node->input_count > COUNT_OF(terms) ||
        !read_equation(call_of(rw, node), &spelling.equation))
        return false;
    for (int i = 0; i < node->input_count; i++) {
        terms[i] = (Term){node_input(node, i), spelling.equation.inputs[i]};
        /* A label that repeats takes a diagonal. */
        if (__builtin_popcountll(labels_of(&terms[i].subscripts)) != terms[i].value->fact.rank)
            return false;
    }
    const Subscripts *output = &spelling.equation.output;
    spelling.sequence = *output;
    Value *spelled = node->input_count == 1 ? transposed(rw, summed_over(rw, terms[0], labels_of(output)), output)
                                            : emit_pair(&spelling, terms, node);
    return same_shape(spelled, node->outputs[0]) &&
           (emitted_cost(rw) <= 1 + MAX_EXTRA_NODES || rw->level == LEVEL_AGGRESSIVE) && rewrite_to(rw, node, spelled);
}

const Rule einsum_rules[] = {
    {"spell-einsum", LEVEL_DEFAULT, STAGE_CLEAN, ON(OP_EINSUM), spell_einsum,
     "An Einsum becomes a MatMul, Mul, ReduceSum or Transpose, if that takes at most one more node; with --aggressive, "
     "however many."},
    {0},
};
