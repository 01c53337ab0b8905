/* The functions of formulas that are not operators. */
#include "passes/legalize/formula.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_LIST_LENGTH = 1 << 12 };

#define RANK_NOT_KNOWN failed_term("the rank of its input is not known")
#define NOT_CONSTANT failed_term("a size or an argument of it is not constant")

static const Fact *fact_of(Term term)
{
    static const Fact unknown = {.rank = -1};
    return term.kind == TERM_VALUE ? &term.value->fact : &unknown;
}

static Term require(Form *form, const Term *in)
{
    return term_holds(form, in[0]) ? NO_TERM : failed_term(in[1].kind == TERM_TEXT ? in[1].text : NULL);
}

static Term given(Form *form, const Term *in)
{
    (void)form;
    return int_term(in[0].kind != TERM_NONE);
}

static Term otherwise(Form *form, const Term *in)
{
    (void)form;
    return in[0].kind == TERM_NONE ? in[1] : in[0];
}

static Term empty(Form *form, const Term *in)
{
    (void)form;
    return int_term(in[0].kind == TERM_NONE || dim_is(fact_count(fact_of(in[0])), 0));
}

static Term known(Form *form, const Term *in)
{
    (void)form;
    return int_term(term_is_known(in[0]));
}

static Term surely(Form *form, const Term *in)
{
    return int_term(term_holds(form, in[0]));
}

static Term nonnegative(Form *form, const Term *in)
{
    const Fact *fact = fact_of(in[0]);
    Dims elements;
    if (fact->nonnegative || is_unsigned(fact->type))
        return int_term(true);
    if (fact->constant) {
        const double *numbers = tensor_reals(form->arena, fact->constant);
        int64_t i = 0;
        while (i < fact->constant->count && numbers[i] >= 0)
            i++;
        return int_term(i == fact->constant->count);
    }
    bool all = fact_elements(form->arena, fact, MAX_LIST_LENGTH, &elements);
    for (int i = 0; all && i < elements.count; i++)
        all = dim_at_most(dim_of(0), elements.at[i]);
    return int_term(all);
}

static Term type(Form *form, const Term *in)
{
    (void)form;
    return fact_of(in[0])->type ? int_term(fact_of(in[0])->type) : failed_term("its element type is not known");
}

static Term real(Form *form, const Term *in)
{
    (void)form;
    return int_term(is_real(fact_of(in[0])->type));
}

static Term cast(Form *form, const Term *in)
{
    return cast_term(form, in[0], element_type_of(in[1].i));
}

static Term like(Form *form, const Term *in)
{
    return cast_term(form, in[0], fact_of(in[1])->type);
}

static Term lowest(Form *form, const Term *in)
{
    (void)form;
    ElementType element = element_type_of(in[0].i);
    return is_real(element) ? real_term(-real_max(element)) : int_term(is_integer(element) ? integer_min(element) : 0);
}

static Term highest(Form *form, const Term *in)
{
    (void)form;
    ElementType element = element_type_of(in[0].i);
    return is_real(element) ? real_term(real_max(element))
                            : int_term(is_integer(element) ? (int64_t)integer_max(element) : 1);
}

static Term rank(Form *form, const Term *in)
{
    (void)form;
    return fact_has_rank(fact_of(in[0])) ? int_term(fact_of(in[0])->rank) : RANK_NOT_KNOWN;
}

static Term dim(Form *form, const Term *in)
{
    int64_t axis;
    int normal;
    if (!term_int(form, in[1], &axis))
        return NOT_CONSTANT;
    if (fact_has_rank(fact_of(in[0])) && normalize_axis(axis, fact_of(in[0])->rank, &normal))
        axis = normal;
    Dim size = fact_dim(fact_of(in[0]), axis);
    return dim_is_constant(size)
               ? int_term(size.offset)
               : CALL(form, OP_GATHER, NO_ATTRIBUTES, CALL(form, OP_SHAPE, NO_ATTRIBUTES, in[0]), int_term(axis));
}

