#include "proto/scan.h"

#include "proto/formats.h"
#include "src/base/checked.h"

#include <inttypes.h>
#include <string.h>

enum { MAX_NESTING = 100, WINDOW_SIZE = 1 << 15, FIRST_SKELETON = 1 << 16, PADDED_LENGTH = 5, LONGEST_VARINT = 10 };
/* From here on, reading raw_data again costs less than the two copies that protobuf-c's way makes of it. */
enum { RAW_PAYLOAD_FROM = 512 };
enum { WIRE_VARINT = 0, WIRE_64_BITS = 1, WIRE_SIZED = 2, WIRE_32_BITS = 5 };
enum { MAIN_GRAPH_DEPTH = 1, NODE = 1, INITIALIZER = 5 };
enum { DATA_TYPE = 2, FLOAT_DATA = 4, INT32_DATA = 5, RAW_DATA = 9, DOUBLE_DATA = 10, HANDLE = (1 << 29) - 1 };

typedef struct Field {
    uint32_t number;
    int wire_type;
    uint64_t start, body, end;
} Field;

static _Noreturn void refuse(const Scanner *scanner, const char *cause)
{
    const char *format = other_format(scanner->env, scanner->source);
    env_fail(scanner->env, STATUS_BAD_MODEL, "not an ONNX model: %s", format ? format : cause);
}

static _Noreturn void overrun(const Scanner *scanner, uint64_t end)
{
    refuse(scanner, end == scanner->source->size ? "it is truncated, or not protobuf" : "its protobuf is corrupt");
}

static void move_window(Scanner *scanner, uint64_t at)
{
    scanner->window_at = at;
    scanner->window_end = (uint64_t)min_int((int64_t)at + WINDOW_SIZE, (int64_t)scanner->source->size);
    source_read(scanner->env, scanner->source, at, scanner->window_end - at, scanner->window);
    env_poll(scanner->env);
}

/* The bytes [at, end), which must lie in the file and fit the window. */
static inline const uint8_t *peek(Scanner *scanner, uint64_t at, uint64_t end)
{
    if (at < scanner->window_at || end > scanner->window_end)
        move_window(scanner, at);
    return scanner->window + (at - scanner->window_at);
}

static inline uint64_t read_varint(Scanner *scanner, uint64_t *at, uint64_t end)
{
    int64_t available = min_int((int64_t)(end - *at), LONGEST_VARINT);
    const uint8_t *bytes = peek(scanner, *at, *at + (uint64_t)available);
    uint64_t value = 0;
    for (int i = 0; i < available; i++) {
        value |= (uint64_t)(bytes[i] & 0x7f) << 7 * i;
        if (bytes[i] < 0x80) {
            *at += (uint64_t)i + 1;
            return value;
        }
    }
    if (available < LONGEST_VARINT)
        overrun(scanner, end);
    refuse(scanner, "its protobuf is corrupt");
}

static inline Field read_field(Scanner *scanner, uint64_t at, uint64_t end)
{
    Field field = {.start = at};
    uint64_t tag = read_varint(scanner, &at, end);
    field.number = (uint32_t)(tag >> 3);
    field.wire_type = (int)(tag & 7);
    uint64_t size = field.wire_type == WIRE_64_BITS ? 8 : field.wire_type == WIRE_32_BITS ? 4 : 0;
    if (field.wire_type == WIRE_VARINT)
        read_varint(scanner, &at, end);
    else if (field.wire_type == WIRE_SIZED)
        size = read_varint(scanner, &at, end);
    else if (size == 0)
        refuse(scanner, "its protobuf is corrupt");
    if (field.number == 0 || tag > UINT32_MAX)
        refuse(scanner, "its protobuf is corrupt");
    if (size > end - at)
        overrun(scanner, end);
    field.body = at;
    field.end = at + size;
    return field;
}

static void grow_skeleton(Scanner *scanner, size_t size)
{
    scanner->capacity = 2 * scanner->capacity + size;
    uint8_t *grown = env_alloc(scanner->env, scanner->capacity);
    if (scanner->size)
        memcpy(grown, scanner->skeleton, scanner->size);
    env_release(scanner->env, scanner->skeleton);
    scanner->skeleton = grown;
}

static inline uint8_t *extend(Scanner *scanner, size_t size)
{
    if (size > scanner->capacity - scanner->size)
        grow_skeleton(scanner, size);
    scanner->size += size;
    return scanner->skeleton + scanner->size - size;
}

static void put_varint(Scanner *scanner, uint64_t value)
{
    do {
        *extend(scanner, 1) = (uint8_t)((value & 0x7f) | (value > 0x7f ? 0x80 : 0));
    } while (value >>= 7);
}

