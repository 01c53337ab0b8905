/* An ahead-of-time compiler from ONNX to plain C, on libonnxfold.
 *
 *     main.c        declares the target, and lets the library lower the model to it
 *     memory.c      gives each result a place in one block of memory
 *     program.c     writes the weights, a function for each node, and `run`
 *     arithmetic.c, movement.c, layers.c
 *                   write the body of one node's function
 *     text.c        loops and indices, as text
 */
#ifndef COMPILER_H
#define COMPILER_H

#include <onnxfold.h>
#include <stdbool.h>
#include <stdio.h>

enum { MAX_RANK = 8, OPSET = 13 };

typedef const onnxfold_node *Node;
typedef const onnxfold_value *Value;

/* ---- text.c ---- */

/* A shape, or a stride for each axis. */
typedef struct Numbers {
    int count;
    long long at[MAX_RANK * 2];
} Numbers;

/* Short C source. */
typedef struct Text {
    char at[512];
} Text;

_Noreturn void refuse(Node node, const char *why);
void *allocate(size_t count, size_t size);

Text text(const char *format, ...);
/* One line, indented by the braces that are open. */
void line(FILE *out, const char *format, ...);

Numbers shape_of(Value value);
/* The elements of a constant list, or an attribute's. Where there is none, `count` times `fallback`. */
Numbers numbers_of(Node node, Value list, int count, long long fallback);
long long int_attribute(Node node, const char *name);
bool attribute_is(Node node, const char *name, const char *expected);
/* Counted from the front. */
int axis_of(long long axis, int rank);

Numbers strides_of(Numbers shape);
/* The strides with which a value is read when it is broadcast to this rank. */
Numbers broadcast_strides(Numbers shape, int rank);
/* Opens a loop for each axis, with the counters i0, i1, ... for the letter i. */
void open_loops(FILE *out, char letter, Numbers shape);
void close_loops(FILE *out, Numbers shape);
/* "0 + i0 * 12 + i1 * 4" */
Text index_of(char letter, Numbers strides);

const char *c_type(Value value);
size_t element_size(Value value);
size_t byte_size(Value value);

/* ---- The operators. In a node's function, its inputs are x0, x1, ... and its result is y. ---- */

typedef struct Operator {
    const char *name;
    void (*write)(FILE *out, Node node, const char *detail); /* NULL if the result is its input's memory */
    const char *detail;
} Operator;

/* Each ends in a row without a name. */
extern const Operator arithmetic_operators[], movement_operators[], layer_operators[];

const Operator *operator_of(Node node);

/* ---- memory.c ---- */

typedef struct Memory {
    Value *owners;   /* by id: the value whose memory it uses, which is itself unless it is a view */
    size_t *offsets; /* by id, of the results that own memory */
    size_t size;
} Memory;

Memory plan_memory(const onnxfold_graph *graph);
void free_memory(Memory *memory);

/* ---- program.c ---- */

void write_program(FILE *out, const onnxfold_graph *graph);

#endif
