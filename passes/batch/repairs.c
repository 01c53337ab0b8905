#include "passes/batch/repairs.h"

#include "passes/match/dim_lists.h"
#include "passes/match/slicing.h"
#include "src/ir/edit.h"
#include "src/tensor/compare.h"

const Items *items_of(const Batch *batch, const Value *value)
{
    return value ? address_get(&batch->items, value) : NULL;
}

void note_items(Batch *batch, const Value *value, Items items)
{
    *address_slot(&batch->items, value) = COPY(batch->items.arena, Items, &items, 1);
}

const Items *input_items(const Step *step, int index)
{
    return items_of(step->batch, node_input(step->node, index));
}

static Dim length_for(Items items, Dim size)
{
    return dim_mul(dim_mul(items.outer, items.inner), size);
}

Dim old_length(const Step *step, Items items)
{
    return length_for(items, dim_of(step->batch->exported));
}

static Dims with_length(Arena *arena, Dims shape, int axis, Dim length)
{
    Dim *dims = COPY(arena, Dim, shape.at, shape.count);
    dims[axis] = length;
    return (Dims){dims, shape.count};
}

Dims old_shape(const Step *step, const Value *value)
{
    const Items *items = items_of(step->batch, value);
    return items ? with_length(step->rw->arena, fact_dims(&value->fact), items->axis, old_length(step, *items))
                 : fact_dims(&value->fact);
}

Dims new_shape(const Step *step, Dims old, Items items)
{
    return with_length(step->rw->arena, old, items.axis, length_for(items, step->batch->size));
}

/* How many runs of the items a tensor is, element by element. A view changes nothing of that. */
static Dim count_runs(Dims shape, Items items)
{
    return dim_mul(dims_product((Dims){shape.at, items.axis}), items.outer);
}

/* Unknown unless it is proved to leave no remainder. */
static Dim quotient(Dim whole, Dim part)
{
    Dim times = dim_same(whole, part) ? dim_of(1) : dim_floor_div(whole, part);
    return dim_same(dim_mul(times, part), whole) ? times : dim_unknown();
}

/* With a batch of 1, several axes may do. The usual one is the first where the items come outermost, unless that
 * merges them with the last axis, which layers work along. */
bool items_after_view(const Step *step, Dims from, Dims to, Items *items)
{
    Dim runs = count_runs(from, *items);
    for (int outermost = 1; outermost >= 0; outermost--) {
        for (int axis = 0; axis < to.count; axis++) {
            Dim outer = quotient(runs, dims_product((Dims){to.at, axis}));
            Dim inner = quotient(to.at[axis], dim_mul(outer, dim_of(step->batch->exported)));
            if (!dim_is_unknown(inner) &&
                (!outermost || (dim_is(outer, 1) && (axis < to.count - 1 || dim_is(inner, 1))))) {
                *items = (Items){axis, outer, inner};
                return true;
            }
        }
    }
    return false;
}

static bool declare_items(const Step *step, const Value *old, Value *value, Items items)
{
    if (items.axis < 0 || items.axis >= old->fact.rank ||
        !dim_same(old->fact.dims[items.axis], old_length(step, items)))
        return false;
    Fact fact = fact_of_shape(step->rw->arena, old->fact.type, new_shape(step, fact_dims(&old->fact), items));
    value_declare(step->rw->arena, value, &fact);
    note_items(step->batch, value, items);
    return true;
}

bool pass_items(const Step *step, int output, Items items)
{
    Value *value = output < step->node->output_count ? step->node->outputs[output] : NULL;
    return !value || declare_items(step, value, value, items) || !value->uses;
}

bool replace_result(const Step *step, Value *with, Items items)
{
    Value *old = step->node->outputs[0];
    if (!with || !declare_items(step, old, with, items))
        return false;
    value_replace(old, with);
    VEC_PUSH(step->rw->arena, &step->rw->bypassed, step->node);
    return true;
}

/* ---- Lengths at run time ---- */

static Value *emit_length_at_hand(const Step *step, Dim length)
{
    Rewriter *rw = step->rw;
    Value *list = emit_dims(rw, DIMS(length));
    for (int i = 0; !list && i < step->node->input_count; i++) {
        Value *input = node_input(step->node, i);
        Ints places;
        if (input && input->fact.type == TYPE_INT64 && input->fact.rank == 1)
            list = emit_pick(rw, input, DIMS(length), INTS(1));
        if (!list && input && fact_has_rank(&input->fact) &&
            positions_in(rw->arena, fact_dims(&input->fact), DIMS(length), &places))
            list = emit_pick(rw, emit_shape(rw, input), DIMS(length), INTS(1));
    }
    return list;
}

Value *emit_length(const Step *step, Dim length)
{
    Value *list = emit_length_at_hand(step, length);
    Dim each = list ? dim_unknown() : quotient(length, step->batch->size);
    return dim_is_unknown(each) ? list
                                : EMIT(step->rw, OP_MUL, NO_ATTRIBUTES, emit_length_at_hand(step, step->batch->size),
                                       emit_length_at_hand(step, each));
}

