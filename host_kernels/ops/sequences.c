/* Sequences and optionals. Their facts list their items, so inference does all: an item that is constant stays so. */
#include "host_kernels/operator.h"

enum { STEPS_PER_ITEM = 256 };

/* What holds for every item, even of a value that is not known to be a container. */
static Fact element_of(const Fact *container)
{
    return container->element ? *container->element : fact_of_type(TYPE_UNKNOWN);
}

static bool output_items(Call *call, Fact element, const Fact *items, int length)
{
    if (!spend_work(call, (int64_t)length * STEPS_PER_ITEM))
        return false;
    call->out[0] = fact_of_items(call->arena, FACT_SEQUENCE, element, items, length);
    return true;
}

/* An item of a sequence is a tensor, whatever else is known of it. */
static Fact as_tensor(const Fact *fact)
{
    return fact->kind == FACT_TENSOR ? *fact : fact_of_type(TYPE_UNKNOWN);
}

static bool infer_sequence_empty(Call *call)
{
    ElementType type = element_type_of(attr_int(call->attributes, "dtype", TYPE_FLOAT));
    return type ? output_items(call, fact_of_type(type), NULL, 0) : decline(call, "its element type is not known");
}

static bool infer_sequence_construct(Call *call)
{
    Fact *items = NEW(call->arena, Fact, call->input_count);
    for (int i = 0; i < call->input_count; i++)
        items[i] = as_tensor(call->in[i]);
    return output_items(call, fact_of_type(TYPE_UNKNOWN), items, call->input_count);
}

enum { UNKNOWN_POSITION = -1 };

/* Reads a position in [-length, last], which is `last` if omitted. False after declining. */
static bool find_position(Call *call, int input, int last, int *position)
{
    int length = call->in[0]->length;
    int64_t given = last;
    *position = UNKNOWN_POSITION;
    if (last >= 0 && input_fact(call, input) && !input_int(call, input, &given))
        return true;
    if (last < 0 || given < -length || given > last)
        return decline(call, "the position is out of range for %d items", length);
    *position = (int)(given < 0 ? given + length : given);
    return true;
}

static bool infer_sequence_insert(Call *call)
{
    const Fact *sequence = call->in[0];
    Fact item = as_tensor(call->in[1]);
    Fact element = element_of(sequence);
    if (element.type && item.type && element.type != item.type)
        return invalid(call, "a sequence of %s cannot hold %s", element_name(element.type), element_name(item.type));
    element.type = item.type = item.type ? item.type : element.type;
    element = sequence->length == 0 ? fact_without_values(call->arena, &item) : fact_join(call->arena, &element, &item);
    call->out[0] = fact_of_container(call->arena, FACT_SEQUENCE, element);
    int position;
    if (sequence->length == UNKNOWN_LENGTH)
        return true;
    if (!find_position(call, 2, sequence->length, &position))
        return false;
    Fact *items = NEW(call->arena, Fact, sequence->length + 1);
    for (int i = 0; i <= sequence->length; i++)
        items[i] = position == UNKNOWN_POSITION ? element : i == position ? item : sequence->items[i - (i > position)];
    return output_items(call, element, items, sequence->length + 1);
}

static bool infer_sequence_erase(Call *call)
{
    const Fact *sequence = call->in[0];
    Fact element = element_of(sequence);
    call->out[0] = fact_of_container(call->arena, FACT_SEQUENCE, element);
    int position;
    if (sequence->length == UNKNOWN_LENGTH)
        return true;
    if (!find_position(call, 1, sequence->length - 1, &position))
        return false;
    Fact *items = NEW(call->arena, Fact, sequence->length - 1);
    for (int i = 0; i < sequence->length - 1; i++)
        items[i] = position == UNKNOWN_POSITION ? element : sequence->items[i + (i >= position)];
    return output_items(call, element, items, sequence->length - 1);
}

static bool infer_sequence_at(Call *call)
{
    const Fact *sequence = call->in[0];
    call->out[0] = element_of(sequence);
    int position;
    if (sequence->length == UNKNOWN_LENGTH)
        return true;
    if (!find_position(call, 1, sequence->length - 1, &position))
        return false;
    if (position != UNKNOWN_POSITION)
        call->out[0] = sequence->items[position];
    return true;
}

