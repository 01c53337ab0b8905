#include "src/base/ints.h"

#include "src/base/checked.h"

#include <string.h>

bool ints_equal(Ints a, Ints b)
{
    return a.count == b.count && (a.count == 0 || memcmp(a.at, b.at, (size_t)a.count * sizeof *a.at) == 0);
}

bool ints_contain(Ints list, int64_t item)
{
    for (int i = 0; i < list.count; i++)
        if (list.at[i] == item)
            return true;
    return false;
}

int64_t ints_product(Ints list)
{
    int64_t product = 1;
    for (int i = 0; i < list.count; i++)
        product = saturating_mul(product, list.at[i]);
    return product;
}

Ints ints_slice(Ints list, int from, int to)
{
    return from < to ? (Ints){list.at + from, to - from} : NO_INTS;
}

Ints ints_range(Arena *arena, int from, int to)
{
    int count = to > from ? to - from : 0;
    int64_t *items = NEW(arena, int64_t, count);
    for (int i = 0; i < count; i++)
        items[i] = from + i;
    return (Ints){items, count};
}

bool normalize_axis(int64_t axis, int rank, int *normal)
{
    if (axis < -(int64_t)rank || axis >= rank)
        return false;
    *normal = (int)(axis < 0 ? axis + rank : axis);
    return true;
}

bool normalize_axes(Arena *arena, Ints axes, int rank, Ints *normal)
{
    if (axes.count > rank)
        return false;
    int64_t *items = NEW(arena, int64_t, axes.count);
    bool *seen = NEW(arena, bool, rank);
    for (int i = 0; i < axes.count; i++) {
        int axis;
        if (!normalize_axis(axes.at[i], rank, &axis) || seen[axis])
            return false;
        seen[axis] = true;
        items[i] = axis;
    }
    *normal = (Ints){items, axes.count};
    return true;
}

String string_of(const char *text)
{
    return (String){text, strlen(text)};
}

bool string_equal(String a, String b)
{
    return a.size == b.size && string_compare(a, b) == 0;
}

int string_compare(String a, String b)
{
    size_t common = a.size < b.size ? a.size : b.size;
    int order = common ? memcmp(a.data, b.data, common) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}
