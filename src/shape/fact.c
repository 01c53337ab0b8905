#include "src/shape/fact.h"

#include <string.h>

#include "src/tensor/compare.h"

Fact fact_unknown(void)
{
    return (Fact){.kind = FACT_UNKNOWN, .rank = UNKNOWN_RANK, .length = UNKNOWN_LENGTH};
}

Fact fact_of_type(ElementType type)
{
    return (Fact){.kind = FACT_TENSOR, .type = type, .rank = UNKNOWN_RANK, .length = UNKNOWN_LENGTH};
}

Fact fact_of_rank(Arena *arena, ElementType type, int rank)
{
    Fact fact = fact_of_type(type);
    fact.rank = rank;
    fact.dims = NEW(arena, Dim, rank);
    for (int i = 0; i < rank; i++)
        fact.dims[i] = dim_unknown();
    return fact;
}

Fact fact_of_shape(Arena *arena, ElementType type, Dims dims)
{
    Fact fact = fact_of_type(type);
    fact.rank = dims.count;
    fact.dims = COPY(arena, Dim, dims.at, dims.count);
    return fact;
}

Fact fact_of_tensor(Arena *arena, const Tensor *tensor)
{
    Fact fact = fact_of_rank(arena, tensor->type, tensor->rank);
    for (int i = 0; i < tensor->rank; i++)
        fact.dims[i] = dim_of(tensor->dims[i]);
    fact.constant = (Tensor *)tensor;
    return fact;
}

Fact fact_of_container(Arena *arena, FactKind kind, Fact element)
{
    Fact fact = fact_unknown();
    fact.kind = kind;
    element = fact_without_values(arena, &element);
    fact.element = COPY(arena, Fact, &element, 1);
    return fact;
}

Fact fact_of_items(Arena *arena, FactKind kind, Fact element, const Fact *items, int length)
{
    for (int i = 0; i < length; i++)
        element = i == 0 ? fact_without_values(arena, &items[0]) : fact_join(arena, &element, &items[i]);
    Fact fact = fact_of_container(arena, kind, element);
    if (length <= MAX_ITEMS) {
        fact.length = length;
        fact.items = COPY(arena, Fact, items, length);
    }
    return fact;
}

Dim fact_dim(const Fact *fact, int64_t axis)
{
    int normal;
    return fact_has_rank(fact) && normalize_axis(axis, fact->rank, &normal) ? fact->dims[normal] : dim_unknown();
}

Dim fact_count(const Fact *fact)
{
    return fact_has_rank(fact) ? dims_product(fact_dims(fact)) : dim_unknown();
}

bool fact_is_static(const Fact *fact)
{
    for (int i = 0; i < fact->rank; i++)
        if (!dim_is_constant(fact->dims[i]))
            return false;
    return fact_has_rank(fact);
}

bool fact_static_dims(Arena *arena, const Fact *fact, Ints *dims)
{
    if (!fact_is_static(fact))
        return false;
    int64_t *lengths = NEW(arena, int64_t, fact->rank);
    for (int i = 0; i < fact->rank; i++)
        lengths[i] = fact->dims[i].offset;
    *dims = (Ints){lengths, fact->rank};
    return true;
}

bool facts_same_shape(const Fact *a, const Fact *b)
{
    return fact_has_rank(a) && fact_has_rank(b) && dims_same(fact_dims(a), fact_dims(b));
}

bool facts_contradict(const Fact *a, const Fact *b)
{
    bool differ =
        (a->type && b->type && a->type != b->type) || (fact_has_rank(a) && fact_has_rank(b) && a->rank != b->rank);
    for (int i = 0; !differ && a->rank == b->rank && i < a->rank; i++)
        differ = dim_is_constant(a->dims[i]) && dim_is_constant(b->dims[i]) && !dim_same(a->dims[i], b->dims[i]);
    return differ;
}

bool fact_is_known(const Fact *fact)
{
    for (int i = 0; i < fact->length; i++)
        if (!fact_is_known(&fact->items[i]))
            return false;
    return fact->constant || fact->length != UNKNOWN_LENGTH;
}

