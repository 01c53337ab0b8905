/* What the result may hold. Flags, built-in targets and users' files all fill this one value. */
#ifndef ONNXFOLD_TARGET_TARGET_H
#define ONNXFOLD_TARGET_TARGET_H

#include "src/base/text.h"
#include "src/ir/ir.h"
#include "src/target/quirks.h"

enum {
    OLDEST_CONVERTED_OPSET = 7,
    LATEST_OPSET_IN_RUNTIMES = 27, /* what `latest` means: runtimes trail the specification */
};

/* Which inferred shapes go into `value_info`. */
typedef enum Recording {
    RECORD_DEFAULT, /* as RECORD_FIXED */
    RECORD_ALL,     /* with a name or a formula for each open dimension that has one */
    RECORD_FIXED,   /* ranks and fixed lengths */
    RECORD_NONE,
} Recording;

/* As the flag and a target file spell it. */
const char *recording_name(Recording recording);

typedef enum QuirkSetting { QUIRK_BY_SCOPE, QUIRK_PRESENT, QUIRK_ABSENT } QuirkSetting;

/* All zero is the default target: any operator, at the model's own opset. */
struct Target {
    const char *name;         /* NULL if only flags describe it */
    int64_t opset;            /* that the result imports; 0 for the model's own */
    int64_t max_opset;        /* a newer model is converted to it; 0 for any */
    TypeSet lacks[OP_COUNT];  /* the main types that it has no kernel for; ALL_TYPES if it lacks the operator */
    bool tolerates[OP_COUNT]; /* where it cannot be lowered, it stays with a notice */
    Names custom_operators;   /* those without a signature that it has, where it lacks OP_UNKNOWN */
    TypeSet lacks_types;      /* in any operator */
    int max_rank;             /* 0 for any */
    bool lacks_scalars;       /* but for the stored arguments of operators */
    bool needs_fixed_shapes;
    Recording recording;
    QuirkSetting quirks[QUIRK_COUNT];
    bool minds_spelling; /* it also lacks what it would misread: see misreadings.h */
    Names skipped_rules;
    Names files; /* that it was read from */
};

/* For certain: the operator is no longer tolerated. */
void set_missing_types(Target *target, OpKind kind, TypeSet types);
bool has_quirk(const Target *target, Quirk quirk);
/* With TYPE_UNKNOWN, whether it has the operator for any type. */
bool target_has_operator(const Target *target, OpKind kind, ElementType type);

/* With its domain, unless that is the standard one. */
const char *qualified_op_name(Arena *arena, OpKind kind);

/* The first thing that keeps the target from taking a node. The version of its operator is not looked at. */
typedef enum Lack { LACKS_NOTHING, LACKS_OPERATOR, LACKS_TYPE, LACKS_KERNEL, LACKS_RANK, LACKS_SPELLING } Lack;

/* A type or rank that is not known passes. */
Lack target_lack(const Target *target, const Node *node);
bool target_has_rank(const Target *target, int rank);
bool has_misfit_rank(const Target *target, const Node *node);
const char *lack_text(Arena *arena, const Target *target, const Node *node, Lack lack);
/* The type that a runtime picks the kernel by: that of the data, and not of a condition, a shape or an index. */
ElementType main_type(const Node *node);

/* And, Or, Xor and Not. */
bool is_logical(OpKind kind);
/* The common operators that broadcast their inputs against each other. */
bool is_broadcasting(OpKind kind);

/* A real of at most 8 bits, or an integer of fewer. Runtimes have few operators for them, whatever the opset allows. */
bool is_storage_type(ElementType type);
/* Whether a rule may count on a kernel in any runtime: see the quirk missing-kernels. */
bool runtimes_have(const Target *target, OpKind kind, ElementType type);

#endif
