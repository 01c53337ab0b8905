#include "passes/legalize/adapter.h"

#include "passes/legalize/lowering.h"
#include "passes/legalize/search.h"

#include <string.h>

static int opset_of(const Form *form)
{
    return (int)form->search->opset;
}

/* The type of a number that becomes an input. */
static ElementType type_for_input(const Form *form, const Signature *signature, int index, Term number)
{
    const Parameter *parameter = signature_input(signature, index);
    if (parameter->variable && parameter->variable == signature_input(signature, 0)->variable)
        return form_input(form, 0) ? form_input(form, 0)->fact.type : TYPE_UNKNOWN;
    return number.kind == TERM_INT ? TYPE_INT64 : TYPE_FLOAT;
}

static bool assign_input(Form *form, const Signature *signature, int index, Term term)
{
    term = typed_term(form, term, type_for_input(form, signature, index, term));
    if (term.kind == TERM_FAILED)
        return give_up(form, "%s", term.text);
    set_form_input(form, index, term.kind == TERM_VALUE ? term.value : NULL);
    return true;
}

static bool assign_attribute(Form *form, const AttributeDeclaration *declaration, Term term)
{
    Attribute attribute;
    if (term.kind == TERM_FAILED)
        return give_up(form, "%s", term.text);
    if (term.kind == TERM_NONE)
        form->attributes = attributes_without(form->arena, form->attributes, declaration->name);
    else if (term_attribute(form, term, declaration, &attribute))
        form->attributes = attributes_with(form->arena, form->attributes, attribute);
    else
        return give_up(form, "opset %d needs its %s as a constant", opset_of(form), declaration->name);
    return true;
}

static bool same_attribute(const Attribute *a, const Attribute *b)
{
    return a && b && attributes_equal((Attributes){a, 1}, (Attributes){b, 1});
}

/* An attribute that was left to its default stays so, unless the formula changed it. */
static bool is_default(Form *form, const AttributeDeclaration *declaration, Term term)
{
    Attribute attribute;
    return !attr_find(form->attributes, declaration->name) && term_attribute(form, term, declaration, &attribute) &&
           same_attribute(&attribute, declaration->fallback);
}

static bool run_adapter(Form *form, const char *formula)
{
    const Signature *signature = form->signature;
    bool fits = !formula || run_steps(form, formula);
    for (int i = 0; fits && formula && i < signature->input_count; i++) {
        const Term *term = bound(form, signature->parameters[i].name);
        fits = !term || assign_input(form, signature, i, *term);
    }
    for (int i = 0; fits && formula && i < signature->attribute_count; i++) {
        const Term *term = bound(form, signature->attributes[i].name);
        fits = !term || is_default(form, &signature->attributes[i], *term) ||
               assign_attribute(form, &signature->attributes[i], *term);
    }
    form->bindings.count = 0;
    return fits;
}

static bool move_arguments(Form *form, const Adapter *adapter, const Signature *to)
{
    Names names = adapter->moved ? split_text(form->arena, adapter->moved, " ") : (Names){0};
    bool up = to > form->signature;
    int first = (up ? form->signature : to)->input_count;
    for (int i = 0; i < (int)names.count; i++) {
        const char *name = names.at[i];
        if (up ? !assign_input(form, to, first + i, attribute_term(form, attr_find(form->attributes, name)))
               : !assign_attribute(form, signature_attribute(to, name), value_term(form_input(form, first + i))))
            return false;
        if (up)
            form->attributes = attributes_without(form->arena, form->attributes, name);
        else
            set_form_input(form, first + i, NULL);
    }
    return true;
}

