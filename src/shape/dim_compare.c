/* Proofs about Dims. Each may fail to find a true thing, and never claims a false one. */
#include "src/shape/polynomial.h"

enum { PROOF_STEPS = 48, LARGE_FACTOR = 1 << 16 };

static bool prove_nonnegative(Dim dim, int *steps);

static bool other_factors_nonnegative(const Term *term, int factor)
{
    for (int i = 0; i < term->degree; i++)
        if (i != factor && term->factors[i]->is.range.low < 0)
            return false;
    return true;
}

/* Proves rest + cofactor * atom >= 0 by putting a bound in the atom's place. The cofactor has the given sign. */
static bool prove_by_bounding(Dim rest, Dim cofactor, bool positive, const Atom *atom, int *steps)
{
    if (atom->kind == ATOM_FLOOR) {
        if (!dim_is_constant(atom->b))
            return prove_nonnegative(atom->a, steps) &&
                   prove_nonnegative(positive ? rest : dim_add(rest, dim_mul(cofactor, atom->a)), steps);
        /* x - d + 1 <= d * floor(x / d) <= x; and an integer is not negative once d times it is above -d. */
        Dim slack = dim_of(atom->b.offset - 1);
        Dim bound = positive ? dim_sub(atom->a, slack) : atom->a;
        return prove_nonnegative(dim_add(dim_add(dim_mul(rest, atom->b), dim_mul(cofactor, bound)), slack), steps);
    }
    /* The others equal one of their operands; a maximum is also at least each, and a minimum at most each. */
    bool either_will_do = atom->kind == (positive ? ATOM_MAX : ATOM_MIN);
    bool first = prove_nonnegative(dim_add(rest, dim_mul(cofactor, atom->a)), steps);
    if (first == either_will_do)
        return first;
    return prove_nonnegative(dim_add(rest, dim_mul(cofactor, atom->b)), steps);
}

static bool prove_nonnegative(Dim dim, int *steps)
{
    Interval range = dim_range(dim);
    if (range.low >= 0 || range.high < 0 || --*steps < 0)
        return range.low >= 0;
    /* The largest atom may hold the others, so it goes first. */
    const Term *term = NULL;
    int factor = 0;
    for (int i = 0; i < term_count(dim); i++) {
        const Term *candidate = term_at(dim, i);
        for (int j = 0; j < candidate->degree; j++) {
            int weight = candidate->factors[j]->is.weight;
            if (weight > (term ? term->factors[factor]->is.weight : 1) && other_factors_nonnegative(candidate, j)) {
                term = candidate;
                factor = j;
            }
        }
    }
    if (!term)
        return false;
    Term cofactor = term_without(term, factor);
    Dim rest = dim_sub(dim, dim_of_term(term));
    const Atom *atom = term->factors[factor];
    return prove_by_bounding(rest, dim_of_term(&cofactor), term->coefficient > 0, atom, steps) ||
           (term->coefficient > 0 && atom->is.range.low >= 0 && prove_nonnegative(rest, steps));
}

/* 1 if it is proved, and otherwise 0. */
static Dim prove_at_most(Dim a, Dim b)
{
    int steps = PROOF_STEPS;
    return dim_of(prove_nonnegative(dim_sub(b, a), &steps));
}

bool dim_at_most(Dim a, Dim b)
{
    if (a.polynomial == b.polynomial && !dim_is_unknown(a))
        return a.offset <= b.offset;
    if (dim_is(a, INT64_MIN) || dim_is(b, INT64_MAX))
        return true;
    int64_t highest = dim_range(a).high;
    int64_t lowest = dim_range(b).low;
    if (highest <= lowest && highest != INT64_MAX && lowest != INT64_MIN)
        return true;
    return dim_is(remembered(prove_at_most, a, b), 1);
}

Answer dim_less(Dim a, Dim b)
{
    if (dim_at_most(b, a))
        return ANSWER_NO;
    if (a.polynomial == b.polynomial && !dim_is_unknown(a))
        return ANSWER_YES;
    Dim next = dim_add(a, dim_of(1));
    return !dim_is_unknown(next) && dim_at_most(next, b) ? ANSWER_YES : ANSWER_UNKNOWN;
}

