/* What the unit tests share. Each test runs in a process of its own, with a new Env and arena. */
#ifndef ONNXFOLD_TESTS_SUPPORT_H
#define ONNXFOLD_TESTS_SUPPORT_H

#include "host_kernels/evaluator.h"

#include <check.h>

extern Env *test_env;
extern Arena *test_arena;

/* A suite of these tests, which end in NULL. */
Suite *suite_of(const char *name, const TTest *const *tests);
#define SUITE(name, ...)                                                   \
    Suite *name##_suite(void);                                             \
    Suite *name##_suite(void)                                              \
    {                                                                      \
        return suite_of(#name, (const TTest *const[]){__VA_ARGS__, NULL}); \
    }

/* Seeded: the same sequence in every run of a test. In [0, bound). */
int64_t random_below(int64_t bound);

/* Runs the newest version of an operator on tensors. */
Outcome run_operator(Call *call, OpKind kind, Attributes attributes, int output_count, int input_count,
                     const Tensor *const *inputs);

#endif
