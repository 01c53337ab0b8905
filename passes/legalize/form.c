#include "passes/legalize/form.h"

Term failed_term(const char *why)
{
    return (Term){TERM_FAILED, .text = why};
}

Term value_term(Value *value)
{
    return (Term){value ? TERM_VALUE : TERM_NONE, .value = value};
}

Term int_term(int64_t number)
{
    return (Term){TERM_INT, .i = number};
}

Term real_term(double number)
{
    return (Term){TERM_REAL, .real = number};
}

Term text_term(const char *text)
{
    return (Term){TERM_TEXT, .text = text};
}

Term ints_term(Form *form, Ints ints)
{
    return value_term(emit_ints(form->rw, ints));
}

Value *form_input(const Form *form, int index)
{
    return index >= 0 && (size_t)index < form->inputs.count ? form->inputs.at[index] : NULL;
}

void set_form_input(Form *form, int index, Value *value)
{
    while (form->inputs.count <= (size_t)index)
        VEC_PUSH(form->arena, &form->inputs, NULL);
    form->inputs.at[index] = value;
    while (form->inputs.count && !form->inputs.at[form->inputs.count - 1])
        form->inputs.count--;
}

bool needs_output(const Form *form, int index)
{
    return index < form->node->output_count && (form->needs_all || form->node->outputs[index]->uses);
}

bool give_up(Form *form, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    form->why = arena_vformat(form->arena, format, arguments);
    va_end(arguments);
    return false;
}
