/* Dims as text, in a syntax that SymPy reads. */
#include "src/shape/polynomial.h"

#include <inttypes.h>
#include <stdio.h>
#include <string.h>

/* A formula is measured first and then written, so that no nested part is ever copied. */
typedef struct Formula {
    char *at; /* NULL while measuring */
    size_t length;
} Formula;

static void put_dim(Formula *formula, Dim dim);

static void put(Formula *formula, const char *text)
{
    size_t length = strlen(text);
    if (formula->at)
        memcpy(formula->at + formula->length, text, length + 1);
    formula->length += length;
}

static void put_number(Formula *formula, uint64_t number)
{
    char digits[24];
    snprintf(digits, sizeof digits, "%" PRIu64, number);
    put(formula, digits);
}

static void put_operand(Formula *formula, Dim dim)
{
    bool bare = dim_is_constant(dim) || sole_atom(dim);
    put(formula, bare ? "" : "(");
    put_dim(formula, dim);
    put(formula, bare ? "" : ")");
}

static void put_atom(Formula *formula, const Atom *atom)
{
    static const char *const functions[] = {
        [ATOM_FLOOR] = "floor(", [ATOM_MIN] = "Min(", [ATOM_MAX] = "Max(", [ATOM_BROADCAST] = "broadcast("};
    if (atom->kind == ATOM_NAMED) {
        bool bare = !strpbrk(atom->name, "+-*/, "); /* a name may be an expression itself */
        put(formula, bare ? "" : "(");
        put(formula, atom->name);
        put(formula, bare ? "" : ")");
    } else if (atom->kind == ATOM_FRESH) {
        put(formula, "?");
        put_number(formula, atom->is.newest);
    } else {
        bool quotient = atom->kind == ATOM_FLOOR;
        put(formula, functions[atom->kind]);
        (quotient ? put_operand : put_dim)(formula, atom->a);
        put(formula, quotient ? "/" : ", ");
        (quotient ? put_operand : put_dim)(formula, atom->b);
        put(formula, ")");
    }
}

static void put_term(Formula *formula, const Term *term, bool first)
{
    bool negative = term->coefficient < 0;
    uint64_t magnitude = negative ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    bool numbered = magnitude != 1 || term->degree == 0;
    put(formula, negative ? (first ? "-" : " - ") : (first ? "" : " + "));
    if (numbered)
        put_number(formula, magnitude);
    for (int i = 0; i < term->degree; i++) {
        put(formula, i > 0 || numbered ? "*" : "");
        put_atom(formula, term->factors[i]);
    }
}

static void put_dim(Formula *formula, Dim dim)
{
    const Atom *atom = sole_atom(dim);
    if (atom && atom->kind == ATOM_NAMED) {
        put(formula, atom->name);
        return;
    }
    for (int i = 0; i < term_count(dim); i++)
        put_term(formula, term_at(dim, i), i == 0);
    if (dim.offset || !term_count(dim))
        put_term(formula, &(Term){.coefficient = dim.offset}, !term_count(dim));
}

const char *dim_text(Arena *arena, Dim dim)
{
    const Atom *atom = sole_atom(dim);
    if (atom && atom->kind == ATOM_NAMED)
        return atom->name;
    if (dim_is_unknown(dim))
        return "?";
    Formula measured = {0};
    put_dim(&measured, dim);
    Formula formula = {NEW(arena, char, measured.length + 1)};
    put_dim(&formula, dim);
    return formula.at;
}

const char *dim_name(Arena *arena, Dim dim)
{
    return !dim_is_constant(dim) && dim_is_nameable(dim) ? dim_text(arena, dim) : NULL;
}
