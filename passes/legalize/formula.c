/* Reads a formula and runs it as it goes. Formulas are ours, so a fault in one is an internal error. */
#include "passes/legalize/formula.h"

#include "passes/legalize/search.h"
#include "src/os/locale.h"

#include <stdlib.h>
#include <string.h>

typedef struct Reader {
    Form *form;
    const char *at;
    bool skipping; /* a branch that is not taken */
    int outputs;   /* that the statement's outermost call gives */
    Term *results; /* of that call */
} Reader;

static Term read_expression(Reader *reader);

static bool take(Reader *reader, const char *sign)
{
    reader->at += strspn(reader->at, " ");
    if (strncmp(reader->at, sign, strlen(sign)) != 0)
        return false;
    reader->at += strlen(sign);
    return true;
}

static void expect(const Reader *reader, bool condition)
{
    if (!condition)
        env_fail(reader->form->rw->model->env, STATUS_INTERNAL,
                 "internal error: a formula for %s is wrong at \"%.40s\"", reader->form->node->op_type, reader->at);
}

/* NULL if none comes next. */
static const char *take_name(Reader *reader)
{
    take(reader, "");
    size_t length = strspn(reader->at, "$_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789");
    if (length == 0 || strspn(reader->at, "0123456789"))
        return NULL;
    reader->at += length;
    return arena_text(reader->form->arena, reader->at - length, length);
}

/* `a =`, or with `several` also `a, b =`. Takes nothing unless that comes next. */
static Names take_assignment(Reader *reader, bool several)
{
    const char *start = reader->at, *name;
    Names names = {0};
    while ((name = take_name(reader))) {
        VEC_PUSH(reader->form->arena, &names, name);
        if (!several || !take(reader, ","))
            break;
    }
    if (names.count && !take(reader, "==") && take(reader, "="))
        return names;
    reader->at = start;
    return (Names){0};
}

static Term read_number(Reader *reader)
{
    char *end_of_int;
    const char *end_of_real;
    int64_t integer = strtoll(reader->at, &end_of_int, 10);
    double real = leading_number(reader->at, &end_of_real);
    expect(reader, end_of_real != reader->at);
    reader->at = end_of_real;
    return end_of_int == end_of_real ? int_term(integer) : real_term(real);
}

static Term read_text(Reader *reader)
{
    const char *text = arena_text(reader->form->arena, reader->at, strcspn(reader->at, "'"));
    reader->at += strlen(text);
    expect(reader, take(reader, "'"));
    return text_term(text);
}

static Term read_list(Reader *reader)
{
    Terms items = {0};
    while (!take(reader, "]")) {
        Term item = read_expression(reader);
        VEC_PUSH(reader->form->arena, &items, item);
        take(reader, ",");
    }
    return reader->skipping ? NO_TERM : join_terms(reader->form, items);
}

static Attributes attributes_for(const Form *form, const Signature *signature)
{
    Attributes shared = form->attributes;
    for (int i = 0; i < form->attributes.count; i++)
        if (!signature_attribute(signature, form->attributes.at[i].name))
            shared = attributes_without(form->arena, shared, form->attributes.at[i].name);
    return shared;
}

static Term call_named(Reader *reader, OpKind kind, Terms operands, Bindings named, bool passes_on, int outputs)
{
    Form *form = reader->form;
    const Signature *signature = newest_standard_signature(kind);
    Attributes attributes = passes_on ? attributes_for(form, signature) : NO_ATTRIBUTES;
    for (size_t i = 0; i < named.count; i++) {
        const AttributeDeclaration *declaration = signature_attribute(signature, named.at[i].name);
        Term term = named.at[i].term;
        Attribute attribute;
        expect(reader, declaration);
        if (term.kind == TERM_FAILED)
            return term;
        if (term.kind == TERM_NONE)
            attributes = attributes_without(form->arena, attributes, declaration->name);
        else if (term_attribute(form, term, declaration, &attribute))
            attributes = attributes_with(form->arena, attributes, attribute);
        else
            return failed_term("a size or an argument of it is not constant");
    }
    reader->results = call_operator(form, kind, operands, attributes, outputs);
    return reader->results[0];
}

static Term read_call(Reader *reader, const char *name)
{
    Form *form = reader->form;
    Terms operands = {0};
    Bindings named = {0};
    bool passes_on = false;
    int outputs = reader->outputs;
    reader->outputs = 1;
    for (; !take(reader, ")"); take(reader, ",")) {
        if (take(reader, "...")) {
            passes_on = true;
            continue;
        }
        Names attribute = take_assignment(reader, false);
        Term term = read_expression(reader);
        if (attribute.count)
            VEC_PUSH(form->arena, &named, ((Binding){attribute.at[0], term}));
        else
            VEC_PUSH(form->arena, &operands, term);
    }
    if (reader->skipping)
        return NO_TERM;
    OpKind kind = strcmp(name, "Self") == 0 ? form->signature->kind : op_named(DOMAIN_ONNX, name);
    reader->results = NULL;
    return kind ? call_named(reader, kind, operands, named, passes_on, outputs) : call_builtin(form, name, operands);
}

