/* The graph in memory. Read it directly; change it only through edit.h.
 *
 * Values are linked, not named: an inner graph uses an outer value itself, and a graph's outputs are the inputs of
 * its sink. Constants are in scope everywhere, until names.h decides where each is stored. A `record` or `info` is
 * what the file held for the thing, if that was more than the graph says. Only the reader and the writer look into it.
 */
#ifndef ONNXFOLD_IR_IR_H
#define ONNXFOLD_IR_IR_H

#include "src/base/table.h"
#include "src/ir/lineage.h"
#include "src/op/reason.h"
#include "src/op/signature.h"

typedef struct Value Value;
typedef struct Use Use;
typedef struct Node Node;
typedef struct Function Function;
typedef struct Model Model;
typedef struct Target Target;

struct Use {
    Value *value; /* NULL for an omitted input */
    Node *user;
    Use *previous, *next;
};

typedef enum ValueKind {
    VALUE_RESULT,
    VALUE_INPUT,
    VALUE_CONSTANT, /* stored in the file; a result may be known without being stored */
    VALUE_OPAQUE,   /* an initializer whose contents may not be used */
    VALUE_GONE,
} ValueKind;

/* Values and nodes are most of a deep graph's memory, so their members are packed. */
struct Value {
    ValueKind kind : 8;
    bool name_is_hint : 1;    /* the name was not this value's in the file, and gives way to those that were */
    bool pinned : 1;          /* must stay, under its name */
    bool from_file : 1;       /* it was an initializer there */
    bool sparse : 1;          /* the record is of a sparse initializer */
    bool merged : 1;          /* a constant that has been compared with the others */
    bool has_default : 1;     /* an input that an initializer backs */
    bool weighed : 1;         /* by the fold policy, for the nodes that it has marked */
    uint8_t narrowest_source; /* of a known result: the bits per element of the narrowest weight it comes from, or 0 */
    int use_count;
    size_t id;        /* for side tables */
    const char *name; /* may be NULL */
    Graph *graph;
    Node *producer;
    Use *uses;
    Fact fact;
    int64_t stored_size; /* of an initializer */
    Tensor *initializer; /* an input's default, if it could be made a constant; or an opaque value without a record */
    const void *record, *info;
};

typedef enum NodeState {
    NODE_OPAQUE,  /* not looked at yet, not known, or declined: nothing may be assumed of it */
    NODE_INVALID, /* would fail at run time */
    NODE_INFERRED,
    NODE_KNOWN, /* inferred, and all its outputs that are read are known */
} NodeState;

struct Node {
    OpKind kind : 16; /* OP_UNKNOWN exactly when there is no signature */
    NodeState state : 8;
    bool stale : 1; /* to be inferred again */
    bool queued : 1, removed : 1;
    bool from_file : 1;   /* and not made by a rule */
    bool unfolded : 1;    /* known, but the fold policy would not store it */
    bool marked : 1;      /* the fold policy is weighing it */
    unsigned traits;      /* of its operator, once it is inferred */
    unsigned sensitivity; /* to the rounding of its results: see passes/analysis/sensitivity.h */
    unsigned sweep;       /* the last one that reached it */
    int input_count, output_count;
    int outputs_read;
    const Signature *signature;
    const char *name, *op_type, *domain;
    Reason reason; /* why it is not folded, where that is more than an unknown input or operator */
    Attributes attributes;
    Use *inputs;
    Value **outputs; /* never NULL: an omitted one is a value without a name or a reader */
    Function *callee;
    Graph *graph;
    Node *previous, *next; /* a removed node keeps its `next`, so that a walk can go on */
    uint64_t order;
    size_t id; /* for side tables */
    Lineage lineage;
    const void *record;
};

/* A name by which a value is known outside. */
typedef struct Port {
    const char *name;
    const void *info;
} Port;

struct Graph {
    Model *model;
    Node *owner; /* NULL for the main graph and for a function's body */
    Node *first;
    Node *sink; /* the last node: it reads the outputs, then the values that are pinned */
    int output_count;
    VEC(Port) ports; /* one for each input of the sink */
    VEC(Value *) inputs;
    const Fact *declared_inputs; /* as read; of an inner graph they are hints */
    VEC(Value *) initializers;   /* that it stores, once names are settled */
    const void *record;
};

typedef struct Opset {
    const char *domain;
    int64_t version;
} Opset;

typedef struct Opsets {
    VEC(Opset) imports; /* as the file lists them */
    int64_t onnx;       /* the version of the standard domain; 0 if it is not imported */
    Table versions;     /* of the other domains, by name */
} Opsets;

