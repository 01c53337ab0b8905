/* Runs one operator on facts: validates, infers, checks the budgets, allocates, and calls the kernel. */
#ifndef ONNXFOLD_HOST_KERNELS_EVALUATOR_H
#define ONNXFOLD_HOST_KERNELS_EVALUATOR_H

#include "host_kernels/operator.h"

typedef struct Budget {
    int64_t result_bytes;   /* of one result, or one piece of scratch */
    int64_t resident_bytes; /* of all tensors in memory */
    int64_t work;           /* steps left */
} Budget;

typedef struct InputCache InputCache;

struct Evaluator {
    Env *env;
    Budget budget;
    bool follow_specification; /* where ONNX Runtime does otherwise */
    bool must_run;             /* as a runtime does, it gives something for a real that no integer holds */
    bool computed_zeros_copy;  /* a computed 0 in a Reshape's target is never read as a length */
    bool defer;                /* large results may be deferred tensors */
    InputCache *cache;         /* NULL if every input is loaded anew */
    const Operator *first_rows[OP_COUNT];
};

typedef enum Outcome {
    OUTCOME_INVALID,  /* the node cannot run; its outputs have at most a type */
    OUTCOME_PARTIAL,  /* some input is not known; the outputs hold what was inferred */
    OUTCOME_DECLINED, /* the same, for the call's `reason` */
    OUTCOME_KNOWN,    /* every wanted output is known */
} Outcome;

typedef enum Effort { INFER_ONLY, INFER_AND_COMPUTE } Effort;

Evaluator *evaluator_new(Arena *arena);
/* From now on, inputs that are read or computed again and again stay in memory, up to this many bytes in all. That
 * holds for deferred results too, so the arena must outlast them. */
void cache_busy_inputs(Evaluator *evaluator, Arena *arena, int64_t most_bytes);
void clear_input_cache(const Evaluator *evaluator);

/* The row for this version of an operator, or NULL. */
const Operator *find_operator(const Evaluator *evaluator, const Signature *signature);

/* The caller fills the call's first block of members, and `op` if the operator is its own. Results are in `out`, in
 * the arena's care. The attributes must outlast any deferred result. */
Outcome evaluate(Evaluator *evaluator, Arena *arena, Call *call, Effort effort);

#endif
