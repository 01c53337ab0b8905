#include "src/page/json.h"

#include "src/base/text.h"

static void release(void *root)
{
    json_decref(*(json_t **)root);
}

json_t *root_object(Arena *arena)
{
    json_t **root = NEW(arena, json_t *, 1);
    arena_defer(arena, release, root);
    if (!(*root = json_object()))
        env_fail(arena->env, STATUS_NO_MEMORY, "out of memory");
    return *root;
}

json_t *put_json(Arena *arena, json_t *parent, const char *key, json_t *value)
{
    if (key ? json_object_set_new(parent, key, value) : json_array_append_new(parent, value))
        env_fail(arena->env, STATUS_NO_MEMORY, "out of memory");
    return value;
}

void put_integer(Arena *arena, json_t *parent, const char *key, int64_t integer)
{
    put_json(arena, parent, key, json_integer(integer));
}

void put_text(Arena *arena, json_t *parent, const char *key, const char *text)
{
    ArenaMark mark = arena_mark(arena);
    if (text)
        put_json(arena, parent, key, json_string(printable(arena, text)));
    arena_rewind(arena, mark);
}
