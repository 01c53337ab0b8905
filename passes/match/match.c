#include "passes/match/match.h"

#include <math.h>

#define LARGEST_ADDEND 0x1p10
#define SMALLEST_ADDEND_RATIO 0x1p-10
#define SMALLEST_ELEMENT_RATIO 0x1p-20
#define SMALLEST_PRODUCT 0x1p-100

Value *other_operand(const Node *node, const Value *one)
{
    if (!node || !one || !(node->traits & ELEMENTWISE) || node->input_count != 2)
        return NULL;
    return node_input(node, 0) == one ? node_input(node, 1) : node_input(node, 1) == one ? node_input(node, 0) : NULL;
}

Value *beside_constant(const Node *node, Value **constant)
{
    if (!node || !(node->traits & ELEMENTWISE) || node->input_count != 2 || !node_input(node, 1))
        return NULL;
    bool commutes = node->kind == OP_ADD || node->kind == OP_MUL;
    int side = node_input(node, 1)->fact.constant || !commutes;
    *constant = node_input(node, side);
    return (*constant)->fact.constant && !node_input(node, !side)->fact.constant ? node_input(node, !side) : NULL;
}

Value *beside_number(Rewriter *rw, const Value *value, OpKind kind, double number)
{
    Value *constant;
    Value *operand = beside_constant(sole_producer(value, kind), &constant);
    return operand && same_shape(operand, value) && is_filled_with(rw, constant, number) ? operand : NULL;
}

Value *beside_scale(Rewriter *rw, const Value *value, double *scale)
{
    const Node *node = sole_producer(value, OP_UNKNOWN);
    Value *constant = NULL;
    Value *operand = node && (node->kind == OP_MUL || node->kind == OP_DIV) ? beside_constant(node, &constant) : NULL;
    double number;
    if (!operand || !same_shape(operand, value) || !known_fill(rw, constant, &number) || !(number > 0))
        return NULL;
    number = node->kind == OP_MUL ? *scale * number : *scale / number;
    if (!isnormal((float)number))
        return NULL;
    *scale = number;
    return operand;
}

double least_magnitude(Rewriter *rw, const Value *constant)
{
    enum { SHORT = 64 };
    double least = largest_magnitude(rw, constant);
    if (!isfinite(least) || constant->fact.constant->count > SHORT)
        return least;
    const Tensor *tensor = tensor_load(rw->arena, constant->fact.constant);
    for (int64_t i = 0; i < tensor->count; i++) {
        double magnitude = fabs(tensor_real(tensor, i));
        least = magnitude > 0 && magnitude < least ? magnitude : least;
    }
    return least;
}

bool is_modest_addend(Rewriter *rw, const Value *constant)
{
    return is_integer(constant->fact.type) || largest_magnitude(rw, constant) <= LARGEST_ADDEND;
}

bool survives_in_sum(Rewriter *rw, const Value *first, const Value *second)
{
    double beside = largest_magnitude(rw, first);
    return largest_magnitude(rw, second) >= beside * SMALLEST_ADDEND_RATIO &&
           least_magnitude(rw, second) >= beside * SMALLEST_ELEMENT_RATIO;
}

bool addends_may_gather(Rewriter *rw, const Value *first, const Value *second)
{
    return is_integer(first->fact.type) ||
           (is_modest_addend(rw, first) && is_modest_addend(rw, second) && survives_in_sum(rw, first, second));
}

bool is_in_range(Rewriter *rw, const Value *product)
{
    return isfinite(largest_magnitude(rw, product)) &&
           (is_integer(product->fact.type) || least_magnitude(rw, product) >= SMALLEST_PRODUCT);
}

bool factors_may_gather(Rewriter *rw, const Value *first, const Value *second)
{
    return is_integer(first->fact.type) || least_magnitude(rw, first) * least_magnitude(rw, second) >= SMALLEST_PRODUCT;
}

bool transpose_order(Rewriter *rw, const Node *node, Ints *order)
{
    int rank = node && node->kind == OP_TRANSPOSE ? node->outputs[0]->fact.rank : UNKNOWN_RANK;
    if (rank == UNKNOWN_RANK)
        return false;
    int64_t *reversed = NEW(rw->arena, int64_t, rank);
    for (int i = 0; i < rank; i++)
        reversed[i] = rank - 1 - i;
    Ints given = attr_find(node->attributes, "perm") ? attr_ints(node->attributes, "perm") : (Ints){reversed, rank};
    return given.count == rank && normalize_axes(rw->arena, given, rank, order);
}

