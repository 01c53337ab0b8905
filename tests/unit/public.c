#include "tests/unit/public.h"

#include "src/base/text.h"

#include <inttypes.h>

static void free_context(void *context)
{
    onnxfold_context_free(context);
}

static void free_call(void *call)
{
    onnxfold_call_free(call);
}

static void free_model(void *model)
{
    onnxfold_model_free(model);
}

onnxfold_context *new_context(void)
{
    onnxfold_context *context = onnxfold_context_new();
    arena_defer(test_arena, free_context, context);
    assert_status(context, onnxfold_set_option(context, "verify_ir", NULL), ONNXFOLD_OK);
    return context;
}

onnxfold_call *new_call(onnxfold_context *context, const char *domain, const char *op_type, int64_t opset)
{
    onnxfold_call *call;
    assert_status(context, onnxfold_call_new(context, domain, op_type, opset, &call), ONNXFOLD_OK);
    arena_defer(test_arena, free_call, call);
    return call;
}

/* A field of protobuf's wire format, by the numbers in proto/onnx.proto. */
static String field(int number, String payload)
{
    char *bytes = NEW(test_arena, char, payload.size + 8);
    size_t size = 0, length = payload.size;
    bytes[size++] = (char)(number << 3 | 2);
    for (; length > 127; length >>= 7)
        bytes[size++] = (char)(length | 128);
    bytes[size++] = (char)length;
    memcpy(bytes + size, payload.data, payload.size);
    return (String){bytes, size + payload.size};
}

static String small_number(int number, int value)
{
    return (String){arena_format(test_arena, "%c%c", number << 3, value), 2};
}

static String join(const String *parts, int count)
{
    VEC(char) bytes = {0};
    for (int i = 0; i < count; i++)
        for (size_t j = 0; j < parts[i].size; j++)
            VEC_PUSH(test_arena, &bytes, parts[i].data[j]);
    return (String){bytes.at, bytes.count};
}

#define JOIN(...) join((const String[]){__VA_ARGS__}, COUNT_OF(((const String[]){__VA_ARGS__})))
#define TEXT(number, text) field(number, string_of(text))

static String node_of(const char *line)
{
    Names words = split_text(test_arena, line, " ");
    bool custom = *words.at[0] == '.';
    String node = JOIN(TEXT(4, words.at[0] + custom), TEXT(7, custom ? "com.example" : ""));
    int list = 1;
    for (size_t i = 1; i < words.count; i++) {
        if (strcmp(words.at[i], "->") == 0)
            list = 2;
        else
            node = JOIN(node, TEXT(list, words.at[i]));
    }
    return field(1, node);
}

onnxfold_model *new_model(onnxfold_context *context, const char *lines)
{
    static const float elements[] = {1, 2, 3};
    String shape = JOIN(field(1, TEXT(2, "batch")), field(1, small_number(1, 3)));
    String x = JOIN(TEXT(1, "x"), field(2, field(1, JOIN(small_number(1, ONNXFOLD_FLOAT), field(2, shape)))));
    String y = JOIN(TEXT(1, "y"), field(2, field(1, small_number(1, ONNXFOLD_FLOAT))));
    String w = JOIN(small_number(1, 3), small_number(2, ONNXFOLD_FLOAT), TEXT(8, "w"),
                    field(9, (String){(const char *)elements, sizeof elements}));
    String graph = JOIN(TEXT(2, "test"), field(5, w), field(11, x), field(12, y));
    Names nodes = split_text(test_arena, lines, "\n");
    for (size_t i = 0; i < nodes.count; i++)
        graph = JOIN(graph, node_of(nodes.at[i]));
    String bytes = JOIN(small_number(1, 8), field(7, graph), field(8, small_number(2, 18)),
                        field(8, JOIN(TEXT(1, "com.example"), small_number(2, 2))));
    onnxfold_model *model;
    assert_status(context, onnxfold_load_bytes(context, bytes.data, bytes.size, &model), ONNXFOLD_OK);
    arena_defer(test_arena, free_model, model);
    return model;
}

int64_t nodes_of(onnxfold_model *model, const char *op_type)
{
    const onnxfold_row *rows;
    size_t count;
    ck_assert_int_eq(onnxfold_rows(model, &rows, &count), ONNXFOLD_OK);
    for (size_t i = 0; i < count; i++)
        if (strcmp(rows[i].section, "operator") == 0 && strcmp(rows[i].name, op_type) == 0)
            return rows[i].after;
    return 0;
}

const char *value_text(const onnxfold_value *value)
{
    ElementType type = element_type_of(onnxfold_value_type(value));
    int rank = onnxfold_value_rank(value);
    const char *text = arena_format(test_arena, "%s%s", type ? element_name(type) : "?", rank < 0 ? "" : "[");
    for (int axis = 0; axis < rank; axis++) {
        const char *name = onnxfold_value_dim_name(value, axis);
        int64_t length = onnxfold_value_dim(value, axis);
        name = name ? name : length < 0 ? "?" : arena_format(test_arena, "%" PRId64, length);
        text = arena_format(test_arena, "%s%s%s", text, axis ? "," : "", name);
    }
    const char *elements = type == TYPE_STRING ? NULL : onnxfold_value_data(value, onnxfold_value_type(value));
    text = arena_format(test_arena, "%s%s%s", text, rank < 0 ? "" : "]", elements ? " =" : "");
    for (int64_t i = 0; elements && i < onnxfold_value_count(value); i++) {
        double number;
        load_reals(type, elements + i * element_width(type), 1, 1, &number);
        text = arena_format(test_arena, "%s %g", text, number);
    }
    return text;
}
