/* Dims as text, in a syntax that SymPy reads. */
#include "src/shape/polynomial.h"

#include <inttypes.h>
#include <string.h>

static const char *bracketed(Arena *arena, Dim dim)
{
    const char *text = dim_text(arena, dim);
    return dim_is_constant(dim) || sole_atom(dim) ? text : arena_format(arena, "(%s)", text);
}

static const char *atom_text(Arena *arena, const Atom *atom)
{
    static const char *const functions[] = {[ATOM_MIN] = "Min", [ATOM_MAX] = "Max", [ATOM_BROADCAST] = "broadcast"};
    switch (atom->kind) {
    case ATOM_NAMED: /* a name may be an expression itself */
        return strpbrk(atom->name, "+-*/, ") ? arena_format(arena, "(%s)", atom->name) : atom->name;
    case ATOM_FRESH:
        return arena_format(arena, "?%" PRIu64, atom->is.newest);
    case ATOM_FLOOR:
        return arena_format(arena, "floor(%s/%s)", bracketed(arena, atom->a), bracketed(arena, atom->b));
    default:
        return arena_format(arena, "%s(%s, %s)", functions[atom->kind], dim_text(arena, atom->a),
                            dim_text(arena, atom->b));
    }
}

static const char *append_term(Arena *arena, const char *text, const Term *term)
{
    bool negative = term->coefficient < 0;
    uint64_t magnitude = negative ? -(uint64_t)term->coefficient : (uint64_t)term->coefficient;
    const char *sign = negative ? (*text ? " - " : "-") : (*text ? " + " : "");
    bool numbered = magnitude != 1 || term->degree == 0;
    text =
        numbered ? arena_format(arena, "%s%s%" PRIu64, text, sign, magnitude) : arena_format(arena, "%s%s", text, sign);
    for (int i = 0; i < term->degree; i++)
        text = arena_format(arena, "%s%s%s", text, i > 0 || numbered ? "*" : "", atom_text(arena, term->factors[i]));
    return text;
}

const char *dim_text(Arena *arena, Dim dim)
{
    const Atom *atom = sole_atom(dim);
    if (atom && atom->kind == ATOM_NAMED)
        return atom->name;
    if (dim_is_unknown(dim))
        return "?";
    const char *text = "";
    for (int i = 0; i < term_count(dim); i++)
        text = append_term(arena, text, term_at(dim, i));
    return dim.offset || !*text ? append_term(arena, text, &(Term){.coefficient = dim.offset}) : text;
}

const char *dim_name(Arena *arena, Dim dim)
{
    return !dim_is_constant(dim) && dim_is_nameable(dim) ? dim_text(arena, dim) : NULL;
}
