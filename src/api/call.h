/* What lies behind onnxfold_value and onnxfold_call. */
#ifndef ONNXFOLD_API_CALL_H
#define ONNXFOLD_API_CALL_H

#include "src/api/handles.h"
#include "src/base/side_table.h"

/* Where a handle allocates, and where its failures land. */
typedef struct Scope {
    onnxfold_context *context;
    Arena *arena;
    bool expired;            /* its model has been optimized since */
    Tensor *last_loaded;     /* whole, for onnxfold_value_read, since it cannot be computed by parts */
    const Tensor *last_read; /* what that was loaded from */
    onnxfold_status failure; /* the first */
    char message[ENV_MESSAGE_SIZE];
} Scope;

/* Runs `body` under a trap of its own, so that no failure unwinds through the embedder's code. */
onnxfold_status guarded(Scope *scope, void (*body)(void *data), void *data);

struct onnxfold_value {
    Scope *scope;
    const Fact *fact;
    const Tensor *loaded;     /* NULL until asked for */
    const char **dim_names;   /* likewise */
    onnxfold_length *lengths; /* likewise: one for each axis, and the count */
    const onnxfold_value *item;

    /* Of a value in a graph, once that has been walked. */
    int id;
    const char *name;
    const onnxfold_node *producer;
    const onnxfold_value *fallback;
    VEC(const onnxfold_node *) readers;
};

static inline bool is_live(const onnxfold_value *value)
{
    return value && !value->scope->expired;
}

/* Borrows the fact. */
onnxfold_value *value_handle(Scope *scope, const Fact *fact);

/* An attribute, as onnxfold.h says that one is shown. */
onnxfold_value *attribute_handle(Scope *scope, const Attribute *attribute);

/* The handles that a model has given out since it was loaded, or optimized. */
struct View {
    Scope scope;
    SideTable values;            /* handles, by the ids of the IR */
    Table by_name;               /* empty until a value is sought */
    const onnxfold_graph *graph; /* NULL until it is walked */
    int nodes_numbered, values_numbered;
};

View *view_of(onnxfold_model *model);
onnxfold_value *handle_of(View *view, const Value *value);
/* Makes all the handles of the walk, so that no later call can fail. */
const onnxfold_graph *walk_model(onnxfold_model *model);

/* A tensor as the embedder describes one. */
typedef struct Described {
    onnxfold_type type;
    int rank;
    const int64_t *dims;
    const void *data;
} Described;

/* Its type and shape, which may be open. Fails with STATUS_BAD_ARGUMENT. */
Fact described_shape(Arena *arena, Described described);
/* With a copy of its elements, if it has any. */
Fact described_fact(Arena *arena, Described described);
/* Makes elements that the embedder wrote the tensor's own: copies strings, and clears spare bits. */
void adopt_elements(Env *env, Tensor *tensor);

typedef enum Phase { PHASE_OWNED, PHASE_INFER, PHASE_COMPUTE, PHASE_VETO } Phase;

/* Which operator, and where. */
typedef struct Site {
    const char *domain, *op_type, *name;
    int64_t opset;
} Site;

struct onnxfold_call {
    Scope scope;
    Phase phase;
    Site site;
    Attributes attributes;
    VEC(onnxfold_value *) inputs, outputs; /* NULL where omitted */
    Call *call;                            /* the evaluator's, while the handle is lent to a callback */
    bool *allocated;                       /* PHASE_COMPUTE: the outputs that the kernel has asked for */
};

/* Runs `body` as `guarded` does, unless the call has already failed. It fails in any other phase than this. */
onnxfold_status call_step(onnxfold_call *call, Phase phase, const char *function, void (*body)(void *data), void *data);

/* "" for ONNX's own, however it is spelled. */
const char *normal_domain(const char *domain);
/* The row for an operator that is registered on the context, or NULL. */
const Operator *registered_operator(onnxfold_context *context, Arena *arena, Site site);

#endif
