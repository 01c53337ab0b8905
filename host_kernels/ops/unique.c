/* Unique with counts: one pass through a hash table, and a sort of the distinct items alone if one is asked for. */
#include "host_kernels/loops/copy.h"
#include "host_kernels/loops/order.h"
#include "host_kernels/operator.h"
#include "src/base/table.h"
#include "src/tensor/parts.h"

#include <stdlib.h>

/* Which output holds what; the distinct items are always the first. NO_OUTPUT is past any node's last. */
typedef struct UniqueForm {
    int firsts, groups, counts;
    bool sorted;
} UniqueForm;

enum { NO_OUTPUT = 4, BLOCK = 1024, SLOTS_PER_GROUP = 4, FIRST_ROOM = 16, READ_AT_ONCE = 32 * BLOCK };

static const UniqueForm standard_form = {.firsts = 1, .groups = 2, .counts = 3, .sorted = true};
static const UniqueForm microsoft_form = {.firsts = NO_OUTPUT, .groups = 1, .counts = 2, .sorted = false};

static bool infer_unique(Call *call)
{
    const UniqueForm *form = call->op->detail;
    const Fact *data = call->in[0];
    if (form == &microsoft_form && !require_rank(call, 0, 1, 1))
        return false;
    Dim items = fact_count(data);
    if (!attr_find(call->attributes, "axis")) {
        output_rank(call, 0, 1);
    } else if (fact_has_rank(data)) {
        int axis;
        if (!checked_axis(call, attr_int(call->attributes, "axis", 0), data->rank, &axis))
            return false;
        items = data->dims[axis];
        output_shape_like(call, 0, data);
        call->out[0].dims[axis] = dim_unknown();
    }
    call->out[0].nonnegative = data->nonnegative;
    for (int i = 1; i < call->output_count; i++) {
        output_shape(call, i, DIMS(i == form->groups ? items : dim_unknown()));
        call->out[i].nonnegative = true;
    }
    return true;
}

/* The things to tell apart, one after another: each is `size` strings or numbers. A complex number counts as two. */
typedef struct Items {
    const char *data;
    ElementType type;
    int64_t count, size;
    const Tensor *in_file; /* a list of int64 that is read a part at a time, in place of `data` */
} Items;

/* A lone number's key is the number itself. Any other item's is a hash, which does not prove equality. */
static bool keys_are_exact(const Items *items)
{
    return items->size == 1 && items->type != TYPE_STRING;
}

static const void *part_of(const Items *items, int64_t item, int64_t part)
{
    return items->data + (item * items->size + part) * element_width(items->type);
}

/* False if there is a NaN. */
static bool item_keys(const Items *items, int64_t first, int64_t count, uint64_t *keys)
{
    if (keys_are_exact(items))
        return order_keys(items->type, part_of(items, first, 0), 1, count, keys);
    for (int64_t i = 0; i < count; i++) {
        keys[i] = 0;
        for (int64_t j = 0; j < items->size; j++) {
            const void *part = part_of(items, first + i, j);
            uint64_t key;
            if (items->type == TYPE_STRING)
                key = hash_bytes(((const String *)part)->data, ((const String *)part)->size, 0);
            else if (!order_keys(items->type, part, 1, 1, &key))
                return false;
            keys[i] = hash_mix(keys[i], key);
        }
    }
    return true;
}

static int compare_items(const Items *items, int64_t left, int64_t right)
{
    int order = 0;
    for (int64_t j = 0; order == 0 && j < items->size; j++) {
        uint64_t keys[2];
        if (items->type == TYPE_STRING) {
            order = string_compare(*(const String *)part_of(items, left, j), *(const String *)part_of(items, right, j));
        } else {
            order_keys(items->type, part_of(items, left, j), (right - left) * items->size, 2, keys);
            order = (keys[0] > keys[1]) - (keys[0] < keys[1]);
        }
    }
    return order;
}

/* What every item reads and writes of its group, side by side in the cache. */
typedef struct Tally {
    uint64_t key;
    int64_t size;
} Tally;

/* Sets of equal items, numbered as they are first seen. */
typedef struct Groups {
    int64_t count, room;
    Tally *tallies;
    int64_t *firsts;
    uint32_t *slots; /* a group's number plus one, or 0; small and sparse, to be in the cache and rarely collide */
} Groups;

static uint64_t slot_mask(const Groups *groups)
{
    return (uint64_t)groups->room * SLOTS_PER_GROUP - 1;
}

static uint64_t scramble(uint64_t key)
{
    const uint64_t golden = UINT64_C(0x9e3779b97f4a7c15);
    key *= golden;
    return (key ^ key >> 32) * golden >> 32;
}

/* Keys that differ only within the mask keep their distances, so a range of identifiers has no collisions. */
static uint64_t home_slot(uint64_t key, uint64_t mask)
{
    return (key + scramble(key & ~mask)) & mask;
}