/* Counted from the front. Those that already are need no rank. */
static Term forward(Form *form, const Term *in)
{
    int64_t axis = in[1].i;
    Ints axes = {&axis, 1};
    if (in[1].kind == TERM_NONE)
        return in[1];
    if (in[1].kind != TERM_INT && !term_ints(form, in[1], &axes))
        return failed_term("its axes are not constant");
    int64_t *normal = COPY(form->arena, int64_t, axes.at, axes.count);
    for (int i = 0; i < axes.count; i++) {
        if (normal[i] < 0 && !fact_has_rank(fact_of(in[0])))
            return RANK_NOT_KNOWN;
        normal[i] += normal[i] < 0 ? fact_of(in[0])->rank : 0;
    }
    return in[1].kind == TERM_INT ? int_term(normal[0]) : ints_term(form, (Ints){normal, axes.count});
}

static int ascending(const void *a, const void *b)
{
    return (*(const int64_t *)a > *(const int64_t *)b) - (*(const int64_t *)a < *(const int64_t *)b);
}

static Term sorted(Form *form, const Term *in)
{
    Ints list;
    if (!term_ints(form, in[0], &list))
        return in[0];
    int64_t *items = COPY(form->arena, int64_t, list.at, list.count);
    qsort(items, (size_t)list.count, sizeof *items, ascending);
    return ints_term(form, (Ints){items, list.count});
}

static Term range(Form *form, const Term *in)
{
    return CALL(form, OP_RANGE, NO_ATTRIBUTES, in[0], in[1], int_term(1));
}

static Term repeat(Form *form, const Term *in)
{
    int64_t item, count;
    if (!term_int(form, in[0], &item) || !term_int(form, in[1], &count) || count < 0 || count > MAX_LIST_LENGTH)
        return NOT_CONSTANT;
    int64_t *items = NEW(form->arena, int64_t, count);
    for (int64_t i = 0; i < count; i++)
        items[i] = item;
    return ints_term(form, (Ints){items, (int)count});
}

static Term move(Form *form, const Term *in)
{
    int count = fact_of(in[0])->rank, from, to;
    int64_t axes[2];
    if (!fact_has_rank(fact_of(in[0])))
        return RANK_NOT_KNOWN;
    if (!term_int(form, in[1], &axes[0]) || !term_int(form, in[2], &axes[1]) ||
        !normalize_axis(axes[0], count, &from) || !normalize_axis(axes[1], count, &to))
        return NOT_CONSTANT;
    int64_t *order = NEW(form->arena, int64_t, count);
    for (int i = 0, next = 0; i < count; i++) {
        next += next == from && i != to;
        order[i] = i == to ? from : next++;
    }
    return from == to ? in[0]
                      : CALL(form, OP_TRANSPOSE, ATTRIBUTES(ints_attribute("perm", (Ints){order, count})), in[0]);
}

static Term along(Form *form, const Term *in)
{
    int64_t axis, count;
    if (!term_int(form, in[1], &axis) || !term_int(form, in[2], &count) || count > MAX_LIST_LENGTH)
        return NOT_CONSTANT;
    int after = (int)(axis < 0 ? -(axis + 1) : count - axis - 1), own = fact_of(in[0])->rank;
    if (in[0].kind == TERM_NONE || own == 0 || after <= 0)
        return in[0];
    if (own < 0 || after > MAX_LIST_LENGTH)
        return RANK_NOT_KNOWN;
    return CALL(form, OP_UNSQUEEZE, NO_ATTRIBUTES, in[0], ints_term(form, ints_range(form->arena, own, own + after)));
}

static Term root(Form *form, const Term *in)
{
    double number;
    return term_real(form, in[0], &number) ? real_term(sqrt(number))
                                           : CALL(form, OP_SQRT, NO_ATTRIBUTES, cast_term(form, in[0], form->type));
}

static Term bits(Form *form, const Term *in)
{
    int64_t count;
    if (!term_int(form, in[0], &count))
        return NOT_CONSTANT;
    return int_term(count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0);
}

static Term from_front(Form *form, const Term *in)
{
    Term index = cast_term(form, in[0], TYPE_INT64);
    if (term_holds(form, nonnegative(form, in)))
        return index;
    return CALL(form, OP_WHERE, NO_ATTRIBUTES, combine(form, OP_LESS, index, int_term(0)),
                combine(form, OP_ADD, index, in[1]), index);
}

