/* Polynomials in canonical form, and the ring operations. */
#include "src/shape/polynomial.h"

#include "src/base/checked.h"

#include <string.h>

static const Polynomial unknown = {.is = {.range = {INT64_MIN, INT64_MAX}}};

Dim dim_unknown(void)
{
    return (Dim){0, &unknown};
}

bool dim_is_unknown(Dim dim)
{
    return dim.polynomial == &unknown;
}

bool dim_same(Dim a, Dim b)
{
    return a.offset == b.offset && a.polynomial == b.polynomial && !dim_is_unknown(a);
}

bool dims_same(Dims a, Dims b)
{
    for (int i = 0; a.count == b.count && i < a.count; i++)
        if (!dim_same(a.at[i], b.at[i]))
            return false;
    return a.count == b.count;
}

uint64_t dim_hash(Dim dim)
{
    return hash_mix(dim.polynomial ? dim.polynomial->is.hash : 0, (uint64_t)dim.offset);
}

static Interval interval_add(Interval a, Interval b)
{
    return (Interval){a.low == INT64_MIN || b.low == INT64_MIN ? INT64_MIN : saturating_add(a.low, b.low),
                      a.high == INT64_MAX || b.high == INT64_MAX ? INT64_MAX : saturating_add(a.high, b.high)};
}

static int64_t bound_mul(int64_t a, int64_t b)
{
    bool unbounded = a == INT64_MIN || a == INT64_MAX || b == INT64_MIN || b == INT64_MAX;
    return unbounded && a && b ? ((a < 0) != (b < 0) ? INT64_MIN : INT64_MAX) : saturating_mul(a, b);
}

static Interval interval_mul(Interval a, Interval b)
{
    int64_t corners[] = {bound_mul(a.low, b.low), bound_mul(a.low, b.high), bound_mul(a.high, b.low),
                         bound_mul(a.high, b.high)};
    return (Interval){min_int(min_int(corners[0], corners[1]), min_int(corners[2], corners[3])),
                      max_int(max_int(corners[0], corners[1]), max_int(corners[2], corners[3]))};
}

Interval dim_range(Dim dim)
{
    Interval offset = {dim.offset, dim.offset};
    return dim.polynomial ? interval_add(dim.polynomial->is.range, offset) : offset;
}

static int compare_atoms(const Atom *a, const Atom *b)
{
    if (a == b)
        return 0;
    if (a->kind != b->kind)
        return a->kind < b->kind ? -1 : 1;
    if (a->kind == ATOM_NAMED)
        return strcmp(a->name, b->name);
    if (a->kind == ATOM_FRESH)
        return a->is.newest < b->is.newest ? -1 : 1;
    if (a->is.hash != b->is.hash)
        return a->is.hash < b->is.hash ? -1 : 1;
    return a < b ? -1 : 1;
}

static int compare_monomials(const Term *a, const Term *b)
{
    if (a->degree != b->degree)
        return b->degree - a->degree;
    for (int i = 0; i < a->degree; i++)
        if (a->factors[i] != b->factors[i])
            return compare_atoms(a->factors[i], b->factors[i]);
    return 0;
}

void draft_start(Draft *draft)
{
    draft->failed = false;
    draft->offset = 0;
    draft->count = 0;
}

void draft_add_term(Draft *draft, const Term *term)
{
    if (term->degree == 0 || term->coefficient == 0) {
        draft->failed |= !checked_add(draft->offset, term->coefficient, &draft->offset);
        return;
    }
    int at = 0;
    while (at < draft->count && compare_monomials(&draft->terms[at], term) < 0)
        at++;
    Term *place = &draft->terms[at];
    if (at < draft->count && compare_monomials(place, term) == 0) {
        draft->failed |= !checked_add(place->coefficient, term->coefficient, &place->coefficient);
        if (place->coefficient == 0)
            memmove(place, place + 1, (size_t)(--draft->count - at) * sizeof *place);
    } else if (draft->count == MAX_TERMS) {
        draft->failed = true;
    } else {
        memmove(place + 1, place, (size_t)(draft->count++ - at) * sizeof *place);
        *place = *term;
    }
}

