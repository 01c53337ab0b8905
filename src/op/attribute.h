/* The attributes of an operation. They never change once made. */
#ifndef ONNXFOLD_OP_ATTRIBUTE_H
#define ONNXFOLD_OP_ATTRIBUTE_H

#include "src/shape/fact.h"

/* Numbered as ONNX's AttributeProto.AttributeType. */
typedef enum AttributeType {
    ATTRIBUTE_OTHER,
    ATTRIBUTE_FLOAT,
    ATTRIBUTE_INT,
    ATTRIBUTE_STRING,
    ATTRIBUTE_TENSOR,
    ATTRIBUTE_GRAPH,
    ATTRIBUTE_FLOATS,
    ATTRIBUTE_INTS,
    ATTRIBUTE_STRINGS,
    ATTRIBUTE_TENSORS,
    ATTRIBUTE_GRAPHS,
    ATTRIBUTE_SPARSE_TENSOR,
    ATTRIBUTE_SPARSE_TENSORS,
    ATTRIBUTE_TYPE,
    ATTRIBUTE_TYPES,
} AttributeType;

typedef struct Floats {
    const float *at;
    int count;
} Floats;

typedef struct Strings {
    const String *at;
    int count;
} Strings;

typedef struct Graph Graph;

typedef struct Graphs {
    Graph **at;
    int count;
} Graphs;

typedef struct Attribute {
    const char *name;
    AttributeType type;
    union {
        int64_t i;
        float f;
        String s;
        Ints ints;
        Floats floats;
        Strings strings;
        Tensor *tensor;   /* a sparse one too, made dense when it is loaded; NULL if its element type is unknown */
        const Fact *fact; /* ATTRIBUTE_TYPE */
        Graphs graphs;    /* ATTRIBUTE_GRAPH has one */
    };
    const char *reference; /* in a function: the caller's attribute that gives the value */
    const void *record;    /* what the file held, for the writer; NULL if we made it */
    int64_t stored_size;   /* of the record, without graphs; measured only in a model that has functions */
} Attribute;

typedef struct Attributes {
    const Attribute *at;
    int count;
} Attributes;

/* A literal list, valid to the end of the enclosing block. Its arguments are evaluated once. */
#define ATTRIBUTES(...) ((Attributes){(const Attribute[]){__VA_ARGS__}, COUNT_OF(((const Attribute[]){__VA_ARGS__}))})
#define NO_ATTRIBUTES ((Attributes){NULL, 0})

Attribute int_attribute(const char *name, int64_t value);
Attribute float_attribute(const char *name, float value);
Attribute text_attribute(const char *name, const char *value);
Attribute ints_attribute(const char *name, Ints value);
Attribute tensor_attribute(const char *name, const Tensor *value);

/* NULL if it is absent. */
const Attribute *attr_find(Attributes list, const char *name);
/* Each gives the fallback, or an empty list or NULL, if the attribute is absent or of another type. */
int64_t attr_int(Attributes list, const char *name, int64_t fallback);
float attr_float(Attributes list, const char *name, float fallback);
String attr_string(Attributes list, const char *name, const char *fallback);
Ints attr_ints(Attributes list, const char *name);
Floats attr_floats(Attributes list, const char *name);
Strings attr_strings(Attributes list, const char *name);
Tensor *attr_tensor(Attributes list, const char *name);
Graph *attr_graph(Attributes list, const char *name);
/* The position of a string attribute among `choices`, which end in NULL; the first is the default. -1 if none fits. */
int attr_choice(Attributes list, const char *name, const char *const *choices);
#define CHOICES(...) ((const char *const[]){__VA_ARGS__, NULL})

/* The largest magnitude among the floats that are applied to the data, such as Gemm's alpha, and are too large or too
 * small to be normal numbers of the real type. 0 if there is none. */
double coefficient_beyond(Attributes list, ElementType type);

/* A copy, with its lists and tensors, that lasts as long as the arena. */
Attributes attributes_copy(Arena *arena, Attributes list);
/* With `attribute` in place of the one of its name, or added. */
Attributes attributes_with(Arena *arena, Attributes list, Attribute attribute);
Attributes attributes_without(Arena *arena, Attributes list, const char *name);

/* In any order. Attributes that hold graphs, types or lists of tensors are never equal. */
bool attributes_equal(Attributes a, Attributes b);
uint64_t attributes_hash(Attributes list);

#endif