/* An Answer. */
static Dim decide_equal(Dim a, Dim b)
{
    Answer below = dim_less(a, b);
    Answer above = dim_less(b, a);
    if (below == ANSWER_YES || above == ANSWER_YES)
        return dim_of(ANSWER_NO);
    if (below == ANSWER_NO && above == ANSWER_NO)
        return dim_of(ANSWER_YES);
    Dim difference = dim_sub(a, b);
    int64_t step = dim_content(difference, 0);
    return dim_of(step > 1 && difference.offset % step != 0 ? ANSWER_NO : ANSWER_UNKNOWN);
}

Answer dim_equal(Dim a, Dim b)
{
    if (dim_is_unknown(a) || dim_is_unknown(b))
        return ANSWER_UNKNOWN;
    if (a.polynomial == b.polynomial)
        return a.offset == b.offset ? ANSWER_YES : ANSWER_NO;
    return (Answer)remembered(decide_equal, a, b).offset;
}

static bool atom_zero_implies_zero(const Atom *atom, Dim other)
{
    if (atom->is.range.low > 0 || dim_is(dim_replace(other, atom, dim_of(0)), 0))
        return true;
    if (atom->kind == ATOM_NAMED || atom->kind == ATOM_FRESH)
        return false;
    if (atom->kind == ATOM_FLOOR) {
        /* floor((x + k) / d) = 0 only where x <= d - 1 - k */
        const Atom *inner = sole_atom((Dim){0, atom->a.polynomial});
        Dim most = dim_sub(atom->b, dim_add(dim_of(atom->a.offset), dim_of(1)));
        return inner && dim_is_constant(most) &&
               dim_is(dim_replace(other, inner, dim_min(dim_of_atom(inner), most)), 0);
    }
    return dim_zero_implies_zero(atom->a, other) && dim_zero_implies_zero(atom->b, other);
}

static bool term_zero_implies_zero(const Term *term, Dim other)
{
    for (int i = 0; i < term->degree; i++)
        if (!atom_zero_implies_zero(term->factors[i], other))
            return false;
    return true;
}

/* A sum of terms that cannot be negative is zero only where each is. */
static bool each_term_must_vanish(Dim dim)
{
    for (int i = 0; i < term_count(dim) && term_count(dim) > 1; i++)
        if (term_at(dim, i)->coefficient < 0 || !other_factors_nonnegative(term_at(dim, i), -1))
            return false;
    return dim.offset == 0;
}

bool dim_zero_implies_zero(Dim dim, Dim other)
{
    if (dim_is(other, 0) || dim_same(dim, other) || dim_equal(dim, dim_of(0)) == ANSWER_NO)
        return true;
    if (term_count(dim) == 0 || dim_is_unknown(other))
        return false;
    Dim primitive = dim_exact_quotient(dim, dim_of(dim_content(dim, dim.offset)));
    if (!dim_is_unknown(dim_exact_quotient(other, primitive)))
        return true;
    for (int i = 0; each_term_must_vanish(dim) && i < term_count(dim); i++)
        if (term_zero_implies_zero(term_at(dim, i), other))
            return true;
    return dim_at_most(dim_of(0), other) && dim_at_most(other, dim_mul(dim, dim_of(LARGE_FACTOR)));
}

Dim dim_sharper(Dim a, Dim b)
{
    if (!a.polynomial || dim_is_unknown(b))
        return a;
    if (!b.polynomial || dim_is_unknown(a))
        return b;
    const Summary *first = &a.polynomial->is;
    const Summary *second = &b.polynomial->is;
    if (first->newest != second->newest)
        return second->newest < first->newest ? b : a;
    return second->weight < first->weight ? b : a;
}

bool dim_is_nameable(Dim dim)
{
    return !dim.polynomial || (!dim_is_unknown(dim) && dim.polynomial->is.newest == 0);
}

bool dim_has_small_coefficients(Dim dim, int64_t limit)
{
    for (int i = 0; i < term_count(dim); i++)
        if (term_at(dim, i)->coefficient > limit || term_at(dim, i)->coefficient < -limit)
            return false;
    return dim.offset <= limit && dim.offset >= -limit;
}
