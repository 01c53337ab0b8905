#include "passes/legalize/respell.h"

#include "src/target/misreadings.h"

/* The node again, with each vector as a matrix of one row. */
static bool compute_on_rows(Form *form)
{
    Terms operands = {0};
    for (size_t i = 0; i < form->inputs.count; i++) {
        bind(form, "operand", value_term(form->inputs.at[i]));
        VEC_PUSH(form->arena, &operands, run_formula(form, "rank(operand) == 1 ? Unsqueeze(operand, [0]) : operand"));
    }
    bind(form, "result", call_operator(form, form->node->kind, operands, form->attributes, 1)[0]);
    bind(form, "is_vector", int_term(form->node->outputs[0]->fact.rank == 1));
    return true;
}

/* The round trip leaves any dimension as it is, and hides from tract that it is one. */
static bool hide_dimension(Form *form)
{
    int index = form_input(form, 0)->fact.symbolic ? 0 : 1;
    bind(form, "length", value_term(form_input(form, index)));
    Term hidden = run_formula(form, "cast(cast(length, DOUBLE), INT64)");
    set_form_input(form, index, hidden.kind == TERM_VALUE ? hidden.value : form_input(form, index));
    return hidden.kind == TERM_VALUE;
}

/* OP_UNKNOWN stands for any operator. */
/* clang-format off */
static const struct {
    Quirk quirk;
    Lowering lowering;
} respellings[] = {
    {QUIRK_COMPUTES_IN_FLOAT, {OP_CAST, "to == BOOL ? input != 0 : Cast(Where(input < 0, Ceil(input), Floor(input)), ...)"}},
    {QUIRK_COMPUTES_IN_FLOAT, {OP_DIV, "(A - Mod(A, B, fmod=1)) / B"}},
    {QUIRK_VECTORS_ARE_COLUMNS, {OP_GATHER, "Squeeze(Gather(data, Unsqueeze(indices, [0]), ...), [forward(data, axis)])"}},
    {QUIRK_VECTORS_ARE_COLUMNS, {OP_MATMUL, "a = rank(A) == 1; b = rank(B) == 1;"
                                            "product = MatMul(a ? Unsqueeze(A, [0]) : A, b ? Unsqueeze(B, [1]) : B);"
                                            "Squeeze(product, [a ? -2 : NONE, b ? -1 : NONE])"}},
    {QUIRK_VECTORS_ARE_COLUMNS, {OP_UNKNOWN, "is_vector ? Squeeze(result, [0]) : result", .prepare = compute_on_rows}},
    {QUIRK_RESIZE_NEEDS_MODE, {OP_RESIZE, "Resize(X, roi, scales, sizes, ..., mode='nearest')"}},
    {QUIRK_SYMBOLIC_FACTOR, {OP_UNKNOWN, "Self(A, B)", .prepare = hide_dimension}},
};
/* clang-format on */

const Lowering *respelling_of(const Target *target, const Node *node)
{
    Quirk quirk = target->minds_spelling ? misreading_of(target, node) : NO_QUIRK;
    for (int i = 0; i < COUNT_OF(respellings); i++) {
        const Lowering *lowering = &respellings[i].lowering;
        if (respellings[i].quirk == quirk && (lowering->kind == node->kind || !lowering->kind))
            return lowering;
    }
    return NULL;
}