static void copy_field(Scanner *scanner, const Field *field, const ProtobufCFieldDescriptor *declared)
{
    size_t size = field->end - field->start;
    uint8_t *copy = extend(scanner, size);
    if (size <= WINDOW_SIZE)
        memcpy(copy, peek(scanner, field->start, field->end), size);
    else
        source_read(scanner->env, scanner->source, field->start, size, copy);
    size_t length = field->end - field->body;
    if (declared && declared->type == PROTOBUF_C_TYPE_STRING && memchr(copy + size - length, 0, length))
        env_fail(scanner->env, STATUS_BAD_MODEL, "a `%s` field at byte %" PRIu64 " holds a NUL", declared->name,
                 field->start);
}

static bool field_suits(uint32_t number, ElementType type)
{
    if (number == INT32_DATA)
        return type != TYPE_UNKNOWN && type != TYPE_BOOL &&
               (element_info(type)->bits == 8 || element_info(type)->bits == 16);
    return number == RAW_DATA || type == (number == FLOAT_DATA ? TYPE_FLOAT : TYPE_DOUBLE);
}

/* The one field with a tensor's data, if it is large and can be used as it lies. Otherwise its number is 0. */
static Field find_payload(Scanner *scanner, const Field *tensor)
{
    Field found = {0};
    ElementType type = TYPE_UNKNOWN;
    for (uint64_t at = tensor->body; at < tensor->end && tensor->end - tensor->body > RAW_PAYLOAD_FROM;) {
        Field field = read_field(scanner, at, tensor->end);
        if (field.number == DATA_TYPE && field.wire_type == WIRE_VARINT) {
            read_varint(scanner, &at, field.end); /* the tag */
            type = element_type_of((int32_t)read_varint(scanner, &at, field.end));
        }
        at = field.end;
        if (field.number != RAW_DATA && field.number != FLOAT_DATA && field.number != DOUBLE_DATA &&
            field.number != INT32_DATA)
            continue;
        uint64_t least = field.number == RAW_DATA ? RAW_PAYLOAD_FROM : SMALL_TENSOR_BYTES + 1;
        if (found.number || field.wire_type != WIRE_SIZED || field.end - field.body < least)
            return (Field){0};
        found = field;
    }
    return field_suits(found.number, type) ? found : (Field){0};
}

static void leave_behind(Scanner *scanner, const Field *field)
{
    put_varint(scanner, (uint64_t)HANDLE << 3 | WIRE_VARINT);
    put_varint(scanner, scanner->payloads.count);
    Payload payload = {field->body, field->end - field->body, field->number == INT32_DATA};
    VEC_PUSH(scanner->arena, &scanner->payloads, payload);
}

static void scan_message(Scanner *scanner, const ProtobufCMessageDescriptor *type, const Field *parts, size_t count,
                         int depth);

/* Returns where the contents start. */
static size_t open_sized(Scanner *scanner, uint32_t number)
{
    put_varint(scanner, (uint64_t)number << 3 | WIRE_SIZED);
    extend(scanner, PADDED_LENGTH);
    return scanner->size;
}

static void close_sized(Scanner *scanner, size_t start)
{
    size_t length = scanner->size - start;
    for (int i = 0; i < PADDED_LENGTH; i++, length >>= 7)
        scanner->skeleton[start - PADDED_LENGTH + i] = (uint8_t)((length & 0x7f) | (i < PADDED_LENGTH - 1 ? 0x80 : 0));
}

static bool is_list_item(const Field *field, const ProtobufCFieldDescriptor *declared)
{
    return declared && declared->label == PROTOBUF_C_LABEL_REPEATED &&
           ((declared->type == PROTOBUF_C_TYPE_INT64 && field->wire_type == WIRE_VARINT) ||
            (declared->type == PROTOBUF_C_TYPE_FLOAT && field->wire_type == WIRE_32_BITS));
}

/* Packs a run of numbers, since protobuf-c takes 32 bytes for each field that it meets. Returns where the run ends. */
static uint64_t pack_list(Scanner *scanner, Field first, uint64_t end)
{
    size_t start = open_sized(scanner, first.number);
    uint64_t at = first.start;
    while (at < end) {
        Field item = read_field(scanner, at, end);
        if (item.number != first.number || item.wire_type != first.wire_type)
            break;
        read_varint(scanner, &at, item.end); /* the tag */
        memcpy(extend(scanner, item.end - at), peek(scanner, at, item.end), item.end - at);
        at = item.end;
    }
    close_sized(scanner, start);
    return at;
}

/* One message from its parts, which protobuf says to read as if they were joined. */
static void scan_child(Scanner *scanner, const ProtobufCFieldDescriptor *declared, const Field *parts, size_t count,
                       int depth)
{
    size_t start = open_sized(scanner, declared->id);
    scan_message(scanner, declared->descriptor, parts, count, depth + 1);
    close_sized(scanner, start);
}

