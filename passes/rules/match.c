#include "passes/rules/match.h"

#include <math.h>

int region_index(const Region *region, const Node *node)
{
    for (int i = 0; i < region->count; i++)
        if (region->nodes[i] == node)
            return i;
    return -1;
}

bool region_owns(const Region *region, const Value *value)
{
    FOR_EACH_USE (use, value)
        if (region_index(region, use->user) < 0)
            return false;
    return true;
}

bool region_grow(Region *region, bool (*admits)(const Node *node))
{
    const Node *last = region->nodes[region->count - 1];
    Node *best = NULL;
    for (int i = 0; i < region->count && region->count < MAX_REGION; i++) {
        for (int j = 0; j < region->nodes[i]->input_count; j++) {
            const Value *input = node_input(region->nodes[i], j);
            Node *node = input ? input->producer : NULL;
            bool joins = node && node->state == NODE_SOUND && node->graph == last->graph && node->order < last->order &&
                         (!best || node->order > best->order) && admits(node);
            for (int k = 0; joins && k < node->output_count; k++)
                joins = region_owns(region, node->outputs[k]);
            best = joins ? node : best;
        }
    }
    if (best)
        region->nodes[region->count++] = best;
    return best != NULL;
}

static bool is_number(Rewriter *rw, const Value *value, double *number)
{
    return value->fact.constant && value->fact.constant->count == 1 && known_fill(rw, value, number);
}

static bool multiply_by(Rewriter *rw, Product *product, Value *value, const Node *step, int depth)
{
    double number;
    if (is_number(rw, value, &number)) {
        product->coefficient *= number;
        return true;
    }
    bool opens = step && step->traits & ELEMENTWISE && depth < MAX_FACTORS;
    bool divides = opens && step->kind == OP_DIV && is_number(rw, node_input(step, 1), &number);
    if (!divides && !(opens && step->kind == OP_MUL)) {
        if (product->count == MAX_FACTORS)
            return false;
        product->factors[product->count++] = value;
        return true;
    }
    product->coefficient /= divides ? number : 1;
    for (int i = 0; i < (divides ? 1 : 2); i++)
        if (!multiply_by(rw, product, node_input(step, i), sole_producer(node_input(step, i), OP_UNKNOWN), depth + 1))
            return false;
    return true;
}

bool product_of(Rewriter *rw, Value *value, Product *product)
{
    *product = (Product){.coefficient = 1};
    return value && is_real(value->fact.type) && multiply_by(rw, product, value, producer_of(value, OP_UNKNOWN), 0);
}

bool product_remove(Product *product, const Value *factor)
{
    for (int i = 0; i < product->count; i++) {
        if (product->factors[i] == factor) {
            product->factors[i] = product->factors[--product->count];
            return true;
        }
    }
    return false;
}

bool is_about(double number, double wanted, ElementType type)
{
    return fabs(number - wanted) <= fabs(wanted) * (type == TYPE_FLOAT16 ? 1e-3 : 2e-5);
}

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
    return slice && slice->kind == OP_SLICE && slice->state >= NODE_SOUND &&
           slice_ranges(rw->arena, slice->attributes, slice->input_count, call_of(rw, slice)->in, ranges);
}

bool is_view(const Node *node)
{
    return node && node->state >= NODE_SOUND &&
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