bool moves_only_ones(const Fact *fact, Ints order)
{
    int64_t last = -1;
    for (int i = 0; i < order.count && fact->rank == order.count; i++) {
        if (dim_is(fact->dims[order.at[i]], 1))
            continue;
        if (order.at[i] < last)
            return false;
        last = order.at[i];
    }
    return fact->rank == order.count;
}

Ints inverse_order(Arena *arena, Ints order)
{
    int64_t *inverse = NEW(arena, int64_t, order.count);
    for (int i = 0; i < order.count; i++)
        inverse[order.at[i]] = i;
    return (Ints){inverse, order.count};
}

Ints permute_ints(Arena *arena, Ints list, Ints order)
{
    int64_t *items = NEW(arena, int64_t, order.count);
    for (int i = 0; i < order.count; i++)
        items[i] = list.at[order.at[i]];
    return (Ints){items, order.count};
}

Dims permute_dims(Arena *arena, Dims list, Ints order)
{
    Dim *items = NEW(arena, Dim, order.count);
    for (int i = 0; i < order.count; i++)
        items[i] = list.at[order.at[i]];
    return (Dims){items, order.count};
}

bool axis_of(const Node *node, int64_t fallback, int *axis)
{
    const Fact *data = &node_input(node, 0)->fact;
    return fact_has_rank(data) && normalize_axis(attr_int(node->attributes, "axis", fallback), data->rank, axis);
}

bool is_reduction(const Node *node)
{
    static const OpKind kinds[] = {OP_REDUCE_SUM,         OP_REDUCE_MEAN,      OP_REDUCE_MAX, OP_REDUCE_MIN,
                                   OP_REDUCE_PROD,        OP_REDUCE_L1,        OP_REDUCE_L2,  OP_REDUCE_LOG_SUM,
                                   OP_REDUCE_LOG_SUM_EXP, OP_REDUCE_SUM_SQUARE};
    for (int i = 0; i < COUNT_OF(kinds); i++)
        if (node->kind == kinds[i])
            return true;
    return false;
}

bool reduced_axes(Rewriter *rw, const Node *node, Ints *axes)
{
    int rank = node_input(node, 0)->fact.rank;
    if (rank == UNKNOWN_RANK || ints_argument(call_of(rw, node), "axes", 1, axes) == GIVEN_UNKNOWN)
        return false;
    if (axes->count == 0 && !attr_int(node->attributes, "noop_with_empty_axes", 0))
        *axes = ints_range(rw->arena, 0, rank);
    return normalize_axes(rw->arena, *axes, rank, axes);
}

bool ranges_of(Rewriter *rw, const Node *slice, SliceRange **ranges)
{
    return slice && slice->kind == OP_SLICE && slice->state >= NODE_INFERRED &&
           slice_ranges(rw->arena, slice->attributes, slice->input_count, call_of(rw, slice)->in, ranges);
}

bool is_view(const Node *node)
{
    return node && node->state >= NODE_INFERRED &&
           (node->kind == OP_RESHAPE || node->kind == OP_FLATTEN || node->kind == OP_SQUEEZE ||
            node->kind == OP_UNSQUEEZE);
}

bool broadcasts_to(const Fact *from, const Fact *to)
{
    for (int back = 1; back <= from->rank; back++)
        if (back > to->rank ||
            !(dim_is(fact_dim(from, -back), 1) || dim_same(fact_dim(from, -back), fact_dim(to, -back))))
            return false;
    return fact_has_rank(from);
}

bool is_transpose(const Node *node)
{
    return node && node->kind == OP_TRANSPOSE;
}

bool is_pointwise(const Node *node)
{
    return node->traits & ELEMENTWISE && node->output_count == 1 && node->kind != OP_QUANTIZE_LINEAR &&
           node->kind != OP_DEQUANTIZE_LINEAR && node->kind != OP_CAST_LIKE;
}

Dims dims_between(const Fact *fact, int from, int to)
{
    return from < to ? (Dims){fact->dims + from, to - from} : (Dims){0};
}
