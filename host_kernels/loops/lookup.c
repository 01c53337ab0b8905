#include "host_kernels/loops/lookup.h"

#include "host_kernels/loops/order.h"

#include <string.h>

Tensor *tensor_of_attribute(Arena *arena, const Attribute *attribute)
{
    Tensor *tensor;
    switch (attribute->type) {
    case ATTRIBUTE_INT:
        return tensor_of_ints(arena, TYPE_INT64, NO_INTS, &attribute->i);
    case ATTRIBUTE_INTS:
        return tensor_of_ints(arena, TYPE_INT64, INTS(attribute->ints.count), attribute->ints.at);
    case ATTRIBUTE_FLOAT:
        tensor = tensor_new(arena, TYPE_FLOAT, NO_INTS);
        memcpy(tensor->data, &attribute->f, sizeof(float));
        return tensor;
    case ATTRIBUTE_FLOATS:
        tensor = tensor_new(arena, TYPE_FLOAT, INTS(attribute->floats.count));
        for (int i = 0; i < attribute->floats.count; i++)
            memcpy(tensor_at(tensor, i), &attribute->floats.at[i], sizeof(float));
        return tensor;
    case ATTRIBUTE_STRING:
        tensor = tensor_new(arena, TYPE_STRING, NO_INTS);
        *(String *)tensor->data = attribute->s;
        return tensor;
    case ATTRIBUTE_STRINGS:
        tensor = tensor_new(arena, TYPE_STRING, INTS(attribute->strings.count));
        for (int i = 0; i < attribute->strings.count; i++)
            ((String *)tensor->data)[i] = attribute->strings.at[i];
        return tensor;
    default:
        return attribute->tensor;
    }
}

const Tensor *first_attribute(Call *call, const char *const *names)
{
    for (; *names; names++) {
        const Attribute *attribute = attr_find(call->attributes, *names);
        const Tensor *tensor = attribute ? tensor_of_attribute(call->arena, attribute) : NULL;
        if (attribute)
            return tensor ? tensor_load(call->arena, tensor) : NULL;
    }
    return NULL;
}

typedef struct Entry {
    String key;
    int64_t position;
} Entry;

static bool same_key(const void *stored, const void *sought)
{
    return string_equal(*(const String *)stored, *(const String *)sought);
}

Lookup lookup_new(Arena *arena)
{
    return (Lookup){.table = {arena}};
}

void lookup_add(Lookup *lookup, String key, int64_t position)
{
    Entry *entry = NEW(lookup->table.arena, Entry, 1);
    *entry = (Entry){{arena_text(lookup->table.arena, key.data, key.size), key.size}, position};
    Slot *slot = table_slot(&lookup->table, hash_bytes(key.data, key.size, 0), &entry->key, same_key);
    lookup->repeats |= slot->item != NULL;
    slot->item = entry;
}

int64_t lookup_find(const Lookup *lookup, String key)
{
    const Entry *entry = table_get(&lookup->table, hash_bytes(key.data, key.size, 0), &key, same_key);
    return entry ? entry->position : NOT_FOUND;
}

String key_of_ints(Ints ints)
{
    return (String){(const char *)ints.at, (size_t)ints.count * sizeof *ints.at};
}

static String element_key(const Tensor *tensor, int64_t index, uint64_t *number)
{
    if (tensor->type == TYPE_STRING)
        return *(const String *)tensor_at(tensor, index);
    if (!order_keys(tensor->type, tensor_at(tensor, index), 1, 1, number))
        *number = UINT64_MAX; /* above infinity, so that of no number */
    return (String){(const char *)number, sizeof *number};
}

Lookup lookup_of_elements(Arena *arena, const Tensor *keys)
{
    Lookup lookup = lookup_new(arena);
    for (int64_t i = 0; i < keys->count; i++)
        lookup_add(&lookup, element_key(keys, i, &(uint64_t){0}), i);
    return lookup;
}

int64_t lookup_element(const Lookup *lookup, const Tensor *tensor, int64_t index)
{
    return lookup_find(lookup, element_key(tensor, index, &(uint64_t){0}));
}