static bool fit_attributes(Form *form, const Signature *to)
{
    const Signature *from = form->signature;
    for (int i = 0; i < from->attribute_count; i++) {
        const AttributeDeclaration *old = &from->attributes[i], *new = signature_attribute(to, old->name);
        const Attribute *given = attr_find(form->attributes, old->name);
        if (given && !new && !same_attribute(given, old->fallback))
            return give_up(form, "opset %d does not have its attribute %s", opset_of(form), old->name);
        if (given && !new)
            form->attributes = attributes_without(form->arena, form->attributes, old->name);
        if (!given && new && old->fallback && !same_attribute(old->fallback, new->fallback))
            form->attributes = attributes_with(form->arena, form->attributes, *old->fallback);
    }
    for (int i = 0; i < to->attribute_count; i++)
        if (to->attributes[i].required && !attr_find(form->attributes, to->attributes[i].name))
            return give_up(form, "opset %d needs its %s as a constant", opset_of(form), to->attributes[i].name);
    return true;
}

static bool fit_operands(Form *form, const Signature *to)
{
    for (int i = 0; i < (int)form->inputs.count; i++)
        if (form_input(form, i) && !signature_input(to, i))
            return give_up(form, "opset %d does not have its input %s", opset_of(form),
                           signature_input(form->signature, i) ? signature_input(form->signature, i)->name : "");
    if (form->output_count > 0 && !signature_output(to, form->output_count - 1))
        return give_up(form, "opset %d does not have all its outputs", opset_of(form));
    return true;
}

static bool step(Form *form, const Signature *to)
{
    bool up = to > form->signature;
    const Adapter *adapter = form->search->adapters[(up ? to : form->signature) - signatures];
    if (!adapter)
        return give_up(form, "its version %d cannot be converted", form->signature->since);
    if (!up && ((adapter->before_down && !adapter->before_down(form)) || !run_adapter(form, adapter->down)))
        return false;
    if (!move_arguments(form, adapter, to) || !fit_attributes(form, to) || !fit_operands(form, to))
        return false;
    form->signature = to;
    return !up || run_adapter(form, adapter->up);
}

bool adapt(Form *form, const Signature *wanted)
{
    while (form->signature != wanted)
        if (!step(form, form->signature + (wanted > form->signature ? 1 : -1)))
            return false;
    for (int i = 0; i < wanted->min_inputs; i++)
        if (!form_input(form, i) && signature_input(wanted, i)->arity == ARITY_ONE)
            return give_up(form, "opset %d needs its input %s", opset_of(form), signature_input(wanted, i)->name);
    return true;
}

static bool accepts(const Parameter *parameter, const Fact *fact)
{
    if (fact->kind == FACT_SEQUENCE)
        return parameter->types & ACCEPTS_SEQUENCE;
    if (fact->kind == FACT_OPTIONAL)
        return parameter->types & ACCEPTS_OTHER;
    return fact->kind != FACT_TENSOR || !fact->type || parameter_accepts(parameter, fact->type);
}

bool takes_types(Form *form)
{
    const Signature *signature = form->signature;
    ElementType variables[UINT8_MAX + 1] = {0};
    int input_count = (int)form->inputs.count;
    for (int i = 0; i < input_count + form->output_count; i++) {
        const Value *value = i < input_count ? form->inputs.at[i] : form->node->outputs[i - input_count];
        const Parameter *parameter =
            i < input_count ? signature_input(signature, i) : signature_output(signature, i - input_count);
        if (!value || !parameter)
            continue;
        ElementType type = value->fact.kind == FACT_TENSOR ? value->fact.type : TYPE_UNKNOWN;
        if (!accepts(parameter, &value->fact))
            return give_up(form, "opset %d does not have it for %s", opset_of(form),
                           type                                ? element_name(type)
                           : value->fact.kind == FACT_SEQUENCE ? "sequences"
                                                               : "optionals");
        if (!type || !parameter->variable || parameter->arity == ARITY_MANY_MIXED)
            continue;
        if (variables[parameter->variable] && variables[parameter->variable] != type)
            return give_up(form, "opset %d does not let it mix %s and %s", opset_of(form),
                           element_name(variables[parameter->variable]), element_name(type));
        variables[parameter->variable] = type;
    }
    return true;
}
