/* Division, minimum, maximum and broadcast, each brought to one form; and substitution. */
#include "src/base/checked.h"
#include "src/shape/polynomial.h"

static Dim floor_by_constant(Dim a, int64_t divisor);

/* floor((floor(x / c) + rest) / d) = floor((x + c * rest) / (c * d)) */
static bool merge_inner_floor(Dim a, int64_t divisor, Dim *merged)
{
    for (int i = 0; i < term_count(a); i++) {
        const Term *term = term_at(a, i);
        const Atom *inner = term->factors[0];
        int64_t product;
        if (term->coefficient != 1 || term->degree != 1 || inner->kind != ATOM_FLOOR || !dim_is_constant(inner->b) ||
            !checked_mul(inner->b.offset, divisor, &product))
            continue;
        *merged = floor_by_constant(dim_add(inner->a, dim_mul(inner->b, dim_sub(a, dim_of_term(term)))), product);
        return true;
    }
    return false;
}

/* For `a` whose coefficients are smaller than the divisor and whose offset lies in [0, divisor). */
static Dim floor_of_remainder(Dim a, int64_t divisor)
{
    Interval range = dim_range(a);
    if (range.low >= 0 && range.high < divisor)
        return dim_of(0);
    if (term_count(a) == 0)
        return dim_unknown();
    /* floor(-x / d) = -floor((x + d - 1) / d) */
    if (term_at(a, 0)->coefficient < 0)
        return dim_sub(dim_of(0), floor_by_constant(dim_sub(dim_of(divisor - 1), a), divisor));
    int64_t common = dim_content(a, divisor);
    if (common > 1) {
        Dim reduced = dim_exact_quotient((Dim){0, a.polynomial}, dim_of(common));
        return floor_by_constant(dim_add(reduced, dim_of(a.offset / common)), divisor / common);
    }
    Dim merged;
    return merge_inner_floor(a, divisor, &merged) ? merged : dim_compound(ATOM_FLOOR, a, dim_of(divisor));
}

static Dim floor_by_constant(Dim a, int64_t divisor)
{
    if (dim_is_unknown(a) || divisor == 1)
        return a;
    Draft whole;
    Draft remainder;
    draft_start(&whole);
    draft_start(&remainder);
    whole.offset = floor_div(a.offset, divisor);
    remainder.offset = a.offset % divisor + (a.offset % divisor < 0 ? divisor : 0);
    for (int i = 0; i < term_count(a); i++) {
        Term part = *term_at(a, i);
        part.coefficient /= divisor;
        draft_add_term(&whole, &part);
        part.coefficient = term_at(a, i)->coefficient % divisor;
        draft_add_term(&remainder, &part);
    }
    return dim_add(draft_finish(&whole), floor_of_remainder(draft_finish(&remainder), divisor));
}

static Dim divide_down(Dim a, Dim divisor)
{
    if (dim_is_constant(divisor))
        return divisor.offset > 0 ? floor_by_constant(a, divisor.offset) : dim_unknown();
    if (dim_is_unknown(a) || dim_is_unknown(divisor))
        return dim_unknown();
    int64_t content = dim_content(divisor, divisor.offset);
    Dim quotient = dim_exact_quotient(a, dim_exact_quotient(divisor, dim_of(content)));
    if (!dim_is_unknown(quotient))
        return floor_by_constant(quotient, content);
    return dim_at_most(dim_of(0), divisor) ? dim_compound(ATOM_FLOOR, a, divisor) : dim_unknown();
}

Dim dim_floor_div(Dim a, Dim divisor)
{
    return remembered(divide_down, a, divisor);
}

Dim dim_ceil_div(Dim a, Dim divisor)
{
    return dim_sub(dim_of(0), dim_floor_div(dim_sub(dim_of(0), a), divisor));
}

Dim dim_trunc_div(Dim a, Dim divisor)
{
    if (dim_is_constant(divisor) && divisor.offset < 0 && divisor.offset > INT64_MIN)
        return dim_sub(dim_of(0), dim_trunc_div(a, dim_of(-divisor.offset)));
    Dim exact = dim_exact_quotient(a, divisor);
    if (!dim_is_unknown(exact) || !dim_at_most(dim_of(0), divisor))
        return exact;
    if (dim_at_most(dim_of(0), a))
        return dim_floor_div(a, divisor);
    if (dim_at_most(a, dim_of(0)))
        return dim_ceil_div(a, divisor);
    return dim_add(dim_floor_div(dim_max(a, dim_of(0)), divisor), dim_ceil_div(dim_min(a, dim_of(0)), divisor));
}

Dim dim_mod(Dim a, Dim divisor)
{
    Dim quotient = dim_floor_div(a, divisor);
    return dim_is_unknown(quotient) ? quotient : dim_sub(a, dim_mul(divisor, quotient));
}

