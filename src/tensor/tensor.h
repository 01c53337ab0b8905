/* Tensors: a type and a shape over a counted buffer. Once filled, a tensor never changes.
 *
 * Each function that returns a tensor leaves it in the arena's care, so callers release nothing. To keep one for
 * longer, retain it or hand it to another arena with tensor_hold. */
#ifndef ONNXFOLD_TENSOR_TENSOR_H
#define ONNXFOLD_TENSOR_TENSOR_H

#include "src/tensor/element.h"
#include "src/tensor/source.h"

typedef struct Tensor Tensor;
typedef struct Deferred Deferred;

/* Tensors of up to this many bytes are always in memory. */
enum { SMALL_TENSOR_BYTES = 4096 };

/* A box of a tensor: along each axis, the first index and the length. It is never empty, unless it is said to be. */
typedef struct Part {
    int rank;
    int64_t *starts, *dims;
} Part;

/* How a deferred tensor computes a part of itself from parts of its inputs. */
typedef struct Streaming {
    /* Narrows `inputs`, which start as the whole of each and may end empty. Widens `part` if it must compute more. */
    void (*select)(Arena *arena, const Deferred *deferred, Part *part, Part *inputs);
    /* From what `select` gave, in memory. */
    Tensor *(*compute)(Arena *arena, const Deferred *deferred, Part part, Tensor *const *inputs);
} Streaming;

/* How to compute a tensor that is not held. The first member of a larger structure, which `size` covers. */
struct Deferred {
    Tensor *(*compute)(Arena *arena, const Deferred *deferred);
    /* Whether another with the same `compute` does the same to its inputs. NULL if each does. */
    bool (*same_step)(const Deferred *a, const Deferred *b);
    size_t size;
    uint64_t step_hash;
    int input_count;
    Tensor **inputs;            /* NULL for an omitted one */
    const Streaming *streaming; /* NULL if it can only be computed whole */
    Ints dims;                  /* as it is computed, whatever shape a view gives it; tensor_deferred sets them */
};

typedef enum BufferKind { BUFFER_MEMORY, BUFFER_FILE, BUFFER_DEFERRED } BufferKind;

typedef struct Buffer {
    Env *env;
    size_t references;
    BufferKind kind;
    int steps;     /* deferred steps run to get the elements; saturates */
    int loads;     /* as a kernel's input; saturates */
    uint64_t size; /* BUFFER_MEMORY: of `elements` */
    uint64_t offset;
    const Source *source; /* BUFFER_FILE: little-endian and packed, as ONNX's raw_data */
    Deferred *deferred;   /* BUFFER_DEFERRED */

    /* What compare.c has found out about the elements. */
    uint64_t hash; /* 0 until asked for */
    enum { UNIFORMITY_UNKNOWN, UNIFORM, VARIED } uniformity;
    enum { ZEROS_UNKNOWN, SOME_ZERO, NO_ZERO } zeros;
    bool has_largest;
    double largest;

    _Alignas(max_align_t) unsigned char elements[];
} Buffer;

struct Tensor {
    ElementType type;
    int rank;
    int64_t count;
    void *data; /* row-major elements; NULL unless the buffer is in memory: see tensor_load */
    Buffer *buffer;
    size_t references;
    int64_t dims[];
};

/* The element count, if no dimension is negative and the size in bytes fits with room to spare. The product of the
 * non-zero dimensions must fit too, so strides never overflow. */
bool shape_count(Ints dims, int64_t *count);

/* Uninitialised elements. */
Tensor *tensor_new(Arena *arena, ElementType type, Ints dims);
Tensor *tensor_zeros(Arena *arena, ElementType type, Ints dims);
Tensor *tensor_of_ints(Arena *arena, ElementType type, Ints dims, const int64_t *ints);
Tensor *tensor_of_reals(Arena *arena, ElementType type, Ints dims, const double *reals);
/* From bytes as ONNX's raw_data holds them. */
Tensor *tensor_in_source(Arena *arena, ElementType type, Ints dims, const Source *source, uint64_t offset);
/* Copies `deferred` and retains its inputs. */
Tensor *tensor_deferred(Arena *arena, ElementType type, Ints dims, const Deferred *deferred);
/* The elements from `first` on, if they are whole bytes in a file, where they then stay. Otherwise NULL. */
Tensor *tensor_file_part(Arena *arena, const Tensor *tensor, int64_t first, Ints dims);
/* The same elements under another shape of the same count. */
Tensor *tensor_view(Arena *arena, const Tensor *tensor, Ints dims);

/* The tensor itself if it is in memory; otherwise a copy that is, for as long as the arena. */
Tensor *tensor_load(Arena *arena, const Tensor *tensor);

Tensor *tensor_retain(const Tensor *tensor);
void tensor_release(Tensor *tensor);
Tensor *tensor_hold(Arena *arena, const Tensor *tensor);

/* A copy of the bytes that lasts as long as any tensor can, for use as an element. */
String tensor_string(Env *env, const char *bytes, size_t size);

static inline Ints tensor_dims(const Tensor *tensor)
{
    return (Ints){tensor->dims, tensor->rank};
}

/* The product of dimensions [from, to). */
static inline int64_t tensor_span(const Tensor *tensor, int from, int to)
{
    return ints_product(ints_slice(tensor_dims(tensor), from, to));
}

/* Bytes that it takes in a file. */
int64_t tensor_file_size(const Tensor *tensor);
int64_t packed_size(ElementType type, int64_t count);

/* Elements of a tensor in memory, converted as by load_reals and its kin. */
void *tensor_at(const Tensor *tensor, int64_t index);
double tensor_real(const Tensor *tensor, int64_t index);
int64_t tensor_int(const Tensor *tensor, int64_t index);
void tensor_set_real(Tensor *tensor, int64_t index, double real);
void tensor_set_int(Tensor *tensor, int64_t index, int64_t integer);
/* All of them, wherever the tensor is. The result may be the tensor's own memory. */
const double *tensor_reals(Arena *arena, const Tensor *tensor);
const int64_t *tensor_ints(Arena *arena, const Tensor *tensor);

#endif
