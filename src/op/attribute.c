#include "src/op/attribute.h"

#include "src/base/table.h"
#include "src/tensor/compare.h"

#include <math.h>
#include <string.h>

Attribute int_attribute(const char *name, int64_t value)
{
    return (Attribute){.name = name, .type = ATTRIBUTE_INT, .i = value};
}

Attribute float_attribute(const char *name, float value)
{
    return (Attribute){.name = name, .type = ATTRIBUTE_FLOAT, .f = value};
}

Attribute text_attribute(const char *name, const char *value)
{
    return (Attribute){.name = name, .type = ATTRIBUTE_STRING, .s = string_of(value)};
}

Attribute ints_attribute(const char *name, Ints value)
{
    return (Attribute){.name = name, .type = ATTRIBUTE_INTS, .ints = value};
}

Attribute tensor_attribute(const char *name, const Tensor *value)
{
    return (Attribute){.name = name, .type = ATTRIBUTE_TENSOR, .tensor = (Tensor *)value};
}

const Attribute *attr_find(Attributes list, const char *name)
{
    for (int i = 0; i < list.count; i++)
        if (strcmp(list.at[i].name, name) == 0)
            return &list.at[i];
    return NULL;
}

static const Attribute *find_typed(Attributes list, const char *name, AttributeType type)
{
    const Attribute *found = attr_find(list, name);
    return found && found->type == type ? found : NULL;
}

int64_t attr_int(Attributes list, const char *name, int64_t fallback)
{
    const Attribute *found = find_typed(list, name, ATTRIBUTE_INT);
    return found ? found->i : fallback;
}

float attr_float(Attributes list, const char *name, float fallback)
{
    const Attribute *found = find_typed(list, name, ATTRIBUTE_FLOAT);
    return found ? found->f : fallback;
}

String attr_string(Attributes list, const char *name, const char *fallback)
{
    const Attribute *found = find_typed(list, name, ATTRIBUTE_STRING);
    return found ? found->s : string_of(fallback);
}

Ints attr_ints(Attributes list, const char *name)
{
    const Attribute *found = find_typed(list, name, ATTRIBUTE_INTS);
    return found ? found->ints : NO_INTS;
}

Floats attr_floats(Attributes list, const char *name)
{
    const Attribute *found = find_typed(list, name, ATTRIBUTE_FLOATS);
    return found ? found->floats : (Floats){NULL, 0};
}

Strings attr_strings(Attributes list, const char *name)
{
    const Attribute *found = find_typed(list, name, ATTRIBUTE_STRINGS);
    return found ? found->strings : (Strings){NULL, 0};
}

static bool holds_tensor(const Attribute *attribute)
{
    return attribute->type == ATTRIBUTE_TENSOR || attribute->type == ATTRIBUTE_SPARSE_TENSOR;
}

Tensor *attr_tensor(Attributes list, const char *name)
{
    const Attribute *found = attr_find(list, name);
    return found && holds_tensor(found) ? found->tensor : NULL;
}

Graph *attr_graph(Attributes list, const char *name)
{
    const Attribute *found = find_typed(list, name, ATTRIBUTE_GRAPH);
    return found && found->graphs.count == 1 ? found->graphs.at[0] : NULL;
}

int attr_choice(Attributes list, const char *name, const char *const *choices)
{
    String given = attr_string(list, name, choices[0]);
    for (int i = 0; choices[i]; i++)
        if (string_equal(given, string_of(choices[i])))
            return i;
    return -1;
}

/* Runtimes keep an epsilon or a mask in float, and a bound may well lie past every number. */
static bool is_coefficient(const Attribute *attribute)
{
    static const char *const others[] = {"epsilon", "mask_filter_value", "seed", "momentum", "clip", "min", "max"};
    for (int i = 0; i < COUNT_OF(others); i++)
        if (strcmp(attribute->name, others[i]) == 0)
            return false;
    return attribute->type == ATTRIBUTE_FLOAT && isfinite(attribute->f);
}