/* Takes the smaller offset out of both, so that min(n + 1, 5) is min(n, 4) + 1. */
static Dim extremum(AtomKind kind, Dim a, Dim b)
{
    Dim shift = dim_of(!a.polynomial ? b.offset : !b.polynomial ? a.offset : min_int(a.offset, b.offset));
    return dim_add(dim_compound(kind, dim_sub(a, shift), dim_sub(b, shift)), shift);
}

Dim dim_min(Dim a, Dim b)
{
    return dim_at_most(a, b) ? a : dim_at_most(b, a) ? b : extremum(ATOM_MIN, a, b);
}

Dim dim_max(Dim a, Dim b)
{
    return dim_at_most(b, a) ? a : dim_at_most(a, b) ? b : extremum(ATOM_MAX, a, b);
}

/* Whether broadcasting `a` with `b` always gives `a`: that is, `b` is 1 whenever `a` is. */
static bool absorbs(Dim a, Dim b)
{
    if (dim_is(b, 1) || dim_same(a, b) || dim_equal(a, dim_of(1)) == ANSWER_NO)
        return true;
    const Atom *atom = sole_atom((Dim){0, a.polynomial});
    if (!atom)
        return dim_at_most(b, a) && dim_zero_implies_zero(b, a);
    if (atom->kind == ATOM_BROADCAST && a.offset == 0 && (absorbs(atom->a, b) || absorbs(atom->b, b)))
        return true;
    return dim_is(dim_replace(b, atom, dim_sub(dim_of(1), dim_of(a.offset))), 1) ||
           (dim_at_most(b, a) && dim_zero_implies_zero(b, a));
}

static Dim broadcast(Dim a, Dim b)
{
    bool keeps_a = absorbs(a, b);
    bool keeps_b = absorbs(b, a);
    if (keeps_a && keeps_b)
        return dim_sharper(a, b);
    return keeps_a ? a : keeps_b ? b : dim_compound(ATOM_BROADCAST, a, b);
}

Dim dim_broadcast(Dim a, Dim b)
{
    return dim_same(a, b) ? a : remembered(broadcast, a, b);
}

static bool mentions(Dim dim, const Atom *atom)
{
    for (int i = 0; i < term_count(dim); i++) {
        for (int j = 0; j < term_at(dim, i)->degree; j++) {
            const Atom *factor = term_at(dim, i)->factors[j];
            if (factor == atom || mentions(factor->a, atom) || mentions(factor->b, atom))
                return true;
        }
    }
    return false;
}

static Dim replace_in_atom(const Atom *in, const Atom *atom, Dim value)
{
    if (in == atom)
        return value;
    if (!mentions(in->a, atom) && !mentions(in->b, atom))
        return dim_of_atom(in);
    Dim a = dim_replace(in->a, atom, value);
    Dim b = dim_replace(in->b, atom, value);
    switch (in->kind) {
    case ATOM_FLOOR:
        return dim_floor_div(a, b);
    case ATOM_MIN:
        return dim_min(a, b);
    case ATOM_MAX:
        return dim_max(a, b);
    default:
        return dim_broadcast(a, b);
    }
}

Dim dim_replace(Dim dim, const Atom *atom, Dim value)
{
    if (!mentions(dim, atom))
        return dim;
    Dim sum = dim_of(dim.offset);
    for (int i = 0; i < term_count(dim); i++) {
        Dim product = dim_of(term_at(dim, i)->coefficient);
        for (int j = 0; j < term_at(dim, i)->degree; j++)
            product = dim_mul(product, replace_in_atom(term_at(dim, i)->factors[j], atom, value));
        sum = dim_add(sum, product);
    }
    return sum;
}

void dim_for_symbols(Dim dim, void (*visit)(const void *symbol, void *data), void *data)
{
    for (int i = 0; i < term_count(dim); i++) {
        for (int j = 0; j < term_at(dim, i)->degree; j++) {
            const Atom *factor = term_at(dim, i)->factors[j];
            if (factor->kind == ATOM_NAMED || factor->kind == ATOM_FRESH)
                visit(factor, data);
            dim_for_symbols(factor->a, visit, data);
            dim_for_symbols(factor->b, visit, data);
        }
    }
}

typedef struct SymbolsSeen {
    const Atom *last;
    bool several;
} SymbolsSeen;

static void note_symbol(const void *symbol, void *data)
{
    SymbolsSeen *seen = data;
    seen->several |= seen->last && seen->last != symbol;
    seen->last = symbol;
}

Dim dim_sole_symbol(Dim dim)
{
    SymbolsSeen seen = {0};
    dim_for_symbols(dim, note_symbol, &seen);
    return seen.last && !seen.several ? dim_of_atom(seen.last) : dim_unknown();
}

Dim dim_substitute(Dim dim, Dim symbol, Dim value)
{
    return dim_replace(dim, sole_atom(symbol), value);
}
