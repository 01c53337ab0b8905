/* Lists that an operator's attributes hold, and finding things in them. */
#ifndef ONNXFOLD_HOST_KERNELS_LOOPS_LOOKUP_H
#define ONNXFOLD_HOST_KERNELS_LOOPS_LOOKUP_H

#include "host_kernels/operator.h"
#include "src/base/table.h"

enum { NOT_FOUND = -1 };

/* Of an attribute that holds a number, a string, a list of those, or a tensor. NULL if its element type is unknown. */
Tensor *tensor_of_attribute(Arena *arena, const Attribute *attribute);
/* The first of these attributes that the node has, as a tensor in memory. NULL if it has none that can be read. */
const Tensor *first_attribute(Call *call, const char *const *names);
#define FIRST_ATTRIBUTE(call, ...) first_attribute(call, CHOICES(__VA_ARGS__))

/* From bytes to positions. */
typedef struct Lookup {
    Table table;
    bool repeats; /* a key was added twice; its last position stands */
} Lookup;

Lookup lookup_new(Arena *arena);
/* Copies the key. */
void lookup_add(Lookup *lookup, String key, int64_t position);
int64_t lookup_find(const Lookup *lookup, String key);
String key_of_ints(Ints ints);

/* The positions of a tensor's elements. Integers of any width match, as do reals; so do all NaNs, and both zeros. */
Lookup lookup_of_elements(Arena *arena, const Tensor *keys);
int64_t lookup_element(const Lookup *lookup, const Tensor *tensor, int64_t index);

#endif
