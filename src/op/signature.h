/* What the specification declares of each version of each operator. */
#ifndef ONNXFOLD_OP_SIGNATURE_H
#define ONNXFOLD_OP_SIGNATURE_H

#include "src/op/attribute.h"
#include "src/op/kinds_generated.h"

/* Bit N is a tensor of ElementType N. */
typedef uint64_t TypeSet;

#define ACCEPTS_SEQUENCE (UINT64_C(1) << 62)
#define ACCEPTS_OTHER (UINT64_C(1) << 63) /* optionals, maps */
#define ALL_TYPES UINT64_MAX

static inline TypeSet type_bit(ElementType type)
{
    return UINT64_C(1) << type;
}

typedef enum Arity { ARITY_ONE, ARITY_OPTIONAL, ARITY_MANY, ARITY_MANY_MIXED } Arity;

typedef struct Parameter {
    const char *name;
    TypeSet types;
    uint8_t variable; /* parameters with the same non-zero variable have the same type */
    uint8_t arity;
} Parameter;

typedef struct AttributeDeclaration {
    const char *name;
    AttributeType type;
    bool required;
    const Attribute *fallback; /* its default; NULL if it has none */
} AttributeDeclaration;

typedef struct Signature {
    OpKind kind;
    int since;        /* the opset that brought this version */
    bool nonstandard; /* deprecated, or known only to ONNX Runtime: understood, but never introduced */
    int min_inputs, min_outputs;
    int input_count, output_count, attribute_count;
    const Parameter *parameters; /* the inputs, then the outputs */
    const AttributeDeclaration *attributes;
} Signature;

typedef struct OpInfo {
    const char *name;
    Domain domain;
    int first_signature, signature_count;
} OpInfo;

typedef struct DomainInfo {
    const char *name;
    int newest_opset;
} DomainInfo;

/* Operators are sorted by domain, then name; each one's signatures by `since`. */
extern const OpInfo op_infos[OP_COUNT];
extern const DomainInfo domain_infos[DOMAIN_COUNT];
extern const Signature signatures[];

/* DOMAIN_COUNT for a domain that is not known. */
Domain domain_named(const char *name);
OpKind op_named(Domain domain, const char *name);
const char *op_name(OpKind kind);

/* The version in force at `opset`. NULL if there is none, or if the opset is newer than any that is known. */
const Signature *signature_at(OpKind kind, int64_t opset);
const Signature *newest_signature(OpKind kind);
/* NULL past the last one. */
const Parameter *signature_input(const Signature *signature, int index);
const Parameter *signature_output(const Signature *signature, int index);
/* -1 if it has no input of that name. */
int signature_input_named(const Signature *signature, const char *name);
/* NULL if it has no attribute of that name. */
const AttributeDeclaration *signature_attribute(const Signature *signature, const char *name);
/* The attribute from the list, or else its default; NULL if it has neither. */
const Attribute *attr_or_default(const Signature *signature, Attributes list, const char *name);
bool parameter_accepts(const Parameter *parameter, ElementType type);

#endif
