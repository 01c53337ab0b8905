#include "passes/match/affine.h"

#include "passes/match/match.h"

enum { MAX_NODES = 32, MAX_STORED_ELEMENTS = 1 << 20 };

static bool analyse(Rewriter *rw, const Value *value, int *nodes_left, Affine *affine);

static bool read_stored(Arena *arena, const Tensor *stored, Affine *affine)
{
    if (stored->count == 0 || stored->count > MAX_STORED_ELEMENTS)
        return false;
    const int64_t *elements = tensor_ints(arena, stored);
    affine->offset = dim_of(elements[0]);
    for (int64_t i = 0; i < stored->count; i++)
        if (elements[i] > MAX_OPEN_DIM || elements[i] < -MAX_OPEN_DIM)
            return false;
    for (int axis = 0; axis < stored->rank; axis++) {
        int64_t span = tensor_span(stored, axis + 1, stored->rank), length = stored->dims[axis];
        int64_t step = length > 1 ? elements[span] - elements[0] : 0;
        for (int64_t i = span; i < stored->count && length > 1; i++)
            if (i / span % length && elements[i] - elements[i - span] != step)
                return false;
        affine->steps[axis] = dim_of(step);
    }
    return true;
}

/* An operand, on the axes of the node's result. An axis that counts may not be one that is repeated. */
static bool broadcast_operand(Rewriter *rw, const Node *node, int index, int *nodes_left, Affine *affine)
{
    const Fact *from = &node_input(node, index)->fact, *to = &node->outputs[0]->fact;
    Affine own;
    if (from->rank > to->rank || !analyse(rw, node_input(node, index), nodes_left, &own))
        return false;
    *affine = (Affine){own.offset, NEW(rw->arena, Dim, to->rank)};
    for (int axis = 0, at = to->rank - from->rank; axis < from->rank; axis++, at++) {
        if (!dim_is(own.steps[axis], 0) && !dim_same(from->dims[axis], to->dims[at]))
            return false;
        affine->steps[at] = own.steps[axis];
    }
    return true;
}

static bool is_uniform(Affine affine, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        if (!dim_is(affine.steps[axis], 0))
            return false;
    return true;
}

static bool combine(Rewriter *rw, const Node *node, int *nodes_left, Affine *affine)
{
    int rank = node->outputs[0]->fact.rank;
    Affine a, b;
    if (!(node->traits & ELEMENTWISE) || !broadcast_operand(rw, node, 0, nodes_left, &a) ||
        !broadcast_operand(rw, node, 1, nodes_left, &b))
        return false;
    Dim (*operation)(Dim, Dim) = node->kind == OP_ADD ? dim_add : node->kind == OP_SUB ? dim_sub : dim_mul;
    affine->offset = operation(a.offset, b.offset);
    for (int axis = 0; axis < rank; axis++)
        affine->steps[axis] = node->kind == OP_MUL
                                  ? dim_add(dim_mul(a.steps[axis], b.offset), dim_mul(a.offset, b.steps[axis]))
                                  : operation(a.steps[axis], b.steps[axis]);
    return node->kind != OP_MUL || is_uniform(a, rank) || is_uniform(b, rank);
}

/* Where the axis is after a view that leaves it whole; -1 if there is no such place. */
static int axis_after_view(const Fact *from, const Fact *to, int axis)
{
    Dim behind = dims_product(dims_between(from, axis + 1, from->rank));
    for (int at = 0; at < to->rank; at++)
        if (dim_same(to->dims[at], from->dims[axis]) &&
            dim_same(dims_product(dims_between(to, at + 1, to->rank)), behind))
            return at;
    return -1;
}

static bool follow_move(Rewriter *rw, const Node *node, int *nodes_left, Affine *affine)
{
    const Value *data = node_input(node, 0);
    SliceRange *ranges = NULL;
    Affine own;
    if (!(is_view(node) || ranges_of(rw, node, &ranges)) || !analyse(rw, data, nodes_left, &own))
        return false;
    affine->offset = own.offset;
    for (int axis = 0; axis < data->fact.rank; axis++) {
        if (dim_is(own.steps[axis], 0))
            continue;
        int at = ranges ? axis : axis_after_view(&data->fact, &node->outputs[0]->fact, axis);
        if (at < 0)
            return false;
        affine->steps[at] = dim_mul(own.steps[axis], dim_of(ranges ? ranges[axis].step : 1));
        affine->offset = dim_add(affine->offset, dim_mul(own.steps[axis], ranges ? ranges[axis].start : dim_of(0)));
    }
    return true;
}

static bool follow(Rewriter *rw, const Node *node, int *nodes_left, Affine *affine)
{
    switch (node->kind) {
    case OP_RANGE:
        affine->offset = input_dim(call_of(rw, node), 0);
        affine->steps[0] = input_dim(call_of(rw, node), 2);
        return true;
    case OP_EXPAND:
        return broadcast_operand(rw, node, 0, nodes_left, affine);
    case OP_ADD:
    case OP_SUB:
    case OP_MUL:
        return combine(rw, node, nodes_left, affine);
    default:
        return follow_move(rw, node, nodes_left, affine);
    }
}

static bool analyse(Rewriter *rw, const Value *value, int *nodes_left, Affine *affine)
{
    const Fact *fact = &value->fact;
    if (fact->type != TYPE_INT64 || !fact_has_rank(fact) || --*nodes_left < 0)
        return false;
    *affine = (Affine){dim_unknown(), NEW(rw->arena, Dim, fact->rank)};
    if (fact->constant)
        return read_stored(rw->arena, fact->constant, affine);
    const Node *node = producer_of(value, OP_UNKNOWN);
    if (fact->fill)
        affine->offset = dim_of(tensor_int(fact->fill, 0));
    else if (fact->symbolic && dim_is(fact_count(fact), 1))
        affine->offset = fact->symbolic[0];
    else if (!node || !follow(rw, node, nodes_left, affine))
        return false;
    for (int axis = 0; axis < fact->rank; axis++)
        affine->steps[axis] = dim_is(fact->dims[axis], 1) ? dim_of(0) : affine->steps[axis];
    return !dim_is_unknown(affine->offset);
}

bool affine_of(Rewriter *rw, const Value *value, Affine *affine)
{
    int nodes_left = MAX_NODES;
    return analyse(rw, value, &nodes_left, affine);
}
