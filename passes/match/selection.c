#include "passes/match/selection.h"

#include "passes/match/affine.h"
#include "passes/match/match.h"

enum { MAX_LISTED = 1 << 12, NO_AXIS = -1 };

/* The positions in a tensor that varies along one axis at most. */
typedef struct Coordinate {
    Selection selection;
    int axis;
} Coordinate;

static Selection listed(Arena *arena, const Tensor *tensor, int64_t first, int64_t stride, int64_t length)
{
    int64_t *list = NEW(arena, int64_t, length);
    for (int64_t i = 0; i < length; i++)
        list[i] = tensor_int(tensor, first + i * stride);
    return (Selection){dim_of(list[0]), dim_of(length), list};
}

/* Whether a column holds each entry of the list `repeats` times in turn, over and over. */
static bool cycles_through(const Tensor *tensor, int64_t column, int64_t columns, Selection selection, int64_t repeats)
{
    for (int64_t row = 0; row < tensor->count / columns; row++)
        if (tensor_int(tensor, row * columns + column) != selection.list[row / repeats % selection.length.offset])
            return false;
    return true;
}

static bool stored_selections(Arena *arena, const Tensor *stored, Selection *selections, int count)
{
    const Tensor *indices = tensor_load(arena, stored);
    int64_t rows = indices->count / count;
    for (int axis = 0; axis < count && rows > 0; axis++) {
        int64_t repeats = 1;
        while (repeats < rows && tensor_int(indices, repeats * count + axis) == tensor_int(indices, axis))
            repeats++;
        selections[axis] = listed(arena, indices, axis, repeats * count, rows / repeats);
        if (rows % repeats || !cycles_through(indices, axis, count, selections[axis], repeats))
            return false;
        rows = repeats;
    }
    return rows == 1;
}

static bool coordinate_of(Rewriter *rw, const Value *value, Coordinate *coordinate)
{
    Affine affine;
    if (!affine_of(rw, value, &affine))
        return false;
    *coordinate = (Coordinate){{affine.offset, dim_of(1)}, NO_AXIS};
    for (int axis = 0; axis < value->fact.rank; axis++) {
        if (dim_is(affine.steps[axis], 0))
            continue;
        if (coordinate->axis != NO_AXIS)
            return false;
        *coordinate = (Coordinate){{affine.offset, value->fact.dims[axis]}, axis};
    }
    Dim step = coordinate->axis == NO_AXIS ? dim_of(1) : affine.steps[coordinate->axis];
    Dim length = coordinate->selection.length;
    if (!dim_is_constant(affine.offset) || !dim_is_constant(step) || !dim_is_constant(length) || length.offset < 1 ||
        length.offset > MAX_LISTED)
        return dim_is(step, 1);
    int64_t *list = NEW(rw->arena, int64_t, length.offset);
    for (int64_t i = 0; i < length.offset; i++)
        list[i] = saturating_add(affine.offset.offset, saturating_mul(i, step.offset));
    coordinate->selection.list = list;
    return true;
}

static bool computed_selections(Rewriter *rw, const Value *indices, Selection *selections, int count)
{
    const Node *concat = count > 1 ? producer_of(indices, OP_CONCAT) : NULL;
    int rank = indices->fact.rank, joined, last = NO_AXIS;
    if (count > 1 && !(concat && concat->input_count == count && axis_of(concat, 1, &joined) && joined == rank - 1))
        return false;
    Dim combinations = dim_of(1);
    for (int i = 0; i < count; i++) {
        const Value *column = concat ? node_input(concat, i) : indices;
        Coordinate coordinate;
        if (!dim_is(fact_dim(&column->fact, -1), 1) || !coordinate_of(rw, column, &coordinate) ||
            (coordinate.axis != NO_AXIS && coordinate.axis <= last))
            return false;
        last = coordinate.axis == NO_AXIS ? last : coordinate.axis;
        selections[i] = coordinate.selection;
        combinations = dim_mul(combinations, coordinate.selection.length);
    }
    return dim_same(combinations, dims_product(dims_between(&indices->fact, 0, rank - 1)));
}

/* Counts from the front, and drops a list that only counts. False unless each position is proved to be in range. */
static bool normalize(Arena *arena, Selection *selection, Dim length)
{
    if (!selection->list)
        return dim_at_most(dim_of(0), selection->start) &&
               dim_at_most(dim_add(selection->start, selection->length), length);
    int64_t *list = COPY(arena, int64_t, selection->list, selection->length.offset);
    bool counts = true;
    for (int64_t i = 0; i < selection->length.offset; i++) {
        list[i] += list[i] < 0 && dim_is_constant(length) ? length.offset : 0;
        if (list[i] < 0 || dim_less(dim_of(list[i]), length) != ANSWER_YES)
            return false;
        counts &= list[i] - list[0] == i;
    }
    *selection = (Selection){dim_of(list[0]), selection->length, counts ? NULL : list};
    return true;
}

static bool by_tuples(Rewriter *rw, const Node *node, Selection *selections, int *count)
{
    const Value *indices = node_input(node, 1);
    Dim columns = fact_dim(&indices->fact, -1);
    if (!dim_is_constant(columns) || columns.offset < 1 || columns.offset > node_input(node, 0)->fact.rank)
        return false;
    *count = (int)columns.offset;
    return indices->fact.constant ? stored_selections(rw->arena, indices->fact.constant, selections, *count)
                                  : computed_selections(rw, indices, selections, *count);
}

/* The indices give positions on one axis, and their own shape says how much is taken of the others. */
static bool by_elements(Rewriter *rw, const Node *node, Selection *selections, int *count)
{
    const Value *indices = node_input(node, 1);
    Coordinate coordinate;
    int along;
    *count = node_input(node, 0)->fact.rank;
    if (indices->fact.rank != *count || !axis_of(node, 0, &along) || !coordinate_of(rw, indices, &coordinate))
        return false;
    for (int axis = 0; axis < *count; axis++)
        selections[axis] = axis == along ? coordinate.selection : (Selection){dim_of(0), indices->fact.dims[axis]};
    return coordinate.axis == along || (coordinate.axis == NO_AXIS && dim_is(indices->fact.dims[along], 1));
}

bool selections_of(Rewriter *rw, const Node *node, Selection **selections, int *count)
{
    const Fact *data = &node_input(node, 0)->fact;
    if (data->rank < 1)
        return false;
    *selections = NEW(rw->arena, Selection, data->rank);
    bool found = (node->kind == OP_SCATTER_ELEMENTS ? by_elements : by_tuples)(rw, node, *selections, count);
    for (int axis = 0; found && axis < *count; axis++)
        found = normalize(rw->arena, &(*selections)[axis], data->dims[axis]);
    return found;
}

bool selects_all(Selection selection, Dim length)
{
    return !selection.list && dim_is(selection.start, 0) && dim_same(selection.length, length);
}
