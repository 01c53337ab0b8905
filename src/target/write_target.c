/* Writes a target as a file that needs no base. */
#include "src/target/target_file.h"

#include <jansson.h>

/* Jansson takes NULL for any argument and then fails, so one flag gathers every lack of memory. */
typedef struct Writer {
    Arena *arena;
    json_t *root;
    bool failed;
} Writer;

static void release_root(void *writer)
{
    json_decref(((Writer *)writer)->root);
}

/* Returns the value, which the object now owns, or NULL. */
static json_t *put(Writer *writer, json_t *object, const char *key, json_t *value)
{
    bool failed = json_object_set_new(object, key, value) != 0;
    writer->failed |= failed;
    return failed ? NULL : value;
}

static void put_names(Writer *writer, json_t *object, const char *key, Names names)
{
    json_t *list = put(writer, object, key, json_array());
    for (size_t i = 0; i < names.count; i++)
        writer->failed |= json_array_append_new(list, json_string(names.at[i])) != 0;
}

static Names types_but(Arena *arena, TypeSet missing)
{
    Names names = {0};
    for (ElementType type = TYPE_FLOAT; type < TYPE_COUNT; type++)
        if (!(missing & type_bit(type)))
            VEC_PUSH(arena, &names, element_name(type));
    return names;
}

static void put_operators(Writer *writer, const Target *target)
{
    Arena *arena = writer->arena;
    bool lists_present = target->lacks[OP_UNKNOWN] == ALL_TYPES;
    Names names = {0};
    for (OpKind kind = 1; kind < OP_COUNT; kind++)
        if ((target->lacks[kind] != ALL_TYPES) == lists_present)
            VEC_PUSH(arena, &names, qualified_op_name(arena, kind));
    for (size_t i = 0; i < target->custom_operators.count; i++)
        VEC_PUSH(arena, &names, target->custom_operators.at[i]);
    put_names(writer, writer->root, lists_present ? "operators" : "forbidden_operators", names);

    json_t *types = put(writer, writer->root, "operator_types", json_object());
    for (OpKind kind = 1; kind < OP_COUNT; kind++)
        if (target->lacks[kind] && target->lacks[kind] != ALL_TYPES)
            put_names(writer, types, qualified_op_name(arena, kind), types_but(arena, target->lacks[kind]));

    Names tolerated = {0};
    for (OpKind kind = 1; kind < OP_COUNT; kind++)
        if (target->tolerates[kind])
            VEC_PUSH(arena, &tolerated, qualified_op_name(arena, kind));
    if (tolerated.count)
        put_names(writer, writer->root, "tolerated_operators", tolerated);
}

char *target_as_json(Arena *scratch, const Target *target)
{
    Writer *writer = COPY(scratch, Writer, &(Writer){scratch}, 1);
    arena_defer(scratch, release_root, writer);
    json_t *root = writer->root = json_object();
    put(writer, root, "version", json_integer(TARGET_FILE_VERSION));
    if (target->opset)
        put(writer, root, "opset", json_integer(target->opset));
    if (target->max_opset)
        put(writer, root, "max_opset", json_integer(target->max_opset));
    put_operators(writer, target);
    if (target->lacks_types)
        put_names(writer, root, "types", types_but(scratch, target->lacks_types));
    if (target->max_rank)
        put(writer, root, "max_rank", json_integer(target->max_rank));
    if (target->lacks_scalars)
        put(writer, root, "scalars", json_false());
    put(writer, root, "fixed_shapes", json_boolean(target->needs_fixed_shapes));
    put(writer, root, "record_shapes", json_string(recording_name(target->recording)));
    put_names(writer, root, "skip_rules", target->skipped_rules);
    json_t *quirks = put(writer, root, "quirks", json_object());
    for (Quirk quirk = 0; quirk < QUIRK_COUNT; quirk++)
        put(writer, quirks, quirk_infos[quirk].name, json_boolean(has_quirk(target, quirk)));

    char *text = writer->failed ? NULL : json_dumps(root, JSON_INDENT(2) | JSON_ENSURE_ASCII);
    if (!text)
        env_fail(scratch->env, STATUS_NO_MEMORY, "out of memory");
    return text;
}
