/* Identities of elementwise operators. Measure: the number of nodes, then the length of chains. */
#include "passes/match/match.h"

static bool may_reorder(Rewriter *rw, const Value *constant)
{
    ElementType type = constant->fact.type;
    return can_remake(rw, constant) && (is_integer(type) || type == TYPE_FLOAT || type == TYPE_DOUBLE);
}

static bool is_no_larger(const Value *gathered, const Value *a, const Value *b)
{
    return gathered && gathered->fact.constant &&
           gathered->fact.constant->count <= max_int(a->fact.constant->count, b->fact.constant->count);
}

static bool is_sum(const Node *node)
{
    return node->kind == OP_ADD || node->kind == OP_SUB;
}

/* (x + a) + b => x + (a + b), and likewise for Sub and Mul */
static bool gather_constants(Rewriter *rw, Node *node)
{
    Value *first;
    Value *second;
    const Node *inner = sole_producer(beside_constant(node, &second), OP_UNKNOWN);
    Value *x = beside_constant(inner, &first);
    if (!x || !(is_sum(node) ? is_sum(inner) : inner->kind == OP_MUL) || !may_reorder(rw, first) ||
        !may_reorder(rw, second))
        return false;
    OpKind between = node->kind == OP_MUL ? OP_MUL : node->kind == inner->kind ? OP_ADD : OP_SUB;
    Value *gathered = EMIT(rw, between, NO_ATTRIBUTES, first, second);
    return is_no_larger(gathered, first, second) &&
           (between == OP_MUL ? is_in_range(rw, gathered) && factors_may_gather(rw, first, second)
                              : addends_may_gather(rw, first, second)) &&
           rewrite_to(rw, node, EMIT(rw, inner->kind, NO_ATTRIBUTES, x, gathered));
}

/* Sum(a, x, b) => Sum(a + b, x) */
static bool gather_summands(Rewriter *rw, Node *node)
{
    Value **inputs = inputs_of(rw, node);
    int count = 0;
    int gathered = -1;
    for (int i = 0; i < node->input_count; i++) {
        Value *input = inputs[i];
        bool movable = may_reorder(rw, input) && is_modest_addend(rw, input);
        Value *sum = movable && gathered >= 0 ? EMIT(rw, OP_ADD, NO_ATTRIBUTES, inputs[gathered], input) : NULL;
        if (sum && is_no_larger(sum, inputs[gathered], input) && addends_may_gather(rw, inputs[gathered], input)) {
            inputs[gathered] = sum;
            continue;
        }
        /* Nothing crosses a large constant, which may be there to round. */
        if (input->fact.constant && !is_modest_addend(rw, input))
            gathered = -1;
        gathered = movable && (gathered < 0 || !is_modest_addend(rw, inputs[gathered])) ? count : gathered;
        inputs[count++] = input;
    }
    return count < node->input_count && rewrite_to(rw, node, emit(rw, OP_SUM, NO_ATTRIBUTES, count, inputs));
}

static Value *reciprocal_of(Rewriter *rw, const Value *value)
{
    const Node *node = sole_producer(value, OP_UNKNOWN);
    if (node && node->kind == OP_DIV && is_filled_with(rw, node_input(node, 0), 1) &&
        same_shape(node_input(node, 1), value))
        return node_input(node, 1);
    return node && node->kind == OP_RECIPROCAL ? node_input(node, 0) : NULL;
}

/* x * (1 / s) => x / s. Not for a number x: that is how PyTorch computes it, and the caller may round the result. */
static bool divide_directly(Rewriter *rw, Node *node)
{
    for (int side = 0; side < 2 && node->traits & ELEMENTWISE && is_real(node->outputs[0]->fact.type); side++) {
        Value *x = node_input(node, !side);
        Value *divisor = reciprocal_of(rw, node_input(node, side));
        if (divisor && !dim_is(fact_count(&x->fact), 1))
            return rewrite_to(rw, node, EMIT(rw, OP_DIV, NO_ATTRIBUTES, x, divisor));
    }
    return false;
}

/* Neg(Neg(x)), Not(Not(x)) => x;  Abs(Abs(x)) => Abs(x), and likewise for those that round */
static bool remove_repeated_unary(Rewriter *rw, Node *node)
{
    const Node *inner = producer_of(node_input(node, 0), node->kind);
    return inner && rewrite_to(rw, node, node_input(node->kind == OP_NEG || node->kind == OP_NOT ? inner : node, 0));
}

/* x + -y => x - y;  x - -y => x + y */
static bool absorb_negation(Rewriter *rw, Node *node)
{
    for (int side = 1; side >= (node->kind == OP_SUB) && node->traits & ELEMENTWISE; side--) {
        const Node *negation = sole_producer(node_input(node, side), OP_NEG);
        if (negation)
            return rewrite_to(rw, node,
                              EMIT(rw, node->kind == OP_ADD ? OP_SUB : OP_ADD, NO_ATTRIBUTES, node_input(node, !side),
                                   node_input(negation, 0)));
    }
    return false;
}