/* The step depends on the key, or two such ranges that overlap would make one long queue. */
static uint64_t next_slot(uint64_t slot, uint64_t key, uint64_t mask)
{
    return (slot + (scramble(key) | 1)) & mask;
}

static bool make_room(Call *call, Groups *groups, int64_t needed)
{
    if (needed <= groups->room)
        return true;
    Groups grown = {.count = groups->count, .room = max_int(groups->room, FIRST_ROOM)};
    while (grown.room < needed)
        grown.room *= 2;
    if (grown.room > UINT32_MAX / SLOTS_PER_GROUP)
        return decline(call, "there are too many distinct items");
    grown.tallies = allocate_scratch(call, grown.room, sizeof *grown.tallies);
    grown.firsts = allocate_scratch(call, grown.room, sizeof *grown.firsts);
    grown.slots = allocate_scratch(call, grown.room * SLOTS_PER_GROUP, sizeof *grown.slots);
    if (!grown.tallies || !grown.firsts || !grown.slots)
        return false;
    for (int64_t group = 0; group < groups->count; group++) {
        grown.tallies[group] = groups->tallies[group];
        grown.firsts[group] = groups->firsts[group];
        uint64_t key = grown.tallies[group].key;
        uint64_t slot = home_slot(key, slot_mask(&grown));
        while (grown.slots[slot])
            slot = next_slot(slot, key, slot_mask(&grown));
        grown.slots[slot] = (uint32_t)group + 1;
    }
    *groups = grown;
    return true;
}

/* Finds or founds an item's group, for which there must be room. */
static int64_t find_group(Groups *groups, const Items *items, int64_t item, uint64_t key, int64_t *collisions)
{
    const uint64_t mask = slot_mask(groups);
    uint64_t slot = home_slot(key, mask);
    for (; groups->slots[slot]; slot = next_slot(slot, key, mask), ++*collisions) {
        int64_t group = groups->slots[slot] - 1;
        if (groups->tallies[group].key == key &&
            (keys_are_exact(items) || compare_items(items, groups->firsts[group], item) == 0))
            return group;
    }
    groups->tallies[groups->count].key = key;
    groups->firsts[groups->count] = item;
    groups->slots[slot] = (uint32_t)groups->count + 1;
    return groups->count++;
}

/* Adds each of a block of items to its group. Returns the number of collisions. */
static int64_t assign_groups(Groups *groups, const Items *items, int64_t first, int64_t count, const uint64_t *keys,
                             int64_t *assigned)
{
    const Groups table = *groups;
    const uint64_t mask = slot_mask(&table);
    const bool exact = keys_are_exact(items);
    /* Most items find their group at home. These loops have no branch, so their loads from memory overlap. */
    uint64_t homes[BLOCK];
    for (int i = 0; i < count; i++) {
        homes[i] = home_slot(keys[i], mask);
        __builtin_prefetch(&table.slots[homes[i]]);
    }
    for (int i = 0; i < count; i++) {
        assigned[i] = max_int(table.slots[homes[i]], 1) - 1;
        __builtin_prefetch(&table.tallies[assigned[i]]);
    }
    int strays[BLOCK];
    int stray_count = 0;
    for (int i = 0; i < count; i++) {
        strays[stray_count] = i;
        stray_count += !exact || table.count == 0 || table.tallies[assigned[i]].key != keys[i];
    }
    int64_t collisions = 0;
    for (int i = 0; i < stray_count; i++)
        assigned[strays[i]] = find_group(groups, items, first + strays[i], keys[strays[i]], &collisions);
    for (int i = 0; i < count; i++)
        table.tallies[assigned[i]].size++;
    return collisions;
}

/* `membership` is NULL, or takes each item's group. */
static bool find_groups(Call *call, const Items *items, Groups *groups, int64_t *membership)
{
    enum { STEPS_PER_COLLISION = 16 };
    int64_t *part = items->in_file ? NEW(call->arena, int64_t, READ_AT_ONCE) : NULL;
    for (int64_t first = 0; first < items->count; first += BLOCK) {
        uint64_t keys[BLOCK];
        int64_t unread[BLOCK];
        int64_t count = min_int(BLOCK, items->count - first);
        if (part && first % READ_AT_ONCE == 0)
            tensor_read_range(call->arena, items->in_file, first, min_int(READ_AT_ONCE, items->count - first), part);
        if (part)
            order_keys(TYPE_INT64, part + first % READ_AT_ONCE, 1, count, keys);
        else if (!item_keys(items, first, count, keys))
            return decline(call, "NaN equals nothing");
        if (!make_room(call, groups, groups->count + count))
            return false;
        int64_t collisions = assign_groups(groups, items, first, count, keys, membership ? membership + first : unread);
        if (!spend_work(call, collisions * STEPS_PER_COLLISION))
            return false;
    }
    return true;
}

