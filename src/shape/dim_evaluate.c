#include "src/shape/polynomial.h"

#include "src/base/checked.h"

#include <inttypes.h>
#include <stdio.h>

static bool evaluate_atom(const Atom *atom, SizeOfSymbol *size_of, void *data, int64_t *value)
{
    char fresh[sizeof "?18446744073709551615"];
    snprintf(fresh, sizeof fresh, "?%" PRIu64, atom->is.newest);
    if (atom->kind == ATOM_NAMED || atom->kind == ATOM_FRESH)
        return size_of(data, atom->kind == ATOM_NAMED ? atom->name : fresh, value);
    int64_t a, b;
    if (!dim_evaluate(atom->a, size_of, data, &a) || !dim_evaluate(atom->b, size_of, data, &b) ||
        (atom->kind == ATOM_FLOOR && b <= 0))
        return false;
    *value = atom->kind == ATOM_FLOOR ? a / b - (a % b < 0)
             : atom->kind == ATOM_MIN ? min_int(a, b)
             : atom->kind == ATOM_MAX ? max_int(a, b)
             : a == 1                 ? b
                                      : a;
    return true;
}

bool dim_evaluate(Dim dim, SizeOfSymbol *size_of, void *data, int64_t *value)
{
    *value = dim.offset;
    for (int i = 0; !dim_is_unknown(dim) && i < term_count(dim); i++) {
        const Term *term = term_at(dim, i);
        int64_t product = term->coefficient;
        for (int j = 0; j < term->degree; j++) {
            int64_t factor;
            if (!evaluate_atom(term->factors[j], size_of, data, &factor) || !checked_mul(product, factor, &product))
                return false;
        }
        if (!checked_add(*value, product, value))
            return false;
    }
    return !dim_is_unknown(dim);
}
