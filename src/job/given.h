/* Names, shapes and tensors as users type them, read against the model. */
#ifndef ONNXFOLD_JOB_GIVEN_H
#define ONNXFOLD_JOB_GIVEN_H

#include "src/job/job.h"

/* The names in "a,b", unless that is one name itself. Never none. */
Names split_list(Arena *arena, const char *item, bool is_one_name);
/* Those without a default. */
Names input_names(const Job *job);
/* NULL if there is none. */
Value *input_named(const Job *job, const char *name);
/* The same, but it fails; for a NULL name, the sole input. */
Value *require_input(const Job *job, const char *name);

/* What a name may stand for. */
typedef enum Subject { SUBJECT_OPERATOR, SUBJECT_ANY } Subject;
/* Splits the items into names, and fails for one that stands for nothing. */
Names resolve_subjects(const Job *job, Names items, Subject subject);
/* The nodes that answer to the name, in the graph and in functions. */
int64_t count_answering(const Job *job, const char *name, Subject subject);

/* The target that was named, with the flags that override it. */
Target given_target(const Job *job);

typedef struct Assignment {
    const char *name; /* NULL if none was given */
    const char *text;
} Assignment;
typedef VEC(Assignment) Assignments;

/* Splits items such as "x:0:1,3", "a=1,b=2" or "x:in.npy" where that leaves one of the known names. */
Assignments split_assignments(Arena *arena, Names items, Names known);
/* The same for the model's inputs, each of which may come once. */
Assignments split_input_assignments(const Job *job, const char *flag, const char *form, Names items);
/* The input's fact with the shape that the text gives. */
Fact parse_shape(const Job *job, const Value *input, const char *text);
bool names_a_file(const char *text);
/* A tensor that the input accepts, from a .npy file or from numbers. */
Tensor *parse_tensor(const Job *job, const Value *input, const char *text);
/* An array from that file in the input's type. Fails unless its shape and its values fit. */
Tensor *fit_to_input(const Job *job, const Value *input, Tensor *read, const char *path);
/* Maps input names to known facts, from a .npz file. Arrays that no input wants are passed over. */
Table read_sample(const Job *job, const char *path);
/* Fails unless the input's declared shape allows these dimensions. */
void require_fit(const Job *job, const Value *input, Ints dims, const char *origin);

/* `sizes` maps names to int64_t. Also reads a name such as "past + 1" as the arithmetic that it spells. */
bool size_of_name(Arena *arena, const Table *sizes, const char *name, int64_t *size);

#endif