static Term read_primary(Reader *reader)
{
    if (take(reader, "(")) {
        Term inner = read_expression(reader);
        expect(reader, take(reader, ")"));
        return inner;
    }
    if (take(reader, "["))
        return read_list(reader);
    if (take(reader, "'"))
        return read_text(reader);
    const char *name = take_name(reader);
    if (!name)
        return read_number(reader);
    if (take(reader, "("))
        return read_call(reader, name);
    return reader->skipping ? NO_TERM : look_up(reader->form, name);
}

static Term apply_sign(const Reader *reader, OpKind kind, Term a, Term b)
{
    return reader->skipping ? NO_TERM : combine(reader->form, kind, a, b);
}

static Term read_unary(Reader *reader)
{
    if (take(reader, "-"))
        return apply_sign(reader, OP_NEG, read_unary(reader), NO_TERM);
    if (take(reader, "!"))
        return apply_sign(reader, OP_NOT, read_unary(reader), NO_TERM);
    Term term = read_primary(reader);
    while (take(reader, "[")) {
        term = apply_sign(reader, OP_GATHER, term, read_expression(reader));
        expect(reader, take(reader, "]"));
    }
    return term;
}

static Term read_binary(Reader *reader, int weakest)
{
    static const struct {
        const char *text;
        int strength;
        OpKind kind;
        bool negated;
    } signs[] = {
        {"|", 1, OP_OR},
        {"&", 2, OP_AND},
        {"==", 3, OP_EQUAL},
        {"!=", 3, OP_EQUAL, true},
        {"<=", 3, OP_LESS_OR_EQUAL},
        {">=", 3, OP_GREATER_OR_EQUAL},
        {"<", 3, OP_LESS},
        {">", 3, OP_GREATER},
        {"+", 4, OP_ADD},
        {"-", 4, OP_SUB},
        {"*", 5, OP_MUL},
        {"/", 5, OP_DIV},
    };
    Term left = read_unary(reader);
    for (int i = 0; i < COUNT_OF(signs); i++) {
        if (signs[i].strength < weakest || !take(reader, signs[i].text))
            continue;
        left = apply_sign(reader, signs[i].kind, left, read_binary(reader, signs[i].strength + 1));
        left = signs[i].negated ? apply_sign(reader, OP_NOT, left, NO_TERM) : left;
        i = -1;
    }
    return left;
}

static Term read_expression(Reader *reader)
{
    Term condition = read_binary(reader, 0);
    if (!take(reader, "?"))
        return condition;
    bool skipping = reader->skipping, known = term_is_known(condition), holds = term_holds(reader->form, condition);
    reader->skipping = skipping || !known || !holds;
    Term then = read_expression(reader);
    expect(reader, take(reader, ":"));
    reader->skipping = skipping || !known || holds;
    Term otherwise = read_expression(reader);
    reader->skipping = skipping;
    if (!known)
        return condition.kind == TERM_FAILED ? condition : failed_term("a size or an argument of it is not constant");
    return holds ? then : otherwise;
}

static Term read_statements(Reader *reader);

/* The body is read again on each trip. */
static Term read_loop(Reader *reader)
{
    const char *counter = take_name(reader);
    expect(reader, counter && take(reader, "<"));
    Term limit = read_expression(reader);
    expect(reader, take(reader, "{"));
    int64_t trips;
    if (!term_int(reader->form, limit, &trips))
        return limit.kind == TERM_FAILED ? limit : failed_term("a size or an argument of it is not constant");
    if (trips > MAX_TRIPS)
        return failed_term("it would take too many nodes");
    const char *body = reader->at;
    for (int64_t i = 0; i < trips; i++) {
        reader->at = body;
        bind(reader->form, counter, int_term(i));
        Term last = read_statements(reader);
        if (last.kind == TERM_FAILED)
            return last;
    }
    reader->at = body;
    for (int depth = 1; depth > 0; reader->at++) {
        expect(reader, *reader->at);
        depth += (*reader->at == '{') - (*reader->at == '}');
    }
    return NO_TERM;
}

static Term read_statement(Reader *reader)
{
    reader->outputs = 1;
    if (take(reader, "for "))
        return read_loop(reader);
    Names names = take_assignment(reader, true);
    reader->outputs = names.count ? (int)names.count : 1;
    reader->results = NULL;
    Term last = read_expression(reader);
    for (size_t i = 0; i < names.count; i++)
        bind(reader->form, names.at[i],
             i > 0 && last.kind != TERM_FAILED && reader->results ? reader->results[i] : last);
    return names.count ? NO_TERM : last;
}

static Term read_statements(Reader *reader)
{
    Term last;
    do
        last = read_statement(reader);
    while (last.kind != TERM_FAILED && take(reader, ";"));
    expect(reader, last.kind == TERM_FAILED || !*reader->at || *reader->at == '}');
    return last;
}

Term run_formula(Form *form, const char *formula)
{
    return read_statements(&(Reader){form, formula});
}