static void draft_add_term_product(Draft *draft, const Term *a, const Term *b)
{
    Term product = {.degree = a->degree + b->degree};
    if (product.degree > MAX_DEGREE || !checked_mul(a->coefficient, b->coefficient, &product.coefficient)) {
        draft->failed = true;
        return;
    }
    for (int i = 0, j = 0; i + j < product.degree;) {
        const Atom **next = &product.factors[i + j];
        bool from_a = j == b->degree || (i < a->degree && compare_atoms(a->factors[i], b->factors[j]) <= 0);
        *next = from_a ? a->factors[i++] : b->factors[j++];
    }
    draft_add_term(draft, &product);
}

static void draft_add_product(Draft *draft, Dim dim, const Term *term)
{
    draft->failed |= dim_is_unknown(dim);
    for (int i = 0; i < term_count(dim); i++)
        draft_add_term_product(draft, term_at(dim, i), term);
    draft_add_term_product(draft, &(Term){.coefficient = dim.offset}, term);
}

void summary_absorb(Summary *whole, const Summary *part)
{
    whole->pool = part->pool;
    whole->hash = hash_mix(whole->hash, part->hash);
    whole->newest = whole->newest > part->newest ? whole->newest : part->newest;
    whole->weight += part->weight;
}

static bool polynomials_equal(const void *left, const void *right)
{
    const Polynomial *a = left;
    const Polynomial *b = right;
    for (int i = 0; a->count == b->count && i < a->count; i++)
        if (a->terms[i].coefficient != b->terms[i].coefficient || compare_monomials(&a->terms[i], &b->terms[i]))
            return false;
    return a->count == b->count;
}

Dim draft_finish(const Draft *draft)
{
    if (draft->failed || draft->count == 0)
        return draft->failed ? dim_unknown() : dim_of(draft->offset);
    Polynomial sought = {.count = draft->count, .terms = draft->terms};
    for (const Term *term = draft->terms; term < draft->terms + draft->count; term++) {
        Interval range = {term->coefficient, term->coefficient};
        sought.is.hash = hash_mix(sought.is.hash, (uint64_t)term->coefficient);
        for (int i = 0; i < term->degree; i++) {
            summary_absorb(&sought.is, &term->factors[i]->is);
            range = interval_mul(range, term->factors[i]->is.range);
        }
        sought.is.range = interval_add(sought.is.range, range);
        if (term->coefficient == INT64_MIN) /* so that any coefficient can be negated */
            return dim_unknown();
    }
    DimPool *pool = sought.is.pool;
    if (sought.is.weight > MAX_WEIGHT || !pool)
        return dim_unknown();
    Polynomial *found = table_get(&pool->polynomials, sought.is.hash, &sought, polynomials_equal);
    if (!found) {
        found = COPY(pool->arena, Polynomial, &sought, 1);
        found->terms = COPY(pool->arena, Term, draft->terms, draft->count);
        table_slot(&pool->polynomials, found->is.hash, found, polynomials_equal)->item = found;
    }
    return (Dim){draft->offset, found};
}

Dim dim_of_term(const Term *term)
{
    Draft draft;
    draft_start(&draft);
    draft_add_term(&draft, term);
    return draft_finish(&draft);
}

Dim dim_of_atom(const Atom *atom)
{
    return dim_of_term(&(Term){1, 1, {atom}});
}

Term term_without(const Term *term, int factor)
{
    Term rest = {.coefficient = term->coefficient};
    for (int i = 0; i < term->degree; i++)
        if (i != factor)
            rest.factors[rest.degree++] = term->factors[i];
    return rest;
}

const Atom *sole_atom(Dim dim)
{
    bool sole = dim.offset == 0 && term_count(dim) == 1 && term_at(dim, 0)->coefficient == 1;
    return sole && term_at(dim, 0)->degree == 1 ? term_at(dim, 0)->factors[0] : NULL;
}

static bool is_lone(const Term *term, AtomKind kind)
{
    return term->degree == 1 && term->factors[0] && term->factors[0]->kind == kind;
}