struct Function {
    const char *name;
    Graph *body;
    Attributes defaults;
    Opsets opsets;
    int64_t expanded_nodes; /* with all its calls inlined; saturates */
    int nesting;            /* of graphs, likewise */
    int64_t calls;          /* in the graph, and in the bodies of functions */
    int64_t copy_bytes;     /* that one copy of the body takes in a file, without the attributes that a call gives */
    int64_t references;     /* to those attributes */
    bool shadowed;          /* it bears the name of a known operator, which calls of it are taken for */
    bool kept;              /* its calls stay, for a host that has a kernel for it */
    bool dropped;
    bool being_measured; /* finds a function that calls itself */
    const void *record;
};

struct Model {
    Env *env;
    Arena *arena;
    DimPool *dims;
    int64_t ir_version;
    Opsets opsets;
    int64_t read_opset;   /* of the standard domain, before any conversion */
    const Target *target; /* while it is being optimized */
    Graph *graph;
    VEC(Function *) functions;
    size_t nodes_made, values_made;
    int64_t file_size;      /* as read, with external data */
    int64_t largest_tensor; /* bytes */
    int64_t constant_bytes; /* of the constants that are read */
    int64_t inlined_bytes;  /* that inlining has added to the file */
    bool shapes_changed;    /* an input was redeclared, so no recorded shape holds */
    bool shapes_narrowed;   /* dimensions were pinned: recorded shapes hold, but a name may now be a number */
    bool has_misfit_branch; /* a runtime that was told the inferred shapes would refuse to load it */
    bool types_changed;     /* the precision was converted, so no recorded element type holds */
    bool names_settled;     /* see names.h */
    bool has_training;      /* its training graphs may call any function */
    Names steps;            /* see lineage.h */
    const void *record;

    /* The worklist, which edits feed. */
    unsigned sweep;
    VEC(Node *) pending;
    VEC(Value *) orphans; /* constants that have lost their last reader */
};

#define FOR_EACH_NODE(node, of_graph)                                            \
    for (Node * (node) = (of_graph)->first; (node)->next; (node) = (node)->next) \
        if (!(node)->removed)
#define FOR_EACH_USE(use, of_value) for (Use * (use) = (of_value)->uses; (use); (use) = (use)->next)

/* NULL where omitted or past the last. */
static inline Value *node_input(const Node *node, int index)
{
    return index < node->input_count ? node->inputs[index].value : NULL;
}

static inline Value *graph_output(const Graph *graph, int index)
{
    return node_input(graph->sink, index);
}

/* Which input of its user it is. */
static inline int use_index(const Use *use)
{
    return (int)(use - use->user->inputs);
}

static inline bool is_sink(const Node *node)
{
    return node == node->graph->sink;
}

/* A node without outputs is there for its effect. */
static inline bool node_is_dead(const Node *node)
{
    return node->outputs_read == 0 && node->output_count > 0;
}

/* Of any graph; a pinned value is one too. */
bool value_is_output(const Value *value);
/* The graphs in its attributes, by number; NULL past the last. */
Graph *node_subgraph(const Node *node, int index);
/* Its name, or else its first output's, for messages. */
const char *node_label(const Node *node);
/* "Conv", "com.microsoft.Gelu" */
const char *operator_label(Arena *arena, const Node *node);
/* Whether the name is that of the node's operator, with or without its domain. */
bool node_has_operator(const Node *node, const char *name);
/* Whether the name is the node's operator, its own, or one of its outputs'. It may hold `*`. */
bool node_answers_to(const Node *node, const char *name);

Graph *graph_parent(const Graph *graph);
int graph_depth(const Graph *graph);
Graph *common_ancestor(Graph *a, Graph *b);
/* The node itself or the owner around it that lies in `graph`; NULL if it is outside. */
Node *enclosing_node(const Node *node, const Graph *graph);
/* Whether `a` has run by the time `b` runs, and its outputs are in scope there. */
bool precedes(const Node *a, const Node *b);
bool available_at(const Value *value, const Node *node);

/* Calls `visit` on every node of the graph and of those inside it, an owner before its graphs. */
void for_all_nodes(const Graph *graph, void (*visit)(Node *node, void *data), void *data);

/* The bytes by which the file may grow. */
int64_t allowed_growth(const Model *model);

int64_t count_nodes(const Graph *graph);
/* Those without a default. One with a default is a weight to most users. */
int64_t count_required_inputs(const Graph *graph);

/* A later import of the same domain overrides an earlier one. */
void import_opset(Arena *arena, Opsets *opsets, const char *domain, int64_t version);
/* Changes the version of the standard domain, and no node. */
void set_onnx_opset(Arena *arena, Opsets *opsets, int64_t version);
/* 0 if the domain is not imported. */
int64_t opset_version(const Opsets *opsets, const char *domain);

/* Fails with STATUS_INTERNAL unless links, order and scopes are all consistent. */
void verify_model(const Model *model);

#endif
