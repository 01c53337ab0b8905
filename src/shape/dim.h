/* Symbolic integers: dimensions, and the elements of the small tensors that describe shapes.
 *
 * A Dim is a constant plus an interned canonical polynomial over symbols, floor divisions, minima, maxima and
 * broadcasts, so two that are proved equal are equal member by member. The unknown Dim is like a NaN: it absorbs
 * every operation and equals nothing. Overflow and excess complexity give it too. */
#ifndef ONNXFOLD_SHAPE_DIM_H
#define ONNXFOLD_SHAPE_DIM_H

#include "src/base/ints.h"

/* A dimension that is not fixed in the model is taken to lie in [0, MAX_OPEN_DIM]. */
#define MAX_OPEN_DIM ((int64_t)INT32_MAX)

typedef struct DimPool DimPool;
typedef struct Polynomial Polynomial;

typedef struct Dim {
    int64_t offset;               /* the whole value, if it is constant */
    const Polynomial *polynomial; /* NULL if it is constant */
} Dim;

typedef struct Dims {
    const Dim *at;
    int count;
} Dims;

typedef enum Answer { ANSWER_NO, ANSWER_YES, ANSWER_UNKNOWN } Answer;

DimPool *dim_pool_new(Arena *arena);
/* The same name gives the same symbol. */
Dim dim_named(DimPool *pool, const char *name);
/* A symbol unlike any other. */
Dim dim_fresh(DimPool *pool);
/* A length that `from` and `how` decide by no formula that can be trusted: the same symbol whenever both are the same.
 * Unknown unless `from` is symbolic. */
Dim dim_derived(Dim from, Ints how);
Dim dim_unknown(void);

static inline Dim dim_of(int64_t value)
{
    return (Dim){value, NULL};
}

static inline bool dim_is_constant(Dim dim)
{
    return !dim.polynomial;
}

static inline bool dim_is(Dim dim, int64_t value)
{
    return !dim.polynomial && dim.offset == value;
}

bool dim_is_unknown(Dim dim);
/* Proved equal. */
bool dim_same(Dim a, Dim b);
bool dims_same(Dims a, Dims b);
uint64_t dim_hash(Dim dim);

Dim dim_add(Dim a, Dim b);
Dim dim_sub(Dim a, Dim b);
Dim dim_mul(Dim a, Dim b);
Dim dims_product(Dims dims);
/* Division takes the divisor to be non-zero, and is unknown unless it is proved not negative. */
Dim dim_floor_div(Dim a, Dim divisor);
Dim dim_ceil_div(Dim a, Dim divisor);
/* Rounds towards zero, as ONNX's Div. */
Dim dim_trunc_div(Dim a, Dim divisor);
/* Has the divisor's sign, as ONNX's Mod. */
Dim dim_mod(Dim a, Dim divisor);
Dim dim_min(Dim a, Dim b);
Dim dim_max(Dim a, Dim b);
/* The length that two lengths broadcast to, taking it that they do. */
Dim dim_broadcast(Dim a, Dim b);

Answer dim_equal(Dim a, Dim b);
Answer dim_less(Dim a, Dim b);
/* Proved a <= b. */
bool dim_at_most(Dim a, Dim b);
/* Proved that `other` is 0 whenever `dim` is. */
bool dim_zero_implies_zero(Dim dim, Dim other);

/* Of two expressions for one quantity, the one that says more: constant, else on older symbols, else simpler.
 * `a` if neither does. */
Dim dim_sharper(Dim a, Dim b);
/* Built from constants and named symbols alone. */
bool dim_is_nameable(Dim dim);
/* No coefficient or offset is beyond `limit` in magnitude. */
bool dim_has_small_coefficients(Dim dim, int64_t limit);
/* Calls `visit` with something that identifies each symbol in it, as often as that occurs. */
void dim_for_symbols(Dim dim, void (*visit)(const void *symbol, void *data), void *data);
/* The one symbol that it depends on. Unknown if there is none, or more. */
Dim dim_sole_symbol(Dim dim);
/* `size_of` gives the size of a symbol by its text. False if it lacks one, or on overflow or a division by zero. */
typedef bool SizeOfSymbol(void *data, const char *text, int64_t *size);
bool dim_evaluate(Dim dim, SizeOfSymbol *size_of, void *data, int64_t *value);
Dim dim_substitute(Dim dim, Dim symbol, Dim value);
/* "batch", "past + seq", "floor((height + 1)/2)"; a fresh symbol is "?7", and the unknown is "?". */
const char *dim_text(Arena *arena, Dim dim);
/* The name or formula of an open dimension, if all its parts have names; otherwise NULL. */
const char *dim_name(Arena *arena, Dim dim);

#endif
