/* ONNX's messages in protobuf's wire format, by the numbers in proto/onnx.proto, made in `test_arena`. */
#ifndef ONNXFOLD_TESTS_WIRE_H
#define ONNXFOLD_TESTS_WIRE_H

#include "src/base/ints.h"
#include "src/base/text.h"

#include <stdlib.h>
#include <string.h>

extern Arena *test_arena; /* NOLINT(readability-redundant-declaration): not every includer has support.h */

static inline String join(const String *parts, int count)
{
    VEC(char) bytes = {0};
    for (int i = 0; i < count; i++)
        for (size_t j = 0; j < parts[i].size; j++)
            VEC_PUSH(test_arena, &bytes, parts[i].data[j]);
    return (String){bytes.at, bytes.count};
}

#define JOIN(...) join((const String[]){__VA_ARGS__}, COUNT_OF(((const String[]){__VA_ARGS__})))

static inline String varint(uint64_t value)
{
    char *bytes = NEW(test_arena, char, 10);
    size_t size = 0;
    for (; value > 127; value >>= 7)
        bytes[size++] = (char)(value | 128);
    bytes[size++] = (char)value;
    return (String){bytes, size};
}

static inline String number_field(unsigned number, int64_t value)
{
    return JOIN(varint(number << 3), varint((uint64_t)value));
}

static inline String field(unsigned number, String payload)
{
    return JOIN(varint(number << 3 | 2), varint(payload.size), payload);
}

#define TEXT(number, text) field(number, string_of(text))

/* A NodeProto, from "Add x w -> y". An operator with a leading dot is of the domain com.example. */
static inline String node_of(const char *line)
{
    Names words = split_text(test_arena, line, " ");
    bool custom = *words.at[0] == '.';
    String node = JOIN(TEXT(4, words.at[0] + custom), TEXT(7, custom ? "com.example" : ""));
    unsigned list = 1;
    for (size_t i = 1; i < words.count; i++) {
        if (strcmp(words.at[i], "->") == 0)
            list = 2;
        else
            node = JOIN(node, TEXT(list, words.at[i]));
    }
    return node;
}

/* The rest give fields of a GraphProto, or of the ModelProto around it. */

static inline String node_fields(const char *lines)
{
    Names nodes = split_text(test_arena, lines, "\n");
    String fields = {0};
    for (size_t i = 0; i < nodes.count; i++)
        fields = JOIN(fields, field(1, node_of(nodes.at[i])));
    return fields;
}

enum { GRAPH_INPUT = 11, GRAPH_OUTPUT = 12 };

/* `shape` is as "batch,3", or NULL if not even the rank is known. */
static inline String port_field(unsigned list, const char *name, int type, const char *shape)
{
    Names sizes = split_text(test_arena, shape ? shape : "", ",");
    String dims = {0}, tensor = number_field(1, type);
    for (size_t i = 0; i < sizes.count; i++) {
        int64_t size = strtol(sizes.at[i], NULL, 10);
        dims = JOIN(dims, field(1, size ? number_field(1, size) : TEXT(2, sizes.at[i])));
    }
    return field(list, JOIN(TEXT(1, name), field(2, field(1, shape ? JOIN(tensor, field(2, dims)) : tensor))));
}

#define RAW_DATA(array) field(9, (String){(const char *)(array), sizeof(array)})

static inline String initializer_field(const char *name, int type, Ints dims, String data)
{
    String tensor = {0};
    for (int i = 0; i < dims.count; i++)
        tensor = JOIN(tensor, number_field(1, dims.at[i]));
    return field(5, JOIN(tensor, number_field(2, type), TEXT(8, name), data));
}

/* It imports opset 18, and version 2 of com.example. */
static inline String model_fields(String graph)
{
    return JOIN(number_field(1, 8), field(7, JOIN(TEXT(2, "test"), graph)), field(8, number_field(2, 18)),
                field(8, JOIN(TEXT(1, "com.example"), number_field(2, 2))));
}

#endif