static bool infer_sequence_length(Call *call)
{
    output_rank(call, 0, 0);
    call->out[0].nonnegative = true;
    if (call->in[0]->length != UNKNOWN_LENGTH)
        output_symbolic_value(call, 0, DIMS(dim_of(call->in[0]->length)));
    return true;
}

/* A list of int64, as an input for another operator. */
static const Fact *list_fact(Arena *arena, Dims list)
{
    Fact fact = fact_of_shape(arena, TYPE_INT64, DIMS(dim_of(list.count)));
    int64_t *values = NEW(arena, int64_t, list.count);
    bool constant = true;
    for (int i = 0; i < list.count; i++) {
        values[i] = list.at[i].offset;
        constant &= dim_is_constant(list.at[i]);
    }
    if (constant)
        fact.constant = tensor_of_ints(arena, TYPE_INT64, INTS(list.count), values);
    else if (list.count <= MAX_SYMBOLIC_ELEMENTS)
        fact.symbolic = COPY(arena, Dim, list.at, list.count);
    return COPY(arena, Fact, &fact, 1);
}

/* Squeeze or Unsqueeze. NULL after `invalid`. */
static const Fact *with_axis_changed(Call *call, OpKind kind, const Fact *item, int64_t axis)
{
    const Fact *inputs[] = {item, list_fact(call->arena, DIMS(dim_of(axis)))};
    return apply_to_facts(call, kind, NO_ATTRIBUTES, 2, inputs, 1);
}

/* Pieces of the one size, with a shorter one last if need be. False unless their number is known, and not too great. */
static bool equal_pieces(Arena *arena, Dim length, int64_t size, Dims *sizes)
{
    Dim count = dim_ceil_div(length, dim_of(size));
    if (!dim_is_constant(length) || !dim_is_constant(count) || count.offset > MAX_ITEMS)
        return false;
    Dim *pieces = NEW(arena, Dim, count.offset);
    for (int i = 0; i < count.offset; i++)
        pieces[i] = dim_of(min_int(size, length.offset - i * size));
    *sizes = (Dims){pieces, (int)count.offset};
    return true;
}

static bool split_into_items(Call *call, int axis, Dims sizes, bool squeezed)
{
    Fact element = *call->out[0].element;
    if (sizes.count == 0)
        return output_items(call, element, NULL, 0);
    const Fact *inputs[] = {call->in[0], list_fact(call->arena, sizes)};
    const Fact *pieces =
        apply_to_facts(call, OP_SPLIT, ATTRIBUTES(int_attribute("axis", axis)), 2, inputs, sizes.count);
    Fact *items = NEW(call->arena, Fact, sizes.count);
    for (int i = 0; pieces && i < sizes.count; i++) {
        const Fact *item = squeezed ? with_axis_changed(call, OP_SQUEEZE, &pieces[i], axis) : &pieces[i];
        if (!item)
            return false;
        items[i] = *item;
    }
    return pieces && output_items(call, element, items, sizes.count);
}

static bool infer_split_to_sequence(Call *call)
{
    const Fact *data = call->in[0];
    const Fact *split = input_fact(call, 1);
    bool drops_axis = attr_int(call->attributes, "keepdims", 1) == 0;
    call->out[0] = fact_of_container(call->arena, FACT_SEQUENCE, fact_of_type(data->type));
    int axis;
    if (!fact_has_rank(data))
        return true;
    if (!require_rank(call, 1, 0, 1) || !checked_axis(call, attr_int(call->attributes, "axis", 0), data->rank, &axis))
        return false;
    if (split && split->rank != 1 && drops_axis && disputed(call, "keepdims in a SplitToSequence with a scalar size"))
        return false;
    int64_t size = 1;
    bool one_size = !split || (split->rank == 0 && input_int(call, 1, &size));
    if (size < 1)
        return invalid(call, "the size must be positive");

    bool squeezed = drops_axis && !split;
    Fact piece = fact_without_values(call->arena, data);
    piece.dims[axis] = one_size && size == 1 ? dim_of(1) : dim_unknown();
    const Fact *element = squeezed ? with_axis_changed(call, OP_SQUEEZE, &piece, axis) : &piece;
    if (!element)
        return false;
    call->out[0] = fact_of_container(call->arena, FACT_SEQUENCE, *element);
    Dims sizes;
    bool counted = one_size ? equal_pieces(call->arena, data->dims[axis], size, &sizes)
                            : split->rank == 1 && input_dims(call, 1, &sizes) && sizes.count > 0;
    return !counted || sizes.count > MAX_ITEMS || split_into_items(call, axis, sizes, squeezed);
}