bool fact_elements(Arena *arena, const Fact *fact, int limit, Dims *elements)
{
    Dim count = fact_is_static(fact) ? fact_count(fact) : dim_unknown();
    if (!dim_is_constant(count) || count.offset > limit || !(is_integer(fact->type) || fact->type == TYPE_BOOL))
        return false;
    Dim *items = NEW(arena, Dim, count.offset);
    const int64_t *known = fact->constant ? tensor_ints(arena, fact->constant) : NULL;
    for (int i = 0; i < count.offset; i++) {
        items[i] = known            ? dim_of(known[i])
                   : fact->symbolic ? fact->symbolic[i]
                   : fact->fill     ? dim_of(tensor_int(fact->fill, 0))
                                    : dim_unknown();
        /* Even the unknown Dim is taken to be an int64. */
        if (fact->type == TYPE_UINT64 && (items[i].offset < 0 || dim_is_unknown(items[i])))
            return false;
    }
    *elements = (Dims){items, (int)count.offset};
    return true;
}

Tensor *fact_fill(Arena *arena, const Fact *fact)
{
    return fact->fill ? fact->fill : fact->constant ? tensor_uniform_element(arena, fact->constant) : NULL;
}

Fact fact_without_values(Arena *arena, const Fact *fact)
{
    Fact bare = fact_has_rank(fact) ? fact_of_shape(arena, fact->type, fact_dims(fact)) : fact_of_type(fact->type);
    bare.kind = fact->kind;
    bare.element = fact->element;
    return bare;
}

Fact fact_type_alone(Arena *arena, const Fact *fact)
{
    if (fact->element)
        return fact_of_container(arena, fact->kind, fact_type_alone(arena, fact->element));
    return fact->kind == FACT_TENSOR ? fact_of_type(fact->type) : fact_without_values(arena, fact);
}

static int symbolic_count(const Fact *fact)
{
    return fact->symbolic ? (int)fact_count(fact).offset : 0;
}

static bool same_small_tensor(const Tensor *a, const Tensor *b)
{
    return a && b && (a == b || (a->data && b->data && a->count <= SMALL_TENSOR_BYTES && tensor_equal(a, b)));
}

static Fact join_containers(Arena *arena, const Fact *a, const Fact *b)
{
    /* What an empty one says of its items is vacuous. */
    Fact element = a->length == 0   ? *b->element
                   : b->length == 0 ? *a->element
                                    : fact_join(arena, a->element, b->element);
    if (a->length != b->length || a->length == UNKNOWN_LENGTH)
        return fact_of_container(arena, a->kind, element);
    Fact *items = NEW(arena, Fact, a->length);
    for (int i = 0; i < a->length; i++)
        items[i] = fact_join(arena, &a->items[i], &b->items[i]);
    return fact_of_items(arena, a->kind, element, items, a->length);
}

Fact fact_join(Arena *arena, const Fact *a, const Fact *b)
{
    if (a->kind != b->kind)
        return fact_unknown();
    if (a->element)
        return join_containers(arena, a, b);
    Fact joined = fact_without_values(arena, a);
    joined.type = a->type == b->type ? a->type : TYPE_UNKNOWN;
    joined.rank = a->rank == b->rank ? a->rank : UNKNOWN_RANK;
    for (int i = 0; i < joined.rank; i++)
        joined.dims[i] = dim_same(a->dims[i], b->dims[i]) ? a->dims[i] : dim_unknown();
    if (same_small_tensor(a->constant, b->constant))
        joined.constant = a->constant;
    if (a->symbolic && b->symbolic && a->type == b->type && facts_same_shape(a, b) &&
        dims_same((Dims){a->symbolic, symbolic_count(a)}, (Dims){b->symbolic, symbolic_count(b)}))
        joined.symbolic = a->symbolic;
    return joined;
}

static Dim *sharper_dims(Arena *arena, const Dim *a, const Dim *b, int count)
{
    Dim *dims = NEW(arena, Dim, count);
    for (int i = 0; i < count; i++)
        dims[i] = dim_sharper(a[i], b[i]);
    return dims;
}

static Fact meet_containers(Arena *arena, const Fact *a, const Fact *b)
{
    Fact met = a->length == UNKNOWN_LENGTH ? *b : *a;
    Fact element = fact_meet(arena, a->element, b->element);
    met.element = COPY(arena, Fact, &element, 1);
    if (a->length == b->length && a->length > 0) {
        Fact *items = NEW(arena, Fact, a->length);
        for (int i = 0; i < a->length; i++)
            items[i] = fact_meet(arena, &a->items[i], &b->items[i]);
        met.items = items;
    }
    return met;
}

