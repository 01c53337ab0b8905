#include "passes/legalize/formula.h"
#include "passes/legalize/search.h"

#include <string.h>

/* These move, pick or compare elements, so any type that holds the elements gives the same result. */
static const char selecting[] =
    " ArgMax ArgMin Clip Compress Concat DepthToSpace Equal Expand Flatten Gather GatherElements GatherND GlobalMaxPool"
    " Greater GreaterOrEqual Identity IsInf IsNaN Less LessOrEqual Max MaxPool Min NonZero Pad Relu Reshape"
    " ReverseSequence Shape Sign Size Slice SpaceToDepth Split Squeeze Tile TopK Transpose Trilu Unique Unsqueeze "
    "Where ";
/* The same, but for no elements they give the limit of the type. */
static const char reducing[] = " ReduceMax ReduceMin ";
/* In a wider integer type, these give the same low bits. */
static const char wrapping[] =
    " Abs Add BitwiseAnd BitwiseNot BitwiseOr BitwiseXor CumProd CumSum Div Einsum Gemm MatMul"
    " Mod Mul Neg ReduceProd ReduceSum Sub ";
/* What these do depends on the type itself. */
static const char typed[] = " BitCast Cast CastLike DequantizeLinear EyeLike QuantizeLinear ";

static bool is_among(const char *names, const Form *form)
{
    return strstr(names, arena_format(form->arena, " %s ", form->node->op_type));
}

static bool holds(ElementType wide, ElementType narrow)
{
    if (is_real(narrow))
        return is_real(wide) && element_width(wide) > element_width(narrow) && element_width(wide) >= 4;
    if (!is_integer(narrow))
        return narrow == TYPE_BOOL;
    if (is_real(wide))
        return element_width(narrow) <= element_width(wide) / 2;
    return integer_min(wide) <= integer_min(narrow) && integer_max(wide) >= integer_max(narrow);
}

static bool has_elements(const Form *form)
{
    return dim_at_most(dim_of(1), fact_count(&form_input(form, 0)->fact));
}

static bool is_exact_in(const Form *form, ElementType wide)
{
    ElementType narrow = form->type;
    if (wide == narrow || !holds(wide, narrow))
        return false;
    if (is_among(selecting, form) || (is_among(reducing, form) && (is_real(narrow) || has_elements(form))))
        return true;
    if (is_real(narrow)) /* as runtimes compute half precision themselves */
        return element_width(narrow) == 2 && wide == TYPE_FLOAT && !is_among(typed, form);
    return is_integer(narrow) && is_integer(wide) && is_among(wrapping, form);
}

static bool compute_in(Form *form, ElementType wide)
{
    const Node *node = form->node;
    const Parameter *data = signature_input(form->signature, node->kind == OP_WHERE);
    Terms operands = {0};
    for (int i = 0; i < node->input_count; i++) {
        Term operand = value_term(node_input(node, i));
        const Parameter *parameter = signature_input(form->signature, i);
        bool is_data = parameter == data || (data->variable && parameter->variable == data->variable) ||
                       (is_real(form->type) && operand.value && operand.value->fact.type == form->type);
        VEC_PUSH(form->arena, &operands, is_data ? cast_term(form, operand, wide) : operand);
        if (operands.at[i].kind == TERM_FAILED)
            return false;
    }
    Value **inputs = NEW(form->arena, Value *, node->input_count);
    for (int i = 0; i < node->input_count; i++)
        inputs[i] = operands.at[i].value ? operands.at[i].value : OMITTED;
    Value **outputs = emit_legal(form->search, form->signature, form->attributes, node->input_count, inputs,
                                 node->output_count, &form->why);
    for (int i = 0; outputs && i < node->output_count; i++)
        form->results[i] = value_term(outputs[i]);
    return outputs;
}

bool widen(Form *form)
{
    static const ElementType candidates[] = {TYPE_INT32, TYPE_INT64, TYPE_FLOAT, TYPE_DOUBLE};
    const Search *search = form->search;
    const Node *node = form->node;
    /* Once is enough: every candidate is tried here. */
    bool is_widened = search->depth > 1 && !search->active[search->depth - 2] && node->kind != OP_CAST;
    if (is_widened || node->input_count == 0 || node_subgraph(node, 0) || form->signature->nonstandard ||
        !target_has_operator(search->target, node->kind, TYPE_UNKNOWN) || !signature_at(node->kind, search->opset))
        return false;
    for (int i = 0; i < COUNT_OF(candidates); i++)
        if (is_exact_in(form, candidates[i]) && compute_in(form, candidates[i]))
            return true;
    return false;
}
