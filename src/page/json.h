/* Jansson's values, in the care of an arena. Each function fails through the Env, and makes a model's text printable.
 */
#ifndef ONNXFOLD_PAGE_JSON_H
#define ONNXFOLD_PAGE_JSON_H

#include "src/base/arena.h"

#include <jansson.h>

/* An object that lasts as long as the arena. */
json_t *root_object(Arena *arena);

/* Each adds to an object, or with a NULL key to an array, which then owns the value. */
json_t *put_json(Arena *arena, json_t *parent, const char *key, json_t *value);
void put_integer(Arena *arena, json_t *parent, const char *key, int64_t integer);
/* Adds nothing for NULL. */
void put_text(Arena *arena, json_t *parent, const char *key, const char *text);

#endif
