/* What one algorithm knows of each node or value, by id. It grows as they are made. */
#ifndef ONNXFOLD_BASE_SIDE_TABLE_H
#define ONNXFOLD_BASE_SIDE_TABLE_H

#include "src/base/arena.h"

/* `(SideTable){arena}` is an empty one. The arena must not be rewound while the table is in use. */
typedef struct SideTable {
    Arena *arena;
    void **items;
    size_t capacity;
} SideTable;

/* NULL if nothing was set. */
static inline void *side_get(const SideTable *table, size_t id)
{
    return id < table->capacity ? table->items[id] : NULL;
}

void side_set(SideTable *table, size_t id, const void *item);

#endif
