/* Reads a target file, and those that it is based on. */
#include "src/os/path.h"
#include "src/target/built_in.h"
#include "src/target/target_file.h"
#include "src/tensor/source.h"

#include <jansson.h>
#include <string.h>
#include <strings.h>

enum { LARGEST_FILE = 1 << 20, MOST_BASES = 16 };

typedef struct Reader {
    Arena *arena;
    const char *path;
    const char *key; /* that is being read */
    int depth;       /* the files that are based on this one */
    Target target;
} Reader;

static Target load_at_depth(Arena *arena, const char *name, int depth);

static PRINTF_LIKE(2) _Noreturn void refuse(const Reader *reader, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *message = arena_vformat(reader->arena, format, arguments);
    va_end(arguments);
    env_fail(reader->arena->env, STATUS_BAD_ARGUMENT, "%s: %s", reader->path, message);
}

static _Noreturn void refuse_name(const Reader *reader, const char *noun, const char *name, Names known)
{
    refuse(reader, "there is no %s \"%s\"%s", noun, name, suggest_names(reader->arena, name, known));
}

static void expect(const Reader *reader, bool holds, const char *form)
{
    if (!holds)
        refuse(reader, "\"%s\" takes %s", reader->key, form);
}

/* ---- Values ---- */

static const char *text_of(const Reader *reader, const json_t *value, const char *form)
{
    expect(reader, json_is_string(value), form);
    return arena_format(reader->arena, "%s", json_string_value(value));
}

static Names names_of(const Reader *reader, const json_t *list)
{
    Names names = {0};
    expect(reader, json_is_array(list), "a list of names");
    for (size_t i = 0; i < json_array_size(list); i++)
        VEC_PUSH(reader->arena, &names, text_of(reader, json_array_get(list, i), "a list of names"));
    return names;
}

static int integer_of(const Reader *reader, const json_t *value, int least, int most)
{
    double number = json_number_value(value);
    expect(reader, json_is_number(value) && number >= least && number <= most && number == (int)number,
           arena_format(reader->arena, "a whole number from %d to %d", least, most));
    return (int)number;
}

/* Those that the list leaves out. */
static TypeSet types_missing_from(const Reader *reader, const json_t *list)
{
    Names names = names_of(reader, list), known = {0};
    TypeSet missing = 0;
    for (ElementType type = TYPE_FLOAT; type < TYPE_COUNT; type++) {
        VEC_PUSH(reader->arena, &known, element_name(type));
        missing |= type_bit(type);
    }
    for (size_t i = 0; i < names.count; i++) {
        ElementType type = element_type_named(names.at[i]);
        if (!type)
            refuse_name(reader, "element type", names.at[i], known);
        missing &= ~type_bit(type);
    }
    return missing;
}

/* "Gelu" is the standard operator, and "com.microsoft.Gelu" the other. OP_UNKNOWN if there is none. */
static OpKind operator_named(Arena *arena, const char *name)
{
    const char *dot = strrchr(name, '.');
    if (dot) {
        Domain domain = domain_named(arena_text(arena, name, (size_t)(dot - name)));
        return domain < DOMAIN_COUNT ? op_named(domain, dot + 1) : OP_UNKNOWN;
    }
    OpKind kind = OP_UNKNOWN;
    for (Domain domain = DOMAIN_ONNX; !kind && domain < DOMAIN_COUNT; domain++)
        kind = op_named(domain, name);
    return kind;
}

static OpKind known_operator(const Reader *reader, const char *name)
{
    OpKind kind = operator_named(reader->arena, name);
    if (kind)
        return kind;
    Names known = {0};
    for (kind = 1; kind < OP_COUNT; kind++)
        VEC_PUSH(reader->arena, &known, qualified_op_name(reader->arena, kind));
    refuse_name(reader, "operator", name, known);
}

static bool is_custom_operator(Arena *arena, const char *name)
{
    const char *dot = strrchr(name, '.');
    return dot && !operator_named(arena, name) &&
           domain_named(arena_text(arena, name, (size_t)(dot - name))) != DOMAIN_ONNX;
}

static bool is_path(const char *name)
{
    const char *dot = strrchr(name, '.');
    return has_separator(name) || (dot && strcasecmp(dot, ".json") == 0);
}

/* ---- Keys ---- */

static void read_description(Reader *reader, json_t *value)
{
    text_of(reader, value, "a text");
}

static void read_base(Reader *reader, json_t *value)
{
    const char *base = text_of(reader, value, "a target's name or a file's path");
    int folder_length = (int)(path_file_name(reader->path) - reader->path);
    if (is_path(base) && !path_is_absolute(base))
        base = arena_format(reader->arena, "%.*s%s", folder_length, reader->path, base);
    if (reader->depth == MOST_BASES)
        refuse(reader, "its bases are more than %d deep, or go round in a circle", MOST_BASES);
    reader->target = load_at_depth(reader->arena, base, reader->depth + 1);
}