/* Where(Not(c), a, b) => Where(c, b, a) */
static bool swap_where(Rewriter *rw, Node *node)
{
    const Node *negation = producer_of(node_input(node, 0), OP_NOT);
    return negation && rewrite_to(rw, node,
                                  EMIT(rw, OP_WHERE, NO_ATTRIBUTES, node_input(negation, 0), node_input(node, 2),
                                       node_input(node, 1)));
}

/* Where(c, a, Where(c, b, d)) => Where(c, a, d) */
static bool merge_wheres(Rewriter *rw, Node *node)
{
    for (int side = 1; side <= 2; side++) {
        const Node *inner = producer_of(node_input(node, side), OP_WHERE);
        if (!inner || node_input(inner, 0) != node_input(node, 0))
            continue;
        Value **inputs = inputs_of(rw, node);
        inputs[side] = node_input(inner, side);
        Value *merged = emit(rw, OP_WHERE, NO_ATTRIBUTES, node->input_count, inputs);
        return same_shape(merged, node->outputs[0]) && rewrite_to(rw, node, merged);
    }
    return false;
}

/* Where(c, 0, huge), or the reverse: adding it changes nothing or swallows all, whichever sum comes first. */
static bool is_additive_mask(Rewriter *rw, const Value *value)
{
    const Node *choice = producer_of(value, OP_WHERE);
    double a, b;
    return choice && value->fact.type == TYPE_FLOAT && known_fill(rw, node_input(choice, 1), &a) &&
           known_fill(rw, node_input(choice, 2), &b) && (a == 0 || b == 0) && a + b < -1e30;
}

/* (x + bias) + mask => x + (bias + mask), where other layers add the same two */
static bool share_mask(Rewriter *rw, Node *node)
{
    const Node *inner = sole_producer(node_input(node, 0), OP_ADD);
    Value *mask = node_input(node, 1), *bias = inner ? node_input(inner, 1) : NULL;
    if (!bias || bias->fact.constant || bias->use_count < 2 || bias->use_count > 4 * MAX_SIBLINGS ||
        !is_additive_mask(rw, mask) || !(node->traits & inner->traits & ELEMENTWISE))
        return false;
    int alike = 0;
    FOR_EACH_USE (use, bias) {
        const Node *next = use->user->kind == OP_ADD && use_index(use) == 1 ? sole_reader(use->user->outputs[0]) : NULL;
        alike += use->user->graph == node->graph && ((next && next->kind == OP_ADD && node_input(next, 1) == mask) ||
                                                     (use->user->kind == OP_ADD && node_input(use->user, 1) == mask));
    }
    return alike > 1 && rewrite_to(rw, node,
                                   EMIT(rw, OP_ADD, NO_ATTRIBUTES, node_input(inner, 0),
                                        EMIT(rw, OP_ADD, NO_ATTRIBUTES, bias, mask)));
}

const Rule algebra_rules[] = {
    {"remove-repeated-unary", LEVEL_EXACT, STAGE_CLEAN,
     ON(OP_NEG, OP_NOT, OP_ABS, OP_FLOOR, OP_CEIL, OP_ROUND, OP_SIGN), remove_repeated_unary,
     "Two Negs or Nots cancel; a second Abs, Floor, Ceil, Round or Sign goes."},
    {"swap-where", LEVEL_EXACT, STAGE_CLEAN, ON(OP_WHERE), swap_where, "Where(Not(c), a, b) => Where(c, b, a)"},
    {"merge-wheres", LEVEL_EXACT, STAGE_FUSE, ON(OP_WHERE), merge_wheres,
     "Where(c, a, Where(c, b, d)) => Where(c, a, d)"},
    {"absorb-negation", LEVEL_EXACT, STAGE_FUSE, ON(OP_ADD, OP_SUB), absorb_negation,
     "x + -y => x - y, and x - -y => x + y"},
    {"gather-constants", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_ADD, OP_SUB, OP_MUL), gather_constants,
     "(x + a) + b => x + (a + b), and likewise for Sub and Mul."},
    {"gather-summands", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_SUM), gather_summands,
     "The constant inputs of a Sum become one."},
    {"share-mask", LEVEL_DEFAULT, STAGE_FINISH, ON(OP_ADD), share_mask,
     "A bias and a mask that several layers add to their scores are added up once."},
    {"divide-directly", LEVEL_DEFAULT, STAGE_FUSE, ON(OP_MUL), divide_directly, "x * (1 / s) => x / s"},
    {0},
};