static bool infer_concat_from_sequence(Call *call)
{
    const Fact *sequence = call->in[0];
    Fact element = element_of(sequence);
    int64_t axis = attr_int(call->attributes, "axis", 0);
    bool stacks = attr_int(call->attributes, "new_axis", 0) != 0;
    call->out[0] = fact_of_type(element.type);

    if (sequence->length == 0)
        return decline(call, "the sequence is empty");
    /* One item and an unknown one stand for any number. */
    bool listed = sequence->length != UNKNOWN_LENGTH;
    const Fact *items = listed ? sequence->items : (const Fact[]){element, fact_of_type(element.type)};
    int count = listed ? sequence->length : 2;
    const Fact **parts = NEW(call->arena, const Fact *, count);
    if (!spend_work(call, (int64_t)count * STEPS_PER_ITEM))
        return false;
    for (int i = 0; i < count; i++) {
        parts[i] = stacks ? with_axis_changed(call, OP_UNSQUEEZE, &items[i], axis) : &items[i];
        if (!parts[i])
            return false;
    }
    const Fact *joined = apply_to_facts(call, OP_CONCAT, ATTRIBUTES(int_attribute("axis", axis)), count, parts, 1);
    if (joined)
        call->out[0] = *joined;
    return joined != NULL;
}

static bool infer_optional(Call *call)
{
    const Fact *item = input_fact(call, 0);
    const Attribute *type = attr_find(call->attributes, "type");
    if (!item && !(type && type->fact))
        return invalid(call, "it needs an input or a type");
    call->out[0] = fact_of_items(call->arena, FACT_OPTIONAL, item ? *item : *type->fact, item, item != NULL);
    return true;
}

static bool infer_optional_has_element(Call *call)
{
    const Fact *given = input_fact(call, 0);
    output_rank(call, 0, 0);
    if (!given || given->kind == FACT_TENSOR || given->kind == FACT_SEQUENCE)
        output_symbolic_value(call, 0, DIMS(dim_of(given != NULL)));
    else if (given->kind == FACT_OPTIONAL && given->length != UNKNOWN_LENGTH)
        output_symbolic_value(call, 0, DIMS(dim_of(given->length)));
    return true;
}

static bool infer_optional_get_element(Call *call)
{
    const Fact *given = call->in[0];
    if (given->kind != FACT_OPTIONAL) {
        call->out[0] = *given;
        return true;
    }
    call->out[0] = given->length == 1 ? given->items[0] : *given->element;
    return given->length != 0 || decline(call, "the optional is empty");
}

const Operator sequence_operators[] = {
    {OP_SEQUENCE_EMPTY, 11, 0, infer_sequence_empty},
    {OP_SEQUENCE_CONSTRUCT, 11, 0, infer_sequence_construct},
    {OP_SEQUENCE_INSERT, 11, 0, infer_sequence_insert},
    {OP_SEQUENCE_ERASE, 11, 0, infer_sequence_erase},
    {OP_SEQUENCE_AT, 11, 0, infer_sequence_at},
    {OP_SEQUENCE_LENGTH, 11, 0, infer_sequence_length},
    {OP_SPLIT_TO_SEQUENCE, 11, 0, infer_split_to_sequence},
    {OP_CONCAT_FROM_SEQUENCE, 11, 0, infer_concat_from_sequence},
    {OP_OPTIONAL, 15, 0, infer_optional},
    {OP_OPTIONAL_HAS_ELEMENT, 15, 0, infer_optional_has_element},
    {OP_OPTIONAL_GET_ELEMENT, 15, 0, infer_optional_get_element},
    {0},
};
