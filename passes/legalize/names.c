/* What a name in a formula stands for. */
#include "passes/legalize/formula.h"

#include <math.h>
#include <string.h>

static const Binding constants[] = {
    {"NONE", {TERM_NONE}},
    {"END", {TERM_INT, .i = INT64_MAX}},
    {"INF", {TERM_REAL, .real = INFINITY}},
    {"PI", {TERM_REAL, .real = 3.14159265358979323846}},
    {"LN2", {TERM_REAL, .real = 0.69314718055994530942}},
    {"BOOL", {TERM_INT, .i = TYPE_BOOL}},
    {"INT8", {TERM_INT, .i = TYPE_INT8}},
    {"UINT8", {TERM_INT, .i = TYPE_UINT8}},
    {"INT32", {TERM_INT, .i = TYPE_INT32}},
    {"INT64", {TERM_INT, .i = TYPE_INT64}},
    {"FLOAT16", {TERM_INT, .i = TYPE_FLOAT16}},
    {"FLOAT", {TERM_INT, .i = TYPE_FLOAT}},
    {"DOUBLE", {TERM_INT, .i = TYPE_DOUBLE}},
};

static Term *binding_of(const Form *form, const char *name)
{
    for (size_t i = 0; i < form->bindings.count; i++)
        if (strcmp(form->bindings.at[i].name, name) == 0)
            return &form->bindings.at[i].term;
    return NULL;
}

void bind(Form *form, const char *name, Term term)
{
    Term *old = binding_of(form, name);
    if (old)
        *old = term;
    else
        VEC_PUSH(form->arena, &form->bindings, ((Binding){name, term}));
}

const Term *bound(const Form *form, const char *name)
{
    return binding_of(form, name);
}

Term look_up(Form *form, const char *name)
{
    const Term *assigned = bound(form, name);
    if (assigned)
        return *assigned;
    int input = name[0] == '$' ? name[1] - '1' : signature_input_named(form->signature, name);
    if (input >= 0)
        return value_term(form_input(form, input));
    if (signature_attribute(form->signature, name))
        return attribute_term(form, attr_or_default(form->signature, form->attributes, name));
    if (strcmp(name, "OUT") == 0) /* the first output, to ask its type and rank */
        return value_term(form->node->outputs[0]);
    if (strcmp(name, "NEEDED") == 0) /* outputs, up to the last that is read */
        return int_term(form->output_count);
    if (strcmp(name, "OUTPUTS") == 0)
        return int_term(form->node->output_count);
    for (int i = 0; i < COUNT_OF(constants); i++)
        if (strcmp(constants[i].name, name) == 0)
            return constants[i].term;
    env_fail(form->rw->model->env, STATUS_INTERNAL, "internal error: a formula for %s names %s", form->node->op_type,
             name);
}