static void read_opset(Reader *reader, json_t *value)
{
    reader->target.opset = integer_of(reader, value, OLDEST_CONVERTED_OPSET, domain_infos[DOMAIN_ONNX].newest_opset);
}

static void read_max_opset(Reader *reader, json_t *value)
{
    reader->target.max_opset =
        integer_of(reader, value, OLDEST_CONVERTED_OPSET, domain_infos[DOMAIN_ONNX].newest_opset);
}

/* An operator that the base has too keeps the base's types. */
static void read_operators(Reader *reader, json_t *value)
{
    Target *target = &reader->target;
    Names names = names_of(reader, value);
    bool listed[OP_COUNT] = {0};
    target->custom_operators = (Names){0};
    for (size_t i = 0; i < names.count; i++) {
        if (is_custom_operator(reader->arena, names.at[i]))
            VEC_PUSH(reader->arena, &target->custom_operators, names.at[i]);
        else
            listed[known_operator(reader, names.at[i])] = true;
    }
    for (OpKind kind = OP_UNKNOWN; kind < OP_COUNT; kind++)
        if (!listed[kind] || target->lacks[kind] == ALL_TYPES)
            set_missing_types(target, kind, listed[kind] ? 0 : ALL_TYPES);
}

static void read_operator_types(Reader *reader, json_t *value)
{
    const char *name;
    json_t *types;
    expect(reader, json_is_object(value), "an object such as {\"Gemm\": [\"float\"]}");
    json_object_foreach (value, name, types)
        set_missing_types(&reader->target, known_operator(reader, name), types_missing_from(reader, types));
}

static void read_forbidden_operators(Reader *reader, json_t *value)
{
    Names names = names_of(reader, value);
    for (size_t i = 0; i < names.count; i++)
        set_missing_types(&reader->target, known_operator(reader, names.at[i]), ALL_TYPES);
}

static void read_tolerated_operators(Reader *reader, json_t *value)
{
    Names names = names_of(reader, value);
    memset(reader->target.tolerates, 0, sizeof reader->target.tolerates);
    for (size_t i = 0; i < names.count; i++)
        reader->target.tolerates[known_operator(reader, names.at[i])] = true;
}

static void read_types(Reader *reader, json_t *value)
{
    reader->target.lacks_types = types_missing_from(reader, value);
}

static void read_max_rank(Reader *reader, json_t *value)
{
    reader->target.max_rank = integer_of(reader, value, 1, INT16_MAX);
}

static void read_scalars(Reader *reader, json_t *value)
{
    expect(reader, json_is_boolean(value), "true or false");
    reader->target.lacks_scalars = json_is_false(value);
}

static void read_fixed_shapes(Reader *reader, json_t *value)
{
    expect(reader, json_is_boolean(value), "true or false");
    reader->target.needs_fixed_shapes = json_is_true(value);
}

static void read_record_shapes(Reader *reader, json_t *value)
{
    static const char form[] = "\"all\", \"fixed\" or \"none\"";
    const char *word = text_of(reader, value, form);
    Recording recording = RECORD_ALL;
    while (recording <= RECORD_NONE && strcasecmp(word, recording_name(recording)) != 0)
        recording++;
    expect(reader, recording <= RECORD_NONE, form);
    reader->target.recording = recording;
}

static void read_skip_rules(Reader *reader, json_t *value)
{
    reader->target.skipped_rules = names_of(reader, value);
}

static Quirk known_quirk(const Reader *reader, const char *name)
{
    Names known = {0};
    for (Quirk quirk = 0; quirk < QUIRK_COUNT; quirk++) {
        if (strcmp(quirk_infos[quirk].name, name) == 0)
            return quirk;
        VEC_PUSH(reader->arena, &known, quirk_infos[quirk].name);
    }
    refuse_name(reader, "quirk", name, known);
}

static void read_quirks(Reader *reader, json_t *value)
{
    static const char form[] = "an object such as {\"gru-needs-state\": false}";
    const char *name;
    json_t *present;
    expect(reader, json_is_object(value), form);
    json_object_foreach (value, name, present) {
        expect(reader, json_is_boolean(present), form);
        reader->target.quirks[known_quirk(reader, name)] = json_is_true(present) ? QUIRK_PRESENT : QUIRK_ABSENT;
    }
}

