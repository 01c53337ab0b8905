#include "passes/match/dim_lists.h"

#include "passes/optimizer.h"

enum { MAX_INPUTS_SEARCHED = 64 };

bool symbolic_value_of(const Value *value, Dims *symbolic)
{
    const Fact *fact = &value->fact;
    *symbolic = (Dims){fact->symbolic, fact->symbolic ? (int)fact_count(fact).offset : 0};
    return fact->symbolic && dims_same(*symbolic, *symbolic); /* none is unknown */
}

static Slot *slot_for(const Rewriter *rw, ElementType type, Dims shape, Dims symbolic)
{
    uint64_t hash = hash_mix(type, (uint64_t)shape.count);
    for (int i = 0; i < shape.count + symbolic.count; i++)
        hash = hash_mix(hash, dim_hash(i < shape.count ? shape.at[i] : symbolic.at[i - shape.count]));
    return table_slot(&rw->optimizer->dim_lists, hash, NULL, NULL);
}

Value **shape_source_slot(const Rewriter *rw, Dims shape)
{
    return (Value **)&slot_for(rw, TYPE_UNKNOWN, shape, (Dims){0})->item;
}

Value *find_computed(const Rewriter *rw, ElementType type, Dims shape, Dims symbolic)
{
    Value *value = slot_for(rw, type, shape, symbolic)->item;
    Dims held;
    return value && available_at(value, rw->before) && value->fact.type == type && symbolic_value_of(value, &held) &&
                   dims_same(fact_dims(&value->fact), shape) && dims_same(held, symbolic)
               ? value
               : NULL;
}

static Value *find_list(const Rewriter *rw, Dims list)
{
    return find_computed(rw, TYPE_INT64, DIMS(dim_of(list.count)), list);
}

void remember_computed(const Rewriter *rw, Value *value, Dims symbolic)
{
    slot_for(rw, value->fact.type, fact_dims(&value->fact), symbolic)->item = value;
}

bool positions_in(Arena *arena, Dims held, Dims wanted, Ints *positions)
{
    int64_t *found = NEW(arena, int64_t, wanted.count);
    for (int i = 0; i < wanted.count; i++) {
        while (found[i] < held.count && !dim_same(held.at[found[i]], wanted.at[i]))
            found[i]++;
        if (found[i] >= held.count)
            return false;
    }
    *positions = (Ints){found, wanted.count};
    return true;
}

Value *input_with(const Rewriter *rw, Dims wanted)
{
    const Graph *graph = rw->model->graph;
    Ints positions;
    for (size_t i = 0; i < graph->inputs.count && i < MAX_INPUTS_SEARCHED; i++) {
        Value *input = graph->inputs.at[i];
        if (fact_has_rank(&input->fact) && positions_in(rw->arena, fact_dims(&input->fact), wanted, &positions))
            return input;
    }
    return NULL;
}

Value *emit_shape(Rewriter *rw, Value *tensor)
{
    Value *earlier = tensor ? find_list(rw, fact_dims(&tensor->fact)) : NULL;
    return earlier ? earlier : EMIT(rw, OP_SHAPE, NO_ATTRIBUTES, tensor);
}

Value *emit_pick(Rewriter *rw, Value *list, Dims wanted, Ints shape)
{
    Dims held;
    Ints positions;
    if (!list || !symbolic_value_of(list, &held) || !positions_in(rw->arena, held, wanted, &positions))
        return NULL;
    if (shape.count == 1 && dims_same(held, wanted))
        return list;
    return EMIT(rw, OP_GATHER, NO_ATTRIBUTES, list,
                emit_constant(rw, tensor_of_ints(rw->arena, TYPE_INT64, shape, positions.at)));
}

static bool is_list_at_hand(const Rewriter *rw, Dims list)
{
    return find_list(rw, list) || input_with(rw, list) ||
           (list.count == 1 && find_computed(rw, TYPE_INT64, (Dims){0}, list));
}

static Value *emit_piece(Rewriter *rw, Dims piece)
{
    Value *value = find_list(rw, piece);
    if (dim_is_constant(piece.at[0])) {
        int64_t *numbers = NEW(rw->arena, int64_t, piece.count);
        for (int i = 0; i < piece.count; i++)
            numbers[i] = piece.at[i].offset;
        return emit_ints(rw, (Ints){numbers, piece.count});
    }
    if (!value && input_with(rw, piece))
        value = emit_pick(rw, emit_shape(rw, input_with(rw, piece)), piece, INTS(piece.count));
    return value ? value : emit_unsqueeze(rw, find_computed(rw, TYPE_INT64, (Dims){0}, piece), INTS(0));
}

/* A run of constants, or else the longest list that is computed already, or else one element. */
static Dims next_piece(const Rewriter *rw, Dims rest)
{
    int length = 1;
    while (length < rest.count && dim_is_constant(rest.at[0]) == dim_is_constant(rest.at[length]))
        length++;
    while (length > 1 && !dim_is_constant(rest.at[0]) && !find_list(rw, (Dims){rest.at, length}))
        length--;
    return (Dims){rest.at, length};
}

Value *emit_dims(Rewriter *rw, Dims dims)
{
    Value *whole = find_list(rw, dims);
    if (whole || dims.count == 0)
        return whole ? whole : emit_ints(rw, NO_INTS);
    Dims *pieces = NEW(rw->arena, Dims, dims.count);
    int count = 0;
    for (int at = 0; at < dims.count; at += pieces[count++].count) {
        pieces[count] = next_piece(rw, (Dims){dims.at + at, dims.count - at});
        if (!dim_is_constant(dims.at[at]) && !is_list_at_hand(rw, pieces[count]))
            return NULL;
    }
    Value **parts = NEW(rw->arena, Value *, count);
    for (int i = 0; i < count; i++)
        parts[i] = emit_piece(rw, pieces[i]);
    return count == 1 ? parts[0] : emit(rw, OP_CONCAT, ATTRIBUTES(int_attribute("axis", 0)), count, parts);
}
