/* Turns terms into numbers, constants and attributes, and back. */
#include "passes/legalize/formula.h"

#include <math.h>

enum { MAX_CONDITION_ELEMENTS = 1 << 16 };

static const Tensor *numbers_of(Term term)
{
    const Tensor *tensor = term.kind == TERM_VALUE ? term.value->fact.constant : NULL;
    return tensor && tensor->count <= MAX_CONDITION_ELEMENTS &&
                   (is_real(tensor->type) || is_integer(tensor->type) || tensor->type == TYPE_BOOL)
               ? tensor
               : NULL;
}

bool term_int(Form *form, Term term, int64_t *number)
{
    const Tensor *tensor = numbers_of(term);
    if (term.kind != TERM_INT && (!tensor || tensor->count != 1 || is_real(tensor->type)))
        return false;
    *number = tensor ? tensor_ints(form->arena, tensor)[0] : term.i;
    return true;
}

bool term_real(Form *form, Term term, double *number)
{
    const Tensor *tensor = numbers_of(term);
    if (term.kind != TERM_INT && term.kind != TERM_REAL && (!tensor || tensor->count != 1))
        return false;
    *number = tensor ? tensor_reals(form->arena, tensor)[0] : term.kind == TERM_INT ? (double)term.i : term.real;
    return true;
}

bool term_ints(Form *form, Term term, Ints *ints)
{
    return term.kind == TERM_VALUE && known_ints(form->rw, term.value, ints);
}

bool term_is_known(Term term)
{
    return term.kind == TERM_VALUE ? numbers_of(term) != NULL : term.kind != TERM_FAILED;
}

bool term_holds(Form *form, Term term)
{
    const Tensor *tensor = numbers_of(term);
    double number;
    if (!tensor)
        return term_real(form, term, &number) && number != 0;
    const double *numbers = tensor_reals(form->arena, tensor);
    for (int64_t i = 0; i < tensor->count; i++)
        if (numbers[i] == 0)
            return false;
    return true;
}

Term typed_term(Form *form, Term term, ElementType type)
{
    if (term.kind != TERM_INT && term.kind != TERM_REAL)
        return term;
    if (!is_real(type) && !is_integer(type) && type != TYPE_BOOL)
        return failed_term(type ? "it does not work on numbers" : "its element type is not known");
    if (term.kind == TERM_INT && !is_real(type))
        return value_term(emit_constant(form->rw, tensor_of_ints(form->arena, type, NO_INTS, &term.i)));
    return value_term(emit_scalar(form->rw, type, term.kind == TERM_INT ? (double)term.i : term.real));
}

static Term floats_term(Form *form, Floats floats)
{
    Tensor *tensor = tensor_new(form->arena, TYPE_FLOAT, INTS(floats.count));
    for (int i = 0; i < floats.count; i++)
        tensor_set_real(tensor, i, floats.at[i]);
    return value_term(emit_constant(form->rw, tensor));
}

Term attribute_term(Form *form, const Attribute *attribute)
{
    if (!attribute)
        return NO_TERM;
    switch (attribute->type) {
    case ATTRIBUTE_INT:
        return int_term(attribute->i);
    case ATTRIBUTE_FLOAT:
        return real_term(attribute->f);
    case ATTRIBUTE_STRING:
        return text_term(arena_text(form->arena, attribute->s.data, attribute->s.size));
    case ATTRIBUTE_INTS:
        return ints_term(form, attribute->ints);
    case ATTRIBUTE_FLOATS:
        return floats_term(form, attribute->floats);
    default:
        return attribute->type == ATTRIBUTE_TENSOR && attribute->tensor
                   ? value_term(emit_constant(form->rw, attribute->tensor))
                   : failed_term("it has an attribute of an unknown type");
    }
}

static bool term_floats(Form *form, Term term, Floats *floats)
{
    const Tensor *tensor = numbers_of(term);
    if (!tensor || tensor->type != TYPE_FLOAT)
        return false;
    const double *reals = tensor_reals(form->arena, tensor);
    float *at = NEW(form->arena, float, tensor->count);
    for (int64_t i = 0; i < tensor->count; i++)
        at[i] = (float)reals[i];
    *floats = (Floats){at, (int)tensor->count};
    return true;
}

bool term_attribute(Form *form, Term term, const AttributeDeclaration *declaration, Attribute *attribute)
{
    *attribute = (Attribute){declaration->name, declaration->type};
    double real;
    switch (declaration->type) {
    case ATTRIBUTE_INT:
        return term_int(form, term, &attribute->i);
    case ATTRIBUTE_FLOAT:
        if (!term_real(form, term, &real))
            return false;
        attribute->f = (float)round_to(TYPE_FLOAT, real);
        return term.kind != TERM_VALUE || attribute->f == real || isnan(real); /* the model's own number must fit */
    case ATTRIBUTE_STRING:
        attribute->s = string_of(term.kind == TERM_TEXT ? term.text : "");
        return term.kind == TERM_TEXT;
    case ATTRIBUTE_INTS:
        return term_ints(form, term, &attribute->ints);
    case ATTRIBUTE_FLOATS:
        return term_floats(form, term, &attribute->floats);
    case ATTRIBUTE_TENSOR:
        attribute->tensor = (Tensor *)numbers_of(term);
        return attribute->tensor;
    default:
        return false;
    }
}
