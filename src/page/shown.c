#include "src/page/shown.h"

#include <inttypes.h>
#include <string.h>

enum { MOST_ITEMS = 8, LONGEST_STRING = 80 };

static const char *bracketed(Arena *arena, Names items)
{
    return arena_format(arena, "[%s]", join_names(arena, items, MOST_ITEMS));
}

static const char *list_of_ints(Arena *arena, Ints ints)
{
    Names items = {0};
    for (int i = 0; i < ints.count; i++)
        VEC_PUSH(arena, &items, arena_format(arena, "%" PRId64, ints.at[i]));
    return bracketed(arena, items);
}

const char *shown_elements(Arena *arena, const Tensor *tensor)
{
    if (!tensor || tensor->type != TYPE_INT64 || tensor->rank > 1 || tensor->count > MOST_ITEMS || !tensor->data)
        return NULL;
    return tensor->rank ? list_of_ints(arena, (Ints){tensor->data, (int)tensor->count})
                        : arena_format(arena, "%" PRId64, tensor_int(tensor, 0));
}

/* A long one may be a compiled model. */
static const char *shown_string(Arena *arena, String string)
{
    return string.size > LONGEST_STRING ? counted(arena, (int64_t)string.size, "byte")
                                        : arena_text(arena, string.data, string.size);
}

static const char *list_of_strings(Arena *arena, Strings strings)
{
    Names items = {0};
    for (int i = 0; i < strings.count; i++)
        VEC_PUSH(arena, &items, shown_string(arena, strings.at[i]));
    return bracketed(arena, items);
}

static const char *shown_tensor(Arena *arena, const Tensor *tensor)
{
    const char *elements = shown_elements(arena, tensor);
    Fact fact = tensor ? fact_of_tensor(arena, tensor) : fact_unknown();
    return elements ? elements : shape_text(arena, &fact);
}

const char *shown_attribute(Arena *arena, const Node *node, const Attribute *attribute)
{
    /* Trees, vocabularies and linear models keep what they have learned in lists. */
    int most = *node->domain ? 0 : MOST_ITEMS;
    switch (attribute->type) {
    case ATTRIBUTE_INT:
        return node->kind == OP_CAST && strcmp(attribute->name, "to") == 0
                   ? element_name(element_type_of(attribute->i))
                   : arena_format(arena, "%" PRId64, attribute->i);
    case ATTRIBUTE_FLOAT:
        return arena_format(arena, "%g", (double)attribute->f);
    case ATTRIBUTE_STRING:
        return shown_string(arena, attribute->s);
    case ATTRIBUTE_INTS:
        return attribute->ints.count > most ? counted(arena, attribute->ints.count, "integer")
                                            : list_of_ints(arena, attribute->ints);
    case ATTRIBUTE_STRINGS:
        return attribute->strings.count > most ? counted(arena, attribute->strings.count, "string")
                                               : list_of_strings(arena, attribute->strings);
    case ATTRIBUTE_FLOATS:
        return counted(arena, attribute->floats.count, "float");
    case ATTRIBUTE_TENSOR:
    case ATTRIBUTE_SPARSE_TENSOR:
        return shown_tensor(arena, attribute->tensor);
    case ATTRIBUTE_GRAPH:
    case ATTRIBUTE_GRAPHS:
        return counted(arena, attribute->graphs.count, "graph");
    default:
        return "not shown";
    }
}
