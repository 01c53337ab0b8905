/* The representation of a Dim. Private to src/shape. */
#ifndef ONNXFOLD_SHAPE_POLYNOMIAL_H
#define ONNXFOLD_SHAPE_POLYNOMIAL_H

#include "src/base/table.h"
#include "src/shape/dim.h"

enum { MAX_DEGREE = 6, MAX_TERMS = 24, MAX_WEIGHT = 160 };

typedef enum AtomKind { ATOM_NAMED, ATOM_FRESH, ATOM_FLOOR, ATOM_MIN, ATOM_MAX, ATOM_BROADCAST } AtomKind;

/* The ends saturate: INT64_MIN and INT64_MAX stand for no bound. */
typedef struct Interval {
    int64_t low, high;
} Interval;

/* What atoms and polynomials know of themselves. */
typedef struct Summary {
    DimPool *pool;
    uint64_t hash;   /* of the structure, so the same whatever order things were made in */
    uint64_t newest; /* the serial number of the latest fresh symbol in it; 0 if none */
    int weight;      /* its size as an expression */
    Interval range;
} Summary;

/* A factor that polynomial arithmetic cannot see into. */
typedef struct Atom {
    Summary is;
    AtomKind kind;
    const char *name;
    Dim a, b;
} Atom;

typedef struct Term {
    int64_t coefficient;
    int degree;
    const Atom *factors[MAX_DEGREE]; /* sorted */
} Term;

/* Terms of degree 1 and up, in graded lexicographic order. */
struct Polynomial {
    Summary is;
    int count;
    const Term *terms;
};

typedef Dim DimOperation(Dim a, Dim b);

enum { MEMO_SIZE = 512 };

typedef struct Memo {
    DimOperation *operation;
    Dim a, b, result;
} Memo;

struct DimPool {
    Arena *arena;
    Table atoms, polynomials, derivations;
    uint64_t fresh_count;
    Memo memos[MEMO_SIZE];
};

/* A polynomial being put together. */
typedef struct Draft {
    bool failed;
    int64_t offset;
    int count;
    Term terms[MAX_TERMS];
} Draft;

void draft_start(Draft *draft);
void draft_add_term(Draft *draft, const Term *term);
Dim draft_finish(const Draft *draft);

static inline int term_count(Dim dim)
{
    return dim.polynomial ? dim.polynomial->count : 0;
}

static inline const Term *term_at(Dim dim, int index)
{
    return &dim.polynomial->terms[index];
}

Dim dim_of_term(const Term *term);
Dim dim_of_atom(const Atom *atom);
Term term_without(const Term *term, int factor);
/* The atom, if the Dim is exactly one. */
const Atom *sole_atom(Dim dim);
/* The interned atom, with no simplification. One of `a` and `b` is not constant. */
Dim dim_compound(AtomKind kind, Dim a, Dim b);
/* Puts `value` for the atom, inside other atoms too. */
Dim dim_replace(Dim dim, const Atom *atom, Dim value);

/* `operation(a, b)`, which must depend on nothing else. A model asks the same few questions in every layer. */
Dim remembered(DimOperation *operation, Dim a, Dim b);

void summary_absorb(Summary *whole, const Summary *part);
Interval dim_range(Dim dim);
/* The greatest common divisor of the coefficients, and of `with`. */
int64_t dim_content(Dim dim, int64_t with);
/* The polynomial q with a = q * divisor, or the unknown. */
Dim dim_exact_quotient(Dim a, Dim divisor);

#endif
