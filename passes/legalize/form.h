/* A node on its way to another version or to other operators: a copy that can be changed without touching the graph. */
#ifndef ONNXFOLD_PASSES_LEGALIZE_FORM_H
#define ONNXFOLD_PASSES_LEGALIZE_FORM_H

#include "passes/rewriter.h"

typedef struct Search Search;

/* What an expression in a formula gives. A failure is one too, and matters only if a result depends on it. */
typedef enum TermKind { TERM_FAILED, TERM_NONE, TERM_VALUE, TERM_INT, TERM_REAL, TERM_TEXT } TermKind;

typedef struct Term {
    TermKind kind;
    union {
        Value *value;
        int64_t i;
        double real;
        const char *text; /* of a failure: why */
    };
} Term;

typedef struct Binding {
    const char *name;
    Term term;
} Binding;

typedef struct Form {
    Search *search;
    Rewriter *rw;
    Arena *arena;
    const Node *node;
    const Signature *signature;
    Attributes attributes;
    VEC(Value *) inputs; /* NULL where omitted */
    int output_count;    /* up to the last that is needed */
    bool needs_all;      /* its outputs, though they have no readers yet */
    ElementType type;    /* of a number with a decimal point, where no other operand settles it */
    VEC(Binding) bindings;
    Term *results;   /* of a lowering: one for each of the node's outputs */
    const char *why; /* it went no further */
} Form;

Term failed_term(const char *why);
/* NULL gives TERM_NONE. */
Term value_term(Value *value);
Term int_term(int64_t number);
Term real_term(double number);
Term text_term(const char *text);
Term ints_term(Form *form, Ints ints);
#define NO_TERM ((Term){TERM_NONE})

/* NULL where omitted or past the last. */
Value *form_input(const Form *form, int index);
void set_form_input(Form *form, int index, Value *value);
bool needs_output(const Form *form, int index);
/* Notes why, and returns false. */
bool give_up(Form *form, const char *format, ...) PRINTF_LIKE(2);

#endif