double coefficient_beyond(Attributes list, ElementType type)
{
    double largest = 0;
    for (int i = 0; i < list.count; i++) {
        double size = is_coefficient(&list.at[i]) ? fabsf(list.at[i].f) : 0;
        if (size > real_max(type) || size < real_min(type))
            largest = fmax(largest, size);
    }
    return largest;
}

Attributes attributes_copy(Arena *arena, Attributes list)
{
    Attribute *copies = COPY(arena, Attribute, list.at, list.count);
    for (Attribute *copy = copies; copy < copies + list.count; copy++) {
        if (holds_tensor(copy))
            tensor_hold(arena, copy->tensor);
        else if (copy->type == ATTRIBUTE_INTS)
            copy->ints.at = COPY(arena, int64_t, copy->ints.at, copy->ints.count);
        else if (copy->type == ATTRIBUTE_FLOATS)
            copy->floats.at = COPY(arena, float, copy->floats.at, copy->floats.count);
        else if (copy->type == ATTRIBUTE_STRING)
            copy->s.data = arena_text(arena, copy->s.data, copy->s.size);
    }
    return (Attributes){copies, list.count};
}

Attributes attributes_with(Arena *arena, Attributes list, Attribute attribute)
{
    const Attribute *old = attr_find(list, attribute.name);
    Attribute *items = NEW(arena, Attribute, list.count + 1);
    for (int i = 0; i < list.count; i++)
        items[i] = list.at[i];
    items[old ? old - list.at : list.count] = attribute;
    return (Attributes){items, list.count + !old};
}

Attributes attributes_without(Arena *arena, Attributes list, const char *name)
{
    Attribute *items = NEW(arena, Attribute, list.count);
    int count = 0;
    for (int i = 0; i < list.count; i++)
        if (strcmp(list.at[i].name, name) != 0)
            items[count++] = list.at[i];
    return (Attributes){items, count};
}

/* The value as bytes, where it is that simple. */
static bool plain_bytes(const Attribute *attribute, String *bytes)
{
    switch (attribute->type) {
    case ATTRIBUTE_INT:
        *bytes = (String){(const char *)&attribute->i, sizeof attribute->i};
        return true;
    case ATTRIBUTE_FLOAT:
        *bytes = (String){(const char *)&attribute->f, sizeof attribute->f};
        return true;
    case ATTRIBUTE_STRING:
        *bytes = attribute->s;
        return true;
    case ATTRIBUTE_INTS:
        *bytes = (String){(const char *)attribute->ints.at, (size_t)attribute->ints.count * sizeof(int64_t)};
        return true;
    case ATTRIBUTE_FLOATS:
        *bytes = (String){(const char *)attribute->floats.at, (size_t)attribute->floats.count * sizeof(float)};
        return true;
    default:
        return false;
    }
}

static bool values_equal(const Attribute *a, const Attribute *b)
{
    String left;
    String right;
    if (plain_bytes(a, &left) && plain_bytes(b, &right))
        return string_equal(left, right);
    if (holds_tensor(a))
        return a->tensor && b->tensor && tensor_equal(a->tensor, b->tensor);
    if (a->type != ATTRIBUTE_STRINGS || a->strings.count != b->strings.count)
        return false;
    for (int i = 0; i < a->strings.count; i++)
        if (!string_equal(a->strings.at[i], b->strings.at[i]))
            return false;
    return true;
}

bool attributes_equal(Attributes a, Attributes b)
{
    if (a.count != b.count)
        return false;
    for (int i = 0; i < a.count; i++) {
        const Attribute *other = find_typed(b, a.at[i].name, a.at[i].type);
        if (!other || !values_equal(&a.at[i], other))
            return false;
    }
    return true;
}

uint64_t attributes_hash(Attributes list)
{
    uint64_t sum = 0;
    for (int i = 0; i < list.count; i++) {
        const Attribute *attribute = &list.at[i];
        uint64_t hash = hash_text(attribute->name);
        String bytes;
        if (plain_bytes(attribute, &bytes))
            hash = hash_bytes(bytes.data, bytes.size, hash);
        else if (holds_tensor(attribute) && attribute->tensor)
            hash = hash_mix(hash, tensor_quick_hash(attribute->tensor));
        sum += hash;
    }
    return sum;
}
