/* Applies operators to terms. */
#include "passes/legalize/formula.h"
#include "passes/legalize/search.h"

#include "src/base/checked.h"

#include <string.h>

static bool is_number(Term term)
{
    return term.kind == TERM_INT || term.kind == TERM_REAL;
}

static ElementType type_of_number(const Form *form, const Signature *signature, Terms operands, int index)
{
    const Parameter *parameter = signature_input(signature, index);
    bool whole = true;
    for (size_t i = 0; i < operands.count; i++) {
        const Parameter *other = signature_input(signature, (int)i);
        if (other != parameter && (!parameter->variable || other->variable != parameter->variable))
            continue;
        if (operands.at[i].kind == TERM_VALUE)
            return operands.at[i].value->fact.type;
        whole &= operands.at[i].kind != TERM_REAL;
    }
    if (whole && parameter_accepts(parameter, TYPE_INT64))
        return TYPE_INT64;
    if (parameter->types == type_bit(TYPE_BOOL))
        return TYPE_BOOL;
    return !form->type || parameter_accepts(parameter, form->type) ? form->type : TYPE_FLOAT;
}

static Term *all_failed(Term *results, int count, const char *why)
{
    for (int i = 0; i < count; i++)
        results[i] = failed_term(why);
    return results;
}

Term *call_operator(Form *form, OpKind kind, Terms operands, Attributes attributes, int output_count)
{
    const Signature *signature = newest_standard_signature(kind);
    Term *results = NEW(form->arena, Term, output_count);
    Value **inputs = NEW(form->arena, Value *, operands.count);
    for (size_t i = 0; i < operands.count; i++) {
        Term operand = operands.at[i];
        if (is_number(operand))
            operand = typed_term(form, operand, type_of_number(form, signature, operands, (int)i));
        if (operand.kind == TERM_FAILED)
            return all_failed(results, output_count, operand.text);
        inputs[i] = operand.kind == TERM_VALUE ? operand.value : OMITTED;
    }
    const char *why = NULL;
    Value **outputs = emit_legal(form->search, signature, attributes, (int)operands.count, inputs, output_count, &why);
    if (!outputs)
        return all_failed(results, output_count, why);
    for (int i = 0; i < output_count; i++)
        results[i] = value_term(outputs[i]);
    return results;
}

Term call_with(Form *form, OpKind kind, Attributes attributes, int count, const Term *operands)
{
    return call_operator(form, kind, (Terms){.at = (Term *)operands, .count = (size_t)count}, attributes, 1)[0];
}

static Term reckon_ints(OpKind kind, int64_t a, int64_t b)
{
    int64_t result = 0;
    bool overflows = kind == OP_ADD   ? __builtin_add_overflow(a, b, &result)
                     : kind == OP_SUB ? __builtin_sub_overflow(a, b, &result)
                     : kind == OP_MUL ? __builtin_mul_overflow(a, b, &result)
                                      : b == 0 || (a == INT64_MIN && b == -1);
    return overflows ? failed_term("a size of it is out of range") : int_term(kind == OP_DIV ? a / b : result);
}

static Term reckon(OpKind kind, Term a, Term b)
{
    bool whole = a.kind == TERM_INT && b.kind == TERM_INT;
    double x = a.kind == TERM_INT ? (double)a.i : a.real, y = b.kind == TERM_INT ? (double)b.i : b.real;
    switch (kind) {
    case OP_ADD:
        return whole ? reckon_ints(kind, a.i, b.i) : real_term(x + y);
    case OP_SUB:
        return whole ? reckon_ints(kind, a.i, b.i) : real_term(x - y);
    case OP_MUL:
        return whole ? reckon_ints(kind, a.i, b.i) : real_term(x * y);
    case OP_DIV:
        return whole ? reckon_ints(kind, a.i, b.i) : real_term(x / y);
    case OP_EQUAL:
        return int_term(x == y);
    case OP_LESS:
        return int_term(x < y);
    case OP_GREATER:
        return int_term(x > y);
    case OP_LESS_OR_EQUAL:
        return int_term(x <= y);
    default:
        return int_term(x >= y);
    }
}

/* A number decides the result or drops out, so `given(x) & x > 0` holds no failure when x is absent. */
static Term combine_conditions(Form *form, OpKind kind, Term a, Term b)
{
    if (!is_number(a) && !is_number(b))
        return CALL(form, kind, NO_ATTRIBUTES, a, b);
    bool holds = term_holds(form, is_number(a) ? a : b);
    return holds == (kind == OP_OR) ? int_term(holds) : is_number(a) ? b : a;
}

static bool is_neutral(OpKind kind, Term term)
{
    bool adds = kind == OP_ADD || kind == OP_SUB;
    if (!adds && kind != OP_MUL && kind != OP_DIV)
        return false;
    return term.kind == TERM_NONE || (term.kind == TERM_INT && term.i == !adds) ||
           (term.kind == TERM_REAL && !adds && term.real == 1);
}

Term combine(Form *form, OpKind kind, Term a, Term b)
{
    if (kind == OP_NEG && is_number(a))
        return reckon(OP_MUL, a, int_term(-1));
    if (kind == OP_NOT && is_number(a))
        return int_term(!term_holds(form, a));
    if (kind == OP_AND || kind == OP_OR)
        return combine_conditions(form, kind, a, b);
    if (a.kind == TERM_TEXT && b.kind == TERM_TEXT)
        return int_term(strcmp(a.text, b.text) == 0);
    if (is_number(a) && is_number(b))
        return reckon(kind, a, b);
    if (is_neutral(kind, b))
        return a;
    if ((kind == OP_ADD || kind == OP_MUL) && is_neutral(kind, a))
        return b;
    Term result = CALL(form, kind, NO_ATTRIBUTES, a, b);
    int64_t item;
    bool is_item = kind == OP_GATHER && term_int(form, result, &item) && result.value->fact.rank == 0 &&
                   result.value->fact.type == TYPE_INT64;
    return is_item ? int_term(item) : result;
}

Term cast_term(Form *form, Term term, ElementType type)
{
    if (term.kind != TERM_VALUE || (type && term.value->fact.type == type))
        return typed_term(form, term, type);
    return type ? CALL(form, OP_CAST, ATTRIBUTES(int_attribute("to", type)), term)
                : failed_term("its element type is not known");
}

Term join_terms(Form *form, Terms items)
{
    Terms lists = {0};
    for (size_t i = 0; i < items.count; i++) {
        Term item = items.at[i];
        if (item.kind == TERM_INT)
            item = ints_term(form, INTS(item.i));
        else if (item.kind == TERM_VALUE && item.value->fact.rank == 0)
            item = CALL(form, OP_UNSQUEEZE, NO_ATTRIBUTES, item, ints_term(form, INTS(0)));
        else if (item.kind == TERM_VALUE && !fact_has_rank(&item.value->fact))
            item = CALL(form, OP_RESHAPE, NO_ATTRIBUTES, item, ints_term(form, INTS(-1)));
        bool is_empty = item.kind == TERM_VALUE && item.value->fact.constant && item.value->fact.constant->count == 0;
        if (item.kind != TERM_NONE && !is_empty)
            VEC_PUSH(form->arena, &lists, cast_term(form, item, TYPE_INT64));
    }
    if (lists.count <= 1)
        return lists.count ? lists.at[0] : ints_term(form, NO_INTS);
    return call_operator(form, OP_CONCAT, lists, ATTRIBUTES(int_attribute("axis", 0)), 1)[0];
}
