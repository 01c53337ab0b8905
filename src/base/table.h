/* Hashing, and a hash table of pointers. It cannot be iterated, so its order never reaches the output. */
#ifndef ONNXFOLD_BASE_TABLE_H
#define ONNXFOLD_BASE_TABLE_H

#include "src/base/arena.h"

uint64_t hash_bytes(const void *bytes, size_t size, uint64_t seed);
uint64_t hash_text(const char *text);
uint64_t hash_mix(uint64_t hash, uint64_t word);

typedef struct Slot {
    uint64_t hash;
    const void *key;
    void *item;
} Slot;

/* `(Table){arena}` is an empty one. */
typedef struct Table {
    Arena *arena;
    Slot *slots;
    size_t count, capacity;
} Table;

/* With NULL for `equal`, the hash alone is the key. */
typedef bool KeysEqual(const void *stored, const void *sought);

/* Makes room for this many entries in all, which saves growing step by step. */
void table_reserve(Table *table, size_t count);
void *table_get(const Table *table, uint64_t hash, const void *key, KeysEqual *equal);
/* The key's slot, valid until the next call. A new one has a NULL item and borrows `key`. */
Slot *table_slot(Table *table, uint64_t hash, const void *key, KeysEqual *equal);

/* Tables keyed by text, which they borrow. */
void *names_get(const Table *table, const char *name);
void **names_slot(Table *table, const char *name);

/* Tables keyed by address. */
void *address_get(const Table *table, const void *address);
void **address_slot(Table *table, const void *address);

#endif
