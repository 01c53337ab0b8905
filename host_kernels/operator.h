/* What an operator's author works with: the descriptor, the call, and the helpers that every family shares. */
#ifndef ONNXFOLD_HOST_KERNELS_OPERATOR_H
#define ONNXFOLD_HOST_KERNELS_OPERATOR_H

#include "src/base/checked.h"
#include "src/op/reason.h"
#include "src/op/signature.h"

typedef struct Call Call;
typedef struct Evaluator Evaluator;

typedef enum Trait {
    /* Each output element depends on the same position of each input alone, under numpy's broadcasting. */
    ELEMENTWISE = 1 << 0,
    /* Each output element is a copy of one of input 0, chosen by the other inputs. */
    MOVES_DATA = 1 << 1,
    /* The same, from all inputs. */
    MOVES_ALL_DATA = 1 << 2,
    /* Output 0 is input 0 under the inferred shape: it shares the buffer and needs no `eval`. */
    VIEW = 1 << 3,
    /* Once `infer` has passed, `eval` cannot decline, so a large result can wait for the writer. */
    DEFERRABLE = 1 << 4,
    /* Equal inputs may give other outputs. Never folded or merged. */
    RANDOM = 1 << 5,
    /* Takes integers even where the specification lists only reals. */
    ACCEPTS_INTEGERS = 1 << 6,
    /* Its kernel gets inputs that may not be in memory, so that it can read them a part at a time. */
    LOADS_ITS_INPUTS = 1 << 7,
} Trait;

/* One operator, from opset `since` until its next row. A family is an array of rows that ends in `{0}`. */
typedef struct Operator {
    OpKind kind;
    int since;
    unsigned traits;
    /* Fills `out` from `in`, as far as it can be proved. Given constant inputs it checks all that `eval` relies on, and
     * leaves every shape static unless that depends on the data. False after `invalid` or `decline`. */
    bool (*infer)(Call *call);
    /* Fills `y` from `x`. False after `invalid` or `decline`. NULL if `infer` does it all, or nothing can. */
    bool (*eval)(Call *call);
    /* For functions that several rows share. */
    const void *detail;
    /* ELEMENTWISE only: one element of the result from one symbolic element of each input. Booleans are 0 and 1. */
    Dim (*symbolic)(const Call *call, const Dim *operands);
} Operator;

/* One use of an operator. Before `infer` runs, the counts of inputs and outputs, the presence and types of required
 * inputs and of attributes, and every input type that is known have been checked against the signature. An
 * attribute that validate.c lists as a flag is 0 or 1. */
struct Call {
    const Signature *signature;
    Attributes attributes;
    int input_count, output_count;
    const Fact *const *in; /* NULL where omitted; see also input_fact */
    const bool *wanted;    /* which outputs are read; NULL for all */

    Evaluator *evaluator;
    Arena *arena; /* scratch that lasts as long as the call */
    const Operator *op;
    int version; /* the signature's `since` */

    /* Start as tensors of unknown rank, typed where the signature implies a type. */
    Fact *out;
    /* Arithmetic steps, if `infer` knows of more than one for each element read or written. Saturate it. */
    int64_t work;
    /* `infer` sets this where a DEFERRABLE operator may decline after all, as integer Div does. */
    bool may_decline;
    /* `infer` sets this where a call is random, though its operator is not always. */
    bool random;

    /* For `eval`: the inputs in memory, NULL where omitted, and the outputs, allocated but not initialised. An output
     * is NULL if its inferred shape is not static (see allocate_output), or if it is not the first and nothing reads
     * it. `eval` does not run when every output is static and empty. */
    const Tensor **x;
    Tensor **y;

    Reason reason; /* why it declined or is invalid */
    bool is_invalid;
};

/* The node would fail at run time. Returns false. */
bool invalid(Call *call, const char *format, ...) PRINTF_LIKE(2);
/* The node may be fine, but there is no safe answer. What `infer` has filled in so far stands. Returns false. */
bool decline(Call *call, const char *format, ...) PRINTF_LIKE(2);
/* The same, for a reason that other code tells apart. */
bool decline_for(Call *call, ReasonKind kind, const char *details);
/* ONNX Runtime departs from the specification here. Declines and returns true, unless told to follow the
 * specification: `if (overhangs && disputed(call, "...")) return false;` */
bool disputed(Call *call, const char *what);