/* min(a, b) + max(a, b) = a + b: the two parts of a rolled axis make the whole. */
static void join_extrema(Draft *draft)
{
    for (int i = 0; i < draft->count; i++) {
        for (int j = i + 1; is_lone(&draft->terms[i], ATOM_MIN) && j < draft->count; j++) {
            Term low = draft->terms[i];
            Term high = draft->terms[j];
            if (!is_lone(&high, ATOM_MAX) || low.coefficient != high.coefficient || low.coefficient == INT64_MIN ||
                !dim_same(low.factors[0]->a, high.factors[0]->a) || !dim_same(low.factors[0]->b, high.factors[0]->b))
                continue;
            Term scale = {.coefficient = low.coefficient};
            low.coefficient = high.coefficient = -scale.coefficient;
            draft_add_term(draft, &low);
            draft_add_term(draft, &high);
            draft_add_product(draft, low.factors[0]->a, &scale);
            draft_add_product(draft, low.factors[0]->b, &scale);
            return;
        }
    }
}

static Dim add_scaled(Dim a, Dim b, int64_t scale)
{
    Draft draft;
    draft_start(&draft);
    draft_add_product(&draft, a, &(Term){.coefficient = 1});
    draft_add_product(&draft, b, &(Term){.coefficient = scale});
    join_extrema(&draft);
    return draft_finish(&draft);
}

Dim dim_add(Dim a, Dim b)
{
    if ((a.polynomial && b.polynomial) || dim_is_unknown(a) || dim_is_unknown(b))
        return add_scaled(a, b, 1);
    Dim sum = {0, a.polynomial ? a.polynomial : b.polynomial};
    return checked_add(a.offset, b.offset, &sum.offset) ? sum : dim_unknown();
}

Dim dim_sub(Dim a, Dim b)
{
    return add_scaled(a, b, -1);
}

static Dim multiply(Dim a, Dim b)
{
    Draft draft;
    draft_start(&draft);
    for (int i = 0; i < term_count(b); i++)
        draft_add_product(&draft, a, term_at(b, i));
    draft_add_product(&draft, a, &(Term){.coefficient = b.offset});
    return draft_finish(&draft);
}

Dim dim_mul(Dim a, Dim b)
{
    if (dim_is(a, 0) || dim_is(b, 1))
        return a;
    if (dim_is(b, 0) || dim_is(a, 1) || dim_is_unknown(b))
        return b;
    if (a.polynomial || b.polynomial)
        return remembered(multiply, a, b);
    return checked_mul(a.offset, b.offset, &a.offset) ? a : dim_unknown();
}

Dim dims_product(Dims dims)
{
    Dim product = dim_of(1);
    for (int i = 0; i < dims.count; i++)
        product = dim_mul(product, dims.at[i]);
    return product;
}

static Term leading_term(Dim dim)
{
    return term_count(dim) ? *term_at(dim, 0) : (Term){.coefficient = dim.offset};
}

static bool divide_term(Term *term, const Term *divisor)
{
    if (term->coefficient == INT64_MIN || term->coefficient % divisor->coefficient != 0)
        return false;
    term->coefficient /= divisor->coefficient;
    for (int j = 0; j < divisor->degree; j++) {
        int i = 0;
        while (i < term->degree && term->factors[i] != divisor->factors[j])
            i++;
        if (i == term->degree)
            return false;
        *term = term_without(term, i);
    }
    return true;
}

Dim dim_exact_quotient(Dim a, Dim divisor)
{
    if (dim_is_unknown(divisor) || dim_is(divisor, 0))
        return dim_unknown();
    Term lead = leading_term(divisor);
    Dim quotient = dim_of(0);
    for (int steps = 0; !dim_is(a, 0); steps++) {
        Term step = leading_term(a);
        if (steps > MAX_TERMS || dim_is_unknown(a) || !divide_term(&step, &lead))
            return dim_unknown();
        quotient = dim_add(quotient, dim_of_term(&step));
        a = dim_sub(a, dim_mul(dim_of_term(&step), divisor));
    }
    return quotient;
}

int64_t dim_content(Dim dim, int64_t with)
{
    uint64_t content = with < 0 ? -(uint64_t)with : (uint64_t)with;
    for (int i = 0; i < term_count(dim); i++) {
        int64_t coefficient = term_at(dim, i)->coefficient;
        for (uint64_t other = (uint64_t)(coefficient < 0 ? -coefficient : coefficient); other;) {
            uint64_t remainder = content % other;
            content = other;
            other = remainder;
        }
    }
    return (int64_t)content;
}