typedef struct SortedGroup {
    Tally tally;
    int64_t first, group;
    const Items *items;
} SortedGroup;

static int compare_groups(const void *left, const void *right)
{
    const SortedGroup *a = left;
    const SortedGroup *b = right;
    return keys_are_exact(a->items) ? (a->tally.key > b->tally.key) - (a->tally.key < b->tally.key)
                                    : compare_items(a->items, a->first, b->first);
}

/* Numbers the groups anew, in ascending order. Their slots are then of no more use. */
static bool sort_groups(Call *call, const Items *items, Groups *groups, int64_t *membership)
{
    enum { STEPS_TO_SORT_ONE = 64 };
    SortedGroup *sorted = allocate_scratch(call, groups->count, sizeof *sorted);
    if (!sorted || !spend_work(call, saturating_mul(groups->count * items->size, STEPS_TO_SORT_ONE)))
        return false;
    for (int64_t group = 0; group < groups->count; group++)
        sorted[group] = (SortedGroup){groups->tallies[group], groups->firsts[group], group, items};
    qsort(sorted, (size_t)groups->count, sizeof *sorted, compare_groups);
    uint32_t *renumbered = groups->slots;
    for (int64_t i = 0; i < groups->count; i++) {
        renumbered[sorted[i].group] = (uint32_t)i;
        groups->firsts[i] = sorted[i].first;
        groups->tallies[i] = sorted[i].tally;
    }
    for (int64_t i = 0; membership && i < items->count; i++)
        membership[i] = renumbered[membership[i]];
    return true;
}

static Items items_along(Arena *arena, const Tensor *x, int axis)
{
    int64_t outer = tensor_span(x, 0, axis);
    int64_t inner = tensor_span(x, axis + 1, x->rank);
    Items items = {x->data, x->type, x->dims[axis], outer * inner};
    if (outer > 1) {
        Tensor *gathered = tensor_new(arena, x->type, tensor_dims(x));
        copy_transposed(arena, gathered, x, INTS(outer, items.count, inner), INTS(1, 0, 2));
        items.data = gathered->data;
    }
    if (element_info(x->type)->class == CLASS_COMPLEX) {
        items.type = x->type == TYPE_COMPLEX64 ? TYPE_FLOAT : TYPE_DOUBLE;
        items.size *= 2;
    }
    return items;
}

static bool output_groups(Call *call, int index, const Groups *groups)
{
    if (!output_wanted(call, index))
        return true;
    bool firsts = index == ((const UniqueForm *)call->op->detail)->firsts;
    Tensor *y = allocate_output(call, index, INTS(groups->count));
    for (int64_t i = 0; y && i < groups->count; i++)
        tensor_set_int(y, i, firsts ? groups->firsts[i] : groups->tallies[i].size);
    return y != NULL;
}

static bool eval_unique(Call *call)
{
    const UniqueForm *form = call->op->detail;
    const Tensor *x = call->x[0];
    int axis = attribute_axis(call, 0, x->rank);
    if (!attr_find(call->attributes, "axis"))
        x = tensor_view(call->arena, x, INTS(x->count));
    bool streams = x->type == TYPE_INT64 && x->rank == 1 && x->buffer->kind == BUFFER_FILE;
    x = streams ? x : tensor_load(call->arena, x);
    Items items = streams ? (Items){NULL, x->type, x->count, 1, x} : items_along(call->arena, x, axis);
    if (items.size == 0 && items.count > 0)
        return decline(call, "its items are empty");

    Groups groups = {0};
    int64_t *membership = output_wanted(call, form->groups) ? call->y[form->groups]->data : NULL;
    if (!find_groups(call, &items, &groups, membership))
        return false;
    if (attr_int(call->attributes, "sorted", form->sorted) && groups.count > 1 &&
        !sort_groups(call, &items, &groups, membership))
        return false;

    if (output_wanted(call, 0)) {
        int64_t *dims = COPY(call->arena, int64_t, x->dims, x->rank);
        dims[axis] = groups.count;
        Tensor *y = allocate_output(call, 0, (Ints){dims, x->rank});
        if (!y)
            return false;
        for (int64_t i = 0; streams && i < groups.count; i++)
            tensor_set_int(y, i, int_of_key(groups.tallies[i].key));
        if (!streams)
            pick_slices(call->arena->env, y, x, items.count, tensor_span(x, axis + 1, x->rank), groups.firsts,
                        groups.count);
    }
    return output_groups(call, form->firsts, &groups) && output_groups(call, form->counts, &groups);
}

const Operator unique_operators[] = {
    {OP_UNIQUE, 11, LOADS_ITS_INPUTS, infer_unique, eval_unique, &standard_form},
    {OP_MS_UNIQUE, 1, LOADS_ITS_INPUTS, infer_unique, eval_unique, &microsoft_form},
    {0},
};
