#include "compiler.h"

#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

void refuse(Node node, const char *why)
{
    /* A node's name is the model's text, and could hold anything. Its operator is one that the target allows. */
    fprintf(stderr, "cannot compile %s: %s\n", node ? onnxfold_node_op_type(node) : "the model", why);
    exit(EXIT_FAILURE);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count + 1, size);
    if (!memory)
        refuse(NULL, "out of memory");
    return memory;
}

Text text(const char *format, ...)
{
    Text result;
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(result.at, sizeof result.at, format, arguments);
    va_end(arguments);
    if (length >= (int)sizeof result.at)
        refuse(NULL, "an expression is too long");
    return result;
}

void line(FILE *out, const char *format, ...)
{
    static int depth;
    depth -= format[0] == '}';
    fprintf(out, "%*s", 4 * depth, "");
    va_list arguments;
    va_start(arguments, format);
    vfprintf(out, format, arguments);
    va_end(arguments);
    fputc('\n', out);
    depth += *format && format[strlen(format) - 1] == '{';
}

/* ---- Shapes and attributes ---- */

Numbers shape_of(Value value)
{
    Numbers shape = {onnxfold_value_rank(value), {0}};
    if (shape.count > MAX_RANK || onnxfold_value_count(value) == ONNXFOLD_UNKNOWN)
        refuse(onnxfold_value_producer(value), "a shape is open, or has too many axes");
    for (int axis = 0; axis < shape.count; axis++)
        shape.at[axis] = onnxfold_value_dim(value, axis);
    return shape;
}

Numbers numbers_of(Node node, Value list, int count, long long fallback)
{
    const int64_t *wide = onnxfold_value_data(list, ONNXFOLD_INT64);
    const int32_t *narrow = onnxfold_value_data(list, ONNXFOLD_INT32);
    if (list && ((!wide && !narrow) || onnxfold_value_count(list) > MAX_RANK * 2))
        refuse(node, "an argument is not a short constant list");
    Numbers numbers = {list ? (int)onnxfold_value_count(list) : count, {0}};
    for (int i = 0; i < numbers.count; i++)
        numbers.at[i] = wide ? wide[i] : narrow ? narrow[i] : fallback;
    return numbers;
}

/* The library fills in the defaults. */
long long int_attribute(Node node, const char *name)
{
    return numbers_of(node, onnxfold_node_attribute(node, name), 1, 0).at[0];
}

bool attribute_is(Node node, const char *name, const char *expected)
{
    const onnxfold_string *given = onnxfold_value_data(onnxfold_node_attribute(node, name), ONNXFOLD_STRING);
    return given && given->size == strlen(expected) && memcmp(given->data, expected, given->size) == 0;
}

int axis_of(long long axis, int rank)
{
    return (int)(axis < 0 ? axis + rank : axis);
}

/* ---- Loops ---- */

Numbers strides_of(Numbers shape)
{
    Numbers strides = shape;
    long long stride = 1;
    for (int axis = shape.count; axis-- > 0; stride *= shape.at[axis])
        strides.at[axis] = stride;
    return strides;
}

Numbers broadcast_strides(Numbers shape, int rank)
{
    Numbers own = strides_of(shape), strides = {rank, {0}};
    for (int axis = 0; axis < shape.count; axis++)
        strides.at[rank - shape.count + axis] = shape.at[axis] == 1 ? 0 : own.at[axis];
    return strides;
}

void open_loops(FILE *out, char letter, Numbers shape)
{
    for (int axis = 0; axis < shape.count; axis++) {
        Text counter = text("%c%d", letter, axis);
        line(out, "for (int64_t %s = 0; %s < %lld; %s++) {", counter.at, counter.at, shape.at[axis], counter.at);
    }
}

void close_loops(FILE *out, Numbers shape)
{
    for (int axis = 0; axis < shape.count; axis++)
        line(out, "}");
}

Text index_of(char letter, Numbers strides)
{
    Text index = text("0");
    for (int axis = 0; axis < strides.count; axis++)
        if (strides.at[axis])
            index = text("%s + %c%d * %lld", index.at, letter, axis, strides.at[axis]);
    return index;
}

/* ---- Types ---- */

typedef struct CType {
    const char *name;
    size_t size;
} CType;

static CType type_of(Value value)
{
    static const CType types[] = {
        [ONNXFOLD_FLOAT] = {"float", 4},     [ONNXFOLD_DOUBLE] = {"double", 8},   [ONNXFOLD_BOOL] = {"_Bool", 1},
        [ONNXFOLD_INT8] = {"int8_t", 1},     [ONNXFOLD_INT16] = {"int16_t", 2},   [ONNXFOLD_INT32] = {"int32_t", 4},
        [ONNXFOLD_INT64] = {"int64_t", 8},   [ONNXFOLD_UINT8] = {"uint8_t", 1},   [ONNXFOLD_UINT16] = {"uint16_t", 2},
        [ONNXFOLD_UINT32] = {"uint32_t", 4}, [ONNXFOLD_UINT64] = {"uint64_t", 8},
    };
    size_t type = (size_t)onnxfold_value_type(value);
    if (type >= sizeof types / sizeof *types || !types[type].name)
        refuse(onnxfold_value_producer(value), "C has no such element type; for half precision, add dtype=fp32");
    return types[type];
}

const char *c_type(Value value)
{
    return type_of(value).name;
}

size_t element_size(Value value)
{
    return type_of(value).size;
}

size_t byte_size(Value value)
{
    return (size_t)onnxfold_value_count(value) * element_size(value);
}
