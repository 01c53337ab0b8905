/* What is known about a value before run time. Every part of a fact is true on every valid run. */
#ifndef ONNXFOLD_SHAPE_FACT_H
#define ONNXFOLD_SHAPE_FACT_H

#include "src/shape/dim.h"
#include "src/tensor/tensor.h"

typedef enum FactKind { FACT_UNKNOWN, FACT_TENSOR, FACT_SEQUENCE, FACT_OPTIONAL, FACT_OTHER } FactKind;

enum {
    UNKNOWN_RANK = -1,
    UNKNOWN_LENGTH = -1,
    MAX_SYMBOLIC_ELEMENTS = 64, /* elements of a tensor with a symbolic value */
    MAX_ITEMS = 4096,           /* items of a sequence that are known one by one */
};

typedef struct Fact Fact;
struct Fact {
    FactKind kind : 8;
    ElementType type : 8;
    bool nonnegative; /* no element of an integer tensor is below 0 */
    int rank;
    int length; /* of a sequence; 0 or 1 for an optional */
    Dim *dims;
    Tensor *constant; /* may be deferred or in a file */
    Dim *symbolic; /* of a small int32, int64 or bool tensor of fixed shape that is not constant; some may be unknown */
    Tensor *fill;  /* a scalar that every element equals */
    const Fact *element; /* what holds for every item of a sequence or optional; never NULL for those */
    const Fact *items;   /* `length` of them, if that is known */
};

Fact fact_unknown(void);
/* Of unknown rank. */
Fact fact_of_type(ElementType type);
/* With `rank` unknown dimensions. */
Fact fact_of_rank(Arena *arena, ElementType type, int rank);
Fact fact_of_shape(Arena *arena, ElementType type, Dims dims);
Fact fact_of_tensor(Arena *arena, const Tensor *tensor);
/* A sequence or optional with these items. `element` is what its type says of any item. */
Fact fact_of_items(Arena *arena, FactKind kind, Fact element, const Fact *items, int length);
/* A sequence or optional of unknown length. */
Fact fact_of_container(Arena *arena, FactKind kind, Fact element);

static inline bool fact_has_rank(const Fact *fact)
{
    return fact->rank != UNKNOWN_RANK;
}

/* The rank must be known. */
static inline Dims fact_dims(const Fact *fact)
{
    return (Dims){fact->dims, fact->rank};
}

/* Counts from the end if `axis` is negative. Unknown if the rank is, or if there is no such axis. */
Dim fact_dim(const Fact *fact, int64_t axis);
/* The number of elements. */
Dim fact_count(const Fact *fact);
bool fact_is_static(const Fact *fact);
/* False unless every dimension is constant. */
bool fact_static_dims(Arena *arena, const Fact *fact, Ints *dims);
bool facts_same_shape(const Fact *a, const Fact *b);
/* In type, in rank or in a fixed length. */
bool facts_contradict(const Fact *a, const Fact *b);

/* A constant tensor, or a sequence or optional of nothing but those. */
bool fact_is_known(const Fact *fact);
/* The elements of an integer or bool tensor of fixed shape, from its constant, symbolic value or fill, and otherwise
 * unknown. False if the count is not fixed or is above `limit`, or if an element may not fit an int64. */
bool fact_elements(Arena *arena, const Fact *fact, int limit, Dims *elements);
/* A scalar that every element equals, or NULL. */
Tensor *fact_fill(Arena *arena, const Fact *fact);

/* Type and shape, without anything about the elements. */
Fact fact_without_values(Arena *arena, const Fact *fact);
/* Without its shape too. */
Fact fact_type_alone(Arena *arena, const Fact *fact);
/* What holds of a value that is one of the two. */
Fact fact_join(Arena *arena, const Fact *a, const Fact *b);
/* What holds of a value that both describe. Where neither says more, `a` has its way. */
Fact fact_meet(Arena *arena, const Fact *a, const Fact *b);
/* Member by member, with unknowns alike and tensors by identity. */
bool facts_identical(const Fact *a, const Fact *b);

/* A deep copy whose tensors the arena holds. */
Fact fact_copy(Arena *arena, const Fact *fact);
/* A deep copy whose tensors are retained until fact_release. */
Fact fact_retain(Arena *arena, const Fact *fact);
void fact_release(const Fact *fact);

/* "float[batch,3]" */
const char *fact_text(Arena *arena, const Fact *fact);
/* The same, with "?" for a dimension that has no name or short formula. */
const char *shape_text(Arena *arena, const Fact *fact);

#endif
