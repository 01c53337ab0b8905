/* The notation that adapters and lowerings are written in:
 *
 *     "centered = X - ReduceMean(X, [-1]); centered / Sqrt(ReduceMean(centered * centered, [-1]) + epsilon)"
 *
 * - A name is an earlier assignment, an input or attribute as the specification names it, or a constant of names.c.
 *   `$1` is the first input. An input or attribute that is absent and has no default is NONE.
 * - A call with a capital is an operator in its newest version, which is made legal in its turn. `name=value` is an
 *   attribute, and `...` passes on those of the node. `Self` is its own operator.
 * `a, b = Op()` takes several outputs. Other calls are in builtins.c.
 * - The signs are | & == != < > <= >= + - * / ! as in C, `list[i]`, and `[a, b]`, which joins numbers and lists of
 *   int64. NONE drops out of a sum, a product or a list.
 * - A number takes the type of the operands beside it. Failing that, 1 is int64, and 1.0 has the type of the data.
 * - `condition ? a : b` chooses while converting, so the condition must be known by then. A list holds if all of it
 *   does.
 * - `for i < count { statements }` writes them out for each i from 0. The count must be known.
 * - `require(condition, 'why')` gives up unless the condition is known to hold. A special case gives NONE for why.
 *
 * Whatever is known is computed at once, so a formula may reckon with shapes and attributes at no cost. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_FORMULA_H
#define ONNXFOLD_PASSES_LEGALIZE_FORMULA_H

#include "passes/legalize/form.h"

enum { MAX_TRIPS = 512 };

/* The value of the last expression. Assignments stay in the form, for later formulas. */
Term run_formula(Form *form, const char *formula);

/* ---- names.c ---- */

void bind(Form *form, const char *name, Term term);
/* NULL if nothing was assigned to it. */
const Term *bound(const Form *form, const char *name);
Term look_up(Form *form, const char *name);

/* ---- terms.c ---- */

typedef VEC(Term) Terms;
typedef VEC(Binding) Bindings;

/* Of a number, or of a constant with one element. */
bool term_int(Form *form, Term term, int64_t *number);
bool term_real(Form *form, Term term, double *number);
bool term_ints(Form *form, Term term, Ints *ints);
/* False too if it is not known. */
bool term_holds(Form *form, Term term);
bool term_is_known(Term term);
/* A number becomes a constant of the type. Anything else stays as it is. */
Term typed_term(Form *form, Term term, ElementType type);
Term attribute_term(Form *form, const Attribute *attribute);
/* False unless it is known, and the attribute can hold it. */
bool term_attribute(Form *form, Term term, const AttributeDeclaration *declaration, Attribute *attribute);

/* ---- calls.c ---- */

/* One term for each output. */
Term *call_operator(Form *form, OpKind kind, Terms operands, Attributes attributes, int output_count);
Term call_with(Form *form, OpKind kind, Attributes attributes, int count, const Term *operands);
#define CALL(form, kind, attributes, ...) \
    call_with(form, kind, attributes, COUNT_OF(((Term[]){__VA_ARGS__})), (Term[]){__VA_ARGS__})
/* What a sign does: it reckons with numbers and texts itself, and calls the operator for the rest. */
Term combine(Form *form, OpKind kind, Term a, Term b);
Term join_terms(Form *form, Terms items);
Term cast_term(Form *form, Term term, ElementType type);

/* ---- builtins.c ---- */

Term call_builtin(Form *form, const char *name, Terms arguments);

#endif
