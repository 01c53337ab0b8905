#include "src/base/side_table.h"

#include <string.h>

void side_set(SideTable *table, size_t id, const void *item)
{
    if (id >= table->capacity) {
        size_t capacity = 2 * id + 64;
        void **items = NEW(table->arena, void *, capacity);
        if (table->capacity)
            memcpy(items, table->items, table->capacity * sizeof *items);
        table->items = items;
        table->capacity = capacity;
    }
    table->items[id] = (void *)item;
}
