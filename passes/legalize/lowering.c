#include "passes/legalize/lowering.h"

#include "passes/legalize/adapter.h"

/* clang-format off */
#define FAMILIES(X) \
    X(activation_lowerings) \
    X(arithmetic_lowerings) \
    X(attention_lowerings) \
    X(einsum_lowerings) \
    X(indexing_lowerings) \
    X(logic_lowerings) \
    X(loop_lowerings) \
    X(loss_lowerings) \
    X(microsoft_lowerings) \
    X(movement_lowerings) \
    X(normalization_lowerings) \
    X(pool_lowerings) \
    X(quantization_lowerings) \
    X(recurrent_lowerings) \
    X(reduction_lowerings) \
    X(sampling_lowerings) \
    X(signal_lowerings) \
    /* end */
/* clang-format on */

/* Each ends in a row of zeros. */
#define DECLARE(family) extern const Lowering family[];
#define LIST(family) family,

FAMILIES(DECLARE)

static const Lowering *const families[] = {FAMILIES(LIST)};

const Lowering *lowering_of(OpKind kind, int index)
{
    for (int i = 0; i < COUNT_OF(families); i++)
        for (const Lowering *lowering = families[i]; lowering->kind; lowering++)
            if (lowering->kind == kind && index-- == 0)
                return lowering;
    return NULL;
}

static bool fail_as(Form *form, Term failure)
{
    form->why = failure.text;
    return false;
}

bool run_steps(Form *form, const char *formula)
{
    Term last = run_formula(form, formula);
    return last.kind != TERM_FAILED || fail_as(form, last);
}

static bool is_half(ElementType type)
{
    return type == TYPE_FLOAT16 || type == TYPE_BFLOAT16;
}

static bool cast_halves(Form *form)
{
    for (size_t i = 0; i < form->inputs.count; i++) {
        if (!form->inputs.at[i] || !is_half(form->inputs.at[i]->fact.type))
            continue;
        Term wide = cast_term(form, value_term(form->inputs.at[i]), TYPE_FLOAT);
        if (wide.kind == TERM_FAILED)
            return give_up(form, "%s", wide.text);
        form->inputs.at[i] = wide.value;
    }
    form->type = is_half(form->type) ? TYPE_FLOAT : form->type;
    return true;
}

/* An attribute that becomes an operand takes the type of the data. */
static bool needs_float(const Form *form, const Lowering *lowering)
{
    return lowering->flags & IN_FLOAT || (is_half(form->type) && coefficient_beyond(form->attributes, form->type) > 0);
}

static bool applies(const Form *form, const Lowering *lowering)
{
    return !(lowering->flags & REALS_ONLY && !is_real(form->type)) &&
           !(lowering->flags & INTEGERS_ONLY && !is_integer(form->type)) &&
           !(lowering->until && form->signature->since > lowering->until);
}

bool lower(Form *form, const Lowering *lowering)
{
    if (!applies(form, lowering) || (!lowering->until && !adapt(form, newest_signature(form->node->kind))) ||
        (needs_float(form, lowering) && !cast_halves(form)) || (lowering->prepare && !lowering->prepare(form)))
        return false;
    if (!lowering->formula)
        return true;
    form->results[0] = run_formula(form, lowering->formula);
    if (form->results[0].kind == TERM_FAILED)
        return fail_as(form, form->results[0]);
    for (int i = form->results[0].kind != TERM_NONE; i < form->node->output_count; i++) {
        const Parameter *output = signature_output(form->signature, i);
        const Term *assigned = output ? bound(form, output->name) : NULL;
        form->results[i] = assigned ? *assigned : form->results[i];
    }
    return true;
}