/* Scans the singular sub-messages, each with all its occurrences. */
static void scan_singular(Scanner *scanner, const ProtobufCMessageDescriptor *type, Field *fields, size_t count,
                          int depth)
{
    Field *parts = NEW(scanner->scratch, Field, count);
    for (size_t i = 0; i < count; i++) {
        uint32_t number = fields[i].number;
        size_t found = 0;
        for (size_t j = i; number && j < count; j++) {
            if (fields[j].number == number) {
                parts[found++] = fields[j];
                fields[j].number = 0;
            }
        }
        if (found)
            scan_child(scanner, protobuf_c_message_descriptor_get_field(type, number), parts, found, depth);
    }
}

static void scan_message(Scanner *scanner, const ProtobufCMessageDescriptor *type, const Field *parts, size_t count,
                         int depth)
{
    if (depth > MAX_NESTING)
        env_fail(scanner->env, STATUS_LIMIT, "messages are nested more than %d deep", MAX_NESTING);
    ArenaMark mark = arena_mark(scanner->scratch);
    bool tensor = type == DESCRIPTOR(tensor_proto);
    bool main_graph = type == DESCRIPTOR(graph_proto) && depth == MAIN_GRAPH_DEPTH;
    Field payload = tensor && count == 1 ? find_payload(scanner, parts) : (Field){0};
    VEC(Field) singular = {0};
    for (const Field *part = parts; part < parts + count; part++) {
        for (uint64_t at = part->body; at < part->end;) {
            Field field = read_field(scanner, at, part->end);
            at = field.end;
            const ProtobufCFieldDescriptor *declared = protobuf_c_message_descriptor_get_field(type, field.number);
            if (tensor && field.number == HANDLE)
                refuse(scanner, "a tensor has a field with a reserved number");
            if (field.number == payload.number)
                leave_behind(scanner, &field);
            else if (is_list_item(&field, declared))
                at = pack_list(scanner, field, part->end);
            else if (!declared || declared->type != PROTOBUF_C_TYPE_MESSAGE || field.wire_type != WIRE_SIZED)
                copy_field(scanner, &field, declared);
            else if (main_graph && (field.number == NODE || field.number == INITIALIZER))
                VEC_PUSH(scanner->arena, field.number == NODE ? &scanner->nodes : &scanner->initializers,
                         ((Span){(uint32_t)field.body, (uint32_t)field.end}));
            else if (declared->label == PROTOBUF_C_LABEL_REPEATED)
                scan_child(scanner, declared, &field, 1, depth);
            else
                VEC_PUSH(scanner->scratch, &singular, field);
        }
    }
    if (singular.count)
        scan_singular(scanner, type, singular.at, singular.count, depth);
    arena_rewind(scanner->scratch, mark);
}

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size, 1);
}

static void keep(void *arena, void *memory)
{
    (void)arena;
    (void)memory;
}

static void release_scanner(void *data)
{
    Scanner *scanner = data;
    env_release(scanner->env, scanner->skeleton);
    arena_free(scanner->scratch);
}

Scanner *scanner_new(Arena *arena, const Source *source)
{
    Scanner *scanner = NEW(arena, Scanner, 1);
    *scanner = (Scanner){arena->env, source, arena, .window = NEW(arena, uint8_t, WINDOW_SIZE),
                         .scratch = arena_new(arena->env)};
    arena_defer(arena, release_scanner, scanner);
    grow_skeleton(scanner, FIRST_SKELETON);
    return scanner;
}

static void *parse(Scanner *scanner, const ProtobufCMessageDescriptor *type, Span span, int depth, Arena *into)
{
    scanner->size = 0;
    scan_message(scanner, type, &(Field){.body = span.start, .end = span.end}, 1, depth);
    void *message =
        protobuf_c_message_unpack(type, &(ProtobufCAllocator){allocate, keep, into}, scanner->size, scanner->skeleton);
    if (!message)
        refuse(scanner, "its protobuf does not parse as one");
    return message;
}

ModelProto *scan_model(Scanner *scanner)
{
    uint64_t size = scanner->source->size;
    if (size == 0)
        refuse(scanner, "it is empty");
    if (size > (uint64_t)MAX_MESSAGE_BYTES)
        env_fail(scanner->env, STATUS_LIMIT,
                 "it is larger than protobuf's limit of 2 GiB; such a model needs external data");
    ModelProto *model = parse(scanner, DESCRIPTOR(model_proto), (Span){0, (uint32_t)size}, 0, scanner->env->lasting);
    if (!model->graph)
        refuse(scanner, "it has no graph");
    return model;
}

NodeProto *scan_node(Scanner *scanner, size_t index, Arena *into)
{
    return parse(scanner, DESCRIPTOR(node_proto), scanner->nodes.at[index], MAIN_GRAPH_DEPTH + 1, into);
}

TensorProto *scan_initializer(Scanner *scanner, size_t index, Arena *into)
{
    return parse(scanner, DESCRIPTOR(tensor_proto), scanner->initializers.at[index], MAIN_GRAPH_DEPTH + 1, into);
}