Fact fact_meet(Arena *arena, const Fact *a, const Fact *b)
{
    if (a->kind != b->kind || a->constant || b->constant)
        return a->kind == FACT_UNKNOWN || (b->constant && !a->constant) ? *b : *a;
    if (a->element)
        return meet_containers(arena, a, b);
    Fact met = fact_has_rank(a) ? *a : *b;
    met.type = a->type ? a->type : b->type;
    met.fill = a->fill ? a->fill : b->fill;
    met.nonnegative = a->nonnegative || b->nonnegative;
    if (!fact_has_rank(a) || a->rank != b->rank)
        return met;
    met.dims = sharper_dims(arena, a->dims, b->dims, a->rank);
    if (b->symbolic && facts_same_shape(&met, b))
        met.symbolic = a->symbolic ? sharper_dims(arena, a->symbolic, b->symbolic, symbolic_count(a)) : b->symbolic;
    return met;
}

static bool dims_identical(const Dim *a, const Dim *b, int count)
{
    for (int i = 0; i < count; i++)
        if (a[i].offset != b[i].offset || a[i].polynomial != b[i].polynomial)
            return false;
    return true;
}

bool facts_identical(const Fact *a, const Fact *b)
{
    if (a->kind != b->kind || a->type != b->type || a->rank != b->rank || a->length != b->length ||
        a->constant != b->constant || a->fill != b->fill || a->nonnegative != b->nonnegative ||
        !a->symbolic != !b->symbolic || !dims_identical(a->dims, b->dims, a->rank))
        return false;
    for (int i = 0; i < a->length; i++)
        if (!facts_identical(&a->items[i], &b->items[i]))
            return false;
    return (!a->symbolic || dims_identical(a->symbolic, b->symbolic, symbolic_count(a))) &&
           (!a->element || facts_identical(a->element, b->element));
}

static Fact copy_fact(Arena *arena, const Fact *fact, bool retain)
{
    Fact copy = *fact;
    copy.dims = fact->rank > 0 ? COPY(arena, Dim, fact->dims, fact->rank) : NULL;
    copy.symbolic = fact->symbolic ? COPY(arena, Dim, fact->symbolic, symbolic_count(fact)) : NULL;
    copy.constant = retain ? tensor_retain(fact->constant) : tensor_hold(arena, fact->constant);
    copy.fill = retain ? tensor_retain(fact->fill) : tensor_hold(arena, fact->fill);
    if (fact->element) {
        Fact *parts = NEW(arena, Fact, 1 + (fact->length > 0 ? fact->length : 0));
        parts[0] = copy_fact(arena, fact->element, retain);
        for (int i = 0; i < fact->length; i++)
            parts[1 + i] = copy_fact(arena, &fact->items[i], retain);
        copy.element = parts;
        copy.items = parts + 1;
    }
    return copy;
}

Fact fact_copy(Arena *arena, const Fact *fact)
{
    return copy_fact(arena, fact, false);
}

Fact fact_retain(Arena *arena, const Fact *fact)
{
    return copy_fact(arena, fact, true);
}

void fact_release(const Fact *fact)
{
    tensor_release(fact->constant);
    tensor_release(fact->fill);
    for (int i = 0; i < fact->length; i++)
        fact_release(&fact->items[i]);
}

const char *fact_text(Arena *arena, const Fact *fact)
{
    enum { MOST_SHOWN = 32 };
    if (fact->element)
        return arena_format(arena, "%s(%s)", fact->kind == FACT_SEQUENCE ? "seq" : "optional",
                            fact_text(arena, fact->element));
    const char *text = element_name(fact->type);
    if (!fact_has_rank(fact))
        return fact->kind == FACT_TENSOR ? arena_format(arena, "%s[...]", text) : text;
    for (int i = 0; i < fact->rank && i <= MOST_SHOWN; i++)
        text =
            arena_format(arena, "%s%c%s", text, i ? ',' : '[', i < MOST_SHOWN ? dim_text(arena, fact->dims[i]) : "...");
    return fact->rank ? arena_format(arena, "%s]", text) : text;
}

const char *shape_text(Arena *arena, const Fact *fact)
{
    enum { LONGEST_SHOWN = 48 };
    Fact shown = fact_without_values(arena, fact);
    for (int axis = 0; axis < shown.rank; axis++) {
        Dim dim = shown.dims[axis];
        if (!dim_is_nameable(dim) || strlen(dim_text(arena, dim)) > LONGEST_SHOWN)
            shown.dims[axis] = dim_unknown();
    }
    return fact_text(arena, &shown);
}
