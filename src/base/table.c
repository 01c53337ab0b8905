#include "src/base/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed)
{
    return size ? XXH3_64bits_withSeed(bytes, size, seed) : seed;
}

uint64_t hash_text(const char *text)
{
    return hash_bytes(text, strlen(text), 0);
}

uint64_t hash_mix(uint64_t hash, uint64_t word)
{
    return XXH3_64bits_withSeed(&word, sizeof word, hash);
}

/* A hash of 0 marks a free slot. */
static uint64_t nonzero(uint64_t hash)
{
    return hash ? hash : 1;
}

static inline Slot *probe(const Table *table, uint64_t hash, const void *key, KeysEqual *equal)
{
    size_t mask = table->capacity - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        Slot *slot = &table->slots[i];
        if (!slot->hash || (slot->hash == hash && (!equal || equal(slot->key, key))))
            return slot;
    }
}

static bool never_equal(const void *stored, const void *sought)
{
    (void)stored;
    (void)sought;
    return false;
}

void table_reserve(Table *table, size_t count)
{
    Table old = *table;
    size_t capacity = old.capacity ? old.capacity : 4;
    while (4 * count > 3 * capacity)
        capacity *= 2;
    if (capacity == old.capacity)
        return;
    table->slots = NEW(table->arena, Slot, capacity);
    table->capacity = capacity;
    for (size_t i = 0; i < old.capacity; i++)
        if (old.slots[i].hash)
            *probe(table, old.slots[i].hash, NULL, never_equal) = old.slots[i];
}

void *table_get(const Table *table, uint64_t hash, const void *key, KeysEqual *equal)
{
    return table->capacity ? probe(table, nonzero(hash), key, equal)->item : NULL;
}

Slot *table_slot(Table *table, uint64_t hash, const void *key, KeysEqual *equal)
{
    if (4 * table->count >= 3 * table->capacity)
        table_reserve(table, table->count + 1);
    Slot *slot = probe(table, nonzero(hash), key, equal);
    if (!slot->hash) {
        *slot = (Slot){nonzero(hash), key, NULL};
        table->count++;
    }
    return slot;
}

static bool same_name(const void *stored, const void *sought)
{
    return stored == sought || strcmp(stored, sought) == 0;
}

void *names_get(const Table *table, const char *name)
{
    return table_get(table, hash_text(name), name, same_name);
}

void **names_slot(Table *table, const char *name)
{
    return &table_slot(table, hash_text(name), name, same_name)->item;
}

static bool same_address(const void *stored, const void *sought)
{
    return stored == sought;
}

void *address_get(const Table *table, const void *address)
{
    return table_get(table, hash_mix(0, (uintptr_t)address), address, same_address);
}

void **address_slot(Table *table, const void *address)
{
    return &table_slot(table, hash_mix(0, (uintptr_t)address), address, same_address)->item;
}
