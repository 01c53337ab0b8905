/* The pool: symbols and other atoms, each made once, and results that are remembered. */
#include "src/shape/polynomial.h"

#include "src/base/checked.h"

#include <string.h>

DimPool *dim_pool_new(Arena *arena)
{
    DimPool *pool = NEW(arena, DimPool, 1);
    pool->arena = pool->atoms.arena = pool->polynomials.arena = pool->derivations.arena = arena;
    return pool;
}

Dim remembered(DimOperation *operation, Dim a, Dim b)
{
    const Polynomial *either = a.polynomial ? a.polynomial : b.polynomial;
    if (!either || dim_is_unknown(a) || dim_is_unknown(b))
        return operation(a, b);
    const uint64_t key[] = {(uintptr_t)operation, (uintptr_t)a.polynomial, (uint64_t)a.offset, (uintptr_t)b.polynomial,
                            (uint64_t)b.offset};
    Memo *memo = &either->is.pool->memos[hash_bytes(key, sizeof key, 0) % MEMO_SIZE];
    if (memo->operation != operation || !dim_same(memo->a, a) || !dim_same(memo->b, b)) {
        Dim result = operation(a, b);
        *memo = (Memo){operation, a, b, result};
    }
    return memo->result;
}

static bool atoms_equal(const void *left, const void *right)
{
    const Atom *a = left;
    const Atom *b = right;
    if (a->kind != b->kind)
        return false;
    return a->kind == ATOM_NAMED ? strcmp(a->name, b->name) == 0 : dim_same(a->a, b->a) && dim_same(a->b, b->b);
}

static Dim intern_atom(const Atom *sought)
{
    DimPool *pool = sought->is.pool;
    Atom *found = table_get(&pool->atoms, sought->is.hash, sought, atoms_equal);
    if (!found) {
        found = COPY(pool->arena, Atom, sought, 1);
        found->name = sought->name ? arena_format(pool->arena, "%s", sought->name) : NULL;
        table_slot(&pool->atoms, found->is.hash, found, atoms_equal)->item = found;
    }
    return dim_of_atom(found);
}

Dim dim_named(DimPool *pool, const char *name)
{
    return intern_atom(
        &(Atom){.is = {pool, hash_text(name), 0, 1, {0, MAX_OPEN_DIM}}, .kind = ATOM_NAMED, .name = name});
}

Dim dim_fresh(DimPool *pool)
{
    Atom *atom = NEW(pool->arena, Atom, 1);
    uint64_t serial = ++pool->fresh_count;
    *atom = (Atom){.is = {pool, hash_mix(0, serial), serial, 1, {0, MAX_OPEN_DIM}}, .kind = ATOM_FRESH};
    return dim_of_atom(atom);
}

typedef struct Derivation {
    Dim from;
    Ints how;
    Dim symbol;
} Derivation;

static bool derivations_equal(const void *left, const void *right)
{
    const Derivation *a = left;
    const Derivation *b = right;
    return dim_same(a->from, b->from) && ints_equal(a->how, b->how);
}

Dim dim_derived(Dim from, Ints how)
{
    if (dim_is_constant(from) || dim_is_unknown(from))
        return dim_unknown();
    DimPool *pool = from.polynomial->is.pool;
    uint64_t hash = hash_bytes(how.at, (size_t)how.count * sizeof *how.at, dim_hash(from));
    Derivation *found = table_get(&pool->derivations, hash, &(Derivation){from, how}, derivations_equal);
    if (!found) {
        found = NEW(pool->arena, Derivation, 1);
        *found = (Derivation){from, {COPY(pool->arena, int64_t, how.at, how.count), how.count}, dim_fresh(pool)};
        table_slot(&pool->derivations, hash, found, derivations_equal)->item = found;
    }
    return found->symbol;
}

static Interval compound_range(AtomKind kind, Interval a, Interval b)
{
    switch (kind) {
    case ATOM_MIN:
        return (Interval){min_int(a.low, b.low), min_int(a.high, b.high)};
    case ATOM_MAX:
        return (Interval){max_int(a.low, b.low), max_int(a.high, b.high)};
    case ATOM_BROADCAST:
        return (Interval){min_int(a.low, b.low), max_int(a.high, b.high)};
    default: {
        int64_t least = max_int(b.low, 1);
        int64_t most = max_int(b.high, 1);
        return (Interval){a.low == INT64_MIN ? a.low : floor_div(a.low, a.low < 0 ? least : most),
                          a.high == INT64_MAX ? a.high : floor_div(a.high, a.high < 0 ? most : least)};
    }
    }
}

Dim dim_compound(AtomKind kind, Dim a, Dim b)
{
    if (dim_is_unknown(a) || dim_is_unknown(b))
        return dim_unknown();
    bool swap = kind != ATOM_FLOOR && (!a.polynomial || (b.polynomial && dim_hash(a) > dim_hash(b)));
    Atom atom = {.is.weight = 1, .kind = kind, .a = swap ? b : a, .b = swap ? a : b};
    if (a.polynomial)
        summary_absorb(&atom.is, &a.polynomial->is);
    if (b.polynomial)
        summary_absorb(&atom.is, &b.polynomial->is);
    atom.is.hash = hash_mix(hash_mix(kind, dim_hash(atom.a)), dim_hash(atom.b));
    atom.is.range = compound_range(kind, dim_range(a), dim_range(b));
    return atom.is.pool ? intern_atom(&atom) : dim_unknown();
}