Value *emit_new_view(const Step *step, Value *data, Dims shape)
{
    Rewriter *rw = step->rw;
    Value *view = emit_view(rw, data, shape);
    if (!data || (view && view != data))
        return view;
    Value **lengths = NEW(rw->arena, Value *, shape.count);
    bool open = false;
    for (int axis = 0; axis < shape.count; axis++) {
        lengths[axis] = emit_length(step, shape.at[axis]);
        if (!lengths[axis] && !open) {
            lengths[axis] = emit_ints(rw, INTS(-1));
            open = true;
        }
    }
    Value *target = emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), shape.count, lengths);
    return EMIT(rw, OP_RESHAPE, rw->opset >= 14 && !open ? ATTRIBUTES(int_attribute("allowzero", 1)) : NO_ATTRIBUTES,
                data, target);
}

Value *emit_with_entry(const Step *step, Value *list, int index, Value *entry)
{
    Rewriter *rw = step->rw;
    Dim count = list ? fact_dim(&list->fact, 0) : dim_unknown();
    if (!dim_is_constant(count) || index >= count.offset)
        return NULL;
    Value *parts[3];
    int part_count = 0;
    if (index > 0)
        parts[part_count++] = emit_run(rw, list, (Run){0, dim_of(0), dim_of(index)});
    parts[part_count++] = entry;
    if (index + 1 < count.offset)
        parts[part_count++] = emit_run(rw, list, (Run){0, dim_of(index + 1), dim_of(count.offset - index - 1)});
    return emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), part_count, parts);
}

/* ---- Operands ---- */

/* Expand, which came in opset 8, or Tile, by a list that has `times` for this axis and 1 for the others. */
static Value *emit_repeated(const Step *step, Value *value, int axis, Dim times)
{
    if (!value)
        return NULL;
    int64_t *ones = NEW(step->rw->arena, int64_t, value->fact.rank);
    for (int i = 0; i < value->fact.rank; i++)
        ones[i] = 1;
    Value *list =
        emit_with_entry(step, emit_ints(step->rw, (Ints){ones, value->fact.rank}), axis, emit_length(step, times));
    bool expands = dim_is(value->fact.dims[axis], 1) && step->rw->opset >= 8;
    return EMIT(step->rw, expands ? OP_EXPAND : OP_TILE, NO_ATTRIBUTES, value, list);
}

/* What a shared tensor has for one item, if it is proved to have that for each. */
static Value *emit_one_item(const Step *step, Value *shared, int axis, Dim inner)
{
    Rewriter *rw = step->rw;
    if (step->batch->exported == 1)
        return shared;
    Value *first = emit_run(rw, shared, (Run){axis, dim_of(0), inner});
    const Node *expand = producer_of(shared, OP_EXPAND);
    const Fact *narrow = expand ? &node_input(expand, 0)->fact : NULL;
    int back = axis - shared->fact.rank;
    if (shared->fact.fill ||
        (narrow && fact_has_rank(narrow) && (narrow->rank < -back || dim_is(fact_dim(narrow, back), 1))))
        return first;
    const Value *again = shared->fact.constant ? emit_repeated(step, first, axis, dim_of(step->batch->exported)) : NULL;
    return again && again->fact.constant &&
                   tensor_equal(tensor_load(rw->arena, again->fact.constant),
                                tensor_load(rw->arena, shared->fact.constant))
               ? first
               : NULL;
}

static Value *aligned_shared(const Step *step, Value *shared, Items items, bool broadcasts)
{
    if (broadcasts && (items.axis < 0 || dim_is(shared->fact.dims[items.axis], 1)))
        return shared;
    if (items.axis < 0 || !dim_is(items.outer, 1) || !dim_same(shared->fact.dims[items.axis], old_length(step, items)))
        return NULL;
    Value *one = emit_one_item(step, shared, items.axis, items.inner);
    return broadcasts && dim_is(items.inner, 1) ? one : emit_repeated(step, one, items.axis, step->batch->size);
}

/* An operand that holds items: on the right axis, or on another that a view can make it, or in need of repeats. */
static Value *aligned_items(const Step *step, Value *value, Items items, int rank, bool broadcasts)
{
    Rewriter *rw = step->rw;
    Items own = *items_of(step->batch, value);
    int added = rank - value->fact.rank;
    own.axis += added;
    if (own.axis == items.axis && dim_same(own.outer, items.outer) && dim_same(own.inner, items.inner))
        return value;
    Dim *padded = NEW(rw->arena, Dim, rank);
    for (int axis = 0; axis < rank; axis++)
        padded[axis] = axis < added ? dim_of(1) : old_shape(step, value).at[axis - added];
    Dims old = {padded, rank};
    if (!dim_same(count_runs(old, own), count_runs(old, items)))
        return NULL;
    if (dim_same(padded[items.axis], old_length(step, items)) && step->batch->exported == 1)
        return emit_new_view(step, value, new_shape(step, old, items));
    if (!broadcasts || own.axis != items.axis || !dim_is(padded[items.axis], 1))
        return NULL;
    int axis = own.axis - added + 1;
    return emit_new_view(step, emit_repeated(step, emit_unsqueeze(rw, value, INTS(axis)), axis, items.inner),
                         new_shape(step, old, items));
}

bool align_input(const Step *step, int index, Items items, int rank, bool broadcasts)
{
    Value *input = node_input(step->node, index);
    if (!input || !fact_has_rank(&input->fact) || input->fact.rank > rank)
        return !input;
    Items on_own_axes = {items.axis - (rank - input->fact.rank), items.outer, items.inner};
    Value *aligned = items_of(step->batch, input) ? aligned_items(step, input, items, rank, broadcasts)
                                                  : aligned_shared(step, input, on_own_axes, broadcasts);
    return aligned == input || rewrite_input(step->node, index, aligned);
}