/* One Concat takes all the parts, so that none is copied twice. */
static Term append(Form *form, const Term *in)
{
    if (in[0].kind == TERM_NONE)
        return in[1];
    const Node *earlier = in[0].value->use_count == 0 ? producer_of(in[0].value, OP_CONCAT) : NULL;
    Terms parts = {0};
    if (!earlier || attr_int(earlier->attributes, "axis", 0) != 0)
        VEC_PUSH(form->arena, &parts, in[0]);
    else
        for (int i = 0; i < earlier->input_count; i++)
            VEC_PUSH(form->arena, &parts, value_term(node_input(earlier, i)));
    VEC_PUSH(form->arena, &parts, in[1]);
    return call_operator(form, OP_CONCAT, parts, ATTRIBUTES(int_attribute("axis", 0)), 1)[0];
}

static Term activate(Form *form, const Term *in)
{
    Strings names = attr_strings(form->attributes, "activations");
    String name = in[1].i < names.count ? names.at[in[1].i] : string_of(in[2].text);
    OpKind kind = op_named(DOMAIN_ONNX, arena_text(form->arena, name.data, name.size));
    if (kind != OP_SIGMOID && kind != OP_TANH && kind != OP_RELU)
        return failed_term("it has an activation other than Sigmoid, Tanh and Relu");
    return CALL(form, kind, NO_ATTRIBUTES, in[0]);
}

static const struct {
    const char *name;
    size_t arguments;
    Term (*run)(Form *form, const Term *in);
    bool takes_failures;
} builtins[] = {
    {"require", 2, require, true},     /* (condition, 'why') */
    {"given", 1, given},               /* whether it is not NONE */
    {"otherwise", 2, otherwise, true}, /* the first, or the second if that is NONE */
    {"empty", 1, empty},               /* whether it is NONE, or known to have no elements */
    {"known", 1, known, true},         /* whether it is a number or a small constant */
    {"surely", 1, surely, true},       /* whether it is known, and holds */
    {"nonnegative", 1, nonnegative},   /* whether all its elements are known to be */
    {"type", 1, type},                 /* its element type */
    {"real", 1, real},                 /* whether that is a floating-point type */
    {"cast", 2, cast},                 /* (x, type) */
    {"like", 2, like},                 /* (x, y): x in the type of y */
    {"lowest", 1, lowest},             /* the finite limits of a type */
    {"highest", 1, highest},
    {"rank", 1, rank},
    {"dim", 2, dim},               /* (x, axis): a number, or else a scalar computed at run time */
    {"forward", 2, forward},       /* (x, axes): the same axes, none of them negative */
    {"sorted", 1, sorted},         /* a constant list in ascending order; anything else as it is */
    {"range", 2, range},           /* (from, to) */
    {"repeat", 2, repeat},         /* (number, count): a list */
    {"move", 3, move},             /* (x, from, to): moves one axis */
    {"along", 3, along},           /* (x, axis, rank): adds axes of 1, so that the last of x broadcasts along `axis` */
    {"root", 1, root},             /* the square root of a size, as a real */
    {"bits", 1, bits},             /* how many times a size must be halved to reach 1 */
    {"from_front", 2, from_front}, /* (indices, size): as int64, none of them negative */
    {"append", 2, append},         /* (all, part): joins along the first axis; `all` may be NONE */
    {"activate", 3, activate},     /* (x, number, 'Usual'): by that one of a recurrent layer's activations */
};

Term call_builtin(Form *form, const char *name, Terms arguments)
{
    for (int i = 0; i < COUNT_OF(builtins); i++) {
        if (strcmp(builtins[i].name, name) != 0 || builtins[i].arguments != arguments.count)
            continue;
        for (size_t j = 0; j < arguments.count && !builtins[i].takes_failures; j++)
            if (arguments.at[j].kind == TERM_FAILED)
                return arguments.at[j];
        return builtins[i].run(form, arguments.at);
    }
    env_fail(form->rw->model->env, STATUS_INTERNAL, "internal error: a formula for %s calls %s", form->node->op_type,
             name);
}
