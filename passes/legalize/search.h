/* Finds legal nodes that compute what a node computes: another version of it, a lowering, or the same in a wider type.
 * A lowering's own nodes are searched in their turn, so each is written once, for the newest opset. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_SEARCH_H
#define ONNXFOLD_PASSES_LEGALIZE_SEARCH_H

#include "passes/legalize/form.h"

typedef struct Adapter Adapter;
typedef struct Lowering Lowering;

enum { MAX_LOWERING_DEPTH = 8 };

struct Search {
    Rewriter rw;
    const Target *target;
    int64_t opset;
    const Adapter *const *adapters; /* by signature: the step that leads up to it */
    bool needs_kernels;             /* of ONNX Runtime */
    bool trial;                     /* the node itself stays as it is */
    int depth;
    const Lowering *active[MAX_LOWERING_DEPTH]; /* none is used within itself */
    int64_t nodes_left;
    const char *lowered_by; /* the name of the lowering that was chosen for the node itself */
};

/* Whether the opset has the node's version, and the target takes the node. */
bool is_legal(const Target *target, int64_t opset, const Node *node);
const Signature *newest_standard_signature(OpKind kind);

/* Values for the outputs that are read: the node's own, if it could be changed in place. Or NULL, with `why`. */
Value **legal_outputs(Search *search, Node *node, const char **why);
/* The same for a node that is yet to be made. */
Value **emit_legal(Search *search, const Signature *signature, Attributes attributes, int input_count,
                   Value *const *inputs, int output_count, const char **why);

/* widen.c: the form's operator in another element type, between Casts that lose nothing. It fills `results`. */
bool widen(Form *form);

#endif
