/* Reads a target file. It is refused as a bad argument, or is shown as a file that reads back as the same. */
#include "tests/fuzz/fuzz.h"

#include "src/target/target_file.h"
#include "tests/fuzz/file.h"

#include <string.h>

static const char *shown(const FileTrial *trial)
{
    Target target = load_target(trial->arena, trial->path);
    char *json = target_as_json(trial->arena, &target);
    arena_defer(trial->arena, free, json);
    return json;
}

static const char *first;
static bool read_back;

static void read_again(void *trial)
{
    read_back = strcmp(first, shown(trial)) == 0;
}

static void read_input(void *trial)
{
    first = shown(trial);
    read_back = false;
    try_as_file((const uint8_t *)first, strlen(first), read_again);
    if (!read_back)
        abort();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (memchr(data, '/', size)) /* "base" may name a file, which must not be in another folder */
        return -1;
    return try_as_file(data, size, read_input);
}