/* They are read in this order, whatever the file's, so a later one overrides an earlier. */
static const struct {
    const char *name;
    void (*read)(Reader *reader, json_t *value);
} keys[] = {
    {"description", read_description},
    {"base", read_base},
    {"opset", read_opset},
    {"max_opset", read_max_opset},
    {"operators", read_operators},
    {"operator_types", read_operator_types},
    {"forbidden_operators", read_forbidden_operators},
    {"tolerated_operators", read_tolerated_operators},
    {"types", read_types},
    {"max_rank", read_max_rank},
    {"scalars", read_scalars},
    {"fixed_shapes", read_fixed_shapes},
    {"record_shapes", read_record_shapes},
    {"skip_rules", read_skip_rules},
    {"quirks", read_quirks},
};

/* ---- Files ---- */

static void release_json(void *holder)
{
    json_decref(*(json_t **)holder);
}

/* The slips that people make, which Jansson words as a wrong token. `end` is where it stopped, just past that token. */
static const char *syntax_error(const char *text, const char *end, const json_error_t *error)
{
    if (end == text || json_error_code(error) != json_error_invalid_syntax)
        return *text ? error->text : "the file is empty";
    char token = *--end;
    while (end > text && strchr(" \t\r\n", end[-1]))
        end--;
    if ((token == '}' || token == ']') && end > text && end[-1] == ',')
        return "it closes a list or an object after a trailing comma";
    return token == '/' || token == '#' ? "JSON has no comments; put the text in \"description\"" : error->text;
}

/* It lasts as long as the arena. */
static json_t *parse_file(const Reader *reader)
{
    Env *env = reader->arena->env;
    const Source *source = source_open(env, reader->path, false);
    if (source->size > LARGEST_FILE)
        refuse(reader, "it is larger than 1 MiB, which is the limit for a target file");
    char *text = NEW(reader->arena, char, source->size + 1);
    source_read(env, source, 0, (size_t)source->size, text);
    if (strncmp(text, "\xff\xfe", 2) == 0 || strncmp(text, "\xfe\xff", 2) == 0)
        refuse(reader, "it is UTF-16; save it as UTF-8");
    size_t byte_order_mark = strncmp(text, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    text += byte_order_mark;

    json_t **root = NEW(reader->arena, json_t *, 1);
    json_error_t error;
    arena_defer(reader->arena, release_json, root);
    *root = json_loadb(text, (size_t)source->size - byte_order_mark, JSON_REJECT_DUPLICATES, &error);
    if (!*root && json_error_code(&error) == json_error_out_of_memory)
        env_fail(env, STATUS_NO_MEMORY, "out of memory");
    if (!*root)
        refuse(reader, "line %d is not valid JSON: %s", error.line, syntax_error(text, text + error.position, &error));
    return *root;
}

static void check_version(const Reader *reader, const json_t *root)
{
    const json_t *version = json_object_get(root, "version");
    if (!version)
        refuse(reader, "a target file is an object with \"version\": %d", TARGET_FILE_VERSION);
    if (!json_is_number(version))
        refuse(reader, "\"version\" takes a number, without quotes");
    if (json_number_value(version) != TARGET_FILE_VERSION)
        refuse(reader, "it has version %g, and this onnxfold reads version %d", json_number_value(version),
               TARGET_FILE_VERSION);
}

static void check_keys(const Reader *reader, json_t *root)
{
    Names known = {0};
    VEC_PUSH(reader->arena, &known, "version");
    for (int i = 0; i < COUNT_OF(keys); i++)
        VEC_PUSH(reader->arena, &known, keys[i].name);
    const char *key;
    const json_t *value;
    json_object_foreach (root, key, value)
        if (!names_contain(known, key))
            refuse_name(reader, "key", key, known);
}

static Target read_file(Arena *arena, const char *path, int depth)
{
    Reader reader = {arena, arena_format(arena, "%s", path), .depth = depth};
    json_t *root = parse_file(&reader);
    check_version(&reader, root);
    check_keys(&reader, root);
    for (int i = 0; i < COUNT_OF(keys); i++) {
        reader.key = keys[i].name;
        json_t *value = json_object_get(root, reader.key);
        if (value)
            keys[i].read(&reader, value);
    }
    reader.target.name = reader.path;
    VEC_PUSH(arena, &reader.target.files, reader.path);
    return reader.target;
}

static Target load_at_depth(Arena *arena, const char *name, int depth)
{
    if (is_path(name))
        return read_file(arena, name, depth);
    Names known = {0};
    const BuiltInTarget *built_in;
    for (size_t i = 0; (built_in = built_in_target(i)) && strcasecmp(built_in->name, name) != 0; i++)
        VEC_PUSH(arena, &known, built_in->name);
    if (!built_in)
        env_fail(arena->env, STATUS_BAD_ARGUMENT, "there is no target \"%s\"; give a .json file or one of: %s", name,
                 join_names(arena, known, known.count));
    Target target = {built_in->name};
    if (built_in->fill)
        built_in->fill(&target);
    return target;
}

Target load_target(Arena *arena, const char *name_or_path)
{
    return load_at_depth(arena, name_or_path, 0);
}
