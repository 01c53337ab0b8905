#include "passes/match/view_forms.h"

bool differs_by_ones(Arena *arena, Dims longer, Dims shorter, Ints *axes)
{
    int64_t *extra = NEW(arena, int64_t, longer.count);
    int count = 0;
    for (int i = 0; i < longer.count; i++) {
        if (i - count < shorter.count && dim_same(longer.at[i], shorter.at[i - count]))
            continue;
        if (!dim_is(longer.at[i], 1))
            return false;
        extra[count++] = i;
    }
    *axes = (Ints){extra, count};
    return longer.count - count == shorter.count;
}

bool may_be_zero(Dim dim)
{
    return dim_equal(dim, dim_of(0)) != ANSWER_NO;
}

bool constant_target(Arena *arena, const Fact *data, Dims shape, int open, Ints *target)
{
    int64_t *entries = NEW(arena, int64_t, shape.count);
    int computed = -1;
    for (int i = 0; i < shape.count; i++) {
        if (dim_is_constant(shape.at[i]) && shape.at[i].offset > 0)
            entries[i] = shape.at[i].offset;
        else if (dim_same(shape.at[i], fact_dim(data, i)))
            entries[i] = 0;
        else if (computed < 0)
            entries[computed = i] = -1;
        else
            return false;
    }
    for (int i = 0; computed >= 0 && computed != open && i < shape.count; i++)
        if (i != computed && may_be_zero(shape.at[i]) && (open < 0 || i == open))
            return false;
    *target = (Ints){entries, shape.count};
    return true;
}

static Value *emit_flatten(Rewriter *rw, Value *data, Dims shape)
{
    Dims dims = fact_dims(&data->fact);
    for (int axis = 1; shape.count == 2 && axis < dims.count; axis++)
        if (dim_same(dims_product((Dims){dims.at, axis}), shape.at[0]) &&
            dim_same(dims_product((Dims){dims.at + axis, dims.count - axis}), shape.at[1]))
            return EMIT(rw, OP_FLATTEN, ATTRIBUTES(int_attribute("axis", axis)), data);
    return NULL;
}

Value *emit_view_where_open(Rewriter *rw, Value *data, Dims shape, int open)
{
    Ints list;
    bool ranked = fact_has_rank(&data->fact);
    if (ranked && differs_by_ones(rw->arena, shape, fact_dims(&data->fact), &list))
        return emit_unsqueeze(rw, data, list);
    if (ranked && differs_by_ones(rw->arena, fact_dims(&data->fact), shape, &list))
        return emit_squeeze(rw, data, list);
    if (constant_target(rw->arena, &data->fact, shape, open, &list))
        return emit_reshape(rw, data, list);
    return ranked ? emit_flatten(rw, data, shape) : NULL;
}

Value *emit_view(Rewriter *rw, Value *data, Dims shape)
{
    return data ? emit_view_where_open(rw, data, shape, -1) : NULL;
}

bool target_suits(const Fact *data, Dims target, Dims shape, bool has_open_axis)
{
    for (int i = 0; i < target.count; i++) {
        Dim entry = target.at[i];
        if (dim_is_constant(entry)
                ? entry.offset == 0 && !dim_same(shape.at[i], fact_dim(data, i))
                : !dim_same(entry, shape.at[i]) || (!has_open_axis && !dim_zero_implies_zero(entry, fact_dim(data, i))))
            return false;
    }
    return true;
}

Value *emit_computed_reshape(Rewriter *rw, Value *data, Dims shape, Value *list)
{
    if (target_suits(&data->fact, shape, shape, false))
        return EMIT(rw, OP_RESHAPE, NO_ATTRIBUTES, data, list ? list : emit_dims(rw, shape));
    return rw->opset < 14 ? NULL
                          : EMIT(rw, OP_RESHAPE, ATTRIBUTES(int_attribute("allowzero", 1)), data,
                                 list ? list : emit_dims(rw, shape));
}

Value *emit_any_view(Rewriter *rw, Value *data, Dims shape)
{
    Value *view = emit_view(rw, data, shape);
    return view || !data ? view : emit_computed_reshape(rw, data, shape, NULL);
}