/* NULL where omitted or past the last. */
const Fact *input_fact(const Call *call, int index);
const Tensor *input_tensor(const Call *call, int index);
Tensor *output_tensor(const Call *call, int index);
bool output_wanted(const Call *call, int index);

/* Each reads an input during `infer` or `eval`, and is false if it is omitted or not known. */

/* An integer tensor of fixed size, whose elements may be symbolic or unknown. */
bool input_dims(Call *call, int index, Dims *dims);
/* A tensor of one element. */
bool input_int(Call *call, int index, int64_t *integer);
bool input_real(Call *call, int index, double *real);
/* The one element of an integer tensor, which may be symbolic. Unknown where the others would be false. */
Dim input_dim(Call *call, int index);

typedef enum Given { GIVEN_NOT, GIVEN_KNOWN, GIVEN_UNKNOWN } Given;
/* A list that older versions take as an attribute and newer ones as an input. Empty unless GIVEN_KNOWN. */
Given ints_argument(Call *call, const char *attribute, int input, Ints *ints);
/* A list of integers as dimensions. Empty if it is absent. */
Dims attribute_dims(Call *call, const char *name);
/* For `eval`: the attribute `axis`, which `infer` has checked, counted from the front. */
int attribute_axis(const Call *call, int64_t fallback, int rank);

/* Gives output `index` a rank and returns its dimensions, all unknown, to be filled in. Like the next two, it is
 * harmless for an output that the node lacks. */
Dim *output_rank(Call *call, int index, int rank);
void output_shape(Call *call, int index, Dims dims);
void output_shape_like(Call *call, int index, const Fact *fact);
/* The symbolic elements of an output whose type and static shape are set. Constant ones make it a constant. */
void output_symbolic_value(Call *call, int index, Dims elements);
/* For `infer`: the output, whose shape is set, is one run of the constant input 0 from its element `first` on. A part
 * of a weight can then stay in its file, and the rest is not read. False after declining. */
bool output_is_run(Call *call, int index, int64_t first);
#define DIMS(...) ((Dims){(const Dim[]){__VA_ARGS__}, COUNT_OF(((const Dim[]){__VA_ARGS__}))})

/* Each is false after `invalid`. */
bool checked_axis(Call *call, int64_t axis, int rank, int *normal);
bool checked_axes(Call *call, Ints axes, int rank, Ints *normal);
/* Passes if the input is omitted, or its rank is unknown or in [low, high]. */
bool require_rank(Call *call, int input, int low, int high);
/* Passes unless the input is proved to have another number of elements. */
bool require_count(Call *call, int input, int64_t count);
/* The operator demands that the two be equal. `dim` becomes the sharper. */
bool unify(Call *call, Dim *dim, Dim other);
/* Broadcasts `shape`, which must be the caller's own, with `other`. */
bool broadcast_with(Call *call, Fact *shape, const Fact *other);
/* Passes unless `from` is proved not to broadcast to exactly `to`. */
bool require_broadcasts_to(Call *call, const Fact *from, const Fact *to);

/* Ready-made `infer` functions for output 0. */
bool infer_same_shape(Call *call);
bool infer_broadcast(Call *call);

/* For `eval`, where a shape depends on the data. NULL after declining, if it is over budget. */
Tensor *allocate_output(Call *call, int index, Ints dims);
/* Zeroed scratch of a size that the model controls. NULL after declining, if it is over budget. */
void *allocate_scratch(Call *call, int64_t count, size_t size);
/* Charges work that `infer` could not foresee. False after declining, if it is over budget. */
bool spend_work(Call *call, int64_t work);

/* Runs the newest version of another operator, for those that are defined by way of others. NULL after declining,
 * which a NULL among the inputs also gives if the call has already declined; otherwise that is an omitted input. */
Tensor *apply(Call *call, OpKind kind, Attributes attributes, int input_count, const Tensor *const *inputs);
#define APPLY(call, kind, attributes, ...) \
    apply(call, kind, attributes, COUNT_OF(((const Tensor *[]){__VA_ARGS__})), (const Tensor *[]){__VA_ARGS__})
/* The same on facts, with any number of outputs, for `infer`. NULL after `invalid`. */
const Fact *apply_to_facts(Call *call, OpKind kind, Attributes attributes, int input_count, const Fact *const *inputs,
                           int output_count);

#endif
