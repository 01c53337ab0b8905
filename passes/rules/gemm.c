/* Products of matrices: as Gemm, or without their views. Measure: the number of nodes, then of Transposes that are
 * read. */
#include "passes/match/match.h"

static bool multiplies_matrices(const Rewriter *rw, const Node *node)
{
    ElementType type = node ? node->outputs[0]->fact.type : TYPE_UNKNOWN;
    return node && is_real(type) && runtimes_have(rw->target, OP_GEMM, type) &&
           (node->kind == OP_MATMUL || node->kind == OP_GEMM) && rw->opset >= 7 &&
           node_input(node, 0)->fact.rank == 2 && node_input(node, 1)->fact.rank == 2 && !reads_dequantized(node);
}

/* The length that a product of matrices sums over. */
static Dim inner_length(const Node *product)
{
    return dim_sharper(fact_dim(&node_input(product, 0)->fact, attr_int(product->attributes, "transA", 0) ? 0 : 1),
                       fact_dim(&node_input(product, 1)->fact, attr_int(product->attributes, "transB", 0) ? 1 : 0));
}

/* MatMul(a, b) + c => Gemm(a, b, c) */
static bool matmul_add_to_gemm(Rewriter *rw, Node *node)
{
    for (int side = 0; side < 2; side++) {
        const Node *product = sole_producer(node_input(node, side), OP_UNKNOWN);
        Value *addend = node_input(node, !side);
        if (!multiplies_matrices(rw, product) || node_input(product, 2) ||
            !same_shape(product->outputs[0], node->outputs[0]) ||

            !broadcasts_to(&addend->fact, &product->outputs[0]->fact) || reads_dequantized(node))
            continue;
        rw->origin = product;
        return rewrite_to(rw, node,
                          EMIT(rw, OP_GEMM, attributes_without(rw->arena, product->attributes, "beta"),
                               node_input(product, 0), node_input(product, 1), addend));
    }
    return false;
}

/* MatMul(Transpose(a), b) => Gemm(a, b, transA) */
static bool transpose_into_gemm(Rewriter *rw, Node *node)
{
    for (int side = 0; side < 2 && multiplies_matrices(rw, node); side++) {
        const Node *transpose = producer_of(node_input(node, side), OP_TRANSPOSE);
        const char *flag = side ? "transB" : "transA";
        Ints order;
        if (!transpose_order(rw, transpose, &order) || order.at[0] != 1 || reads_dequantized(transpose))
            continue;
        Value **inputs = inputs_of(rw, node);
        inputs[side] = node_input(transpose, 0);
        Attributes attributes =
            attributes_with(rw->arena, node->attributes, int_attribute(flag, !attr_int(node->attributes, flag, 0)));
        return rewrite_to(rw, node, emit(rw, OP_GEMM, attributes, node->input_count, inputs));
    }
    return false;
}

/* The second operand as MatMul takes it, if the node is no more than that product. */
static Value *plain_multiplier(Rewriter *rw, const Node *product)
{
    Value *b = node_input(product, 1);
    if (node_input(product, 2) || attr_int(product->attributes, "transA", 0) ||
        attr_float(product->attributes, "alpha", 1) != 1)
        return NULL;
    if (!attr_int(product->attributes, "transB", 0))
        return b;
    return can_remake(rw, b) ? emit_transpose(rw, b, INTS(1, 0)) : NULL;
}

/* View(MatMul(View(x), w)) => MatMul(x, w), where the views only merge the axes of rows and part them again */
static bool multiply_in_place(Rewriter *rw, Node *last)
{
    const Node *product = sole_producer(node_input(last, 0), OP_UNKNOWN);
    const Node *first = multiplies_matrices(rw, product) ? producer_of(node_input(product, 0), OP_UNKNOWN) : NULL;
    if (!first || !is_view(first) || reads_dequantized(first) || !dim_at_most(dim_of(1), inner_length(product)))
        return false;
    Value *x = node_input(first, 0);
    const Fact *result = &last->outputs[0]->fact;
    if (x->fact.rank < 3 || !dim_same(fact_dim(&x->fact, -1), fact_dim(&first->outputs[0]->fact, 1)) ||
        result->rank != x->fact.rank ||
        !dims_same(dims_between(&x->fact, 0, result->rank - 1), dims_between(result, 0, result->rank - 1)))
        return false;
    rw->origin = product;
    Value *direct = EMIT(rw, OP_MATMUL, NO_ATTRIBUTES, x, plain_multiplier(rw, product));
    return same_shape(direct, last->outputs[0]) && rewrite_to(rw, last, direct);
}

const Rule gemm_rules[] = {
    {"matmul-add-to-gemm", LEVEL_DEFAULT, STAGE_FINISH, ON(OP_ADD), matmul_add_to_gemm,
     "MatMul(a, b) + c => Gemm(a, b, c), for matrices of reals."},
    {"transpose-into-gemm", LEVEL_DEFAULT, STAGE_FINISH, ON(OP_MATMUL, OP_GEMM), transpose_into_gemm,
     "A Transpose of a matrix goes into the Gemm's flag."},
    {"multiply-in-place", LEVEL_DEFAULT, STAGE_FUSE, VIEWS, multiply_in_place,
     "A MatMul needs no views that flatten its rows and restore them."},
    {0},
};
